from dataclasses import replace

import numpy as np
import pytest

import indoortwin
from indoortwin import ErrorMap, Observations, Scenario, Site
from validation.range_errors import range_errors

PLACES = [(1, 1), (1, 11), (9, 6), (15, 1), (23, 1), (23, 11)]
WALLS = [
    {"points": [[0, 0], [24, 0], [24, 12], [0, 12], [0, 0]], "material": "wood"},
    {"points": [[12, 0], [12, 12]]},
]
SITE = Site(
    floors=[{"walls": WALLS, "openings": [{"points": [[12, 9], [12, 10]]}]}],
    access_points=[{"id": f"ap{n}", "position": [*place, 2.8]} for n, place in enumerate(PLACES, 1)],
)
OFFSETS_M = dict(zip(SITE.ap_ids, [1.0, 0.2, 1.8, 7.0, 0.6, 1.2], strict=True))


def visit(site=SITE, duration_s=900, seed=0, **reality):
    return indoortwin.simulate(
        Scenario(site=site, duration_s=duration_s, reality=reality), seed=seed
    ).recording


@pytest.fixture(scope="module")
def survey():
    """Of a building whose partition loses 15 dB, and whose third AP hangs 4 m from its place."""
    floor = SITE.floor.model_copy(
        update={"walls": (SITE.floor.walls[0], SITE.floor.walls[1].model_copy(update={"loss_db": 15}))}
    )
    reality = {
        "offsets_m": OFFSETS_M,
        "moved": {"ap3": [6, 3.35, 2.8]},
        "outages": {"after_success": 0.1, "after_miss": 0.6},
        "clutter": {"spread_m": 0.35},
    }
    return replace(visit(SITE.model_copy(update={"floors": (floor,)}), **reality), site=SITE)


@pytest.fixture(scope="module")
def fitted(survey):
    return indoortwin.calibrate(survey, SITE)


def test_it_finds_what_was_simulated(fitted):
    site = fitted.site
    assert [ap.offset_m for ap in site.access_points] == pytest.approx(list(OFFSETS_M.values()), abs=0.4)
    assert site.floor.walls[1].loss_db == pytest.approx(15, abs=3)
    assert site.calibration.reality["outages"] == pytest.approx(
        {"after_success": 0.1, "after_miss": 0.6}, rel=0.2
    )
    assert site.calibration.reality["clutter"]["spread_m"] == pytest.approx(0.35, abs=0.15)
    assert site.calibration.device["tx_power_dbm"] == pytest.approx(10, abs=2)


def test_a_misplaced_ap_is_flagged_and_moved_only_on_request(survey, fitted):
    assert fitted.misplaced == ["ap3"] and fitted.site.access_points[2].position == (9, 6, 2.8)
    assert indoortwin.calibrate(survey, SITE, move=True).site.access_points[2].position == pytest.approx(
        (6, 3.35, 2.8), abs=0.5
    )


def test_failures_need_not_be_logged(survey, fitted):
    successes = Observations(ranges=survey.observations.ranges.dropna(subset="range_m"))
    outages = indoortwin.calibrate(replace(survey, observations=successes), SITE).site.calibration.reality[
        "outages"
    ]
    assert outages == pytest.approx(fitted.site.calibration.reality["outages"], rel=0.1)


def test_fitting_twice_changes_nothing(survey, fitted):
    assert indoortwin.calibrate(survey, fitted.site).site == fitted.site


def test_simulate_and_plan_take_up_the_calibration(survey, fitted, tmp_path):
    fitted.site.save(tmp_path / "site.yaml")
    site = indoortwin.load_site(tmp_path / "site.yaml")
    real, twin = (
        range_errors(replace(each, links=None), SITE, 1.2) for each in (survey, visit(site, seed=1))
    )
    assert twin["range_m"].isna().mean() == pytest.approx(real["range_m"].isna().mean(), abs=0.06)
    assert np.abs(twin.groupby("ap")["error_m"].median() - real.groupby("ap")["error_m"].median()).max() < 0.7
    assert ErrorMap(site).predict().availability < ErrorMap(SITE).predict().availability - 0.005
    told = visit(site, 100, outages={"after_success": 0}).observations.ranges
    assert "no_response" not in set(told["status"])  # a scenario's own word comes first


def test_the_command(cli, tmp_path):
    Scenario(site=SITE, duration_s=120, reality={"common_offset_m": 2}).save("visit.yaml")
    assert cli("simulate", "visit.yaml", "--out", "capture").code == 0
    outcome = cli("calibrate", "capture", "--out", "site.yaml")
    assert outcome.code == 0 and "uncalibrated" in outcome.out and (tmp_path / "site.report.html").exists()
    assert np.mean([ap.offset_m for ap in indoortwin.load_site("site.yaml").access_points]) == pytest.approx(
        2, abs=0.4
    )
    (tmp_path / "bare.csv").write_text("time_s,ap,range_m\n0,ap1,3\n")
    refused = cli("calibrate", "bare.csv", "--site", "site.yaml", "--out", "other.yaml")
    assert refused.code == 2 and "true positions" in refused.err and not (tmp_path / "other.yaml").exists()


def test_real_walks_raise_no_false_alarm_and_are_predicted(data):
    walk, survey = (data / "intel-office" / f"Office{n}_80MHz.csv" for n in (3, 2))
    result = indoortwin.calibrate(survey, check=walk)
    table = result.comparison.query("twin == 'calibrated' and error != 'tracker'")
    assert result.misplaced == [] and table["ratio"].between(0.75, 1.25).all()
