"""One attempt to follow the phone: a beam of hypotheses, from a start out of nothing."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from estimators.tracker.sound.association import WILD_PER_M, Hypotheses, hear
from estimators.tracker.sound.images import NOISE, Images
from estimators.tracker.sound.layout import Heard, Layout, Start
from estimators.tracker.sound.readings import READING, Sweep
from estimators.tracker.sound.scales import Narrowed, blend, lasting_m2, narrowed
from estimators.tracker.sound.state import (
    CEILING,
    CLOCK,
    CORE,
    CURVING,
    DRIFT,
    EXACT,
    HEIGHT,
    MOTION,
    X,
    Y,
    forget,
)

RECENT_FRAMES = 8
_YOUNG_FRAMES, _YOUNG_WIDTH, _WIDTH = 3, 30, 8
_PLENTY = 7  # sweeps in a frame
_SAME_PLACE_M, _MOST_REPEATS = 0.04, 20
_TURNED_DOUBT = 4.0  # it will hear again some sweeps that gave it its start
_COASTING_M2_S3 = np.array([0.03, 0.15, 0.2, 0.3, 0.8, 2.0])  # by way of moving, which may yet change
_LEAST_FIT, _FAINT_FIT = -1.0, 1.5  # any three faint peaks fit some place
_MOST_SIGHTINGS = 16
_FIT_MEMORY = 0.6  # from one frame to the next
_SAME_SWEEP_S = 1e-4


class Step(NamedTuple):
    """What a smoother needs of one sweep. The last three are for each hypothesis."""

    time_s: float
    sweep: Sweep
    renewed: list[int]  # columns that were given to other parts of the site
    parent: np.ndarray
    mode: np.ndarray
    taken: np.ndarray


class Beam:
    """`time_s` is that of its last sweep."""

    def __init__(self, layout: Layout, start: Start, time_s: float, remember: bool) -> None:
        self.layout, self.start, self.direction = layout, start, 1
        count, size = len(start.places_m), len(layout.std)
        mean = np.zeros((count, size))
        mean[:, [X, Y, CLOCK]] = start.places_m
        self.hypotheses = self.origin = Hypotheses(
            mean,
            np.tile(np.diag(layout.std**2), (count, 1, 1)),
            np.full(count, -math.log(count)),
            np.full(count, CURVING),
            np.arange(count),
            np.empty((count, 0, 2)),
        )
        self.time_s = self.born_s = time_s
        self.frames, self.fit = 0, 0.0  # `fit` is a running mean of a sweep's log likelihood
        self.trust = -1.0  # the same, less what it takes to be believed
        self.trusts: list[tuple[float, float]] = []  # that of each frame by its time, if it remembers
        self.repeats = 1.0  # as in its last `Sweep`
        self.anchors: list[int] = []  # to which it gave the sweeps of the last frame
        self.steps: list[Step] | None = [] if remember else None
        self._column = np.full(layout.mirrors.first_wall + layout.mirrors.walls, EXACT)
        self._column[:CORE] = range(CORE)
        self._used_s = np.full(size, -np.inf)
        self._visits: dict[int, tuple[float, float, int]] = {}
        self._recent: deque[tuple[np.ndarray, np.ndarray, np.ndarray]] = deque(maxlen=RECENT_FRAMES)
        self._sightings: deque[tuple[float, ...]] = deque(maxlen=None if remember else _MOST_SIGHTINGS)
        self._belief: Narrowed | None = None

    def turned(self, time_s: float, motion: np.ndarray, covariance: np.ndarray) -> Beam:
        """A beam that goes back in time from this motion, and knows what this one has learned of the site."""
        back = Beam(self.layout, self.start._replace(places_m=np.zeros((1, 3))), time_s, True)
        back.direction, back._column, origin = -1, self._column.copy(), back.origin
        origin.mean[0] = np.r_[motion, self.belief().mean[MOTION:]]
        origin.covariance[0] = block_diag(
            _TURNED_DOUBT * covariance, self.belief().covariance[MOTION:, MOTION:]
        )
        return back

    @property
    def xy_m(self) -> np.ndarray:
        return self.hypotheses.mean[0, :2]

    @property
    def agility_m2_s3(self) -> float:
        return float(np.exp(self.hypotheses.log_weight) @ _COASTING_M2_S3[self.hypotheses.mode])

    @property
    def levels_m(self) -> np.ndarray:
        return self.start.levels_m + self.hypotheses.mean[0, [HEIGHT, CEILING]]

    @property
    def sources_m(self) -> list[np.ndarray]:
        """Where the sweeps of each recent frame came from."""
        return [self.layout.sources_m(*frame) for frame in self._recent]

    def take(self, heard: Heard) -> float:
        """Gives the log likelihood of the frame."""
        layout, best, evidence = self.layout, self.hypotheses.mean[0], 0.0
        place_m = np.array([best[X], best[Y], best[CLOCK] + best[DRIFT] * (heard.time_s[0] - self.time_s)])
        anchors, delay_s = layout.name(heard, self.start.zero_s, place_m)
        self.anchors = anchors.tolist()
        # More anchors settle a doubt sooner, so fewer hypotheses need to wait.
        width = (_YOUNG_WIDTH if self.frames < _YOUNG_FRAMES else _WIDTH) // (1 + (len(anchors) >= _PLENTY))
        for row in range(len(anchors))[:: self.direction]:
            anchor = self.anchors[row]
            time_s = float(heard.time_s[row]) + layout.half_s[anchor]
            if anchor < 0:
                evidence += math.log(WILD_PER_M)
            elif (time_s - self.time_s) * self.direction > _SAME_SWEEP_S:  # a new lock may hear one again
                peaks = heard.peaks[row, :, : heard.candidates[row]].copy()
                peaks[READING] += delay_s[row] * layout.speed_m_s
                evidence += self._hear(anchor, time_s, peaks, int(heard.first[row]), width)
        self._recent.append((anchors, heard.time_s - self.time_s, self.hypotheses.mean[0]))
        self.frames, self._belief = self.frames + 1, None
        self.fit = _FIT_MEMORY * self.fit + (1 - _FIT_MEMORY) * evidence / len(anchors)
        trust = evidence / len(anchors) - (_FAINT_FIT if heard.faint else _LEAST_FIT)
        self.trust = _FIT_MEMORY * self.trust + (1 - _FIT_MEMORY) * trust
        if self.steps is not None:
            self.trusts.append((float(heard.time_s.mean()), trust))
        return evidence

    def _hear(self, anchor: int, time_s: float, peaks: np.ndarray, first: int, width: int) -> float:
        layout, (x_m, y_m) = self.layout, self.xy_m.tolist()
        images = layout.mirrors.near(anchor, x_m, y_m)
        table = images.table.copy()
        table[:, 2] += images.shifts[:, :2, 2] @ self.start.levels_m
        age_s, columns = abs(time_s - self.born_s), self._column[images.parts]
        self._used_s[columns], renewed = age_s, []
        if np.count_nonzero(columns == EXACT) > np.count_nonzero(images.parts == EXACT):
            renewed, columns = self._seat(images, age_s), self._column[images.parts]
        sweep = Sweep(
            peaks,
            first,
            table,
            columns,
            images.shifts,
            layout.doppler_s[anchor],
            layout.speed_m_s,
            self._repeats(anchor, x_m, y_m),
        )
        new, evidence = hear(self.hypotheses, sweep, time_s - self.time_s, width)
        self.hypotheses, self.time_s, self.repeats = new, time_s, sweep.repeats
        dx_m, dy_m, dz_m = x_m - table[0, 0], y_m - table[0, 1], table[0, 2]
        range_m = math.hypot(dx_m, dy_m, dz_m, 0.01)
        self._sightings.append((time_s, dx_m / range_m, dy_m / range_m, table[0, NOISE]))
        if self.steps is not None:
            self.steps.append(Step(time_s, sweep, renewed, new.parent, new.mode, new.taken))
        return evidence

    def _seat(self, images: Images, time_s: float) -> list[int]:
        """Give columns to the anchor and walls that lack one, in place of those longest unheard."""
        layout, renewed = self.layout, []
        columns = self._column[images.parts]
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

    def lasting_m2(self, time_s: np.ndarray) -> np.ndarray:
        """[time, 2, 2]: the error that stays the same at one place, which no averaging removes."""
        return lasting_m2(np.array(self._sightings)[:: self.direction].copy(), time_s, self.layout.frame_s)

    def belief(self) -> Narrowed:
        """All hypotheses as one Gaussian, at the time of the last sweep."""
        if self._belief is None:
            layout, (mean, covariance) = self.layout, blend(*self.hypotheses[:3])
            self._belief = narrowed(
                mean, covariance, layout.std, layout.anchor_columns, layout.surface_columns
            )
        return self._belief
