"""Any input, recognised by its content, as a recording or a site."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M
from hardware.audio import is_audio, read_audio
from hardware.capture import MANIFEST, read_capture
from hardware.logs import read_log
from hardware.range_tables import recording_of
from twin.audio import Audio
from twin.device_list import read_device_list
from twin.errors import InputError
from twin.io.files import PathLike, existing_file
from twin.io.tables import Table, read_table, table_of
from twin.observations import Observations, merge
from twin.recording import Recording
from twin.site import Site, read_site
from twin.tracks import truth_table
from validation.datasets import dataset_reader
from validation.track_files import POSITION, is_tum, read_track

type Input = PathLike | Recording | Observations | Audio | pd.DataFrame


def load_recording(source: Input) -> Recording:
    """Read a capture folder, audio, a range table, a device's log or a file of a public data set."""
    if isinstance(source, Recording):
        return source
    if isinstance(source, Observations):
        return Recording(source)
    if isinstance(source, Audio):
        return Recording(Observations(audio=source), source=source.source)
    if isinstance(source, pd.DataFrame):
        return recording_of(table_of(source, "the range table"))
    path = Path(source)
    if path.is_dir() or path.name == MANIFEST:
        return read_capture(path if path.is_dir() else path.parent)
    if is_audio(existing_file(path)):
        return load_recording(read_audio(path))
    return (dataset_reader(path) or read_log)(path)


def as_list(sources: Input | Sequence[Input]) -> list[Input]:
    return list(sources) if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def load_together(sources: Input | Sequence[Input]) -> Recording:
    """Inputs on one clock, as one recording."""
    parts = [load_recording(source) for source in as_list(sources)]
    if not parts:
        raise InputError("no input was given")
    if len(parts) == 1:
        return parts[0]
    truths = [part.truth for part in parts if part.truth is not None]
    return Recording(
        merge([part.observations for part in parts]),
        truth=truth_table(**pd.concat(truths)) if truths else None,
        site=next((part.site for part in parts if part.site), None),
        height_m=next((part.height_m for part in parts if part.height_m is not None), None),
        source=", ".join(part.source for part in parts),
        simulated=any(part.simulated for part in parts),
        sweeps=next((part.sweeps for part in parts if part.sweeps is not None), None),
        ssids={mac: ssid for part in parts for mac, ssid in part.ssids.items()},
    )


def load_site(source: PathLike | Site, height_m: float = DEFAULT_HEIGHT_M) -> Site:
    """Read a site file, a capture's site, or a table of AP positions. APs with no z are put at `height_m`."""
    if isinstance(source, Site):
        return source
    path = Path(source)
    if path.suffix.lower() in (".csv", ".tsv", ".txt", ".parquet"):
        return read_device_list(path, height_m)
    return read_site(path / "site.yaml" if (path / MANIFEST).exists() else path)


def _truth_in(table: Table) -> Recording:
    if table.has("ap", "range_m", "true_x_m"):
        return recording_of(table)
    x, y = ("true_x_m", "true_y_m") if table.has("true_x_m") else ("x_m", "y_m")
    table.require("time_s", x, y)
    truth = truth_table(table.times("time_s"), table.numbers(x), table.numbers(y))
    return Recording(Observations(), truth, source=table.source)


def load_truth(source: Input) -> Recording:
    """Read a table of true positions, or any recording that has them."""
    if isinstance(source, pd.DataFrame):
        recording = _truth_in(table_of(source, "the truth table"))
    elif not isinstance(source, str | Path) or Path(source).is_dir() or dataset_reader(existing_file(source)):
        recording = load_recording(source)
    elif is_tum(source):
        recording = Recording(Observations(), truth_table(**read_track(source)), source=str(source))
    else:
        recording = _truth_in(read_table(source, [*POSITION, "true_x_m", "true_y_m"]))
    if recording.truth is None or recording.truth.empty:
        raise InputError(f"{recording.source}: holds no true positions")
    return recording
