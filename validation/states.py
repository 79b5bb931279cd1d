"""How well inferred states match the true regions."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment


class Matching(NamedTuple):
    accuracy: float
    region_of: dict[str, str]  # by state; a state that is left over has none


def match_states(state: np.ndarray, region: np.ndarray) -> Matching:
    """The one-to-one matching that agrees most often (Hungarian). Epochs that lack either name do not count."""
    named = pd.DataFrame({"state": state, "region": region}).replace("", None).dropna()
    if named.empty:
        return Matching(np.nan, {})
    counts = pd.crosstab(named["state"], named["region"])
    rows, columns = linear_sum_assignment(counts, maximize=True)
    accuracy = counts.to_numpy()[rows, columns].sum() / len(named)
    return Matching(float(accuracy), dict(zip(counts.index[rows], counts.columns[columns], strict=True)))
