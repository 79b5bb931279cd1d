"""Assess or design a layout, verify it, and write it up."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from estimators.contract import DEFAULT_HEIGHT_M
from scenarios.catalogue import scenario_path
from scenarios.inputs import load_site
from scenarios.planning.designer import MAX_PLANNED, Designer
from scenarios.planning.error_map import ErrorMap, Prediction
from scenarios.planning.places import MOUNTS, Cells, allowed, mount_points, mounts_needed
from scenarios.planning.verify import Verification, verify
from scenarios.scenario import load_scenario
from twin.device_list import device_table, read_device_list
from twin.errors import InputError, suggestion
from twin.importers.openintent import write_openintent
from twin.io.documents import Model, read_yaml, validate
from twin.io.files import PathLike, refuse_to_overwrite, staged_folder, write_text
from twin.io.tables import write_table
from twin.site import Anchor, Site
from twin.world.profiles import Profile

log = logging.getLogger(__name__)

_ROUNDS = 3  # of tightening a target that simulation finds missed
_AREA_PER_DEVICE_M2 = 60.0  # a guess, which only sizes the search


class Brief(Model):
    """What is asked for. With neither counts nor a target, the present layout is assessed."""

    aps: int | None = Field(None, ge=0)  # in all, counting those that stay
    anchors: int | None = Field(None, ge=0)
    target_p90_m: float | None = Field(None, gt=0)
    kind: Literal["aps", "anchors", "both"] | None = None  # of device to meet the target with
    replace: bool = False  # the devices that are there may go
    redundant: bool = False  # plan for the loss of any one device
    mounts: str | Path = "any"  # ceiling, wall, any, or a table of places
    mount_height_m: float | None = Field(None, gt=0)
    ap_cost: float = Field(1.0, gt=0)
    anchor_cost: float = Field(1.0, gt=0)
    walks: int = Field(6, ge=0, le=1000)  # to verify with
    seed: int = Field(0, ge=0)


@dataclass(frozen=True)
class Plan:
    brief: Brief
    site: Site  # every floor, with the layout on the one that was planned
    map: ErrorMap
    new: list[str]  # the devices that were added
    prediction: Prediction
    curve: pd.DataFrame  # aps, anchors, cost, p90_m
    verification: Verification | None
    verification_one_lost: Verification | None  # without the most critical device

    @property
    def summary(self) -> pd.DataFrame:
        """Predicted beside simulated figures."""
        predicted, critical = self.prediction, self.prediction.critical
        rows: list[tuple[Any, ...]] = [
            ("predicted", predicted.p50_m, predicted.p90_m, predicted.availability)
        ]
        for name, checked in (
            ("simulated", self.verification),
            (f"simulated without {critical}", self.verification_one_lost),
        ):
            if checked is not None:
                rows.append((name, checked.quantile_m(0.5), checked.p90_m, checked.availability))
        if critical:
            rows.insert(
                1 + (self.verification is not None),
                (f"predicted without {critical}", np.nan, predicted.p90_without_m[critical], np.nan),
            )
        return pd.DataFrame(rows, columns=["case", "p50_m", "p90_m", "availability"])

    @property
    def p90_m(self) -> float:
        """The figure to promise: simulated where it was, and with one device lost if that was planned for."""
        checked = self.verification_one_lost or self.verification
        if checked is not None:
            return checked.p90_m
        return max(self.prediction.p90_without_m.values()) if self.brief.redundant else self.prediction.p90_m

    @property
    def devices(self) -> pd.DataFrame:
        table = device_table(self.map.site)
        return table.assign(status=np.where(table["id"].isin(self.new), "new", "existing"))

    def report(self) -> str:
        """The self-contained HTML page."""
        from scenarios.planning.report import plan_report  # matplotlib is slow to import

        return plan_report(self)

    def save(self, out: PathLike) -> None:
        with staged_folder(out) as folder:
            self.site.save(folder / "site.yaml")
            tables = {
                "devices": self.devices,
                "summary": self.summary,
                "map": self.prediction.cells,
                "curve": self.curve,
            }
            for name, table in tables.items():
                if not table.empty:
                    write_table(table, folder / f"{name}.csv")
            if self.site.access_points:
                write_openintent(self.site, folder / "openintent.json")
            write_text(folder / "report.html", self.report())


def _site_of(source: PathLike | Site, height_m: float) -> tuple[Site, Profile | None]:
    """A site, or the site of a scenario with the terminal that it names."""
    if isinstance(source, Site) or (
        Path(source).exists() and Path(source).suffix.lower() not in (".yaml", ".yml")
    ):
        return load_site(source, height_m), None
    if "site" not in read_yaml(scenario_path(source)):
        return load_site(source), None
    scenario = load_scenario(source)
    walk = scenario.walkers[0]
    return scenario.site, walk.device if "device" in walk.model_fields_set else None


def _prices(brief: Brief, site: Site) -> dict[str, float]:
    """The kinds of device that may be added."""
    if brief.target_p90_m is None:
        if brief.kind is not None:
            raise InputError("--kind goes with --target-p90; for a fixed number, give --aps or --anchors")
        kinds = {"ap": brief.aps is not None, "anchor": brief.anchors is not None}
    elif brief.aps is not None or brief.anchors is not None:
        raise InputError("give either numbers of devices or a target, not both")
    else:
        kind = brief.kind or ("anchors" if site.anchors and not site.access_points else "aps")
        kinds = {"ap": kind != "anchors", "anchor": kind != "aps"}
    return {
        kind: price for kind, price in (("ap", brief.ap_cost), ("anchor", brief.anchor_cost)) if kinds[kind]
    }


def _to_add(brief: Brief, site: Site) -> dict[str, int]:
    wanted = {}
    for kind, count, present in (
        ("ap", brief.aps, site.access_points),
        ("anchor", brief.anchors, site.anchors),
    ):
        if count is not None and count < len(present):
            raise InputError(
                f"--{kind}s {count} counts the {len(present)} that the floor has already; add --replace to start afresh"
            )
        if count is not None and count > len(present):
            wanted[kind] = count - len(present)
        elif count:
            log.warning(
                "the floor has its %d %ss already, so they stay; add --replace to move them", count, kind
            )
    if sum(wanted.values()) > MAX_PLANNED:
        raise InputError(f"over the limit of {MAX_PLANNED} new devices on one floor")
    return wanted


def _designer(
    error_map: ErrorMap, brief: Brief, prices: dict[str, float], count: int, whole: Site
) -> Designer:
    site = error_map.site
    count = count or int(len(error_map.cells) * error_map.cells.size_m**2 / _AREA_PER_DEVICE_M2)
    if brief.mounts in MOUNTS:
        mounts_m = mount_points(
            site, str(brief.mounts), brief.mount_height_m, mounts_needed(error_map.cells, count)
        )
    elif Path(brief.mounts).exists():
        floor = site.floors[0]
        listed = read_device_list(
            brief.mounts, floor.elevation_m + (brief.mount_height_m or floor.height_m - 0.2)
        )
        mounts_m = np.unique(allowed(floor, np.array([each.position for each in listed.devices])), axis=0)
    else:
        raise InputError(f"--mounts {brief.mounts}: no such file: {suggestion(str(brief.mounts), MOUNTS)}")
    cells = Cells.of(site, error_map.walk.height_m, int(np.clip(25 * count, 900, 3000)))
    elsewhere = [
        each.id for each in whole.devices if len(whole.floors) > 1 and whole.floor_of(each) is not site.floor
    ]
    return Designer(error_map, cells, mounts_m, prices, brief.redundant, brief.seed, elsewhere)


def _seeds(brief: Brief, turn: int) -> Sequence[int]:
    return range(brief.seed + turn * brief.walks, brief.seed + (turn + 1) * brief.walks)


def _meet(designer: Designer, brief: Brief, target_m: float) -> None:
    """Where simulation misses the target, aim that much lower. The final check is left seeds of its own."""
    aim_m = target_m
    for turn in range(1, _ROUNDS + 1):
        if not designer.meet(aim_m) or not brief.walks:
            return
        lost = designer.map.predict().critical if brief.redundant else None
        simulated_m = verify(designer.map, _seeds(brief, turn), lost).p90_m
        if simulated_m <= 0.95 * target_m:
            return
        aim_m = designer.look() * max(0.93 * target_m / simulated_m, 0.5)
    designer.meet(aim_m)


def _with_layout(whole: Site, before: Site, after: Site) -> Site:
    others = {
        kind: [each for each in getattr(whole, kind) if each not in before.devices]
        for kind in ("access_points", "anchors")
    }
    layout = {kind: (*kept, *getattr(after, kind)) for kind, kept in others.items()}
    return validate(Site, dict(whole) | layout | {"frame_s": after.frame_s}, "the planned site")


def plan(
    site: PathLike | Site,
    out: PathLike | None = None,
    *,
    floor: str | None = None,
    device: str | Profile | None = None,
    height_m: float = DEFAULT_HEIGHT_M,
    **brief_fields: Any,
) -> Plan:
    """Lay out one floor as the fields of `Brief` ask: `aps=8`, `anchors=6`, `target_p90_m=1.5` and so on."""
    refuse_to_overwrite(out and Path(out, "site.yaml"), site)
    brief, (whole, named) = validate(Brief, brief_fields, "plan"), _site_of(site, height_m)
    error_map = ErrorMap(whole, floor, device=device or named, height_m=height_m)
    level, prices = error_map.site, _prices(brief, error_map.site)
    if floor is None and len(whole.floors) > 1:
        log.info("planning floor '%s'; --floor chooses another", level.floors[0].name)
    if brief.replace:
        error_map.set_devices(
            [*(() if "ap" in prices else level.access_points), *(() if "anchor" in prices else level.anchors)]
        )
    kept, curve = error_map.site.devices, pd.DataFrame()
    if (wanted := _to_add(brief, error_map.site)) or brief.target_p90_m:
        designer = _designer(
            error_map, brief, {kind: prices[kind] for kind in wanted or prices}, sum(wanted.values()), whole
        )
        if brief.target_p90_m:
            _meet(designer, brief, brief.target_p90_m)
        else:
            designer.place(wanted)
        curve = designer.curve()
    if not error_map.site.devices:
        raise InputError(
            f"site '{whole.name}' has no devices to assess: give --aps, --anchors or --target-p90"
        )
    prediction, seeds = error_map.predict(), _seeds(brief, 0)
    result = Plan(
        brief,
        _with_layout(whole, level, error_map.site),
        error_map,
        [each.id for each in error_map.site.devices if each not in kept],
        prediction,
        curve,
        verify(error_map, seeds) if seeds else None,
        verify(error_map, seeds, prediction.critical) if seeds and brief.redundant else None,
    )
    if brief.target_p90_m and result.p90_m > brief.target_p90_m:
        advice = "" if "anchor" in prices else "; anchors are more accurate (--kind anchors)"
        log.warning(
            "the target of %.2f m is not met: the best layout found gives %.2f m%s",
            brief.target_p90_m,
            result.p90_m,
            advice,
        )
    if result.site.frame_s != whole.frame_s and any(isinstance(each, Anchor) for each in kept):
        log.warning(
            "the frame grew to %g s to make room: set that on the anchors that stay", result.site.frame_s
        )
    if out is not None:
        result.save(out)
    return result
