"""The virtual board's program: boot, then the stock console's commands or Arduino's loop."""

import contextlib
from collections.abc import Callable

import numpy as np

from hardware.emulator.air import Air
from hardware.emulator.arguments import Options, UsageError, parse_arguments, split_words
from hardware.emulator.console import Console, ResetError, Steps
from hardware.emulator.faults import Faults
from hardware.emulator.firmware import BURSTS, DRIVER, SOFT_AP, STATION, Firmware, Report, failed
from hardware.emulator.initiator import NO_RESPONSE, REJECTED, Initiator

_INITIATOR: Options = {
    "I": ("ftm_initiator", None),
    "s": ("ssid", str),
    "c": ("frm_count", int),
    "p": ("burst_period", int),
}
_RESPONDER: Options = {
    "R": ("ftm_responder", None),
    "e": ("enable", None),
    "d": ("disable", None),
    "o": ("offset", int),
}
_USAGE = {
    "help": "",
    "version": "",
    "restart": "",
    "scan": "[<ssid>]",
    "sta": "<ssid> [<pass>] | -d",
    "ap": "<ssid> [<pass>] [-c <ch>] [-b <20/40>]",
    "query": "",
    "ftm": "[-I] [-s <ssid>] [-c <0/8/16/24/32/64>] [-p <100 ms>] | -R [-e] [-d] [-o <cm>]",
}
_ARDUINO_CAUSES: dict[object, str] = {REJECTED: "CONF_REJECTED", NO_RESPONSE: "NO_RESPONSE"}
_NON_ZERO = "Command returned non-zero error code: 0x1 (ERROR)\n"


class Board:
    def __init__(
        self, console: Console, firmware: Firmware, air: Air, faults: Faults, rng: np.random.Generator
    ) -> None:
        self._console, self._firmware, self._air, self._rng = console, firmware, air, rng
        self._initiator = Initiator(console, firmware, air, faults, rng)
        self._forget()

    def _forget(self) -> None:
        self._scanned: list[int] = []
        self._joined: int | None = None
        self._soft_ap: tuple[str, str] | None = None
        self._has_failed = self._has_prompted = False

    def run(self) -> Steps[None]:
        while True:
            yield from self._console.power_on()
            self._forget()
            with contextlib.suppress(ResetError):
                yield from self._boot()
                yield from self._arduino() if self._firmware.is_arduino else self._serve()

    def _say(self, message: str, level: str = "I", tag: str = STATION) -> Steps[None]:
        yield from self._console.log([(level, tag, message)])

    def _boot(self) -> Steps[None]:
        yield from self._console.work(0.02)
        yield from self._initiator.junk()
        yield from self._console.print(
            "ESP-ROM:esp32c3-api1-20210207\nrst:0x1 (POWERON),boot:0xc (SPI_FAST_FLASH_BOOT)\n"
        )
        yield from self._console.work(0.4)

    def _arduino(self) -> Steps[None]:
        """It ranges the first AP until one session fails, and is then silent for good."""
        console = self._console
        yield from console.print("Connecting to FTM Responder\n")
        yield from console.work(2.5)
        yield from console.print(
            ".....\nWiFi Connected\nInitiating FTM session with Frame Count 16 and Burst Period 200 ms\n"
        )
        while isinstance(result := (yield from self._initiator.session(0, 16, 2)), Report) and result.valid:
            yield from console.send(
                f"FTM Estimate: Distance: {result.distance} m, Return Time: {result.rtt_ns} ns\n".encode()
            )
        cause = "Initiate Session Failed" if isinstance(result, list) else _ARDUINO_CAUSES.get(result, "FAIL")
        yield from console.print(f"FTM Error: {cause}\n")
        yield from console.freeze()

    def _serve(self) -> Steps[None]:
        console = self._console
        yield from console.probe_terminal()
        console.editing |= self._initiator.strikes("editing")
        yield from console.print(f"\n {'=' * 58}\n |{'Steps to test FTM':^56}|\n {'=' * 58}\n")
        yield from console.greet()
        commands: dict[str, Callable[[list[str]], Steps[None]]] = {
            name: getattr(self, f"_{name}") for name in _USAGE
        }
        while True:
            if not self._has_prompted:
                yield from console.prompt()
            self._has_prompted = False
            words = split_words((yield from console.read_line()))
            if not words:
                continue
            if words[0] not in commands:
                yield from console.print("Unrecognized command\n")
                continue
            try:
                yield from commands[words[0]](words)
            except UsageError as error:
                yield from console.print(f"{error}\n{_NON_ZERO * (words[0] != 'ftm')}")

    def _help(self, _: list[str]) -> Steps[None]:
        yield from self._console.print("".join(f"{name}  {usage}\n\n" for name, usage in _USAGE.items()))

    def _version(self, _: list[str]) -> Steps[None]:
        yield from self._console.print(f"IDF Version:v{self._firmware.release}\n")

    def _restart(self, _: list[str]) -> Steps[None]:
        yield from self._say("Restarting", tag="cmd_system_common")
        raise ResetError

    def _listen(self, ssid: str | None) -> Steps[dict[int, float]]:
        """A scan replaces the cache that `ftm -s` looks in, even when it finds nothing."""
        yield from self._console.work(self._rng.uniform(2.0, 2.9))
        heard = {
            index: rssi_dbm
            for index, responder in enumerate(self._air.responders)
            if ssid in (None, responder.ssid)
            and not self._initiator.strikes("absent", index)
            and (rssi_dbm := self._air.beacon_dbm(index, self._console.env.now)) is not None
        }
        self._scanned = sorted(heard, key=lambda index: -heard[index])
        return heard

    def _scan(self, words: list[str]) -> Steps[None]:
        ssid = parse_arguments(words, {}, 1)[1]
        yield from self._say("sta start to scan")
        heard = yield from self._listen(ssid[0] if ssid else None)
        for index in self._scanned:
            flag = "[FTM Responder]" * (not self._initiator.strikes("unflagged", index))
            yield from self._say(f"[{self._air.responders[index].ssid}][rssi={heard[index]:.0f}]{flag}")
        yield from self._say("sta scan done" if heard else "No matching AP found")

    def _sta(self, words: list[str]) -> Steps[None]:
        given, plain = parse_arguments(
            words, {"d": ("disconnect", None)} if self._firmware.lists_invalid else {}, 2
        )
        if not given and not plain:
            raise UsageError("sta: missing option <ssid>")
        self._joined = None
        if not given:
            yield from self._say(f"sta connecting to '{plain[0]}'")
            self._joined = next(iter((yield from self._listen(plain[0]))), None)
        if self._joined is None:
            yield from self._say("sta disconnected")
        else:
            yield from self._say(
                f"Connected to {plain[0]} (BSSID: {self._air.responders[self._joined].mac}, Channel: 1)"
            )

    def _ap(self, words: list[str]) -> Steps[None]:
        tunable = self._firmware.lists_invalid
        given, plain = parse_arguments(
            words, {"c": ("channel", int), "b": ("bandwidth", int)} if tunable else {}, 2
        )
        if not plain:
            raise UsageError("ap: missing option <ssid>")
        ssid, password = (*plain, "")[:2]
        channel, width_mhz = int(given.get("c", 1)), int(given.get("b", 20))
        refusals = {
            "password cannot be less than 8 characters long": 0 < len(password) < 8,
            f"Channel cannot be {channel}!": not 1 <= channel <= 14,
            f"Cannot set {width_mhz} MHz bandwidth!": width_mhz not in (20, 40),
        }
        if refusal := next((text for text, applies in refusals.items() if applies), None):
            yield from self._console.log([("E", SOFT_AP, refusal), ("E", SOFT_AP, "Failed to start SoftAP!")])
            return
        self._soft_ap = ssid, password
        tuning = f", Primary Channel - {channel}, Bandwidth - {width_mhz}MHz" * tunable
        yield from self._say(
            f"Starting SoftAP with FTM Responder support, SSID - {ssid}, Password - {password}{tuning}",
            tag=SOFT_AP,
        )

    def _query(self, _: list[str]) -> Steps[None]:
        if self._soft_ap:
            yield from self._say(f"AP mode, {' '.join(self._soft_ap)}", tag=SOFT_AP)
        elif self._joined is None:
            yield from self._say("sta mode, disconnected")
        else:
            yield from self._say(f"sta mode, connected {self._air.responders[self._joined].ssid}")

    def _ftm(self, words: list[str]) -> Steps[None]:
        first = self._firmware.is_first
        given = parse_arguments(words, _INITIATOR if first else {**_INITIATOR, **_RESPONDER})[0]
        if first and "I" not in given:
            raise UsageError("ftm: missing option -I|--ftm_initiator")
        if "I" in given and "R" in given:
            yield from self._say("Invalid FTM cmd argument", "E")
        elif "R" in given:
            yield from self._respond(given)
        elif (index := (yield from self._responder_for(given.get("s")))) is not None:
            yield from self._request(index, int(given.get("c", 32)) % 256, int(given.get("p", 2)))

    def _respond(self, given: dict[str, str]) -> Steps[None]:
        if "e" in given or "d" in given:
            if self._soft_ap:
                state = "enabled" if "e" in given else "disabled"
                yield from self._say(f"Re-starting SoftAP with FTM Responder {state}", tag=SOFT_AP)
            else:
                yield from self._say("Start the SoftAP first with 'ap' command", "E", SOFT_AP)

    def _responder_for(self, ssid: str | None) -> Steps[int | None]:
        if self._firmware.warns_unconnected and self._joined is None:
            yield from self._say("Haven't to connect to a suitable AP now!", "W", DRIVER)
        if ssid is None:
            if self._joined is None:
                yield from self._say("Provide SSID of the AP in disconnected state!", "E")
            return self._joined
        cached = [index for index in self._scanned if self._air.responders[index].ssid == ssid]
        if not cached:
            yield from self._say(f"Scanning for {ssid}")
            cached = list((yield from self._listen(ssid)))
            yield from self._say("sta scan done" if cached else "No matching AP found")
        return next(iter(cached), None)

    def _request(self, index: int, frames: int, period: int) -> Steps[None]:
        firmware, counts = (
            self._firmware,
            [0, *(count for count in BURSTS if count > 8 or not self._firmware.is_first)],
        )
        least, most = (0, 100) if firmware.gives_up else (2, 255)
        if frames not in counts:
            yield from self._say(f"Invalid Frame Count! Valid options are {'/'.join(map(str, counts))}", "E")
        elif not least <= period <= most:
            yield from self._say(f"Invalid Burst Period! Valid range is {least}-{most}", "E")
        else:
            yield from self._say(
                f"Requesting FTM session with Frm Count - {frames}, "
                f"Burst Period - {100 * period}mSec (0: No Preference)"
            )
            yield from self._range(index, frames or 32, period)

    def _range(self, index: int, frames: int, period: int) -> Steps[None]:
        console, mac = self._console, self._air.responders[index].mac
        if period == 1:
            yield from self._say("Invalid Burst Period - 1! Valid range is 2-255 (0 - NP)", "E", DRIVER)
            yield from self._say("Failed to start FTM session", "E")
            return
        if self._firmware.is_first and self._has_failed:  # the stale flag ends the wait at once
            self._has_prompted = True
            yield from console.prompt()
        result = yield from self._initiator.session(index, frames, period)
        if isinstance(result, Report) and result.valid:
            yield from console.log([] if self._has_prompted else result.example_lines(mac))
            return
        self._has_failed = True
        if isinstance(result, Report):
            yield from console.log(result.example_lines(mac))
        else:
            yield from console.log(failed(self._firmware, mac, result) if isinstance(result, int) else result)
