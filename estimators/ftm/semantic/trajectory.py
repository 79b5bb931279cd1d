"""The geometric half of the objective, by banded Gauss-Newton (equations 30 to 34 and 38)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import solveh_banded

from estimators.ftm.semantic.field import REACH_BANDWIDTH_M, STATE_BANDWIDTH_M
from estimators.ftm.semantic.links import HUBER
from twin.jit import fast_kernel, inlined

DIFFERENTIAL_WEIGHT = KINEMATIC_WEIGHT = 0.22
# What one second adds, unweighted.
POSITION_SPREAD_M, VELOCITY_SPREAD_M_S = 0.02, 0.075
_SPEED_M_S = 2.0  # a weak prior, which settles the velocity of a lone scan
_DAMPING, _ITERATIONS, _SETTLED_M, _LONGEST_STEP_M = 1e-3, 10, 5e-3, 2.0
_FIELD_CURVATURE = 1 / REACH_BANDWIDTH_M**2 + 1 / STATE_BANDWIDTH_M**2  # an upper bound


class Terms(NamedTuple):
    """What stays fixed while the track moves. Matrices are [epoch, AP]."""

    ap_positions_m: np.ndarray
    z_m: float
    step_s: np.ndarray
    lead_s: np.ndarray
    range_m: np.ndarray  # less its bias
    scale_m: np.ndarray
    weight: np.ndarray
    reliability: np.ndarray
    change_scale_m: np.ndarray  # [AP]
    field_pull: np.ndarray  # [epoch, 2]


@inlined
def _add(
    band: np.ndarray,
    pull: np.ndarray,
    first: int,
    slope: np.ndarray,
    size: int,
    weight: float,
    residual: float,
) -> None:
    """One weighted square, whose model has this slope in the unknowns from `first` on."""
    for i in range(size):
        pull[first + i] += weight * slope[i] * residual
        for j in range(i, size):
            band[first + i, j - i] += weight * slope[i] * slope[j]


@inlined
def _huber(residual_m: float, scale_m: float) -> float:
    return min(1.0, HUBER * scale_m / (abs(residual_m) + 1e-12)) / scale_m**2


@fast_kernel
def _add_links(band: np.ndarray, pull: np.ndarray, state: np.ndarray, terms: Terms) -> None:
    aps_m, range_m, reliability = terms.ap_positions_m, terms.range_m, terms.reliability
    slope, both = np.empty(4), np.empty(8)
    slope_before, residual_before_m = np.zeros((len(aps_m), 4)), np.full(len(aps_m), np.nan)
    for t in range(len(state)):
        for ap in range(len(aps_m)):
            if np.isnan(range_m[t, ap]):
                residual_before_m[ap] = np.nan
                continue
            lead_s = terms.lead_s[t, ap]
            dx = state[t, 0] + lead_s * state[t, 2] - aps_m[ap, 0]
            dy = state[t, 1] + lead_s * state[t, 3] - aps_m[ap, 1]
            distance_m = math.sqrt(dx * dx + dy * dy + (terms.z_m - aps_m[ap, 2]) ** 2 + 1e-18)
            slope[0], slope[1] = dx / distance_m, dy / distance_m
            slope[2], slope[3] = lead_s * slope[0], lead_s * slope[1]
            residual_m = range_m[t, ap] - distance_m
            weight = terms.weight[t, ap] * _huber(residual_m, terms.scale_m[t, ap])
            _add(band, pull, 4 * t, slope, 4, weight, residual_m)
            change_m = residual_m - residual_before_m[ap]
            for i in range(4):
                both[i], both[i + 4], slope_before[ap, i] = -slope_before[ap, i], slope[i], slope[i]
            if terms.step_s[t] < np.inf and not np.isnan(change_m):
                weight = DIFFERENTIAL_WEIGHT * reliability[t, ap] * reliability[t - 1, ap]
                _add(
                    band,
                    pull,
                    4 * t - 4,
                    both,
                    8,
                    weight * _huber(change_m, terms.change_scale_m[ap]),
                    change_m,
                )
            residual_before_m[ap] = residual_m


@fast_kernel
def _add_motion(band: np.ndarray, pull: np.ndarray, state: np.ndarray, step_s: np.ndarray) -> None:
    position_slope, velocity_slope = np.array([-1.0, 0, 0, 0, 1]), np.array([-1.0, 0, 0, 0, 1])
    for t in range(len(state)):
        for axis in range(2):
            band[4 * t + 2 + axis, 0] += 1 / _SPEED_M_S**2
            pull[4 * t + 2 + axis] -= state[t, 2 + axis] / _SPEED_M_S**2
            if step_s[t] == np.inf:
                continue
            elapsed_s, first = max(step_s[t], 1e-3), 4 * t - 4 + axis
            position_slope[2] = -elapsed_s
            variance_m2 = POSITION_SPREAD_M**2 * elapsed_s + VELOCITY_SPREAD_M_S**2 * elapsed_s**3 / 3
            miss_m = state[t - 1, axis] + elapsed_s * state[t - 1, axis + 2] - state[t, axis]
            # Twice the weight, since this energy is a whole square and Huber's is half of one.
            _add(band, pull, first, position_slope, 5, 2 * KINEMATIC_WEIGHT / variance_m2, miss_m)
            weight = 2 * KINEMATIC_WEIGHT / (VELOCITY_SPREAD_M_S**2 * elapsed_s)
            _add(
                band, pull, first + 2, velocity_slope, 5, weight, state[t - 1, axis + 2] - state[t, axis + 2]
            )


def refine(state: np.ndarray, terms: Terms, box_m: np.ndarray) -> np.ndarray:
    """A better [epoch, (x, y, vx, vy)], inside the box."""
    start_m, state = state[:, :2], state.copy()
    for _ in range(_ITERATIONS):
        band, pull = np.zeros((state.size, 8)), np.zeros(state.size)
        _add_links(band, pull, state, terms)
        _add_motion(band, pull, state, terms.step_s)
        pull.reshape(-1, 4)[:, :2] += terms.field_pull - _FIELD_CURVATURE * (state[:, :2] - start_m)
        band[:, 0] += _DAMPING + np.tile([_FIELD_CURVATURE, _FIELD_CURVATURE, 0, 0], len(state))
        step = solveh_banded(band.T, pull, overwrite_ab=True, lower=True, check_finite=False).reshape(-1, 4)
        moved_m = np.hypot(step[:, 0], step[:, 1])
        state += step / np.maximum(moved_m / _LONGEST_STEP_M, 1)[:, None]
        state[:, :2] = np.clip(state[:, :2], box_m[:2], box_m[2:])
        if moved_m.mean() < _SETTLED_M:
            break
    return state
