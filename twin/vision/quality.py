"""How far an image can be trusted."""

from typing import NamedTuple

import numpy as np

_EDGE_SHARE = 0.01
_USELESS_NOISE = 0.15  # as a share of the brightness


class Quality(NamedTuple):
    """Each from 0 to 1."""

    sharpness: float
    exposure: float
    cleanness: float

    @property
    def score(self) -> float:
        return sum(self) / len(self)


def _strongest(values: np.ndarray) -> float:
    count = max(int(_EDGE_SHARE * values.size), 1)
    return float(np.partition(np.abs(values), -count, axis=None)[-count:].mean())


def image_quality(colour: np.ndarray) -> Quality:
    grey = colour @ np.array([0.3, 0.59, 0.11], np.float32)
    mean = float(grey.mean())
    # This mask cancels edges and slopes, and leaves six times the noise (Immerkær, 1996).
    noise = float(np.median(np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1)[::2, ::2]))) / (6 * 0.6745)
    # A sharp edge rises as far in one pixel as in four, and a blurred one a quarter as far.
    step, rise = (
        max(_strongest(grey[gap:] - grey[:-gap]), _strongest(grey[:, gap:] - grey[:, :-gap]))
        for gap in (1, 4)
    )
    steepness = (step**2 - 16 * noise**2) / max(rise**2 - 16 * noise**2, 1e-6)
    sharpness = (max(steepness, 0) ** 0.5 - 0.25) / 0.5
    exposure = float(np.mean((grey > 0.03) & (grey < 0.97))) * min(mean / 0.3, (1 - mean) / 0.2, 1)
    cleanness = 1 - noise / max(mean, 1e-3) / _USELESS_NOISE
    return Quality(*np.clip([sharpness, exposure, cleanness], 0, 1).tolist())
