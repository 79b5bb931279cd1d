"""What stands in a room, as upright boxes round the points that are not its floor, ceiling or walls."""

import numpy as np
from scipy import ndimage

from twin.vision.scene_model import CENTRE, DEPTH, HEIGHT, NORMAL, boxes, upright_box

_CELL_M = 0.2
_REACH_M = 15.0
_LEAST_HEIGHT_M = 0.9  # nothing lower comes between a raised anchor and a phone in the hand
_LEAST_POINTS = 6
_LEAST_SIZE_M = 0.25
_WALL_M = 0.1  # a camera sees one face, so the thickness is assumed


def _walls(planes: np.ndarray) -> np.ndarray:
    """Upright planes that reach the camera's own height."""
    return planes[(np.abs(planes[:, NORMAL][:, 2]) < 0.2) & (planes[:, 2] + planes[:, HEIGHT] / 2 > -0.15)]


def _bounding_box(points_m: np.ndarray, floor_m: float) -> np.ndarray:
    middle_m = points_m[:, :2].mean(axis=0)
    axes = np.linalg.eigh(np.cov(points_m[:, :2].T))[1].T
    local_m = (points_m[:, :2] - middle_m) @ axes.T
    low_m, high_m = local_m.min(axis=0), local_m.max(axis=0)
    middle_m += (low_m + high_m) / 2 @ axes
    depth_m, width_m = np.maximum(high_m - low_m, _LEAST_SIZE_M)
    half_m = axes[1] * width_m / 2
    return upright_box(middle_m - half_m, middle_m + half_m, floor_m, points_m[:, 2].max(), depth_m)


def find_occluders(points_m: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Points, planes and the result are all from the camera."""
    walls = _walls(planes)
    floor_m = min(planes[planes[:, NORMAL][:, 2] > 0.9, 2], default=-2.5)
    distance_m = np.linalg.norm(points_m, axis=1)
    kept = (distance_m < _REACH_M) & (points_m[:, 2] > floor_m + _LEAST_HEIGHT_M) & (points_m[:, 2] < 0)
    points_m, distance_m = points_m[kept], distance_m[kept]
    off_wall_m = np.abs(points_m @ walls[:, NORMAL].T - np.sum(walls[:, CENTRE] * walls[:, NORMAL], axis=1))
    points_m = points_m[(off_wall_m > 0.06 + 0.015 * distance_m[:, None]).all(axis=1)]
    cell = tuple(((points_m[:, :2] + _REACH_M) / _CELL_M).astype(int).T)
    filled = np.zeros((int(2 * _REACH_M / _CELL_M) + 1,) * 2, bool)
    filled[cell] = True
    thing = ndimage.label(filled, np.ones((3, 3)))[0][cell]
    things = np.flatnonzero(np.bincount(thing) >= _LEAST_POINTS)
    walls[:, CENTRE] -= walls[:, NORMAL] * _WALL_M / 2
    walls[:, DEPTH] = _WALL_M
    return boxes([*walls, *(_bounding_box(points_m[thing == each], floor_m) for each in things)])
