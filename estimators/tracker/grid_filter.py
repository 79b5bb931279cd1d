"""The global pass: a hidden Markov model over the grid, pruned to a box round where the terminal may be."""

import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.likelihood import (
    BIAS,
    CORE,
    CORE_PEAK,
    HEARD,
    RSSI,
    RSSI_SPREAD,
    SHARE,
    TAIL,
    TAIL_CENTRE,
    TAIL_MASS,
    TAIL_PEAK,
    WILD_PER_M,
)
from estimators.tracker.places import STRIP
from twin.jit import fast_kernel, lean_kernel

_PRUNE = 1e-5  # of the likeliest cell
_LOST = 1e-4  # the chance, now and then, that the terminal is somewhere else altogether
_MOST_STORED = 8_000_000
f32 = np.float32
Box = tuple[int, int, int, int]  # first row, end row, first column, end column


class Board(NamedTuple):
    strips: np.ndarray  # [AP, layer, cell], cells in vertical strips; BIAS holds the expected range
    prior: np.ndarray  # [y, x]
    passable: np.ndarray


class Evidence(NamedTuple):
    offsets: np.ndarray  # epoch i is rows offsets[i] to offsets[i + 1]
    ap: np.ndarray
    rows: np.ndarray  # [row, 4]: range, RSSI, a factor on the core's width, a factor on the tail's odds
    power: np.ndarray  # [epoch]: below 1 where errors repeat the last epoch's
    spread: np.ndarray  # [epoch]: the variance of the move since the last epoch in cells; inf forgets it
    look_around: np.ndarray  # [epoch]: whether to consider the whole grid again


def in_strips(layers: np.ndarray) -> np.ndarray:
    count, aps, rows, columns = layers.shape
    split = layers.reshape(count, aps, rows, columns // STRIP, STRIP)
    return np.ascontiguousarray(split.transpose(1, 0, 3, 2, 4)).reshape(aps, count, -1)


@lean_kernel
def _multiply(out: np.ndarray, layers: np.ndarray, start: int, row: np.ndarray) -> None:
    """Multiply `out` by one attempt's likelihood, for a run of cells."""
    range_m, rssi_dbm, widen, odds, one = f32(row[0]), f32(row[1]), f32(row[2]), f32(row[3]), f32(1)
    heard, expected_m, core_m, share = (
        layers[HEARD, start:],
        layers[BIAS, start:],
        layers[CORE, start:],
        layers[SHARE, start:],
    )
    centre_m, tail_m, mass = layers[TAIL_CENTRE, start:], layers[TAIL, start:], layers[TAIL_MASS, start:]
    if np.isnan(range_m):
        for c in range(len(out)):
            out[c] *= one - heard[c]
        return
    for c in range(len(out)):
        error_m, per_core, per_tail = range_m - expected_m[c], one / (core_m[c] * widen), one / tail_m[c]
        z, t = error_m * per_core, (error_m - centre_m[c]) * per_tail
        core, tail = one / (one + z * z * f32(1 / 7)), one + t * t * f32(1 / 3)
        rise = z * f32(0.5)
        rise = rise if rise > 0 else f32(0)
        rise = rise if rise < 1 else one
        core = (one - share[c]) * f32(CORE_PEAK) * per_core * (core * core) * (core * core)
        tail = (
            share[c]
            * odds
            * f32(TAIL_PEAK)
            * per_tail
            * rise
            * rise
            * (f32(3) - rise - rise)
            / (tail * tail * mass[c])
        )
        out[c] *= heard[c] * ((core + tail) / (one + share[c] * (odds - one)) + f32(WILD_PER_M))
    if not np.isnan(rssi_dbm):
        mean_dbm, spread_db = layers[RSSI, start:], layers[RSSI_SPREAD, start:]
        for c in range(len(out)):
            z = (rssi_dbm - mean_dbm[c]) / spread_db[c]
            fall = one / (one + z * z * f32(1 / 7))
            out[c] *= ((fall * fall) * (fall * fall) + f32(0.01)) / spread_db[c]


@fast_kernel
def log_likelihood(strips: np.ndarray, ap: np.ndarray, rows: np.ndarray, box: Box, out: np.ndarray) -> None:
    """One epoch's, into the box of `out`."""
    j0, j1, i0, i1 = box
    product, total = np.empty((j1 - j0) * STRIP), np.empty((j1 - j0) * STRIP)
    for strip in range(i0 // STRIP, (i1 + STRIP - 1) // STRIP):
        product[:], total[:] = 1.0, 0.0
        for r in range(len(ap)):
            _multiply(product, strips[ap[r]], (strip * len(out) + j0) * STRIP, rows[r])
            if r % 24 == 23 and r < len(ap) - 1:  # before it underflows
                total += np.log(product)
                product[:] = 1.0
        for j in range(j0, j1):
            for i in range(max(i0, strip * STRIP), min(i1, (strip + 1) * STRIP)):
                c = (j - j0) * STRIP + i - strip * STRIP
                out[j, i] = total[c] + math.log(product[c])


@lean_kernel
def _diffuse(mass: np.ndarray, passable: np.ndarray, variance: float, box: Box, flow: np.ndarray) -> None:
    """Spread `mass` inside the box, but not through walls."""
    j0, j1, i0, i1 = box
    steps = int(variance / 0.6) + 1
    rate = variance / (2 * steps)
    for _ in range(steps):
        for j in range(j0, j1):
            line, open_ = mass[j, i0:i1], passable[0, j, i0:i1]
            flow[0], flow[i1 - i0] = 0.0, 0.0
            for i in range(i1 - i0 - 1):
                flow[i + 1] = rate * open_[i] * (line[i] - line[i + 1])
            for i in range(i1 - i0):
                line[i] += flow[i] - flow[i + 1]
        flow[: i1 - i0] = 0.0
        for j in range(j0, j1):
            line, above, open_ = mass[j, i0:i1], mass[min(j + 1, j1 - 1), i0:i1], passable[1, j, i0:i1]
            for i in range(i1 - i0):
                leaving = rate * open_[i] * (line[i] - above[i])
                line[i] += flow[i] - leaving
                flow[i] = leaving


@fast_kernel
def _grown(box: Box, variance: float, shape: tuple[int, ...]) -> Box:
    reach = int(2.5 * math.sqrt(variance)) + 1
    return (
        max(box[0] - reach, 0),
        min(box[1] + reach, shape[0]),
        max(box[2] - reach, 0),
        min(box[3] + reach, shape[1]),
    )


@fast_kernel
def _moments(mass: np.ndarray, box: Box, out: np.ndarray) -> None:
    """The mean x and y and the covariance xx, xy, yy, in cells."""
    total = sx = sy = sxx = sxy = syy = 0.0
    for j in range(box[0], box[1]):
        for i in range(box[2], box[3]):
            m = mass[j, i]
            total, sx, sy = total + m, sx + m * i, sy + m * j
            sxx, sxy, syy = sxx + m * i * i, sxy + m * i * j, syy + m * j * j
    x, y = sx / total, sy / total
    out[0], out[1], out[2], out[3], out[4] = (
        x,
        y,
        sxx / total - x * x,
        sxy / total - x * y,
        syy / total - y * y,
    )


@fast_kernel
def advance(
    board: Board,
    evidence: Evidence,
    epoch: int,
    belief: np.ndarray,
    box: Box,
    gain: np.ndarray,
    moments: np.ndarray,
) -> Box:
    """One forward step. `belief` is zero outside its box. Leaves posterior over prediction in `gain`."""
    rows, columns = belief.shape
    spread, power = evidence.spread[epoch], evidence.power[epoch]
    prior_power = power
    if np.isinf(spread):
        box, prior_power = (0, rows, 0, columns), 1.0
        belief[:] = 1.0
    else:
        box = _grown(box, spread, (rows, columns))
        _diffuse(belief, board.passable, spread, box, np.empty(columns + 1))
        if evidence.look_around[epoch]:
            box = (0, rows, 0, columns)
            belief += _LOST / belief.size
    first, end = evidence.offsets[epoch], evidence.offsets[epoch + 1]
    log_likelihood(board.strips, evidence.ap[first:end], evidence.rows[first:end], box, gain)
    best, total, peak = -np.inf, 0.0, 0.0
    for j in range(box[0], box[1]):
        for i in range(box[2], box[3]):
            gain[j, i] = power * gain[j, i] + prior_power * board.prior[j, i]
            best = max(best, gain[j, i])
    for j in range(box[0], box[1]):
        for i in range(box[2], box[3]):
            gain[j, i] = math.exp(max(gain[j, i] - best, -60.0))
            belief[j, i] *= gain[j, i]
            total, peak = total + belief[j, i], max(peak, belief[j, i])
    j0, j1, i0, i1 = rows, 0, columns, 0
    for j in range(box[0], box[1]):
        for i in range(box[2], box[3]):
            if belief[j, i] > _PRUNE * peak:
                j0, j1, i0, i1 = min(j0, j), max(j1, j + 1), min(i0, i), max(i1, i + 1)
                belief[j, i], gain[j, i] = belief[j, i] / total, gain[j, i] / total
            else:
                belief[j, i] = gain[j, i] = 0.0
    _moments(belief, (j0, j1, i0, i1), moments)
    return j0, j1, i0, i1


@fast_kernel
def _backward(
    board: Board,
    evidence: Evidence,
    first: int,
    end: int,
    boxes: np.ndarray,
    stored: np.ndarray,
    used: int,
    moments: np.ndarray,
) -> None:
    """Turn the filtered moments of epochs first to end into smoothed ones."""
    future, flow = np.zeros(board.prior.shape), np.empty(board.prior.shape[1] + 1)
    posterior, everywhere = np.empty(board.prior.shape), 1.0
    wide = (0, 0, 0, 0)
    for epoch in range(end - 1, first - 1, -1):
        j0, j1, i0, i1 = box = (boxes[epoch, 0], boxes[epoch, 1], boxes[epoch, 2], boxes[epoch, 3])
        used -= (j1 - j0) * (i1 - i0)
        total = 0.0
        for j in range(j0, j1):
            for i in range(i0, i1):
                c = used + (j - j0) * (i1 - i0) + i - i0
                posterior[j, i] = stored[c, 0] * (future[j, i] + everywhere)
                total += posterior[j, i]
        _moments(posterior, box, moments[epoch])
        arriving = 0.0
        for j in range(j0, j1):
            for i in range(i0, i1):
                posterior[j, i] = (
                    stored[used + (j - j0) * (i1 - i0) + i - i0, 1] * (future[j, i] + everywhere) / total
                )
                arriving += posterior[j, i]
        future[wide[0] : wide[1], wide[2] : wide[3]] = 0.0
        if epoch > first:
            for j in range(j0, j1):
                for i in range(i0, i1):
                    future[j, i] = posterior[j, i]
            wide = _grown(box, evidence.spread[epoch], future.shape)
            _diffuse(future, board.passable, evidence.spread[epoch], wide, flow)
            everywhere = arriving * (_LOST / future.size if evidence.look_around[epoch] else 1e-30)


@fast_kernel
def forward_backward(board: Board, evidence: Evidence) -> np.ndarray:
    """Each epoch's moments given all the others. A long walk is smoothed in pieces, to bound the memory."""
    epochs, cells = len(evidence.power), board.prior.size
    belief, gain = np.zeros(board.prior.shape), np.empty(board.prior.shape)
    moments, boxes = np.empty((epochs, 5)), np.empty((epochs, 4), np.int64)
    stored = np.empty((min(_MOST_STORED, epochs * cells) + cells, 2), np.float32)
    box, first, used = (0, 0, 0, 0), 0 * epochs, 0 * cells  # literal zeros would compile again
    for epoch in range(epochs):
        box = advance(board, evidence, epoch, belief, box, gain, moments[epoch])
        boxes[epoch, 0], boxes[epoch, 1], boxes[epoch, 2], boxes[epoch, 3] = box
        for j in range(box[0], box[1]):
            for i in range(box[2], box[3]):
                stored[used, 0], stored[used, 1] = belief[j, i], gain[j, i]
                used += 1
        if epoch == epochs - 1 or np.isinf(evidence.spread[epoch + 1]) or used + cells > len(stored):
            if epoch > first:
                _backward(board, evidence, first, epoch + 1, boxes, stored, used, moments)
            first, used = epoch + 1, 0
    return moments
