"""Report sections that compare a run's estimators: with a paper's figures, and with each other."""

from collections.abc import Mapping

import pandas as pd

from scenarios.scenario import Scenario
from validation.ranking import rank_methods, stretch_errors
from validation.report.page import Section
from validation.report.ranking import ranking_section

STRETCH_S = 10.0
_LEAST_STRETCHES = 10
_HEADINGS = {"rmse_m": "RMSE", "mean_m": "Mean", "max_m": "Max"}


def published_sections(scenario: Scenario, metrics: pd.DataFrame) -> list[Section]:
    """Our figures beside the scenario's `published` ones, for the estimators that have both."""
    ours = metrics.set_index("estimator")
    names = [name for name in ours.index if name in scenario.published]
    if not names:
        return []
    paper = pd.DataFrame([scenario.published[name] for name in names], names)
    ours, table = ours.reindex(index=names, columns=paper.columns), {"Estimator": names}
    for metric in paper:
        heading = _HEADINGS.get(metric, metric.removesuffix("_m").capitalize())
        table |= {f"{heading} here": ours[metric].tolist(), f"{heading} published": paper[metric].tolist()}
    text = (
        "Errors in metres. Ours come from one seed of a simulated rebuild, "
        "and the published ones from the authors' own measurements."
    )
    return [Section("Beside the paper", text, table=pd.DataFrame(table))]


def ranking_sections(
    scenario: Scenario, truth: pd.DataFrame, tracks: Mapping[str, pd.DataFrame]
) -> list[Section]:
    """A ranking of the estimators, and one for each that ran in three or more variants, as in an ablation."""
    kind = {entrant.title: entrant.name for entrant in scenario.estimators}
    variants: dict[str, list[str]] = {}
    for title in tracks:
        variants.setdefault(kind.get(title, title), []).append(title)
    ablated = {name: titles for name, titles in variants.items() if len(titles) >= 3}
    apart = {title for titles in ablated.values() for title in titles[1:]}
    contests = {"Ranking": [title for title in tracks if title not in apart]}
    contests |= {f"Ablations of {name}": titles for name, titles in ablated.items()}
    scores, blocks = stretch_errors(tracks, truth, STRETCH_S), f"stretches of {STRETCH_S:.0f} s"
    return [
        ranking_section(heading, rank_methods(scores[titles]), blocks)
        for heading, titles in contests.items()
        if len(titles) >= 3 and len(scores[titles].dropna(how="all")) >= _LEAST_STRETCHES
    ]
