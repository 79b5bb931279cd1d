"""Recordings as the method sees them: a row for each epoch that has enough APs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estimators.ftm.snapshot import MIN_APS, snapshots
from twin.scans import Scans

GAP_S = 10.0  # epochs further apart say nothing of each other


class RangeSequence(NamedTuple):
    """Matrices are [epoch, AP], with NaN where a link is missing."""

    epoch: np.ndarray  # each row's place among all the scans
    step_s: np.ndarray  # since the row before; infinite at the start and after a gap
    range_m: np.ndarray  # each range once
    lead_s: np.ndarray  # when it was measured, from its epoch's time; zero or less
    held_m: np.ndarray  # with recent ranges filled in, where they come one by one

    @classmethod
    def of(cls, scans: Scans, order: np.ndarray) -> RangeSequence:
        """`order` picks the site's APs for the columns."""
        held_m = snapshots(scans)
        epoch = np.flatnonzero(np.count_nonzero(~np.isnan(held_m), axis=1) >= MIN_APS)
        step_s = np.diff(scans.time_s[epoch], prepend=-np.inf)
        lead_s = np.nan_to_num(scans.matrix(scans.attempt_time_s) - scans.time_s[:, None])
        matrices = (each[np.ix_(epoch, order)] for each in (scans.matrix(), lead_s, held_m))
        return cls(epoch, np.where(step_s > GAP_S, np.inf, step_s), *matrices)

    @classmethod
    def join(cls, parts: Sequence[RangeSequence]) -> RangeSequence:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def follows(self) -> np.ndarray:
        """Whether each row goes on from the one before."""
        return np.isfinite(self.step_s)

    def before(self, values: np.ndarray) -> np.ndarray:
        """Each row's predecessor in a matrix; NaN where it has none."""
        return np.where(self.follows[:, None], np.roll(values, 1, axis=0), np.nan)
