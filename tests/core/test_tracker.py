import numpy as np
import pytest
from scipy.integrate import trapezoid

import indoortwin
from estimators.tracker import likelihood as lk
from tests.core.synthetic import APS_M, circle_m, judge, standing_at, walk

both_ways = pytest.mark.parametrize("online", [False, True])


def clutter_m(ap, xy_m):
    return 0.7 * np.sin(1.1 * xy_m[:, 0] + 2 * ap) * np.cos(0.9 * xy_m[:, 1] + ap)


def test_the_likelihoods_slope_belongs_to_a_density():
    error_m = np.linspace(-40, 400, 200_001)
    terms = np.zeros((lk.LAYERS, len(error_m)))
    terms[[lk.CORE, lk.SHARE, lk.TAIL, lk.TAIL_MASS]] = np.c_[[0.5, 0.3, 4, lk.tail_mass(0.5, 0.0, 4)]]
    slope = lk.explain_all(error_m, terms)[0]
    density = lk.WILD_PER_M * np.exp(-np.cumsum(slope) * (error_m[1] - error_m[0]))
    assert error_m[density.argmax()] == pytest.approx(0, abs=0.01)
    assert trapezoid(density - lk.WILD_PER_M, error_m) == pytest.approx(1, abs=0.03)


@both_ways
def test_a_noise_free_walk_is_followed_closely(online):
    assert judge(walk(stagger_s=0.1), online=online)["p90_m"] < (0.12 if online else 0.03)


@pytest.mark.parametrize(
    "offsets_m",
    [[0.6, -0.5, 0, 0.8, -0.4, 0.3], [7] * 6, [-3] * 6, [16.65] * 6, [0, 0, 7, 0, 0, 0], [0, -5, 0, 0, 0, 0]],
)
@both_ways
def test_device_offsets_are_found_along_with_the_track(offsets_m, online):
    recording = walk(seconds=150, noise_m=0.25, bias=lambda ap, _: np.array(offsets_m)[ap])
    assert judge(recording, online=online)["p50_m"] < 0.45


@both_ways
def test_late_echoes_and_wild_values_barely_matter(online):
    rng = np.random.default_rng(0)
    recording = walk(
        noise_m=0.3,
        bias=lambda ap, _: (
            rng.choice([0, 1, -5, 30], len(ap), p=[0.66, 0.3, 0.02, 0.02]) * rng.exponential(10, len(ap))
        ),
    )
    assert judge(recording, online=online)["p90_m"] < (1.0 if online else 0.5)


@both_ways
def test_it_recovers_when_the_terminal_is_carried_off(online):
    recording = walk(lambda time_s: np.where(time_s[:, None] < 40, [2.0, 2.0], [13.0, 9.0]), 100, 0.3)
    track = indoortwin.locate(recording, online=online)
    assert indoortwin.score(track[track["time_s"] > 60], recording)["max_m"][0] < 0.6


@both_ways
def test_scans_weeks_apart_get_a_row_each(online):
    result = judge(walk(seconds=2e7, period_s=1e6, noise_m=0.2), online=online)
    assert result["n"] == 20 and result["p90_m"] < 0.6


def test_aps_in_a_line_give_an_ellipse_that_holds_both_mirror_images():
    in_line_m = np.array([[x, 0, 2.5] for x in (0, 6, 12, 18)])
    result = judge(walk(standing_at(8, 4), 20, 0.2, aps_m=in_line_m))
    assert result["coverage95"] == 1


def test_standing_still_does_not_average_a_places_error_away():
    results = [judge(walk(standing_at(x_m, 5), 300, 0.2, bias=clutter_m)) for x_m in range(3, 13)]
    assert np.mean([result["coverage95"] for result in results]) >= 0.8


def test_a_survey_takes_out_the_bias_of_a_place():
    recording, survey = (walk(circle_m, 150, 0.15, seed, bias=clutter_m) for seed in (0, 1))
    assert judge(recording, survey=survey)["rmse_m"] < 0.5 * judge(recording)["rmse_m"]


def test_heavy_white_noise_is_averaged_away():
    recording = walk(seconds=200, noise_m=2.0)
    result = judge(recording)
    assert result["rmse_m"] < 0.55 * judge(recording, estimator="ls")["rmse_m"] and result["coverage95"] > 0.9


def test_the_height_is_used():
    high_m = APS_M + np.array([0, 0, 4])
    assert judge(walk(aps_m=APS_M), site=walk(aps_m=high_m).site, height_m=5.2)["p90_m"] < 0.03


def test_in_the_demo_it_beats_huber_and_the_plan_helps():
    runs = [indoortwin.run("demo", seed=seed, estimators=["tracker", "huber"]) for seed in range(3)]
    for run in runs:
        tracker, huber = run.metrics.itertuples()
        assert tracker.rmse_m < 0.6 * huber.rmse_m and tracker.coverage95 > 0.8
    bare = runs[0].simulation.site.model_copy(update={"floors": ()})
    assert sum(run.metrics["rmse_m"][0] for run in runs) < sum(
        judge(run.simulation.recording, site=bare)["rmse_m"] for run in runs
    )


def test_intels_office_walk_without_a_survey(cli, data):
    office = data / "intel-office" / "Office1_80MHz.csv"
    assert (
        cli("locate", office, "--site", office.with_stem("Office1_80MHz_RSP_LIST"), "--out", "track.csv").code
        == 0
    )
    result = indoortwin.score("track.csv", office).iloc[0]
    assert result["p50_m"] <= 0.85 and result["p90_m"] <= 2.3
