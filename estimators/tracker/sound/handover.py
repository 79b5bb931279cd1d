"""One track from Wi-Fi and sound.

Wi-Fi's error changes slowly. Where sound is sharp it measures that error, and the correction fades over the
seconds around it. So the track does not jump at a door, and far from any anchor it is Wi-Fi's own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from twin.tracks import COVARIANCE, Fix, track_table

_FADE_S = 3.0  # the correlation time of Wi-Fi's error
_SHARP_M = 0.3  # a sound fix that is less sure measures nothing of Wi-Fi's error
_STALE_S = 5.0  # a Wi-Fi fix is not carried further
_STRAY_M_S = 0.6  # how fast the phone leaves a fix that is carried on
_PACE_MEMORY_S = 2.0
_AGREED, _AGREED_M = 25.0, 1.0  # a squared Mahalanobis distance, with this much added to the spread


class Places(NamedTuple):
    """NaN where there is no fix."""

    xy_m: np.ndarray  # [time, 2]
    covariance_m2: np.ndarray  # [time, 2, 2]

    @classmethod
    def of_track(cls, track: pd.DataFrame) -> Places:
        covariance_m2 = track[COVARIANCE].to_numpy()[:, [0, 1, 1, 2]].reshape(-1, 2, 2)
        return cls(track[["x_m", "y_m"]].to_numpy(), covariance_m2)

    @classmethod
    def of_fix(cls, fix: Fix) -> Places:
        covariance_m2 = np.full((2, 2), np.nan) if fix.covariance_m2 is None else fix.covariance_m2
        return cls(np.array([[fix.x_m, fix.y_m]]), covariance_m2[None])

    @property
    def spread_m2(self) -> np.ndarray:
        return self.covariance_m2[:, 0, 0] + self.covariance_m2[:, 1, 1]


def between(track: pd.DataFrame, time_s: np.ndarray) -> Places:
    """A Wi-Fi track at other times."""
    fixed = track.dropna(subset="x_m")
    known_s, (xy_m, covariance_m2) = fixed["time_s"].to_numpy(), Places.of_track(fixed)
    values = np.full((len(time_s), 6), np.nan)
    if len(fixed):
        padded_s, after = np.r_[-np.inf, known_s, np.inf], np.searchsorted(known_s, time_s)
        gap_s = np.minimum(time_s - padded_s[after], padded_s[after + 1] - time_s)
        known = np.column_stack([xy_m, covariance_m2.reshape(-1, 4)])
        values = np.column_stack([np.interp(time_s, known_s, column) for column in known.T])
        values[:, [2, 5]] += (_STRAY_M_S * gap_s[:, None]) ** 2 / 4
        values[gap_s > _STALE_S] = np.nan
    return Places(values[:, :2], values[:, 2:].reshape(-1, 2, 2))


def hints(track: pd.DataFrame) -> Callable[[float], np.ndarray | None]:
    """From a time to the (x, y, spread) of Wi-Fi's next fix, if that is soon."""
    fixed = track.dropna(subset="x_m")
    known_s, places = np.r_[fixed["time_s"], np.inf], Places.of_track(fixed)
    table_m = np.column_stack([places.xy_m, np.sqrt(places.spread_m2)])

    def hint(time_s: float) -> np.ndarray | None:
        at = known_s.searchsorted(time_s)
        return table_m[at] if known_s[at] - time_s < _STALE_S else None

    return hint


def _agree(wifi: Places, sound: Places) -> np.ndarray:
    """Whether both have a fix, and the two may be one place."""
    apart_m = sound.xy_m - wifi.xy_m
    inverse = np.linalg.inv(wifi.covariance_m2 + sound.covariance_m2 + _AGREED_M**2 * np.eye(2))
    return np.einsum("ti,tij,tj->t", apart_m, inverse, apart_m) < _AGREED


def _corrected(wifi: Places, gaps_s: np.ndarray, errors_m: np.ndarray) -> Places:
    """Wi-Fi less its error, as a Gauss-Markov process that was measured [before, after] each time."""
    kept = np.exp(-gaps_s / _FADE_S)
    weight = kept * (1 - kept[::-1] ** 2) / np.maximum(1 - kept.prod(axis=0) ** 2, 1e-12)
    left = 1 - (weight * kept).sum(axis=0)
    covariance_m2 = left[:, None, None] * (wifi.covariance_m2 - _SHARP_M**2 * np.eye(2))
    return Places(
        wifi.xy_m - np.einsum("st,sti->ti", weight, errors_m), covariance_m2 + _SHARP_M**2 * np.eye(2)
    )


def _combined(wifi: Places, sound: Places, agreed: np.ndarray) -> Places:
    """Weighted by precision. Where the two cannot be one place, the sweeps were matched with the wrong room."""
    # Wi-Fi's errors repeat, so it has next to nothing to add to a sharp fix.
    wide_m2 = wifi.covariance_m2 * (1 + _SHARP_M**2 / sound.spread_m2)[:, None, None]
    gain = sound.covariance_m2 @ np.linalg.inv(sound.covariance_m2 + wide_m2)
    both = Places(sound.xy_m + np.einsum("tij,tj->ti", gain, wifi.xy_m - sound.xy_m), gain @ wide_m2)
    source = np.where(agreed, 0, np.where(np.isnan(wifi.xy_m[:, 0]), 1, 2)), np.arange(len(agreed))
    return Places(*(np.stack(choices)[source] for choices in zip(both, sound, wifi, strict=True)))


def fuse(wifi_track: pd.DataFrame, sound_track: pd.DataFrame, z_m: float) -> pd.DataFrame:
    """With hindsight. `sound_track` has a row for every epoch of either kind."""
    time_s = sound_track["time_s"].to_numpy()
    wifi, sound = between(wifi_track, time_s), Places.of_track(sound_track)
    agreed = _agree(wifi, sound)
    sharp = agreed & (sound.spread_m2 < _SHARP_M**2)
    measured_s = np.r_[-np.inf, time_s[sharp], np.inf]
    errors_m = np.vstack([[0, 0], (wifi.xy_m - sound.xy_m)[sharp], [0, 0]])
    around = np.searchsorted(measured_s, time_s) - np.array([[1], [0]])
    gaps_s = np.where(sharp, np.inf, abs(measured_s[around] - time_s))
    xy_m, covariance_m2 = _combined(_corrected(wifi, gaps_s, errors_m[around]), sound, agreed)
    return track_table(
        time_s, xy_m, z_m, covariance_m2, np.where(np.isnan(xy_m[:, 0]), sound_track["status"], "ok")
    )


class Handover:
    """The same with no hindsight."""

    def __init__(self) -> None:
        self._wifi, self._pace_m_s = Fix(-np.inf), np.zeros(2)
        self._measured_s, self._error_m = -np.inf, np.zeros(2)

    def take_wifi(self, fix: Fix) -> None:
        step_s = fix.time_s - self._wifi.time_s
        if np.isnan(fix.x_m) or step_s <= 0:
            return
        share = -np.expm1(-step_s / _PACE_MEMORY_S)
        pace_m_s = np.nan_to_num(np.subtract(fix[1:3], self._wifi[1:3]) / step_s)
        self._wifi, self._pace_m_s = fix, self._pace_m_s + share * (pace_m_s - self._pace_m_s)

    def _wifi_at(self, time_s: float) -> Places | None:
        """The last Wi-Fi fix, carried on."""
        age_s = time_s - self._wifi.time_s
        if age_s > _STALE_S:
            return None
        xy_m, covariance_m2 = Places.of_fix(self._wifi)
        travel_m = self._pace_m_s * _PACE_MEMORY_S * -np.expm1(-age_s / _PACE_MEMORY_S)
        return Places(xy_m + travel_m, covariance_m2 + (_STRAY_M_S * age_s) ** 2 * np.eye(2))

    def hint(self, time_s: float) -> np.ndarray | None:
        wifi = self._wifi_at(time_s)
        return None if wifi is None else np.r_[wifi.xy_m[0], np.sqrt(wifi.spread_m2)]

    def fused(self, sound_fix: Fix) -> Fix:
        time_s = sound_fix.time_s
        wifi = self._wifi_at(time_s)
        if wifi is None:
            return sound_fix
        sound, gap_s = Places.of_fix(sound_fix), time_s - self._measured_s
        agreed = _agree(wifi, sound)
        if agreed[0] and sound.spread_m2[0] < _SHARP_M**2:
            self._measured_s, self._error_m, gap_s = time_s, (wifi.xy_m - sound.xy_m)[0], np.inf
        errors_m = np.array([[self._error_m], [[0, 0]]])
        xy_m, covariance_m2 = _combined(
            _corrected(wifi, np.array([[gap_s], [np.inf]]), errors_m), sound, agreed
        )
        return Fix(time_s, xy_m[0, 0], xy_m[0, 1], covariance_m2[0])
