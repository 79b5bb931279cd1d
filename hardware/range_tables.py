"""Range tables in CSV or Parquet."""

import numpy as np
import pandas as pd

from twin.io.tables import Table
from twin.observations import Observations
from twin.ranges import range_table
from twin.recording import Recording
from twin.tracks import truth_at, truth_table

REQUIRED = ("time_s", "ap", "range_m")


def recording_of(table: Table) -> Recording:
    table.require(*REQUIRED)
    time_s = table.times("time_s")
    optional = {name: table.numbers(name) for name in ("rssi_dbm", "std_m") if table.has(name)}
    status = table.text("status").str.lower() if table.has("status") else ""
    ranges = range_table(time_s, table.text("ap"), table.numbers("range_m"), status=status, **optional)
    truth = None
    if table.has("true_x_m") or table.has("true_y_m"):
        labels = {"region": table.text("region").to_numpy()} if table.has("region") else {}
        truth = truth_table(time_s, table.numbers("true_x_m"), table.numbers("true_y_m"), **labels)
    return Recording(Observations(ranges=ranges), truth, source=table.source)


def ranges_with_truth(recording: Recording) -> pd.DataFrame:
    ranges = recording.observations.ranges
    if recording.truth is None:
        return ranges
    x_m, y_m = np.transpose(truth_at(recording.truth, ranges["time_s"]))
    return ranges.assign(true_x_m=x_m, true_y_m=y_m)
