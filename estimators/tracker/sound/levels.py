"""The phone's height and the ceiling's, by a vote among the echoes of recent sweeps.

A filter that is unsure of them takes some wall's echo for the floor's, and then believes it. But only the right
heights explain the echoes between floor and ceiling in sweep after sweep. Rival beams start from the vote.
"""

import math

import numpy as np

from estimators.tracker.sound.readings import AMPLITUDE, READING
from twin.jit import fast_kernel

_STEP_M, _LONGEST_M, _HIGHEST_M = 0.025, 8.0, 7.0
_ECHO_STD_M, _ECHO_STD_SHARE = 0.03, 0.025  # of an echo's delay; the share stands for an error in the range
_ODDS = 8.0  # that a peak as strong as the first, just where an echo is due, is that echo
_HAND_STD_M, _CEILING_STD_M = 0.3, 0.7  # about what the user and the site say
_TRUST, _TRUSTED_STD_M = 1.5, 0.06  # the log odds that it is nearly right, and how nearly
_CAUTION = 2.0  # the weight of those priors, since the best of many heights gains by chance
_SAME_PLACE_M = 0.05
_HANDS = 5  # heights of the phone for which a ceiling is sought
_CHANCE, _CLEAR = 0.35, 1.5  # in log odds: what a wrong height gains from a sweep, and the margin over that


@fast_kernel
def _echo_odds(peaks: np.ndarray, first: np.ndarray) -> np.ndarray:
    """[sweep, delay]: the log odds of an echo so long after the first peak."""
    odds = np.zeros((len(peaks), int(_LONGEST_M / _STEP_M)))
    for row in range(len(peaks)):
        for c in range(first[row] + 1, peaks.shape[2]):
            late_m = peaks[row, READING, c]
            if late_m < _LONGEST_M:
                weight = _ODDS * min(peaks[row, AMPLITUDE, c] / peaks[row, AMPLITUDE, first[row]], 1.0)
                centre, std = late_m / _STEP_M, math.hypot(_ECHO_STD_M, _ECHO_STD_SHARE * late_m) / _STEP_M
                for at in range(max(int(centre - 3 * std), 0), min(int(centre + 3 * std), odds.shape[1] - 1)):
                    near = math.exp(-(((at - centre) / std) ** 2) / 2)
                    odds[row, at] = max(odds[row, at], math.log1p(weight * near))
    return odds


@fast_kernel
def _support(
    odds: np.ndarray, anchors_m: np.ndarray, hand_m: float, side: float, rises_m: np.ndarray
) -> np.ndarray:
    """[rise]: for images at `side` times each anchor's height, plus that rise."""
    support = np.zeros(len(rises_m))
    for row in range(len(odds)):
        across_m, high_m = anchors_m[row, 0], anchors_m[row, 1]
        straight_m = math.hypot(across_m, high_m - hand_m)
        for at in range(len(rises_m)):
            late_m = math.sqrt(across_m**2 + (side * high_m + rises_m[at] - hand_m) ** 2) - straight_m
            support[at] += odds[row, min(max(int(late_m / _STEP_M + 0.5), 0), odds.shape[1] - 1)]
    return support


@fast_kernel
def _floor_support(odds: np.ndarray, anchors_m: np.ndarray, hands_m: np.ndarray) -> np.ndarray:
    support, level = np.zeros(len(hands_m)), np.zeros(1)
    for at in range(len(hands_m)):
        support[at] = _support(odds, anchors_m, hands_m[at], -1.0, level)[0]
    return support


def log_prior(errors_m: np.ndarray, ceiling: bool, trusted: bool) -> np.ndarray:
    """What was said of a height is either nearly right, if it is `trusted`, or a rough guess."""
    rough = -((errors_m / (_CEILING_STD_M if ceiling else _HAND_STD_M)) ** 2) / 2
    return np.logaddexp(rough, _TRUST - (errors_m / _TRUSTED_STD_M) ** 2 / 2) - _TRUST if trusted else rough


def vote(
    peaks: np.ndarray, first: np.ndarray, anchors_m: np.ndarray, said_m: np.ndarray, planned: bool
) -> np.ndarray:
    """The phone's height and the ceiling's, over what was said of them; NaN where the echoes do not show.

    Sweeps are as in `Heard`. `anchors_m` is [sweep, (distance on the plan, height over the floor)].
    """
    alike = (abs(anchors_m[:, None] - anchors_m).max(axis=2) < _SAME_PLACE_M).sum(axis=1)
    weight = 1 / np.sqrt(alike)  # one place gives the same chance echoes again and again
    odds, chance = _echo_odds(peaks, first) * weight[:, None], _CHANCE * weight.sum()
    hands_m = np.arange(max(said_m[0] - 3 * _HAND_STD_M, 0.1), said_m[0] + 3 * _HAND_STD_M, _STEP_M)
    floor = (
        _floor_support(odds, anchors_m, hands_m)
        - chance
        + _CAUTION * log_prior(hands_m - said_m[0], False, True)
    )
    tops = np.flatnonzero((floor >= np.roll(floor, 1)) & (floor > np.roll(floor, -1)) & (floor > _CLEAR))
    tops = tops[np.argsort(-floor[tops])[:_HANDS]]
    ceilings_m = np.arange(anchors_m[:, 1].max(), max(_HIGHEST_M, anchors_m[:, 1].max() + 2), _STEP_M)
    best, levels_m = -np.inf, np.full(2, np.nan)
    for hand_m, score in [(np.nan, _CLEAR), *zip(hands_m[tops], floor[tops], strict=True)]:
        held_m = said_m[0] if np.isnan(hand_m) else hand_m
        # By the ceiling, and by both in either order.
        once, under, over = (
            _support(odds, anchors_m, held_m, side, storeys * ceilings_m) - chance
            for side, storeys in ((-1.0, 2), (1.0, -2), (1.0, 2))
        )
        ceiling = (
            once + np.maximum(under + over, 0) + _CAUTION * log_prior(ceilings_m - said_m[1], True, planned)
        )
        is_floor = (abs(ceilings_m - held_m - anchors_m[:, 1].mean()) < 0.1) & (score > _CLEAR)
        ceiling[(once < _CLEAR) | is_floor] = -np.inf  # the floor's echo also fits a ceiling at that height
        if score + max(ceiling.max(), _CLEAR) > best:
            best = score + max(ceiling.max(), _CLEAR)
            levels_m[:] = hand_m, ceilings_m[ceiling.argmax()] if ceiling.max() > _CLEAR else np.nan
    return levels_m - said_m
