"""Record real devices into a capture, with a live position."""

import contextlib
import errno
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pandas as pd

from estimators.contract import Estimator
from hardware.live.clock import Clock
from hardware.live.esp_driver import FRAME_COUNTS, ssids_of
from hardware.live.folder import LiveFolder
from hardware.live.marks import Point
from hardware.live.microphone import Microphone
from hardware.live.port import Port
from scenarios.inputs import Input, load_site
from scenarios.live import LiveUpdate, require_causal
from scenarios.locate import height_for, load_survey, prepare
from scenarios.recorder import Recorder
from twin.errors import InputError, listing, suggestion
from twin.io.files import PathLike
from twin.io.tables import read_table
from twin.observations import Observations
from twin.recording import Recording
from twin.site import Site
from twin.tracks import track_of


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


@contextlib.contextmanager
def _naming(out: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(
            f"{out}: {error.strerror}, so the recording has stopped. What it measured is kept"
        ) from error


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
    bridge: str | None = None,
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

    `bridge` is the port of a BLE bridge that passes on the anchors' prior messages.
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
    if bridge and not level.anchors:
        raise InputError(f"site '{level.name}' has no anchors whose prior messages a bridge could pass on")
    ssids = _chosen_ssids(level, aps) if port else {}
    ready = require_causal(prepare(estimator, level, height_m, 0, load_survey(survey, level), **options))
    recorder = Recorder(folder, Clock(duration_s, stop or threading.Event()), ready)
    with contextlib.ExitStack() as devices:
        board, priors = (devices.enter_context(Port(name, baud)) if name else None for name in (port, bridge))
        ear = None if microphone is None else devices.enter_context(Microphone(microphone, rate_hz, level))
        folder.begin(level, height_m)
        devices.enter_context(_naming(out))
        failed = True
        try:
            if ear:
                recorder.hear(ear)
            if board:
                recorder.range(board, ssids, frames, timeout_s)
            if priors:
                recorder.take_priors(priors)
            recorder.keep_marks(marks, planned)
            recorder.follow(on_update)
            failed = False
        finally:
            recorder.stop()
            tables = folder.finish()
            if failed and not recorder.measured:
                folder.discard()
    return tables.get("track", track_of([], ready.z_m))
