"""What an ESP32 printed about one session, and which of its figures to believe."""

import math
from typing import NamedTuple

import numpy as np

from hardware.logs.esp_frames import DAMAGED, ROWS, RSSI_DBM, RTT_PS, RTT_PS2, VALID
from hardware.logs.lines import FEW_VALID, INCOMPLETE, M_PER_RTT_PS, too_few_valid

_ROW_S = 0.015  # ample for printing one row
_SLACK_S = 0.12  # less than the shortest session that could hide in a gap


class Summary(NamedTuple):
    valid: int
    frames: int
    rtt_ps: int  # the mean of the valid frames, raised to zero
    rssi_dbm: float


class Result(NamedTuple):
    range_m: float = math.nan
    rssi_dbm: float = math.nan
    std_m: float = math.nan
    status: str = "ok"


class Session:
    ssid: str | None = None  # as the command named it
    mac: str | None = None
    started = False  # the driver's lines are in the log
    has_mode = False
    start_uptime_s = overrun_s = math.nan  # of the first frame; how much later than planned it ended
    ended_s: float | None = None
    summary: Summary | None = None
    printed_m: float | None = None  # the example's own distance: in 0.15 m steps, and never negative
    failure: str | None = None
    has_table = has_stamps = has_rtts = False
    damaged = False  # a row or a result could not be read
    sums: np.ndarray | None = None

    def __init__(self, began_s: float) -> None:
        self.began_s = began_s  # moves to the first frame once the driver says when that is

    def result(self, closed_s: float, expects_summary: bool) -> Result:
        if self.failure:
            return Result(status=self.failure)
        if self.summary:
            return self._with_summary(self.summary, closed_s)
        if self.printed_m is None or expects_summary or self.damaged:
            return Result(status=INCOMPLETE)
        if self.sums is None or not self.has_rtts:
            return Result(self.printed_m)
        sums = self.sums.tolist()
        if not sums[VALID] or too_few_valid(sums[VALID], sums[ROWS]):
            return Result(status=FEW_VALID)
        result = _from_frames(sums, math.nan)
        # The summary was lost if the driver's other lines are there, and rows may have gone with it.
        agrees = -0.02 <= max(result.range_m, 0) - self.printed_m <= 0.17
        doubtful = self.has_mode or (self.started and not agrees)
        return Result(status=INCOMPLETE) if doubtful or sums[DAMAGED] else result

    def _with_summary(self, summary: Summary, closed_s: float) -> Result:
        if not summary.valid or too_few_valid(summary.valid, summary.frames):
            return Result(rssi_dbm=summary.rssi_dbm, status=FEW_VALID)
        from_summary = Result(summary.rtt_ps * M_PER_RTT_PS, summary.rssi_dbm)
        if self.sums is not None and self.has_rtts and (sums := self.sums.tolist())[VALID] == summary.valid:
            result = _from_frames(sums, summary.rssi_dbm)
            if not self.has_stamps:  # the RTT column prints a negative frame as zero
                return from_summary._replace(std_m=result.std_m)
            agrees = summary.rtt_ps > 0 and abs(sums[RTT_PS] / summary.valid - summary.rtt_ps) <= 2
            printing_s = closed_s - (closed_s if self.ended_s is None else self.ended_s)
            if agrees or (self.printed_m is not None and printing_s <= _SLACK_S + _ROW_S * sums[ROWS]):
                return result
        # Only a whole table can say how far below zero the mean was.
        hidden = summary.rtt_ps == 0 and self.has_table and self.has_stamps
        return Result(status=INCOMPLETE) if hidden else from_summary


def _from_frames(sums: list[float], summary_rssi_dbm: float) -> Result:
    mean_ps = sums[RTT_PS] / sums[VALID]
    spread_ps = math.sqrt(max(sums[RTT_PS2] / sums[VALID] - mean_ps**2, 0))
    rssi_dbm = summary_rssi_dbm if math.isnan(sums[RSSI_DBM]) else round(sums[RSSI_DBM] / sums[VALID])
    return Result(mean_ps * M_PER_RTT_PS, float(rssi_dbm), spread_ps * M_PER_RTT_PS)
