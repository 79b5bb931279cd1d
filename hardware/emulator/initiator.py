"""The virtual board's FTM sessions, with their timing and their faults."""

import numpy as np

from hardware.emulator import firmware as printed
from hardware.emulator.air import Air, Frames, stamps_for
from hardware.emulator.console import Console, ResetError, Steps
from hardware.emulator.faults import Faults
from hardware.emulator.firmware import BURSTS, DRIVER, STATION, Firmware, Line, Report
from hardware.logs.lines import M_PER_RTT_PS

REJECTED, NO_RESPONSE = 2, 3
_FRAME_SPACING_S = 0.004
_UNPLUGGED_S = 2.0
_HANG_MS = 4_227_910
_OFFSET_M = 27.6
_WILD_M = 72.0
_JUNK = (
    b"\xfe\x80xx\xff\r\n",
    b"W (1) wifi:<ba-add>idx:0 (ifx:0), tid:0, ssn:2, winSize:64\r\n",
    b"\0\xc3(|12|\r\n",
)


class Initiator:
    def __init__(
        self, console: Console, firmware: Firmware, air: Air, faults: Faults, rng: np.random.Generator
    ) -> None:
        self._console, self._firmware, self._air, self._faults, self._rng = (
            console,
            firmware,
            air,
            faults,
            rng,
        )

    def strikes(self, fault: str, index: int | None = None) -> bool:
        ap = None if index is None else self._air.responders[index].id
        return self._faults.strikes(fault, self._console.env.now, ap)

    def junk(self) -> Steps[None]:
        if self.strikes("garbage"):
            yield from self._console.send(_JUNK[self._rng.integers(len(_JUNK))])

    def session(self, index: int, frames: int, period: int) -> Steps[Report | int | list[Line]]:
        """Prints the driver's lines. Gives the report, a failure's status, or the example's last words."""
        console, mac, period_s = self._console, self._air.responders[index].mac, (period or 2) / 10
        if self.strikes("unsupported", index):
            yield from console.log([("E", DRIVER, "FTM Initiator mode not supported!")])
            return [("E", STATION, "Failed to start FTM session")]
        if self.strikes("rejected", index):
            yield from console.work(self._rng.uniform(0.03, 0.5))
            return REJECTED
        gone = self.strikes("silent", index) or self.strikes("absent", index)
        if gone or not self._air.answers(index, console.env.now):
            yield from console.work(0.5)
            return NO_RESPONSE
        if self.strikes("hang", index):
            return (yield from self._hang(mac, period))
        delay_ms = int(self._rng.integers(20, 114)) if BURSTS[frames] > 1 else 0
        start_s = console.env.now + delay_ms / 1000 + 0.012 * (not delay_ms)
        yield from console.log(printed.starting(self._firmware, mac, delay_ms, frames, 100 * (period or 2)))
        yield from self.junk()
        burst, place = np.divmod(np.arange(frames - 1), frames // BURSTS[frames])
        offsets_s = burst * period_s + place * _FRAME_SPACING_S
        yield from self._mishaps(index, offsets_s[-1] / 2)
        yield from console.work(start_s + offsets_s[-1] + 2 * _FRAME_SPACING_S - console.env.now)
        report = Report(
            self._firmware, *self._spoiled(index, self._air.frames(index, start_s, offsets_s), start_s)
        )
        yield from console.log([report.driver_line()])
        return report

    def _hang(self, mac: str, period: int) -> Steps[list[Line]]:
        """Older firmware waits for ever, and newer gives up."""
        console = self._console
        yield from console.log(printed.starting(self._firmware, mac, _HANG_MS, 32, 100 * period))
        yield from console.work(1.6 * period or 10) if self._firmware.gives_up else console.freeze()
        return [("E", STATION, "FTM procedure timed out!"), ("I", STATION, "User terminated FTM procedure")]

    def _mishaps(self, index: int, after_s: float) -> Steps[None]:
        console = self._console
        if self.strikes("stall", index):
            yield from console.freeze()
        if self.strikes("reboot", index):
            yield from console.work(after_s)
            raise ResetError
        if self.strikes("unplug", index):
            console.wire.unplug()
            yield from console.unpowered(_UNPLUGGED_S)
            console.wire.plug()
            raise ResetError

    def _spoiled(self, index: int, frames: Frames, start_s: float) -> Frames:
        stamps_ps, rssi_dbm = frames
        if self.strikes("one-frame", index):
            stamps_ps = np.zeros_like(stamps_ps)
            stamps_ps[:1] = stamps_for(np.array([_WILD_M]), np.array([start_s]))
        if self.strikes("offset", index):
            stamps_ps = stamps_ps + np.outer(stamps_ps[:, 0] > 0, [0, 0, 0, round(_OFFSET_M / M_PER_RTT_PS)])
        return stamps_ps, rssi_dbm
