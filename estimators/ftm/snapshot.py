"""The base for estimators that answer from one vector of ranges, with no motion model."""

import numpy as np
import pandas as pd

from estimators.contract import Estimator
from twin.jit import kernel
from twin.observations import Observations
from twin.scans import Scan, Scans
from twin.tracks import Fix, no_fix, track_table

MIN_APS = 3
_FRESH_S = 2.0
_STALE_S = 8.0


@kernel
def _hold(
    offsets: np.ndarray, ap: np.ndarray, range_m: np.ndarray, time_s: np.ndarray, latest: np.ndarray
) -> np.ndarray:
    """[epoch, AP] ranges. `latest` is [AP, (time, range)], and is carried from call to call.

    A scan that came all at once stands alone. Ranges that come one by one are joined by each other AP's
    latest, if that is fresh, or somewhat stale where there would be too few without it.
    """
    held = np.full((len(offsets) - 1, len(latest)), np.nan)
    for epoch in range(len(held)):
        first, end = offsets[epoch], offsets[epoch + 1]
        for row in range(first, end):
            latest[ap[row], 0], latest[ap[row], 1] = time_s[row], range_m[row]
        whole = end - first > 1 and time_s[first] == time_s[end - 1]
        for oldest_s in (0.0, 0.0) if whole else (_FRESH_S, _STALE_S):
            count = 0
            for each in range(len(latest)):
                if time_s[end - 1] - latest[each, 0] <= oldest_s and not np.isnan(latest[each, 1]):
                    held[epoch, each] = latest[each, 1]
                    count += 1
            if count > MIN_APS:
                break
    return held


def snapshots(scans: Scans) -> np.ndarray:
    """[epoch, AP] ranges as a snapshot estimator sees them, NaN where missing."""
    return _hold(
        scans.offsets, scans.ap, scans.range_m, scans.attempt_time_s, np.full((scans.ap_count, 2), -np.inf)
    )


class SnapshotEstimator(Estimator):
    def solve(self, range_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Positions [epoch, 2] and covariances [epoch, 2, 2] from ranges [epoch, AP], each with enough APs."""
        raise NotImplementedError

    def reset(self) -> None:
        self._latest = np.full((len(self.ap_positions_m), 2), -np.inf)

    def update(self, scan: Scan, /) -> Fix:
        range_m = _hold(np.array([0, len(scan.ap)]), scan.ap, scan.range_m, scan.attempt_time_s, self._latest)
        heard = int(np.count_nonzero(~np.isnan(range_m)))
        if heard < MIN_APS:
            return Fix(scan.time_s, status=_too_few(heard))
        xy_m, covariance_m2 = self.solve(range_m)
        return Fix(scan.time_s, xy_m[0, 0], xy_m[0, 1], covariance_m2[0])

    def locate_online(self, observations: Observations) -> pd.DataFrame:
        scans = self.scans(observations)
        range_m = snapshots(scans)
        heard = np.count_nonzero(~np.isnan(range_m), axis=1)
        enough = heard >= MIN_APS
        xy_m, covariance_m2 = np.full((len(scans), 2), np.nan), np.full((len(scans), 2, 2), np.nan)
        if enough.any():
            xy_m[enough], covariance_m2[enough] = self.solve(range_m[enough])
        status = np.array([*map(_too_few, range(MIN_APS)), "ok"], object)[np.minimum(heard, MIN_APS)]
        return track_table(scans.time_s, xy_m, self.z_m, covariance_m2, status)


def _too_few(heard: int) -> str:
    return no_fix(f"too few APs ({heard} of the {MIN_APS} needed)")
