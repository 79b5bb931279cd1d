"""Any ranging input as a range table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hardware.logs import read_log
from hardware.logs.lines import UNNAMED
from hardware.range_tables import ranges_with_truth
from scenarios.inputs import Input, load_recording
from twin.errors import InputError
from twin.io.files import PathLike, refuse_to_overwrite
from twin.io.tables import write_table
from twin.recording import Recording


def load_mapped(source: Input, columns: Mapping[str, str] | None, missing: Sequence[float] = ()) -> Recording:
    """As `load_recording`, but a file is read through the mapping if there is one."""
    if (columns or missing) and isinstance(source, str | Path):
        return read_log(source, columns, missing)
    return load_recording(source)


def with_unnamed_as(recording: Recording, ap: str) -> Recording:
    ranges = recording.observations.ranges
    named = ranges.assign(ap=ranges["ap"].mask(ranges["ap"] == UNNAMED, ap))
    return replace(recording, observations=replace(recording.observations, ranges=named))


def convert(
    source: Input,
    out: PathLike | None = None,
    *,
    columns: Mapping[str, str] | None = None,
    missing: Sequence[float] = (),
    ap: str | None = None,
) -> pd.DataFrame:
    """Any ranging input as a range table, with true_x_m and true_y_m where it has truth.

    `columns` maps our names to a table's, as in {"range_mm": "Distance"}. `missing` lists the values that
    the table writes for no range. `ap` names the attempts that name no AP themselves.
    """
    refuse_to_overwrite(out, source)
    recording = load_mapped(source, columns, missing)
    if recording.observations.ranges.empty:
        raise InputError(f"{recording.source}: holds no ranging attempts")
    table = ranges_with_truth(with_unnamed_as(recording, ap) if ap else recording)
    if out is not None:
        write_table(table, out)
    return table
