"""The threads of a recording. Each device has one that writes what it gets at once; the estimator follows."""

import contextlib
import heapq
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from estimators.acoustic.receiver import Receiver
from estimators.contract import Estimator
from hardware.capture import AUDIO
from hardware.live.bridge import Bridge
from hardware.live.clock import Clock
from hardware.live.esp_console import EspConsole
from hardware.live.esp_driver import EspDriver
from hardware.live.folder import CONSOLE, LiveFolder
from hardware.live.marks import Marks, Point
from hardware.live.microphone import Microphone
from hardware.live.port import Port
from hardware.logs.lines import Attempt
from scenarios.live import LiveUpdate, advance, live_scans
from twin.audio import FULL_SCALE
from twin.tracks import COVARIANCE, Fix, track_of

log = logging.getLogger(__name__)

_TICK_S = 0.05


class Recorder:
    def __init__(self, folder: LiveFolder, clock: Clock, estimator: Estimator) -> None:
        self._folder, self._clock, self._estimator, self._site = folder, clock, estimator, estimator.site
        self.measured = False
        self._epochs: dict[str, Iterable[Any]] = {}  # by stream
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []

    def hear(self, microphone: Microphone) -> None:
        """Call it first, since a microphone leads the clock."""
        blocks: queue.SimpleQueue[np.ndarray] = queue.SimpleQueue()
        wanted = "audio" in self._estimator.streams and bool(self._site.anchors)

        def on_block(block: np.ndarray) -> None:
            self.measured = True
            if wanted:
                blocks.put(block)

        def frames() -> Iterator[Any]:
            receiver = Receiver(self._site, microphone.rate_hz, 0.0, self._estimator.height_m)
            for block in self._drain(blocks):
                yield from receiver.push(block / np.float32(FULL_SCALE))
            yield from receiver.flush()

        if wanted:
            self._epochs["audio"] = frames()
        self._start(lambda: microphone.run(self._folder.path / AUDIO, self._clock, on_block))
        self._wait_for_clock()

    def range(self, port: Port, ssids: dict[str, bytes], frames: int, timeout_s: float) -> None:
        attempts: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        wanted = "ranges" in self._estimator.streams

        def on_attempt(attempt: Attempt) -> None:
            self._folder.append("ranges", attempt._asdict())
            self.measured |= attempt.status == "ok"
            if wanted:
                attempts.put(attempt)

        self._epochs["ranges"] = live_scans(self._drain(attempts), self._site) if wanted else ()
        port.copy = self._folder.path / CONSOLE
        console = EspConsole(port, self._clock, leads_clock=not self._clock.is_set)
        self._start(EspDriver(console, self._clock, self._site, ssids, frames, timeout_s, on_attempt).run)

    def take_priors(self, port: Port) -> None:
        bridge = Bridge(port, self._clock, self._site, lambda row: self._folder.append("priors", row))

        def work() -> None:
            self._wait_for_clock()
            bridge.run()

        self._start(work)

    def keep_marks(self, lines: Iterable[str], planned: Sequence[Point]) -> None:
        typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        marks = Marks(planned, lambda row: self._folder.append("truth", row))

        def listen() -> None:
            for line in lines:
                typed.put(line)

        def work() -> None:
            self._wait_for_clock()
            while self._clock.running:
                with contextlib.suppress(queue.Empty):
                    marks.read(typed.get(timeout=_TICK_S), self._clock.now_s())
                marks.tick(self._clock.now_s())
            marks.tick(self._clock.now_s(), 0)

        threading.Thread(target=listen, daemon=True).start()  # may never end, so it is not waited for
        self._start(work)

    def follow(self, show: Callable[[LiveUpdate], None]) -> None:
        """Locate until the devices have stopped."""
        streams = [self._epochs.get(name, ()) for name in ("ranges", "audio")]
        if not any(streams):
            log.warning(
                "%s uses none of these devices, so no position is shown", type(self._estimator).__name__
            )
        for epoch in heapq.merge(*streams, key=lambda epoch: epoch.time_s):
            update = advance(self._estimator, epoch)
            self._folder.append("track", _row(update.fix, self._estimator.z_m))
            show(update)
        while self._is_busy():
            time.sleep(_TICK_S)
        if self._errors:
            raise self._errors[0]

    def stop(self) -> None:
        self._clock.stop.set()
        for thread in self._threads:
            thread.join()

    def _start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # raised again by `follow`
                self._errors.append(error)
            self._clock.stop.set()

        self._threads.append(threading.Thread(target=guarded, daemon=True))
        self._threads[-1].start()

    def _wait_for_clock(self) -> None:
        while self._clock.running and not self._clock.is_set:
            time.sleep(0.005)

    def _is_busy(self) -> bool:
        return any(thread.is_alive() for thread in self._threads)

    def _drain[Item](self, items: queue.SimpleQueue[Item]) -> Iterator[Item]:
        while self._is_busy() or not items.empty():
            with contextlib.suppress(queue.Empty):
                yield items.get(timeout=_TICK_S)


def _row(fix: Fix, z_m: float) -> dict[str, Any]:
    """As `track_of` has it, which is too slow for a row at a time."""
    if not math.isfinite(fix.x_m + fix.y_m):
        return track_of([fix], z_m).iloc[0].to_dict()
    covariance = [math.nan] * 3 if fix.covariance_m2 is None else np.ravel(fix.covariance_m2)[[0, 1, 3]]
    names, numbers = (
        ["time_s", "x_m", "y_m", "z_m", *COVARIANCE],
        [fix.time_s, fix.x_m, fix.y_m, z_m, *covariance],
    )
    return dict(zip(names, map(float, numbers), strict=True)) | {"status": fix.status}
