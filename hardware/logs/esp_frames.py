"""The byte-level work on an ESP32 log: cutting it into messages, and summing its tables of frames."""

import numpy as np

from hardware.logs.lines import CUT
from twin.jit import inlined, kernel

COLUMNS = (b"Diag", b"RTT", b"T1", b"T2", b"T3", b"T4", b"RSSI")
LEAST_RTT_PS, MOST_RTT_PS = -24_992, 10_000_000  # the driver calls a frame outside these invalid
# What `add_frames` sums. A row is damaged if it contradicts itself or repeats the one before.
ROWS, VALID, RTT_PS, RTT_PS2, RSSI_DBM, DAMAGED, LAST_T1 = range(7)

_INVALID = 0xFFFFFFFF
_WIDTH = len(COLUMNS)
_CUT, _TAB = CUT + b"\t"
_BAR, _SPACE, _MINUS, _OPEN, _CLOSE, _COLON, _CR, _LF, _ZERO, _NINE, _I, _W, _E, _D = b"| -():\r\n09IWED"


@inlined
def _envelope(text: np.ndarray, bracket: int) -> tuple[int, int]:
    """The uptime in `I (123) `, and where that ends; −1 if the bracket is not part of one."""
    level = text[bracket - 2]
    if text[bracket - 1] != _SPACE or level not in (_I, _W, _E):
        return -1, 0
    at, uptime_ms = bracket + 1, 0
    while _ZERO <= text[at] <= _NINE and at - bracket <= 10:
        uptime_ms = 10 * uptime_ms + text[at] - _ZERO
        at += 1
    return (uptime_ms, at + 1) if text[at] == _CLOSE and at > bracket + 1 else (-1, 0)


@inlined
def _row(text: np.ndarray, at: int, cells: np.ndarray, row: int) -> tuple[int, int]:
    """Reads cells from the bar at `at`. Gives their count, and the first byte after the last whole cell."""
    count, after = 0, at + 1
    while True:
        at = after
        while text[at] == _SPACE or text[at] == _TAB or text[at] == _CUT:
            at += 1
        after, sign, value = at, 1, 0
        if text[at] == _MINUS:
            sign, at = -1, at + 1
        first = at
        while _ZERO <= text[at] <= _NINE and at - first < 18:
            value = 10 * value + text[at] - _ZERO
            at += 1
        if at == first:
            if not (text[at] == _I and at + 7 < len(text) and text[at + 6] == _D):
                return count, after
            value, at = _INVALID, at + 7
        while text[at] == _SPACE:
            at += 1
        if text[at] != _BAR or count == _WIDTH:
            return count, after
        cells[row, count] = sign * value
        count, after = count + 1, at + 1


@kernel
def split_messages(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
    """Cuts whole lines at line ends and before each `I (123) `, which parts lines that ran together.

    A message is [line, start, end, uptime in ms or −1, 0]. A run of table rows is [its first line, first
    row, end row, −1, cells in a row]. Also gives the rows' cells and the number of lines that are not blank.
    """
    messages = np.empty((len(text) // 2 + 1, 5), np.int64)  # only the pages that are written take memory
    cells = np.empty((len(text) // 3 + 1, _WIDTH), np.int64)
    found = rows = line = at = 0
    uptime_ms, blank = -1, True
    while at < len(text):
        while text[at] == _SPACE:
            at += 1
        start, width, row_end, next_ms, after, barred = at, 0, -1, -1, 0, False
        while text[at] != _LF and text[at] != _CR:
            if text[at] == _BAR and not barred:
                barred = True
                width, row_end = _row(text, at, cells, rows)
                at = row_end
                continue
            if text[at] == _OPEN and at >= start + 2:
                next_ms, after = _envelope(text, at)
                if next_ms >= 0:
                    at -= 2
                    break
            at += 1
        if width and row_end == at:
            if not (found and messages[found - 1, 4] == width):
                messages[found, 0], messages[found, 1], messages[found, 4] = line, rows, width
                found += 1
            rows += 1
            messages[found - 1, 2], messages[found - 1, 3] = rows, -1
        elif at > start:
            for column, value in enumerate((line, start, at, uptime_ms, 0)):
                messages[found, column] = value
            found += 1
        blank &= at == start
        uptime_ms = next_ms
        if next_ms >= 0:
            at = after
        else:
            line, at, blank = line + (not blank), at + 1, True
    return messages[:found], cells[:rows], line


@inlined
def frame_rtt_ps(t1: int, t2: int, t3: int, t4: int) -> tuple[int, bool]:
    """The signed round trip, and whether the driver takes the frame as valid."""
    rtt_ps = (t4 - t1) - (t3 - t2)
    stamped = min(t1, t2) > 0 and t4 >= t1 and t3 >= t2
    return rtt_ps, stamped and LEAST_RTT_PS <= rtt_ps <= MOST_RTT_PS


@kernel
def add_frames(cells: np.ndarray, place: np.ndarray, sums: np.ndarray) -> int:
    """`place` has the cell of each of COLUMNS, or −1. Gives the number of damaged rows."""
    damaged_before = sums[DAMAGED]
    for row in cells:
        printed_ps = row[place[1]] if place[1] >= 0 else 0
        valid = printed_ps != _INVALID
        rtt_ps = printed_ps = printed_ps - (1 << 32) if printed_ps >= 1 << 31 else printed_ps
        if valid and place[2] >= 0:
            rtt_ps, valid = frame_rtt_ps(row[place[2]], row[place[3]], row[place[4]], row[place[5]])
            contradicts = place[1] >= 0 and abs(max(rtt_ps, 0) - max(printed_ps, 0)) > 2
            if contradicts or (valid and row[place[2]] == sums[LAST_T1]):
                sums[DAMAGED] += 1
                continue
            sums[LAST_T1] = row[place[2]]
        sums[ROWS] += 1
        if valid:
            sums[VALID] += 1
            sums[RTT_PS] += rtt_ps
            sums[RTT_PS2] += float(rtt_ps) ** 2
            sums[RSSI_DBM] += row[place[6]] if place[6] >= 0 else np.nan
    return int(sums[DAMAGED] - damaged_before)
