"""A serial port or pyserial URL, with a copy of what it sends."""

import contextlib
import re
import time
from pathlib import Path
from typing import Self

import serial
from serial.tools import list_ports

from hardware.live.clock import Clock
from hardware.logs.lines import Lines
from twin.errors import InputError, listing

_POLL_S = 0.002
_CLOSED_S = 0.35  # long enough for the far end to notice
_COLOUR = rb"(?:\x1b\[[0-9;]*[A-Za-z]|[ \0])*"
_SECRET = re.compile(
    rb"((?:(?<![^\r\n])|ftm>)%b(?:sta|ap) |AP mode, |(?i:pass(?:word|wd|phrase)|psk) ?[-:=] ?)[^\r\n]+"
    % _COLOUR
)


def redacted(lines: bytes) -> bytes:
    """The console echoes `sta` and `ap` with their passwords, and `ap` and `query` print theirs."""
    return _SECRET.sub(rb"\1[redacted]", lines)


class Port:
    def __init__(self, name: str, baud: int) -> None:
        self.name = name
        self.copy: Path | None = None
        self._lines = Lines()
        try:
            self._serial = serial.serial_for_url(
                name, baudrate=baud, timeout=0, exclusive=True, do_not_open=True
            )
            if not name.startswith("rfc2217:"):  # which has no time-out for writes
                self._serial.write_timeout = 2
            self._serial.dtr = self._serial.rts = False  # or some boards stay in reset
            self._serial.open()
        except (OSError, ValueError, TypeError) as error:
            ports = listing(port.device for port in list_ports.comports())
            raise InputError(f"{name}: cannot open the port ({error}); this computer has {ports}") from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def reconnect(self, clock: Clock) -> None:
        """Tries until the cable is back, or the recording is over."""
        self._close()
        while clock.running and not self._serial.is_open:
            time.sleep(_CLOSED_S)
            with contextlib.suppress(OSError):
                self._serial.open()

    def _close(self) -> None:
        with contextlib.suppress(OSError):
            self._serial.close()

    def pulse_reset(self) -> None:
        """RTS drives the enable pin of development boards. A port without such a line is left as it is."""
        with contextlib.suppress(OSError):
            try:
                self._serial.rts = True
                self._serial.dtr = False  # some Windows drivers send RTS only along with DTR
                time.sleep(0.1)
            finally:
                self._serial.rts = False
            self._serial.dtr = False

    def write(self, data: bytes) -> None:
        self._serial.write(data)

    def read(self) -> bytes:
        """What has arrived, after a brief wait if nothing has."""
        data = self._serial.read(65536)
        if not data:
            time.sleep(_POLL_S)
        elif self.copy and (lines := self._lines.feed(data)):  # whole lines, so that no password is split
            with self.copy.open("ab") as file:
                file.write(redacted(lines))
        return data
