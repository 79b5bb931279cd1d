"""One attempt to follow the phone: a beam of hypotheses, from a start out of nothing."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import snapshot
from estimators.tracker.sound.association import Hypotheses, hear
from estimators.tracker.sound.images import Images, Mirrors
from estimators.tracker.sound.readings import Sweep
from estimators.tracker.sound.scales import Narrowed, blend, narrowed
from estimators.tracker.sound.state import (
    ANCHOR_STD_M,
    CEILING,
    CLOCK,
    CORE,
    CORE_STD,
    CURVING,
    EXACT,
    WALL_STD_M,
    X,
    Y,
    forget,
)
from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import doppler_s
from twin.site import Site

_MOST_ANCHORS, _MOST_WALLS = 12, 12  # in the state at once, so that its size does not grow with the building
_YOUNG_FRAMES, _YOUNG_WIDTH, _WIDTH = 5, 40, 10
_OPEN_MARGIN_M, _SEARCH_MARGIN_M = 6.0, 12.0
_SEARCH_BOXES = 3  # along each axis; the best place in each starts a hypothesis
_SAME_PLACE_M, _MOST_REPEATS = 0.04, 20
_FIT_MEMORY = 0.6  # from one frame to the next


class Layout:
    """What every beam on one site shares."""

    def __init__(self, site: Site, z_m: float, mirrors: Mirrors) -> None:
        self.mirrors, self.frame_s, self.speed_m_s = mirrors, site.frame_s, sound_speed_m_s(site.air)
        self.anchors_m = site.anchor_positions_m - [0, 0, z_m]
        self.half_s = np.array([anchor.sweep.duration_s / 2 for anchor in site.anchors])
        self.doppler_s = [doppler_s(anchor.sweep) for anchor in site.anchors]
        self.usual_doppler_s = float(np.mean(self.doppler_s))
        anchors, walls = min(len(site.anchors), _MOST_ANCHORS), min(mirrors.walls, _MOST_WALLS)
        self.std = np.r_[CORE_STD, np.tile(ANCHOR_STD_M, anchors), np.full(walls, WALL_STD_M)]
        self.anchor_columns, self.wall_columns = np.split(np.arange(CORE, len(self.std)), [3 * anchors])
        self.surface_columns = np.r_[CEILING, self.wall_columns]
        points_m = site.points_m()
        margin_m = 0.0 if site.floor and site.floor.footprint() else _OPEN_MARGIN_M
        self.low_m, self.high_m = points_m.min(axis=0) - margin_m, points_m.max(axis=0) + margin_m

    def starts(self, frame: Frame) -> np.ndarray:
        """[start, (x, y, clock)]: places that might explain the first peaks of one frame."""
        heard = frame.heard
        reading_m = ((frame.of(frame.arrival_s, frame.first) - frame.slot_s) * self.speed_m_s)[heard]
        near_m = self.anchors_m[heard]
        low_m = np.maximum(self.low_m, near_m[:, :2].min(axis=0) - _SEARCH_MARGIN_M)
        high_m = np.minimum(self.high_m, near_m[:, :2].max(axis=0) + _SEARCH_MARGIN_M)
        size_m = (high_m - low_m) / _SEARCH_BOXES
        corners_m = [low_m + size_m * box for box in itertools.product(range(_SEARCH_BOXES), repeat=2)]
        return np.array([snapshot(near_m, reading_m, corner_m, corner_m + size_m) for corner_m in corners_m])


class Step(NamedTuple):
    """What a smoother needs of one sweep. The last three are for each hypothesis."""

    time_s: float
    sweep: Sweep
    renewed: list[int]  # columns that were given to other parts of the site
    parent: np.ndarray
    mode: np.ndarray
    taken: np.ndarray


class Beam:
    def __init__(self, layout: Layout, frame: Frame, remember: bool) -> None:
        self.layout, self.lock, self.starts = layout, frame.lock, layout.starts(frame)
        count, size = len(self.starts), len(layout.std)
        mean = np.zeros((count, size))
        mean[:, [X, Y, CLOCK]] = self.starts
        self.hypotheses = Hypotheses(
            mean,
            np.tile(np.diag(layout.std**2), (count, 1, 1)),
            np.full(count, -math.log(count)),
            np.full(count, CURVING),
            np.arange(count),
            np.empty((count, 0, 2)),
        )
        self.time_s = self.born_s = float(np.nanmin(frame.arrival_s))
        self.frames, self.evidence, self.fit = 0, 0.0, 0.0
        self.steps: list[Step] | None = [] if remember else None
        self._column = np.full(layout.mirrors.first_wall + layout.mirrors.walls, EXACT)
        self._column[:CORE] = range(CORE)
        self._used_s = np.full(size, -np.inf)
        self._visits: dict[int, tuple[float, float, int]] = {}

    def take(self, frame: Frame) -> None:
        """`evidence` is then the log likelihood of this frame, and `fit` a running mean of it for a sweep."""
        layout, self.evidence = self.layout, 0.0
        heard = np.flatnonzero(frame.heard)
        arrival_s = frame.arrival_s[heard]
        reading_m, std_m = (arrival_s - frame.slot_s[heard, None]), frame.std_s[heard]
        peaks = np.stack(
            [reading_m * layout.speed_m_s, (std_m * layout.speed_m_s) ** 2, frame.amplitude[heard]], axis=1
        )
        first, counts = frame.first[heard], np.count_nonzero(np.isfinite(arrival_s), axis=1)
        middle_s = arrival_s[np.arange(len(heard)), first] + layout.half_s[heard]
        for at in np.argsort(middle_s).tolist():
            self._hear(int(heard[at]), float(middle_s[at]), peaks[at, :, : counts[at]].copy(), int(first[at]))
        if len(heard):
            self.frames += 1
            self.fit = _FIT_MEMORY * self.fit + (1 - _FIT_MEMORY) * self.evidence / len(heard)

    def _hear(self, anchor: int, time_s: float, peaks: np.ndarray, first: int) -> None:
        layout, (x_m, y_m) = self.layout, self.hypotheses.mean[0, :2].tolist()
        images = layout.mirrors.near(anchor, x_m, y_m)
        renewed = self._seat(images, time_s)
        columns = self._column[images.parts]
        self._used_s[columns] = time_s
        sweep = Sweep(
            peaks,
            first,
            images.table,
            columns,
            images.shifts,
            layout.doppler_s[anchor],
            layout.usual_doppler_s,
            layout.speed_m_s,
            self._repeats(anchor, x_m, y_m),
        )
        width = _YOUNG_WIDTH if self.frames < _YOUNG_FRAMES else _WIDTH
        self.hypotheses, evidence = hear(self.hypotheses, sweep, time_s - self.time_s, width)
        self.time_s, self.evidence = time_s, self.evidence + evidence
        if self.steps is not None:
            self.steps.append(Step(time_s, sweep, renewed, self.hypotheses.parent, *self.hypotheses[3::2]))

    def _seat(self, images: Images, time_s: float) -> list[int]:
        """Give columns to the anchor and walls that lack one, in place of those longest unheard."""
        layout, renewed = self.layout, []
        columns = self._column[images.parts]
        self._used_s[columns] = time_s
        for part in sorted(set(images.parts[(columns == EXACT) & (images.parts != EXACT)].tolist())):
            is_wall = part >= layout.mirrors.first_wall
            pool = layout.wall_columns if is_wall else layout.anchor_columns[(part - CORE) % 3 :: 3]
            column = int(pool[self._used_s[pool].argmin()])
            if self._used_s[column] < time_s - 3 * layout.frame_s:
                self._column[self._column == column] = EXACT
                self._column[part], self._used_s[column] = column, time_s
                renewed.append(column)
        if renewed:
            forget(self.hypotheses.mean, self.hypotheses.covariance, np.array(renewed), layout.std)
        return renewed

    def _repeats(self, anchor: int, x_m: float, y_m: float) -> float:
        then_x_m, then_y_m, count = self._visits.get(anchor, (np.inf, np.inf, 0))
        count = count + 1 if math.hypot(x_m - then_x_m, y_m - then_y_m) < _SAME_PLACE_M else 1
        self._visits[anchor] = x_m, y_m, count
        return float(min(count, _MOST_REPEATS))

    def belief(self) -> Narrowed:
        """All hypotheses as one Gaussian, at the time of the last sweep."""
        layout = self.layout
        return narrowed(
            *blend(*self.hypotheses[:3]), layout.std, layout.anchor_columns, layout.surface_columns
        )
