"""Any table of ranges, long or wide, through a mapping of columns and units."""

import csv
import io
import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from hardware.logs.lines import FEW_VALID, M_PER_RTT_PS, UNNAMED
from hardware.range_tables import REQUIRED, recording_of
from twin.errors import InputError, listing, suggestion
from twin.io.files import read_text
from twin.io.tables import MAX_BYTES, Table, find_header, is_parquet, read_table, spellings, tidy_name
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.tracks import truth_table

_QUANTITIES = ("time_s", "ap", "range_m", "rssi_dbm", "std_m", "status", "success", "valid_frames", "frames")
# Each name that a mapping may use: the quantity, and the factor that gives its unit.
TARGETS = {
    name: (quantity, scale)
    for quantity in (*_QUANTITIES, "true_x_m", "true_y_m")
    for name, scale in spellings(quantity).items()
} | {"rtt_ps": ("range_m", M_PER_RTT_PS), "rtt_ns": ("range_m", M_PER_RTT_PS * 1e3)}
# Names that are understood without a mapping. One that does not say its unit is never guessed.
_USUAL = (
    {name: name for name in TARGETS}
    | {f"timestamp_{unit}": f"time_{unit}" for unit in ("s", "ms", "us", "ns")}
    | {
        f"{stem}{unit}": f"range_{unit}"
        for unit in ("m", "cm", "mm")
        for stem in ("distance_", "distance", "dist_")
    }
    | dict.fromkeys(("bssid", "mac", "ap_mac", "ap_id", "ssid"), "ap")
    | {"rssi": "rssi_dbm", "distancestddevmm": "std_mm"}
    | {"numsuccessfulmeasurements": "valid_frames", "numattemptedmeasurements": "frames"}
)
_GOOD_STATUSES = ("", "0", "0.0", "ok", "success", "status_success")
_FALSE = ("0", "0.0", "false", "no")
_ANY = "anyaccesspoint"  # stands for * while a pattern is tidied

Columns = Mapping[str, str]
Source = tuple[str, float]  # a column of the file, and the factor for its unit


def read_mapped(path: Path, columns: Columns, missing: Sequence[float] = ()) -> Recording:
    """`columns` maps our names, which carry the unit, to the file's. A * in a name stands for each AP."""
    columns = {tidy_name(target): name for target, name in columns.items()}
    for target in columns.keys() - TARGETS.keys():
        raise InputError(f"--column {target}: no such quantity and unit: {suggestion(target, TARGETS)}")
    expected = [*_USUAL, *(tidy_name(name) for name in columns.values() if "*" not in name)]
    table = read_table(path, expected)
    if not columns and not missing and table.has(*REQUIRED) and not _counts_frames(table):
        return recording_of(table)
    shared = _shared_sources(table, columns)
    wide = {target: name for target, name in columns.items() if "*" in name}
    is_wide = bool(wide) or not shared.keys() & {"ap", "range_m"}
    by_ap = _wide_sources(table, wide, shared, _header(path, expected)) if is_wide else {}
    is_long = "range_m" in shared and ("ap" in shared or bool(columns))  # a mapped table may be of one AP
    if "time_s" not in shared or not (is_long or by_ap):
        raise InputError(
            f"{path}: missing column {listing(name for name in REQUIRED if name not in shared)}; it has "
            f"{listing(table.cells.columns, 12)}. If it is a table with other names, map them as in "
            "--column time_ms=NAME --column ap=NAME --column range_mm=NAME"
        )
    time_s = _times(table, *shared["time_s"])
    parts = [
        _attempts(table, time_s, shared | own, ap, missing) for ap, own in (by_ap or {UNNAMED: {}}).items()
    ]
    truth = None
    if "true_x_m" in shared and "true_y_m" in shared:
        truth = truth_table(time_s, *(_numbers(table, *shared[axis]) for axis in ("true_x_m", "true_y_m")))
    return Recording(Observations(ranges=range_table(**pd.concat(parts))), truth, source=str(path))


def _counts_frames(table: Table) -> bool:
    return any(_USUAL.get(name) in ("success", "valid_frames") for name in table.cells)


def _shared_sources(table: Table, columns: Columns) -> dict[str, Source]:
    """By quantity. The mapping comes before the usual names."""
    given = {target: tidy_name(name) for target, name in columns.items() if "*" not in name}
    for target, name in given.items():
        if name not in table.cells:
            raise InputError(
                f"{table.source}: no column '{columns[target]}' for {target}: {suggestion(name, table.cells)}"
            )
    mapped = {TARGETS[target][0] for target in columns}
    usual = [
        (target, name)
        for name, target in reversed(_USUAL.items())
        if name in table.cells and name not in given.values() and TARGETS[target][0] not in mapped
    ]
    return {TARGETS[target][0]: (name, TARGETS[target][1]) for target, name in (*usual, *given.items())}


def _wide_sources(
    table: Table, wide: Columns, shared: Mapping[str, Source], header: Mapping[str, str]
) -> dict[str, dict[str, Source]]:
    """By AP and quantity. Without patterns, names such as ap1_range_m and range_m_ap1 are found."""
    patterns = [*wide.items()] or [
        (target, form.format(name))
        for name, target in _USUAL.items()
        if TARGETS[target][0] in ("range_m", "rssi_dbm", "std_m")
        for form in ("*_{}", "{}_*")
    ]
    free = [name for name in table.cells if name and name not in {column for column, _ in shared.values()}]
    by_ap: dict[str, dict[str, Source]] = {}
    for target, pattern in sorted(patterns, key=lambda item: -len(item[1])):  # the most particular first
        words = re.escape(tidy_name(pattern.replace("*", _ANY, 1))).replace(_ANY, "(.+)")
        matches = [(name, found[1]) for name in free if (found := re.fullmatch(words, name))]
        if wide and not matches:
            raise InputError(
                f"{table.source}: no column is like '{pattern}'; it has {listing(table.cells, 12)}"
            )
        for name, ap in matches:
            free.remove(name)
            spelt = re.search(ap.replace("_", r"[\W_]+"), header.get(name, name), re.IGNORECASE)
            by_ap.setdefault(spelt[0] if spelt else ap, {})[TARGETS[target][0]] = (name, TARGETS[target][1])
    return {ap: sources for ap, sources in by_ap.items() if "range_m" in sources and ap.lower() != "true"}


def _header(path: Path, expected: Sequence[str]) -> dict[str, str]:
    """The column names as written, by their tidied form: an AP's name must keep its punctuation."""
    if is_parquet(path):
        names = pq.read_schema(path).names
    else:
        text = read_text(path, MAX_BYTES)[:100_000]
        skipped, separator, _ = find_header(text, expected)
        lines = itertools.islice(io.StringIO(text, newline=None), skipped, None)
        names = next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    return {tidy_name(name): name for name in names}


def _numbers(table: Table, column: str, scale: float) -> np.ndarray:
    return table.numbers(column) * scale


def _times(table: Table, column: str, scale: float) -> np.ndarray:
    """Dates have no unit to scale."""
    name = next(name for name, factor in spellings("time_s").items() if factor == scale)
    return replace(table, cells=table.cells[[column]].rename(columns={column: name})).times("time_s")


def _attempts(
    table: Table, time_s: np.ndarray, sources: Mapping[str, Source], ap: str, missing: Sequence[float]
) -> pd.DataFrame:
    def numbers(quantity: str) -> np.ndarray:
        return _numbers(table, *sources[quantity]) if quantity in sources else np.full(len(time_s), np.nan)

    def words(quantity: str) -> np.ndarray:
        return (
            table.text(sources[quantity][0]).str.lower().to_numpy(str)
            if quantity in sources
            else np.array("")
        )

    column, scale = sources["range_m"]
    written, said, valid = table.numbers(column), words("status"), numbers("valid_frames")
    failed = np.isnan(written) | np.isin(written, missing) | np.isin(words("success"), _FALSE) | (valid == 0)
    status = np.select(
        [
            np.broadcast_to(~np.isin(said, _GOOD_STATUSES), failed.shape),
            failed,
            4 * valid < numbers("frames"),
        ],
        [np.where(np.char.isdigit(said), "failed", said), "failed", FEW_VALID],
        "ok",
    )
    heard = (status == "ok") | (status == FEW_VALID)
    return pd.DataFrame(
        {
            "time_s": time_s,
            "ap": table.text(sources["ap"][0]).to_numpy() if ap == UNNAMED and "ap" in sources else ap,
            "range_m": np.where(status == "ok", written * scale, np.nan),
            "rssi_dbm": np.where(heard, numbers("rssi_dbm"), np.nan),
            "std_m": np.where(status == "ok", numbers("std_m"), np.nan),
            "status": status,
        }
    )
