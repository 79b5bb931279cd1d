"""A capture: one terminal's recording, as a folder."""

from pathlib import Path
from typing import Literal

import pandas as pd

from hardware import journal
from hardware.audio import holds_samples, read_audio, write_audio
from twin.aids import AID_COLUMNS, Aids
from twin.errors import InputError
from twin.io.documents import Model, read_yaml, validate, write_yaml
from twin.io.files import PathLike
from twin.io.tables import read_table, write_table
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.site import read_site

MANIFEST = "manifest.yaml"
AUDIO = "audio.wav"


class Manifest(Model):
    format: Literal[1] = 1
    simulated: bool = False
    height_m: float | None = None
    scenario: str | None = None
    seed: int | None = None
    audio_start_s: float = 0.0  # the time of the first sample, on the clock of the tables


def read_manifest(folder: PathLike) -> Manifest:
    path = Path(folder, MANIFEST)
    if not path.is_file():
        raise InputError(f"{folder}: this folder is not a capture, because it has no {MANIFEST}")
    return validate(Manifest, read_yaml(path), path)


def refuse_to_replace_real(folder: PathLike) -> None:
    """A simulation can be made again, but a real recording cannot."""
    if Path(folder, MANIFEST).exists() and not read_manifest(folder).simulated:
        raise InputError(f"{folder}: holds a real recording; choose another folder")


def write_capture(
    recording: Recording, folder: Path, scenario: str | None = None, seed: int | None = None
) -> None:
    """Writes file by file, so give it a staged folder."""
    tables = {
        "ranges": recording.observations.ranges,
        **recording.observations.aids._asdict(),
        "truth": recording.truth,
        "truth-links": recording.links,
        "truth-sweeps": recording.sweeps,
    }
    for name, table in tables.items():
        if table is not None and len(table):
            write_table(table, folder / f"{name}.parquet")
    if recording.site is not None:
        recording.site.save(folder / "site.yaml")
    audio = recording.observations.audio
    if audio is not None:
        write_audio(audio, folder / AUDIO)
    manifest = Manifest(
        simulated=recording.simulated,
        height_m=recording.height_m,
        scenario=scenario,
        seed=seed,
        audio_start_s=audio.start_s if audio else 0.0,
    )
    write_yaml(manifest, folder / MANIFEST)


def _table(folder: Path, name: str, *columns: str) -> pd.DataFrame | None:
    path = folder / f"{name}.parquet"
    if not path.exists():  # a recording that is running, or was killed, has journals instead
        return journal.read_journal(path.with_suffix(journal.SUFFIX))
    table = read_table(path)
    table.require(*columns)
    return table.cells.reset_index(drop=True)


def read_capture(folder: PathLike) -> Recording:
    folder = Path(folder)
    manifest = read_manifest(folder)
    ranges = _table(folder, "ranges", *Observations().ranges.columns)
    audio = read_audio(folder / AUDIO, manifest.audio_start_s) if holds_samples(folder / AUDIO) else None
    aids = Aids(**{name: _table(folder, name, *columns) for name, columns in AID_COLUMNS.items()})
    return Recording(
        Observations(ranges=range_table() if ranges is None else ranges, audio=audio, aids=aids),
        truth=_table(folder, "truth", "time_s", "x_m", "y_m"),
        site=read_site(folder / "site.yaml") if (folder / "site.yaml").exists() else None,
        height_m=manifest.height_m,
        source=str(folder),
        simulated=manifest.simulated,
        links=_table(folder, "truth-links", "true_range_m", "los"),
        sweeps=_table(folder, "truth-sweeps", "time_s", "anchor", "true_range_m", "los"),
    )
