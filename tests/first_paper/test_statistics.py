import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from twin.errors import InputError
from validation.ranking import Ranking, rank_methods
from validation.states import match_states


@given(st.integers(0, 10_000), st.integers(3, 8))
def test_friedman_is_scipys_with_ties(seed, methods):
    scores = np.random.default_rng(seed).integers(0, 4, (15, methods))
    ranking, expected = rank_methods(pd.DataFrame(scores)), stats.friedmanchisquare(*scores.T)
    assert (ranking.statistic, ranking.p_value) == pytest.approx((expected.statistic, expected.pvalue))


def test_the_critical_difference_and_groups_are_the_papers():
    scores = pd.DataFrame(np.random.default_rng(0).random((200, 5)))
    assert rank_methods(scores).critical_difference == pytest.approx(0.431, abs=5e-4)
    ranks = pd.Series([2.35, 2.38, 2.50, 2.78, 5.00], list("abcde"))
    assert Ranking(ranks, 200, 0, 0, 0.431, 0.05).groups() == [list("abcd")]
    assert Ranking(ranks, 200, 0, 0, 0.3, 0.05).groups() == [list("abc"), list("cd")]


def test_no_answer_ranks_last_and_equal_methods_do_not_differ():
    scores = pd.DataFrame({"shy": [np.nan, np.nan, np.nan], "poor": [9.0, 9.0, np.nan]})
    assert rank_methods(scores).mean_ranks.to_dict() == {"poor": 1, "shy": 2}
    assert rank_methods(pd.DataFrame(np.ones((4, 3)))).p_value == 1
    with pytest.raises(InputError, match="two methods and two blocks"):
        rank_methods(scores[:1])


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from("xyz")), min_size=1, max_size=30))
def test_matched_accuracy_is_the_best_of_all_pairings(pairs):
    best = max(
        sum(order["xyz".index(region)] == state for state, region in pairs)
        for order in itertools.permutations("abcd", 3)
    )
    assert match_states(*np.transpose(pairs)).accuracy == pytest.approx(best / len(pairs))


def test_unnamed_epochs_are_not_scored():
    assert match_states(["a", "a", None], ["x", "", "y"]) == (1, {"a": "x"})
    assert np.isnan(match_states(["a"], [""]).accuracy)
