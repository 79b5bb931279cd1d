"""The sections of a sweep's report."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from validation.curves import BLOCK, Axis, block_ranks, curves, overview, surface
from validation.ranking import rank_methods
from validation.report.page import Section
from validation.report.ranking import ranking_section
from validation.report.style import colours, styled
from validation.report.sweep_figures import METRIC_NAMES, curves_figure, heat_figure, level_text
from validation.report.track_report import HEADINGS

_MOST_HEAT_MAPS = 6
_MOST_CAUSES = 30
_MOST_COLUMNS = 8  # of levels in a table, beyond which they run down the page


class Exhibit(NamedTuple):
    name: str  # of its exported files
    section: Section
    data: pd.DataFrame


def sweep_headlines(results: pd.DataFrame, metric: str) -> dict[str, str]:
    cells, ranks = results.drop_duplicates(["key", "seed"]), block_ranks(results, metric).mean().dropna()
    headlines = {"Best mean rank": " = ".join(ranks.index[ranks == ranks.min()])} if len(ranks) > 1 else {}
    return headlines | {
        "Cells": f"{len(cells):,}",
        "Seeds a point": f"{results['seed'].nunique():,}",
        "Failed cells": f"{(cells['status'] == 'failed').sum():,}",
    }


def sweep_exhibits(
    results: pd.DataFrame, studies: Mapping[str, Sequence[Axis]], metric: str
) -> list[Exhibit]:
    summary = overview(results)
    text = (
        "Averages over all points and seeds, with errors in metres. Errors count only the epochs with a fix, "
        "so read them beside availability. Seconds are for one training and one walk."
    )
    shown = summary.rename(columns=HEADINGS | {"failed_share": "Share failed"})
    exhibits = [Exhibit("overview", Section("Overview", text, table=shown), summary), *_failures(results)]
    palette = colours(summary["estimator"])
    with styled():
        exhibits += _ranking("ranks", "Ranking", results, metric)
        for title, axes in studies.items():
            rows = results[results["study"] == title]
            if rows["status"].eq("ok").any():
                exhibits += _study(title, rows, axes, metric, palette)
            if len(studies) > 1:
                exhibits += _ranking(f"{title}-ranks", f"{title}: ranking", rows, metric)
    return exhibits


def _failures(results: pd.DataFrame) -> Iterator[Exhibit]:
    failed = results[results["status"] == "failed"].drop_duplicates(["estimator", "key", "seed"])
    if len(failed):
        causes = failed.value_counts(["estimator", "error"]).rename("cells").reset_index()
        text = "These are left out of the curves and rank last. Running the sweep again tries them again."
        shown = causes.head(_MOST_CAUSES).set_axis(["Estimator", "Cause", "Cells"], axis=1)
        yield Exhibit("failures", Section("Failed cells", text, table=shown), causes)


def _ranking(name: str, title: str, results: pd.DataFrame, metric: str) -> Iterator[Exhibit]:
    scores = block_ranks(results, metric)
    if min(scores.shape) < 2:
        return
    ranking, several = rank_methods(scores), results["recording"].nunique() > 1
    section = ranking_section(title, ranking, "pairs of a recording and a seed" if several else "seeds")
    if results["recording"].ne("").any():
        section = replace(
            section, text=f"{section.text} Seeds repeat a recording, so this holds for these walks alone."
        )
    data = ranking.mean_ranks.rename("mean_rank").reset_index()
    test = {"friedman_chi2": ranking.statistic, "p_value": ranking.p_value}
    yield Exhibit(name, section, data.assign(critical_difference=ranking.critical_difference, **test))


def _study(
    title: str, results: pd.DataFrame, axes: Sequence[Axis], metric: str, palette: Mapping[str, str]
) -> Iterator[Exhibit]:
    metrics = [metric, "p50_m" if metric == "p90_m" else "p90_m", "availability"]
    blocks = len(results.drop_duplicates(BLOCK))
    for across, up in (
        list(itertools.combinations(axes, 2))[:_MOST_HEAT_MAPS] if results[metric].count() else ()
    ):
        data = surface(results, across, up, metrics)
        text = f"{METRIC_NAMES[metric]} in metres, averaged over seeds{_caveats(axes, across, up)}."
        section = Section(f"{across.label} against {up.label}", text, heat_figure(data, across, up, metric))
        yield Exhibit(f"{across.column}-by-{up.column}", section, data)
    for axis in axes:
        data = curves(results, axis, metrics)
        bands = (
            f"Means of {blocks} runs, with 95% bootstrap bands"
            if blocks > 1
            else "One run, so there are no bands"
        )
        text = f"{bands}{_caveats(axes, axis)}. The table gives the {METRIC_NAMES[metric].lower()} in metres."
        name, heading = (
            (title, title) if len(axes) == 1 else (f"{title}-{axis.column}", f"{title}: {axis.label}")
        )
        section = Section(
            heading, text, curves_figure(data, axis, metrics, palette), _wide(data, axis, metric)
        )
        yield Exhibit(name, section, data)


def _caveats(axes: Sequence[Axis], *shown: Axis) -> str:
    others = "; the other factors are averaged" * (len(axes) > len(shown))
    return others + "; sampled values are gathered into bins" * any(axis.sampled for axis in shown)


def _wide(data: pd.DataFrame, axis: Axis, metric: str) -> pd.DataFrame:
    """[estimator, level], with a paper's figures in rows of their own."""
    rows: dict[str, dict[object, str]] = {}
    for name, level, mean, low, high in data[
        ["estimator", axis.column, metric, f"{metric}_low", f"{metric}_high"]
    ].to_numpy():
        digits = 3 if mean < 0.1 else 2
        band = "" if pd.isna(low) else f" ({low:.{digits}f}–{high:.{digits}f})"
        rows.setdefault(name, {})[level] = "–" if pd.isna(mean) else f"{mean:.{digits}f}{band}"
    for name, published in axis.published.items():
        if metric in published:
            rows[f"{name}, published"] = {level: f"{value:.2f}" for level, value in published[metric].items()}
    levels = data[axis.column].unique().tolist()
    table = pd.DataFrame(
        [[row.get(level, "–") for level in levels] for row in rows.values()],
        list(rows),
        list(map(level_text, levels)),
    )
    table = table.T if len(levels) > _MOST_COLUMNS else table
    return table.rename_axis(axis.label).reset_index(allow_duplicates=True)
