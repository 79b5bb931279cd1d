"""The global and local passes, and what they share about one walk."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from estimators.tracker import error_model as em
from estimators.tracker import likelihood as lk
from estimators.tracker.error_model import ErrorModel, layers_from
from estimators.tracker.grid_filter import Board, Evidence, in_strips, log_likelihood
from estimators.tracker.occupancy import Occupancy
from estimators.tracker.rows import Rows
from estimators.tracker.settings import Settings
from estimators.tracker.smoother import Problem, smooth
from twin.jit import kernel

_LEAST_SPEED_M_S = 0.05
_MOST_MOVE_M = 6.0  # a wider move than this is treated as a fresh start
_SLOPE_STEP_M = 0.4
_VELOCITY_MEMORY_S = 8.0


class Gaussians(NamedTuple):
    mean_m: np.ndarray
    covariance_m2: np.ndarray

    @classmethod
    def of_moments(cls, moments: np.ndarray, cell_m: float) -> Gaussians:
        covariance = moments[:, [2, 3, 3, 4]].reshape(-1, 2, 2) + np.eye(2) / 12
        return cls(moments[:, :2] * cell_m, covariance * cell_m**2)

    @property
    def variance_m2(self) -> np.ndarray:
        """Along an average axis."""
        return (self.covariance_m2[:, 0, 0] + self.covariance_m2[:, 1, 1]) / 2


class Smoothed(NamedTuple):
    state: np.ndarray  # [epoch, (x, y, vx, vy)]
    covariance: np.ndarray
    own_information: np.ndarray  # on position, from each epoch's own ranges

    @property
    def position(self) -> Gaussians:
        return Gaussians(self.state[:, :2], self.covariance[:, :2, :2])

    @property
    def blur_m2(self) -> np.ndarray:
        return np.minimum(self.position.variance_m2, 4)


def _stretch_tail(layers: np.ndarray, stretch: float, white_share: float) -> None:
    """Wider at nearly the same height, so that it pulls less. It sinks where it would swallow half of a noisy core."""
    layers[lk.TAIL] *= stretch
    layers[lk.TAIL_MASS] /= stretch ** (0.9 - 0.5 * white_share**2)


@kernel
def running_mean(values: np.ndarray, step_s: np.ndarray, memory_s: float) -> np.ndarray:
    """Of [epoch, column], with weights that fade both ways in time and stop at gaps."""
    sums, weights = values.copy(), np.ones(len(values))
    for backward in (False, True):
        carried, weight = np.zeros(values.shape[1]), 0.0
        for n in range(1, len(values)):
            t, before = (len(values) - 1 - n, len(values) - n) if backward else (n, n - 1)
            kept = np.exp(-step_s[max(t, before)] / memory_s)
            weight = kept * (weight + 1)
            weights[t] += weight
            for c in range(values.shape[1]):
                carried[c] = kept * (carried[c] + values[before, c])
                sums[t, c] += carried[c]
    return sums / weights.reshape(-1, 1)


@dataclass(frozen=True)
class Knowledge:
    """All that the tracker has learned, from the plan, a survey and the walk so far."""

    model: ErrorModel
    occupancy: Occupancy
    shares: np.ndarray
    speed_m_s: float
    settings: Settings

    @functools.cached_property
    def board(self) -> Board:
        return self._board(self.settings.tail_stretch)

    def _board(self, tail_stretch: float) -> Board:
        places, layers = self.model.places, layers_from(self.model.linear_on_grid, self.model.white_m)
        layers[lk.BIAS] += places.distance_m
        layers[lk.CORE] = np.hypot(layers[lk.CORE], 0.3 * places.cell_m)  # a cell is not a point
        _stretch_tail(layers, tail_stretch, self.model.white_share)
        return Board(
            in_strips(layers), self.occupancy.log_density(self.shares) + self._inwards, places.passable
        )

    @functools.cached_property
    def _inwards(self) -> np.ndarray:
        """A log prior that falls off beyond the APs."""
        beyond_m = np.maximum(self.model.places.outside_m - self.settings.hull_margin_m, 0)
        return -self.settings.hull_power * np.log1p((beyond_m / self.settings.hull_m) ** 2)

    @functools.cached_property
    def _inward_slope(self) -> np.ndarray:
        return np.array(np.gradient(self._inwards, self.model.places.cell_m)[::-1], np.float32)[:, None]

    def power(self, rows: Rows, speed_m_s: np.ndarray | float) -> np.ndarray:
        """How much of an epoch's evidence is new, when part of every error stays until the terminal moves on."""
        settings = self.settings
        # An AP that is not in every epoch comes round less often, so each of its ranges is newer.
        revisits = np.maximum(1, min(len(self.model.offset_m), 4) / np.diff(rows.offsets))
        repeats = 1 / np.tanh(speed_m_s * rows.step_s * revisits / settings.place_m + 1e-4)
        white = self.model.white_share
        return 1 / (white + (1 - white) * repeats**settings.repeat_power)

    def evidence(self, rows: Rows, speed_m_s: np.ndarray | float, first_epoch: int = 0) -> Evidence:
        places, settings = self.model.places, self.settings
        from_signs = self.model.coefficients[:, 3:] @ self.model.signs(rows)
        factors = np.exp(from_signs[[em.LOG_CORE, em.TAIL_LOGIT]])
        move_m = settings.diffusion * (speed_m_s + 0.1) * rows.step_s**0.7
        spread = np.where(move_m > _MOST_MOVE_M, np.inf, (move_m / places.cell_m) ** 2)
        power = np.where(
            np.isinf(spread), settings.first_power, self.power(rows, speed_m_s) ** settings.grid_power
        )
        # Rarer in a large building, so that its share of the time stays the same.
        look_around = (first_epoch + np.arange(len(rows))) % max(15, places.walkable.size // 300) == 0
        table = np.column_stack([rows.range_m - from_signs[em.BIAS_M], rows.rssi_dbm, *factors])
        return Evidence(rows.offsets, rows.ap, table, power, spread, look_around)

    def common_offset_m(self, rows: Rows) -> float:
        """The offset of all ranges that best explains a sample of single scans, wherever each was made."""
        evidence, shape = self.evidence(rows, self.speed_m_s), self.model.places.shape
        firsts = rows.offsets[np.unique(np.linspace(0, len(rows) - 1, 6).astype(int))]
        count, cells = max(np.diff(rows.offsets).max(), min(len(self.model.offset_m), 8)), np.empty(shape)

        board = self._board(tail_stretch=1)

        def score(offset_m: float) -> float:
            total = -2 * np.log1p((offset_m / self.settings.common_offset_m) ** 2 / 3)
            for first in firsts:
                chosen = slice(first, first + count)
                table = evidence.rows[chosen] - [offset_m, 0, 0, 0]
                log_likelihood(board.strips, rows.ap[chosen], table, (0, shape[0], 0, shape[1]), cells)
                total += (cells + board.prior).max() * min(1, 3 / len(firsts))
            return total

        best_m = max((0.0, -3.0, 3.0, 7.0, 16.0), key=score)
        return best_m and max(best_m + np.array([0, -1.5, 1.5, 3, 4.5, -3]), key=score)

    def speeds(self, rows: Rows, state: np.ndarray) -> np.ndarray:
        """Each epoch's, half its neighbourhood's and half the walk's."""
        nearby = running_mean(np.hypot(state[:, 2:3], state[:, 3:]), rows.step_s, 6.0)[:, 0]
        return np.maximum((nearby + self.speed_m_s) / 2, _LEAST_SPEED_M_S)

    def _bias_slope(self, ap: np.ndarray, local_m: np.ndarray) -> np.ndarray:
        """[2, row]"""
        if self.model.maps is None or not self.model.surveyed:
            return np.zeros((2, len(ap)))
        bias_m, sample = self.model.maps[em.BIAS_M, None], self.model.places.sample
        rises_m = [
            sample(bias_m, ap, local_m + step_m) - sample(bias_m, ap, local_m - step_m)
            for step_m in np.eye(2) * _SLOPE_STEP_M
        ]
        return np.vstack(rises_m) / (2 * _SLOPE_STEP_M)

    def _turning(self, rows: Rows, state: np.ndarray) -> np.ndarray:
        """A factor on each epoch's agility, which moves it to where the track bends."""
        change_m_s = np.diff(state[:, 2:], axis=0, prepend=state[:1, 2:])
        bend = (change_m_s**2).sum(axis=1, keepdims=True) / np.maximum(rows.step_s[:, None], 1e-3) ** 2
        bend = running_mean(bend, rows.step_s, self.settings.turn_s)[:, 0] + 1e-12
        return 1 + self.settings.turn_share * (np.minimum(bend / bend.mean(), 30) - 1)

    def refine(
        self,
        rows: Rows,
        state: np.ndarray,
        speed_m_s: np.ndarray,
        blur_m2: np.ndarray,
        iterations: int,
        turns: bool,
    ) -> Smoothed:
        model, settings, places = self.model, self.settings, self.model.places
        local_m = rows.positions_m(state)
        features = model.features(rows, local_m, places.ranges_from(rows.ap, local_m)[0])
        terms = layers_from(model.linear(features, rows.ap, local_m), model.white_m)
        # Seen through an uncertain position the core is wider, which keeps a fix from locking onto a few ranges.
        terms[lk.CORE] = np.sqrt(terms[lk.CORE] ** 2 + settings.blur * blur_m2[rows.epoch])
        _stretch_tail(terms, settings.tail_stretch, model.white_share)
        problem = Problem(
            offsets=rows.offsets,
            ap_m=places.ap_m[rows.ap],
            range_m=rows.range_m,
            lead_s=rows.lead_s,
            terms=terms,
            bias_slope=self._bias_slope(rows.ap, local_m),
            push=places.sample(self._inward_slope, np.zeros(len(rows), np.int64), state[:, :2]),
            wild_per_m=lk.WILD_PER_M,
            power=self.power(rows, speed_m_s),
            step_s=rows.step_s,
            agility=settings.agility * speed_m_s**2 * (self._turning(rows, state) if turns else 1),
            velocity_weight=np.minimum(rows.step_s / _VELOCITY_MEMORY_S, 2) / (2 * speed_m_s + 0.3) ** 2,
        )
        return Smoothed(*smooth(problem, state, iterations, 1e-3))
