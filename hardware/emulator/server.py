"""Runs a virtual board on a wire, in SimPy real time."""

import math
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import simpy.rt

from hardware.emulator.air import Air
from hardware.emulator.board import Board
from hardware.emulator.console import POLL_S, Console
from hardware.emulator.faults import Faults
from hardware.emulator.firmware import Firmware
from hardware.emulator.wires import Socket, Terminal, Wire
from twin.errors import InputError
from twin.io.files import PathLike
from twin.seeds import stream


def paced_environment(speed: float) -> simpy.rt.RealtimeEnvironment:
    if not speed >= 0.1:
        raise InputError(f"the speed must be 0.1 or more, or inf, not {speed}")
    return simpy.rt.RealtimeEnvironment(factor=1 / speed, strict=False)


class Emulator:
    """Inside a `with` block it serves on `port`. Its time starts when a host first opens the port."""

    def __init__(
        self,
        env: simpy.rt.RealtimeEnvironment,
        air: Air,
        firmware: Firmware,
        *,
        faults: Sequence[str] = (),
        tcp: int | None = None,
        link: PathLike | None = None,
        duration_s: float | None = None,
        seed: int = 0,
        on_start: Callable[[], None] = lambda: None,
        on_end: Callable[[], None] = lambda: None,
    ) -> None:
        if not air.responders:
            raise InputError("nothing to emulate: the site has no access points")
        if tcp is not None and link is not None:
            raise InputError("a link names a pseudo-terminal, so it cannot go with a TCP port")
        self.air, self._env, self._firmware, self._seed = air, env, firmware, seed
        self._on_start, self._on_end = on_start, on_end
        self._faults = Faults(faults, [responder.id for responder in air.responders])
        self._tcp, self._link, self._until_s = tcp, Path(link) if link else None, duration_s or math.inf
        self._stop, self._cleanup = threading.Event(), ExitStack()
        self._thread = threading.Thread(target=self._serve, name="emulator", daemon=True)
        self._error: Exception | None = None

    @property
    def port(self) -> str:
        return self._console.wire.port

    @property
    def time_s(self) -> float:
        return float(self._env.now)

    @property
    def most_lag_s(self) -> float:
        """The furthest that output fell behind its schedule, on the wall clock."""
        return self._console.most_lag_s

    def wait(self, stop: threading.Event | None = None) -> None:
        """Until the duration has passed, or `stop` is set."""
        while self._thread.is_alive() and not (stop and stop.is_set()):
            self._thread.join(0.1)

    def __enter__(self) -> Self:
        self.air.beacon_dbm(0, 0.0)  # compiles the twin's kernels before the clock starts
        with ExitStack() as cleanup:
            wire = self._wire(cleanup)
            cleanup.callback(wire.unplug)
            wire.plug()
            self._on_start()
            self._cleanup = cleanup.pop_all()
        speed = 1 / self._env.factor if self._env.factor else math.inf
        self._console = Console(self._env, wire, self._firmware, speed)
        board = Board(self._console, self._firmware, self.air, self._faults, stream(self._seed, "board"))
        self._env.process(board.run())
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()
        self._cleanup.close()
        if self._error:
            raise self._error
        self._on_end()

    def _wire(self, cleanup: ExitStack) -> Wire:
        if self._tcp is not None:
            return Socket(self._tcp)
        if self._link is None and "unplug" in self._faults:
            return Terminal(Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "esp32"))
        return Terminal(self._link)

    def _serve(self) -> None:
        env, wire = self._env, self._console.wire
        try:
            while not (wire.is_open or self._stop.is_set()):
                wire.read(POLL_S)
            env.sync()
            self._console.started_wall_s = time.monotonic()
            while not self._stop.is_set() and env.peek() < self._until_s:
                env.step()
        except Exception as error:  # raised again in the thread that owns the emulator
            self._error = error
        finally:
            wire.unplug()
