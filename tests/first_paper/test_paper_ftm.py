import itertools

import numpy as np
import pytest
from scipy.spatial import KDTree

import indoortwin
from estimators.ftm import ESTIMATORS
from scenarios.comparisons import published_sections, ranking_sections
from scenarios.scenario import Entrant
from twin.scans import Scans
from twin.tracks import truth_at
from validation.report.page import render_page
from validation.report.states import state_sections

SIMPLE = ["ls", "huber", "wls", "wknn"]


@pytest.fixture(scope="module")
def runs():
    return [indoortwin.run("paper-ftm", seed=seed, estimators=SIMPLE) for seed in (0, 1)]


def test_the_setting_is_section_4_1(runs):
    simulation, places_m = runs[0].simulation, []
    assert {entrant.name for entrant in simulation.scenario.estimators} == {"tracker", *ESTIMATORS}
    for recording, steps, length_m in (
        (simulation.recording, 400, 154.1),
        (simulation.survey[0], 1200, 178.3),
    ):
        scans = Scans.of(recording.observations.ranges, simulation.site)
        assert (len(scans), len(scans.ap)) == (steps, 16 * steps)
        assert np.nanmin(scans.rssi_dbm) >= -75
        walked_m = np.hypot(*np.diff(recording.truth[["x_m", "y_m"]], axis=0).T).sum()
        assert walked_m == pytest.approx(length_m, rel=0.03)
        rooms = [name for name, _ in itertools.groupby(recording.truth["region"])]
        assert rooms[::2] == ["west room", "conference", "east room", "hall", "north room", "west room"]
        assert set(rooms[1::2]) == {"corridor"}
        places_m.append(truth_at(recording.truth, scans.time_s))
    assert (KDTree(places_m[1]).query(places_m[0])[0] < 0.5).mean() == pytest.approx(0.255, abs=0.04)


def test_the_simple_baselines_err_as_in_table_2(runs):
    published = [runs[0].simulation.scenario.published[name]["rmse_m"] for name in SIMPLE]
    np.testing.assert_allclose(np.mean([run.metrics["rmse_m"] for run in runs], axis=0), published, rtol=0.25)


def test_semantic_is_as_good_as_published_and_the_report_shows_it(runs):
    pytest.importorskip("torch")
    simulation = runs[0].simulation
    track = indoortwin.locate(simulation.recording, estimator="semantic", survey=simulation.survey)
    assert indoortwin.score(track, simulation.recording)["rmse_m"][0] < 1.1 * 0.69
    sections = state_sections(
        simulation.site, simulation.recording.truth, runs[0].tracks | {"semantic": track}
    )
    assert [section.title for section in sections] == ["States", "Link reliability"]
    assert sections[0].table["Accuracy"][0] > 0.9
    assert render_page("", "", "", {}, sections).count("<img") == 2


def test_published_figures_stand_beside_ours(runs):
    scenario, metrics = runs[0].simulation.scenario, runs[0].metrics
    (section,) = published_sections(scenario, metrics)
    assert section.table["RMSE here"].tolist() == metrics["rmse_m"].tolist()
    assert section.table["RMSE published"].tolist() == [2.4895, 1.5872, 1.6263, 2.019]
    assert published_sections(scenario.model_copy(update={"published": {}}), metrics) == []


def test_variants_of_one_estimator_are_ranked_apart(runs):
    simulation, tracks = runs[0].simulation, runs[0].tracks
    entrants = [Entrant(name="ls", label=label) for label in ("ls", "b", "c")]
    scenario, truth = (
        simulation.scenario.model_copy(update={"estimators": entrants}),
        simulation.recording.truth,
    )
    overall, ablations = ranking_sections(scenario, truth, tracks | {"b": tracks["ls"], "c": tracks["ls"]})
    assert "40 stretches" in overall.text
    assert "they differ" in overall.text
    assert (ablations.title, "no difference" in ablations.text) == ("Ablations of ls", True)
    assert ranking_sections(scenario, truth, {name: track[:30] for name, track in tracks.items()}) == []
    assert state_sections(simulation.site, truth, {"ls": tracks["ls"].assign(state=1.5)}) == []
