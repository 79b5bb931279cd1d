"""Each AP's offset, and whether it hangs where the site says."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

_FEWEST_PLACES = 12
_MOST_PLACES = 600
_LEAST_SHIFT_M = 1.0
_OFFSET_SPREAD_M = 0.7  # about the APs' common offset; heavy-tailed, since some are metres out
_EVIDENCE = 12.0, 0.2  # the log likelihood that a new position must gain: in all, and for each place


class Placement(NamedTuple):
    offset_m: float
    found_m: np.ndarray | None  # [x, y, z], if the ranges put the AP somewhere else


class ApFit:
    """A range is right to within clutter, or else too long. The further and more obstructed, the likelier that is."""

    def __init__(
        self, position_m: np.ndarray, places_m: np.ndarray, error_m: np.ndarray, loss_db: np.ndarray
    ) -> None:
        every = slice(None, None, len(error_m) // _MOST_PLACES + 1)
        self._position_m, self._places_m = position_m, places_m[every]
        self._range_m = error_m[every] + self._distances_m(position_m[:2])
        self._walls = np.minimum(loss_db[every], 30) / 10

    def _distances_m(self, xy_m: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self._places_m - np.r_[xy_m, self._position_m[2]], axis=1)

    def _surprise(
        self, xy_m: np.ndarray, offsets_m: np.ndarray, common_m: float | None, walls: np.ndarray | float
    ) -> np.ndarray:
        """The negative log likelihood of each offset."""
        distance_m = self._distances_m(xy_m)
        reach_m = np.clip(self._range_m - np.min(self._range_m), 0, 60)
        late = expit(-1.5 + reach_m / 12 + 1.2 * walls)
        core_m, tail_m = 0.6 + 0.015 * reach_m, 1.0 + 0.12 * reach_m + 0.5 * walls
        excess_m = self._range_m - distance_m - offsets_m[:, None]
        density = (1 - late) * np.exp(-0.5 * (excess_m / core_m) ** 2) / (2.507 * core_m)
        density += late * expit(2 * excess_m / core_m) * tail_m / (tail_m + np.maximum(excess_m, 0)) ** 2
        prior = 0 if common_m is None else 4 * np.log1p(((offsets_m - common_m) / _OFFSET_SPREAD_M) ** 2 / 3)
        return prior - np.log(density + 3e-4).sum(axis=1)

    def offset_m(self, common_m: float | None = None) -> float:
        error_m = self._range_m - self._distances_m(self._position_m[:2])
        offsets_m = np.quantile(error_m, 0.2) + np.arange(-4, 4, 0.04)
        return float(
            offsets_m[self._surprise(self._position_m[:2], offsets_m, common_m, self._walls).argmin()]
        )

    def placement(self, common_m: float) -> Placement:
        here_m, offset_m = self._position_m[:2], self.offset_m(common_m)
        if len(self._range_m) < _FEWEST_PLACES:
            return Placement(offset_m, None)

        def surprise(guess: np.ndarray) -> float:
            """The plan's walls are left out, since they are only known for the stated position."""
            return float(self._surprise(guess[:2], guess[2:], common_m, 0.5)[0])

        nearest_m = self._places_m[self._range_m.argmin(), :2]
        ring_m = max(self._range_m.min() - common_m, 1) * np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
        starts = [np.r_[xy_m, common_m] for xy_m in (here_m, *(nearest_m + ring_m))]
        best = min(
            (
                minimize(
                    surprise,
                    start,
                    method="Nelder-Mead",
                    options={"initial_simplex": start + np.eye(4, 3), "xatol": 0.02, "fatol": 0.05},
                )
                for start in starts
            ),
            key=lambda result: result.fun,
        )
        gain = self._surprise(here_m, offset_m + np.arange(-2, 2, 0.05), common_m, 0.5).min() - best.fun
        if (
            gain < _EVIDENCE[0] + _EVIDENCE[1] * len(self._range_m)
            or np.hypot(*(best.x[:2] - here_m)) < _LEAST_SHIFT_M
        ):
            return Placement(offset_m, None)
        return Placement(float(best.x[2]), np.r_[best.x[:2], self._position_m[2]].round(2))
