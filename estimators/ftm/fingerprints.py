"""`knn`, `wknn`, `ann`, `rf` and `svr`: regression from ranges to place (the first paper's Table 1)."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.multioutput import MultiOutputRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from estimators.ftm.radio_map import RangeScale, radio_map
from estimators.ftm.snapshot import SnapshotEstimator
from twin.errors import InputError
from twin.recording import Recording
from twin.seeds import stream

NEIGHBOURS = 5
_HELD_OUT_CELL_M = 2.0
_LEAST_VARIANCE_M2 = 0.01


class Fingerprinting(SnapshotEstimator):
    """The covariance is the same everywhere: the error at places of the survey that a trial fit did not see."""

    needs_survey = True
    most_rows = 10_000  # a larger survey is thinned evenly
    _model: Any = None

    def regressor(self, rows: int) -> Any:
        """A fresh scikit-learn model, for a radio map of this size."""
        raise NotImplementedError

    def fit(self, survey: Sequence[Recording]) -> None:
        range_m, xy_m = radio_map(self, survey)
        self._scale, every = RangeScale.of(range_m), -(-len(range_m) // self.most_rows)
        features, xy_m = self._scale.normalise(range_m[::every]), xy_m[::every]
        self._model = self._fitted(features, xy_m)
        self._covariance_m2 = self._held_out_covariance(features, xy_m)
        self.reset()

    def solve(self, range_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._model is None:
            raise InputError(f"{type(self).__name__} needs a survey: call fit first")
        xy_m = self._model.predict(self._scale.normalise(range_m))
        return xy_m, np.tile(self._covariance_m2, (len(xy_m), 1, 1))

    def _fitted(self, features: np.ndarray, xy_m: np.ndarray) -> Any:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the epochs are fixed
            return self.regressor(len(features)).fit(features, xy_m)

    def _held_out_covariance(self, features: np.ndarray, xy_m: np.ndarray) -> np.ndarray:
        cell = np.unique(np.floor(xy_m / _HELD_OUT_CELL_M), axis=0, return_inverse=True)[1]
        held = stream(self.seed, "held out").permutation(cell.max() + 1)[cell] % 3 == 0
        if held.all():
            return np.eye(2) * _HELD_OUT_CELL_M**2
        error_m = self._fitted(features[~held], xy_m[~held]).predict(features[held]) - xy_m[held]
        return error_m.T @ error_m / len(error_m) + np.eye(2) * _LEAST_VARIANCE_M2


class NearestNeighbours(Fingerprinting):
    most_rows = 1_000_000

    def regressor(self, rows: int) -> Any:
        return KNeighborsRegressor(min(NEIGHBOURS, rows))


class WeightedNeighbours(NearestNeighbours):
    def regressor(self, rows: int) -> Any:
        return KNeighborsRegressor(min(NEIGHBOURS, rows), weights=lambda distance: 1 / (distance + 1e-6))


class Perceptron(Fingerprinting):
    def regressor(self, rows: int) -> Any:
        network = MLPRegressor(
            hidden_layer_sizes=(32,),
            learning_rate_init=1e-3,
            max_iter=15,
            batch_size=min(max(4, rows // 300), rows),  # 15 epochs of larger batches learn too little
            random_state=int(stream(self.seed, "ann").integers(1 << 31)),
        )
        return TransformedTargetRegressor(network, transformer=StandardScaler())


class RandomForest(Fingerprinting):
    def regressor(self, rows: int) -> Any:
        return RandomForestRegressor(100, random_state=7)


class SupportVectors(Fingerprinting):
    def regressor(self, rows: int) -> Any:
        machines = MultiOutputRegressor(SVR(kernel="rbf", C=1.0, epsilon=0.1, gamma="scale"))
        return TransformedTargetRegressor(machines, transformer=StandardScaler())
