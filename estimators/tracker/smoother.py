"""The local pass: Gauss-Newton on position and velocity, with a block-tridiagonal solve in linear time."""

import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.likelihood import BIAS, CORE, SHARE, TAIL, TAIL_CENTRE, TAIL_MASS, explain
from twin.jit import fast_kernel, inlined, lean_kernel

_MOST_STEP_M = 1.0


class Problem(NamedTuple):
    offsets: np.ndarray  # epoch i is rows offsets[i] to offsets[i + 1]
    ap_m: np.ndarray  # [row, 3], with z counted from the terminal
    range_m: np.ndarray  # NaN rows are skipped
    lead_s: np.ndarray  # each row's time less its epoch's
    terms: np.ndarray  # [layer, row]: the error model where the row was thought to be
    bias_slope: np.ndarray  # [2, row]
    push: np.ndarray  # [2, epoch]: the slope of the log prior over places
    wild_per_m: float
    power: np.ndarray  # [epoch]
    step_s: np.ndarray  # [epoch]: the time since the last; inf cuts the link
    agility: np.ndarray  # [epoch]: the density of white acceleration over that time, in m²/s³
    velocity_weight: np.ndarray  # [epoch]: a pull towards standing still


@inlined
def _invert(a: np.ndarray, t: int) -> None:
    """In place, for a positive definite 4 × 4."""
    for k in range(4):
        pivot = 1 / a[t, k, k]
        a[t, k, k] = 1.0
        for j in range(4):
            a[t, k, j] *= pivot
        for i in range(4):
            if i != k:
                factor, a[t, i, k] = a[t, i, k], 0.0
                for j in range(4):
                    a[t, i, j] -= factor * a[t, k, j]


@lean_kernel
def _add_ranges(
    problem: Problem, start: np.ndarray, state: np.ndarray, blocks: np.ndarray, pull: np.ndarray
) -> None:
    terms = problem.terms
    for t in range(len(state)):
        xx0 = xy0 = yy0 = xx1 = xy1 = yy1 = xx2 = xy2 = yy2 = gx0 = gy0 = gx1 = gy1 = 0.0
        for r in range(problem.offsets[t], problem.offsets[t + 1]):
            if np.isnan(problem.range_m[r]):
                continue
            lead_s = problem.lead_s[r]
            x, y = state[t, 0] + lead_s * state[t, 2], state[t, 1] + lead_s * state[t, 3]
            dx, dy = x - problem.ap_m[r, 0], y - problem.ap_m[r, 1]
            distance_m = math.sqrt(dx * dx + dy * dy + problem.ap_m[r, 2] ** 2 + 1e-12)
            slope_x, slope_y = problem.bias_slope[0, r], problem.bias_slope[1, r]
            bias_m = (
                terms[BIAS, r] + slope_x * (state[t, 0] - start[t, 0]) + slope_y * (state[t, 1] - start[t, 1])
            )
            error_m = problem.range_m[r] - distance_m - bias_m
            slope, weight, _, _ = explain(
                error_m,
                terms[CORE, r],
                terms[SHARE, r],
                terms[TAIL_CENTRE, r],
                terms[TAIL, r],
                terms[TAIL_MASS, r],
                problem.wild_per_m,
            )
            ux, uy = dx / distance_m + slope_x, dy / distance_m + slope_y
            xx, xy, yy = weight * ux * ux, weight * ux * uy, weight * uy * uy
            xx0, xy0, yy0, gx0, gy0 = xx0 + xx, xy0 + xy, yy0 + yy, gx0 + slope * ux, gy0 + slope * uy
            xx1, xy1, yy1 = xx1 + xx * lead_s, xy1 + xy * lead_s, yy1 + yy * lead_s
            xx2, xy2, yy2 = xx2 + xx * lead_s**2, xy2 + xy * lead_s**2, yy2 + yy * lead_s**2
            gx1, gy1 = gx1 + slope * ux * lead_s, gy1 + slope * uy * lead_s
        power, gx0, gy0 = problem.power[t], gx0 + problem.push[0, t], gy0 + problem.push[1, t]
        for i, j, xx, xy, yy in (
            (0, 0, xx0, xy0, yy0),
            (0, 2, xx1, xy1, yy1),
            (2, 0, xx1, xy1, yy1),
            (2, 2, xx2, xy2, yy2),
        ):
            blocks[t, i, j], blocks[t, i + 1, j + 1] = power * xx, power * yy
            blocks[t, i, j + 1] = blocks[t, i + 1, j] = power * xy
        pull[t, 0], pull[t, 1], pull[t, 2], pull[t, 3] = power * gx0, power * gy0, power * gx1, power * gy1


@lean_kernel
def _add_motion(
    problem: Problem, state: np.ndarray, blocks: np.ndarray, pull: np.ndarray, links: np.ndarray
) -> None:
    """`links[t]` is the block between epoch t and the one before; it is 2 × 2 because both axes are alike."""
    for t in range(len(state)):
        dt, q = problem.step_s[t], problem.agility[t]
        pp = pv = vv = 0.0
        if t == 0 or np.isinf(dt):
            dt = 0.0
        else:
            var_p, cov, var_v = q * dt**3 / 3 + 1e-8, q * dt**2 / 2, q * dt + 1e-8
            scale = 1 / (var_p * var_v - cov * cov)
            pp, pv, vv = var_v * scale, -cov * scale, var_p * scale
        links[t, 0, 0], links[t, 0, 1], links[t, 1, 0], links[t, 1, 1] = (
            -pp,
            -pp * dt - pv,
            -pv,
            -pv * dt - vv,
        )
        s = max(t - 1, 0)
        for p in range(2):
            v = p + 2
            off_p, off_v = state[t, p] - state[s, p] - dt * state[s, v], state[t, v] - state[s, v]
            force_p, force_v = pp * off_p + pv * off_v, pv * off_p + vv * off_v
            pull[t, p] -= force_p
            pull[t, v] -= force_v + problem.velocity_weight[t] * state[t, v]
            pull[s, p] += force_p
            pull[s, v] += force_p * dt + force_v
            blocks[t, p, p] += pp + 1e-4  # keeps an epoch with no ranges solvable
            blocks[t, v, v] += vv + problem.velocity_weight[t]
            blocks[s, p, p] += pp
            blocks[s, v, v] += pp * dt * dt + 2 * pv * dt + vv
            for i, j in ((p, v), (v, p)):
                blocks[t, i, j] += pv
                blocks[s, i, j] += pp * dt + pv


@lean_kernel
def _solve(
    blocks: np.ndarray, links: np.ndarray, pull: np.ndarray, gains: np.ndarray, step: np.ndarray
) -> None:
    """Leaves each eliminated block's inverse in `blocks`, and link times inverse in `gains`."""
    for t in range(len(blocks)):
        for i in range(4 if t else 0):
            for j in range(4):
                gains[t, i, j] = (
                    links[t, i // 2, 0] * blocks[t - 1, i % 2, j]
                    + links[t, i // 2, 1] * blocks[t - 1, i % 2 + 2, j]
                )
                pull[t, i] -= gains[t, i, j] * pull[t - 1, j]
            for j in range(4):
                blocks[t, i, j] -= (
                    gains[t, i, j % 2] * links[t, j // 2, 0] + gains[t, i, j % 2 + 2] * links[t, j // 2, 1]
                )
        _invert(blocks, t)
    for t in range(len(blocks) - 1, -1, -1):
        for i in range(4):
            step[t, i] = 0.0
            for j in range(4):
                step[t, i] += blocks[t, i, j] * pull[t, j]
                if t + 1 < len(blocks):
                    step[t, i] -= gains[t + 1, j, i] * step[t + 1, j]


@lean_kernel
def _marginals(blocks: np.ndarray, gains: np.ndarray) -> None:
    for t in range(len(blocks) - 2, -1, -1):
        for i in range(4):
            for k in range(4):
                carried = 0.0
                for m in range(4):
                    carried += gains[t + 1, m, i] * blocks[t + 1, m, k]
                for j in range(4):
                    blocks[t, i, j] += carried * gains[t + 1, k, j]


@fast_kernel
def smooth(
    problem: Problem, start: np.ndarray, iterations: int, tolerance_m: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states [epoch, (x, y, vx, vy)] their covariances, and the position information of each epoch's own ranges."""
    state, epochs = start.copy(), len(start)
    blocks, gains, links = np.empty((epochs, 4, 4)), np.empty((epochs, 4, 4)), np.empty((epochs, 2, 2))
    pull, step = np.empty((epochs, 4)), np.empty((epochs, 4))
    for _ in range(iterations):
        _add_ranges(problem, start, state, blocks, pull)
        own = blocks[:, :2, :2].copy()
        _add_motion(problem, state, blocks, pull, links)
        _solve(blocks, links, pull, gains, step)
        largest_m = 0.0
        for t in range(epochs):
            size_m = math.sqrt(step[t, 0] ** 2 + step[t, 1] ** 2)
            largest_m = max(largest_m, size_m)
            for i in range(4):
                state[t, i] += step[t, i] * _MOST_STEP_M / max(size_m, _MOST_STEP_M)
        if largest_m < tolerance_m:
            break
    _marginals(blocks, gains)
    return state, blocks, own / problem.power.reshape(-1, 1, 1)
