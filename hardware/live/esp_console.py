"""The host's side of the stock console: sending a command, and reading what comes back."""

import re
import time
from collections.abc import Callable

from hardware.live.clock import Clock, Offset
from hardware.live.port import Port
from hardware.logs.esp import EspParser
from hardware.logs.lines import TICK_S, Attempt, plain

_REPLY_BYTES = 16_384
_WAKE_S = 1.5
_PROMPT_S = 0.3
_CURSOR_QUERY, _CURSOR_REPLY = b"\x1b[6n", b"\x1b[24;200R"
_ARDUINO = re.compile(rb"Connecting to FTM Responder|FTM Estimate: ")
_WARM_UP = b"| RTT |\n| 1 |\n"


class RebootError(Exception):
    """The board restarted by itself."""


class EspConsole:
    """Attempts collect in `attempts`, on the recording's clock."""

    def __init__(self, port: Port, clock: Clock, leads_clock: bool) -> None:
        self.port, self._clock, self._leads = port, clock, leads_clock
        self.attempts: list[Attempt] = []
        self.is_arduino = False
        EspParser().feed(_WARM_UP)  # compiles now, and not in the middle of a reply
        self._parser = EspParser(keep_history=False)
        self._reply = b""
        self._offset, self._offset_s = Offset(), 0.0
        self._synced_boots, self._last_s = -1, 0.0

    @property
    def reply(self) -> bytes:
        """What has come since the last command."""
        return plain(self._reply)

    def send(self, command: bytes) -> None:
        self._reply = b""
        self.port.write(command)

    def wait(self, done: Callable[[], object], timeout_s: float) -> bool:
        """Raises RebootError if the board restarts meanwhile."""
        deadline_s, boots = time.monotonic() + timeout_s, self._parser.clock.boots
        while not done():
            late = time.monotonic() > deadline_s  # before the read, since this process may have been held up
            heard = self._read()
            if self._parser.clock.boots != boots:
                raise RebootError
            if not self._clock.running or (late and not (heard and done())):
                return False
        return True

    def wait_for_prompt(self, timeout_s: float = _PROMPT_S) -> bool:
        return self.wait(lambda: self.reply.rstrip().endswith(b"ftm>"), timeout_s)

    def wake(self) -> bool:
        """A board may be booting, idle, or waiting for a terminal to report its cursor, which ends with R."""
        for nudge in (b"\r", b"\r", b"R\r"):
            self.port.write(nudge)
            if self.wait(lambda: b"ftm>" in self._reply or _ARDUINO.search(self._reply), _WAKE_S):
                self.is_arduino = b"ftm>" not in self._reply
                return True
        return False

    def give_up(self, status: str) -> None:
        self._collect(self._parser.give_up(status))

    def lose_touch(self) -> None:
        """The board may restart unseen."""
        self._reply, self._synced_boots = b"", -1

    def add(self, ap: str, status: str) -> None:
        self._append(Attempt(self._clock.now_s(), ap, status=status))

    def _read(self) -> bool:
        data = self.port.read()
        if data:
            # Only a console in editing mode asks, and it blocks until it has an answer.
            for _ in range((self._reply[-3:] + data).count(_CURSOR_QUERY)):
                self.port.write(_CURSOR_REPLY)
            self._reply = (self._reply + data)[-_REPLY_BYTES:]
            before_s = self._parser.clock.now_s
            self._collect(self._parser.feed(data))
            if self._parser.clock.now_s != before_s and not (self.is_arduino or self._parser.is_arduino):
                self._synchronise(self._parser.clock.now_s)
        return bool(data)

    def _synchronise(self, board_s: float) -> None:
        restarted, self._synced_boots = (
            self._synced_boots != self._parser.clock.boots,
            self._parser.clock.boots,
        )
        if not self._leads:
            self._offset = Offset() if restarted else self._offset
            self._offset_s = self._offset.update(board_s, self._clock.now_s())
            return
        if restarted and self._clock.is_set:
            self._offset_s = max(self._offset_s, self._clock.now_s() - board_s)
        self._clock.set(board_s + self._offset_s)

    def _collect(self, attempts: list[Attempt]) -> None:
        for attempt in attempts:
            unstamped = self.is_arduino or self._parser.is_arduino
            self._append(
                attempt._replace(time_s=self._clock.now_s() if unstamped else attempt.time_s + self._offset_s)
            )

    def _append(self, attempt: Attempt) -> None:
        self._last_s = round(max(attempt.time_s, self._last_s + TICK_S), 3)
        self.attempts.append(attempt._replace(time_s=self._last_s))
