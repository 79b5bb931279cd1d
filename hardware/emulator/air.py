"""What the virtual board's radio hears: the twin, or a recording."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from hardware.logs.lines import M_PER_RTT_PS
from twin.ranges import ap_indices
from twin.site import AccessPoint, Site
from twin.world.links import Link
from twin.world.profiles import Profile
from twin.world.walkers import Walker
from twin.world.world import World

_BEACON_MARGIN_DB = 5.0  # a beacon is heard where FTM frames no longer are
_RECORDED_REACH_S = 10.0
_TURNAROUND_PS = 105_000_000
_USUAL_RSSI_DBM = -60.0

Frames = tuple[np.ndarray, np.ndarray]  # stamps in ps [frame, 4], zero for a lost frame; RSSI in dBm [frame]


class Responder(NamedTuple):
    id: str
    ssid: str
    mac: str


class Air(Protocol):
    responders: Sequence[Responder]

    def beacon_dbm(self, index: int, time_s: float) -> float | None:
        """None if a scan does not hear it."""

    def answers(self, index: int, time_s: float) -> bool: ...

    def frames(self, index: int, start_s: float, offsets_s: np.ndarray) -> Frames:
        """Of a session that is over."""


def responders_of(aps: Sequence[AccessPoint]) -> list[Responder]:
    """An AP with no SSID takes its id, and one with no MAC gets a locally administered one."""
    responders = []
    for number, ap in enumerate(aps, 1):
        digits = "".join(filter(str.isalnum, ap.mac or f"02f700{number:06x}")).lower()
        mac = ":".join(digits[at : at + 2] for at in range(0, 12, 2))
        responders.append(Responder(ap.id, ap.ssid or ap.id, mac))
    return responders


class TwinAir:
    def __init__(self, world: World, walker: Walker, profile: Profile) -> None:
        self.responders: Sequence[Responder] = responders_of(world.site.access_points)
        self._links = [Link(world, walker, profile, ap) for ap in world.site.access_points]
        self._weakest_dbm = profile.sensitivity_dbm - _BEACON_MARGIN_DB

    def beacon_dbm(self, index: int, time_s: float) -> float | None:
        rssi_dbm = float(self.frames(index, time_s, np.zeros(1))[1][0])
        return rssi_dbm if rssi_dbm >= self._weakest_dbm and self.answers(index, time_s) else None

    def answers(self, index: int, time_s: float) -> bool:
        return not self._links[index].is_down(time_s)

    def frames(self, index: int, start_s: float, offsets_s: np.ndarray) -> Frames:
        frames = self._links[index].measure(np.array([start_s]), offsets_s).frames
        return frames.stamps_ps[0], frames.rssi_dbm[0]


class RecordedAir:
    """The host chooses whom to range and when, so it gets that AP's recorded attempt that is nearest in time."""

    def __init__(self, ranges: pd.DataFrame, site: Site) -> None:
        self.responders: Sequence[Responder] = responders_of(site.access_points)
        ap = ap_indices(ranges["ap"], site)
        rows = ranges[["time_s", "range_m", "rssi_dbm", "std_m"]].fillna(
            {"rssi_dbm": _USUAL_RSSI_DBM, "std_m": 0}
        )
        rows["time_s"] -= rows["time_s"].min()
        self.duration_s = float(rows["time_s"].max())
        self._columns = [rows[ap == index].to_numpy(float).T.copy() for index in range(len(self.responders))]

    def _nearest(self, index: int, time_s: float) -> np.ndarray | None:
        columns = self._columns[index]
        after = np.searchsorted(columns[0], time_s)
        near = columns[:, max(after - 1, 0) : after + 1].T
        return min(
            (row for row in near if abs(row[0] - time_s) <= _RECORDED_REACH_S),
            key=lambda row: abs(row[0] - time_s),
            default=None,
        )

    def beacon_dbm(self, index: int, time_s: float) -> float | None:
        row = self._nearest(index, time_s)
        return None if row is None else float(row[2])

    def answers(self, index: int, time_s: float) -> bool:
        return self._nearest(index, time_s) is not None

    def frames(self, index: int, start_s: float, offsets_s: np.ndarray) -> Frames:
        row = self._nearest(index, start_s + offsets_s.mean())
        if row is None or np.isnan(row[1]):
            return np.zeros((len(offsets_s), 4), np.int64), np.zeros(len(offsets_s))
        _, range_m, rssi_dbm, std_m = row
        swing = np.resize([-1.0, 1.0], len(offsets_s))
        # Frames far below zero would be invalid, and their loss would shift the mean.
        std_m = np.clip(std_m, 0, max(range_m + 3, 0) / 1.2)
        frame_m = range_m + std_m * (swing - swing.mean()) / swing.std()
        return stamps_for(frame_m, start_s + offsets_s), np.full(len(offsets_s), round(rssi_dbm))


def stamps_for(range_m: np.ndarray, time_s: np.ndarray) -> np.ndarray:
    """[frame, 4] stamps that give these ranges."""
    sent_ps = (1e12 * (time_s + 1)).astype(np.int64)
    replied_ps = sent_ps + _TURNAROUND_PS
    return np.column_stack(
        [sent_ps, sent_ps, replied_ps, replied_ps + np.rint(range_m / M_PER_RTT_PS).astype(np.int64)]
    )
