"""Bytes in any chunks, as whole lines, and what every line parser shares."""

import math
import re
from typing import NamedTuple

from scipy.constants import speed_of_light

MAX_LINE_BYTES = 4096
M_PER_RTT_PS = speed_of_light * 1e-12 / 2
UNNAMED = "unknown"  # the AP of an attempt that names none
MAC = rb"(?:[0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}"
FEW_VALID = "few_valid_frames"
INCOMPLETE = "incomplete"
CUT = b"\x7f"  # ends a last line that had no line end
TICK_S = 0.001  # parts attempts that the log gives no time of their own

_ESCAPE = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")
# Colours as serial monitors, pagers and Python's print(bytes) spell them out.
_SPELT = re.compile(
    rb"(?:\^\[|\\x1b|\\033|[\x80-\xff]{1,3})?\[0(?:;3\d)?m|\^M(?=[\r\n])|\\r\\n['\"](?=[\r\n])"
)
_OVERLONG = re.compile(rb"(?<![^\r\n])[^\r\n]{%d,}" % (MAX_LINE_BYTES + 1))


class Attempt(NamedTuple):
    """A row of the range table."""

    time_s: float
    ap: str
    range_m: float = math.nan
    rssi_dbm: float = math.nan
    std_m: float = math.nan
    status: str = "ok"


def too_few_valid(valid: float, frames: float) -> bool:
    """Devices report success on one valid frame, and such a range can be tens of metres out."""
    return 4 * valid < frames


def plain(text: bytes) -> bytes:
    """Without colours, cursor movements and NULs. Dropping NULs also reads a log saved as UTF-16."""
    text = text.replace(b"\0", b"")
    if not text.isascii():  # as pasted from a web page
        text = text.replace("\N{NO-BREAK SPACE}".encode(), b" ").replace("\N{MINUS SIGN}".encode(), b"-")
    text = _ESCAPE.sub(b"", text) if b"\x1b" in text else text
    spelt = b"^" in text or b"\\" in text or (b"[" in text and b"[0" in text)  # one byte is found far sooner
    return _SPELT.sub(b"", text) if spelt else text


class Lines:
    """Holds back an unfinished line. One that is too long to be a device's becomes a question mark."""

    def __init__(self) -> None:
        self.unfinished = b""

    def feed(self, data: bytes) -> bytes:
        data = self.unfinished + data
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        whole, self.unfinished = data[:end], data[end : end + MAX_LINE_BYTES + 1]
        step = MAX_LINE_BYTES // 2  # a line that is too long covers one of these steps
        if any(whole.find(b"\n", at, at + step) < 0 for at in range(0, end - step, step)):
            return _OVERLONG.sub(b"?", whole)
        return whole


class LogParser:
    """Takes a log's bytes in chunks of any size, and gives the attempts that each chunk completes."""

    def __init__(self) -> None:
        self.lines = self.unused_lines = 0  # blank lines count as neither
        self._splitter = Lines()
        self._done: list[Attempt] = []

    def feed(self, data: bytes) -> list[Attempt]:
        if text := plain(self._splitter.feed(data)):
            self._parse(text)
        return self._take()

    def finish(self) -> list[Attempt]:
        """At the end of the log. The last line may have been cut, so it is marked as such."""
        attempts = self.feed(CUT + b"\n") if plain(self._splitter.unfinished).strip() else []
        self._end()
        return attempts + self._take()

    def _take(self) -> list[Attempt]:
        done, self._done = self._done, []
        return done

    def _parse(self, text: bytes) -> None:
        for line in text.splitlines():
            if line := line.strip():
                self.lines += 1
                self.unused_lines += not self._line(line)

    def _line(self, line: bytes) -> bool:
        """Whether the line was of use."""
        raise NotImplementedError

    def _end(self) -> None:
        """Close any attempt that is still open."""
