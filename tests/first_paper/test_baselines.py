import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import least_squares

import indoortwin
from estimators.ftm.particle import PARTICLES, RANGE_SPREAD_M, STEP_M, _resample
from estimators.ftm.radio_map import RangeScale
from validation.metrics import metrics

LEARNERS = ["knn", "wknn", "ann", "rf", "svr"]


def ranges_of(recording):
    return recording.observations.ranges["range_m"].to_numpy().reshape(-1, 6)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_survey_teaches_the_bias_that_defeats_geometry(lap, name):
    walk = lap(1, wall_m=5)
    learned = metrics(indoortwin.locate(walk, estimator=name, survey=lap(2, 400, wall_m=5)), walk.truth)
    assert learned["rmse_m"] < 0.3 * metrics(indoortwin.locate(walk, estimator="ls"), walk.truth)["rmse_m"]
    assert learned["coverage95"] > 0.85


@pytest.mark.parametrize("name", ["knn", "wknn"])
def test_neighbours_follow_table_1(lap, name):
    survey, walk = lap(1, noise_m=0.5), lap(2, 20, noise_m=0.5)
    apart = np.linalg.norm(
        (ranges_of(walk)[:, None] - ranges_of(survey)) / ranges_of(survey).std(axis=0), axis=2
    )
    nearest = apart.argsort(axis=1)[:, :5]
    weight = 1 / (np.take_along_axis(apart, nearest, 1) + 1e-6) if name == "wknn" else np.ones((20, 5))
    expected = np.einsum("tk,tkd->td", weight, survey.truth[["x_m", "y_m"]].to_numpy()[nearest])
    track = indoortwin.locate(walk, estimator=name, survey=survey)
    np.testing.assert_allclose(track[["x_m", "y_m"]], expected / weight.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_survey_of_one_scan_gives_an_ellipse_round_its_place(lap, name):
    walk = lap(1, 1)
    assert metrics(indoortwin.locate(walk, estimator=name, survey=lap(2, 1)), walk.truth)["coverage95"] == 1


def test_missing_ranges_and_unsurveyed_aps_become_zero():
    scale = RangeScale.of(np.array([[1.0, np.nan], [3.0, np.nan]]))
    assert scale.normalise(np.array([[4.0, 9.0], [np.nan, np.nan]])).tolist() == [[2, 0], [0, 0]]


def test_a_survey_with_too_few_aps_is_refused(lap):
    survey = replace(lap(change=lambda range_m: range_m[:, 2:].fill(np.nan)), source="thin.csv")
    with pytest.raises(indoortwin.InputError, match=r"thin\.csv: no epoch has both"):
        indoortwin.locate(lap(), estimator="wknn", survey=survey)


def test_the_swarm_finds_scipys_optimum(lap, site):
    walk = lap(epochs=30, noise_m=0.5)
    track = indoortwin.locate(walk, estimator="pso")[["x_m", "y_m"]].to_numpy()
    for found_m, true_m, range_m in zip(
        track, walk.truth[["x_m", "y_m"]].to_numpy(), ranges_of(walk), strict=True
    ):
        best = least_squares(
            lambda xy, range_m=range_m: np.linalg.norm([*xy, 1.2] - site.ap_positions_m, axis=1) - range_m,
            true_m,
            loss="cauchy",
            f_scale=1.5,
        )
        assert np.hypot(*(found_m - best.x)) < 0.05


def test_particles_agree_with_a_kalman_filter(lap, site):
    walk = lap(noise_m=0.5)
    track = indoortwin.locate(walk, estimator="particle")
    mean_m, covariance, means_m = np.array([17.0, 6.0]), np.eye(2) * 4, []
    for range_m in ranges_of(walk):
        away_m = [*mean_m, 1.2] - site.ap_positions_m
        distance_m = np.linalg.norm(away_m, axis=1)
        slope = away_m[:, :2] / distance_m[:, None] / RANGE_SPREAD_M
        covariance = np.linalg.inv(np.linalg.inv(covariance + np.eye(2) * STEP_M**2) + slope.T @ slope)
        mean_m = mean_m + covariance @ slope.T @ (range_m - distance_m) / RANGE_SPREAD_M
        means_m.append(mean_m)
    assert np.hypot(*(track[["x_m", "y_m"]].to_numpy() - means_m).T).mean() < 0.06
    assert track["var_x_m2"].tail(5).mean() == pytest.approx(covariance[0, 0], rel=0.2)


def test_particles_start_again_after_a_gap(lap):
    walk = lap(epochs=6, step_s=600)
    assert metrics(indoortwin.locate(walk, estimator="particle"), walk.truth)["max_m"] < 0.4


@pytest.mark.parametrize("phase", [0.0, 0.4, 0.999])
def test_resampling_gives_each_particle_its_share(phase):
    rng = np.random.default_rng(0)
    weight = rng.exponential(size=PARTICLES) ** 4 * (rng.random(PARTICLES) < 0.5)
    place_m = np.tile(np.arange(PARTICLES, dtype=float), (2, 1))
    _resample(place_m, weight / weight.sum(), phase)
    children = np.bincount(place_m[0].astype(int), minlength=PARTICLES)
    assert np.abs(children - PARTICLES * weight / weight.sum()).max() < 1 + 1e-9


def test_only_semantic_needs_torch():
    script = """
import sys
class NoTorch:
    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'")
sys.meta_path.insert(0, NoTorch())
import scenarios.run_report
from estimators.ftm import ESTIMATORS
from estimators.registry import estimator_class
for name in ESTIMATORS:
    try:
        estimator_class(name)
    except ValueError as error:
        print(error)
"""
    (line,) = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert "'semantic'" in line
    assert "'learn' extra" in line
