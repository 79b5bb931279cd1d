"""The image sources of one emitter in plan view, pruned by visibility and energy.

A beam is an image source and the window of its last mirror through which it shines. Windows err on the
wide side, so the tree holds every real path; `walk` decides which candidates are real.
"""

import math
from typing import NamedTuple

import numpy as np

from twin.jit import inlined, kernel

_EPSILON_M = 1e-7


class Beams(NamedTuple):
    """Beam 0 is the emitter itself. Parents come before their children."""

    shape: np.ndarray  # [6, beam]: the image, then the window's two ends
    face: np.ndarray
    parent: np.ndarray
    order: np.ndarray
    complete: bool  # false if the limit on beams cut the tree short


@inlined
def _clip(low: float, high: float, at_start: float, at_end: float) -> tuple[float, float]:
    """Narrow [low, high] to where a linear function of the segment's parameter is positive."""
    if at_start < 0:
        return (1.0, 0.0) if at_end < 0 else (max(low, at_start / (at_start - at_end)), high)
    return (low, min(high, at_start / (at_start - at_end))) if at_end < 0 else (low, high)


@inlined
def _inside_beam(
    beam: tuple[float, float, float, float, float, float], x0: float, y0: float, x1: float, y1: float
) -> tuple[float, float]:
    ix, iy, ax, ay, bx, by = beam
    ux, uy, vx, vy, wx, wy = ax - ix, ay - iy, bx - ix, by - iy, bx - ax, by - ay
    low, high = _clip(0.0, 1.0, (x0 - ix) * uy - (y0 - iy) * ux, (x1 - ix) * uy - (y1 - iy) * ux)
    low, high = _clip(low, high, vx * (y0 - iy) - vy * (x0 - ix), vx * (y1 - iy) - vy * (x1 - ix))
    margin = _EPSILON_M * (abs(wx) + abs(wy))
    return _clip(
        low, high, wx * (y0 - ay) - wy * (x0 - ax) - margin, wx * (y1 - ay) - wy * (x1 - ax) - margin
    )


@inlined
def _insert_event(events: np.ndarray, count: int, at: float, step: float, loss: float) -> None:
    while count > 0 and events[count - 1, 0] > at:
        events[count, 0], events[count, 1] = events[count - 1, 0], events[count - 1, 1]
        events[count, 2] = events[count - 1, 2]
        count -= 1
    events[count, 0], events[count, 1], events[count, 2] = at, step, loss


@kernel
def grow_beams(
    faces: np.ndarray,
    face_gain: np.ndarray,
    screens: np.ndarray,
    source: np.ndarray,
    max_depth: int,
    max_loss: float,
    max_length_m: float,
    max_beams: int,
) -> Beams:
    """Breadth first, so that the limit on beams costs the highest orders. Losses are in nepers."""
    shape, spent_loss = np.empty((max_beams, 6)), np.empty(max_beams)
    face_of, parent = np.empty(max_beams, np.int64), np.empty(max_beams, np.int64)
    order, spent_depth = np.empty(max_beams, np.int64), np.empty(max_beams, np.int64)
    shape[0, 0], shape[0, 1], shape[0, 2:] = source[0], source[1], 0.0
    face_of[0], parent[0], order[0], spent_depth[0], spent_loss[0] = -1, -1, 0, 0, 0.0
    near, events = np.empty((len(screens), 5)), np.empty((2 * len(screens) + 1, 3))
    face_loss = -np.log(np.maximum(face_gain, 1e-30))
    count, current, complete = 1, -1, True
    while current + 1 < count and complete:
        current += 1
        depth_left = max_depth - spent_depth[current] - 1
        if depth_left < 0:
            continue
        ix, iy = shape[current, 0], shape[current, 1]
        beam = (ix, iy, shape[current, 2], shape[current, 3], shape[current, 4], shape[current, 5])
        near_count = 0
        for s in range(len(screens)):
            x0, y0, x1, y1 = screens[s, 0], screens[s, 1], screens[s, 2], screens[s, 3]
            low, high = _inside_beam(beam, x0, y0, x1, y1) if current else (0.0, 1.0)
            if low < high:
                near[near_count, 0], near[near_count, 1] = x0 + low * (x1 - x0), y0 + low * (y1 - y0)
                near[near_count, 2], near[near_count, 3] = x0 + high * (x1 - x0), y0 + high * (y1 - y0)
                near[near_count, 4] = screens[s, 4]
                near_count += 1

        for f in range(len(faces)):
            x0, y0, x1, y1 = faces[f, 0], faces[f, 1], faces[f, 2], faces[f, 3]
            loss_left = max_loss - spent_loss[current] - face_loss[f]
            if (x1 - x0) * (iy - y0) - (y1 - y0) * (ix - x0) <= 0 or loss_left < 0:
                continue
            low, high = _inside_beam(beam, x0, y0, x1, y1) if current else (0.0, 1.0)
            if high - low < 1e-12:
                continue
            # From here on, `along` and `off` are coordinates on and in front of the face.
            length_m = math.sqrt((x1 - x0) ** 2 + (y1 - y0) ** 2)
            tx, ty = (x1 - x0) / length_m, (y1 - y0) / length_m
            image_along, image_off = tx * (ix - x0) + ty * (iy - y0), tx * (iy - y0) - ty * (ix - x0)
            low, high = low * length_m, high * length_m
            aside_m = max(low - image_along, image_along - high, 0.0)
            if image_off < 2 * _EPSILON_M or aside_m**2 + image_off**2 > max_length_m**2:
                continue

            event_count, crossed, loss = 0, 0.0, 0.0
            for s in range(near_count):
                off0 = tx * (near[s, 1] - y0) - ty * (near[s, 0] - x0)
                off1 = tx * (near[s, 3] - y0) - ty * (near[s, 2] - x0)
                p, q = _clip(0.0, 1.0, off0 - _EPSILON_M, off1 - _EPSILON_M)
                p, q = _clip(p, q, image_off - _EPSILON_M - off0, image_off - _EPSILON_M - off1)
                if p >= q:
                    continue
                along0 = tx * (near[s, 0] - ix) + ty * (near[s, 1] - iy)
                along1 = tx * (near[s, 2] - ix) + ty * (near[s, 3] - iy)
                p = (along0 + p * (along1 - along0)) * image_off / (image_off - off0 - p * (off1 - off0))
                q = (along0 + q * (along1 - along0)) * image_off / (image_off - off0 - q * (off1 - off0))
                p, q = image_along + min(p, q), image_along + max(p, q)
                if q <= low or p >= high:
                    continue
                if p <= low + 1e-9:
                    crossed, loss = crossed + 1, loss + near[s, 4]
                else:
                    _insert_event(events, event_count, p, 1.0, near[s, 4])
                    event_count += 1
                if q < high - 1e-9:
                    _insert_event(events, event_count, q, -1.0, -near[s, 4])
                    event_count += 1
            _insert_event(events, event_count, high, 0.0, 0.0)

            first, last, least_crossed, least_loss, reached = np.inf, -np.inf, np.inf, np.inf, low
            for e in range(event_count + 1):
                # Slivers between screens that meet are rounding, not gaps.
                if events[e, 0] - reached > 1e-6 and crossed <= depth_left and loss <= loss_left:
                    first, last = min(first, reached), events[e, 0]
                    least_crossed, least_loss = min(least_crossed, crossed), min(least_loss, loss)
                reached, crossed, loss = events[e, 0], crossed + events[e, 1], loss + events[e, 2]
            if first > last:
                continue
            if count == max_beams:
                complete = False
                break
            shape[count, 0], shape[count, 1] = ix + 2 * image_off * ty, iy - 2 * image_off * tx
            shape[count, 2], shape[count, 3] = x0 + first * tx, y0 + first * ty
            shape[count, 4], shape[count, 5] = x0 + last * tx, y0 + last * ty
            face_of[count], parent[count], order[count] = f, current, order[current] + 1
            spent_depth[count] = spent_depth[current] + 1 + int(least_crossed)
            spent_loss[count] = spent_loss[current] + face_loss[f] + least_loss
            count += 1
    return Beams(
        shape[:count].T.copy(), face_of[:count].copy(), parent[:count].copy(), order[:count].copy(), complete
    )
