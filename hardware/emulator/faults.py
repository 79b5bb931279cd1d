"""The ways in which real boards are known to fail."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from twin.errors import InputError, suggestion

# Once: announce a session for an hour later; reboot in mid-session; succeed on one wild frame; fall silent
# until reset; lose the cable for two seconds.
ONCE = ("hang", "reboot", "one-frame", "stall", "unplug")
# From then on: a responder refuses, never answers, leaves the air, reads 27.6 m long, or lacks its flag in a
# scan; the chip cannot initiate; junk surrounds the messages; the console starts in its editing mode.
LASTING = ("rejected", "silent", "absent", "offset", "unflagged", "unsupported", "garbage", "editing")


class Fault(NamedTuple):
    name: str
    ap: str | None
    start_s: float


class Faults:
    def __init__(self, written: Iterable[str], ap_ids: Sequence[str]) -> None:
        self._faults = [_parse(each, ap_ids) for each in written]

    def strikes(self, name: str, time_s: float, ap: str | None = None) -> bool:
        """Asking uses up a fault that happens once."""
        for fault in self._faults:
            if fault.name == name and time_s >= fault.start_s and fault.ap in (None, ap):
                if name in ONCE:
                    self._faults.remove(fault)
                return True
        return False

    def __contains__(self, name: str) -> bool:
        return any(fault.name == name for fault in self._faults)


def _parse(written: str, ap_ids: Sequence[str]) -> Fault:
    parts = re.fullmatch(r"([\w-]+)(?::(.+?))?(?:@(\d+(?:\.\d*)?))?", written.strip())
    if not parts:
        raise InputError(f"fault '{written}': write it as NAME[:AP][@SECONDS], as in silent:ap2@30")
    name, ap = parts[1].lower(), parts[2]
    if name not in (*ONCE, *LASTING):
        raise InputError(f"unknown fault '{name}': {suggestion(name, (*ONCE, *LASTING))}")
    if ap is not None and name in ("garbage", "editing"):
        raise InputError(f"fault '{written}': {name} is a fault of the console, not of one AP")
    if ap is not None and ap not in ap_ids:
        raise InputError(f"fault '{written}': no AP '{ap}': {suggestion(ap, ap_ids)}")
    return Fault(name, ap, float(parts[3] or 0))
