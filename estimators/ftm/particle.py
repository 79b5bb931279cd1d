"""`particle`: a bootstrap filter with a random walk and Gaussian ranges (the first paper's Table 1)."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators.ftm.multilateration import Huber
from twin.jit import fast_kernel
from twin.observations import Observations
from twin.scans import Scan
from twin.seeds import stream
from twin.tracks import COVARIANCE, Fix

PARTICLES = 1000
STEP_M = 0.3  # the random walk's spread after one second
RANGE_SPREAD_M = 1.5
_START_SPREAD_M = 2.0
_RESTART_S = 10.0


class _Cloud(NamedTuple):
    place_m: np.ndarray  # [axis, particle], of equal weight
    time_s: np.ndarray  # one number: when it last took ranges


@fast_kernel
def _weights(
    place_m: np.ndarray, ap: np.ndarray, range_m: np.ndarray, ap_positions_m: np.ndarray, z_m: float
) -> np.ndarray:
    x_m, y_m, squares = place_m[0], place_m[1], np.zeros(PARTICLES)
    for row in range(len(ap)):
        measured_m = range_m[row]
        if not np.isnan(measured_m):
            ap_x, ap_y, ap_z = ap_positions_m[ap[row]]
            for p in range(PARTICLES):
                distance_m = math.sqrt((x_m[p] - ap_x) ** 2 + (y_m[p] - ap_y) ** 2 + (z_m - ap_z) ** 2)
                squares[p] += (measured_m - distance_m) ** 2
    weight = np.exp((squares.min() - squares) * (0.5 / RANGE_SPREAD_M**2))
    return weight * (1 / weight.sum())


@fast_kernel
def _moments(place_m: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    """x, y and their covariance."""
    x = y = xx = xy = yy = 0.0
    for p in range(PARTICLES):
        x, y = x + weight[p] * place_m[0, p], y + weight[p] * place_m[1, p]
    for p in range(PARTICLES):
        dx, dy = place_m[0, p] - x, place_m[1, p] - y
        xx, xy, yy = xx + weight[p] * dx * dx, xy + weight[p] * dx * dy, yy + weight[p] * dy * dy
    out[0], out[1], out[2], out[3], out[4] = x, y, xx + 1e-4, xy, yy + 1e-4  # one survivor has no spread


@fast_kernel
def _resample(place_m: np.ndarray, weight: np.ndarray, phase: float) -> None:
    """Systematic resampling. Marking each parent's first child avoids a branch that cannot be predicted."""
    before_m, parent, reached = place_m.copy(), np.zeros(PARTICLES, np.int64), phase
    for p in range(PARTICLES):
        if reached < PARTICLES:
            parent[int(reached)] = p
        reached += weight[p] * PARTICLES
    chosen = 0
    for p in range(PARTICLES):
        chosen = max(chosen, parent[p])
        place_m[0, p], place_m[1, p] = before_m[0, chosen], before_m[1, chosen]


@fast_kernel
def _filter(
    rng: np.random.Generator,
    cloud: _Cloud,
    time_s: np.ndarray,
    offsets: np.ndarray,
    ap: np.ndarray,
    range_m: np.ndarray,
    start_m: np.ndarray,
    ap_positions_m: np.ndarray,
    z_m: float,
) -> np.ndarray:
    """[epoch, moments]. A cloud that has gone stale starts again round that epoch's `start_m`."""
    moments, place_m = np.full((len(time_s), 5), np.nan), cloud.place_m
    for epoch in range(len(time_s)):
        rows, elapsed_s = slice(offsets[epoch], offsets[epoch + 1]), time_s[epoch] - cloud.time_s[0]
        stale, has_fix = elapsed_s > _RESTART_S, not np.isnan(start_m[epoch, 0])
        if not has_fix and (stale or np.isnan(range_m[rows]).all()):
            continue
        if stale:
            place_m[0], place_m[1] = start_m[epoch, 0], start_m[epoch, 1]
        spread_m = _START_SPREAD_M if stale else STEP_M * math.sqrt(max(elapsed_s, 0.0))
        for p in range(PARTICLES):
            place_m[0, p] += spread_m * rng.standard_normal()
            place_m[1, p] += spread_m * rng.standard_normal()
        weight = _weights(place_m, ap[rows], range_m[rows], ap_positions_m, z_m)
        if has_fix:
            _moments(place_m, weight, moments[epoch])
        _resample(place_m, weight, rng.random())
        cloud.time_s[0] = time_s[epoch]
    return moments


class ParticleFilter(Huber):
    """Starts round `huber`'s fix, and has a fix where that has one. Each range is used once."""

    def reset(self) -> None:
        super().reset()
        self._rng = stream(self.seed, "particle")
        self._cloud = _Cloud(np.zeros((2, PARTICLES)), np.array([-np.inf]))

    def update(self, scan: Scan, /) -> Fix:
        start = super().update(scan)
        offsets, start_m = np.array([0, len(scan.ap)]), np.array([[start.x_m, start.y_m]])
        x, y, xx, xy, yy = self._advance(np.array([scan.time_s]), offsets, scan.ap, scan.range_m, start_m)[0]
        return Fix(scan.time_s, x, y, np.array([[xx, xy], [xy, yy]]), start.status)

    def locate_online(self, observations: Observations) -> pd.DataFrame:
        self.reset()
        track, scans = super().locate_online(observations), self.scans(observations)
        start_m = track[["x_m", "y_m"]].to_numpy().copy()
        track[["x_m", "y_m", *COVARIANCE]] = self._advance(
            scans.time_s, scans.offsets, scans.ap, scans.range_m, start_m
        )
        return track

    def _advance(
        self,
        time_s: np.ndarray,
        offsets: np.ndarray,
        ap: np.ndarray,
        range_m: np.ndarray,
        start_m: np.ndarray,
    ) -> np.ndarray:
        range_m = range_m - self.common_offset_m
        return _filter(
            self._rng, self._cloud, time_s, offsets, ap, range_m, start_m, self.ap_positions_m, self.z_m
        )
