"""Three public FTM data sets, read as their authors published them. docs/data.md has the credits."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M
from twin.device_list import read_device_list, site_of_aps
from twin.errors import InputError
from twin.io.tables import Table, read_table
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.tracks import truth_table

_INTEL_COLUMNS = ["time_s", "x_m", "y_m", "z_m", "range_m", "ap_x_m", "ap_y_m", "ap_z_m", "ap"]
_FENG_CELL_M = 0.6
_FENG_SCAN_GAP_S = 600.0  # its scans have no times, so they are set far enough apart to be independent
_FENG_AP_CELLS: dict[str, dict[str, tuple[float, float]]] = {
    "lecture_theatre": {"ap1": (3, 9), "ap2": (10, 9), "ap3": (18.8, 9), "ap4": (3, 21), "ap5": (19, 21)},
    "corridor": {"ap2": (2, 7.5), "ap3": (17, 6.8), "ap4": (38, 9), "ap5": (48, 5)},
}


def read_intel(path: Path) -> Recording:
    table = read_table(path, names=_INTEL_COLUMNS)
    values = {name: table.numbers(name, complete=name != "range_m") for name in _INTEL_COLUMNS}
    ap = np.char.add("ap", values["ap"].astype(int).astype(str))
    first = np.unique(values["ap"], return_index=True)[1]
    positions_m = np.column_stack([values[f"ap_{axis}_m"][first] for axis in "xyz"])
    return Recording(
        Observations(ranges=range_table(values["time_s"], ap, values["range_m"])),
        truth_table(values["time_s"], values["x_m"], values["y_m"], z_m=values["z_m"]),
        site_of_aps(ap[first].tolist(), positions_m, path),
        height_m=float(np.median(values["z_m"])),
        source=str(path),
    )


def _wide_ranges(table: Table, time_s: np.ndarray, missing_m: float, **suffixes: str) -> pd.DataFrame:
    """One column for each AP and quantity, as a row for each attempt."""
    aps = [match[1] for name in table.cells if (match := re.fullmatch(r"(ap\d+)_rss_dbm", name))]
    values = {
        quantity: np.column_stack([table.numbers(f"{ap}_{suffix}") for ap in aps]).ravel()
        for quantity, suffix in suffixes.items()
    }
    failed = np.isclose(values["range_m"], missing_m, rtol=0, atol=1e-9)
    values = {quantity: np.where(failed, np.nan, cells) for quantity, cells in values.items()}
    return range_table(np.repeat(time_s, len(aps)), np.tile(aps, len(time_s)), **values)


def read_feng(path: Path) -> Recording:
    table = read_table(path, ["x", "y", "ap1_rtt_m"])
    time_s = np.arange(len(table.cells)) * _FENG_SCAN_GAP_S
    ranges = _wide_ranges(table, time_s, 100.0, range_m="rtt_m", rssi_dbm="rss_dbm")
    site = None
    for room, cells in _FENG_AP_CELLS.items():
        if room in path.name.lower():
            plan_m = np.array(list(cells.values())) * _FENG_CELL_M
            site = site_of_aps(
                list(cells), np.column_stack([plan_m, np.full(len(cells), DEFAULT_HEIGHT_M)]), path
            )
    truth = truth_table(time_s, table.numbers("x") * _FENG_CELL_M, table.numbers("y") * _FENG_CELL_M)
    return Recording(Observations(ranges=ranges), truth, site, source=str(path))


def read_yu(path: Path) -> Recording:
    table = read_table(path, ["m1_time_stamp_s"])
    time_s = table.numbers("m1_time_stamp_s", complete=True)
    ranges = _wide_ranges(table, time_s, 0.0, range_m="rtt_distance_m", rssi_dbm="rss_dbm", std_m="rtt_std_m")
    pairs = (
        table.text("m1_ground_truth")
        .str.extract(r"\[([^,]+),([^,\]]+)")
        .apply(pd.to_numeric, errors="coerce")
    )
    if pairs.isna().all(axis=None):
        raise InputError(f"{path}: the ground truth column holds no [x, y]")
    ap_lists = sorted(path.parent.glob("AP_idx_*.csv"))
    site = read_device_list(ap_lists[0], DEFAULT_HEIGHT_M) if len(ap_lists) == 1 else None
    truth = truth_table(time_s, *pairs.to_numpy(float).T)
    return Recording(Observations(ranges=ranges), truth, site, source=str(path))


def dataset_reader(path: Path) -> Callable[[Path], Recording] | None:
    """The reader for this file, if it starts as one of the data sets does."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(4096).lower()
    if "ap1 rtt(mm)" in head:
        return read_feng
    if "m1 time stamp (ms)" in head:
        return read_yu
    return read_intel if re.match(r"\s*( *-?[\d.e+-]+ *[,;\t]){8} *\d+(\.0*)? *(\n|$)", head) else None
