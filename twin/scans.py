"""Ranging attempts grouped into epochs, as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from twin.jit import kernel
from twin.ranges import ap_indices
from twin.site import Site

EPOCH_S = 1.0
PAUSE_S = 0.5


class Scan(NamedTuple):
    """One epoch's attempts. `ap` indexes the site's APs, and a failed attempt's range is NaN."""

    time_s: float  # of the last attempt, so a fix at this time uses nothing later
    ap: np.ndarray
    range_m: np.ndarray
    rssi_dbm: np.ndarray
    std_m: np.ndarray
    attempt_time_s: np.ndarray


@kernel
def epoch_offsets(time_s: np.ndarray, ap: np.ndarray, ap_count: int) -> np.ndarray:
    """An epoch ends when an AP comes round again, at a pause, or after a second. Rows of one time stay together."""
    offsets, last_epoch = np.zeros(len(ap) + 1, np.int64), np.full(ap_count, -1)
    epoch, row = 0, 0
    while row < len(ap):
        end, repeats = row, False
        while end < len(ap) and time_s[end] == time_s[row]:
            repeats |= last_epoch[ap[end]] == epoch
            end += 1
        if row and (
            repeats
            or time_s[row] - time_s[row - 1] > PAUSE_S
            or time_s[row] - time_s[offsets[epoch]] >= EPOCH_S
        ):
            epoch += 1
            offsets[epoch] = row
        for each in range(row, end):
            last_epoch[ap[each]] = epoch
        row = end
    if len(ap):
        epoch += 1
        offsets[epoch] = len(ap)
    return offsets[: epoch + 1]


@dataclass(frozen=True)
class Scans:
    """Epoch i is rows `offsets[i]` to `offsets[i + 1]` of the other arrays."""

    offsets: np.ndarray
    ap: np.ndarray
    range_m: np.ndarray
    rssi_dbm: np.ndarray
    std_m: np.ndarray
    attempt_time_s: np.ndarray
    ap_count: int

    @classmethod
    def of(cls, ranges: pd.DataFrame, site: Site) -> Scans:
        """Leaves out APs that the site does not know, and takes off its calibrated offsets."""
        ap = ap_indices(ranges["ap"], site)
        known = np.flatnonzero(ap >= 0)
        time_s = ranges["time_s"].to_numpy(float)
        known = known[np.lexsort((ap[known], time_s[known]))]
        ap, time_s = ap[known], time_s[known]
        range_m, rssi_dbm, std_m = (
            ranges[name].to_numpy(float)[known] for name in ("range_m", "rssi_dbm", "std_m")
        )
        range_m -= np.array([each.offset_m or 0.0 for each in site.access_points])[ap]
        count = len(site.access_points)
        return cls(epoch_offsets(time_s, ap, count), ap, range_m, rssi_dbm, std_m, time_s, count)

    @classmethod
    def joined(
        cls,
        parts: Sequence[Scan | Scans],
        offsets: np.ndarray,
        ap_count: int,
        rows: slice | np.ndarray = slice(None),
    ) -> Scans:
        """The chosen rows of the parts laid end to end, cut into epochs at `offsets`."""
        columns = {
            name: np.concatenate([getattr(part, name) for part in parts])[rows] for name in Scan._fields[1:]
        }
        return cls(offsets, ap_count=ap_count, **columns)

    @property
    def time_s(self) -> np.ndarray:
        return self.attempt_time_s[self.offsets[1:] - 1]

    @property
    def epoch(self) -> np.ndarray:
        """Each row's epoch."""
        return np.repeat(np.arange(len(self)), np.diff(self.offsets))

    def matrix(self, values: np.ndarray | None = None) -> np.ndarray:
        """The ranges, or any value given for each row, as [epoch, AP] with NaN where there is none."""
        values = self.range_m if values is None else values
        present = ~np.isnan(values)
        dense = np.full((len(self), self.ap_count), np.nan)
        dense[self.epoch[present], self.ap[present]] = values[present]
        return dense

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __iter__(self) -> Iterator[Scan]:
        columns = (self.ap, self.range_m, self.rssi_dbm, self.std_m, self.attempt_time_s)
        for start, end in zip(self.offsets[:-1].tolist(), self.offsets[1:].tolist(), strict=True):
            yield Scan(float(self.attempt_time_s[end - 1]), *(column[start:end] for column in columns))
