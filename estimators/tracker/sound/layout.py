"""What every beam on one site shares, and whose sweep each arrival may be.

The receiver finds the slots. Evenly spaced slots fit several orders of the anchors, and its rough filter often cannot
tell these apart, so each beam keeps its own zero of the anchors' clock and names the sweeps from that.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import MIN_ANCHORS, snapshot
from estimators.acoustic.slots import Schedule
from estimators.tracker.sound.images import Mirrors
from estimators.tracker.sound.levels import log_prior
from estimators.tracker.sound.readings import AMPLITUDE
from estimators.tracker.sound.state import ANCHOR_STD_M, CEILING, CORE, CORE_STD, WALL_STD_M
from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import doppler_s
from twin.jit import kernel
from twin.site import Site

_MOST_ANCHORS, _MOST_WALLS = 12, 12  # in the state at once, so that its size does not grow with the building
_OPEN_MARGIN_M, _SEARCH_MARGIN_M = 3.0, 12.0
_OUT_OF_EARSHOT_M = 50.0  # a ceiling that no plan shows lies here until its echoes are heard
_MISFIT_M, _MISFIT_MARGIN = 0.8, 1.8
_CLEAR_DB = 22.0
_SEARCH_BOXES = 3  # along each axis; the best place in each starts a hypothesis


class Heard(NamedTuple):
    """The sweeps of one frame in the order of their arrival, with no anchor named."""

    time_s: np.ndarray  # [sweep]: of its first peak, on the recording's clock
    kind: np.ndarray  # which of the site's distinct sweeps it is
    peaks: np.ndarray  # [sweep, 4, candidate], as in `Sweep`, but read from `time_s`
    candidates: np.ndarray  # how many it has
    first: np.ndarray
    anchor: np.ndarray  # as the receiver names it
    faint: bool  # whether too few of them stand out clearly, as happens through a wall


class Start(NamedTuple):
    zero_s: float  # about when a frame began, on the recording's clock
    places_m: np.ndarray  # [hypothesis, (x, y, clock)]
    named: bool  # whether the receiver orders the anchors so too
    levels_m: np.ndarray  # the phone's height and the ceiling's, over what was said of them


@kernel
def _name(
    time_s: np.ndarray,
    kind: np.ndarray,
    slots: np.ndarray,
    place_m: np.ndarray,
    timing: tuple[float, float, float],
) -> tuple[np.ndarray, np.ndarray]:
    """`slots` is [anchor, (x, y, z, offset, kind)]. Of anchors that share a slot, the nearer is likelier."""
    frame_s, near_s, speed_m_s = timing
    anchor, delay_s = np.full(len(time_s), -1), np.zeros(len(time_s))
    for row in range(len(time_s)):
        least_s = np.inf
        for a in range(len(slots)):
            dx, dy = place_m[0] - slots[a, 0], place_m[1] - slots[a, 1]
            flight_s = math.sqrt(dx * dx + dy * dy + slots[a, 2] ** 2) / speed_m_s
            due_s = flight_s + place_m[2] / speed_m_s
            miss_s = (time_s[row] - slots[a, 3] - due_s + frame_s / 2) % frame_s - frame_s / 2
            if slots[a, 4] == kind[row] and abs(miss_s) < near_s and abs(miss_s) + 2 * flight_s < least_s:
                least_s, anchor[row], delay_s[row] = abs(miss_s) + 2 * flight_s, a, due_s + miss_s
    return anchor, delay_s


class Layout:
    def __init__(self, site: Site, z_m: float, mirrors: Mirrors, doppler: bool) -> None:
        schedule = Schedule(site)
        self.mirrors, self.frame_s, self.speed_m_s = mirrors, site.frame_s, sound_speed_m_s(site.air)
        self._slots = np.column_stack(
            [site.anchor_positions_m - [0, 0, z_m], schedule.offset_s, schedule.sweep]
        )
        self._kind, self._timing = schedule.sweep, (self.frame_s, schedule.near_s, self.speed_m_s)
        # Audio made from one fixed response a sweep has no Doppler, and shows where the phone was as it began.
        self.half_s = (doppler * schedule.duration_s / 2).tolist()
        self.doppler_s = [doppler * doppler_s(anchor.sweep) for anchor in site.anchors]
        anchors, walls = min(len(site.anchors), _MOST_ANCHORS), min(mirrors.walls, _MOST_WALLS)
        self.std = np.r_[CORE_STD, np.tile(ANCHOR_STD_M, anchors), np.full(walls, WALL_STD_M)]
        self.anchor_columns, self.wall_columns = np.split(np.arange(CORE, len(self.std)), [3 * anchors])
        self.surface_columns = np.r_[CEILING, self.wall_columns]
        self.said_levels_m = np.array([z_m - site.elevation_m, mirrors.ceiling_m])
        self.planned = site.floor is not None
        self._unvoted_m = [0.0, 0.0 if self.planned else _OUT_OF_EARSHOT_M]
        points_m = site.points_m()
        margin_m = 0.0 if site.floor and site.floor.footprint() else _OPEN_MARGIN_M
        self._low_m, self._high_m = points_m.min(axis=0) - margin_m, points_m.max(axis=0) + margin_m

    def level_odds(self, levels_m: np.ndarray) -> float:
        """The log prior of a start's heights."""
        ceiling = 0.0 if levels_m[1] == _OUT_OF_EARSHOT_M else log_prior(levels_m[1], True, self.planned)
        return float(log_prior(levels_m[0], False, True) + ceiling)

    def heard(self, frame: Frame) -> Heard:
        """Anchors that share a slot and a sweep give one row."""
        rows = np.flatnonzero(frame.heard)
        time_s = frame.arrival_s[rows, frame.first[rows]]
        time_s, order = np.unique(time_s, return_index=True)
        rows = rows[order]
        late_m = (frame.arrival_s[rows] - time_s[:, None]) * self.speed_m_s
        skew_m = (frame.arrival_s - frame.onset_s)[rows] * self.speed_m_s
        clear = np.count_nonzero(frame.snr_db[rows, frame.first[rows]] > _CLEAR_DB)
        peaks = np.stack(
            [late_m, (frame.std_s[rows] * self.speed_m_s) ** 2, frame.amplitude[rows], skew_m], axis=1
        )
        return Heard(
            time_s,
            self._kind[rows],
            peaks,
            np.isfinite(late_m).sum(axis=1),
            frame.first[rows],
            rows,
            bool(clear < MIN_ANCHORS),
        )

    def name(self, heard: Heard, zero_s: float, place_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """[sweep]: its anchor or −1, and how long after its slot it came. `place_m` is (x, y, clock)."""
        return _name(heard.time_s - zero_s, heard.kind, self._slots, place_m, self._timing)

    def sources_m(self, anchor: np.ndarray, time_s: np.ndarray, motion: np.ndarray) -> np.ndarray:
        """[sweep, (distance on the plan as Doppler shows it, height)]. `motion` is the phone's at time zero."""
        xy_m = motion[:2] + np.outer(time_s + np.take(self.doppler_s, anchor), motion[2:4])
        apart_m = self._slots[anchor, :3] + [0, 0, self.said_levels_m[0]]
        sources_m = np.column_stack([np.hypot(*(apart_m[:, :2] - xy_m).T), apart_m[:, 2]])
        return np.where(anchor[:, None] < 0, np.nan, sources_m)

    def starts(self, heard: Heard, levels_m: np.ndarray) -> list[Start]:
        """One for each way to name the sweeps, by taking the loudest for each anchor in turn."""
        if len(heard.time_s) < MIN_ANCHORS:
            return []
        loudest, namings = np.nanmax(heard.peaks[:, AMPLITUDE], axis=1).argmax(), {}
        for own in np.flatnonzero(self._kind == heard.kind[loudest]):
            zero_s = heard.time_s[loudest] - self._slots[own, 3] - 3 / self.speed_m_s
            anchor, delay_s = self.name(heard, zero_s, np.r_[self._slots[own, :2], 0.0])
            namings[tuple(anchor.tolist())] = zero_s, anchor[anchor >= 0], delay_s[anchor >= 0]
        levels_m = np.where(np.isnan(levels_m), self._unvoted_m, levels_m)
        wanted = max(MIN_ANCHORS, *(len(anchor) - 1 for _, anchor, _ in namings.values()))
        found = [
            (naming, zero_s, *self._places(anchor, delay_s, len(heard.time_s)))
            for naming, (zero_s, anchor, delay_s) in namings.items()
            if len(anchor) >= wanted
        ]
        worst = min((misfit.min() for *_, misfit in found), default=0) + _MISFIT_MARGIN
        return [
            Start(zero_s, places_m[misfit <= worst], np.array_equal(naming, heard.anchor), levels_m)
            for naming, zero_s, places_m, misfit in found
            if misfit.min() <= worst
        ]

    def _places(self, anchor: np.ndarray, delay_s: np.ndarray, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
        """As in `Start`, and about how many of the sweeps each leaves unexplained."""
        near_m, reading_m = self._slots[anchor, :3], delay_s * self.speed_m_s
        low_m = np.maximum(self._low_m, near_m[:, :2].min(axis=0) - _SEARCH_MARGIN_M)
        high_m = np.minimum(self._high_m, near_m[:, :2].max(axis=0) + _SEARCH_MARGIN_M)
        size_m = (high_m - low_m) / _SEARCH_BOXES
        corners_m = [low_m + size_m * box for box in itertools.product(range(_SEARCH_BOXES), repeat=2)]
        places_m = np.array(
            [snapshot(near_m, reading_m, corner_m, corner_m + size_m) for corner_m in corners_m]
        )
        range_m = np.hypot(np.linalg.norm(places_m[:, None, :2] - near_m[:, :2], axis=2), near_m[:, 2])
        return places_m, sweeps - np.exp(-(((reading_m - range_m - places_m[:, 2:]) / _MISFIT_M) ** 2)).sum(
            axis=1
        )
