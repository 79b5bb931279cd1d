"""The scene model that the floor plan gives, with no camera."""

import functools
import itertools
from collections.abc import Iterator

import numpy as np
import shapely

from twin import plan
from twin.site import Floor
from twin.vision.scene_model import (
    AREA,
    AXIS,
    CENTRE,
    HEIGHT,
    NORMAL,
    UP,
    WIDTH,
    SceneModel,
    box,
    boxes,
    upright_box,
)

REACH_M = 30.0  # air takes 15 dB from a sweep over this
_RAYS = 4000
_PLANES_AT_ONCE = 256


def _level_face(outline: shapely.Geometry, z_m: float, normal: np.ndarray) -> np.ndarray:
    first, second, third = shapely.get_coordinates(shapely.oriented_envelope(outline))[:3]
    size_m = [np.hypot(*(second - first)), np.hypot(*(third - second)), 0]
    return box([*(first + third) / 2, z_m], normal, [*(second - first) / size_m[0], 0], size_m)


def _faces(outline: shapely.Polygon, bottom_m: float, top_m: float) -> Iterator[np.ndarray]:
    clockwise = shapely.get_coordinates(
        shapely.orient_polygons(outline.simplify(1e-6), exterior_cw=True).exterior
    )
    for start_m, end_m in itertools.pairwise(clockwise):
        yield upright_box(start_m, end_m, bottom_m, top_m, 0.0)
    yield _level_face(outline, top_m, UP)
    yield _level_face(outline, bottom_m, -UP)


def _bounding_box(outline: shapely.Polygon, bottom_m: float, top_m: float) -> np.ndarray:
    first, second, third, fourth = shapely.get_coordinates(shapely.oriented_envelope(outline))[:4]
    return upright_box(
        (first + fourth) / 2, (second + third) / 2, bottom_m, top_m, np.hypot(*(third - second))
    )


@functools.lru_cache(maxsize=4)
def floor_model(floor: Floor | None) -> SceneModel:
    """Every face and every solid of the plan."""
    if floor is None or not len(floor.points_m()):
        return SceneModel(boxes([]), (), boxes([]))
    prisms = [
        (outline, floor.elevation_m + bottom_m, floor.elevation_m + top_m, material)
        for outline, bottom_m, top_m, material in plan.prisms(floor)
    ]
    faces = [(face, prism[3]) for prism in prisms for face in _faces(*prism[:3])]
    return SceneModel(
        boxes(face for face, _ in faces),
        tuple(material for _, material in faces),
        boxes(_bounding_box(*prism[:3]) for prism in prisms),
    )


def _within_reach(rows: np.ndarray, position_m: np.ndarray) -> np.ndarray:
    return (
        np.linalg.norm(rows[:, CENTRE] - position_m, axis=1) - np.linalg.norm(rows[:, WIDTH:AREA], axis=1) / 2
        < REACH_M
    )


def cast_rays(
    planes: np.ndarray, origin_m: np.ndarray, directions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each ray, the first plane that it meets (or −1), and how many ray lengths away."""
    nearest, distance = np.full(len(directions), -1), np.full(len(directions), np.inf)
    for first in range(0, len(planes), _PLANES_AT_ONCE):
        some = planes[first : first + _PLANES_AT_ONCE]
        to_m, normal, axis = some[:, CENTRE] - origin_m, some[:, NORMAL], some[:, AXIS]
        with np.errstate(divide="ignore", invalid="ignore"):
            along = np.sum(to_m * normal, axis=1) / (directions @ normal.T)
            hit = along > 0
            for side, size_m in ((axis, some[:, WIDTH]), (np.cross(normal, axis), some[:, HEIGHT])):
                hit &= np.abs(along * (directions @ side.T) - np.sum(to_m * side, axis=1)) <= size_m / 2
        along[~hit] = np.inf
        least = along.min(axis=1)
        nearest = np.where(least < distance, first + along.argmin(axis=1), nearest)
        distance = np.minimum(distance, least)
    return nearest, distance


def _even_directions(count: int) -> np.ndarray:
    z, turn = 1 - (2 * np.arange(count) + 1) / count, np.arange(count) * np.pi * (3 - 5**0.5)
    return np.column_stack([np.sqrt(1 - z**2) * np.cos(turn), np.sqrt(1 - z**2) * np.sin(turn), z])


def seen_from(whole: SceneModel, position_m: np.ndarray) -> SceneModel:
    """What a camera at `position_m` would find of a `floor_model`."""
    facing = np.sum((position_m - whole.planes[:, CENTRE]) * whole.planes[:, NORMAL], axis=1) > 0
    kept = np.flatnonzero(facing & _within_reach(whole.planes, position_m))
    planes, directions = whole.planes[kept], _even_directions(_RAYS)
    index, distance_m = cast_rays(planes, position_m, directions)
    seen = distance_m < REACH_M
    index, distance_m = index[seen], distance_m[seen]
    cosine = np.maximum(-np.sum(directions[seen] * planes[index, NORMAL], axis=1), 0.02)
    area_m2 = np.bincount(index, 4 * np.pi / _RAYS * distance_m**2 / cosine, len(planes))
    planes[:, AREA] = np.minimum(area_m2, planes[:, WIDTH] * planes[:, HEIGHT])
    visible = area_m2 > 0
    names = tuple(whole.materials[each] for each in kept[visible])
    return SceneModel(
        planes[visible], names, whole.occluders[_within_reach(whole.occluders, position_m)], whole.quality
    )
