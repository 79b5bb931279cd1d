"""Record real devices into a capture, with a live position."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from estimators.contract import Estimator
from hardware.capture import AUDIO
from hardware.live.clock import Clock
from hardware.live.esp_console import EspConsole
from hardware.live.esp_driver import FRAME_COUNTS, EspDriver, ssids_of
from hardware.live.folder import CONSOLE, LiveFolder
from hardware.live.marks import Marks, Point
from hardware.live.microphone import Microphone
from hardware.live.port import Port
from hardware.logs.lines import Attempt
from scenarios.inputs import Input, load_site
from scenarios.live import LiveScans, LiveUpdate, advance, require_causal
from scenarios.locate import height_for, load_survey, prepare
from twin.errors import InputError, listing, suggestion
from twin.io.files import PathLike
from twin.io.tables import read_table
from twin.observations import Observations
from twin.recording import Recording
from twin.site import Site
from twin.tracks import COVARIANCE, Fix, track_of

_TICK_S = 0.05


class _Recorder:
    """Each device has a thread that writes what it gets at once. The estimator follows in the caller's."""

    def __init__(
        self, folder: LiveFolder, clock: Clock, estimator: Estimator, show: Callable[[LiveUpdate], None]
    ) -> None:
        self.folder, self.clock, self._estimator, self._show = folder, clock, estimator, show
        self.measured = False
        self._events: queue.SimpleQueue[Attempt] = queue.SimpleQueue()
        self._scans = LiveScans(estimator.site)
        self._threads: list[threading.Thread] = []
        self._errors: list[Exception] = []

    def on_attempt(self, attempt: Attempt) -> None:
        self.folder.append("ranges", attempt._asdict())
        self.measured |= attempt.status == "ok"
        self._events.put(attempt)

    def on_truth(self, time_s: float, x_m: float, y_m: float) -> None:
        self.folder.append("truth", {"time_s": time_s, "x_m": x_m, "y_m": y_m})

    def start(self, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except Exception as error:  # raised again by `follow`
                self._errors.append(error)
            self.clock.stop.set()

        self._threads.append(threading.Thread(target=guarded, daemon=True))
        self._threads[-1].start()

    def wait_for_clock(self) -> None:
        while self.clock.running and not self.clock.is_set:
            time.sleep(0.005)

    def keep_marks(self, lines: Iterable[str], planned: Sequence[Point]) -> None:
        typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        marks = Marks(planned, self.on_truth)

        def listen() -> None:
            for line in lines:
                typed.put(line)

        def keep() -> None:
            self.wait_for_clock()
            while self.clock.running:
                with contextlib.suppress(queue.Empty):
                    marks.read(typed.get(timeout=_TICK_S), self.clock.now_s())
                marks.tick(self.clock.now_s())
            marks.tick(self.clock.now_s(), 0)

        threading.Thread(target=listen, daemon=True).start()  # may never end, so it is not waited for
        self.start(keep)

    def stop(self) -> None:
        self.clock.stop.set()
        for thread in self._threads:
            thread.join()

    def _attempts(self) -> Iterator[Attempt]:
        while any(thread.is_alive() for thread in self._threads) or not self._events.empty():
            with contextlib.suppress(queue.Empty):
                yield self._events.get(timeout=_TICK_S)

    def follow(self) -> None:
        for attempt in self._attempts():
            self._locate(self._scans.add(attempt))
        self._locate(self._scans.open_scans())
        if self._errors:
            raise self._errors[0]

    def _locate(self, epochs: Iterable[object]) -> None:
        for epoch in epochs:
            update = advance(self._estimator, epoch)
            self.folder.append("track", _row(update.fix, self._estimator.z_m))
            self._show(update)


def _row(fix: Fix, z_m: float) -> dict[str, Any]:
    """As `track_of` has it, which is too slow for a row at a time."""
    if not math.isfinite(fix.x_m + fix.y_m):
        return track_of([fix], z_m).iloc[0].to_dict()
    covariance = [math.nan] * 3 if fix.covariance_m2 is None else fix.covariance_m2.ravel()[[0, 1, 3]]
    numbers = {"time_s": fix.time_s, "x_m": fix.x_m, "y_m": fix.y_m, "z_m": z_m} | dict(
        zip(COVARIANCE, covariance, strict=True)
    )
    return {name: float(value) for name, value in numbers.items()} | {"status": fix.status}


def _chosen_ssids(site: Site, aps: Sequence[str]) -> dict[str, bytes]:
    for ap in aps:
        if ap not in site.ap_ids:
            raise InputError(f"site '{site.name}' has no AP '{ap}': {suggestion(ap, site.ap_ids)}")
    if not site.access_points:
        raise InputError(f"site '{site.name}' has no access points to range")
    return ssids_of([ap for ap in site.access_points if not aps or ap.id in aps])


def _planned_points(path: PathLike | None) -> list[Point]:
    if path is None:
        return []
    table = read_table(path, ["x_m", "y_m"])
    return list(zip(*(table.numbers(axis, complete=True).tolist() for axis in ("x_m", "y_m")), strict=True))


def _one_floor(site: Site, floor: str | None) -> Site:
    if floor is None and len(site.floors) > 1:
        raise InputError(
            f"site '{site.name}' has several floors: choose one of {listing(each.name for each in site.floors)}"
        )
    return site.on_floor(floor)


def record(
    site: PathLike | Site,
    out: PathLike,
    *,
    port: str | None = None,
    baud: int = 115_200,
    frames: int = 16,
    aps: Sequence[str] = (),
    timeout_s: float = 6.0,
    microphone: str | int | None = None,
    rate_hz: int = 48_000,
    duration_s: float | None = None,
    marks: Iterable[str] = (),
    points: PathLike | None = None,
    estimator: str | type[Estimator] = "tracker",
    survey: Input | Sequence[Input] = (),
    height_m: float | None = None,
    floor: str | None = None,
    on_update: Callable[[LiveUpdate], None] = lambda _: None,
    stop: threading.Event | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Record an ESP32 on `port`, a microphone, or both, into the new folder `out`. Gives the live track.

    It ends after `duration_s`, or when `stop` is set. `marks` yields lines as a user types them, and `points`
    is a table of planned places (x_m, y_m). `options` go to the estimator.
    """
    if port is None and microphone is None:
        raise InputError("nothing to record: give a board's port, a microphone, or both")
    if frames not in FRAME_COUNTS:
        raise InputError(f"a session has {listing(FRAME_COUNTS)} frames, not {frames}")
    if not (timeout_s > 0 and (duration_s is None or duration_s > 0)):
        raise InputError("the duration and the time-out must be more than zero")
    folder, height_m = LiveFolder(out), height_for(Recording(Observations()), height_m)
    level, planned = _one_floor(load_site(site, height_m), floor), _planned_points(points)
    ssids = _chosen_ssids(level, aps) if port else {}
    ready = require_causal(prepare(estimator, level, height_m, 0, load_survey(survey, level), **options))
    clock = Clock(duration_s, stop or threading.Event())
    recorder = _Recorder(folder, clock, ready, on_update)
    with contextlib.ExitStack() as devices:
        board = devices.enter_context(contextlib.closing(Port(port, baud))) if port else None
        ear = (
            None
            if microphone is None
            else devices.enter_context(contextlib.closing(Microphone(microphone, rate_hz, level)))
        )
        console = EspConsole(board, clock, leads_clock=ear is None) if board else None
        folder.begin(level, height_m)
        failed = True
        try:
            if ear:
                recorder.start(lambda: ear.run(folder.path / AUDIO, clock, lambda _: None))
                recorder.wait_for_clock()
            if console:
                console.port.copy = folder.path / CONSOLE
                recorder.start(
                    EspDriver(console, clock, level, ssids, frames, timeout_s, recorder.on_attempt).run
                )
            recorder.keep_marks(marks, planned)
            recorder.follow()
            failed = False
        finally:
            recorder.stop()
            tables = folder.finish()
            if failed and not recorder.measured and not (ear and ear.samples):
                folder.discard(AUDIO)
    return tables.get("track", track_of([], ready.z_m))
