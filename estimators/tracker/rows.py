"""Scans, with what the tracker derives from them before it knows any position."""

from dataclasses import dataclass

import numpy as np

from twin.jit import kernel
from twin.scans import Scans

GAP_S = 30.0  # after this long, the terminal could be anywhere
_ROUGH_GAP_S = 10.0
_MOST_RANGE_M = 1e5
_JUMPS_PER_SPREAD = np.array([0.385, 1.036]) * 1.5**0.5  # the 30th and 70th percentiles, for white noise


@kernel
def _roughness(
    ap: np.ndarray, range_m: np.ndarray, time_s: np.ndarray, aps: int
) -> tuple[np.ndarray, np.ndarray]:
    """How far an AP's ranges stray from a straight line at each row, and the log of that round each row."""
    recent = np.full((aps, 6), -1)
    sums, counts = np.zeros(len(ap)), np.zeros(len(ap))
    jumps_m = np.full(len(ap), np.nan)
    for row in range(len(ap)):
        if np.isnan(range_m[row]):
            continue
        mine = recent[ap[row]]
        if mine[0] >= 0 and time_s[row] - time_s[mine[0]] > _ROUGH_GAP_S:
            mine[:] = -1
        for k in range(len(mine) - 1, 0, -1):
            mine[k] = mine[k - 1]
        mine[0] = row
        if mine[2] < 0:
            continue
        share = (time_s[mine[1]] - time_s[mine[2]]) / max(time_s[row] - time_s[mine[2]], 1e-9)
        jumps_m[row] = abs(range_m[mine[1]] - (1 - share) * range_m[mine[2]] - share * range_m[row])
        for k in range(len(mine)):
            if mine[k] >= 0:
                sums[mine[k]] += jumps_m[row]
                counts[mine[k]] += 1
                if 0 < k < 4 and not np.isnan(jumps_m[mine[k]]):
                    sums[row] += jumps_m[mine[k]]
                    counts[row] += 1
    return jumps_m, np.log(sums / counts + 0.1)


@dataclass(frozen=True)
class Rows:
    offsets: np.ndarray
    epoch: np.ndarray
    ap: np.ndarray
    range_m: np.ndarray
    rssi_dbm: np.ndarray
    signs: np.ndarray  # [3, row]: what the row itself says of its quality; NaN where it says nothing
    jumps_m: np.ndarray
    lead_s: np.ndarray  # each row's time less its epoch's
    time_s: np.ndarray  # [epoch]
    step_s: np.ndarray  # [epoch]; inf after a gap

    @classmethod
    def of(cls, scans: Scans) -> Rows:
        epoch, time_s = scans.epoch, scans.time_s
        range_m = np.clip(scans.range_m, -_MOST_RANGE_M, _MOST_RANGE_M)
        rssi_dbm = np.where(
            (scans.rssi_dbm < 0) & (scans.rssi_dbm > -120) & ~np.isnan(range_m), scans.rssi_dbm, np.nan
        )
        # A signal that is weak for its range has been through something, and so has one with scattered frames.
        weakness = -(rssi_dbm + 20 * np.log10(np.maximum(range_m, 2))) / 10
        scatter = np.log(np.where(scans.std_m > 0, np.clip(scans.std_m, 0.02, 20), np.nan))
        step_s = np.diff(time_s, prepend=-np.inf)
        step_s[step_s > GAP_S] = np.inf
        lead_s = scans.attempt_time_s - time_s[epoch]
        jumps_m, roughness = _roughness(scans.ap, range_m, scans.attempt_time_s, scans.ap_count)
        signs = np.array([weakness, scatter, roughness])
        return cls(scans.offsets, epoch, scans.ap, range_m, rssi_dbm, signs, jumps_m, lead_s, time_s, step_s)

    @property
    def jitter_m(self) -> float:
        """The spread of the noise that is new with every range."""
        jumps_m = self.jumps_m[~np.isnan(self.jumps_m)]
        if len(jumps_m) < 30:
            return 0.0
        from_small_m, from_large_m = np.quantile(jumps_m, [0.3, 0.7]) / _JUMPS_PER_SPREAD
        # White noise gives both alike. Echoes swell the large jumps, and the small ones less.
        return float(from_small_m * np.sqrt(from_small_m / max(from_large_m, from_small_m, 1e-9)))

    def positions_m(self, state: np.ndarray) -> np.ndarray:
        """At each row's own time, from each epoch's position and velocity."""
        at_epoch = state[self.epoch]
        return at_epoch[:, :2] + at_epoch[:, 2:] * self.lead_s[:, None]

    def __len__(self) -> int:
        return len(self.time_s)
