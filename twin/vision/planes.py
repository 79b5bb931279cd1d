"""Planes from depth images: fit one to each small block of pixels, then join the blocks that agree."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from twin.vision.pinhole import View
from twin.vision.scene_model import UP, box

BLOCK_PX = 7
_LEAST_BLOCKS = 4
_LEAST_AREA_M2 = 0.5  # more than the flat-looking part of a body
_SEEDS = 96
_ALIKE = np.cos(np.radians(15))
_GAP_M = 0.7  # level surfaces further apart than this are different pieces of furniture


class Blocks(NamedTuple):
    """The flat blocks of some images. Places are from the camera."""

    where: np.ndarray  # [block, 3]: image, row, column
    centre_m: np.ndarray
    normal: np.ndarray
    corners_m: np.ndarray  # [block, 4, 3]
    area_m2: np.ndarray


def flat_blocks(views: Sequence[View], depth_m: np.ndarray) -> Blocks:
    """`depth_m` is [image, row, column]. On a plane, its inverse is linear in the pixel's place."""
    count, rows, columns = len(views), depth_m.shape[1] // BLOCK_PX, depth_m.shape[2] // BLOCK_PX
    inverse = 1 / depth_m[:, : rows * BLOCK_PX, : columns * BLOCK_PX].astype(float)
    inverse = (
        inverse.reshape(count, rows, BLOCK_PX, columns, BLOCK_PX).swapaxes(2, 3).reshape(-1, BLOCK_PX**2)
    )
    known = np.isfinite(inverse)
    enough = np.flatnonzero(known.sum(axis=1) >= 2 * BLOCK_PX + 1)
    known, inverse = known[enough], np.nan_to_num(inverse[enough], posinf=0)
    down, right = np.mgrid[:BLOCK_PX, :BLOCK_PX].reshape(2, -1) - BLOCK_PX // 2
    design = np.column_stack([right, down, np.ones(BLOCK_PX**2)])
    gram = known @ (design[:, :, None] * design[:, None]).reshape(-1, 9)
    fit = np.linalg.solve(gram.reshape(-1, 3, 3), (inverse @ design)[..., None])[..., 0]
    misfit = np.sqrt(np.sum(known * (inverse - fit @ design.T) ** 2, axis=1) / known.sum(axis=1)) / fit[:, 2]
    # Most blocks are flat, so the typical misfit is the sensor's noise.
    noise = np.median(misfit) if len(misfit) else 0
    flat = (misfit < 1.5 * noise + 5e-4) & (fit[:, 2] > BLOCK_PX * np.abs(fit[:, :2]).sum(axis=1) * 0.6)
    return _in_space(
        views, np.column_stack(np.unravel_index(enough[flat], (count, rows, columns))), fit[flat]
    )


def _in_space(views: Sequence[View], index: np.ndarray, fit: np.ndarray) -> Blocks:
    offsets = np.array([[0, 0], [-1, -1], [1, -1], [1, 1], [-1, 1]]) * BLOCK_PX / 2
    pixels = index[:, None, :0:-1] * BLOCK_PX + BLOCK_PX // 2 + offsets
    points_m = np.empty((len(index), len(offsets), 3))
    for number, view in enumerate(views):
        here = index[:, 0] == number
        points_m[here] = view.ray(pixels[here, :, 0], pixels[here, :, 1])
    points_m /= (fit[:, :2] @ offsets.T + fit[:, 2:])[..., None]
    area = np.cross(points_m[:, 4] - points_m[:, 2], points_m[:, 3] - points_m[:, 1]) / 2
    area_m2 = np.linalg.norm(area, axis=1)
    return Blocks(index, points_m[:, 0], area / area_m2[:, None], points_m[:, 1:], area_m2)


def _fit(blocks: Blocks, members: np.ndarray) -> tuple[np.ndarray, float]:
    """The normal, towards the camera, and the plane's offset along it. Near blocks are the more exact."""
    points_m = blocks.corners_m[members].reshape(-1, 3)
    weight = 1 / (1 + np.sum(points_m**2, axis=1))
    middle_m = weight @ points_m / weight.sum()
    normal = np.linalg.eigh((points_m - middle_m).T * weight @ (points_m - middle_m))[1][:, 0]
    offset_m = normal @ middle_m
    return (normal, offset_m) if offset_m < 0 else (-normal, -offset_m)


def _groups(blocks: Blocks) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The normal and the blocks of each plane, the best supported first."""
    left = np.arange(len(blocks.where))
    slack_m = 0.02 + 0.005 * np.linalg.norm(blocks.centre_m, axis=1)
    if not len(left):
        return

    def agree(normal: np.ndarray, offset_m: np.ndarray | float, among: np.ndarray) -> np.ndarray:
        near = np.abs(normal @ blocks.centre_m[among].T - offset_m) < slack_m[among]
        return near & (normal @ blocks.normal[among].T > _ALIKE)

    while len(left) >= _LEAST_BLOCKS:
        seeds = left[:: len(left) // _SEEDS + 1]
        normals = blocks.normal[seeds]
        support = agree(normals, np.sum(normals * blocks.centre_m[seeds], axis=1)[:, None], left)
        taken = support[support.sum(axis=1).argmax()]
        if taken.sum() < _LEAST_BLOCKS:
            return
        for _ in range(3):
            normal, offset_m = _fit(blocks, left[taken])
            taken = taken | agree(normal, offset_m, left)
        yield normal, left[taken]
        left = left[~taken]


def _pieces(blocks: Blocks, members: np.ndarray) -> list[np.ndarray]:
    piece = fcluster(linkage(blocks.centre_m[members]), _GAP_M, "distance")
    return [members[piece == number] for number in np.unique(piece)]


def _rectangle(blocks: Blocks, members: np.ndarray, normal: np.ndarray, level_axis: np.ndarray) -> np.ndarray:
    axis = level_axis - normal * (normal @ level_axis) if abs(normal[2]) > 0.9 else np.cross(UP, normal)
    axis = axis / np.linalg.norm(axis)
    frame = np.array([axis, np.cross(normal, axis), normal])
    local_m = blocks.corners_m[members].reshape(-1, 3) @ frame.T
    low_m, high_m = local_m.min(axis=0), local_m.max(axis=0)
    low_m[2] = high_m[2] = np.median(blocks.centre_m[members] @ normal)
    size_m = high_m - low_m
    return box(
        (low_m + high_m) / 2 @ frame,
        normal,
        axis,
        size_m,
        min(blocks.area_m2[members].sum(), size_m[0] * size_m[1]),
    )


def find_planes(blocks: Blocks) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each plane's box, from the camera, and its blocks."""
    groups = list(_groups(blocks))
    level_axis = next((normal for normal, _ in groups if abs(normal[2]) < 0.3), np.array([1.0, 0, 0]))
    heights_m = [blocks.centre_m[members, 2].mean() for _, members in groups]
    planes = []
    for (normal, members), z_m in zip(groups, heights_m, strict=True):
        is_furniture = normal[2] > 0.9 and z_m > min(heights_m) + 0.2
        for piece in _pieces(blocks, members) if is_furniture else [members]:
            if len(piece) >= _LEAST_BLOCKS and blocks.area_m2[piece].sum() >= _LEAST_AREA_M2:
                planes.append((_rectangle(blocks, piece, normal, level_axis), piece))
    return planes
