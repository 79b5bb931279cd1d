"""What the sound tracker estimates, how that moves on, and the Kalman steps on it."""

import numpy as np

from twin.jit import fast_kernel, inlined, lean_kernel

# The clock's offset and drift are in metres of sound. Columns for errors in the site follow these.
X, Y, VX, VY, CLOCK, DRIFT = range(6)
MOTION = 6
SLOWNESS = 6  # how much longer sound takes than the site's air says, as a share
HEIGHT = 7  # of the phone, over the stated one
LAG = 8  # 0 for real sound; 1 for audio made from where the phone was when the sweep left
CEILING = 9
EXACT = 10  # always zero: the column of whatever has none of its own
CORE = 11
CORE_STD = np.array([0.5, 0.5, 0.8, 0.8, 0.5, 0.035, 0.006, 0.12, 0.4, 0.06, 0.0])
ANCHOR_STD_M, WALL_STD_M = np.array([0.06, 0.06, 0.03]), 0.05

# The ways to move. A walk switches between them.
STILL, STEADY, CURVING, SWAYING, TURNING, SWERVING = range(6)
AGILITY_M2_S3 = np.array([0.0, 0.002, 0.05, 0.3, 0.8, 10.0])
JOSTLE_M = np.array([0.0, 0.0, 0.002, 0.03, 0.005, 0.01])  # what each adds to the spread of a reading
_STAY_S = np.array([10.0, 2.0, 1.5, 5.0, 0.7, 0.05])
_NEXT = np.array(
    [
        [0.0, 0.05, 0.15, 0.1, 0.2, 0.5],
        [0.1, 0.0, 0.5, 0.02, 0.13, 0.25],
        [0.1, 0.45, 0.0, 0.05, 0.2, 0.2],
        [0.2, 0.1, 0.3, 0.0, 0.1, 0.3],
        [0.1, 0.25, 0.4, 0.1, 0.0, 0.15],
        [0.15, 0.4, 0.2, 0.1, 0.15, 0.0],
    ]
)
_CREEP_M2_S = 1e-6  # of a phone at rest
_WANDER = (
    (CLOCK, 1e-6),
    (DRIFT, 1e-8),
    (SLOWNESS, 1e-10),
    (HEIGHT, 2e-6),
)  # variance a second


@inlined
def switch_chance(mode: int, to: int, step_s: float) -> float:
    stays = np.exp(-max(abs(step_s), 0.02) / _STAY_S[mode])
    return stays if to == mode else (1 - stays) * _NEXT[mode, to]


@inlined
def _motion(step_s: float, still: bool) -> tuple[float, float]:
    """How long the old velocity acts, and the share of it that is kept. A phone stops half way through a step."""
    return (step_s / 2, 0.0) if still else (step_s, 1.0)


@lean_kernel
def carry(state: np.ndarray, step_s: float, still: bool) -> None:
    """Multiply by the transition matrix."""
    travel_s, kept = _motion(step_s, still)
    state[CLOCK] += step_s * state[DRIFT]
    for axis in range(2):
        state[axis] += travel_s * state[VX + axis]
        state[VX + axis] *= kept


@lean_kernel
def carry_back(slopes: np.ndarray, step_s: float, still: bool) -> None:
    """Turn slopes on the state after a step into slopes on the state before it."""
    travel_s, kept = _motion(step_s, still)
    slopes[DRIFT] += step_s * slopes[CLOCK]
    for axis in range(2):
        slopes[VX + axis] = kept * slopes[VX + axis] + travel_s * slopes[axis]


@lean_kernel
def carry_rows(matrix: np.ndarray, step_s: float, still: bool) -> None:
    """Multiply by the transposed transition matrix from the right."""
    for row in range(len(matrix)):
        carry(matrix[row], step_s, still)


@inlined
def _agitate(covariance: np.ndarray, step_s: float, agility_m2_s3: float) -> None:
    for axis in (X, Y):
        covariance[axis, axis] += agility_m2_s3 * abs(step_s) ** 3 / 3
        covariance[axis, VX + axis] += agility_m2_s3 * step_s * abs(step_s) / 2
        covariance[VX + axis, axis] = covariance[axis, VX + axis]
        covariance[VX + axis, VX + axis] += agility_m2_s3 * abs(step_s)


@lean_kernel
def advance(
    mean: np.ndarray, covariance: np.ndarray, step_s: float, still: bool, agility_m2_s3: float
) -> None:
    vx, vy = mean[VX], mean[VY]
    carry(mean, step_s, still)
    carry_rows(covariance, step_s, still)
    for column in range(len(mean)):
        carry(covariance[:, column], step_s, still)
    if still:  # it may have stopped at any time in the step
        covariance[X, X] += vx * vx * step_s**2 / 12
        covariance[Y, Y] += vy * vy * step_s**2 / 12
        covariance[X, Y] = covariance[Y, X] = covariance[X, Y] + vx * vy * step_s**2 / 12
    _agitate(covariance, step_s, agility_m2_s3)
    for axis in (X, Y):
        covariance[axis, axis] += _CREEP_M2_S * abs(step_s)
        covariance[VX + axis, VX + axis] += _CREEP_M2_S
    for column, rate in _WANDER:
        covariance[column, column] += rate * abs(step_s)


@lean_kernel
def copy_state(
    mean: np.ndarray, covariance: np.ndarray, to_mean: np.ndarray, to_covariance: np.ndarray
) -> None:
    for i in range(len(mean)):
        to_mean[i] = mean[i]
        for j in range(len(mean)):
            to_covariance[i, j] = covariance[i, j]


@lean_kernel
def project(covariance: np.ndarray, slopes: np.ndarray, spread: np.ndarray) -> float:
    """The variance of a reading with these slopes. Fills `spread` with its covariance with the state."""
    size, variance = len(slopes), 0.0
    for j in range(size):
        spread[j] = 0.0
    for i in range(size):
        slope = slopes[i]
        if slope != 0:
            for j in range(size):
                spread[j] += slope * covariance[i, j]
    for j in range(size):
        variance += slopes[j] * spread[j]
    return variance


@lean_kernel
def correct(
    mean: np.ndarray, covariance: np.ndarray, spread: np.ndarray, miss: float, variance: float
) -> None:
    """Take in one reading that missed its forecast by `miss`, which had this variance."""
    root = 1 / np.sqrt(variance)
    for j in range(len(mean)):
        spread[j] *= root  # so that the covariance stays exactly symmetric
    for i in range(len(mean)):
        part = spread[i]
        mean[i] += part * miss * root
        for j in range(len(mean)):
            covariance[i, j] -= part * spread[j]


@fast_kernel
def pin(mean: np.ndarray, covariance: np.ndarray, column: int, variance: float) -> None:
    """Take in a direct reading of zero for one column."""
    correct(
        mean,
        covariance,
        covariance[column].copy(),
        -mean[column],
        covariance[column, column] + variance,
    )


def forget(mean: np.ndarray, covariance: np.ndarray, columns: np.ndarray, std: np.ndarray) -> None:
    """Give columns to new parts of the site. Leading axes are hypotheses."""
    mean[..., columns], covariance[..., columns, :], covariance[..., columns] = 0, 0, 0
    covariance[..., columns, columns] = std[columns] ** 2
