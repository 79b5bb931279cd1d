"""A track against the truth."""

from pathlib import Path

import pandas as pd

from scenarios.inputs import Input, load_truth
from scenarios.locate import height_for, site_for
from twin.io.files import PathLike, refuse_to_overwrite, write_text
from twin.io.tables import write_table
from twin.recording import Recording
from twin.site import Site
from validation.metrics import metrics
from validation.track_files import read_track


def score(
    track: PathLike | pd.DataFrame,
    truth: Input,
    out: PathLike | None = None,
    *,
    site: PathLike | Site | None = None,
    floor: str | None = None,
) -> pd.DataFrame:
    """The metrics table, with one row.

    `out` is a folder for report.html and metrics.csv, or the name of a lone .html or .csv file.
    """
    refuse_to_overwrite(out, track, truth)
    name = "track" if isinstance(track, pd.DataFrame) else Path(track).stem
    table = track if isinstance(track, pd.DataFrame) else read_track(track)
    recording = load_truth(truth)
    result = pd.DataFrame([metrics(table, recording.truth, name)])
    if out is None:
        return result
    suffix = Path(out).suffix.lower()
    if suffix in (".csv", ".parquet"):
        write_table(result, out)
    elif suffix in (".html", ".htm"):
        write_text(out, _report(name, table, recording, result, site, floor))
    else:
        page = _report(name, table, recording, result, site, floor)
        write_text(Path(out, "report.html"), page)
        write_table(result, Path(out, "metrics.csv"))
    return result


def _report(
    name: str,
    track: pd.DataFrame,
    recording: Recording,
    result: pd.DataFrame,
    site: PathLike | Site | None,
    floor: str | None,
) -> str:
    from validation.range_errors import range_errors
    from validation.report.track_report import track_report

    level, ranges = None, None
    if site is not None or recording.site is not None:
        height_m = height_for(recording, None)
        level = site_for(recording, site, floor, height_m)
        if not recording.observations.ranges.empty:
            ranges = range_errors(recording, level, level.elevation_m + height_m)
    subtitle = f"Scored against {Path(recording.source).name}."
    badge = "simulated" if recording.simulated else ""
    return track_report(name, subtitle, badge, level, recording.truth, {name: track}, result, ranges)
