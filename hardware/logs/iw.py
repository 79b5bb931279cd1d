"""The output of Linux's `iw dev DEVICE measurement ftm_request`."""

import math
import re

from hardware.logs.lines import (
    FEW_VALID,
    INCOMPLETE,
    M_PER_RTT_PS,
    MAC,
    TICK_S,
    Attempt,
    LogParser,
    too_few_valid,
)

PEER = re.compile(rb"Peer (%b): status=(\d) \(([A-Z]+)\)(?: @(\d{1,20})(?= |$))?" % MAC)
_FIELD = re.compile(rb"([A-Z_]+): (-?\d{1,20})")
_FAILED = re.compile(rb"FTM failed: ([A-Z_]+) \(")
_HARMLESS = re.compile(rb"(?:wdev 0x|phy ?#)\w|[TR]X bitrate:|LCI:|civic location:")
_AGREE_M = 0.05


class IwParser(LogParser):
    def __init__(self) -> None:
        super().__init__()
        self._peer: Attempt | None = None
        self._fields: dict[bytes, int] = {}
        self._last_s = self._restart_s = 0.0

    def _line(self, line: bytes) -> bool:
        if peer := PEER.search(line):
            self._end()
            status = "ok" if peer[2] == b"0" else peer[3].decode().lower().replace("failure", "failed")
            self._peer = Attempt(
                self._time_s(int(peer[4] or 0) / 1e9), peer[1].decode().lower(), status=status
            )
            return True
        field = _FIELD.fullmatch(line)
        # A field that repeats, or a second FTM line, belongs to a peer whose own line was lost.
        repeats = field[1] in self._fields if field else line == b"FTM" and bool(self._fields)
        if repeats or b"Peer " in line or b"wdev " in line:
            self._end()
        if self._peer and field:
            self._fields[field[1]] = int(field[2])
        elif self._peer and (failed := _FAILED.search(line)):
            if self._fields:
                self._end()
                return False
            self._peer = self._peer._replace(status=failed[1].decode().lower())
            self._end()
        else:
            return bool(_HARMLESS.match(line) or (self._peer and line == b"FTM"))
        return True

    def _time_s(self, boot_time_s: float) -> float:
        """Some drivers give no time, and the host's restarts when it does."""
        if boot_time_s and self._restart_s + boot_time_s < self._last_s - 10:
            self._restart_s = self._last_s
        self._last_s = self._restart_s + boot_time_s if boot_time_s else self._last_s + TICK_S
        return self._last_s

    def _end(self) -> None:
        if self._peer:
            self._done.append(
                _measured(self._peer, self._fields) if self._peer.status == "ok" else self._peer
            )
        self._peer, self._fields = None, {}


def _measured(peer: Attempt, fields: dict[bytes, int]) -> Attempt:
    scales = {b"RTT": M_PER_RTT_PS, b"DIST": 1e-3}
    ranges_m = [
        _signed(fields[key], 64) * to_m for name, to_m in scales.items() if (key := name + b"_AVG") in fields
    ]
    stds_m = [
        abs(fields[key]) ** 0.5 * to_m
        for name, to_m in scales.items()
        if (key := name + b"_VARIANCE") in fields
    ]
    if not ranges_m or abs(ranges_m[0] - ranges_m[-1]) > _AGREE_M + 0.002 * abs(ranges_m[0]):
        return peer._replace(status=INCOMPLETE)
    peer = peer._replace(
        rssi_dbm=float(_signed(fields[b"RSSI_AVG"], 32)) if b"RSSI_AVG" in fields else math.nan
    )
    if too_few_valid(fields.get(b"NUM_FTMR_SUCCESSES", math.inf), fields.get(b"NUM_FTMR_ATTEMPTS", 0)):
        return peer._replace(status=FEW_VALID)
    return peer._replace(range_m=ranges_m[0], std_m=stds_m[0] if stds_m else math.nan)


def _signed(value: int, bits: int) -> int:
    """iw prints some signed fields as unsigned."""
    return value - (1 << bits) if value >= 1 << (bits - 1) else value
