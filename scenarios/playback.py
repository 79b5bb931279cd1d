"""Truth and tracks on one floor, ready to be played."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hardware import journal
from scenarios.inputs import load_recording
from scenarios.locate import height_for, locate, site_for
from scenarios.run import Run
from twin.io.files import PathLike
from twin.progress import steps
from twin.site import Site
from twin.tracks import COVARIANCE, Fix
from validation.metrics import metrics

_LIVE_TRACK = f"track{journal.SUFFIX}"
_POLL_S = 0.1


@dataclass(frozen=True)
class Playback:
    site: Site  # one floor
    simulated: bool
    truth: pd.DataFrame | None
    tracks: dict[str, pd.DataFrame]
    metrics: pd.DataFrame | None  # needs truth, as does the report
    report: Callable[[], str] | None

    @classmethod
    def of(cls, run: Run) -> Playback:
        return cls(
            run.simulation.site, True, run.simulation.recording.truth, run.tracks, run.metrics, run.report
        )


def play(source: PathLike, site: Site | None = None) -> Playback:
    """Locate a recording with `tracker`, smoothed and online. `site` serves where the recording has none."""
    recording = load_recording(source)
    level = site_for(recording, recording.site or site, None, height_for(recording, None))
    tracks = {
        name: locate(recording, level, online=online)
        for name, online in steps([("tracker", False), ("tracker-online", True)], "Locating")
    }
    truth = recording.truth
    if truth is None or truth.empty:
        return Playback(level, recording.simulated, None, tracks, None, None)
    table = pd.DataFrame([metrics(track, truth, name) for name, track in tracks.items()])

    def report() -> str:
        from validation.report.track_report import track_report  # matplotlib is slow to import

        return track_report(
            Path(source).name, "", "simulated" * recording.simulated, level, truth, tracks, table
        )

    return Playback(level, recording.simulated, truth, tracks, table, report)


def is_live(capture: Path) -> bool:
    """True while `record` is writing it, and after a recording that was killed."""
    return capture.is_dir() and (capture / _LIVE_TRACK).is_file()


def follow(capture: Path, stop: threading.Event) -> Iterator[Fix]:
    """The fixes of a running recording, from its first, until it ends or `stop` is set."""
    offset = 0
    while not stop.is_set():
        try:
            with (capture / _LIVE_TRACK).open("rb") as file:  # not held open, since `record` removes it
                file.seek(offset)
                lines = [line for line in file if line.endswith(b"\n")]
        except FileNotFoundError:
            return
        offset += sum(map(len, lines))
        for row in map(json.loads, lines):
            covariance_m2 = np.array([row[name] for name in COVARIANCE])[[[0, 1], [1, 2]]]
            yield Fix(row["time_s"], row["x_m"], row["y_m"], covariance_m2, row["status"])
        stop.wait(_POLL_S)
