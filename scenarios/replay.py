"""Play a recording against the wall clock: into an online estimator, or out through the emulator."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from estimators.contract import Estimator
from hardware.emulator.air import RecordedAir
from hardware.emulator.firmware import DEFAULT_FIRMWARE, firmware_named
from hardware.emulator.server import Emulator, paced_environment
from scenarios.inputs import Input, as_list, load_together
from scenarios.live import LiveUpdate, advance, require_causal
from scenarios.locate import check_recording, height_for, load_survey, named_for, prepare, site_for
from twin.errors import InputError
from twin.io.files import PathLike, refuse_to_overwrite
from twin.recording import Recording
from twin.site import Site
from twin.tracks import Fix, track_of
from validation.track_files import write_track

LONGEST_PAUSE_S = 10.0  # a longer gap in the recording is cut to this


@dataclass(frozen=True)
class Replay:
    track: pd.DataFrame
    lag_s: np.ndarray  # for each epoch: from when it was due until its fix was ready, on the wall clock

    def lag_summary(self) -> str:
        median_ms, p95_ms, most_ms = 1000 * np.percentile(
            self.lag_s if len(self.lag_s) else [0], [50, 95, 100]
        )
        return f"Lag over {len(self.lag_s)} epochs, in ms: median {median_ms:.1f}, P95 {p95_ms:.1f}, most {most_ms:.1f}"


def _load(
    inputs: Input | Sequence[Input], site: PathLike | Site | None, floor: str | None, height_m: float | None
) -> tuple[Recording, Site, float]:
    recording = load_together(inputs)
    height_m = height_for(recording, height_m)
    level = site_for(recording, site, floor, height_m)
    recording = named_for(recording, level)
    check_recording(recording, level)
    return recording, level, height_m


def replay(
    inputs: Input | Sequence[Input],
    site: PathLike | Site | None = None,
    out: PathLike | None = None,
    *,
    speed: float = 1.0,
    estimator: str | type[Estimator] = "tracker",
    survey: Input | Sequence[Input] = (),
    height_m: float | None = None,
    floor: str | None = None,
    on_update: Callable[[LiveUpdate], None] = lambda _: None,
    stop: threading.Event | None = None,
    **options: Any,
) -> Replay:
    """Give an estimator each epoch when it is due, at `speed` times real time, until the end or `stop`.

    At infinite speed an epoch is due as soon as the last is done. `options` go to the estimator.
    """
    if not speed > 0:
        raise InputError(f"the speed must be more than zero, not {speed}")
    refuse_to_overwrite(out, site, *as_list(inputs), *as_list(survey))
    recording, level, height_m = _load(inputs, site, floor, height_m)
    ready = require_causal(prepare(estimator, level, height_m, 0, load_survey(survey, level), **options))
    fixes: list[Fix] = []
    stop, lags_s, due_s, last_s = stop or threading.Event(), [], math.nan, math.nan
    for epoch in ready.epochs(recording.observations):
        due_s += min(epoch.time_s - last_s, LONGEST_PAUSE_S) / speed
        if stop.wait(max(due_s - time.perf_counter(), 0) if fixes else 0):
            break
        update = advance(ready, epoch)
        # The clock starts after the first fix, which may have had to load or compile code.
        due_s = due_s if fixes else time.perf_counter()
        lags_s.append(max(time.perf_counter() - due_s, 0))
        fixes.append(update.fix)
        on_update(update)
        due_s, last_s = due_s if speed < math.inf else time.perf_counter(), epoch.time_s
    track = track_of(fixes, ready.z_m)
    if out is not None:
        write_track(track, out)
    return Replay(track, np.array(lags_s))


def replay_as_board(
    inputs: Input | Sequence[Input],
    site: PathLike | Site | None = None,
    *,
    speed: float = 1.0,
    firmware: str = DEFAULT_FIRMWARE,
    table: bool = False,
    faults: Sequence[str] = (),
    tcp: int | None = None,
    link: PathLike | None = None,
    floor: str | None = None,
) -> Emulator:
    """A virtual board, as from `emulate`, that answers with a recording's ranges until they end."""
    recording, level, _ = _load(inputs, site, floor, None)
    if recording.observations.ranges.empty:
        raise InputError(f"{recording.source}: holds no ranging attempts")
    air, env = RecordedAir(recording.observations.ranges, level), paced_environment(speed)
    return Emulator(
        env,
        air,
        firmware_named(firmware, table),
        faults=faults,
        tcp=tcp,
        link=link,
        duration_s=air.duration_s,
    )
