"""Android's `RangingResult` in its text form, as logcat shows it."""

import math
import re

from hardware.logs.lines import FEW_VALID, MAC, TICK_S, Attempt, LogParser, too_few_valid

RESULT = re.compile(
    rb"RangingResult: \[status=(\d), mac=(?:(%b)|null), peerHandle=([^,]{0,40}), distanceMm=(-?\d{1,10}), "
    % MAC
    + rb"distanceStdDevMm=(\d{1,10}), rssi=(-?\d{1,4}), numAttemptedMeasurements=(\d{1,4}), "
    rb"numSuccessfulMeasurements=(\d{1,4})[,\]](?:(?:(?!RangingResult).)*? timestamp=(\d{1,16})[,\]])?"
)
_FAILURES = {b"2": "unsupported"}


class AndroidParser(LogParser):
    def __init__(self) -> None:
        super().__init__()
        self._last_s = 0.0

    def _line(self, line: bytes) -> bool:
        results = RESULT.findall(line)
        for status, mac, peer, range_mm, std_mm, rssi_dbm, frames, valid, time_ms in results:
            self._last_s = int(time_ms or 0) / 1000 or self._last_s + TICK_S
            attempt = Attempt(self._last_s, (mac.lower() or peer).decode(errors="replace"))
            if status != b"0":
                attempt = attempt._replace(status=_FAILURES.get(status, "failed"))
            elif too_few_valid(int(valid), int(frames)):
                attempt = attempt._replace(rssi_dbm=float(rssi_dbm), status=FEW_VALID)
            else:
                std_m = int(std_mm) / 1000 if int(valid) > 1 else math.nan
                attempt = attempt._replace(
                    range_m=int(range_mm) / 1000, rssi_dbm=float(rssi_dbm), std_m=std_m
                )
            self._done.append(attempt)
        return bool(results)
