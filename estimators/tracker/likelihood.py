"""The density of a range's error: a narrow core, a one-sided tail, and a floor for wild values.

The core is Student's t with 7 degrees of freedom and the tail with 3. Both are rational functions, so the
grid evaluates them with no exponential. The tail fades in above the core's centre, which stays the mode.
"""

import numpy as np

from twin.jit import fast_kernel, inlined

# The layers of a field, and the rows of `terms`.
BIAS, CORE, SHARE, TAIL_CENTRE, TAIL, TAIL_MASS, RSSI, RSSI_SPREAD, HEARD = range(9)
LAYERS = 9
CORE_PEAK, TAIL_PEAK = 0.38499, 0.36755
WILD_PER_M = 1e-4


def tail_mass(core_m: np.ndarray, centre_m: np.ndarray, tail_m: np.ndarray) -> np.ndarray:
    """The share of the tail's t that its fade-in lets through."""
    t = (centre_m - core_m) / (tail_m * 3**0.5)
    return 0.5 + (t / (1 + t * t) + np.arctan(t)) / np.pi


@inlined
def explain(
    error_m: float,
    core_m: float,
    share: float,
    centre_m: float,
    tail_m: float,
    mass: float,
    wild_per_m: float,
) -> tuple[float, float, float, float]:
    """The cost's slope, a curvature that is safe to step by, and the chances of core and of tail."""
    z, t = error_m / core_m, (error_m - centre_m) / tail_m
    core_fall, tail_fall = 1 / (7 + z * z), 1 / (3 + t * t)
    rise = min(max(z / 2, 0.0), 1.0)
    gate, gate_slope = rise * rise * (3 - 2 * rise), 3 * rise * (1 - rise) / core_m
    core = (1 - share) * CORE_PEAK / core_m * (49 * core_fall * core_fall) ** 2
    tail = share * TAIL_PEAK / (tail_m * mass) * 9 * tail_fall * tail_fall
    scale = 1 / (core + tail * gate + wild_per_m)
    core_weight, tail_weight = core * 8 * core_fall / core_m**2, tail * gate * 4 * tail_fall / tail_m**2
    slope = core_weight * error_m + tail_weight * (error_m - centre_m) - tail * gate_slope
    return slope * scale, (core_weight + tail_weight) * scale, core * scale, tail * gate * scale


@fast_kernel
def explain_all(error_m: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """`explain` for each row, as [4, row]."""
    out = np.empty((4, len(error_m)))
    for r in range(len(error_m)):
        out[0, r], out[1, r], out[2, r], out[3, r] = explain(
            error_m[r],
            terms[CORE, r],
            terms[SHARE, r],
            terms[TAIL_CENTRE, r],
            terms[TAIL, r],
            terms[TAIL_MASS, r],
            WILD_PER_M,
        )
    return out
