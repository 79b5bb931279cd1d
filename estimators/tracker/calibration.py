"""Fitting the error model to rows whose positions were estimated from those same rows."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from estimators.tracker import error_model as em
from estimators.tracker import likelihood as lk
from estimators.tracker.error_model import ErrorModel, layers_from
from estimators.tracker.rows import Rows
from estimators.tracker.settings import Settings
from twin.jit import fast_kernel

# How firmly each linear value keeps to its prior, as a share of the setting.
_FIRMNESS = {em.LOG_CORE: 1.0, em.BIAS_M: 0.4, em.TAIL_LOGIT: 0.25, em.LOG_TAIL: 0.25, em.HEARD_LOGIT: 0.25}


def place_worth(ap: np.ndarray, local_m: np.ndarray, place_m: float) -> np.ndarray:
    """Errors repeat at one place, so all of an AP's rows in one square count as one."""
    squares = np.floor((local_m - local_m[0]) / place_m + 0.5).astype(np.int64) % 4096
    _, index, count = np.unique(
        (ap * 4096 + squares[:, 0]) * 4096 + squares[:, 1], return_inverse=True, return_counts=True
    )
    return 1 / count[index]


@fast_kernel
def _profile_out_positions(
    epoch: np.ndarray,
    ap: np.ndarray,
    direction: np.ndarray,
    weight: np.ndarray,
    slope: np.ndarray,
    worth: np.ndarray,
    aps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What estimating each epoch's position takes from the offsets' curvature and slope, and each row's leverage."""
    curvature, pull, leverage = np.zeros((aps, aps)), np.zeros(aps), np.zeros(len(ap))
    first = 0
    while first < len(ap):
        end, xx, xy, yy, gx, gy, share = first, 0.3, 0.0, 0.3, 0.0, 0.0, 0.0
        while end < len(ap) and epoch[end] == epoch[first]:
            ux, uy = direction[end, 0], direction[end, 1]
            xx, xy, yy = xx + weight[end] * ux * ux, xy + weight[end] * ux * uy, yy + weight[end] * uy * uy
            gx, gy, share, end = gx + slope[end] * ux, gy + slope[end] * uy, share + worth[end], end + 1
        share, scale = share / (end - first), 1 / (xx * yy - xy * xy)
        for a in range(first, end):
            vx = (yy * direction[a, 0] - xy * direction[a, 1]) * scale * weight[a]
            vy = (xx * direction[a, 1] - xy * direction[a, 0]) * scale * weight[a]
            leverage[a] = vx * direction[a, 0] + vy * direction[a, 1]
            pull[ap[a]] += share * (slope[a] - vx * gx - vy * gy)
            curvature[ap[a], ap[a]] += share * weight[a]
            for b in range(first, end):
                curvature[ap[a], ap[b]] -= share * weight[b] * (vx * direction[b, 0] + vy * direction[b, 1])
        first = end
    return curvature, pull, leverage


class Fit:
    """One pass over placed rows. The prior is the model that the fit is drawn back to."""

    def __init__(
        self,
        model: ErrorModel,
        prior: ErrorModel,
        rows: Rows,
        local_m: np.ndarray,
        settings: Settings,
        place_m: float,
    ) -> None:
        if np.isnan(model.typical_signs).any():
            known = [signs[~np.isnan(signs)] for signs in rows.signs]
            typical = [np.median(signs) if len(signs) else np.nan for signs in known]
            model = replace(
                model, typical_signs=np.where(np.isnan(model.typical_signs), typical, model.typical_signs)
            )
        self.model, self.prior, self.settings = model, prior, settings
        self.ap, self.local_m, self.rssi_dbm = rows.ap, local_m, rows.rssi_dbm
        self.worth = place_worth(rows.ap, local_m, place_m)
        distance_m, self.direction = model.places.ranges_from(rows.ap, local_m)
        self.features = model.features(rows, local_m, distance_m)
        self.heard = ~np.isnan(rows.range_m)
        self.raw_m = np.where(self.heard, rows.range_m - distance_m, 0.0)
        # Ranges that come one by one share their position with the neighbours in time.
        self.group = rows.epoch if len(rows.ap) >= 3 * len(rows) else np.arange(len(rows.ap)) // 6
        self.lone = np.isinf(rows.step_s).mean() > 0.5
        self.stretch = np.ones(len(rows.ap))
        self.explain()

    def explain(self) -> None:
        self.linear = self.model.linear(self.features, self.ap, self.local_m)
        self.terms = layers_from(self.linear, self.model.white_m)
        self.error_m = (self.raw_m - self.terms[lk.BIAS]) * self.stretch
        self.slope, self.weight, self.in_core, self.in_tail = (
            lk.explain_all(self.error_m, self.terms) * self.heard
        )

    def fit_offsets(self) -> None:
        aps = len(self.model.offset_m)
        curvature, pull, leverage = _profile_out_positions(
            self.group, self.ap, self.direction, self.weight, self.slope, self.worth, aps
        )
        self.stretch = 1 / np.sqrt(1 - 0.8 * leverage)  # a fitted position hides part of each error
        # The positions would move to take up the step, so the errors stay as they were.
        self.raw_m = self.raw_m + self._step_offsets(curvature, pull)[self.ap]

    def _step_offsets(self, curvature: np.ndarray, pull: np.ndarray) -> np.ndarray:
        change_m = self.model.offset_m - self.prior.offset_m
        common_m = np.median(change_m)
        # Most devices are alike and a few are far off, so the prior widens for those that stray.
        own_m2 = (3 * self.settings.ap_offset_m**2 + (change_m - common_m) ** 2) / 4
        precision = np.linalg.inv(np.diag(own_m2) + (3 * self.settings.common_offset_m**2 + common_m**2) / 4)
        step_m = np.clip(np.linalg.solve(curvature + precision, pull - precision @ change_m), -1, 1)
        self.model = replace(self.model, offset_m=self.model.offset_m + step_m)
        return step_m

    def _scores(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each linear value, the log-likelihood's slope and curvature at each row."""
        terms = self.terms
        z2, t2 = (
            (self.error_m / terms[lk.CORE]) ** 2,
            ((self.error_m - terms[lk.TAIL_CENTRE]) / terms[lk.TAIL]) ** 2,
        )
        explained, hearing = self.in_core + self.in_tail, expit(self.linear[em.HEARD_LOGIT])
        return {
            em.LOG_CORE: (self.in_core * (8 * z2 / (7 + z2) - 1), 1.4 * self.in_core),
            em.TAIL_LOGIT: (
                self.in_tail - terms[lk.SHARE] * explained,
                (terms[lk.SHARE] * (1 - terms[lk.SHARE]) + 0.02) * explained,
            ),
            em.LOG_TAIL: (self.in_tail * (4 * t2 / (3 + t2) - 1), self.in_tail),
            em.BIAS_M: (self.slope, self.weight),
            em.HEARD_LOGIT: (self.heard - hearing, hearing * (1 - hearing) + 0.02),
        }

    def fit_shape(self) -> None:
        """A step of Fisher scoring on the coefficients."""
        coefficients, features = self.model.coefficients.copy(), self.features
        for index, (slope, curvature) in self._scores().items():
            used = slice(1 if index == em.BIAS_M else 0, 3 if index in (em.LOG_TAIL, em.HEARD_LOGIT) else 6)
            if self.model.white_share > 0.5:  # the signs come from the range, and so would explain its noise
                used = slice(used.start, 3)
            if self.prior.surveyed and self.lone:  # too loosely placed to better the survey's slopes
                used = slice(used.start, 1)
            change = (coefficients - self.prior.coefficients)[index, used]
            stiffness = self.settings.model_stiffness * _FIRMNESS[index] / (1 + change**2)
            normal = (features[used] * (curvature * self.worth)) @ features[used].T + np.diag(stiffness)
            coefficients[index, used] += np.clip(
                np.linalg.solve(normal, features[used] @ (slope * self.worth) - stiffness * change), -1, 1
            )
        if self.prior.surveyed:
            # A position can always be found that suits the maps, so only truth shows that errors are smaller.
            spreads = [em.LOG_CORE, em.TAIL_LOGIT, em.LOG_TAIL]
            coefficients[spreads, 0] = np.maximum(
                coefficients[spreads, 0], self.prior.coefficients[spreads, 0]
            )
        self.model = replace(self.model, coefficients=coefficients)

    def fit_rssi(self) -> None:
        """A path-loss law with a gain for each AP. A survey's own is kept, but for the terminal's gain."""
        model, known = self.model, ~np.isnan(self.rssi_dbm)
        worth, ap, features = self.worth[known], self.ap[known], self.features[:3, known]
        if worth.sum() < 10:
            return
        residual_db = (self.rssi_dbm - self.linear[em.RSSI_DBM])[known]
        coefficients = model.coefficients.copy()
        if model.surveyed:
            coefficients[em.RSSI_DBM, 0] += worth @ residual_db / worth.sum()
            self.model = replace(model, coefficients=coefficients)
            return
        residual_db += model.rssi_offset_db[ap]
        step = np.linalg.solve(
            (features * worth) @ features.T + np.diag([0, 3, 3]), features @ (worth * residual_db)
        )
        coefficients[em.RSSI_DBM, :3] += step
        residual_db -= step @ features
        aps = len(model.offset_m)
        offset_db = np.bincount(ap, worth * residual_db, aps) / (np.bincount(ap, worth, aps) + 3)
        spread_db = np.sqrt((worth @ (residual_db - offset_db[ap]) ** 2 + 5 * 6.0**2) / (worth.sum() + 5))
        self.model = replace(
            model, coefficients=coefficients, rssi_offset_db=offset_db, rssi_spread_db=spread_db
        )

    def _blurred(self, values: np.ndarray, reach_m: float) -> np.ndarray:
        """[AP, y, x]: the sum of the rows' values, each fading with distance from 1 at its own place."""
        places = self.model.places
        i, j = np.clip(
            np.rint(self.local_m / places.cell_m).astype(int), 0, np.array(places.shape[::-1]) - 1
        ).T
        cell = (self.ap * places.shape[0] + j) * places.shape[1] + i
        sums = np.bincount(cell, values * self.worth, places.distance_m.size).reshape(places.distance_m.shape)
        reach = reach_m / places.cell_m
        return gaussian_filter(sums.astype(np.float32), reach, mode="constant", truncate=2.5, axes=(1, 2)) * (
            2 * np.pi * reach**2
        )

    def _maps(self) -> np.ndarray:
        maps = self.model.maps
        return (
            np.zeros((em.MAPS, *self.model.places.distance_m.shape), np.float32)
            if maps is None
            else maps.copy()
        )

    def fit_local_shape(self, indices: tuple[int, ...], reach_m: float) -> None:
        """The same step for each AP at each place, from the rows nearby."""
        maps, scores = self._maps(), self._scores()
        for index in indices:
            slope, curvature = scores[index]
            firmness = self.settings.map_stiffness * (0.25 if index in (em.TAIL_LOGIT, em.HEARD_LOGIT) else 2)
            maps[index] += self._blurred(slope, reach_m) / (self._blurred(curvature, reach_m) + firmness)
        self.model = replace(self.model, maps=maps)
