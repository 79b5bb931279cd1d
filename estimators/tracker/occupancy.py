"""Where people go: the plan's walkable space, and the paths that a survey took."""

import numpy as np
from scipy.spatial import cKDTree

from estimators.tracker.places import Places

_WIDTHS_M = (0.15, 0.4, 1.2)
_FIRST_SHARES = (0.75, 0.16, 0.07, 0.02)  # of time near the survey at each width, and anywhere
_AXIS = np.linspace(-2.6, 2.6, 11)
_POINTS = np.stack(np.meshgrid(_AXIS, _AXIS), axis=-1).reshape(-1, 2)
_POINTS = _POINTS[np.hypot(*_POINTS.T) < 2.9]
_WEIGHTS = np.exp(-(_POINTS**2).sum(axis=1) / 2)
_BLOCK = 4096


def _joined(surveyed_m: np.ndarray) -> np.ndarray:
    """With points on the way to each one's neighbours, since a survey of spots stands for the ground between."""
    spots_m = np.unique((surveyed_m * 20).round(), axis=0) / 20
    apart_m, near = cKDTree(spots_m).query(spots_m, range(2, 12), distance_upper_bound=3)
    spot, rank = np.nonzero(np.isfinite(apart_m) & (apart_m > 2 * _WIDTHS_M[0]))
    start_m, end_m = spots_m[spot], spots_m[near[spot, rank]]
    return np.vstack([spots_m, *(start_m + share * (end_m - start_m) for share in (1 / 6, 1 / 3, 1 / 2))])


class Occupancy:
    """A mixture of densities over the grid. How closely a walk keeps to the survey is learned from the walk."""

    def __init__(self, places: Places, surveyed_m: np.ndarray | None = None) -> None:
        self._places = places
        parts, self.first_shares = [places.walkable], np.ones(1)
        if surveyed_m is not None:
            away_m = cKDTree(_joined(surveyed_m)).query(places.centres_m, distance_upper_bound=8)[0]
            near = [np.exp(-0.5 * (away_m / max(width_m, places.cell_m / 2)) ** 2) for width_m in _WIDTHS_M]
            parts, self.first_shares = (
                [each * places.walkable + 1e-9 for each in near] + parts,
                np.array(_FIRST_SHARES),
            )
        self._parts = np.array([part / part.sum() for part in parts], np.float32)[:, None]
        self._is_flat = bool(np.ptp(self._parts) == 0)

    def log_density(self, shares: np.ndarray) -> np.ndarray:
        return np.log(np.tensordot(shares, self._parts[:, 0], 1))

    def _probe(self, mean_m: np.ndarray, covariance_m2: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each Gaussian's square root, and its points' weights [part, epoch, point] under each part."""
        root = np.linalg.cholesky(covariance_m2)
        points_m = (mean_m[:, None] + _POINTS @ root.transpose(0, 2, 1)).reshape(-1, 2)
        values = self._places.sample(self._parts, np.zeros(len(points_m), np.int64), points_m)
        return root, values.reshape(len(self._parts), len(mean_m), -1) * _WEIGHTS

    def fit_shares(self, mean_m: np.ndarray, covariance_m2: np.ndarray, worth: np.ndarray) -> np.ndarray:
        shares = self.first_shares
        if len(shares) > 1:
            some = slice(None, None, len(worth) // _BLOCK + 1)
            overlap = self._probe(mean_m[some], covariance_m2[some])[1].sum(axis=2)
            for _ in range(60):
                counts = (shares[:, None] * overlap / (shares @ overlap)) @ worth[some] + self.first_shares
                shares = counts / counts.sum()
        return shares

    def restrict(self, mean_m: np.ndarray, covariance_m2: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The mean of each Gaussian times the occupancy."""
        if self._is_flat:
            return mean_m
        moved_m = mean_m.copy()
        for first in range(0, len(mean_m), _BLOCK):
            block = slice(first, first + _BLOCK)
            root, weights = self._probe(mean_m[block], covariance_m2[block])
            weights = np.tensordot(shares, weights, 1)
            moved_m[block] += (root @ (weights @ _POINTS / weights.sum(axis=1, keepdims=True))[..., None])[
                ..., 0
            ]
        return moved_m
