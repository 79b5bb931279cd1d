"""Follow one candidate path through the scene: what it meets in plan view, and what that costs in 3-D."""

import math

import numpy as np

from twin.jit import inlined, kernel
from twin.paths.scene import AIR, Scene

PERSON_RADIUS_M = 0.2
PERSON_HEIGHT_M = 1.75
# What a path meets. Each row of `met` is: kind, wall, metres along the wall, plan distance from the
# emitter, and plan cosine of incidence. For a person the third value is how far the path misses them.
MIRROR, CROSSING, PERSON = 0.0, 1.0, 2.0


@kernel
def knife_edge(detour_m: float, wavelength_m: float) -> float:
    """Amplitude behind an edge (ITU-R P.526's approximation). A negative detour is clearance."""
    fresnel = math.copysign(2 * math.sqrt(abs(detour_m) / wavelength_m), detour_m)
    return (
        1.0 if fresnel < -0.78 else min(1.0, 0.4519 / (math.sqrt((fresnel - 0.1) ** 2 + 1) + fresnel - 0.1))
    )


@inlined
def lookup(table: np.ndarray, surface: int, cosine: float, band: int) -> float:
    place = min(cosine, 1 - 1e-12) * (table.shape[1] - 1)
    below = int(place)
    return table[surface, below, band] + (place - below) * (
        table[surface, below + 1, band] - table[surface, below, band]
    )


@inlined
def _note(
    met: np.ndarray, row: int, kind: float, wall: int, along_m: float, at_m: float, cosine: float
) -> None:
    met[row, 0], met[row, 1], met[row, 2], met[row, 3], met[row, 4] = kind, wall, along_m, at_m, cosine


@inlined
def walk_plan(
    scene: Scene,
    corners: np.ndarray,
    mirrors: np.ndarray,
    legs: int,
    most_solid: int,
    end_z_m: float,
    climb_m: float,
    people: np.ndarray,
    met: np.ndarray,
    straddles: np.ndarray,
) -> tuple[int, float]:
    """Fill `met` along the polyline `corners`. Gives the rows used, or −1 if blocked, and the plan length.

    `mirrors[i]` is the wall that reflects at corner i, or −1. No path along it climbs or falls more
    than `climb_m`, unfolded, so near its end even a low wall is sure to be in the way.
    """
    walls = scene.walls
    count, plan_m = 0, 0.0
    for leg in range(legs):
        dx, dy = corners[leg + 1, 0] - corners[leg, 0], corners[leg + 1, 1] - corners[leg, 1]
        plan_m += max(math.sqrt(dx * dx + dy * dy), 1e-12)
    reached_m = plan_m
    for leg in range(legs - 1, -1, -1):
        x, y = corners[leg, 0], corners[leg, 1]
        dx, dy = corners[leg + 1, 0] - x, corners[leg + 1, 1] - y
        leg_m = max(math.sqrt(dx * dx + dy * dy), 1e-12)
        mirror, reached_m = mirrors[leg + 1], reached_m - leg_m if leg else 0.0
        for w in range(walls.shape[1]):  # no branches, so that it vectorises
            ax, ay, bx, by = walls[0, w] - x, walls[1, w] - y, walls[2, w] - x, walls[3, w] - y
            side_a, side_b, start = dx * ay - dy * ax, dx * by - dy * bx, ax * by - ay * bx
            straddles[w] = ((side_a > 0) != (side_b > 0)) & (start * (start + side_a - side_b) < 0)
        for w in range(walls.shape[1]):
            if not straddles[w] and w != mirror:
                continue
            if count + len(people) + 1 >= len(met):
                return -1, 0.0
            ax, ay = walls[0, w] - x, walls[1, w] - y
            wx, wy = walls[2, w] - walls[0, w], walls[3, w] - walls[1, w]
            wall_m, turn = math.sqrt(wx * wx + wy * wy), dx * wy - dy * wx
            share = 1.0 if w == mirror else (ax * wy - ay * wx) / turn
            if w != mirror:
                if w == mirrors[leg] or share * leg_m < 1e-8 or (1 - share) * leg_m < 1e-8:
                    continue
                highest_m = end_z_m + climb_m * (1 - (reached_m + share * leg_m) / plan_m)
                is_plain = scene.wall_openings[w] == scene.wall_openings[w + 1]
                most_solid -= scene.wall_solid[w] | (is_plain & (highest_m < scene.wall_top_m[w]))
                if most_solid < 0:
                    return -1, 0.0
            along_m = ((share * dx - ax) * wx + (share * dy - ay) * wy) / wall_m
            kind = MIRROR if w == mirror else CROSSING
            _note(met, count, kind, w, along_m, reached_m + share * leg_m, abs(turn) / (leg_m * wall_m))
            count += 1
        for p in range(len(people)):
            px, py = people[p, 0] - x, people[p, 1] - y
            ahead_m, miss_m = (px * dx + py * dy) / leg_m, abs(px * dy - py * dx) / leg_m
            if miss_m < 3 * PERSON_RADIUS_M and 0 < ahead_m < leg_m and count < len(met):
                _note(met, count, PERSON, -1, miss_m, reached_m + ahead_m, 1.0)
                count += 1
    return count, plan_m


@inlined
def fold(z_m: float, bottom_m: float, top_m: float) -> float:
    """The real height of a point on a path unfolded between two horizontal mirrors."""
    if bottom_m <= z_m <= top_m:
        return z_m
    span_m = top_m - bottom_m
    return top_m - abs(z_m - bottom_m - 2 * span_m * math.floor((z_m - bottom_m) / (2 * span_m)) - span_m)


@inlined
def _surface_at(scene: Scene, wall: int, along_m: float, z_m: float, doors_open: np.ndarray) -> int:
    if z_m > scene.wall_top_m[wall]:
        return AIR
    for o in range(scene.wall_openings[wall], scene.wall_openings[wall + 1]):
        if (
            scene.openings[o, 0] <= along_m <= scene.openings[o, 1]
            and scene.openings[o, 2] <= z_m <= scene.openings[o, 3]
        ):
            door = scene.opening_door[o]
            return AIR if door >= 0 and doors_open[door] else scene.opening_surface[o]
    return scene.wall_surface[wall]


@kernel
def _behind_person(miss_m: float, below_head_m: float, curvature_per_m: float, wavelength_m: float) -> float:
    """The waves round both sides and over the head add in power."""
    near_m = PERSON_RADIUS_M - miss_m
    power = 0.0
    for depth_m in (near_m, PERSON_RADIUS_M + miss_m, below_head_m):
        power += knife_edge(depth_m * abs(depth_m) * curvature_per_m, wavelength_m) ** 2
    return min(1.0, math.sqrt(power))


@inlined
def attenuate(
    scene: Scene,
    met: np.ndarray,
    count: int,
    plan_m: float,
    start_z_m: float,
    rise_m: float,
    bottom_m: float,
    doors_open: np.ndarray,
    most: int,
    gain: np.ndarray,
) -> tuple[int, float]:
    """Multiply `gain` by all that the path meets as it climbs `rise_m`, unfolded.

    Gives the number of transmissions, or −1 if it misses a mirror or needs more than `most`, and the detour
    over low obstacles.
    """
    level = plan_m / math.sqrt(plan_m * plan_m + rise_m * rise_m)
    transmissions, detour_m = 0, 0.0
    for m in range(count):
        wall, at_m, cosine = int(met[m, 1]), met[m, 3], met[m, 4] * level
        z_m = fold(start_z_m + rise_m * at_m / plan_m, bottom_m, scene.height_m)
        if met[m, 0] == PERSON:
            curvature_per_m = 0.5 * level * plan_m / (max(at_m, 0.1) * max(plan_m - at_m, 0.1))
            for band in range(len(gain)):
                left = _behind_person(
                    met[m, 2], PERSON_HEIGHT_M - z_m, curvature_per_m, scene.wavelengths_m[band]
                )
                gain[band] *= max(left, scene.body_gain)
            continue
        surface = _surface_at(scene, wall, met[m, 2], z_m, doors_open)
        if met[m, 0] == MIRROR:
            if surface == AIR:
                return -1, 0.0
            for band in range(len(gain)):
                gain[band] *= lookup(scene.reflect, surface, cosine, band)
        elif surface != AIR:
            transmissions += 1
            if transmissions > most:
                return -1, 0.0
            over_m = -1.0
            if scene.wall_top_m[wall] < scene.height_m:
                up_m = rise_m * at_m / plan_m + (scene.wall_top_m[wall] - z_m) * _climbing(
                    start_z_m + rise_m * at_m / plan_m, bottom_m, scene.height_m
                )
                over_m = math.hypot(at_m, up_m) + math.hypot(plan_m - at_m, rise_m - up_m) - plan_m / level
            for band in range(len(gain) - 1, -1, -1):
                through = lookup(scene.through, surface, cosine, band)
                over = knife_edge(over_m, scene.wavelengths_m[band]) if over_m >= 0 else 0.0
                gain[band] *= max(through, over)
                if band == len(gain) - 1 and over > through:
                    detour_m += over_m
    return transmissions, detour_m


@kernel
def _climbing(z_m: float, bottom_m: float, top_m: float) -> float:
    """+1 where the unfolded copy of the room is upright, −1 where it is mirrored."""
    return 1.0 if math.floor((z_m - bottom_m) / (top_m - bottom_m)) % 2 == 0 else -1.0
