"""Random fields that belong to a place: the bias and shadowing that no plan explains."""

import math

import numpy as np

from twin.jit import fast_kernel
from twin.seeds import stream
from twin.world.reality import Clutter

_WAVES = 64


@fast_kernel
def _sum_waves(waves: np.ndarray, points_m: np.ndarray) -> np.ndarray:
    total = np.zeros(len(points_m))
    for p in range(len(points_m)):
        for w in range(len(waves)):
            total[p] += math.cos(waves[w, 0] * points_m[p, 0] + waves[w, 1] * points_m[p, 1] + waves[w, 2])
    return total * math.sqrt(2 / len(waves))


class RandomField:
    """Zero mean and unit variance. Places `correlation_m` apart correlate at about 1/e (Matérn 3/2)."""

    def __init__(self, rng: np.random.Generator, correlation_m: float) -> None:
        wavenumbers = (
            rng.normal(size=(_WAVES, 2)) / np.sqrt(rng.chisquare(3, (_WAVES, 1))) * 2.146 / correlation_m
        )
        self._waves = np.column_stack([wavenumbers, rng.uniform(0, 2 * np.pi, _WAVES)])

    def __call__(self, points_m: np.ndarray) -> np.ndarray:
        return _sum_waves(self._waves, np.ascontiguousarray(points_m))


class ClutterField:
    """One AP's clutter. It follows from the seed and the AP's id alone."""

    def __init__(self, clutter: Clutter, seed: int, ap: str) -> None:
        rng = stream(seed, "clutter", ap)
        self._clutter = clutter
        self._near, self._shadow = (
            RandomField(rng, clutter.correlation_m),
            RandomField(rng, clutter.correlation_m),
        )
        self._far = RandomField(rng, clutter.obstructed_correlation_m)

    def bias_m(self, points_m: np.ndarray, direct_loss_db: np.ndarray) -> np.ndarray:
        clutter, skew = self._clutter, max(self._clutter.skew, 1e-6)
        near = np.expm1(skew * self._near(points_m)) / np.sqrt(np.exp(skew**2) * np.expm1(skew**2))
        far = np.exp(0.6 * self._far(points_m) - 0.18)  # lognormal with mean 1
        return clutter.spread_m * near + clutter.obstructed_m * np.minimum(direct_loss_db, 40) / 10 * far

    def shadowing_db(self, points_m: np.ndarray) -> np.ndarray:
        return self._clutter.shadowing_db * self._shadow(points_m)
