import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from scenarios.sweeps.plan import Plan
from scenarios.sweeps.points import points_of
from scenarios.sweeps.spec import Study, load_sweep


def plan_of(sweep):
    return Plan(*load_sweep(sweep)[:2])


def scenario_with(**settings):
    plan = plan_of({"scenario": "room.yaml", "set": settings})
    return plan.source_of(plan.setups[0])


def test_a_grid_is_every_combination():
    vary = {"a": np.array([1, 2]), "b": {"min": 0.01, "max": 1, "steps": 3, "log": True}}
    assert [tuple(point.values()) for point in points_of(Study(vary=vary))] == [
        (a, b) for a in (1, 2) for b in (0.01, 0.1, 1)
    ]


@given(st.sampled_from(["random", "sobol"]), st.integers(1, 40))
def test_a_larger_sample_extends_a_smaller_one(sample, count):
    vary = {"a": {"min": 2, "max": 9, "whole": True}, "b": ["x", "y"]}
    few, many = (points_of(Study(vary=vary, sample=sample, points=n)) for n in (count, 50))
    assert few == many[:count] and all(point["a"] in range(2, 10) for point in many)


def test_a_sobol_sample_has_one_point_in_each_square():
    span = {"min": 0, "max": 4}
    points = points_of(Study(vary={"a": span, "b": span}, sample="sobol", points=16))
    assert len({(int(point["a"]), int(point["b"])) for point in points}) == 16


def test_any_field_can_be_set(folder):
    site = indoortwin.load_scenario("room.yaml").site
    site.model_copy(update={"name": "other"}).save("other.yaml")
    scenario = scenario_with(
        **{
            "site": "other.yaml",
            "site.air.humidity_pct": 80,
            "reality.air.temperature_c": 30,
            "site.access_points.*.position.2": 2,
            "site.access_points[C].offset_m": 1,
            "Walkers.0.device.frames": 4,
        }
    )
    assert (scenario.reality.air.temperature_c, scenario.reality.air.humidity_pct) == (30, 80)
    assert [(ap.position[2], ap.offset_m) for ap in scenario.site.access_points[1:3]] == [(2, None), (2, 1)]
    assert scenario.site.name == "other" and scenario.walkers[0].device.frames == 4


def test_a_mapping_changes_only_the_fields_that_it_names(folder):
    Path("room.yaml").write_text(Path("room.yaml").read_text() + "reality: {common_offset_m: 2}")
    reality = scenario_with(reality={"people": 3, "air": {"temperature_c": 30}}).reality
    assert (reality.people, reality.air.temperature_c, reality.common_offset_m) == (3, 30, 2)


def test_a_device_is_replaced_whole(folder):
    named = scenario_with(**{"walkers.0.device": "esp32-40"}).walkers[0].device
    assert scenario_with(**{"walkers.0.device.like": "esp32-40"}).walkers[0].device == named
    changed = scenario_with(**{"walkers.0.device": {"frames": 4, "like": "esp32-40"}}).walkers[0].device
    assert changed == named.model_copy(update={"frames": 4})


def test_numbers_in_quotes_are_numbers(folder):
    quoted, plain = (
        plan_of({"scenario": "room.yaml", "vary": {"perturb.noise_m": values}}).table.drop(columns="settings")
        for values in (["0", "0.5"], [0, 0.5])
    )
    assert quoted.equals(plain)


def test_a_factor_can_stand_for_several_fields(folder):
    factor = {"values": [1, 2], "fields": ["reality.people", "duration_s"], "offset": 10, "scale": -2}
    table = plan_of({"scenario": "room.yaml", "estimators": "ls", "vary": {"calm": factor}}).table
    assert table["calm"].tolist() == [1, 2]
    assert json.loads(table["settings"][1])["set"] == {"reality.people": 6, "duration_s": 6}


def test_paper_robustness_is_nine_contaminations_and_one_clean_walk(folder):
    pytest.importorskip("torch")
    setups = [setup for setup in plan_of("paper-robustness").setups if setup.entrant.name == "tracker"]
    assert len(setups) == 10 and len({(setup.walk_key, setup.training_key) for setup in setups}) == 1


@pytest.mark.parametrize("name", indoortwin.describe_sweeps())
def test_bundled_sweeps_are_listed_and_copy_out(name, cli):
    assert name in cli("sweeps").out and cli("sweeps", name).code == 0
    assert plan_of(f"{name}.yaml").table.equals(plan_of(name).table)
    assert "exists already" in cli("sweeps", name).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("vary: {reality.peple: [1]}", "did you mean 'people'"),
        ("vary: {perturb.noise: [1]}", "did you mean 'noise_m'"),
        ("vary: {pertub.noise_m: [1]}", "did you mean 'perturb'"),
        ("vary: {perturb.missing_share: [0, 30]}", "missing_share: Input should be less than or equal to 1"),
        ("vary: {walkers.0.speed_m_s: [1, -1]}", "walkers.0.speed_m_s = -1: walkers[0].speed_m_s"),
        ("vary: {walkers.3.speed_m_s: [1]}", "no item '3'"),
        ("vary: {duration_s.x: [1]}", "has no field 'x'"),
        ("vary: {noise_m: [1]}", "write it as perturb.noise_m"),
        ("vary: {seed: [1, 2]}", "'seeds' sets their number"),
        ("vary: {duration_s: []}", "either a list of values, or min and max"),
        ("vary: {duration_s: [1, 1.0]}", "listed twice"),
        ("vary: {duration_s: {min: 0, max: 1, log: true}}", "above zero"),
        ("vary: {perturb.keep_aps: [9]}", "more than the site's 5 APs"),
        ("vary: {perturb.audio_noise_dbfs: [-20]}", "no audio"),
        ("vary: {options.hubr.k: [1]}", "did you mean 'huber'"),
        ("vary: {duration_s: [1]}\nsample: sobol", "give both or neither"),
        ("vary: {a: &span {min: 0, max: 1, steps: 1000}, b: *span, c: *span}", "20,000,000,000 cells"),
        ("estimators: [trackr]", "did you mean 'tracker'"),
        ("estimators: [wknn]\nset: {survey: null}", "needs a survey"),
        ("estimators: ['mine:Probe']\nfiles: [../x]", "not inside"),
        ("recordings: [walk.csv]", "either a 'scenario' or 'recordings'"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(text, message, cli, folder):
    Path("bad.yaml").write_text(f"scenario: room.yaml\n{text}")
    outcome = cli("sweep", "bad.yaml", "--out", "out")
    assert outcome.code == 2 and outcome.err.startswith("error: bad.yaml") and message in outcome.err
    assert not Path("out").exists()


@pytest.mark.parametrize(("name", "message"), [("results.parquet", "move it"), ("cells.sqlite", "damaged")])
def test_files_that_are_not_ours_are_left_alone(name, message, folder):
    Path(name).write_text("precious" * 100)
    with pytest.raises(indoortwin.InputError, match=message):
        indoortwin.sweep({"scenario": "room.yaml"}, ".")
    assert Path(name).read_text() == "precious" * 100
