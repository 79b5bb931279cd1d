"""The paths from one device to one place, and what they do to the range measured there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely

from estimators.contract import DEFAULT_HEIGHT_M
from scenarios.planning.places import with_floor
from twin.acoustics.air import absorption_db_m, sound_speed_m_s
from twin.acoustics.medium import Sound, directivity
from twin.errors import InputError, suggestion
from twin.io.documents import validate
from twin.paths.tracer import Limits, Paths, Tracer
from twin.plan import extent
from twin.radio import receive
from twin.site import AccessPoint, Anchor, Device, Point2, Site
from twin.world.calibrated import Measured, calibrated_reality, calibrated_walk
from twin.world.links import radio_tracer
from twin.world.profiles import Profile
from twin.world.reality import Reality
from twin.world.walkers import Walk

_MOST_PATHS = 12
_SHOWN_DB = 30.0  # weaker paths, beside the strongest, are left out
_NOTICED_DB = 16.0  # a first path that is weaker than this, beside the strongest, is missed
_DETECTION_MARGIN_DB = 10.0
_CLEAR_DB = 0.5
_SMALL_M = 0.05


class TracedPath(NamedTuple):
    corners_m: np.ndarray  # [corner, 3]
    extra_m: float  # beyond the straight line
    level_db: float  # beside the strongest path
    kind: str  # such as "straight, through 2 surfaces" or "1 reflection"


@dataclass(frozen=True)
class LinkPaths:
    """As the plan predicts them. A simulated visit adds people, clutter and noise."""

    true_m: float
    bias_m: float  # what is measured, less the truth; NaN if nothing is heard
    causes_m: dict[str, float]  # they add up to the bias
    reasons: list[str]
    paths: list[TracedPath]  # the straight one, then the strongest others by length


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _kind(paths: Paths, row: int) -> str:
    parts = ["straight"] if row == paths.direct[0] else []
    parts += ["round an edge"] * bool(paths.diffracted[row])
    parts += [_counted(paths.reflections[row], "reflection")] * bool(paths.reflections[row])
    parts += [f"through {_counted(paths.transmissions[row], 'surface')}"] * bool(paths.transmissions[row])
    return ", ".join(parts)


def _drawn(tracer: Tracer, ends_m: np.ndarray, paths: Paths, level_db: np.ndarray) -> list[TracedPath]:
    level_db, direct = level_db - level_db.max(), paths.direct[0]
    rows = [row for row in np.argsort(-level_db) if row != direct and level_db[row] > -_SHOWN_DB]
    return [
        TracedPath(
            tracer.polyline(ends_m[0], ends_m[1], int(paths.route[row]), int(paths.bounces[row])),
            float(paths.length_m[row] - np.linalg.norm(ends_m[1] - ends_m[0])),
            float(level_db[row]),
            _kind(paths, row),
        )
        for row in [direct, *sorted(rows[: _MOST_PATHS - 1], key=lambda row: paths.length_m[row])]
    ]


def _straight(paths: Paths) -> tuple[float, str]:
    """The straight path's loss, and the same in words."""
    row = paths.direct[0]
    loss_db = -20 * np.log10(max(paths.gain[row, 0], 1e-15))
    if loss_db < _CLEAR_DB:
        return loss_db, "The straight path is clear."
    crossed = paths.transmissions[row]
    where = f" through {_counted(crossed, 'surface')}" if crossed else ""
    return loss_db, f"The straight path loses {f'{loss_db:.0f}' if loss_db < 100 else 'over 100'} dB{where}."


def _echoes(drawn: list[TracedPath], late_m: float, resolution_m: float) -> str:
    if drawn[0].level_db < -_NOTICED_DB:
        return "It is too weak to notice beside the echoes, so a longer path is timed in its place."
    near = sum(
        path.extra_m < resolution_m and path.level_db > drawn[0].level_db - _NOTICED_DB for path in drawn[1:]
    )
    if abs(late_m) < _SMALL_M:
        return "Echoes hardly move its leading edge."
    if not near:
        return f"Later echoes shift its leading edge by {late_m:+.2f} m."
    return (
        f"It merges with {_counted(near, 'other path')} within the {resolution_m:.1f} m that this terminal "
        f"can resolve, which makes the leading edge {'late' if late_m > 0 else 'early'}."
    )


def _radio(site: Site, ap: AccessPoint, ends_m: np.ndarray, profile: Profile) -> LinkPaths:
    tracer, clutter = (
        radio_tracer(site.floors[0], profile.carrier_hz),
        calibrated_reality(site, Reality()).clutter,
    )
    paths, true_m = tracer.trace(ends_m[0], ends_m[1]), float(np.linalg.norm(ends_m[1] - ends_m[0]))
    band, least_db = (
        (profile.carrier_hz, profile.resolution_m),
        profile.sensitivity_dbm - profile.tx_power_dbm,
    )
    each_alone = replace(paths, offsets=np.arange(len(paths.length_m) + 1))
    drawn = _drawn(tracer, ends_m, paths, receive(each_alone, *band).gain_db)
    timed_m, gain_db = (float(each[0]) for each in receive(paths, *band, least_db - _DETECTION_MARGIN_DB))
    loss_db, straight = _straight(paths)
    if not gain_db >= least_db:
        silent = f"All paths together are {least_db - gain_db:.0f} dB too weak, so few attempts are answered."
        return LinkPaths(true_m, np.nan, {}, [straight, silent], drawn)
    causes_m = {"multipath": timed_m - true_m, "obstruction": clutter.obstructed_m * min(loss_db, 40) / 10}
    reasons = [straight, _echoes(drawn, causes_m["multipath"], profile.resolution_m)]
    if causes_m["obstruction"] >= _SMALL_M:
        reasons.append(
            f"Obstructed links read long, by about {clutter.obstructed_m:.1f} m for each 10 dB lost."
        )
    if ap.offset_m:
        causes_m["the AP's offset"] = ap.offset_m
    measured = Measured.of(site, ap)
    if measured and (trust := measured.at(ends_m[1:])[0][0]) > 0.5:
        reasons.append(
            f"The calibration survey passed near here ({trust:.0%} trust), and simulation follows it."
        )
    else:
        reasons.append(
            f"Clutter that no plan shows adds about ±{clutter.spread_m:.1f} m from place to place."
        )
    return LinkPaths(true_m, sum(causes_m.values()), causes_m, reasons, drawn)


def _sound(site: Site, anchor: Anchor, ends_m: np.ndarray) -> LinkPaths:
    frequency_hz = float(np.sqrt(anchor.sweep.start_hz * anchor.sweep.end_hz))
    tracer = Tracer(site.floors[0], Sound((frequency_hz,), sound_speed_m_s(site.air)), Limits())
    paths, true_m = tracer.trace(ends_m[0], ends_m[1]), float(np.linalg.norm(ends_m[1] - ends_m[0]))
    beam = np.ones(len(paths.length_m))
    if anchor.aim is not None:
        axis = np.subtract(anchor.aim, anchor.position)
        beam = directivity(
            paths.departure @ axis / np.linalg.norm(axis), anchor.beam_deg, np.array([frequency_hz])
        )[:, 0]
    level_db = 20 * np.log10(np.maximum(paths.gain[:, 0] * beam / np.maximum(paths.length_m, 0.1), 1e-15))
    level_db -= absorption_db_m(site.air, frequency_hz) * paths.length_m
    drawn, (_, straight) = _drawn(tracer, ends_m, paths, level_db), _straight(paths)
    reasons, off_axis_db = [straight], -20 * np.log10(beam[paths.direct[0]])
    if off_axis_db > 3:
        reasons.append(f"The speaker faces elsewhere, which costs that path {off_axis_db:.0f} dB.")
    if (paths.gain[:, 0] < 10 ** (-_SHOWN_DB / 20)).all():
        return LinkPaths(
            true_m, np.nan, {}, [*reasons, "No path gets round, so the sweep is not heard."], drawn
        )
    late_m = float(paths.length_m[level_db > level_db.max() - _NOTICED_DB].min()) - true_m
    reasons.append(
        "It is too weak to notice beside the echoes, so the first strong echo is timed in its place."
        if drawn[0].level_db <= -_NOTICED_DB
        else "A sweep resolves paths about a decimetre apart, so later echoes do not move the first arrival."
    )
    return LinkPaths(true_m, late_m, {"multipath": late_m}, reasons, drawn)


def explain_link(
    site: Site,
    source: str | Device,
    place_m: Point2 | Sequence[float],
    floor: str | None = None,
    *,
    device: str | Profile | None = None,
    height_m: float = DEFAULT_HEIGHT_M,
) -> LinkPaths:
    """From an AP or anchor, or its id, to a terminal of the kind `device` at [x, y]."""
    level = with_floor(site.on_floor(floor))
    if isinstance(source, str):
        by_id = {each.id: each for each in level.devices}
        if source not in by_id:
            raise InputError(f"no device '{source}' on this floor: {suggestion(source, by_id)}")
        source = by_id[source]
    if level.floors[0].walls and not extent(level).intersects(shapely.Point(place_m)):
        raise InputError(f"{list(place_m)} is outside the building")
    walk = validate(Walk, {"height_m": height_m} | ({"device": device} if device else {}), "the terminal")
    ends_m = np.array([source.position, (*place_m, level.elevation_m + height_m)])
    if isinstance(source, Anchor):
        return _sound(level, source, ends_m)
    profile = calibrated_walk(level, walk).device
    assert isinstance(source, AccessPoint) and profile is not None
    return _radio(level, source, ends_m, profile)
