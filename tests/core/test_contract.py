"""What holds for every estimator of ranges."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

import indoortwin
from estimators import ftm
from estimators.registry import estimator_class
from tests.core.synthetic import APS_M, judge, site_at, standing_at, walk
from twin.tracks import track_of

NAMES = ["tracker", *ftm.ESTIMATORS]
CAUSAL = [name for name in NAMES if name != "semantic"]
GEOMETRIC = ["tracker", "ls", "huber", "wls"]
WALK, SURVEY = walk(seconds=30, noise_m=0.3), walk(seconds=100, noise_m=0.3, seed=1)


def fitted(name):
    estimator = indoortwin.make_estimator(name, WALK.site)
    estimator.fit([SURVEY])
    return estimator


@pytest.mark.parametrize("name", NAMES)
def test_a_row_for_each_epoch_and_the_same_track_every_time(name):
    track = fitted(name).locate(WALK.observations)
    assert track["time_s"].tolist() == list(range(30))
    assert list(track)[:7] == ["time_s", "x_m", "y_m", "z_m", "var_x_m2", "cov_xy_m2", "var_y_m2"]
    assert indoortwin.score(track, WALK)["p50_m"][0] < 3
    pd.testing.assert_frame_equal(track, fitted(name).locate(WALK.observations))


@pytest.mark.parametrize("name", CAUSAL)
def test_online_fixes_ignore_later_data(name):
    estimator, ranges = fitted(name), WALK.observations.ranges
    whole = estimator.locate_online(WALK.observations)
    estimator.reset()
    early = indoortwin.Observations(ranges[ranges["time_s"] < 17])
    one_by_one = track_of(map(estimator.update, estimator.epochs(early)), estimator.z_m)
    np.testing.assert_allclose(one_by_one[["x_m", "y_m"]], whole[["x_m", "y_m"]][:17], atol=1e-6)


def test_an_estimator_that_looks_ahead_refuses_to_run_online():
    assert not estimator_class("semantic").is_causal()
    with pytest.raises(indoortwin.InputError, match="cannot run online"):
        indoortwin.make_estimator("semantic", WALK.site).locate_online(WALK.observations)


@pytest.mark.parametrize("online", [False, True])
@pytest.mark.parametrize("name", GEOMETRIC)
def test_too_few_aps_give_a_reasoned_no_fix(name, online):
    track = indoortwin.locate(walk(seconds=5, aps_m=APS_M[:2]), estimator=name, online=online)
    assert len(track) == 5 and track["x_m"].isna().all()
    assert track["status"].str.startswith("no fix: too few APs").all()


@pytest.mark.parametrize("name", GEOMETRIC)
@settings(max_examples=10)
@given(st.floats(1, 14), st.floats(0, 11))
def test_noise_free_ranges_give_the_true_position(name, x_m, y_m):
    limit_m = 0.05 if name == "tracker" else 1e-4  # its fix is a mean under a skewed likelihood
    assert judge(walk(standing_at(x_m, y_m), 10), estimator=name)["max_m"] < limit_m


@pytest.mark.parametrize("name", GEOMETRIC)
@settings(max_examples=6)
@given(st.floats(0, 2 * np.pi), st.floats(-5e6, 5e6), st.floats(-5e6, 5e6))
def test_moving_and_turning_the_site_moves_the_track_with_it(name, angle, x_m, y_m):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = site_at(np.column_stack([APS_M[:, :2] @ turn + [x_m, y_m], APS_M[:, 2]]))
    here, there = (indoortwin.locate(WALK, site, estimator=name) for site in (WALK.site, moved))
    np.testing.assert_allclose(
        here[["x_m", "y_m"]] @ turn + [x_m, y_m], there[["x_m", "y_m"]], rtol=0, atol=2e-3
    )
    np.testing.assert_allclose(here.eval("var_x_m2 + var_y_m2"), there.eval("var_x_m2 + var_y_m2"), rtol=0.01)


@pytest.mark.parametrize(("name", "loss"), [("ls", "linear"), ("huber", "huber")])
@given(st.integers(0, 1000))
def test_a_fix_agrees_with_scipy(name, loss, seed):
    late_m = np.random.default_rng(seed).exponential(1.5, len(APS_M))
    recording = walk(standing_at(6, 5), 1, bias=lambda ap, _: late_m[ap])
    ours_m = indoortwin.locate(recording, estimator=name)[["x_m", "y_m"]].to_numpy()[0]
    range_m = recording.observations.ranges["range_m"].to_numpy()

    def residual_m(xy_m):
        return range_m - np.linalg.norm(APS_M - [*xy_m, 1.2], axis=1)

    theirs, from_ours = (
        least_squares(residual_m, start, loss=loss, f_scale=1.5, ftol=1e-12) for start in ([6, 5], ours_m)
    )
    assert from_ours.cost <= theirs.cost + 1e-6
    assert ours_m == pytest.approx(from_ours.x, abs=5e-3)


@pytest.mark.parametrize("name", GEOMETRIC)
def test_ranges_that_come_one_at_a_time_still_give_fixes(name):
    recording = walk(standing_at(6, 5), 60, 0.1, aps_m=APS_M[:4], stagger_s=1.5, period_s=6)
    result = judge(recording, estimator=name)
    assert result["availability"] > 0.9 and result["p90_m"] < 0.4
