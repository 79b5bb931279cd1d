"""Made-up textures for the materials. Each draw differs in colour and in detail, as buildings do."""

from collections.abc import Callable

import numpy as np
from scipy import fft

TILE_M = 2.4
TEXELS = 256
_ROW, _COLUMN = np.mgrid[:TEXELS, :TEXELS] / TEXELS

Rng = np.random.Generator


def _noise(rng: Rng, across_m: float, up_m: float | None = None) -> np.ndarray:
    """Of unit spread, smooth over the given lengths, and seamless when tiled."""
    up, across = fft.fftfreq(TEXELS, TILE_M / TEXELS)[:, None], fft.rfftfreq(TEXELS, TILE_M / TEXELS)
    shape = 1 / (1 + (2 * np.pi) ** 2 * ((across * across_m) ** 2 + (up * (up_m or across_m)) ** 2))
    field = fft.irfft2(fft.rfft2(rng.standard_normal((TEXELS, TEXELS))) * shape)
    return (field - field.mean()) / field.std()


def _joints(position: np.ndarray, count: int, width_m: float) -> np.ndarray:
    return (position * count % 1) * TILE_M / count < width_m


def _brick(rng: Rng) -> np.ndarray:
    column = _COLUMN + np.floor(_ROW * 24) % 2 / 16
    mortar = _joints(_ROW, 24, 0.018) | _joints(column, 8, 0.018)
    return np.where(mortar, 1.6, 1 + 0.15 * _noise(rng, 0.1, 0.04))


def _ceiling_board(rng: Rng) -> np.ndarray:
    return 1 + 0.05 * _noise(rng, 0.004) - 0.4 * (_joints(_ROW, 4, 0.035) | _joints(_COLUMN, 4, 0.035))


# A typical colour, and the brightness over a tile.
_LOOKS: dict[str, tuple[tuple[float, float, float], Callable[[Rng], np.ndarray]]] = {
    "concrete": ((0.56, 0.55, 0.53), lambda rng: 1 + 0.1 * _noise(rng, 0.08) + 0.06 * _noise(rng, 0.006)),
    "brick": ((0.52, 0.28, 0.2), _brick),
    "plasterboard": ((0.82, 0.8, 0.75), lambda rng: 1 + 0.012 * _noise(rng, 0.3)),
    "wood": (
        (0.6, 0.42, 0.24),
        lambda rng: 1 + 0.13 * _noise(rng, 0.5, 0.012) - 0.25 * _joints(_ROW, 12, 0.01),
    ),
    "glass": (
        (0.62, 0.76, 0.86),
        lambda rng: 1 + 0.12 * np.tanh(2 * _noise(rng, 0.25, 0.8)) - 0.65 * _joints(_COLUMN, 2, 0.05),
    ),
    "ceiling_board": ((0.86, 0.86, 0.84), _ceiling_board),
    "metal": (
        (0.48, 0.52, 0.57),
        lambda rng: 1 + 0.04 * _noise(rng, 0.01, 1) + 0.15 * np.sin(24 * np.pi * _COLUMN),
    ),
    "carpet": ((0.27, 0.31, 0.42), lambda rng: 1 + 0.3 * _noise(rng, 0.012)),
    "linoleum": ((0.44, 0.52, 0.44), lambda rng: 1 + 0.07 * _noise(rng, 0.12, 0.03)),
    "fabric": ((0.45, 0.36, 0.5), lambda rng: 1 + 0.22 * _noise(rng, 0.04, 2)),
}


def texture(material: str, rng: Rng) -> np.ndarray:
    """[level, row, column, 3]. Each level is blurred twice as much as the last, for distant surfaces."""
    colour, pattern = _LOOKS[material]
    tint = np.array(colour) * rng.uniform(0.85, 1.1) * rng.uniform(0.94, 1.06, 3)
    levels = [pattern(rng)]
    for step in (1, 2, 4, 8, 16):
        across = (levels[-1] + np.roll(levels[-1], step, 1)) / 2
        levels.append((across + np.roll(across, step, 0)) / 2)
    return np.clip(np.multiply.outer(np.array(levels, np.float32), tint.astype(np.float32)), 0, 1)
