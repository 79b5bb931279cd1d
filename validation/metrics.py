"""How far a track is from the truth, horizontally."""

import numpy as np
import pandas as pd

from twin.errors import InputError
from twin.tracks import COVARIANCE, truth_at

CHI2_95 = -2 * np.log(0.05)  # in two dimensions
_PERCENTILES = (50, 75, 90, 95)


def errors(track: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """For each epoch that has truth: time_s, error_m (NaN without a fix), and the squared Mahalanobis distance."""
    true_m = truth_at(truth, track["time_s"])
    dx, dy = (track[["x_m", "y_m"]].to_numpy(float) - true_m).T
    xx, xy, yy = track.reindex(columns=COVARIANCE).to_numpy(float).T
    with np.errstate(divide="ignore", invalid="ignore"):
        mahalanobis = (yy * dx**2 - 2 * xy * dx * dy + xx * dy**2) / (xx * yy - xy**2)
    # An ellipse with no area holds nothing.
    mahalanobis[xx * yy - xy**2 <= 0] = np.inf
    table = pd.DataFrame(
        {"time_s": track["time_s"], "error_m": np.hypot(dx, dy), "mahalanobis2": mahalanobis}
    )
    return table[~np.isnan(true_m[:, 0])]


def metrics(
    track: pd.DataFrame, truth: pd.DataFrame, estimator: str = "track", seconds: float = np.nan
) -> dict:
    """One row of the metrics table. `n` counts the fixes that were scored."""
    table = errors(track, truth)
    if table.empty:
        spans = [f"{times.min():.1f} to {times.max():.1f} s" for times in (track["time_s"], truth["time_s"])]
        raise InputError(
            f"{estimator}: no epoch has truth; the track runs from {spans[0]}, the truth from {spans[1]}"
        )
    fixes = table.dropna(subset="error_m")
    error_m, mahalanobis2 = fixes["error_m"], fixes["mahalanobis2"].dropna()
    return {
        "estimator": estimator,
        "n": len(fixes),
        "availability": len(fixes) / len(table),
        "mean_m": float(error_m.mean()),
        "rmse_m": float(np.sqrt((error_m**2).mean())),
        **{f"p{percentile}_m": float(error_m.quantile(percentile / 100)) for percentile in _PERCENTILES},
        "max_m": float(error_m.max()),
        "coverage95": float((mahalanobis2 <= CHI2_95).mean()),
        "seconds": seconds,
    }
