"""The virtual board's UART and line editor."""

import math
import time
from collections.abc import Generator, Iterable

import simpy

from hardware.emulator.firmware import DRIVER, Firmware, Line
from hardware.emulator.wires import Wire

type Steps[Result] = Generator[simpy.Event, object, Result]

POLL_S = 0.005  # of the wall clock
_BYTE_S = 10 / 115200
_BUFFER_BYTES = 256
_PROBE_S, _OPENING_S = 0.5, 0.1
_LOOK_S = 0.25  # a busy board notices a closed port this soon
_COLOURS = {"I": "\x1b[0;32m", "W": "\x1b[0;33m", "E": "\x1b[0;31m"}
_PLAIN_NOTICE = (
    "\nYour terminal application does not support escape sequences.\n\n"
    "Line editing and history features are disabled.\n\n"
    "On Windows, try using Windows Terminal or Putty instead.\n"
)


class ResetError(Exception):
    """The board restarts, whatever it was doing."""


class Console:
    """At infinite speed a busy board takes no wall time, and an idle one keeps pace with the wall clock."""

    def __init__(self, env: simpy.Environment, wire: Wire, firmware: Firmware, speed: float) -> None:
        self.env, self.wire, self._firmware, self._speed = env, wire, firmware, speed
        self.booted_s = self.started_wall_s = self.most_lag_s = 0.0
        self.editing = False
        self._typed = bytearray()

    def power_on(self) -> Steps[None]:
        """Opening the port resets the board, as it does on most development boards."""
        while not self.wire.is_open:
            yield from self.unpowered(0)
        if self._speed == math.inf:  # a host discards what has come while it opens the port
            time.sleep(_OPENING_S)
        self.booted_s, self.editing = self.env.now, False
        self._typed.clear()

    def unpowered(self, seconds: float) -> Steps[None]:
        until_s = self.env.now + seconds
        while True:
            self.wire.read(POLL_S)
            yield self.env.timeout(POLL_S * (self._speed if self._speed < math.inf else 1))
            if self.env.now >= until_s:
                return

    def _receive(self, wait_s: float) -> bool:
        data = self.wire.read(wait_s)
        if not self.wire.is_open:
            raise ResetError
        self._typed += data[: 16 * _BUFFER_BYTES - len(self._typed)]
        return bool(data)

    def idle(self) -> Steps[None]:
        if not self._receive(POLL_S):
            yield self.env.timeout(POLL_S * (self._speed if self._speed < math.inf else 1))

    def freeze(self) -> Steps[None]:
        while True:
            yield from self.idle()
            yield self.env.timeout(0)

    def work(self, seconds: float) -> Steps[None]:
        parts = math.ceil(seconds / _LOOK_S)
        for _ in range(parts):
            yield self.env.timeout(seconds / parts)
            self._receive(0)

    def send(self, data: bytes) -> Steps[None]:
        yield self.env.timeout(len(data) * _BYTE_S)
        self.wire.write(data)
        if self._speed < math.inf:
            lag_s = time.monotonic() - self.started_wall_s - self.env.now / self._speed
            self.most_lag_s = max(self.most_lag_s, lag_s)

    def print(self, text: str) -> Steps[None]:
        yield from self.send(text.replace("\n", "\r\n").encode())

    def log(self, lines: Iterable[Line]) -> Steps[None]:
        for level, tag, message in lines:
            uptime_ms = 10 * int(100 * (self.env.now - self.booted_s))
            text = f"{level} ({uptime_ms}) {tag}:{' ' * (tag != DRIVER)}{message}"
            coloured = self._firmware.colours and tag != DRIVER
            yield from self.print(f"{_COLOURS[level]}{text}\x1b[0m\n" if coloured else f"{text}\n")

    def probe_terminal(self) -> Steps[None]:
        """Any four bytes within half a second count as a terminal's reply."""
        self._typed.clear()
        yield from self.send(b"\x1b[5n")
        until_s = self.env.now + _PROBE_S
        while self.env.now < until_s and len(self._typed) < 4:
            yield from self.idle()
        self.editing = len(self._typed) >= 4
        self._typed.clear()

    def greet(self) -> Steps[None]:
        yield from self.print(
            "\nType 'help' to get the list of commands.\nUse UP/DOWN arrows to navigate through command history.\n"
            f"Press TAB when typing command name to auto-complete.\n{_PLAIN_NOTICE * (not self.editing)}"
        )

    def _byte(self) -> Steps[int]:
        while not self._typed:
            yield from self.idle()
        return self._typed.pop(0)

    def _ask_for_cursor(self, first: bytes) -> Steps[None]:
        yield from self.send(first + b"\x1b[6n\0")
        for _ in range(31):
            if (yield from self._byte()) == ord("R"):
                return

    def prompt(self) -> Steps[None]:
        if self.editing:
            yield from self._ask_for_cursor(b"")
            yield from self._ask_for_cursor(b"\x1b[999C\0")
        yield from self.print(
            "\x1b[0;32mftm> \x1b[0m" if self.editing and self._firmware.colours else "ftm> "
        )

    def read_line(self) -> Steps[str]:
        line, echo = bytearray(), bytearray()
        while len(line) < _BUFFER_BYTES - 1 and (byte := (yield from self._byte())) not in b"\r\n":
            if byte in b"\b\x7f" and line:
                line.pop()
                echo += b"\b \b"
            elif byte >= 32 and byte != 127:
                line.append(byte)
                echo += (
                    b"\rftm> %b\x1b[0K\r\x1b[%dC" % (bytes(line), 5 + len(line))
                    if self.editing
                    else bytes([byte])
                )
            if not self._typed:
                yield from self.send(bytes(echo))
                echo.clear()
        yield from self.send(bytes(echo) + b"\r\n")
        return line.decode(errors="replace")
