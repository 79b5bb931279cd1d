import numpy as np
import pandas as pd
import pytest
from scipy import stats

from validation.curves import Axis, block_ranks, bootstrap_band, curves, surface
from validation.report.sweep_report import sweep_exhibits


def results_of(points, seeds=4):
    """Estimator a errs by x + y, and b by a metre more. Each seed adds a tenth."""
    rows = [
        {"point": point, "x": x, "y": y, "seed": seed, "estimator": name, "mean_m": x + y + seed / 10 + worse}
        for point, (x, y) in enumerate(points)
        for seed in range(seeds)
        for worse, name in enumerate("ab")
    ]
    table = pd.DataFrame(rows).assign(study="s", recording="", status="ok", error="", availability=1.0)
    others = dict.fromkeys(["rmse_m", "p50_m", "p90_m", "coverage95", "seconds"], table["mean_m"])
    return table.assign(key=table["estimator"] + table["point"].astype(str), **others)


def test_the_band_agrees_with_scipy():
    values = np.random.default_rng(0).lognormal(size=30)
    peer = stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert bootstrap_band(values) == pytest.approx(tuple(peer), rel=0.03)


def test_bands_are_over_seeds_and_not_over_other_factors():
    table = curves(results_of([(x, y) for x in (1, 2) for y in (0, 100)]), Axis("x", "x"), ["mean_m"])
    assert table["mean_m"].tolist() == pytest.approx([51.15, 52.15, 52.15, 53.15])
    assert (table["mean_m_high"] - table["mean_m_low"]).between(0.1, 0.3).all()


def test_sampled_values_are_binned():
    results = results_of(stats.qmc.Sobol(2, seed=0).random(64), seeds=1)
    table = surface(results, Axis("x", "x", sampled=True), Axis("y", "y", sampled=True), ["mean_m"])
    table = table[table["estimator"] == "a"]
    assert len(table) == 16 and np.allclose(table["mean_m"], table["x"] + table["y"], atol=0.08)


def test_a_failed_cell_ranks_last():
    results = results_of([(1, 0), (2, 0)], seeds=2)
    results.loc[0, "mean_m"] = np.nan
    assert block_ranks(results, "mean_m")["a"].tolist() == [1.5, 1]


@pytest.mark.parametrize("lacking", ["a", "ab"])
def test_estimators_with_no_fix_do_not_break_the_report(lacking):
    results = results_of([(1, 0), (2, 1)], seeds=2)
    results.loc[results["estimator"].isin(list(lacking)), ["mean_m", "p90_m"]] = np.nan
    exhibits = sweep_exhibits(results, {"s": [Axis("x", "x"), Axis("y", "y")]}, "mean_m")
    assert exhibits[-1].section.table.iloc[0].tolist() == ["a", "–", "–"]
