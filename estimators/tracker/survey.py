"""What a survey teaches: maps of each AP's errors and signal, and how people walk."""

from dataclasses import replace

import numpy as np

from estimators.tracker import error_model as em
from estimators.tracker.calibration import Fit
from estimators.tracker.error_model import ErrorModel
from estimators.tracker.kriging import fit_covariance, krige, pool
from estimators.tracker.rows import GAP_S, Rows
from estimators.tracker.settings import Settings

_STRIDE_M = 0.5
_STRAIGHT_RAD = np.radians(1)


class SurveyFit(Fit):
    """The positions are true, so errors can be mapped finely."""

    def fit_offsets(self) -> None:
        curvature, pull = (
            np.bincount(self.ap, each * self.worth, len(self.model.offset_m))
            for each in (self.weight, self.slope)
        )
        self._step_offsets(np.diag(curvature), pull)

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
        maps[em.LOG_TAIL] += mean + np.log(
            1 - np.minimum(2 * known, 1) * (1 - np.minimum(0.8 * np.sqrt(variance), 1))
        )
        self.model = replace(self.model, maps=maps)

    def fit_rssi_map(self) -> None:
        known, maps = ~np.isnan(self.rssi_dbm), self._maps()
        if known.any() and self.model.knows_rssi:
            residual = (
                np.where(known, self.rssi_dbm - self.linear[em.RSSI_DBM], 0) / self.model.rssi_spread_db
            )
            mean, variance, _ = self._krige(residual, known.astype(float))
            maps[em.RSSI_DBM], maps[em.LOG_RSSI_SPREAD] = (
                mean * self.model.rssi_spread_db,
                0.5 * np.log(variance),
            )
            self.model = replace(self.model, maps=maps)


def _first_offsets_m(prior: ErrorModel, rows: Rows, local_m: np.ndarray) -> np.ndarray:
    """From each AP's nearer rows, which are the likeliest to be clear."""
    distance_m = prior.places.ranges_from(rows.ap, local_m)[0]
    error_m, offset_m = rows.range_m - distance_m, np.full(len(prior.offset_m), np.nan)
    for ap in np.unique(rows.ap[~np.isnan(error_m)]):
        mine = np.flatnonzero((rows.ap == ap) & ~np.isnan(error_m))
        offset_m[ap] = np.quantile(error_m[mine[np.argsort(distance_m[mine])[: len(mine) // 4 + 1]]], 0.3)
    common_m = np.nanmedian(offset_m)
    return np.where(np.abs(offset_m - common_m) > 3, offset_m, common_m)


def learn_errors(prior: ErrorModel, rows: Rows, local_m: np.ndarray, settings: Settings) -> ErrorModel:
    start = replace(prior, offset_m=_first_offsets_m(prior, rows, local_m))
    mapping = settings.after_survey(0)
    loose = replace(mapping, common_offset_m=settings.common_offset_m, ap_offset_m=settings.ap_offset_m)
    fit = SurveyFit(start, prior, rows, local_m, loose, mapping.map_reach_m)
    fit.fit_rssi()
    for _ in range(12):
        fit.fit_offsets()
        fit.fit_shape()
        fit.explain()
    plain = fit.model
    for _ in range(2):
        fit.fit_bias_map(plain)
        fit.explain()
    for reach_m in (3 * mapping.map_reach_m, mapping.map_reach_m):
        fit.fit_local_shape((em.TAIL_LOGIT, em.HEARD_LOGIT), reach_m)
        fit.explain()
    fit.fit_tail_map()
    fit.fit_rssi_map()
    return replace(
        fit.model,
        surveyed=True,
        usual_jitter_m=max(1.3 * rows.jitter_m, 0.3) if rows.jitter_m else prior.usual_jitter_m,
    )


def straightness(time_s: np.ndarray, local_m: np.ndarray) -> float:
    """1 where the survey was walked in straight legs, 0 where it curves or was not walked at all."""
    step_s, step_m = np.diff(time_s), np.hypot(*np.diff(local_m, axis=0).T)
    # Hops between surveyed points say nothing of how people walk.
    along_m = np.r_[0, np.cumsum(np.where((step_s >= 0) & (step_s < GAP_S) & (step_m < 2), step_m, 0))]
    if along_m[-1] < 20 * _STRIDE_M:
        return 0.0
    strides = np.diff(np.interp(np.arange(0, along_m[-1], _STRIDE_M), along_m, local_m @ [1, 1j]))
    share = np.mean(np.abs(np.angle(strides[1:] * strides[:-1].conj())) < _STRAIGHT_RAD)
    return float(np.clip((share - 0.25) / 0.25, 0, 1))
