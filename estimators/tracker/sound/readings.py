"""What each path of one sweep should read, given the state."""

import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.images import NOISE, STRENGTH
from estimators.tracker.sound.state import CLOCK, LAG, SLOWNESS, VX, VY, X, Y
from twin.jit import lean_kernel

# The rows of `Sweep.peaks`. SKEW is how much earlier a peak's rising edge puts it.
READING, VARIANCE, AMPLITUDE, SKEW = range(4)
_RESOLUTION_M = 0.13  # of the default sweep; paths that are closer pull each other's peaks


class Sweep(NamedTuple):
    """One sweep as it was heard, and the paths by which it may have come."""

    peaks: np.ndarray  # [4, candidate], earliest first. A reading is flight, clock and Doppler, in metres
    first: int  # the candidate that looks like the first path
    table: np.ndarray  # as in `Images`
    columns: np.ndarray  # [path, 7]: where the state holds the unknowns that move each image
    shifts: np.ndarray
    doppler_s: float
    speed_m_s: float
    repeats: (
        float  # how many sweeps of this anchor were heard at this very place, and so with this same error
    )


@lean_kernel
def vagueness(covariance: np.ndarray, step_s: float) -> tuple[float, float]:
    """The variance of the phone's place after a step, and of its velocity."""
    pace_m2_s2 = covariance[VX, VX] + covariance[VY, VY]
    mixed_m2_s = covariance[X, VX] + covariance[Y, VY]
    return covariance[X, X] + covariance[Y, Y] + step_s * (2 * mixed_m2_s + step_s * pace_m2_s2), pace_m2_s2


@lean_kernel
def forecast(
    mean: np.ndarray, vague: tuple[float, float], sweep: Sweep, expected: np.ndarray, slopes: np.ndarray
) -> None:
    """Fills `expected` [path, (reading, its variance beyond the slopes')] and `slopes` [path, state]."""
    table, columns, shifts = sweep.table, sweep.columns, sweep.shifts
    vx, vy, stretch = mean[VX], mean[VY], 1 + mean[SLOWNESS]
    place_m2, pace_m2_s2 = vague
    first_m = sweep.peaks[READING, sweep.first] - mean[CLOCK]
    for path in range(len(table)):
        dx, dy, dz = mean[X] - table[path, 0], mean[Y] - table[path, 1], -table[path, 2]
        for part in range(columns.shape[1]):
            error_m = mean[columns[path, part]]
            dx -= shifts[path, part, 0] * error_m
            dy -= shifts[path, part, 1] * error_m
            dz -= shifts[path, part, 2] * error_m
        range_m = math.sqrt(dx * dx + dy * dy + dz * dz + 1e-4)
        ux, uy, uz = dx / range_m, dy / range_m, dz / range_m
        rate_m_s, flight_s = ux * vx + uy * vy, range_m / sweep.speed_m_s
        # An echo comes later than the first peak, whose time the state has.
        lead_s = sweep.doppler_s + (range_m - first_m) / sweep.speed_m_s
        lead_s -= mean[LAG] * flight_s
        across_x, across_y = vx - ux * rate_m_s, vy - uy * rate_m_s
        slope_x, slope_y = (
            stretch * ux + lead_s * across_x / range_m,
            stretch * uy + lead_s * across_y / range_m,
        )
        for column in range(slopes.shape[1]):
            slopes[path, column] = 0.0
        slopes[path, X], slopes[path, Y], slopes[path, CLOCK] = slope_x, slope_y, 1.0
        slopes[path, VX], slopes[path, VY] = lead_s * ux, lead_s * uy
        slopes[path, SLOWNESS], slopes[path, LAG] = range_m, -flight_s * rate_m_s
        for part in range(columns.shape[1]):
            along = slope_x * shifts[path, part, 0] + slope_y * shifts[path, part, 1]
            slopes[path, columns[path, part]] -= along + uz * shifts[path, part, 2]
        expected[path, 0] = stretch * range_m + lead_s * rate_m_s + mean[CLOCK]
        expected[path, 1] = (
            table[path, NOISE] + place_m2 * (place_m2 / 2 + lead_s**2 * pace_m2_s2) / range_m**2
        )
    _add_overlaps(table, expected)


@lean_kernel
def _add_overlaps(table: np.ndarray, expected: np.ndarray) -> None:
    for path in range(len(table)):
        for other in range(len(table)):
            apart_m = abs(expected[path, 0] - expected[other, 0])
            if other != path and apart_m < 1.5 * _RESOLUTION_M:
                share = table[other, STRENGTH] / (table[other, STRENGTH] + table[path, STRENGTH])
                expected[path, 1] += (0.7 * share * apart_m) ** 2 * math.exp(
                    -((apart_m / _RESOLUTION_M) ** 4)
                )
