"""Recordings with truth, as attempts and as their summary in each square metre."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from scenarios.locate import height_for
from twin.ranges import ap_indices
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_at

CELL_M = 1.0
_SILENT_SCANS = 5  # when nothing at all answers for longer, the recorder was off


def scan_period_s(ranges: pd.DataFrame) -> float:
    """The usual time between two attempts at one AP."""
    gaps_s = ranges.groupby("ap")["time_s"].diff()
    return float(gaps_s[gaps_s > 0].median()) if (gaps_s > 0).any() else 1.0


def _unlogged_misses(ranges: pd.DataFrame, period_s: float) -> pd.DataFrame:
    """For a log of successes alone: the attempts that must have failed in each AP's silences."""
    heard_s, parts = ranges["time_s"].to_numpy(), []
    pauses_s = np.diff(heard_s)
    # On this clock the recorder is never off.
    running_s = np.r_[0, np.cumsum(np.where(pauses_s > _SILENT_SCANS * period_s, period_s / 2, pauses_s))]
    for ap, rows in ranges.groupby("ap").indices.items():
        edges_s = np.r_[-period_s / 2, running_s[rows], running_s[-1] + period_s / 2]
        missed = np.maximum(np.rint(np.diff(edges_s) / period_s).astype(int) - 1, 0)
        turn = np.arange(missed.sum()) - np.repeat(np.cumsum(missed) - missed, missed) + 1
        time_s = np.interp(np.repeat(edges_s[:-1], missed) + turn * period_s, running_s, heard_s)
        parts.append(pd.DataFrame({"time_s": time_s, "ap": ap}))
    return pd.concat(parts)


def attempts_of(recordings: Sequence[Recording], site: Site, height_m: float | None) -> pd.DataFrame:
    """visit, time_s, ap (its index), x_m, y_m, z_m, range_m (NaN for a miss) and rssi_dbm, in order of AP and time."""
    parts = []
    for visit, recording in enumerate(recordings):
        assert recording.truth is not None
        ranges = recording.observations.ranges
        ranges = ranges.assign(ap=ap_indices(ranges["ap"], site)).query("ap >= 0")[
            ["time_s", "ap", "range_m", "rssi_dbm"]
        ]
        if ranges["range_m"].notna().all():
            ranges = pd.concat([ranges, _unlogged_misses(ranges, scan_period_s(ranges))], ignore_index=True)
        x_m, y_m = truth_at(recording.truth, ranges["time_s"]).T
        z_m = site.elevation_m + height_for(recording, height_m)
        parts.append(ranges.assign(visit=visit, x_m=x_m, y_m=y_m, z_m=z_m).dropna(subset="x_m"))
    return pd.concat(parts).sort_values(["ap", "visit", "time_s"], ignore_index=True)


def with_errors(attempts: pd.DataFrame, ap_positions_m: np.ndarray) -> pd.DataFrame:
    """With error_m, and the number of the `link`: one AP and one cell."""
    distance_m = np.linalg.norm(
        attempts[["x_m", "y_m", "z_m"]].to_numpy() - ap_positions_m[attempts["ap"]], axis=1
    )
    link = attempts.groupby(["ap", attempts["x_m"] // CELL_M, attempts["y_m"] // CELL_M]).ngroup()
    return attempts.assign(error_m=attempts["range_m"] - distance_m, link=link)


def links_of(attempts: pd.DataFrame) -> pd.DataFrame:
    """A row for each link: its mean place, median error and RSSI, and how often it was tried and answered."""
    return attempts.groupby("link").agg(
        ap=("ap", "first"),
        x_m=("x_m", "mean"),
        y_m=("y_m", "mean"),
        z_m=("z_m", "mean"),
        error_m=("error_m", "median"),
        rssi_dbm=("rssi_dbm", "median"),
        tried=("ap", "size"),
        answered=("error_m", "count"),
    )
