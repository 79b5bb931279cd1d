"""Gaussian-process regression onto the grid, solved tile by tile so that cost is linear in the survey."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import cKDTree

from estimators.tracker.places import Places
from twin.jit import fast_kernel

_BIN_M = 0.35
_LENGTHS_M = np.array([0.5, 1.2, 3.0, 9.0])
_NEIGHBOURS = 48
_TILE_M = 2.0
_REACH_M = 15.0
_TABLE_STEP_M = 0.02


class Bins(NamedTuple):
    """Samples of one spot count as few, so they are pooled first."""

    local_m: np.ndarray
    mean: np.ndarray
    samples: np.ndarray
    scatter: float  # the sum of squares within bins
    freedom: float


def pool(local_m: np.ndarray, values: np.ndarray, weights: np.ndarray) -> Bins:
    keep = weights > 0.02
    local_m, values, weights = local_m[keep], values[keep], weights[keep]
    index = np.unique(np.floor(local_m / _BIN_M) @ [1, 1j], return_inverse=True)[1]
    count = np.bincount(index, weights)
    x_m, y_m, mean = (np.bincount(index, weights * column) / count for column in (*local_m.T, values))
    freedom = (count - np.bincount(index, weights**2) / count).sum()
    return Bins(
        np.column_stack([x_m, y_m]), mean, count, float(weights @ (values - mean[index]) ** 2), freedom
    )


def _correlations(distance_m: np.ndarray) -> np.ndarray:
    """Matérn 3/2 at each of the lengths."""
    scaled = 2.146 * distance_m[:, None] / _LENGTHS_M
    return (1 + scaled) * np.exp(-scaled)


class Covariance(NamedTuple):
    noise: float  # from sample to sample
    nugget: float  # from bin to bin
    table: np.ndarray  # against distance

    @property
    def total(self) -> float:
        return self.noise + self.nugget + self.table[0]


def fit_covariance(fields: list[Bins]) -> Covariance:
    """From the variogram of several fields that behave alike, each with a variance near 1."""
    noise = (sum(bins.scatter for bins in fields) + 0.3) / (sum(bins.freedom for bins in fields) + 1)
    edges_m = np.array([0, 0.3, 0.5, 0.75, 1.05, 1.5, 2, 3, 4.5, 7, 11, np.inf])
    sums = np.zeros((3, len(edges_m) - 1))
    variance, weight_total = 1.0, 1.0
    for bins in fields:
        trust = np.minimum(bins.samples, 1)
        variance += trust @ (bins.mean**2 - noise / np.maximum(bins.samples, 1))
        weight_total += trust.sum()
        some = slice(None, None, len(trust) // 150 + 1)
        first = slice(None, None, len(trust) // 2000 + 1)
        distance_m = np.hypot(*(bins.local_m[some, None] - bins.local_m[first]).T)
        blur = noise / np.maximum(bins.samples, 1)
        gap = ((bins.mean[some] - bins.mean[first, None]) ** 2 - blur[some] - blur[first, None]) / 2
        weight = trust[some] * trust[first, None] * (distance_m > 0)
        band = np.searchsorted(edges_m, distance_m.ravel(), "right") - 1
        sums += [
            np.bincount(band, (weight * each).ravel(), len(edges_m) - 1) for each in (1, distance_m, gap)
        ]
    seen = sums[0] > 3
    distance_m, variogram = sums[1:, seen] / sums[0, seen]
    design = np.column_stack([np.ones(seen.sum() + 1), 1 - _correlations(np.r_[distance_m, 1e3])])
    # The last row is the variance itself; the identity rows keep thin data from giving extremes.
    target = np.r_[variogram, max(variance / weight_total, 1e-3)]
    parts = nnls(np.vstack([design, 0.1 * np.eye(5)]), np.r_[target, np.full(5, 0.1 * target[-1] / 5)])[0]
    table = _correlations(np.arange(0, 4 * _REACH_M, _TABLE_STEP_M)) @ parts[1:]
    return Covariance(max(noise, 1e-3), parts[0] + 0.01 * target[-1], table)


@fast_kernel
def _predict_tiles(
    local_m: np.ndarray,
    mean: np.ndarray,
    noise: np.ndarray,
    table: np.ndarray,
    corners: np.ndarray,
    neighbours: np.ndarray,
    side: int,
    cell_m: float,
    field: np.ndarray,
    explained: np.ndarray,
) -> None:
    count, last = neighbours.shape[1], len(table) - 1
    factor, white, solved = np.empty((count, count)), np.empty(count), np.empty((count, side * side))
    for tile in range(len(corners)):
        near = neighbours[tile]
        for a in range(count):  # a row of the Cholesky factor, and with it a row of each forward solve
            x_m, y_m = local_m[near[a], 0], local_m[near[a], 1]
            for b in range(a + 1):
                distance_m = np.sqrt((x_m - local_m[near[b], 0]) ** 2 + (y_m - local_m[near[b], 1]) ** 2)
                value = table[min(int(distance_m / _TABLE_STEP_M + 0.5), last)]
                for k in range(b):
                    value -= factor[a, k] * factor[b, k]
                factor[a, b] = value / factor[b, b] if b < a else np.sqrt(max(value, 0.0) + noise[near[a]])
            for c in range(side * side):
                dx, dy = (
                    (corners[tile, 0] + c % side) * cell_m - x_m,
                    (corners[tile, 1] + c // side) * cell_m - y_m,
                )
                solved[a, c] = table[min(int(np.sqrt(dx * dx + dy * dy) / _TABLE_STEP_M + 0.5), last)]
            white[a] = mean[near[a]]
            for k in range(a):
                white[a] -= factor[a, k] * white[k]
                for c in range(side * side):
                    solved[a, c] -= factor[a, k] * solved[k, c]
            white[a] /= factor[a, a]
            for c in range(side * side):
                solved[a, c] /= factor[a, a]
                i, j = corners[tile, 0] + c % side, corners[tile, 1] + c // side
                if j < field.shape[0] and i < field.shape[1]:
                    field[j, i] += solved[a, c] * white[a]
                    explained[j, i] += solved[a, c] ** 2


def krige(places: Places, bins: Bins, covariance: Covariance) -> tuple[np.ndarray, np.ndarray]:
    """At every cell, the expected value of a new sample and its variance."""
    field, explained = np.zeros(places.shape), np.zeros(places.shape)
    if len(bins.mean):
        side = max(round(_TILE_M / places.cell_m), 1)
        corners = np.mgrid[: places.shape[1] : side, : places.shape[0] : side].reshape(2, -1).T
        count = np.arange(1, min(_NEIGHBOURS, len(bins.mean)) + 1)
        distance_m, neighbours = cKDTree(bins.local_m).query(
            (corners + (side - 1) / 2) * places.cell_m, count
        )
        near = distance_m[:, 0] < _REACH_M
        noise = covariance.nugget / np.minimum(bins.samples, 1) + covariance.noise / bins.samples
        _predict_tiles(
            bins.local_m,
            bins.mean,
            noise,
            covariance.table,
            corners[near],
            neighbours[near],
            side,
            places.cell_m,
            field,
            explained,
        )
    return field, covariance.total - np.minimum(explained, covariance.table[0])
