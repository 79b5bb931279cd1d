"""How releases of the FTM example differ, and how each prints a session."""

from dataclasses import dataclass, replace

import numpy as np

from hardware.logs.esp_frames import frame_rtt_ps
from twin.errors import InputError, suggestion

Line = tuple[str, str, str]  # level, tag, message
STATION, SOFT_AP, DRIVER = "ftm_station", "ftm_ap", "wifi"
TABLE = ("Diag", "RTT", "T1", "T2", "T3", "T4", "RSSI")
BURSTS = {8: 1, 16: 2, 24: 4, 32: 8, 64: 8}  # by frame count

_HEADINGS = {"Diag": " Diag ", "RTT": "   RTT   ", "RSSI": "  RSSI  "}
_WRAPS_PS = np.array([1 << 48, 10**6 << 32, 10**6 << 32, 1 << 48])
_FIRST_TOKEN = 6


@dataclass(frozen=True)
class Firmware:
    release: str
    table: tuple[str, ...] = ()  # the columns that were compiled in
    colours: bool = True
    is_first: bool = False  # needs -I, has no responder options, and never clears its failure flag
    lists_invalid: bool = True  # also has `ap -c -b` and `sta -d`
    gives_up: bool = True  # also has the newer driver's wording
    warns_unconnected: bool = False

    @property
    def is_arduino(self) -> bool:
        return self.release == "arduino"


FIRMWARES = {
    each.release: each
    for each in (
        Firmware("4.3.0", is_first=True, lists_invalid=False, gives_up=False),
        Firmware("4.4.0", lists_invalid=False, gives_up=False),
        Firmware("5.1.1", gives_up=False),
        Firmware("5.3.0"),
        Firmware("5.5.2", colours=False, warns_unconnected=True),
        Firmware("arduino", colours=False, gives_up=False),
    )
}
DEFAULT_FIRMWARE = "5.5.2"


def firmware_named(release: str, table: bool) -> Firmware:
    if release.lower() not in FIRMWARES:
        raise InputError(f"unknown firmware '{release}': {suggestion(release, FIRMWARES)}")
    return replace(FIRMWARES[release.lower()], table=TABLE if table else ())


def starting(firmware: Firmware, mac: str, delay_ms: int, frames: int, period_ms: int) -> list[Line]:
    bursts = BURSTS[frames]
    fraction = f"{delay_ms % 1000}" if firmware.is_first else f"{delay_ms % 1000:03}"
    delay = f" in {delay_ms} mSec" if firmware.gives_up else f" in {delay_ms // 1000}.{fraction} Sec"
    mode = (
        f"Mode: {'non-' * (bursts > 1)}ASAP, Bursts: {bursts}, FTM's per burst: {frames // bursts}, "
        f"Burst Period: {period_ms}mSec, Burst Duration: 32000uSec"
    )
    return [("W", DRIVER, f"Starting FTM session with {mac}{delay * (bursts > 1)}"), ("W", DRIVER, mode)]


def failed(firmware: Firmware, mac: str, status: int) -> list[Line]:
    lines = [("I", STATION, f"FTM procedure with Peer({mac}) failed! (Status - {status})")]
    return lines + [("E", STATION, "FTM procedure failed!")] * firmware.gives_up


class Report:
    """The driver's arithmetic on one session's frames. A frame whose stamps are zero is invalid."""

    def __init__(self, firmware: Firmware, stamps_ps: np.ndarray, rssi_dbm: np.ndarray) -> None:
        self._firmware = firmware
        self._frames = [
            (token, stamps, int(rssi), *frame_rtt_ps(*stamps))
            for token, (stamps, rssi) in enumerate(
                zip((stamps_ps % _WRAPS_PS).tolist(), np.nan_to_num(rssi_dbm).clip(-127, 0), strict=True),
                _FIRST_TOKEN,
            )
        ]
        valid = [(rtt_ps, rssi) for _, _, rssi, rtt_ps, is_valid in self._frames if is_valid]
        self.valid = len(valid)
        self.rtt_ps = max(sum(rtt_ps for rtt_ps, _ in valid), 0) // max(self.valid, 1)
        self._rssi_dbm = int(sum(rssi for _, rssi in valid) / max(self.valid, 1))
        self.rtt_ns = self.rtt_ps // 1000
        self.distance = f"{15 * self.rtt_ns / 100:.2f}"

    def driver_line(self) -> Line:
        newer, count = self._firmware.gives_up, len(self._frames)
        if not self.valid:
            return (
                "E",
                DRIVER,
                f"No valid FTM Measurements found{f' out of {count} received measurements' * newer}!",
            )
        return (
            "W",
            DRIVER,
            f"FTM session ends with {self.valid} valid readings out of {count}{' readings received' * newer}, "
            f"Avg raw RTT: {self.rtt_ns}.{self.rtt_ps % 1000} nSec, Avg RSSI: {self._rssi_dbm}",
        )

    def example_lines(self, mac: str) -> list[Line]:
        if not self.valid:
            return failed(self._firmware, mac, 5 if self._firmware.gives_up else 4)
        estimate = f"Estimated RTT - {self.rtt_ns} nSec, Estimated Distance - {self.distance} meters"
        return [("I", STATION, message) for message in (*self._table(), estimate)]

    def _table(self) -> list[str]:
        columns = self._firmware.table
        if not columns:
            return []
        rows = [[_HEADINGS.get(name, f"       {name}       ") for name in columns]]
        for token, stamps, rssi_dbm, rtt_ps, valid in self._frames:
            cells = {f"T{number}": f"{stamp:14}  " for number, stamp in enumerate(stamps, 1)}
            cells["RTT"] = f"{max(rtt_ps, 0):7}  " if valid else " INVALID "
            cells["Diag"], cells["RSSI"] = f"{token:6}", f"{rssi_dbm:6}  "
            if valid or self._firmware.lists_invalid:
                rows.append([cells[name] for name in columns])
        return ["FTM Report:", *(f"|{'|'.join(row)}|" for row in rows)]
