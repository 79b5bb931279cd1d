"""A link's bias, scale, likelihood and reliability (equations 25 to 29, 36 and 37)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, gammaln

from estimators.ftm.semantic.sequence import RangeSequence
from twin.jit import fast_kernel

HUBER = 1.6
RANK, RIDGE = 4, 0.05
# The mixture's line-of-sight, obstructed and outlier components.
SHARES, CENTRES_M = np.array([0.75, 0.2, 0.05]), np.array([0.0, 0.5, 1.5])
WIDTHS, FREEDOMS = np.array([1.0, 1.5, 3.0]), np.array([7.0, 5.0, 3.0])
_PEAKS = SHARES * np.exp(gammaln((FREEDOMS + 1) / 2) - gammaln(FREEDOMS / 2)) / np.sqrt(FREEDOMS * np.pi)
_WINDOW = 2
_PRIOR_SCALE_M, _PRIOR_COUNT, _LEAST_SCALE_M = 1.0, 10.0, 0.3


class Evidence(NamedTuple):
    """Sums [AP, state] over range errors, which is all that the bias and the scale are fitted to."""

    ranges: np.ndarray  # how many
    size_m: np.ndarray  # of the residuals, with outliers capped
    precision: np.ndarray
    pull: np.ndarray  # precision × error

    @classmethod
    def none(cls, aps: int, states: int) -> Evidence:
        return cls(*np.zeros((4, aps, states)))

    def plus(self, other: Evidence) -> Evidence:
        return Evidence(*map(np.add, self, other, strict=True))

    def mean_m(self) -> np.ndarray:
        return self.pull / (self.precision + 1e-9)

    def scale_m(self) -> np.ndarray:
        """A normal spread from the mean residual size. With few errors it leans on the AP's other states."""
        ranges, size_m = self.ranges, self.size_m * math.sqrt(math.pi / 2)
        ap_m = (size_m.sum(axis=1) + _PRIOR_COUNT * _PRIOR_SCALE_M) / (ranges.sum(axis=1) + _PRIOR_COUNT)
        return np.maximum((size_m + _PRIOR_COUNT * ap_m[:, None]) / (ranges + _PRIOR_COUNT), _LEAST_SCALE_M)


@fast_kernel
def gather(
    error_m: np.ndarray, weight: np.ndarray, posterior: np.ndarray, bias_m: np.ndarray, scale_m: np.ndarray
) -> Evidence:
    """From measured less geometric ranges [epoch, AP], with Huber's weights about the present bias."""
    ranges, size_m, precision, pull = np.zeros((4, *bias_m.shape))
    for t in range(len(error_m)):
        for ap in range(error_m.shape[1]):
            for k in range(0 if np.isnan(error_m[t, ap]) else posterior.shape[1]):
                off_m, scale = abs(error_m[t, ap] - bias_m[ap, k]), scale_m[ap, k]
                trust = posterior[t, k] * weight[t, ap] * min(1.0, HUBER * scale / (off_m + 1e-12)) / scale**2
                ranges[ap, k] += posterior[t, k]
                size_m[ap, k] += posterior[t, k] * min(off_m, 4 * scale)
                precision[ap, k] += trust
                pull[ap, k] += trust * error_m[t, ap]
    return Evidence(ranges, size_m, precision, pull)


def first_factors(aps: int, states: int, rng: np.random.Generator) -> np.ndarray:
    """[APs then states, RANK + 1]: the vectors u and c, with the offsets η and ζ in the last column."""
    return np.column_stack([rng.normal(0, 0.1, (aps + states, RANK)), np.zeros(aps + states)])


def bias_of(factors: np.ndarray, aps: int) -> np.ndarray:
    """[AP, state], never negative."""
    ap, state = factors[:aps], factors[aps:]
    return np.logaddexp(0, ap[:, :RANK] @ state[:, :RANK].T + ap[:, RANK:] + state[:, RANK])


@fast_kernel
def fit_factors(factors: np.ndarray, target_m: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """250 steps of Adam at a rate of 0.05, on weighted squares and the ridge."""
    factors, mean, square = factors.copy(), np.zeros_like(factors), np.zeros_like(factors)
    aps, states = target_m.shape
    for step in range(1, 251):
        gradient = 2 * RIDGE * factors
        for ap in range(aps):
            for k in range(aps, aps + states):
                raw = factors[ap, RANK] + factors[k, RANK]
                for r in range(RANK):
                    raw += factors[ap, r] * factors[k, r]
                bias_m = max(raw, 0.0) + math.log1p(math.exp(-abs(raw)))
                slope = precision[ap, k - aps] * (bias_m - target_m[ap, k - aps]) * math.exp(raw - bias_m)
                for r in range(RANK):
                    gradient[ap, r] += slope * factors[k, r]
                    gradient[k, r] += slope * factors[ap, r]
                gradient[ap, RANK] += slope
                gradient[k, RANK] += slope
        rate = 0.05 * math.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for row in range(aps + states):
            for r in range(RANK + 1):
                mean[row, r] += 0.1 * (gradient[row, r] - mean[row, r])
                square[row, r] += 0.001 * (gradient[row, r] ** 2 - square[row, r])
                factors[row, r] -= rate * mean[row, r] / (math.sqrt(square[row, r]) + 1e-8)
    return factors


@fast_kernel
def log_likelihood(error_m: np.ndarray, bias_m: np.ndarray, scale_m: np.ndarray) -> np.ndarray:
    """[epoch, state]: the Student-t mixture, over the links that were heard."""
    total = np.zeros((len(error_m), bias_m.shape[1]))
    for t in range(len(error_m)):
        for ap in range(error_m.shape[1]):
            for k in range(0 if np.isnan(error_m[t, ap]) else bias_m.shape[1]):
                density = 1e-300
                for c in range(3):
                    width_m = scale_m[ap, k] * WIDTHS[c]
                    z = (error_m[t, ap] - bias_m[ap, k] - CENTRES_M[c]) / width_m
                    # The degrees of freedom are odd, so the power is whole and quick.
                    density += _PEAKS[c] / width_m / (1 + z * z / FREEDOMS[c]) ** int((FREEDOMS[c] + 1) / 2)
                total[t, k] += math.log(density)
    return total


def missing_rate(sequence: RangeSequence) -> np.ndarray:
    """[epoch, AP], over a window that looks both ways. It does not reach across a gap."""
    row = np.arange(len(sequence.epoch)) + _WINDOW * np.cumsum(~sequence.follows)
    spaced = np.zeros((row[-1] + 1, sequence.held_m.shape[1] + 1))
    spaced[row] = np.column_stack([np.isnan(sequence.held_m), np.ones(len(row))])
    means = uniform_filter1d(spaced, 2 * _WINDOW + 1, axis=0, mode="constant")[row]
    return means[:, :-1] / means[:, -1:]


def reliability_of(residual_m: np.ndarray, change_m: np.ndarray, missing: np.ndarray) -> np.ndarray:
    score = 2.2 - 0.65 * np.abs(residual_m) - 0.22 * np.abs(np.nan_to_num(change_m)) - 1.4 * missing
    return np.clip(expit(score), 0.08, 0.98)
