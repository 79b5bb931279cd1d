"""One clock for a log whose uptime restarts, and whose lines may have no time at all."""

_REORDER_S = 0.5  # lines from two tasks come out of order by less
_DAY_S = 86400


class LogClock:
    def __init__(self) -> None:
        self.now_s = 0.0
        self.boots = 0
        self.is_read = False  # whether any line had a time
        self.is_wall = False  # a serial monitor stamps every line, which is better than uptime
        self.uptime_s = self._booted_s = self._midnight_s = 0.0

    def reboot(self) -> None:
        """Nothing says how long the board was off, so its new uptime follows straight on."""
        self.boots += 1
        self.uptime_s, self._booted_s = 0.0, self.now_s

    def advance(self, uptime_s: float) -> bool:
        """Refuses an uptime that has gone back, which means a reboot."""
        if uptime_s < self.uptime_s - _REORDER_S:
            return False
        self.uptime_s, self.is_read = uptime_s, True
        if not self.is_wall:
            self.now_s = self._booted_s + uptime_s
        return True

    def set_rough_uptime(self, uptime_s: float) -> None:
        """Arduino's own count of uptime, which differs from the driver's."""
        self.is_read = True
        if not self.is_wall:
            self.now_s = max(self.now_s, self._booted_s + uptime_s)

    def set_time_of_day(self, time_s: float) -> None:
        if self.is_wall and self._midnight_s + time_s < self.now_s - _DAY_S / 2:
            self._midnight_s += _DAY_S
        self.is_read, self.is_wall, self.now_s = True, True, self._midnight_s + time_s
