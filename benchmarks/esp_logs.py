"""Generated ESP32 logs, with the ranges that they hold."""

from collections.abc import Iterable

import numpy as np

from hardware.emulator.air import stamps_for
from hardware.emulator.firmware import BURSTS, DRIVER, STATION, Firmware, Report, starting
from hardware.logs.lines import M_PER_RTT_PS


def mac_of(ap: int) -> str:
    return f"02:00:00:00:00:{ap:02x}"


def printed_log(
    firmware: Firmware, ranges_m: Iterable[float], frames: int = 16, aps: int = 3, seed: int = 0
) -> tuple[list[bytes], list[float]]:
    """The lines of a log that ranges the APs in turn, and the signed mean of each session's frames."""
    rng, lines, means_m, uptime_ms = np.random.default_rng(seed), [], [], 1000.0

    def log(messages: Iterable[tuple[str, str, str]]) -> None:
        nonlocal uptime_ms
        for level, tag, message in messages:
            text = f"{level} ({uptime_ms:.0f}) {tag}:{' ' * (tag != DRIVER)}{message}"
            coloured = firmware.colours and tag != DRIVER
            lines.append((f"\x1b[0;32m{text}\x1b[0m\r\n" if coloured else f"{text}\r\n").encode())
            uptime_ms += len(text) / 11.52

    for number, range_m in enumerate(ranges_m):
        ap, delay_ms = number % aps, int(rng.integers(20, 114))
        frame_m = range_m + 0.4 * rng.standard_normal(frames - 1)
        stamps_ps = stamps_for(frame_m, uptime_ms / 1000 + 0.004 * np.arange(frames - 1))
        stamps_ps[2] = 0
        report = Report(firmware, stamps_ps, np.full(frames - 1, -48.0))
        lines.append(b"ftm> ftm -I -s ANCHOR_%d -c %d\r\n" % (ap, frames))
        log([("I", STATION, f"Requesting FTM session with Frm Count - {frames}, Burst Period - 200mSec")])
        ends_ms = uptime_ms + delay_ms + 200 * (BURSTS[frames] - 1) + 35
        log(starting(firmware, mac_of(ap), delay_ms, frames, 200))
        uptime_ms = ends_ms
        log([report.driver_line(), *report.example_lines(mac_of(ap))])
        means_m.append(float(np.delete(np.rint(frame_m / M_PER_RTT_PS), 2).mean() * M_PER_RTT_PS))
    return lines, means_m
