"""Which peak of a sweep came by which path: each hypothesis branches, and the likeliest branches are kept."""

import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.images import CHANCE
from estimators.tracker.sound.readings import AMPLITUDE, READING, SKEW, VARIANCE, Sweep, forecast, vagueness
from estimators.tracker.sound.state import (
    AGILITY_M2_S3,
    CLOCK,
    JOSTLE_M,
    STILL,
    VX,
    VY,
    X,
    Y,
    advance,
    carry,
    carry_back,
    copy_state,
    correct,
    project,
    switch_chance,
)
from twin.jit import fast_kernel, inlined, lean_kernel

_BENT_STD_M, _BENT_SHARE = 0.04, 0.06  # a straight path that grazed something, or merged with an unknown echo
_FALSE_FAINT, _FALSE_FIRST = 0.1, 0.01  # the chance of a peak before the straight path
WILD_PER_M = 0.002
_ECHO_WEIGHT = 0.6  # of an echo's evidence, since much the same peaks come back in the next frame
# So many readings count as one: of an echo, and at most at one place of a phone that may be moving.
_ECHO_REPEATS, _MOVING_REPEATS = 4.0, 3.0
_BEAM_WIDTH = 10.0  # in log odds
_SHARPEST = 4.0  # the log density of a peak that comes just when it is due
_MOST_BRANCHES = 1024


class Hypotheses(NamedTuple):
    """The likeliest comes first."""

    mean: np.ndarray  # [hypothesis, state]
    covariance: np.ndarray
    log_weight: np.ndarray
    mode: np.ndarray
    parent: np.ndarray  # among those before the last sweep
    taken: np.ndarray  # [hypothesis, path, 2]: the reading given to each path and its variance, or NaN


@fast_kernel
def absorb(
    mean: np.ndarray, covariance: np.ndarray, expected: np.ndarray, slopes: np.ndarray, taken: np.ndarray
) -> None:
    """Update a state by the readings that its paths were given. The forecast was made from this `mean`."""
    before, spread = mean.copy(), np.empty(len(mean))
    for path in range(len(taken)):
        miss_m = taken[path, 0] - expected[path, 0]
        if not math.isnan(miss_m):
            for i in range(len(mean)):
                miss_m -= slopes[path, i] * (mean[i] - before[i])
            variance_m2 = project(covariance, slopes[path], spread) + taken[path, 1]
            correct(mean, covariance, spread, miss_m, variance_m2)


@inlined
def _normal(miss: float, variance: float) -> float:
    return math.exp(-miss * miss / (2 * variance)) / math.sqrt(2 * math.pi * variance)


@fast_kernel
def _clutter_per_m(peaks: np.ndarray) -> np.ndarray:
    """[candidate]: how densely peaks about as strong lie. A strong one is less often there by chance."""
    density, span_m = np.zeros(peaks.shape[1]), max(peaks[READING, -1] - peaks[READING, 0], 3.0)
    for c in range(peaks.shape[1]):
        for other in range(peaks.shape[1]):
            density[c] += (peaks[AMPLITUDE, other] > 0.6 * peaks[AMPLITUDE, c]) / span_m
        density[c] = max(density[c], 0.5)
    return density


@inlined
def _all_false(sweep: Sweep, count: int) -> float:
    """The chance that so many of the earliest peaks come before the straight path."""
    return _FALSE_FAINT**count * (_FALSE_FIRST / _FALSE_FAINT if count > sweep.first else 1.0)


@lean_kernel
def _unheard(sweep: Sweep, direct_m: float, variance_m2: float) -> float:
    """The density of the peaks if the straight path is not among them: echoes follow it, most of them soon."""
    density = WILD_PER_M
    for c in range(sweep.first + 1):
        late_m = sweep.peaks[READING, c] - direct_m
        after = 0.5 * math.erfc((0.03 - late_m) / math.sqrt(2 * variance_m2))
        soon = 0.8 * math.exp(-1.2 * max(late_m, 0.0)) + 0.05 * math.exp(-0.15 * max(late_m, 0.0))
        density = max(density, (1 - sweep.table[0, CHANCE]) * _all_false(sweep, c) * after * soon)
    return density


@inlined
def _condition(joint: np.ndarray, path: int, miss_m: float, variance_m2: float) -> None:
    """`joint` is the covariance of the paths' forecasts, over a last row of the forecasts themselves."""
    paths = joint.shape[1]
    for i in range(paths):
        if i != path:
            gain = joint[path, i] / variance_m2
            joint[paths, i] += gain * miss_m
            for j in range(paths):
                joint[i, j] -= gain * joint[path, j]


@lean_kernel
def _match_echoes(
    sweep: Sweep, joint: np.ndarray, noise_m2: np.ndarray, clutter: np.ndarray, used: int, taken: np.ndarray
) -> float:
    """Give each free echo the peak that fits it, the strongest echo first. Returns the log odds gained."""
    peaks, paths, gained = sweep.peaks, len(taken), 0.0
    for path in range(1, paths):
        if not math.isnan(taken[path, 0]):
            continue
        chance, best, chosen, total = sweep.table[path, CHANCE], 0.0, 0, 1.0
        for c in range(peaks.shape[1]):
            miss_m = peaks[READING, c] - joint[paths, path]
            variance_m2 = joint[path, path] + noise_m2[path] + peaks[VARIANCE, c]
            if miss_m * miss_m < 12 * variance_m2 and not used >> c & 1:
                odds = chance / (1 - chance) * _normal(miss_m, variance_m2) / clutter[c]
                total += odds
                if odds > best:
                    best, chosen = odds, c
        gained += math.log(total)
        if best > 0.6 * total:  # a doubtful match moves the state less
            variance_m2 = (joint[path, path] + noise_m2[path] + peaks[VARIANCE, chosen]) * total / best
            taken[path, 0], taken[path, 1] = peaks[READING, chosen], variance_m2 - joint[path, path]
            _condition(joint, path, peaks[READING, chosen] - joint[paths, path], variance_m2)
            used |= 1 << chosen
    return _ECHO_WEIGHT * gained


class _Branches(NamedTuple):
    score: np.ndarray
    origin: np.ndarray  # [branch, 3]: its parent, its mode, and a number for its first match
    taken: np.ndarray
    used: np.ndarray  # [1]
    best: np.ndarray  # [2]: the highest score before echoes were matched, and after


@lean_kernel
def _branch(
    sweep: Sweep,
    joint: np.ndarray,
    noise_m2: np.ndarray,
    clutter: np.ndarray,
    parent: int,
    mode: int,
    prior: float,
    out: _Branches,
    scratch: np.ndarray,
) -> None:
    """A branch for each first match: the straight path to an early peak, the first peak to an echo, or none."""
    peaks, table, paths = sweep.peaks, sweep.table, joint.shape[1]
    early = min(sweep.first + 2, peaks.shape[1])
    unheard = _unheard(sweep, joint[paths, 0], joint[0, 0] + noise_m2[0])
    for seed in range(2 * early + paths):
        straight, bent = seed < 2 * early, seed % 2
        path, c = (0, seed // 2) if straight else (seed - 2 * early, sweep.first)
        own_m2 = noise_m2[path] + peaks[VARIANCE, c] + straight * bent * _BENT_STD_M**2
        reading_m = peaks[READING, c] - straight * peaks[SKEW, c]
        miss_m, variance_m2 = reading_m - joint[paths, path], joint[path, path] + own_m2
        matched, density = straight or path > 0, unheard
        if matched and miss_m * miss_m > 25 * variance_m2:
            continue
        if straight:
            share = _BENT_SHARE if bent else 1 - _BENT_SHARE
            density = table[0, CHANCE] * share * _all_false(sweep, c) * _normal(miss_m, variance_m2)
        elif matched:
            odds = table[path, CHANCE] / (1 - table[path, CHANCE]) * _normal(miss_m, variance_m2) / clutter[c]
            if odds < 1 or odds > 4:  # too poor, or so good that it is matched anyway
                continue
            density *= odds**_ECHO_WEIGHT
        score, at = prior + math.log(density), out.used[0]
        if score < out.best[0] - _BEAM_WIDTH or at == _MOST_BRANCHES:
            continue
        out.best[0], taken = max(out.best[0], score), out.taken[at]
        for i in range(paths):
            taken[i, 0], taken[i, 1], scratch[paths, i] = np.nan, np.nan, joint[paths, i]
            for j in range(paths):
                scratch[i, j] = joint[i, j]
        if matched:
            taken[path, 0], taken[path, 1] = reading_m, own_m2
            _condition(scratch, path, miss_m, variance_m2)
        score += _match_echoes(sweep, scratch, noise_m2, clutter, int(matched) << c, taken)
        if score > out.best[1] - _BEAM_WIDTH:
            out.score[at], out.origin[at, 0], out.origin[at, 1], out.origin[at, 2] = score, parent, mode, seed
            out.used[0], out.best[1] = at + 1, max(out.best[1], score)


@fast_kernel
def _branches(old: Hypotheses, sweep: Sweep, step_s: float) -> _Branches:
    paths, size, clutter = len(sweep.table), old.mean.shape[1], _clutter_per_m(sweep.peaks)
    out = _Branches(
        np.empty(_MOST_BRANCHES),
        np.empty((_MOST_BRANCHES, 3), np.int64),
        np.empty((_MOST_BRANCHES, paths, 2)),
        np.zeros(1, np.int64),
        np.full(2, -np.inf),
    )
    expected, slopes, spread = np.empty((paths, 2)), np.empty((paths, size)), np.empty(size)
    settled, stirred, noise_m2 = np.empty((paths, paths)), np.empty((paths, paths)), np.empty(paths)
    mean = np.empty(size)
    joint, scratch = np.empty((paths + 1, paths)), np.empty((paths + 1, paths))
    for parent in range(len(old.mode)):
        for mode in range(len(AGILITY_M2_S3)):
            if mode <= STILL + 1:  # the moving modes differ in their noise alone, and share a forecast
                for i in range(size):
                    mean[i] = old.mean[parent, i]
                carry(mean, step_s, mode == STILL)
                forecast(mean, vagueness(old.covariance[parent], step_s), sweep, expected, slopes)
                _added_covariance(slopes, step_s, mode == STILL, old.mean[parent], stirred)
                _carried_covariance(old.covariance[parent], slopes, step_s, mode == STILL, spread, settled)
            prior = old.log_weight[parent] + math.log(switch_chance(old.mode[parent], mode, step_s))
            if prior + _SHARPEST < out.best[0] - _BEAM_WIDTH:
                continue
            agility = 1.0 if mode == STILL else AGILITY_M2_S3[mode]
            for i in range(paths):
                joint[paths, i] = expected[i, 0]
                noise_m2[i] = expected[i, 1] + JOSTLE_M[mode] ** 2
                for j in range(paths):
                    joint[i, j] = settled[i, j] + agility * stirred[i, j]
            _branch(sweep, joint, noise_m2, clutter, parent, mode, prior, out, scratch)
    return out


@lean_kernel
def _added_covariance(
    slopes: np.ndarray, step_s: float, still: bool, before: np.ndarray, out: np.ndarray
) -> None:
    """Of the paths' forecasts, from a unit of agility over the step, or from not knowing when the phone stopped."""
    for i in range(len(slopes)):
        for j in range(len(slopes)):
            a, b, moved = slopes[i], slopes[j], 0.0
            for k in range(2):
                moved += a[k] * b[k] * step_s**2 / 3 + (a[k] * b[VX + k] + a[VX + k] * b[k]) * step_s / 2
                moved += a[VX + k] * b[VX + k]
            stopped = (a[X] * before[VX] + a[Y] * before[VY]) * (b[X] * before[VX] + b[Y] * before[VY])
            out[i, j] = stopped * step_s**2 / 12 if still else moved * abs(step_s)


@lean_kernel
def _carried_covariance(
    covariance: np.ndarray,
    slopes: np.ndarray,
    step_s: float,
    still: bool,
    spread: np.ndarray,
    out: np.ndarray,
) -> None:
    """Of the paths' forecasts, from the state before the step. It uses up `slopes`, and so spares copying the state."""
    for i in range(len(slopes)):
        carry_back(slopes[i], step_s, still)
        project(covariance, slopes[i], spread)
        for j in range(i + 1):
            shared = 0.0
            for k in range(len(spread)):
                shared += spread[k] * slopes[j, k]
            out[i, j] = out[j, i] = shared


@fast_kernel
def _kin(old: Hypotheses) -> np.ndarray:
    """[hypothesis]: the likeliest one that believes much the same. Their like branches are merged."""
    kin = np.arange(len(old.mode))
    for a in range(len(kin)):
        for b in range(a):
            apart = 0.0
            for i in (X, Y, VX, VY, CLOCK):
                low, high = old.covariance[a, i, i], old.covariance[b, i, i]
                apart += 2 * (old.mean[a, i] - old.mean[b, i]) ** 2 / (low + high) + math.log(low / high) ** 2
            if kin[b] == b and apart < 2.0:
                kin[a] = b
                break
    return kin


@fast_kernel
def _by_falling(score: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sorts `rows` in place. They come nearly in order, and numba's own sort takes seconds to compile."""
    for done in range(1, len(rows)):
        row, at = rows[done], done
        while at and score[rows[at - 1]] < score[row]:
            rows[at], at = rows[at - 1], at - 1
        rows[at] = row
    return rows


@fast_kernel
def _survivors(branches: _Branches, kin: np.ndarray, most: int) -> np.ndarray:
    """The likeliest branches that differ. Each gains the weight of those that are merged into it."""
    score, origin, kept, count = branches.score, branches.origin, np.empty(most, np.int64), 0
    for at in _by_falling(score, np.arange(branches.used[0])):
        for other in kept[:count]:
            alike = origin[at, 1] == origin[other, 1] and origin[at, 2] == origin[other, 2]
            if alike and kin[origin[at, 0]] == kin[origin[other, 0]]:
                score[other] += math.log1p(math.exp(score[at] - score[other]))
                break
        else:
            if count < most and score[at] > branches.best[1] - _BEAM_WIDTH:
                kept[count], count = at, count + 1
    return _by_falling(score, kept[:count])


@fast_kernel
def hear(old: Hypotheses, sweep: Sweep, step_s: float, most: int) -> tuple[Hypotheses, float]:
    """The hypotheses after one more sweep, and the log likelihood of that sweep."""
    branches = _branches(old, sweep, step_s)
    kept, size, paths = _survivors(branches, _kin(old), most), old.mean.shape[1], len(sweep.table)
    count, evidence = len(kept), -np.inf
    for at in kept:
        evidence = np.logaddexp(evidence, branches.score[at])
    new = Hypotheses(
        np.empty((count, size)),
        np.empty((count, size, size)),
        np.empty(count),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty((count, paths, 2)),
    )
    expected, slopes, mode, taken = np.empty((paths, 2)), np.empty((paths, size)), new.mode, new.taken
    for at in range(count):
        parent, mean, covariance = branches.origin[kept[at], 0], new.mean[at], new.covariance[at]
        new.log_weight[at] = branches.score[kept[at]] - evidence
        new.parent[at], mode[at] = parent, branches.origin[kept[at], 1]
        copy_state(old.mean[parent], old.covariance[parent], mean, covariance)
        advance(mean, covariance, step_s, mode[at] == STILL, AGILITY_M2_S3[mode[at]])
        forecast(mean, vagueness(covariance, 0.0), sweep, expected, slopes)
        repeats = sweep.repeats if mode[at] == STILL else min(sweep.repeats, _MOVING_REPEATS)
        for path in range(paths):
            taken[at, path, 0] = branches.taken[kept[at], path, 0]
            taken[at, path, 1] = (
                branches.taken[kept[at], path, 1] * repeats * (_ECHO_REPEATS if path else 1.0)
            )
        absorb(mean, covariance, expected, slopes, taken[at])
    return new, evidence
