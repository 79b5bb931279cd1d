"""Colour and depth images of a floor, by casting rays on its mesh."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from twin import plan
from twin.aids import VEST_HEIGHT_M
from twin.errors import require
from twin.jit import kernel
from twin.materials import materials
from twin.paths.walk import PERSON_HEIGHT_M, PERSON_RADIUS_M
from twin.site import Floor
from twin.vision.pinhole import View
from twin.vision.textures import TEXELS, TILE_M

VEST = (1.0, 0.1, 0.55)  # pink, which no material or other clothing is
_SKY = (0.8, 0.88, 1.0)
_LIGHT = np.array([0.36, 0.48, 0.8])
_VEST_LENGTH_M = 0.5
_GLASS_RETURNS = 0.6  # the share of its pixels that give a depth
_FARTHEST_M = 25.0
_BODY_CORNERS_M = np.array(
    list(itertools.product(*[(-PERSON_RADIUS_M, PERSON_RADIUS_M)] * 2, (0, PERSON_HEIGHT_M)))
)


class Ideal(NamedTuple):
    """An image before the lens and the sensor, with the truth about each pixel."""

    colour: np.ndarray
    depth_m: np.ndarray  # infinite where a ray meets nothing
    material: np.ndarray  # its index in `materials()`; −1 on people and the sky


class Stage:
    """What stands still. `textures` has one for each material of the floor."""

    def __init__(
        self, floor: Floor, textures: Mapping[str, np.ndarray], doors_open: list[bool] | None = None
    ) -> None:
        embree, trimesh = require("trimesh.ray.ray_pyembree", "learn"), require("trimesh", "learn")
        meshes = plan.meshes(floor, doors_open)
        self._mesh = trimesh.util.concatenate(list(meshes.values()))
        self._caster = embree.RayMeshIntersector(self._mesh)
        self._textures, names = textures, list(materials())
        self._face_material = np.repeat(
            [names.index(name) for name in meshes], [len(mesh.faces) for mesh in meshes.values()]
        )

    def draw(self, view: View) -> Ideal:
        rays, origin_m = view.rays.reshape(-1, 3).astype(float), np.array(view.position_m)
        face = self._caster.intersects_first(np.broadcast_to(origin_m, rays.shape), rays)
        normal, material = self._mesh.face_normals[face], np.where(face < 0, -1, self._face_material[face])
        slope = np.sum(rays * normal, axis=1)
        depth_m = np.sum((self._mesh.triangles[face, 0] - origin_m) * normal, axis=1) / np.where(
            slope, slope, 1
        )
        pixel_m = np.abs(depth_m) / view.focal_px / np.sqrt(np.maximum(np.abs(slope), 0.02))
        texel = _texels(origin_m + depth_m[:, None] * rays, normal, pixel_m)
        colour = np.tile(np.array(_SKY, np.float32), (len(rays), 1))
        for index in np.unique(material[face >= 0]):
            here = material == index
            shade = 0.86 + 0.14 * normal[here] @ _LIGHT
            colour[here] = self._textures[list(materials())[index]][tuple(texel[:, here])] * shade[:, None]
        depth_m, shape = np.where(face < 0, np.inf, depth_m).astype(np.float32), view.rays.shape
        return Ideal(
            colour.reshape(shape), depth_m.reshape(shape[:2]), material.astype(np.int8).reshape(shape[:2])
        )


def _texels(point_m: np.ndarray, normal: np.ndarray, pixel_m: np.ndarray) -> np.ndarray:
    """Level, row and column for each point. Walls carry their texture upright."""
    (x_m, y_m, z_m), flat = point_m.T, np.abs(normal[:, 2]) > 0.7
    across_m, up_m = np.where(flat, [x_m, y_m], [x_m * normal[:, 1] - y_m * normal[:, 0], z_m])
    per_m = TEXELS / TILE_M
    level = np.clip(np.log2(np.maximum(pixel_m * per_m, 1)), 0, 5)
    return np.array([level, np.floor(up_m * per_m) % TEXELS, np.floor(across_m * per_m) % TEXELS], int)


@kernel
def _draw_person(
    rays: np.ndarray,
    bounds: np.ndarray,
    feet_m: np.ndarray,
    clothes: np.ndarray,
    colour: np.ndarray,
    depth_m: np.ndarray,
) -> None:
    """The same upright cylinder that shadows sound. `feet_m` is from the camera; `clothes` is [body, chest]."""
    outside_m2 = feet_m[0] ** 2 + feet_m[1] ** 2 - PERSON_RADIUS_M**2
    for row in range(bounds[1], bounds[3]):
        for column in range(bounds[0], bounds[2]):
            x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            flat, ahead_m = x * x + y * y, x * feet_m[0] + y * feet_m[1]
            chord = ahead_m**2 - flat * outside_m2
            if chord <= 0 or flat == 0:
                continue
            near_m, far_m = (ahead_m - math.sqrt(chord)) / flat, (ahead_m + math.sqrt(chord)) / flat
            if z < 0:
                near_m = max(near_m, (feet_m[2] + PERSON_HEIGHT_M) / z)
            up_m = near_m * z - feet_m[2]
            if 0 < near_m < min(far_m, depth_m[row, column]) and 0 <= up_m <= PERSON_HEIGHT_M + 1e-4:
                depth_m[row, column] = near_m
                part = int(abs(up_m - VEST_HEIGHT_M) < _VEST_LENGTH_M / 2)
                for channel in range(3):
                    colour[row, column, channel] = clothes[part, channel]


def with_people(ideal: Ideal, view: View, feet_m: np.ndarray, clothes: np.ndarray) -> Ideal:
    """`feet_m` is [person, 3], and `clothes` [person, body or chest, 3]."""
    colour, depth_m = ideal.colour.copy(), ideal.depth_m.copy()
    places_m = feet_m - view.position_m
    for place_m, worn, bounds in zip(
        places_m, clothes, view.bounds(places_m[:, None] + _BODY_CORNERS_M), strict=True
    ):
        _draw_person(view.rays, bounds, place_m, worn, colour, depth_m)
    return Ideal(colour, depth_m, np.where(depth_m < ideal.depth_m, np.int8(-1), ideal.material))


def expose(
    colour: np.ndarray, exposure: float, blur_px: float, noise: float, rng: np.random.Generator
) -> np.ndarray:
    """Through the lens and onto the sensor, whose noise grows with the light."""
    light = ndimage.gaussian_filter(colour, blur_px, truncate=2.5, axes=(0, 1)) * np.float32(exposure)
    # Uniform noise of the same spread is three times as quick to draw.
    grain = (rng.random(light.shape, np.float32) - np.float32(0.5)) * np.float32(noise * 12**0.5)
    return np.clip(light + grain * np.sqrt(0.2 + 0.8 * light), 0, 1)


def sense_depth(ideal: Ideal, noise: float, rng: np.random.Generator) -> np.ndarray:
    shape = ideal.depth_m.shape
    glass = ideal.material == list(materials()).index("glass")
    lost = (ideal.depth_m > _FARTHEST_M) | glass & (rng.random(shape, np.float32) > _GLASS_RETURNS)
    return np.where(lost, np.nan, ideal.depth_m) * (
        1 + np.float32(noise) * rng.standard_normal(shape, np.float32)
    )
