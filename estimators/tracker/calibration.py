"""Fitting the error model to rows whose positions are known, or estimated."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from estimators.tracker import error_model as em
from estimators.tracker import likelihood as lk
from estimators.tracker.error_model import ErrorModel, layers_from
from estimators.tracker.kriging import fit_covariance, krige, pool
from estimators.tracker.rows import Rows
from estimators.tracker.settings import Settings
from twin.jit import fast_kernel

_MOST_ROWS = 6000  # more add nothing to a fit of so few numbers


@dataclass(frozen=True)
class Placed:
    """Rows with a position each."""

    rows: Rows
    local_m: np.ndarray
    worth: np.ndarray  # each row's share of an independent sample
    surveyed: bool

    def geometry(self, model: ErrorModel) -> tuple[np.ndarray, np.ndarray]:
        """The distances, and their gradients [row, 2]."""
        ap_m = model.places.ap_m[self.rows.ap]
        away_m = self.local_m - ap_m[:, :2]
        distance_m = np.sqrt(away_m[:, 0] ** 2 + away_m[:, 1] ** 2 + ap_m[:, 2] ** 2 + 1e-12)
        return distance_m, away_m / distance_m[:, None]


def place_worth(ap: np.ndarray, local_m: np.ndarray, place_m: float) -> np.ndarray:
    """Errors repeat at one place, so all of an AP's rows in one square count as one."""
    squares = np.floor((local_m - local_m[0]) / place_m + 0.5).astype(np.int64) % 4096
    _, index, count = np.unique((ap * 4096 + squares[:, 0]) * 4096 + squares[:, 1], return_inverse=True, return_counts=True)
    return 1 / count[index]


@fast_kernel
def _profile_out_positions(
    epoch: np.ndarray, ap: np.ndarray, direction: np.ndarray, weight: np.ndarray, slope: np.ndarray, worth: np.ndarray, aps: int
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

    def __init__(self, model: ErrorModel, prior: ErrorModel, placed: Placed, settings: Settings, most_rows: float = _MOST_ROWS) -> None:
        rows = placed.rows
        if np.isnan(model.typical_signs).any():
            known = [signs[~np.isnan(signs)] for signs in rows.signs]
            typical = [np.median(signs) if len(signs) else np.nan for signs in known]
            model = replace(model, typical_signs=np.where(np.isnan(model.typical_signs), typical, model.typical_signs))
        self.model, self.prior, self.settings, self.surveyed = model, prior, settings, placed.surveyed
        self.ap, self.local_m, self.worth, self.rssi_dbm = rows.ap, placed.local_m, placed.worth, rows.rssi_dbm
        distance_m, self.direction = placed.geometry(model)
        self.features = model.features(rows, placed.local_m, distance_m)
        self.heard = ~np.isnan(rows.range_m)
        self.raw_m = np.where(self.heard, rows.range_m - distance_m, 0.0)
        # Ranges that come one by one share their position with the neighbours in time.
        self.group = rows.epoch if len(rows.ap) >= 3 * len(rows) else np.arange(len(rows.ap)) // 6
        self.stretch = np.ones(len(rows.ap))
        self.explain()

    def explain(self) -> None:
        self.linear = self.model.linear(self.features, self.ap, self.local_m)
        self.terms = layers_from(self.linear)
        self.error_m = (self.raw_m - self.terms[lk.BIAS]) * self.stretch
        self.slope, self.weight, self.in_core, self.in_tail = lk.explain_all(self.error_m, self.terms) * self.heard

    def fit_offsets(self) -> None:
        aps, settings = len(self.model.offset_m), self.settings
        if self.surveyed:
            curvature, pull = np.diag(np.bincount(self.ap, self.weight * self.worth, aps)), np.bincount(self.ap, self.slope * self.worth, aps)
        else:
            curvature, pull, leverage = _profile_out_positions(self.group, self.ap, self.direction, self.weight, self.slope, self.worth, aps)
            self.stretch = 1 / np.sqrt(1 - 0.8 * leverage)  # a fitted position hides part of each error
        change_m = self.model.offset_m - self.prior.offset_m
        common_m = np.median(change_m)
        # Most devices are alike and a few are far off, so the prior widens for those that stray.
        own_m2 = (3 * settings.ap_offset_m**2 + (change_m - common_m) ** 2) / 4
        precision = np.linalg.inv(np.diag(own_m2) + (3 * settings.common_offset_m**2 + common_m**2) / 4)
        step_m = np.linalg.solve(curvature + precision, pull - precision @ change_m)
        self.model = replace(self.model, offset_m=self.model.offset_m + np.clip(step_m, -1, 1))
        self.raw_m = self.raw_m if self.surveyed else self.raw_m + np.clip(step_m, -1, 1)[self.ap]

    def _scores(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each linear value, the log-likelihood's slope and curvature at each row."""
        terms = self.terms
        z2, t2 = (self.error_m / terms[lk.CORE]) ** 2, ((self.error_m - terms[lk.TAIL_CENTRE]) / terms[lk.TAIL]) ** 2
        explained, hearing = self.in_core + self.in_tail, expit(self.linear[em.HEARD_LOGIT])
        return {
            em.LOG_CORE: (self.in_core * (8 * z2 / (7 + z2) - 1), 1.4 * self.in_core),
            em.TAIL_LOGIT: (self.in_tail - terms[lk.SHARE] * explained, (terms[lk.SHARE] * (1 - terms[lk.SHARE]) + 0.02) * explained),
            em.LOG_TAIL: (self.in_tail * (4 * t2 / (3 + t2) - 1), self.in_tail),
            em.HEARD_LOGIT: (self.heard - hearing, hearing * (1 - hearing) + 0.02),
        }

    def fit_shape(self) -> None:
        """A step of Fisher scoring on the coefficients."""
        coefficients, features = self.model.coefficients.copy(), self.features
        for index, (slope, curvature) in self._scores().items():
            used = slice(6 if index in (em.LOG_CORE, em.TAIL_LOGIT) else 3)
            change = (coefficients - self.prior.coefficients)[index, used]
            stiffness = self.settings.model_stiffness * (1 if index == em.LOG_CORE else 0.25) / (1 + change**2)
            normal = (features[used] * (curvature * self.worth)) @ features[used].T + np.diag(stiffness)
            coefficients[index, used] += np.clip(np.linalg.solve(normal, features[used] @ (slope * self.worth) - stiffness * change), -1, 1)
        self.model = replace(self.model, coefficients=coefficients)

    def fit_rssi(self) -> None:
        """A path-loss law with a gain for each AP. A survey's own is kept, but for the terminal's gain."""
        model, known = self.model, ~np.isnan(self.rssi_dbm)
        worth, ap, features = self.worth[known], self.ap[known], self.features[:3, known]
        if worth.sum() < 10:
            return
        residual_db = (self.rssi_dbm - self.linear[em.RSSI_DBM])[known]
        coefficients = model.coefficients.copy()
        if self.prior.maps is not None:
            coefficients[em.RSSI_DBM, 0] += worth @ residual_db / worth.sum()
            self.model = replace(model, coefficients=coefficients)
            return
        residual_db += model.rssi_offset_db[ap]
        step = np.linalg.solve((features * worth) @ features.T + np.diag([0, 3, 3]), features @ (worth * residual_db))
        coefficients[em.RSSI_DBM, :3] += step
        residual_db -= step @ features
        aps = len(model.offset_m)
        offset_db = np.bincount(ap, worth * residual_db, aps) / (np.bincount(ap, worth, aps) + 3)
        spread_db = np.sqrt((worth @ (residual_db - offset_db[ap]) ** 2 + 5 * 6.0**2) / (worth.sum() + 5))
        self.model = replace(model, coefficients=coefficients, rssi_offset_db=offset_db, rssi_spread_db=spread_db)

    def _blurred(self, values: np.ndarray, reach_m: float) -> np.ndarray:
        """[AP, y, x]: the sum of the rows' values, each fading with distance from 1 at its own place."""
        places = self.model.places
        i, j = np.clip(np.rint(self.local_m / places.cell_m).astype(int), 0, np.array(places.shape[::-1]) - 1).T
        cell = (self.ap * places.shape[0] + j) * places.shape[1] + i
        sums = np.bincount(cell, values * self.worth, places.distance_m.size).reshape(places.distance_m.shape)
        reach = reach_m / places.cell_m
        return gaussian_filter(sums.astype(np.float32), reach, mode="constant", truncate=2.5, axes=(1, 2)) * (2 * np.pi * reach**2)

    def _maps(self) -> np.ndarray:
        maps = self.model.maps
        return np.zeros((em.MAPS, *self.model.places.distance_m.shape), np.float32) if maps is None else maps.copy()

    def fit_local_shape(self, indices: tuple[int, ...], reach_m: float, stiffness: float) -> None:
        """The same step for each AP at each place, from the rows nearby."""
        maps, scores = self._maps(), self._scores()
        for index in indices:
            slope, curvature = scores[index]
            firmness = stiffness * (0.25 if index in (em.TAIL_LOGIT, em.HEARD_LOGIT) else 2)
            maps[index] += self._blurred(slope, reach_m) / (self._blurred(curvature, reach_m) + firmness)
        self.model = replace(self.model, maps=maps)

    def _krige(self, values: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """Means and variances [AP, y, x], and the variance far from the survey."""
        order = np.argsort(self.ap, kind="stable")
        groups = np.split(order, np.searchsorted(self.ap[order], np.arange(1, len(self.model.offset_m))))
        fields = [pool(self.local_m[group], values[group], weights[group]) for group in groups]
        covariance = fit_covariance(fields)
        mean, variance = np.swapaxes([krige(self.model.places, bins, covariance) for bins in fields], 0, 1)
        return mean, variance, covariance.total

    def fit_bias_map(self, plain: ErrorModel) -> None:
        """`plain` is the model with no bias map, whose core sets the scale of the field."""
        linear, maps = plain.linear(self.features, self.ap, self.local_m), self._maps()
        core_m = np.exp(linear[em.LOG_CORE])
        mean, variance, total = self._krige((self.raw_m - linear[em.BIAS_M]) / core_m, self.in_core)
        maps[em.BIAS_M] = mean * np.exp(plain.linear_on_grid[em.LOG_CORE])
        maps[em.LOG_CORE] = 0.5 * np.log(variance / total)
        self.model = replace(self.model, maps=maps)

    def fit_tail_map(self) -> None:
        """Where an echo is timed again and again, the tail has a centre of its own."""
        maps = self._maps()
        excess = np.log(np.maximum(self.error_m, 0.05)) - self.linear[em.LOG_TAIL]
        mean, variance, total = self._krige(excess, self.in_tail)
        known, typical = 1 - variance / total, np.exp(self.model.linear_on_grid[em.LOG_TAIL] + mean)
        maps[em.TAIL_CENTRE] = np.minimum(2 * known, 1) * typical
        maps[em.LOG_TAIL] += mean + np.log(1 - np.minimum(2 * known, 1) * (1 - np.minimum(0.8 * np.sqrt(variance), 1)))
        self.model = replace(self.model, maps=maps)

    def fit_rssi_map(self) -> None:
        known, maps = ~np.isnan(self.rssi_dbm), self._maps()
        if known.any() and self.model.rssi_spread_db < 100:
            residual = np.where(known, self.rssi_dbm - self.linear[em.RSSI_DBM], 0) / self.model.rssi_spread_db
            mean, variance, _ = self._krige(residual, known.astype(float))
            maps[em.RSSI_DBM], maps[em.LOG_RSSI_SPREAD] = mean * self.model.rssi_spread_db, 0.5 * np.log(variance)
            self.model = replace(self.model, maps=maps)


def learn_from_survey(prior: ErrorModel, placed: Placed, settings: Settings) -> ErrorModel:
    start = np.array([np.quantile(e, 0.3) if len(e) else 0.0 for e in _errors_by_ap(prior, placed)])
    far_off = np.abs(start - np.median(start)) > 3
    fit = Fit(replace(prior, offset_m=np.where(far_off, start, np.median(start))), prior, placed, settings)
    fit.fit_rssi()
    for _ in range(12):
        fit.fit_offsets()
        fit.fit_shape()
        fit.explain()
    plain = fit.model
    for _ in range(2):
        fit.fit_bias_map(plain)
        fit.explain()
    for reach_m in (3 * settings.survey_reach_m, settings.survey_reach_m):
        fit.fit_local_shape((em.TAIL_LOGIT, em.HEARD_LOGIT), reach_m, settings.survey_stiffness)
        fit.explain()
    fit.fit_tail_map()
    fit.fit_rssi_map()
    return fit.model


def _errors_by_ap(model: ErrorModel, placed: Placed) -> list[np.ndarray]:
    """Of each AP's nearer rows, which are the likeliest to be clear."""
    distance_m = placed.geometry(model)[0]
    error_m, errors = placed.rows.range_m - distance_m, []
    for ap in range(len(model.offset_m)):
        mine = np.flatnonzero((placed.rows.ap == ap) & ~np.isnan(error_m))
        errors.append(error_m[mine[np.argsort(distance_m[mine])[: len(mine) // 4 + 1]]])
    return errors
