"""Ranges a site's APs in turn through an ESP32's stock console, and keeps going through its faults."""

import logging
import re
from collections.abc import Callable, Sequence

import pandas as pd
from serial import SerialException

from hardware.live.clock import Clock
from hardware.live.esp_console import EspConsole, RebootError
from hardware.live.rota import Rota
from hardware.logs.esp_messages import NO_INITIATOR
from hardware.logs.lines import MAC, UNNAMED, Attempt
from twin.errors import InputError, listing
from twin.ranges import ap_indices
from twin.site import AccessPoint, Site

log = logging.getLogger(__name__)

FRAME_COUNTS = (8, 16, 24, 32, 64)
_SCAN_ROW = re.compile(rb": \[(.*)\]\[rssi=-?\d+\]")
_SCAN_END = re.compile(rb"sta scan done|No matching AP found|Failed to perform scan")
_REFUSAL = re.compile(rb"(Invalid Frame Count!.*|ftm: .*option.*)\r?\n")
_SILENCE_HINT = (
    "no ftm> prompt came. Check that the board runs ESP-IDF's wifi/ftm example at this baud rate and that no "
    "monitor has the port open. A board with only native USB needs CONFIG_ESP_CONSOLE_USB_SERIAL_JTAG=y"
)


class _StuckError(Exception):
    """The board has stopped answering, and only a reset will free it."""


def ssids_of(aps: Sequence[AccessPoint]) -> dict[str, bytes]:
    """By id. The console can name a responder only by its SSID, which is the id unless the site gives one."""
    ssids = {ap.id: (ap.ssid or ap.id).encode() for ap in aps}
    for ap, ssid in ssids.items():
        if len(ssid) > 32 or re.search(rb"[\x00-\x1f\x7f]", ssid):
            raise InputError(f"AP '{ap}': an SSID has at most 32 bytes and no control characters")
        if len(sharing := [each for each in ssids if ssids[each] == ssid]) > 1:
            raise InputError(f"APs {listing(sharing)} share an SSID, so the console cannot tell them apart")
    return ssids


class EspDriver:
    def __init__(
        self,
        console: EspConsole,
        clock: Clock,
        site: Site,
        ssids: dict[str, bytes],
        frames: int,
        timeout_s: float,
        emit: Callable[[Attempt], None],
    ) -> None:
        self._console, self._clock, self._site, self._ssids = console, clock, site, ssids
        self._frames, self._timeout_s, self._emit = frames, timeout_s, emit
        self._name, self._rota = console.port.name, Rota(ssids)
        self._owners: dict[str, str] = {}  # by MAC
        self._asked: str | None = None
        self._heard: set[bytes] = set()
        self._absent: set[str] = set()
        self._has_answered = False

    def run(self) -> None:
        """Until the clock stops."""
        failures = 0
        while self._clock.running:
            try:
                self._work()
            except RebootError:
                self._interrupted("rebooted", "the board restarted")
                continue
            except _StuckError:
                self._interrupted("timeout", "no answer, so the board is being reset")
                if self._clock.running:
                    self._console.port.pulse_reset()
            except SerialException as error:
                self._interrupted("disconnected", f"lost the port ({error}); waiting for it")
            failures += not self._has_answered
            if failures > 1 and self._clock.running:
                raise InputError(f"{self._name}: {_SILENCE_HINT}")
            self._console.port.reconnect(self._clock)

    def _interrupted(self, status: str, message: str) -> None:
        if self._has_answered and self._clock.running:
            log.warning("%s: %s", self._name, message)
            self._console.give_up(status)
            if self._asked and not self._console.attempts:
                self._console.add(self._asked, status)
            self._pass_on(costly=status == "timeout")
        self._console.lose_touch()

    def _work(self) -> None:
        self._asked = None
        if not self._console.wake():
            raise _StuckError
        self._has_answered = True
        if self._console.is_arduino:
            self._listen()
        self._console.attempts.clear()  # whatever it was doing before is not ours
        self._heard = set()
        while self._clock.running:
            self._range(self._rota.next(self._clock.now_s()))

    def _listen(self) -> None:
        """Arduino's example takes no commands. It ranges one responder until its first failure."""
        if len(self._ssids) > 1:
            raise InputError(f"{self._name}: Arduino's example ranges one responder; say which with --ap")
        self._console.attempts.clear()
        while self._console.wait(lambda: self._console.attempts, self._timeout_s):
            self._asked = next(iter(self._ssids))
            if not self._pass_on():
                break
        raise _StuckError

    def _scan(self) -> None:
        """Fills the board's cache. Without it, each change of AP would cost a scan."""
        console = self._console
        console.send(b"scan\r")
        if not console.wait(lambda: _SCAN_END.search(console.reply), self._timeout_s):
            raise _StuckError
        self._heard = set(_SCAN_ROW.findall(console.reply))
        # Every absent AP is reported now, so that they all come due together and share the next scan.
        for ap, ssid in self._ssids.items():
            if ssid not in self._heard:
                self._asked = ap
                console.add(ap, "not_found")
                self._pass_on(costly=True)
            elif ap in self._absent:
                self._rota.report(ap, True, self._clock.now_s())
        self._absent = {ap for ap, ssid in self._ssids.items() if ssid not in self._heard}
        console.wait_for_prompt()

    def _range(self, ap: str) -> None:
        console, ssid = self._console, self._ssids[ap]
        if ssid not in self._heard:
            self._scan()
        if ssid not in self._heard:  # to ask for it would empty the cache
            return
        self._asked = ap
        console.send(b'ftm -I -s "%b" -c %d\r' % (re.sub(rb'(["\\])', rb"\\\1", ssid), self._frames))
        if not console.wait(lambda: console.attempts or _REFUSAL.search(console.reply), self._timeout_s):
            raise _StuckError
        if not console.attempts and (refusal := _REFUSAL.search(console.reply)):
            raise InputError(f"{self._name}: the board says: {refusal[1].decode(errors='replace').strip()}")
        if b"Scanning for" in console.reply:  # the cache now holds that AP at most
            self._heard = set()
        self._pass_on()
        console.wait_for_prompt()

    def _pass_on(self, *, costly: bool = False) -> bool:
        """Hands over the attempts under the site's names. Gives whether they all have a range."""
        attempts, self._console.attempts = self._console.attempts, []
        for attempt in attempts:
            ap = self._owner(attempt.ap)
            self._emit(attempt._replace(ap=ap))
            if attempt.status == NO_INITIATOR:
                raise InputError(
                    f"{self._name}: this board cannot start FTM sessions. The original ESP32 and the C6 up to "
                    "ECO1 never can; any other needs 'FTM Initiator support' in its build"
                )
            if ap in self._ssids and self._rota.report(
                ap, attempt.status == "ok", self._clock.now_s(), costly=costly
            ):
                log.warning("%s: %s, so it will be tried less often", ap, attempt.status)
        self._asked = None
        return all(attempt.status == "ok" for attempt in attempts)

    def _owner(self, name: str) -> str:
        """A MAC that is known decides, because a late result may follow the next command."""
        if not re.fullmatch(MAC, name.encode()):
            return self._asked or UNNAMED
        if name not in self._owners and self._asked:
            index = ap_indices(pd.Series([name]), self._site)[0]
            self._owners[name] = self._site.ap_ids[index] if index >= 0 else self._asked
            planned = self._site.access_points[self._site.ap_ids.index(self._asked)].mac
            if self._owners[name] != self._asked or (planned and index < 0):
                log.warning(
                    "%s: its SSID answers from %s, which is not its MAC in the site", self._asked, name
                )
        return self._owners.get(name, name)
