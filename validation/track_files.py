"""Tracks on disk: CSV, Parquet and TUM."""

from pathlib import Path

import numpy as np
import pandas as pd

from twin.io.files import PathLike, staged_file
from twin.io.tables import Table, read_table, write_table
from twin.tracks import COVARIANCE

POSITION = ("time_s", "x_m", "y_m")
_TUM_COLUMNS = ["time_s", "x_m", "y_m", "z_m", "qx", "qy", "qz", "qw"]


def is_tum(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".tum"


def track_in(table: Table) -> pd.DataFrame:
    table.require(*POSITION)
    columns = {"time_s": table.times("time_s")}
    columns |= {name: table.numbers(name) for name in ("x_m", "y_m", "z_m", *COVARIANCE) if table.has(name)}
    return pd.DataFrame(columns).sort_values("time_s", kind="stable", ignore_index=True)


def read_track(path: PathLike) -> pd.DataFrame:
    """Read a track's times, positions and covariances."""
    return track_in(read_table(path, names=_TUM_COLUMNS) if is_tum(path) else read_table(path, POSITION))


def write_track(track: pd.DataFrame, path: PathLike) -> None:
    """The name's ending chooses the format. TUM leaves out epochs with no fix."""
    if not is_tum(path):
        write_table(track, path)
        return
    poses = track.dropna(subset=["x_m", "y_m"]).assign(qx=0, qy=0, qz=0, qw=1)[_TUM_COLUMNS]
    with staged_file(path) as scratch:
        np.savetxt(scratch, poses, fmt=["%.6f"] * 4 + ["%d"] * 4)
