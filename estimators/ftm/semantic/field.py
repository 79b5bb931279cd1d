"""The spatial semantic field (equations 19 and 20), in time linear in the walk's length."""

import math
from typing import NamedTuple

import numpy as np

from twin.jit import fast_kernel

REACH_BANDWIDTH_M = 5.0
STATE_BANDWIDTH_M = 2.0
_CELLS_PER_BANDWIDTH = 3
_REACH_CELLS = 4 * _CELLS_PER_BANDWIDTH
_COLUMN = 1 << 31  # a cell's key is column × this + row
_TINY = 1e-9


class KernelSums(NamedTuple):
    total: np.ndarray  # [query, channel]: the sum of weight × Gaussian kernel
    moment_m: np.ndarray  # [query, channel, 2]: the same, times the way from the query to each point


@fast_kernel
def _sum_cells(
    query_m: np.ndarray,
    query_key: np.ndarray,
    key: np.ndarray,
    centre_m: np.ndarray,
    weight: np.ndarray,
    bandwidth_m: float,
) -> KernelSums:
    channels = weight.shape[1]
    sums = KernelSums(np.zeros((len(query_m), channels)), np.zeros((len(query_m), channels, 2)))
    for q in range(len(query_m)):
        for column in range(-_REACH_CELLS, _REACH_CELLS + 1):
            middle = query_key[q] + column * _COLUMN
            cell = np.searchsorted(key, middle - _REACH_CELLS)
            while cell < len(key) and key[cell] <= middle + _REACH_CELLS:
                dx, dy = centre_m[cell, 0] - query_m[q, 0], centre_m[cell, 1] - query_m[q, 1]
                kernel = math.exp(-(dx * dx + dy * dy) / (2 * bandwidth_m**2))
                for channel in range(channels):
                    share = kernel * weight[cell, channel]
                    sums.total[q, channel] += share
                    sums.moment_m[q, channel, 0] += share * dx
                    sums.moment_m[q, channel, 1] += share * dy
                cell += 1
    return sums


def kernel_sums(
    query_m: np.ndarray, point_m: np.ndarray, weight: np.ndarray, bandwidth_m: float
) -> KernelSums:
    """Points are pooled in small cells, and a query visits a bounded number of those. Empty cells cost nothing."""
    query_key, point_key = (
        np.floor(each * (_CELLS_PER_BANDWIDTH / bandwidth_m)).astype(np.int64) @ [_COLUMN, 1]
        for each in (query_m, point_m)
    )
    key, cell = np.unique(point_key, return_inverse=True)
    mass = weight.sum(axis=1) + _TINY
    centre_m = np.column_stack([np.bincount(cell, mass * axis) for axis in point_m.T])
    pooled = np.column_stack([np.bincount(cell, channel) for channel in weight.T])
    return _sum_cells(
        query_m, query_key, key, centre_m / np.bincount(cell, mass)[:, None], pooled, bandwidth_m
    )


class Field(NamedTuple):
    """The field at each point of a track."""

    share: np.ndarray  # [epoch, state]: Ψ
    reach_pull: np.ndarray  # [epoch, 2]: the gradient of log Γ
    state_pull: np.ndarray  # [epoch, state, 2]: the gradient of log Ψ

    @classmethod
    def along(cls, xy_m: np.ndarray, posterior: np.ndarray, start_m: np.ndarray, trust: np.ndarray) -> Field:
        """`start_m` is the first track, and `trust` weighs each of its points."""
        reach = kernel_sums(xy_m, start_m, trust[:, None], REACH_BANDWIDTH_M)
        total, moment_m = kernel_sums(xy_m, xy_m, posterior, STATE_BANDWIDTH_M)
        every = total.sum(axis=1, keepdims=True) + _TINY
        shift_m = moment_m / (total[..., None] + _TINY) - (moment_m.sum(axis=1) / every)[:, None]
        reach_pull = reach.moment_m[:, 0] / (reach.total + _TINY) / REACH_BANDWIDTH_M**2
        return cls(total / every, reach_pull, shift_m / STATE_BANDWIDTH_M**2)

    def pull(self, posterior: np.ndarray) -> np.ndarray:
        """[epoch, 2]: the way down the field's expected energy."""
        return self.reach_pull + np.einsum("tk,tkd->td", posterior, self.state_pull)
