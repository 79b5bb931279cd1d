"""Summaries of a sweep's results. A block is one seed of one recording, and blocks are what is resampled."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from twin.seeds import stream

BLOCK = ["recording", "seed"]
_RESAMPLES = 2000
_DRAWS_AT_ONCE = 2_000_000


class Axis(NamedTuple):
    """A factor, as a report shows it."""

    column: str
    label: str
    log: bool = False
    sampled: bool = False  # its values were drawn from a span, so they are shown in bins
    published: Mapping[str, Mapping] = {}  # estimator, then metric, then the factor's value


def bootstrap_band(values: np.ndarray, level: float = 0.95) -> tuple[float, float]:
    """The percentile interval of the mean. There is none for fewer than two values."""
    if len(values) < 2:
        return np.nan, np.nan
    rng, at_once = stream(0, "bootstrap"), max(_DRAWS_AT_ONCE // len(values), 1)
    means = [
        values[rng.integers(len(values), size=(min(at_once, _RESAMPLES - done), len(values)))].mean(axis=1)
        for done in range(0, _RESAMPLES, at_once)
    ]
    low, high = np.quantile(np.concatenate(means), [(1 - level) / 2, (1 + level) / 2])
    return float(low), float(high)


def levels(results: pd.DataFrame, axis: Axis, most: int) -> pd.Series:
    """Each row's place on the axis: its value, or the middle of its bin where values are sampled or too many."""
    values = results[axis.column].infer_objects()
    if not pd.api.types.is_numeric_dtype(values):
        return values.astype(pd.CategoricalDtype(values.unique()))
    if values.nunique() <= (most if axis.sampled else 5 * most):
        return values
    log = axis.log and values.min() > 0
    scaled = np.log(values) if log else values
    place, edges = pd.cut(scaled, most, labels=False, retbins=True)
    middles = (edges[:-1] + edges[1:]) / 2
    return place.map(dict(enumerate(float(f"{each:.4g}") for each in (np.exp(middles) if log else middles))))


def curves(results: pd.DataFrame, axis: Axis, metrics: Sequence[str], bins: int = 8) -> pd.DataFrame:
    """For each estimator and level, each metric's mean over blocks and its band. Other factors are averaged."""
    keys = ["estimator", axis.column]
    ordered = results.assign(
        estimator=pd.Categorical(results["estimator"], results["estimator"].unique()),
        **{axis.column: levels(results, axis, bins)},
    )
    blocks = ordered.groupby([*keys, *BLOCK], observed=True)[list(metrics)].mean()
    rows = []
    for key, table in blocks.groupby(level=keys, observed=True):
        row = dict(zip(keys, key, strict=True)) | {"blocks": table[metrics[0]].count()}
        for metric, column in table.items():
            low, high = bootstrap_band(column.dropna().to_numpy())
            row |= {metric: column.mean(), f"{metric}_low": low, f"{metric}_high": high}
        rows.append(row)
    return pd.DataFrame(rows)


def surface(
    results: pd.DataFrame, across: Axis, up: Axis, metrics: Sequence[str], bins: int = 4
) -> pd.DataFrame:
    """Mean metrics for each estimator and each pair of levels."""
    placed = results.assign(**{axis.column: levels(results, axis, bins) for axis in (across, up)})
    keys = ["estimator", across.column, up.column]
    return placed.groupby(keys, observed=True, sort=False)[list(metrics)].mean().reset_index()


def block_ranks(results: pd.DataFrame, metric: str) -> pd.DataFrame:
    """[block, estimator]: the mean of its ranks at each point, so that the hardest points do not decide alone.

    A cell that failed or has no fix ranks last.
    """
    scores = results.pivot(index=[*BLOCK, "study", "point"], columns="estimator", values=metric)
    return scores.dropna(how="all").rank(axis=1, na_option="bottom").groupby(level=BLOCK).mean()


def overview(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each estimator, averaged over every point and block."""
    groups = results.assign(failed=results["status"] == "failed").groupby("estimator", sort=False)
    means = groups[["availability", "mean_m", "rmse_m", "p50_m", "p90_m", "coverage95", "seconds"]].mean()
    return means.join(groups["failed"].mean().rename("failed_share")).reset_index()
