"""For each receiver, try every candidate path: beams, furniture tops and diffracting edges."""

import math

import numpy as np

from twin.jit import inlined, lean_kernel
from twin.paths.beams import Beams
from twin.paths.scene import Scene
from twin.paths.walk import attenuate, knife_edge, lookup, walk_plan

# Columns of the result. The gains, one for each band, follow the last.
LENGTH, DEPARTURE, ARRIVAL, REFLECTIONS, TRANSMISSIONS, ROUTE, BOUNCES, GAIN = 0, 1, 4, 7, 8, 9, 10, 11
_MOST_MET = 512
_HAIR_M = 5e-8


@inlined
def trace_back(
    scene: Scene, beams: Beams, beam: int, x: float, y: float, corners: np.ndarray, mirrors: np.ndarray
) -> bool:
    """Fill in the corners of a beam's path to (x, y). False if it misses one of its mirrors."""
    legs = beams.order[beam] + 1
    corners[legs, 0], corners[legs, 1], mirrors[legs] = x, y, -1
    for corner in range(legs - 1, 0, -1):
        face = beams.face[beam]
        x0, y0 = scene.faces[face, 0], scene.faces[face, 1]
        fx, fy = scene.faces[face, 2] - x0, scene.faces[face, 3] - y0
        dx, dy = beams.shape[0, beam] - x, beams.shape[1, beam] - y
        in_front = fx * (y - y0) - fy * (x - x0)
        share = in_front / (fy * dx - fx * dy)
        x, y = x + share * dx, y + share * dy
        along = (x - x0) * fx + (y - y0) * fy
        if not (in_front > 0 and 0 <= along < fx * fx + fy * fy):
            return False
        # A hair towards the face's middle, or a path that turns exactly where a partition joins would slip past it.
        square_m2 = fx * fx + fy * fy
        hair = math.copysign(_HAIR_M, square_m2 / 2 - along) / math.sqrt(square_m2)
        corners[corner, 0], corners[corner, 1] = x + hair * fx, y + hair * fy
        mirrors[corner] = scene.face_wall[face]
        beam = beams.parent[beam]
    return True


@inlined
def _wraps(edges: np.ndarray, e: int, ux: float, uy: float, vx: float, vy: float) -> bool:
    """Whether the edge's walls reach into the bend between the directions u and v, so that it casts a shadow."""
    turn = ux * vy - uy * vx
    inside = True
    for arm in (3, 5):
        ax, ay = edges[e, arm], edges[e, arm + 1]
        inside &= ((ux * ay - uy * ax) * turn > 0) & ((ax * vy - ay * vx) * turn > 0)
    return inside


@inlined
def _on_top(scene: Scene, top: int, x: float, y: float) -> bool:
    inside = False
    for s in range(scene.top_sides[top], scene.top_sides[top + 1]):
        x0, y0, x1, y1 = scene.tops[s, 0], scene.tops[s, 1], scene.tops[s, 2], scene.tops[s, 3]
        if (y0 > y) != (y1 > y) and x < x0 + (y - y0) * (x1 - x0) / (y1 - y0):
            inside = not inside
    return inside


def make_scratch(scene: Scene, beams: Beams, max_depth: int, people: int) -> tuple[np.ndarray, ...]:
    routes = len(beams.order) + len(scene.top_height_m) + len(scene.edges)
    return (
        np.empty((max_depth + 3, 2)),
        np.full(max_depth + 3, -1),
        np.empty((_MOST_MET + people, 5)),
        np.empty(scene.walls.shape[1], bool),
        np.empty(len(scene.wavelengths_m)),
        np.empty(routes, bool),
    )


@lean_kernel
def find_paths(
    scene: Scene,
    beams: Beams,
    source: np.ndarray,
    receivers: np.ndarray,
    doors_open: np.ndarray,
    people: np.ndarray,
    max_depth: int,
    min_gain: float,
    max_length_m: float,
    diffraction: bool,
    scratch: tuple[np.ndarray, ...],
    found: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Write a row of `found` for each path, and each receiver's last row to `ends`.

    Gives the number of receivers finished, which falls short if `found` is full. A route numbers the
    candidates: beams first, then tops, then edges.
    """
    shape, edges, height_m = beams.shape, scene.edges, scene.height_m
    beam_count, top_count, bands = shape.shape[1], len(scene.top_height_m), len(scene.wavelengths_m)
    corners, mirrors, met, straddles, gain, candidate = scratch
    sx, sy, sz = source[0], source[1], source[2]
    corners[0, 0], corners[0, 1] = sx, sy
    rows = 0
    for r in range(len(receivers)):
        x, y, z = receivers[r, 0], receivers[r, 1], receivers[r, 2]
        doors, crowd = doors_open[min(r, len(doors_open) - 1)], people[min(r, len(people) - 1)]
        for b in range(beam_count):
            ix, iy, ax, ay, bx, by = (
                shape[0, b],
                shape[1, b],
                shape[2, b],
                shape[3, b],
                shape[4, b],
                shape[5, b],
            )
            candidate[b] = (
                ((x - ix) * (ay - iy) - (y - iy) * (ax - ix) >= -1e-4)
                & ((bx - ix) * (y - iy) - (by - iy) * (x - ix) >= -1e-4)
                & ((bx - ax) * (y - ay) - (by - ay) * (x - ax) > 0)
            )
        candidate[0] = True
        for t in range(top_count):
            above_m, other_m = sz - scene.top_height_m[t], z - scene.top_height_m[t]
            share = above_m / (above_m + other_m)
            candidate[beam_count + t] = (
                max_depth > 0
                and min(above_m, other_m) > 0
                and _on_top(scene, t, sx + share * (x - sx), sy + share * (y - sy))
            )
        for e in range(len(edges)):
            ex, ey = edges[e, 0], edges[e, 1]
            candidate[beam_count + top_count + e] = diffraction & _wraps(
                edges, e, sx - ex, sy - ey, x - ex, y - ey
            )

        for route in range(len(candidate)):
            if not candidate[route]:
                continue
            top, edge = route - beam_count, route - beam_count - top_count
            order = beams.order[route] if top < 0 else 1
            legs = order + 1 if top < 0 else 1 if edge < 0 else 2
            if top < 0:
                if not trace_back(scene, beams, route, x, y, corners, mirrors):
                    continue
            else:
                if edge >= 0:
                    corners[1, 0], corners[1, 1], mirrors[1] = edges[edge, 0], edges[edge, 1], -1
                corners[legs, 0], corners[legs, 1], mirrors[legs] = x, y, -1
            # The direct path is kept through any number of walls.
            most_solid = max_depth - order if route else _MOST_MET
            most_bounces = (
                min(max_depth - order, int(min(max_length_m / height_m, 1e6)) + 1) if top < 0 else 0
            )
            climb_m = most_bounces * height_m + abs((height_m - z if most_bounces % 2 else z) - sz)
            if top >= 0 and edge < 0:
                climb_m = sz + z
            count, plan_m = walk_plan(
                scene, corners, mirrors, legs, most_solid, z, climb_m, crowd, met, straddles
            )
            if count < 0:
                continue

            for bounces in range(-most_bounces, most_bounces + 1):
                # Positive bounces start at the ceiling, negative ones at the floor.
                bottom_m = scene.top_height_m[top] if top >= 0 and edge < 0 else 0.0
                image_z_m = bounces * height_m + (height_m - z if bounces % 2 else z)
                rise_m = (2 * bottom_m - z if bottom_m else image_z_m) - sz
                length_m = max(math.sqrt(plan_m * plan_m + rise_m * rise_m), 1e-9)
                direct = route == 0 and bounces == 0
                if length_m > max_length_m and not direct:
                    continue
                steep = abs(rise_m) / length_m
                ceilings = (abs(bounces) + (bounces > 0)) // 2
                for band in range(bands):
                    gain[band] = 1.0
                    if bounces:
                        gain[band] = lookup(scene.reflect, 0, steep, band) ** (abs(bounces) - ceilings)
                        gain[band] *= lookup(scene.reflect, 1, steep, band) ** ceilings
                    elif edge >= 0:
                        first_m = math.hypot(edges[edge, 0] - sx, edges[edge, 1] - sy)
                        straight_m = math.sqrt((x - sx) ** 2 + (y - sy) ** 2 + rise_m**2)
                        if sz + rise_m * first_m / plan_m > edges[edge, 2]:
                            gain[band] = 0.0
                        gain[band] *= knife_edge(length_m - straight_m, scene.wavelengths_m[band])
                    elif top >= 0:
                        gain[band] = lookup(scene.reflect, scene.top_surface[top], steep, band)
                most = _MOST_MET if direct else max_depth - order - abs(bounces)
                transmissions, detour_m = attenuate(
                    scene, met, count, plan_m, sz, rise_m, bottom_m, doors, most, gain
                )
                strongest = 0.0
                for band in range(bands):
                    strongest = max(strongest, gain[band])
                if not direct and (transmissions < 0 or strongest < min_gain):
                    continue
                if rows == len(found):
                    return r
                for column, near, far, climb in (
                    (DEPARTURE, 0, 1, rise_m),
                    (ARRIVAL, legs, legs - 1, rise_m if bounces % 2 or bottom_m else -rise_m),
                ):
                    dx, dy = corners[far, 0] - corners[near, 0], corners[far, 1] - corners[near, 1]
                    scale = plan_m / (length_m * max(math.sqrt(dx * dx + dy * dy), 1e-12))
                    found[rows, column], found[rows, column + 1] = dx * scale, dy * scale
                    found[rows, column + 2] = climb / length_m
                found[rows, LENGTH], found[rows, ROUTE], found[rows, BOUNCES] = (
                    length_m + detour_m,
                    route,
                    bounces,
                )
                found[rows, REFLECTIONS] = abs(bounces) + (order if edge < 0 else 0)
                found[rows, TRANSMISSIONS] = transmissions
                for band in range(bands):
                    found[rows, GAIN + band] = gain[band]
                rows += 1
        ends[r] = rows
    return len(receivers)
