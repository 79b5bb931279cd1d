"""Whether methods really differ: Friedman's test, and Nemenyi's critical difference."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from twin.errors import InputError
from validation.metrics import errors


class Ranking(NamedTuple):
    mean_ranks: pd.Series  # by method, best first; 1 is the best
    blocks: int
    statistic: float  # Friedman's chi-square, corrected for ties
    p_value: float
    critical_difference: float  # mean ranks further apart than this differ, at the level alpha
    alpha: float

    def groups(self) -> list[list[str]]:
        """The longest runs of two or more methods that Nemenyi's test cannot tell apart."""
        ranks = self.mean_ranks.to_numpy()
        ends = np.searchsorted(ranks, ranks + self.critical_difference, side="right")
        return [
            self.mean_ranks.index[first:end].tolist()
            for first, end in enumerate(ends)
            if end - first > 1 and (first == 0 or end > ends[first - 1])
        ]


def rank_methods(scores: pd.DataFrame, alpha: float = 0.05) -> Ranking:
    """`scores` has a column for each method and a row for each independent block, such as a seed.

    Lower is better. A missing score ranks last, so that a method gains nothing by giving no answer.
    """
    ranks = scores.dropna(how="all").rank(axis=1, na_option="bottom")
    blocks, methods = ranks.shape
    if blocks < 2 or methods < 2:
        raise InputError(
            f"a ranking needs two methods and two blocks at least, but has {methods} and {blocks}"
        )
    centred = ranks.to_numpy() - (methods + 1) / 2
    spread = (centred**2).sum()
    statistic = float((methods - 1) * (centred.sum(axis=0) ** 2).sum() / spread) if spread else 0.0
    reach = stats.studentized_range.ppf(1 - alpha, methods, np.inf)
    return Ranking(
        ranks.mean().sort_values(kind="stable"),
        blocks,
        statistic,
        float(stats.chi2.sf(statistic, methods - 1)),
        float(reach * np.sqrt(methods * (methods + 1) / (12 * blocks))),
        alpha,
    )


def stretch_errors(tracks: Mapping[str, pd.DataFrame], truth: pd.DataFrame, stretch_s: float) -> pd.DataFrame:
    """[stretch of the walk, track]: mean errors. Neighbouring epochs err alike, so they are no blocks of their own."""
    tables = {name: errors(track, truth) for name, track in tracks.items()}
    return pd.DataFrame(
        {
            name: table["error_m"].groupby(table["time_s"] // stretch_s).mean()
            for name, table in tables.items()
        }
    )
