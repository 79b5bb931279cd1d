"""A survey as vectors of ranges at known places, which is what the learning estimators train on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators.contract import Estimator
from estimators.ftm.snapshot import MIN_APS, snapshots
from twin.errors import InputError
from twin.recording import Recording
from twin.tracks import truth_at

_LEAST_SPREAD_M = 0.1


class RadioMap(NamedTuple):
    range_m: np.ndarray  # [epoch, AP], NaN where missing
    xy_m: np.ndarray


def radio_map(estimator: Estimator, survey: Sequence[Recording]) -> RadioMap:
    """The epochs that have truth and enough APs."""
    parts = []
    for scans, xy_m in map(estimator.surveyed_scans, survey):
        range_m, xy_m = snapshots(scans), xy_m[scans.offsets[1:] - 1]
        usable = (np.count_nonzero(~np.isnan(range_m), axis=1) >= MIN_APS) & ~np.isnan(xy_m[:, 0])
        parts.append((range_m[usable], xy_m[usable]))
    if not any(len(part[0]) for part in parts):
        sources = ", ".join(recording.source for recording in survey) or "the survey"
        raise InputError(f"{sources}: no epoch has both a true position and ranges to {MIN_APS} APs")
    return RadioMap(*map(np.concatenate, zip(*parts, strict=True)))


def regions_at(truth: pd.DataFrame, time_s: np.ndarray) -> np.ndarray:
    """The region of the truth's nearest row; '' where there is no truth or it names none."""
    if "region" not in truth or truth.empty:
        return np.full(len(time_s), "", object)
    row = np.rint(np.interp(time_s, truth["time_s"], np.arange(len(truth)))).astype(int)
    names = truth["region"].astype("string").fillna("").to_numpy(object)[row]
    return np.where(np.isnan(truth_at(truth, time_s)[:, 0]), "", names)


class RangeScale(NamedTuple):
    """Each AP's mean and spread of range (equation 4)."""

    mean_m: np.ndarray
    spread_m: np.ndarray  # infinite for an AP that was never heard, which then tells nothing

    @classmethod
    def of(cls, range_m: np.ndarray) -> RangeScale:
        heard = np.ma.masked_invalid(range_m)
        return cls(
            heard.mean(axis=0).filled(0), np.maximum(heard.std(axis=0).filled(np.inf), _LEAST_SPREAD_M)
        )

    def normalise(self, range_m: np.ndarray) -> np.ndarray:
        """A missing range becomes zero."""
        return np.nan_to_num((range_m - self.mean_m) / self.spread_m)
