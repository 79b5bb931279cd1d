"""What an anchor makes of its images. It has those and its cameras' poses, and nothing else."""

from collections.abc import Sequence

import numpy as np

from twin.vision.materials import PATCH_PX, Head, patch_features
from twin.vision.occluders import find_occluders
from twin.vision.pinhole import Image, View
from twin.vision.planes import BLOCK_PX, find_planes, flat_blocks
from twin.vision.quality import image_quality
from twin.vision.scene_model import CENTRE, SceneModel, boxes

_RECOGNISE_EVERY = 40  # tours: materials seldom change, and the backbone is the costly part
_VEST_CONTRAST = 0.25


class Perception:
    """For a PTZ camera that tours the same views, all from one place, again and again."""

    def __init__(self, views: Sequence[View], head: Head) -> None:
        self.views, self._head, self._tours = views, head, 0
        self._rays = np.array([view.rays[::2, ::2] for view in views])

    def scene(self, images: Sequence[Image]) -> SceneModel:
        if self._tours % _RECOGNISE_EVERY == 0:
            self._scores = self._head.scores(patch_features(np.array([image.colour for image in images])))
        self._tours += 1
        depth_m = np.array([image.depth_m for image in images])
        blocks = flat_blocks(self.views, depth_m)
        found = find_planes(blocks)
        planes = boxes(plane for plane, _ in found)
        occluders = find_occluders((self._rays * depth_m[:, ::2, ::2, None]).reshape(-1, 3), planes)
        for rows in (planes, occluders):
            rows[:, CENTRE] += self.views[0].position_m
        names = tuple(self._material(blocks.where[members]) for _, members in found)
        return SceneModel(
            planes, names, occluders, float(np.mean([image_quality(each.colour).score for each in images]))
        )

    def _material(self, blocks: np.ndarray) -> str:
        patch = np.minimum(blocks[:, 1:] * BLOCK_PX // PATCH_PX, np.array(self._scores.shape[1:3]) - 1)
        return self._head.names[self._scores[blocks[:, 0], patch[:, 0], patch[:, 1]].sum(axis=0).argmax()]


def sight_vest(view: View, colour: np.ndarray) -> np.ndarray:
    """The unit vector to the middle of the pink vest, or NaN if none is in sight."""
    red, green, blue = np.moveaxis(colour, -1, 0)
    pinkness = np.minimum(red - green, 2 * (blue - green)) / (red + 0.15)
    row, column = np.nonzero(pinkness > max(_VEST_CONTRAST, 0.6 * pinkness.max()))
    if len(row) < 2 or pinkness.max() < 2 * _VEST_CONTRAST:
        return np.full(3, np.nan)
    ray = view.ray(column.mean(), row.mean())
    return ray / np.linalg.norm(ray)
