"""Whole runs with priors from the plan. The cameras have tests of their own."""

import functools
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import indoortwin
from estimators.acoustic.kalman import X
from estimators.registry import make_estimator
from estimators.vision.informed import Mapse
from scenarios.ablation import follow, without_cameras
from twin.tracks import track_of
from twin.vision.plan_scene import floor_model, seen_from
from twin.vision.scene_model import read_scenes, scene_table
from validation.metrics import errors, metrics

SEEDS = range(10)


@functools.cache
def recording(name, seed=0, **reality):
    scenario = without_cameras(indoortwin.load_scenario(f"paper-{name}"), **reality)
    return indoortwin.simulate(scenario, seed=seed).recording


def score(heard, estimator, **options):
    return metrics(indoortwin.locate(heard, estimator=estimator, **options), heard.truth)


@pytest.mark.parametrize(
    ("name", "estimator", "reality", "published_m"),
    [
        ("office-static", "peak", {"people": 0}, 0.214),
        ("office-walk", "peak", {"people": 0}, 0.274),
        ("office-static", "gated", {}, 0.147),
        ("office-walk", "gated", {}, 0.196),
        ("corridor-walk", "gcc-phat", {}, 0.375),
    ],
)
def test_the_scenarios_are_as_hard_as_the_papers(name, estimator, reality, published_m):
    means_m = [score(recording(name, seed, **reality), estimator)["mean_m"] for seed in SEEDS]
    assert np.mean(means_m) == pytest.approx(published_m, rel=0.25)


@pytest.mark.parametrize(
    ("name", "published_m"),
    [("office-static", 0.073), ("office-walk", 0.115), ("corridor-static", 0.109), ("corridor-walk", 0.232)],
)
def test_mapse_reaches_the_papers_figures_online(name, published_m):
    table = pd.DataFrame(score(recording(name, seed), "mapse", online=True) for seed in SEEDS[:3])
    assert table["mean_m"].mean() < 1.1 * published_m
    assert table["coverage95"].mean() > 0.9 and table["availability"].min() > 0.9


def test_a_wrong_track_recovers():
    heard, fixes = recording("office-walk"), []
    estimator = Mapse(heard.site)
    estimator.reset()
    for index, frame in enumerate(estimator.frames(heard.observations, live=True)):
        estimator.filter.state[X] += 2.5 * (index == 40)
        fixes.append(estimator.update(frame))
    error_m = errors(track_of(fixes, 1.2), heard.truth)["error_m"]
    assert error_m[40] > 0.5 and error_m[48:70].median() < 0.1


def test_it_carries_on_when_every_prior_is_lost():
    heard = recording("office-walk")
    aids = heard.observations.aids._replace(
        broadcasts=heard.observations.aids.broadcasts.assign(delay_s=np.nan)
    )
    assert (
        score(replace(heard, observations=replace(heard.observations, aids=aids)), "mapse")["mean_m"] < 0.15
    )


def test_ranges_are_better_with_priors():
    heard = recording("office-walk")
    peak, mapse = (follow(make_estimator(name, heard.site), heard).figures for name in ("peak", "mapse"))
    assert mapse["range_mean_m"] < 0.05 < peak["range_mean_m"]


def test_steps_add_up_to_the_walk_and_help_the_baseline():
    heard = recording("corridor-walk")
    walked_m = np.hypot(*np.diff(heard.truth[["x_m", "y_m"]], axis=0).T).sum()
    assert heard.observations.aids.steps["length_m"].sum() == pytest.approx(walked_m, rel=0.15)
    with_steps, alone = (
        np.mean([score(recording("corridor-walk", seed), name)["mean_m"] for seed in SEEDS[:4]])
        for name in ("acoustic-pdr", "gcc-phat")
    )
    assert with_steps < alone


def test_a_run_reports_m0_both_ways_and_replays_without_torch(cli):
    scenario = without_cameras(indoortwin.load_scenario("paper-office-walk")).model_copy(
        update={"duration_s": 10}
    )
    result = indoortwin.run(scenario, "out", estimators=["peak", "mapse"])
    page = Path("out/report.html").read_text()
    assert all(words in page for words in ("M0 peak, nobody about", "M4 mapse", "Ranging RMSE", "0.274"))
    program = (
        "import sys, indoortwin; indoortwin.locate('out/capture', out='again.csv', estimator='mapse');"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
    assert pd.read_csv("again.csv")["x_m"].to_numpy() == pytest.approx(
        result.tracks["mapse"]["x_m"], abs=1e-3, nan_ok=True
    )


@pytest.fixture
def scenes():
    site = recording("office-walk").site
    whole = floor_model(site.floor)
    return scene_table((0.0, each.id, seen_from(whole, np.array(each.position))) for each in site.anchors)


def test_a_file_of_scenes_reads_back_as_a_spreadsheet_saves_it(scenes, tmp_path):
    path = tmp_path / "scenes.csv"
    saved = scenes.assign(material=scenes["material"].str.upper()).rename(columns=str.title)
    saved.to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig")
    pd.testing.assert_frame_equal(read_scenes(path).reset_index(drop=True), scenes, check_dtype=False)
    heard = recording("office-walk")
    assert score(heard, "mapse", scenes=path)["mean_m"] == pytest.approx(score(heard, "mapse")["mean_m"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"material": "cheese"}, "line 2: material is none of"),
        ({"kind": "wall"}, "neither plane nor occluder"),
        ({"normal_x": 3.0}, "not a unit vector"),
        ({"width_m": -1.0}, "a size is negative"),
        ({"quality": 7}, "quality is not from 0 to 1"),
        ({"x_m": None}, "line 2: x_m '' is needed"),
        ({"anchor": "b7"}, "are of anchors b7"),
    ],
)
def test_bad_scenes_are_refused(scenes, tmp_path, change, words):
    scenes.assign(**change).to_csv(tmp_path / "scenes.csv", index=False)
    with pytest.raises(indoortwin.InputError, match=f"scenes.csv.*{words}"):
        Mapse(recording("office-walk").site, scenes=tmp_path / "scenes.csv")


@pytest.mark.parametrize(
    ("options", "words"),
    [({"path": 3}, "did you mean 'paths'"), ({"paths": 0}, "paths"), ({"window": "wide"}, "window")],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(indoortwin.InputError, match=f"options of mapse.*{words}"):
        Mapse(recording("office-walk").site, **options)
