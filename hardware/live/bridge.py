"""A serial BLE bridge, which prints each anchor's prior message as a line of hex."""

import contextlib
import logging
import re
from collections.abc import Callable
from typing import Any

from serial import SerialException

from hardware.live.clock import Clock
from hardware.live.port import Port
from hardware.logs.lines import Lines, plain
from twin.errors import InputError
from twin.prior_messages import PriorMessage, decode_prior
from twin.site import Site

log = logging.getLogger(__name__)

_HEX = re.compile(rb"\b(?:[0-9a-fA-F]{2}){11,67}\b")


class Bridge:
    """Gives a row for each path of each new message. An advertisement repeats, and only the first counts."""

    def __init__(self, port: Port, clock: Clock, site: Site, emit: Callable[[dict[str, Any]], None]) -> None:
        self._port, self._clock, self._anchors, self._emit = port, clock, site.anchors, emit
        self._latest: dict[int, PriorMessage] = {}
        self._messages = self._unused_lines = 0

    def run(self) -> None:
        """Until the clock stops."""
        lines = Lines()
        while self._clock.running:
            try:
                for line in plain(lines.feed(self._port.read())).splitlines():
                    self._unused_lines += bool(line.strip()) and not self._read(line)
            except SerialException as error:
                log.warning("%s: lost the port (%s); waiting for it", self._port.name, error)
                self._port.reconnect(self._clock)
        log.info(
            "%s: %d prior messages; could not use %d lines",
            self._port.name,
            self._messages,
            self._unused_lines,
        )

    def _read(self, line: bytes) -> bool:
        now_s = self._clock.now_s()
        for digits in _HEX.findall(line):
            with contextlib.suppress(InputError):
                message = decode_prior(bytes.fromhex(digits.decode()), now_s)
                if message.anchor < len(self._anchors):
                    self._keep(message, now_s)
                    return True
        return False

    def _keep(self, message: PriorMessage, now_s: float) -> None:
        if self._latest.get(message.anchor) != message:
            self._latest[message.anchor] = message
            self._messages += 1
            heard = {"time_s": now_s, "anchor": self._anchors[message.anchor].id}
            for number, path in enumerate(message.paths):
                self._emit(
                    heard
                    | {"sent_s": message.time_s, "weight": message.weight, "path": number}
                    | path._asdict()
                )
