"""An extended Kalman filter on arrival times, for a phone that shares no clock with the anchors."""

import math
from typing import NamedTuple

import numpy as np

from estimators.acoustic.frames import Frame
from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import doppler_s
from twin.jit import fast_kernel, kernel
from twin.site import Site
from twin.tracks import Fix

MIN_ANCHORS = 3
X, Y, VX, VY, CLOCK, DRIFT = range(6)  # the state; the clock's offset and drift are in metres of sound
_START_STD = np.array([0.6, 0.6, 0.8, 0.8, 0.6, 0.035])
_CLOCK_NOISE, _DRIFT_NOISE = 1e-6, 1e-8  # m²/s and m²/s³
_OUTLIER_DENSITY = 0.02  # of a wrong peak, per metre, beside a prior of 1
_ECHO_M = 0.4  # how much later than a shadowed straight path the first echo tends to come
_GRID_STEP_M, _GRID_SIDE = 0.25, 72
_SNAPSHOT_STD_M = 0.3
_OPEN_MARGIN_M, _SEARCH_MARGIN_M = 8.0, 12.0
_LONGEST_COAST_S = 3.0
_MOST_TROUBLE = 3


class Prediction(NamedTuple):
    """What the filter expects of a frame, before it has seen any of it."""

    xy_m: np.ndarray  # [anchor, 2]: the phone at the middle of each sweep
    velocity_m_s: np.ndarray
    covariance_m2: np.ndarray  # 2 × 2, at the end of the frame
    arrival_s: (
        np.ndarray
    )  # [anchor]: where the straight path's peak will be, with the clock and Doppler in it
    std_s: np.ndarray  # [anchor]: of that, from the state's uncertainty alone


@kernel
def _advance(state: np.ndarray, covariance: np.ndarray, step_s: float, agility: float) -> None:
    for value, rate, noise in ((X, VX, agility), (Y, VY, agility), (CLOCK, DRIFT, _DRIFT_NOISE)):
        state[value] += step_s * state[rate]
        for i in range(6):
            covariance[value, i] += step_s * covariance[rate, i]
        for i in range(6):
            covariance[i, value] += step_s * covariance[i, rate]
        covariance[value, value] += noise * abs(step_s) ** 3 / 3
        covariance[value, rate] += noise * step_s * abs(step_s) / 2
        covariance[rate, value] = covariance[value, rate]
        covariance[rate, rate] += noise * abs(step_s)
    covariance[CLOCK, CLOCK] += _CLOCK_NOISE * abs(step_s)


@kernel
def _expect(
    state: np.ndarray, covariance: np.ndarray, anchor: np.ndarray, spread: np.ndarray
) -> tuple[float, float]:
    """The reading and its variance. Fills `spread` with its covariance with the state."""
    dx, dy, lead_s = state[X] - anchor[0], state[Y] - anchor[1], anchor[3]
    range_m = math.sqrt(dx * dx + dy * dy + anchor[2] ** 2 + 1e-6)
    ux, uy = dx / range_m, dy / range_m
    rate_m_s = ux * state[VX] + uy * state[VY]
    turn = lead_s / range_m
    slopes = (
        ux + turn * (state[VX] - ux * rate_m_s),
        uy + turn * (state[VY] - uy * rate_m_s),
        lead_s * ux,
        lead_s * uy,
        1.0,
    )
    variance = 0.0
    for i in range(6):
        spread[i] = 0.0
        for j in range(5):
            spread[i] += covariance[i, j] * slopes[j]
    for j in range(5):
        variance += spread[j] * slopes[j]
    return range_m + lead_s * rate_m_s + state[CLOCK], variance


@kernel
def _foresee(
    state: np.ndarray, covariance: np.ndarray, ahead_s: np.ndarray, anchors: np.ndarray, agility: float
) -> np.ndarray:
    """[anchor, (x, y, reading, its spread)]"""
    seen, spread = np.empty((len(anchors), 4)), np.empty(6)
    for a in range(len(anchors)):
        then, uncertain = state.copy(), covariance.copy()
        _advance(then, uncertain, ahead_s[a], agility)
        reading_m, variance = _expect(then, uncertain, anchors[a], spread)
        seen[a, 0], seen[a, 1], seen[a, 2], seen[a, 3] = then[X], then[Y], reading_m, math.sqrt(variance)
    return seen


@kernel
def _absorb(
    state: np.ndarray,
    covariance: np.ndarray,
    ahead_s: np.ndarray,
    end_s: float,
    anchors: np.ndarray,
    agility: float,
    reading_m: np.ndarray,
    variance_m2: np.ndarray,
    prior: np.ndarray,
    shadowed: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Take each sweep in its turn. Gives each anchor's likeliest candidate, its miss in sigmas, and its log density."""
    chosen, miss, spread, now_s = np.full(len(anchors), -1), np.full(len(anchors), np.nan), np.empty(6), 0.0
    evidence = np.full(len(anchors), np.nan)
    for a in np.argsort(ahead_s):
        _advance(state, covariance, ahead_s[a] - now_s, agility)
        now_s = ahead_s[a]
        expected_m, uncertain_m2 = _expect(state, covariance, anchors[a], spread)
        best = -np.inf
        for c in range(reading_m.shape[1]):
            if prior[a, c] > 0 and not np.isnan(reading_m[a, c]):
                total_m2 = uncertain_m2 + variance_m2[a, c]
                sigmas = (reading_m[a, c] - expected_m) / math.sqrt(total_m2)
                density = math.log(prior[a, c] / math.sqrt(2 * math.pi * total_m2)) - sigmas**2 / 2
                if density > best:
                    best, chosen[a], miss[a] = density, c, sigmas
        if chosen[a] < 0:
            continue
        # Nothing comes before the straight path, so an early peak is less likely to be the wrong one.
        wrong = _OUTLIER_DENSITY * (1.0 if miss[a] > 0 else 0.1)
        late_m, echo_m2 = reading_m[a, chosen[a]] - expected_m - _ECHO_M, uncertain_m2 + _ECHO_M**2 / 4
        wrong += (
            shadowed
            * prior[a, chosen[a]]
            * math.exp(-(late_m**2) / (2 * echo_m2))
            / math.sqrt(2 * math.pi * echo_m2)
        )
        belief, evidence[a] = math.exp(best) / (math.exp(best) + wrong), math.log(math.exp(best) + wrong)
        gain = belief / (uncertain_m2 + variance_m2[a, chosen[a]])
        shrink = gain * (1 - (1 - belief) * miss[a] ** 2)
        for i in range(6):
            state[i] += gain * spread[i] * (reading_m[a, chosen[a]] - expected_m)
            for j in range(6):
                covariance[i, j] -= shrink * spread[i] * spread[j]
    _advance(state, covariance, end_s - now_s, agility)
    return chosen, miss, evidence


@fast_kernel
def snapshot(
    anchors: np.ndarray, reading_m: np.ndarray, low_m: np.ndarray, high_m: np.ndarray
) -> tuple[float, float, float]:
    """The x, y and clock offset on a grid that best fit one reading from each anchor, of which some may be wrong."""
    step_m = max(_GRID_STEP_M, math.sqrt((high_m[0] - low_m[0]) * (high_m[1] - low_m[1])) / _GRID_SIDE)
    least, best, clock_m = np.inf, (0.0, 0.0, 0.0), np.empty(len(anchors))
    for x in np.arange(low_m[0] + step_m / 2, high_m[0] + step_m / 2 + 1e-9, step_m):
        for y in np.arange(low_m[1] + step_m / 2, high_m[1] + step_m / 2 + 1e-9, step_m):
            far = 0.0
            for a in range(len(anchors)):
                range_m = math.sqrt((x - anchors[a, 0]) ** 2 + (y - anchors[a, 1]) ** 2 + anchors[a, 2] ** 2)
                clock_m[a], far = reading_m[a] - range_m, far + 0.02 * range_m / len(anchors)
            for offset_m in clock_m:
                cost = far  # of two places that fit, the nearer to the anchors is likelier
                for other_m in clock_m:
                    cost += min(
                        ((other_m - offset_m) / _SNAPSHOT_STD_M) ** 2, 5.0 if other_m > offset_m else 12.0
                    )
                if cost < least:
                    least, best = cost, (x, y, offset_m)
    return best


class SweepFilter:
    """Constant velocity, with the clock's offset and drift. It starts itself, and again when it is lost."""

    def __init__(
        self,
        site: Site,
        z_m: float,
        range_std_m: float = 0.05,
        agility_m2_s3: float = 0.3,
        doppler: bool = True,
        shadowed: float = 0.0,
    ) -> None:
        """`shadowed` is the odds that an arrival is the echo just after the straight path."""
        self._shadowed, self.evidence = shadowed, np.empty(0)  # the log density of each anchor's last arrival
        self.speed_m_s, self._floor_m2, self._agility = (
            sound_speed_m_s(site.air),
            range_std_m**2,
            float(agility_m2_s3),
        )
        lead_s = [doppler * doppler_s(anchor.sweep) for anchor in site.anchors]
        self.anchors = np.column_stack([site.anchor_positions_m - [0, 0, z_m], lead_s])
        self._half_s = np.array([anchor.sweep.duration_s / 2 for anchor in site.anchors])
        points_m = site.points_m()
        margin_m = 0.0 if site.floor and site.floor.footprint() else _OPEN_MARGIN_M
        self._low_m, self._high_m = points_m.min(axis=0) - margin_m, points_m.max(axis=0) + margin_m
        self._coast_s = max(_LONGEST_COAST_S, 1.5 * site.frame_s)
        self.state, self.covariance = np.zeros(6), np.eye(6)
        self.time_s, self.heard_s, self.lock = -np.inf, -np.inf, -1
        self.trouble = 0  # rises with each frame that does not fit, and falls with each that does
        self.starts = 0

    def follows(self, frame: Frame) -> bool:
        """Whether it has a track that this frame can go on with."""
        inside = all(self._low_m[axis] - 1 < self.state[axis] < self._high_m[axis] + 1 for axis in (X, Y))
        fresh = frame.time_s - self.heard_s <= self._coast_s
        return frame.lock == self.lock and fresh and inside and self.trouble < _MOST_TROUBLE

    def start(self, frame: Frame, arrival_s: np.ndarray) -> np.ndarray | None:
        """Begin from one arrival an anchor, NaN where there is none. Gives which of them fit; None if too few."""
        reading_m = (arrival_s - frame.slot_s) * self.speed_m_s
        heard = np.isfinite(reading_m)
        if np.count_nonzero(heard) < MIN_ANCHORS:
            return None
        near = self.anchors[heard]
        low_m = np.maximum(self._low_m, near[:, :2].min(axis=0) - _SEARCH_MARGIN_M)
        high_m = np.minimum(self._high_m, near[:, :2].max(axis=0) + _SEARCH_MARGIN_M)
        x_m, y_m, clock_m = snapshot(near, reading_m[heard], low_m, high_m)
        self.state, self.covariance = np.array([x_m, y_m, 0, 0, clock_m, 0]), np.diag(_START_STD**2)
        self.time_s, self.heard_s = float(arrival_s[heard].min()), frame.time_s
        self.lock, self.trouble, self.starts = frame.lock, 0, self.starts + 1
        range_m = np.linalg.norm(self.anchors[:, :3] - [x_m, y_m, 0], axis=1)
        return abs(reading_m - range_m - clock_m) < 4 * _SNAPSHOT_STD_M

    def _ahead_s(self, frame: Frame) -> np.ndarray:
        """From the state's time to the middle of each sweep at the phone."""
        range_m = np.hypot(self.anchors[:, 0] - self.state[X], self.anchors[:, 1] - self.state[Y])
        return frame.slot_s + self._half_s + ((range_m + self.state[CLOCK]) / self.speed_m_s - self.time_s)

    def predict(self, frame: Frame) -> Prediction:
        seen = _foresee(self.state, self.covariance, self._ahead_s(frame), self.anchors, self._agility)
        state, covariance = self.state.copy(), self.covariance.copy()
        _advance(state, covariance, frame.time_s - self.time_s, self._agility)
        flight_s, std_s = seen[:, 2:].T / self.speed_m_s
        return Prediction(seen[:, :2], state[VX : VY + 1], covariance[:2, :2], frame.slot_s + flight_s, std_s)

    def update(
        self, frame: Frame, arrival_s: np.ndarray, std_s: np.ndarray, prior: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The arrays are [anchor, candidate]. Gives the candidates taken, and their misses in standard deviations."""
        reading_m = (arrival_s - frame.slot_s[:, None]) * self.speed_m_s
        variance_m2 = (std_s * self.speed_m_s) ** 2 + self._floor_m2
        chosen, miss, self.evidence = _absorb(
            self.state,
            self.covariance,
            self._ahead_s(frame),
            frame.time_s - self.time_s,
            self.anchors,
            self._agility,
            reading_m,
            variance_m2,
            prior,
            self._shadowed,
        )
        misses = miss[chosen >= 0].tolist()
        fitting = sum(abs(each) < 3 for each in misses)
        if len(misses) >= MIN_ANCHORS:
            wrong = fitting < MIN_ANCHORS or min(misses) < -4
            self.trouble = self.trouble + 1 if wrong else max(self.trouble - 1, 0)
        self.time_s = frame.time_s
        self.heard_s = frame.time_s if fitting >= 2 else self.heard_s
        return chosen, miss

    def fix(self) -> Fix:
        return Fix(self.time_s, self.state[X], self.state[Y], self.covariance[:2, :2].copy())
