"""A camera's pose and lens, and the images that it gives."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class View:
    """Pan is anticlockwise from +x, tilt is up from level, and roll is clockwise as seen from behind."""

    position_m: tuple[float, float, float]
    pan_deg: float
    tilt_deg: float
    fov_deg: float  # from the left edge to the right
    width: int
    height: int
    roll_deg: float = 0.0

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.fov_deg / 2))

    @functools.cached_property
    def axes(self) -> np.ndarray:
        """Rows: the image's right, its down, and forwards."""
        pan, tilt, roll = np.radians([self.pan_deg, self.tilt_deg, self.roll_deg])
        forward = np.array([np.cos(pan) * np.cos(tilt), np.sin(pan) * np.cos(tilt), np.sin(tilt)])
        right = np.array([np.sin(pan), -np.cos(pan), 0.0])
        down = np.cross(forward, right)
        cos, sin = np.cos(roll), np.sin(roll)
        return np.array([cos * right + sin * down, cos * down - sin * right, forward])

    def ray(self, column: np.ndarray | float, row: np.ndarray | float) -> np.ndarray:
        """[..., 3] through the middle of a pixel. Times a depth, it reaches the point seen there."""
        x, y = (column + 0.5 - self.width / 2) / self.focal_px, (row + 0.5 - self.height / 2) / self.focal_px
        return np.stack([x, y, np.ones_like(x)], axis=-1) @ self.axes

    def bounds(self, corners_m: np.ndarray) -> np.ndarray:
        """[thing, corner, 3] from the camera gives [thing, (left, top, right, bottom)] in pixels."""
        local_m, size = corners_m @ self.axes.T, np.array([self.width, self.height])
        pixels = local_m[..., :2] / np.maximum(local_m[..., 2:], 1e-6) * self.focal_px + size / 2
        return (
            np.clip([pixels.min(axis=1), pixels.max(axis=1) + 1], 0, size)
            .swapaxes(0, 1)
            .reshape(-1, 4)
            .astype(int)
        )

    @functools.cached_property
    def rays(self) -> np.ndarray:
        """[row, column, 3]"""
        return self.ray(*np.meshgrid(np.arange(self.width), np.arange(self.height))).astype(np.float32)


class Image(NamedTuple):
    colour: np.ndarray  # [row, column, 3], from 0 to 1
    depth_m: np.ndarray  # along the camera's axis; NaN where there is none
