"""The one clock of a recording."""

import math
import threading
import time

_MOST_DRIFT = 3e-4


class Clock:
    """One device leads: the microphone if there is one, and else the board. Between its readings the host counts."""

    def __init__(self, duration_s: float | None, stop: threading.Event) -> None:
        self.stop, self.is_set = stop, False
        self._shift_s, self._end_s = -time.monotonic(), duration_s or math.inf

    def now_s(self) -> float:
        return time.monotonic() + self._shift_s

    def set(self, time_s: float) -> None:
        """The duration counts from the first setting."""
        if not self.is_set:
            end_s, self._end_s = self._end_s + time_s, math.inf
            self._shift_s, self._end_s, self.is_set = time_s - time.monotonic(), end_s, True
        self._shift_s = time_s - time.monotonic()

    @property
    def running(self) -> bool:
        return not self.stop.is_set() and self.now_s() < self._end_s


class Offset:
    """What to add to a device's times. Readings only ever arrive late, so the earliest counts, less drift."""

    def __init__(self) -> None:
        self.value_s, self._read_s = math.inf, 0.0

    def update(self, device_s: float, arrived_s: float) -> float:
        allowance_s = _MOST_DRIFT * abs(arrived_s - self._read_s)
        self.value_s, self._read_s = min(arrived_s - device_s, self.value_s + allowance_s), arrived_s
        return self.value_s
