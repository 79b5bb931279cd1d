"""Ranging logs, recognised by their content."""

from hardware.range_tables import read_ranges
from twin.io.files import PathLike
from twin.recording import Recording


def read_log(path: PathLike) -> Recording:
    return read_ranges(path)
