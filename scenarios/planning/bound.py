"""From what each link tells about a place to the error that a tracker makes there.

A link's share of the Fisher information is an outer product, so it is kept as its factor: [3, cell] for x, y and
the terminal's audio clock. Totals are [6, cell]: xx, xy, yy, x·clock, y·clock and clock·clock.
"""

import math

import numpy as np
from scipy.optimize import brentq

from twin.jit import fast_kernel, inlined

LOST_M = 5.0  # the spread on each axis of a track that hears nothing, and coasts
_TAIL = 4  # errors fall off as a Student's t with twice this many degrees of freedom
_NO_BLIND_SPOTS = (
    0.03  # the weight of the mean error beside the tail, which alone would give up a tenth of the floor
)
_PAIRS = ([0, 0, 1, 0, 1, 2], [0, 1, 1, 2, 2, 2])


def products(factors: np.ndarray) -> np.ndarray:
    """[..., 3, cell] factors as [..., 6, cell] information."""
    return np.multiply(factors[..., _PAIRS[0], :], factors[..., _PAIRS[1], :], dtype=float)


@inlined
def _squared_error(xx: float, xy: float, yy: float, xc: float, yc: float, cc: float) -> float:
    """The trace of the inverse, once the clock is taken out."""
    per_clock = 1 / (cc + 1e-3)
    xx += 1 / LOST_M**2 - xc * xc * per_clock
    yy += 1 / LOST_M**2 - yc * yc * per_clock
    xy -= xc * yc * per_clock
    return (xx + yy) / (xx * yy - xy * xy)


@fast_kernel
def squared_error_m2(total: np.ndarray) -> np.ndarray:
    out = np.empty(total.shape[1])
    for c in range(len(out)):
        out[c] = _squared_error(total[0, c], total[1, c], total[2, c], total[3, c], total[4, c], total[5, c])
    return out


@fast_kernel
def cost(squared_m2: np.ndarray, weight: np.ndarray, radius_m: float) -> float:
    """About the share of fixes that lie further off than `radius_m`."""
    total, scale = 0.0, _TAIL / radius_m**2
    for c in range(len(weight)):
        ratio = squared_m2[c] * scale
        near = ratio / (ratio + 1)
        total += weight[c] * (near**_TAIL + _NO_BLIND_SPOTS * math.sqrt(ratio / _TAIL))
    return total


@fast_kernel
def costs_with(
    bases: np.ndarray, least_m2: np.ndarray, factors: np.ndarray, weight: np.ndarray, radius_m: float
) -> np.ndarray:
    """The cost with each candidate added. A cell counts with the worst of the `bases`, and at least `least_m2`."""
    out, worst = np.empty(len(factors)), np.empty(len(weight))
    for k in range(len(factors)):
        worst[:] = least_m2
        for b in range(len(bases)):
            for c in range(len(weight)):
                x, y, t = (
                    np.float64(factors[k, 0, c]),
                    np.float64(factors[k, 1, c]),
                    np.float64(factors[k, 2, c]),
                )
                squared = _squared_error(
                    bases[b, 0, c] + x * x, bases[b, 1, c] + x * y, bases[b, 2, c] + y * y,
                    bases[b, 3, c] + x * t, bases[b, 4, c] + y * t, bases[b, 5, c] + t * t,
                )  # fmt: skip
                worst[c] = squared if squared > worst[c] else worst[c]
        out[k] = cost(worst, weight, radius_m)
    return out


def without_each_m2(factors: np.ndarray) -> np.ndarray:
    """[device, cell]: the squared error once that device is lost."""
    total = total_of(factors)
    return np.reshape([squared_error_m2(total - products(each)) for each in factors], (-1, total.shape[1]))


def total_of(factors: np.ndarray) -> np.ndarray:
    return np.einsum("dic,djc->ijc", factors, factors, dtype=float)[_PAIRS]


def local_quantile_m(squared_m2: np.ndarray, share: float) -> np.ndarray:
    return np.sqrt(_TAIL * squared_m2 * ((1 - share) ** (-1 / _TAIL) - 1))


def quantile_m(squared_m2: np.ndarray, weight: np.ndarray, share: float = 0.9) -> float:
    """Of the errors of all cells together."""

    def beyond(radius_m: float) -> float:
        return weight @ (1 + radius_m**2 / (_TAIL * squared_m2)) ** -_TAIL - (1 - share)

    return brentq(beyond, 0, 1e3, rtol=1e-4)
