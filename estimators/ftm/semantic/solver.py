"""Algorithm 1: states, reliabilities, biases and the track, updated in turn."""

from typing import NamedTuple

import numpy as np

from estimators.ftm.geometry import distances_m, scan_covariance_m2
from estimators.ftm.multilateration import HUBER, multilaterate
from estimators.ftm.semantic import links
from estimators.ftm.semantic.field import Field
from estimators.ftm.semantic.links import Evidence
from estimators.ftm.semantic.sequence import RangeSequence
from estimators.ftm.semantic.states import forward_backward, transitions
from estimators.ftm.semantic.trajectory import Terms, refine
from twin.progress import steps

_ROUNDS, _SETTLED_M = 8, 0.01
_UNRELIABLE_WEIGHT = 0.1  # λ_N
_TINY = 1e-6


class Layout(NamedTuple):
    ap_positions_m: np.ndarray
    z_m: float
    box_m: np.ndarray


class Calibration(NamedTuple):
    """What true positions taught about the links. Without any, the evidence is all zero."""

    offset_m: float  # taken off every range, so that what is left can be a non-negative bias
    factors: np.ndarray
    evidence: Evidence


class Parts(NamedTuple):
    """Switch one off for an ablation."""

    topology: bool = True
    reliability: bool = True
    bias: bool = True


class Solution(NamedTuple):
    xy_m: np.ndarray
    covariance_m2: np.ndarray
    posterior: np.ndarray  # [epoch, state]
    reliability: np.ndarray  # [epoch, AP], NaN for a missing link


def calibrate(error_m: np.ndarray, posterior: np.ndarray, rng: np.random.Generator) -> Calibration:
    """From measured less true ranges [epoch, AP], which may all be NaN."""
    aps, states = error_m.shape[1], posterior.shape[1]
    factors, evidence = links.first_factors(aps, states, rng), Evidence.none(aps, states)
    if np.isnan(error_m).all():
        return Calibration(0.0, factors, evidence)
    weight, centre_m = np.ones_like(error_m), np.full((aps, states), np.nanmedian(error_m))
    for _ in range(10):
        evidence = links.gather(error_m, weight, posterior, centre_m, evidence.scale_m())
        centre_m = evidence.mean_m()
    least_m = np.quantile(centre_m, 0.02, weights=evidence.ranges, method="inverted_cdf")
    offset_m = float(least_m) - 0.5  # clear of zero, which a softplus never reaches
    evidence = evidence._replace(pull=evidence.pull - offset_m * evidence.precision)
    for _ in range(4):
        factors = links.fit_factors(factors, evidence.mean_m(), evidence.precision)
    return Calibration(offset_m, factors, evidence)


class Solver:
    def __init__(
        self, sequence: RangeSequence, layout: Layout, calibration: Calibration, parts: Parts
    ) -> None:
        self.layout, self.parts, self.surveyed = layout, parts, calibration.evidence
        self.factors, self.scale_m = calibration.factors, self.surveyed.scale_m()
        self.bias_m = links.bias_of(self.factors, len(layout.ap_positions_m))
        if not parts.bias:  # the survey's common offset alone, as the baselines have it
            self.bias_m[:] = self.surveyed.pull.sum() / (self.surveyed.precision.sum() + _TINY)
        self.sequence = sequence._replace(
            range_m=sequence.range_m - calibration.offset_m, held_m=sequence.held_m - calibration.offset_m
        )
        self.missing = links.missing_rate(sequence)

    def solve(self, embedding: np.ndarray, observed: np.ndarray) -> Solution:
        """`observed` is the head's probability [epoch, state]."""
        sequence, posterior = self.sequence, observed
        start_m, start_m2 = multilaterate(sequence.held_m - posterior @ self.bias_m.T, *self.layout, HUBER)
        trust = 1 / (1 + np.trace(start_m2, axis1=1, axis2=2))
        state = np.column_stack([start_m, np.zeros_like(start_m)])
        for _ in steps(range(_ROUNDS), "Solving"):
            xy_m = state[:, :2].copy()
            error_m, field = self._error_m(state), Field.along(xy_m, posterior, start_m, trust)
            emission = np.log(observed + _TINY) + np.log(field.share + _TINY)
            emission += links.log_likelihood(error_m, self.bias_m, self.scale_m)
            chained = sequence.follows & self.parts.topology
            posterior = forward_backward(emission, transitions(posterior, embedding, chained), chained)
            terms = self._terms(error_m, posterior, field)
            state = refine(state, terms, self.layout.box_m)
            self._refit(self._error_m(state), terms.weight, posterior)
            if np.hypot(*(state[:, :2] - xy_m).T).mean() < _SETTLED_M:
                break
        return self._solution(state, posterior)

    def _error_m(self, state: np.ndarray) -> np.ndarray:
        """Measured less geometric range, each at the moment of its own measurement."""
        place_m = state[:, None, :2] + self.sequence.lead_s[..., None] * state[:, None, 2:]
        return self.sequence.range_m - distances_m(place_m, self.layout.z_m, self.layout.ap_positions_m)

    def _gate(self, residual_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each link's reliability q, and its weight w."""
        if not self.parts.reliability:
            return (np.where(np.isnan(residual_m), np.nan, 1.0),) * 2
        q = links.reliability_of(residual_m, residual_m - self.sequence.before(residual_m), self.missing)
        return q, q + _UNRELIABLE_WEIGHT * (1 - q)

    def _terms(self, error_m: np.ndarray, posterior: np.ndarray, field: Field) -> Terms:
        sequence, bias_m = self.sequence, posterior @ self.bias_m.T
        residual_m = error_m - bias_m
        reliability, weight = self._gate(residual_m)
        change_m = np.ma.masked_invalid(np.abs(residual_m - sequence.before(residual_m)))
        return Terms(
            self.layout.ap_positions_m,
            self.layout.z_m,
            sequence.step_s,
            sequence.lead_s,
            sequence.range_m - bias_m,
            posterior @ self.scale_m.T,
            weight,
            reliability,
            np.maximum(1.4826 * np.ma.median(change_m, axis=0).filled(1.0), 0.1),
            field.pull(posterior),
        )

    def _refit(self, error_m: np.ndarray, weight: np.ndarray, posterior: np.ndarray) -> None:
        evidence = self.surveyed.plus(links.gather(error_m, weight, posterior, self.bias_m, self.scale_m))
        self.scale_m = evidence.scale_m()
        if self.parts.bias:
            self.factors = links.fit_factors(self.factors, evidence.mean_m(), evidence.precision)
            self.bias_m = links.bias_of(self.factors, len(self.bias_m))

    def _solution(self, state: np.ndarray, posterior: np.ndarray) -> Solution:
        """The covariance is one scan's: errors belong to the place, so neighbouring scans repeat them."""
        aps_m, z_m, _ = self.layout
        xy_m, bias_m = state[:, :2], posterior @ self.bias_m.T
        weight = self._gate(self.sequence.held_m - distances_m(xy_m, z_m, aps_m) - bias_m)[1]
        precision = np.nan_to_num(weight) / (posterior @ self.scale_m.T) ** 2
        reliability = self._gate(self._error_m(state) - bias_m)[0]
        return Solution(xy_m, scan_covariance_m2(xy_m, z_m, aps_m, precision), posterior, reliability)
