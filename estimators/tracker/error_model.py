"""What the tracker believes about each link at each place."""

import functools
from dataclasses import dataclass, field, replace

import numpy as np

from estimators.tracker import likelihood as lk
from estimators.tracker.places import Places
from estimators.tracker.rows import Rows
from estimators.tracker.settings import Settings

# Each is linear in 1, log(distance / 10 m), the plan's wall loss over 10 dB, and a row's three signs.
LOG_CORE, TAIL_LOGIT, LOG_TAIL, RSSI_DBM, HEARD_LOGIT, BIAS_M = range(6)
# Maps add to those six, place by place. These further maps stand alone.
TAIL_CENTRE, LOG_RSSI_SPREAD = range(6, 8)
MAPS = 8
_UNKNOWN_RSSI_DB = 1e3


def place_features(distance_m: np.ndarray, loss_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.log(np.clip(distance_m, 4, 60) / 10), loss_db / 10


def layers_from(linear: np.ndarray, white_m: float) -> np.ndarray:
    """The likelihood's layers from the [MAPS, ...] values that are linear in the features."""
    layers = np.empty((lk.LAYERS, *linear.shape[1:]), linear.dtype)
    layers[lk.BIAS] = linear[BIAS_M]
    layers[lk.CORE] = np.sqrt(np.exp(2 * np.clip(linear[LOG_CORE], -4, 3)) + white_m**2)
    layers[lk.SHARE] = 1 / (1 + np.exp(-np.clip(linear[TAIL_LOGIT], -6, 4)))
    layers[lk.TAIL] = np.maximum(np.exp(np.clip(linear[LOG_TAIL], -2, 3.5)), layers[lk.CORE])
    layers[lk.TAIL_CENTRE] = linear[TAIL_CENTRE]
    layers[lk.TAIL_MASS] = lk.tail_mass(layers[lk.CORE], layers[lk.TAIL_CENTRE], layers[lk.TAIL])
    layers[lk.RSSI] = linear[RSSI_DBM]
    layers[lk.RSSI_SPREAD] = np.exp(linear[LOG_RSSI_SPREAD])
    layers[lk.HEARD] = 0.15 + 0.8 / (1 + np.exp(-np.clip(linear[HEARD_LOGIT], -8, 8)))
    return layers


@dataclass(frozen=True)
class ErrorModel:
    places: Places
    coefficients: np.ndarray  # [6, feature]
    offset_m: np.ndarray  # [AP]
    rssi_offset_db: np.ndarray  # [AP]
    rssi_spread_db: float = _UNKNOWN_RSSI_DB
    typical_signs: np.ndarray = field(default_factory=lambda: np.full(3, np.nan))
    maps: np.ndarray | None = None  # [MAPS, AP, y, x]
    surveyed: bool = False
    usual_jitter_m: float = 0.65  # the core already allows for this much noise from range to range
    white_m: float = 0.0  # a walk's noise beyond that

    @classmethod
    def prior(cls, places: Places, settings: Settings) -> ErrorModel:
        shape = settings.log_core, settings.tail_logit, settings.log_tail
        coefficients = np.array([*shape, settings.rssi_dbm, settings.heard_logit, settings.bias_m])
        return cls(places, coefficients, np.zeros(len(places.ap_m)), np.zeros(len(places.ap_m)))

    @property
    def knows_rssi(self) -> bool:
        return self.rssi_spread_db < _UNKNOWN_RSSI_DB

    def allowing_for(self, jitter_m: float) -> ErrorModel:
        """For a noisier terminal, whose ranges jump about with or without echoes."""
        ratio = max(jitter_m / self.usual_jitter_m, 1.0)
        return replace(
            self,
            white_m=self.usual_jitter_m * np.sqrt(ratio**2 - 1),
            typical_signs=self.typical_signs + np.array([0, 0, np.log(ratio)]),
            coefficients=self.coefficients / [1, 1, 1, 1, 1, ratio**2],
        )

    @property
    def white_share(self) -> float:
        """Of the core's variance."""
        return self.white_m**2 / (self.white_m**2 + np.exp(2 * self.coefficients[LOG_CORE, 0]))

    def signs(self, rows: Rows) -> np.ndarray:
        signs = np.clip(rows.signs - self.typical_signs[:, None], -2.5, 2.5)
        return np.where(np.isnan(signs), 0.0, signs)

    def features(self, rows: Rows, local_m: np.ndarray, distance_m: np.ndarray) -> np.ndarray:
        """[feature, row]"""
        loss_db = self.places.sample(self.places.loss_db[None], rows.ap, local_m)[0]
        return np.vstack([np.ones(len(loss_db)), *place_features(distance_m, loss_db), self.signs(rows)])

    def linear(self, features: np.ndarray, ap: np.ndarray, local_m: np.ndarray) -> np.ndarray:
        values = (
            np.zeros((MAPS, len(ap))) if self.maps is None else self.places.sample(self.maps, ap, local_m)
        )
        values[:6] += self.coefficients @ features
        values[BIAS_M] += self.offset_m[ap]
        values[RSSI_DBM] += self.rssi_offset_db[ap]
        values[LOG_RSSI_SPREAD] += np.log(self.rssi_spread_db)
        return values

    @functools.cached_property
    def linear_on_grid(self) -> np.ndarray:
        """[MAPS, AP, y, x], for a row with typical signs."""
        places = self.places
        values = (
            np.zeros((MAPS, *places.distance_m.shape), np.float32) if self.maps is None else self.maps.copy()
        )
        far, walls = place_features(places.distance_m, places.loss_db)
        for index, (base, per_far, per_wall) in enumerate(self.coefficients[:, :3].tolist()):
            values[index] += base + per_far * far + per_wall * walls
        values[BIAS_M] += self.offset_m[:, None, None]
        values[RSSI_DBM] += self.rssi_offset_db[:, None, None]
        values[LOG_RSSI_SPREAD] += np.log(self.rssi_spread_db)
        return values
