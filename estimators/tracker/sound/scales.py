"""How well the site was surveyed, as the sweeps themselves show it.

The filter allows for large errors, so that it finds its echoes in a rough plan. Each answer is then narrowed to
the scales of error that explain the data best. That is exact for Gaussians, and needs no second filter.
"""

import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.state import pin
from twin.jit import fast_kernel

# Shares of the filter's own prior spread, and the prior odds of each.
_ANCHOR_SCALES, _ANCHOR_ODDS = np.array([1.0, 0.45, 0.2, 0.06]), np.array([0.2, 0.3, 0.3, 0.2])
_WALL_SCALES, _WALL_ODDS = np.array([1.0, 0.3, 0.06]), np.array([0.3, 0.3, 0.4])
_MOST_LASTING_M = 0.09  # a bound on what the straight paths' errors do to a fix


class Narrowed(NamedTuple):
    mean: np.ndarray
    covariance: np.ndarray
    anchor_scale: float
    wall_scale: float
    gained: float  # in log likelihood, over the filter's own prior


@fast_kernel
def _narrow(
    mean: np.ndarray, covariance: np.ndarray, columns: np.ndarray, std: np.ndarray, was: float, scale: float
) -> float:
    """Shrink the prior of these columns from one scale to the next. Returns the log likelihood gained."""
    gained = 0.0
    for column in columns:
        variance = std[column] ** 2 / (1 / scale**2 - 1 / was**2)
        total = covariance[column, column] + variance
        gained += (math.log(((was * std[column]) ** 2 + variance) / total) - mean[column] ** 2 / total) / 2
        pin(mean, covariance, column, variance)
    return gained


@fast_kernel
def blend(
    means: np.ndarray, covariances: np.ndarray, log_weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and covariance of a mixture."""
    weight, size = np.exp(log_weight - log_weight.max()), means.shape[1]
    weight /= weight.sum()
    mean, covariance, apart = np.zeros(size), np.zeros((size, size)), np.empty(size)
    for at in range(len(weight)):
        for i in range(size):
            mean[i] += weight[at] * means[at, i]
    for at in range(len(weight)):
        if weight[at] <= 1e-4:
            continue
        for i in range(size):
            apart[i] = means[at, i] - mean[i]
        for i in range(size):
            for j in range(size):
                covariance[i, j] += weight[at] * (covariances[at, i, j] + apart[i] * apart[j])
    return mean, covariance


@fast_kernel
def narrowed(
    mean: np.ndarray, covariance: np.ndarray, std: np.ndarray, anchors: np.ndarray, walls: np.ndarray
) -> Narrowed:
    """`anchors` and `walls` are columns, whose prior spread was `std`. The arrays are used up."""
    shape, size = (len(_ANCHOR_SCALES), len(_WALL_SCALES)), len(mean)
    means, covariances = np.empty((shape[0] * shape[1], size)), np.empty((shape[0] * shape[1], size, size))
    log_weight, so_far = np.empty(len(means)), 0.0
    for a in range(shape[0]):
        if a:
            so_far += _narrow(mean, covariance, anchors, std, _ANCHOR_SCALES[a - 1], _ANCHOR_SCALES[a])
        own, own_covariance, gained = mean.copy(), covariance.copy(), so_far
        for w in range(shape[1]):
            if w:
                gained += _narrow(own, own_covariance, walls, std, _WALL_SCALES[w - 1], _WALL_SCALES[w])
            at = a * shape[1] + w
            log_weight[at] = gained + math.log(_ANCHOR_ODDS[a] * _WALL_ODDS[w])
            for i in range(size):
                means[at, i] = own[i]
                for j in range(size):
                    covariances[at, i, j] = own_covariance[i, j]
    weight, anchor_share, wall_share = np.exp(log_weight - log_weight.max()), 0.0, 0.0
    for at in range(len(weight)):
        anchor_share += weight[at] / weight.sum() * _ANCHOR_SCALES[at // shape[1]] ** 2
        wall_share += weight[at] / weight.sum() * _WALL_SCALES[at % shape[1]] ** 2
    mean, covariance = blend(means, covariances, log_weight)
    gained = log_weight.max() + math.log(weight.sum())
    return Narrowed(mean, covariance, math.sqrt(anchor_share), math.sqrt(wall_share), gained)


@fast_kernel
def lasting_m2(sightings: np.ndarray, time_s: np.ndarray, frame_s: float) -> np.ndarray:
    """What each straight path's error does to a fix from the two frames about each of rising times.

    `sightings` is [sweep, (time, the path's slope in x and in y, its variance)], in time order.
    """
    out, first = np.empty((len(time_s), 2, 2)), 0
    for at in range(len(time_s)):
        from_s = min(max(time_s[at] - frame_s, sightings[0, 0]), sightings[-1, 0] - 2 * frame_s)
        while sightings[first, 0] < from_s:
            first += 1
        total, x, y, xx, xy, yy = 1e-9, 0.0, 0.0, 0.0, 0.0, 0.0
        for row in range(first, len(sightings)):
            if sightings[row, 0] > from_s + 2 * frame_s:
                break
            weight, ux, uy = 0.5 / sightings[row, 3], sightings[row, 1], sightings[row, 2]
            total, x, y = total + weight, x + weight * ux, y + weight * uy
            xx, xy, yy = xx + weight * ux * ux, xy + weight * ux * uy, yy + weight * uy * uy
        # The clock takes up what the paths have in common.
        xx, xy = xx - x * x / total + _MOST_LASTING_M**-2, xy - x * y / total
        yy += _MOST_LASTING_M**-2 - y * y / total
        determinant = xx * yy - xy * xy
        out[at, 0, 0], out[at, 1, 1] = yy / determinant, xx / determinant
        out[at, 0, 1] = out[at, 1, 0] = -xy / determinant
    return out
