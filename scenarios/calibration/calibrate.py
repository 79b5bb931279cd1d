"""Fit the twin to recordings with truth, and say how well it then predicts them."""

import functools
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scenarios.calibration import statistics
from scenarios.calibration.devices import ApFit, Placement
from scenarios.calibration.replay import compare, comparison_table
from scenarios.calibration.survey import CELL_M, attempts_of, links_of, scan_period_s, with_errors
from scenarios.calibration.walls import fit_walls, trace_survey, with_losses
from scenarios.inputs import Input, as_list, load_recording, load_site
from scenarios.locate import height_for, load_survey, site_for
from twin.calibration import Calibration
from twin.errors import InputError, listing
from twin.io.documents import validate
from twin.io.files import PathLike, refuse_to_overwrite, staged_file
from twin.recording import Recording
from twin.site import Floor, Site
from twin.world.profiles import Profile
from twin.world.reality import Reality

log = logging.getLogger(__name__)

_FEWEST_RANGES = 5  # for an AP to be fitted
_FEWEST_PLACES = 10
_LONGEST_SCAN_S = 10.0  # a longer period is the surveyor's, not the device's


@dataclass(frozen=True)
class Calibrated:
    site: Site  # every floor
    before: Site  # the floor that was fitted, as it was given
    after: Site
    aps: pd.DataFrame  # ap, ranges, offset_m, and for one that is elsewhere found_x_m, found_y_m and off_by_m
    profile: Profile  # the terminal before fitting
    height_m: float
    compared: list[Recording]
    is_held_out: bool  # whether the fit never saw those

    @property
    def misplaced(self) -> list[str]:
        return self.aps["ap"][self.aps["off_by_m"].notna()].tolist()

    @functools.cached_property
    def errors(self) -> dict[str, dict[str, dict[str, np.ndarray]]]:
        """By twin, then real or simulated, then range or estimator."""
        assert self.after.calibration is not None
        twins = {
            "uncalibrated": (self.before, self.profile),
            "calibrated": (self.after, Profile(**self.after.calibration.device)),
        }
        return {name: compare(self.compared, *twin, self.height_m, [0]) for name, twin in twins.items()}

    @property
    def comparison(self) -> pd.DataFrame:
        return comparison_table(self.errors)

    def report(self) -> str:
        """The self-contained HTML page."""
        from scenarios.calibration.report import calibration_report  # matplotlib is slow to import

        return calibration_report(self)

    def save(self, out: PathLike) -> None:
        """The site, and beside it the report, as NAME.report.html."""
        with staged_file(Path(out).with_suffix(".report.html")) as scratch:
            scratch.write_text(self.report(), encoding="utf-8")
            self.site.save(out)


def _placements(
    floor: Floor, profile: Profile, ap_positions_m: np.ndarray, links: pd.DataFrame
) -> dict[int, Placement]:
    links = links.dropna(subset="error_m")
    links = links.assign(loss_db=trace_survey(floor, profile, ap_positions_m, links).direct_loss_db)
    fits = {
        ap: ApFit(
            ap_positions_m[ap],
            rows[["x_m", "y_m", "z_m"]].to_numpy(),
            rows["error_m"].to_numpy(),
            rows["loss_db"].to_numpy(),
        )
        for ap, rows in links.groupby("ap")
    }
    common_m = float(np.median([fit.offset_m() for fit in fits.values()]))
    return {ap: fit.placement(common_m) for ap, fit in fits.items()}


def _usable(attempts: pd.DataFrame, site: Site, source: str) -> pd.DataFrame:
    counts = np.bincount(attempts["ap"][attempts["range_m"].notna()], minlength=len(site.access_points))
    if scarce := [name for name, count in zip(site.ap_ids, counts, strict=True) if count < _FEWEST_RANGES]:
        log.warning("%s: too few ranges with truth to fit %s", source, listing(scarce))
    attempts = attempts[counts[attempts["ap"]] >= _FEWEST_RANGES]
    places = len((attempts[["x_m", "y_m"]] // CELL_M).drop_duplicates())
    if not places:
        raise InputError(f"{source}: no AP has the {_FEWEST_RANGES} ranges with truth that a fit needs")
    if places < _FEWEST_PLACES:
        log.warning("%s: the truth covers only %d m², so offsets take in the clutter there", source, places)
    return attempts.reset_index(drop=True)


def _fit_world(
    floor: Floor, profile: Profile, positions_m: np.ndarray, attempts: pd.DataFrame
) -> tuple[Floor, dict[str, Any], dict[str, Any]]:
    """The floor with its walls' losses, the `reality`, and the device's changes. Errors are free of offsets."""
    links = links_of(attempts)
    floor, obstructed_m = fit_walls(floor, profile, positions_m, links)
    traced = trace_survey(floor, profile, positions_m, links)
    is_strong = statistics.strongest(traced)
    outages = statistics.fit_outages(attempts, is_strong)
    device, shadowing_db = statistics.fit_budget(profile, links, traced, outages)
    clutter = statistics.fit_clutter(links, traced, obstructed_m) | {"shadowing_db": shadowing_db}
    return (
        floor,
        {"clutter": clutter, "outages": outages.model_dump()}
        | statistics.fit_scatter(attempts, is_strong, profile),
        device,
    )


def _fit(
    level: Site, survey: list[Recording], profile: Profile, height_m: float | None, move: bool
) -> tuple[Site, pd.DataFrame]:
    source = listing(Path(each.source).name for each in survey)
    attempts, stated_m = _usable(attempts_of(survey, level, height_m), level, source), level.ap_positions_m
    floor = Reality().build(level, 0).floors[0]
    placements = _placements(floor, profile, stated_m, links_of(with_errors(attempts, stated_m)))
    true_m, offsets_m = stated_m.copy(), np.full(len(stated_m), np.nan)
    for ap, (offset_m, found_m) in placements.items():
        offsets_m[ap], true_m[ap] = round(offset_m, 2), stated_m[ap] if found_m is None else found_m
    attempts["range_m"] -= offsets_m[attempts["ap"]]
    floor, reality, device = _fit_world(floor, profile, true_m, with_errors(attempts, true_m))
    if len(placements) > 2:
        reality["offset_spread_m"] = round(float(np.nanstd(offsets_m, ddof=1)), 2)
    if (
        period_s := float(np.median([scan_period_s(each.observations.ranges) for each in survey]))
    ) < _LONGEST_SCAN_S:
        device["scan_period_s"] = round(period_s, 2)
    # A map holds the errors against the position that the site ends up with.
    kept_m, aps, maps = true_m if move else stated_m, list(level.access_points), {}
    for ap, rows in with_errors(attempts, kept_m).groupby("ap"):
        aps[ap] = aps[ap].model_copy(
            update={"offset_m": float(offsets_m[ap]), "position": tuple(kept_m[ap].tolist())}
        )
        maps[aps[ap].id] = statistics.measured_map(
            rows, links_of(rows), kept_m[ap], Reality(**reality).outages
        )
    calibration = Calibration(
        source=source,
        reality=reality,
        device=profile.model_dump(mode="json") | device,
        cell_m=CELL_M,
        maps=maps,
    )
    off_by_m = np.linalg.norm(true_m - stated_m, axis=1)
    found = np.where(off_by_m[:, None] > 0, np.column_stack([true_m[:, :2], off_by_m]), np.nan)
    table = pd.DataFrame(
        {
            "ap": level.ap_ids,
            "ranges": np.bincount(attempts.dropna(subset="range_m")["ap"], minlength=len(aps)),
            "offset_m": offsets_m,
        }
    )
    table[["found_x_m", "found_y_m", "off_by_m"]] = found
    update = {
        "floors": (floor,) if level.floors else (),
        "access_points": tuple(aps),
        "calibration": calibration,
    }
    return level.model_copy(update=update), table


def _merged(whole: Site, fitted: Site) -> Site:
    assert fitted.calibration is not None
    floors, aps = {floor.name: floor for floor in fitted.floors}, {ap.id: ap for ap in fitted.access_points}
    maps = (whole.calibration.maps if whole.calibration else {}) | fitted.calibration.maps
    changes = {
        "floors": [floors.get(floor.name, floor) for floor in whole.floors],
        "access_points": [aps.get(ap.id, ap) for ap in whole.access_points],
        "calibration": fitted.calibration.model_copy(update={"maps": maps}),
    }
    return validate(Site, dict(whole) | changes, "the calibrated site")


def _afresh(level: Site) -> Site:
    """Without an earlier calibration, so that fitting twice gives what fitting once does."""
    if level.calibration is None:
        return level
    floors = tuple(with_losses(floor, itertools.repeat(None)) for floor in level.floors)
    return level.model_copy(update={"floors": floors, "calibration": None})


def calibrate(
    inputs: Input | Sequence[Input],
    site: PathLike | Site | None = None,
    out: PathLike | None = None,
    *,
    check: Input | Sequence[Input] = (),
    device: str | Profile = "phone-80",
    move: bool = False,
    height_m: float | None = None,
    floor: str | None = None,
) -> Calibrated:
    """Each input is a visit of its own. The report compares on `check`, or else on the inputs themselves.

    An AP that seems to be elsewhere is flagged, and with `move` is put there.
    """
    refuse_to_overwrite(out, *as_list(inputs), *as_list(check))
    recordings = [load_recording(each) for each in as_list(inputs)]
    if not recordings:
        raise InputError("no input was given")
    first, profile = recordings[0], validate(Profile, device, "--device")
    whole = first.site if site is None else load_site(site, height_for(first, height_m))
    if whole is not None and not whole.access_points and first.site:  # a bare drawing
        whole = validate(Site, dict(whole) | {"access_points": first.site.access_points}, first.source)
    level = _afresh(site_for(first, whole, floor, height_for(first, height_m)))
    survey, checks = load_survey(recordings, level), load_survey(check, level)
    fitted, aps = _fit(level, survey, profile, height_m, move)
    for ap in aps.dropna(subset="off_by_m").itertuples():
        outcome = "it was moved there" if move else "check it, or let --move put it there"
        log.warning(
            "%s seems to be %.1f m from where the site says, at (%.1f, %.1f): %s",
            ap.ap,
            ap.off_by_m,
            ap.found_x_m,
            ap.found_y_m,
            outcome,
        )
    result = Calibrated(
        _merged(whole or level, fitted),
        level,
        fitted,
        aps,
        profile,
        height_for(first, height_m),
        checks or survey,
        bool(checks),
    )
    if out is not None:
        result.save(out)
    return result
