"""From what each link tells about a place to the error that a tracker makes there.

A link's share of the Fisher information is an outer product, so it is kept as its factor: [4, cell] for x, y, the
terminal's audio clock, and the link's bias. Totals are [8, cell]: xx, xy, yy, xc, yc, cc, xb and yb.
"""

import math

import numpy as np

from twin.jit import fast_kernel, inlined, lean_kernel

ROWS = 4  # of a factor
LOST_M = 4.0  # the spread on each axis of a track that hears nothing, and coasts
CORNERS_M2 = 0.015  # what a track loses by cutting corners between scans; sweeps take it away
_TAIL = 2  # errors fall off as a Student's t with twice this many degrees of freedom
# The weight of the mean error beside the tail, which alone would give up a tenth of the floor.
_NO_BLIND_SPOTS = 0.03
_PAIRS = ([0, 0, 1, 0, 1, 2, 0, 1], [0, 1, 1, 2, 2, 2, 3, 3])


def products(factors: np.ndarray) -> np.ndarray:
    """[..., 4, cell] factors as [..., 8, cell] information."""
    return np.multiply(factors[..., _PAIRS[0], :], factors[..., _PAIRS[1], :], dtype=float)


@inlined
def _squared_error(total: np.ndarray, c: int, x: float, y: float, clock: float, bias: float) -> float:
    """In one cell, with one more link: the trace of the inverse once the clock is out, and the shift by bias."""
    x, y, clock = np.float64(x), np.float64(y), np.float64(clock)
    xc, yc, cc = total[3, c] + x * clock, total[4, c] + y * clock, total[5, c] + clock * clock
    per_clock = 1 / (cc + 1e-3)
    xx = total[0, c] + x * x + 1 / LOST_M**2 - xc * xc * per_clock
    xy = total[1, c] + x * y - xc * yc * per_clock
    yy = total[2, c] + y * y + 1 / LOST_M**2 - yc * yc * per_clock
    xb, yb, per_area = total[6, c] + x * bias, total[7, c] + y * bias, 1 / (xx * yy - xy * xy)
    shift = ((yy * xb - xy * yb) ** 2 + (xx * yb - xy * xb) ** 2) * per_area
    return (xx + yy + shift) * per_area + CORNERS_M2 * 1e-3 * per_clock


@fast_kernel
def squared_error_m2(total: np.ndarray) -> np.ndarray:
    out = np.empty(total.shape[1])
    for c in range(len(out)):
        out[c] = _squared_error(total, c, 0.0, 0.0, 0.0, 0.0)
    return out


@inlined
def _cell_cost(squared_m2: float, radius_m: float) -> float:
    ratio = squared_m2 / radius_m**2
    near = ratio / (ratio + 1 / _TAIL)
    return near**_TAIL + _NO_BLIND_SPOTS * math.sqrt(ratio)


@fast_kernel
def cost(squared_m2: np.ndarray, weight: np.ndarray, radius_m: float) -> float:
    """About the share of fixes that lie further off than `radius_m`."""
    total = 0.0
    for c in range(len(weight)):
        total += weight[c] * _cell_cost(squared_m2[c], radius_m)
    return total


@lean_kernel
def costs_with(
    bases: np.ndarray,
    least_m2: np.ndarray,
    factors: np.ndarray,
    weight: np.ndarray,
    radius_m: float,
    out: np.ndarray,
) -> None:
    """The cost with each candidate added. Of two `bases` a cell counts the worse, and at least `least_m2`."""
    first, last = bases[0], bases[-1]
    for k in range(len(factors)):
        factor, total = factors[k], 0.0
        # Two loops that store nothing, so that both vectorise.
        for c in range(len(weight) if len(bases) == 1 else 0):
            squared = _squared_error(first, c, factor[0, c], factor[1, c], factor[2, c], factor[3, c])
            total += weight[c] * _cell_cost(squared, radius_m)
        for c in range(len(weight) if len(bases) > 1 else 0):
            squared = _squared_error(first, c, factor[0, c], factor[1, c], factor[2, c], factor[3, c])
            other = _squared_error(last, c, factor[0, c], factor[1, c], factor[2, c], factor[3, c])
            squared = other if other > squared else squared
            total += weight[c] * _cell_cost(least_m2[c] if least_m2[c] > squared else squared, radius_m)
        out[k] = total


def without_each_m2(factors: np.ndarray) -> np.ndarray:
    """[device, cell]: the squared error once that device is lost."""
    total = total_of(factors)
    return np.reshape([squared_error_m2(total - products(each)) for each in factors], (-1, total.shape[1]))


def total_of(factors: np.ndarray) -> np.ndarray:
    return np.array(
        [
            np.einsum("dc,dc->c", factors[:, i], factors[:, j], dtype=float)
            for i, j in zip(*_PAIRS, strict=True)
        ]
    )


def gdop(directions: np.ndarray) -> np.ndarray:
    """From the factors of links with 1 m of error. Infinite where they give no fix."""
    # With a tenth of a millimetre of error on each link, nothing is left to the prior.
    total = 1e8 * total_of(directions)
    found = 1e4 * np.sqrt(np.maximum(squared_error_m2(total) - CORNERS_M2 * (total[5] == 0), 0))
    return np.where(found < 100, found, np.inf)


def local_quantile_m(squared_m2: np.ndarray, share: float) -> np.ndarray:
    return np.sqrt(_TAIL * squared_m2 * ((1 - share) ** (-1 / _TAIL) - 1))


@fast_kernel
def quantile_m(squared_m2: np.ndarray, weight: np.ndarray, share: float) -> float:
    """Of the errors of all cells together. The share beyond is convex in radius², so Newton climbs to it."""
    radius_m2 = 0.0
    for _ in range(100):
        beyond = slope = 0.0
        for c in range(len(weight)):
            near = 1 / (1 + radius_m2 / (_TAIL * squared_m2[c]))
            beyond += weight[c] * near**_TAIL
            slope += weight[c] * near ** (_TAIL + 1) / squared_m2[c]
        step_m2 = (beyond - (1 - share)) / slope
        radius_m2 += step_m2
        if step_m2 < 1e-3 * radius_m2:
            break
    return math.sqrt(radius_m2)


def p90_m(squared_m2: np.ndarray, weight: np.ndarray) -> float:
    return quantile_m(squared_m2, weight, 0.9)
