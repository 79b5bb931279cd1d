"""Editing, keeping and saving."""

import json
import threading

import numpy as np
import pytest

import indoortwin
from hardware.live.folder import LiveFolder
from scenarios.drafts import draft_of, scenario_of
from scenarios.playback import follow


def move_ap1(draft):
    draft["site"]["access_points"][0]["position"] = [9, 9, 2.8]


def ap1_of(state):
    return state["draft"]["site"]["access_points"][0]["position"]


@pytest.mark.parametrize("name", indoortwin.describe_scenarios())
def test_a_bundled_scenario_is_saved_as_it_was(studio, folder, name):
    studio("open", source=f"bundled:{name}")
    assert not studio.edit(lambda draft: None)["unsaved"]
    assert not studio.save("sites/site", "walks/walk.yml")["unsaved"]
    assert indoortwin.load_scenario(folder / "walks" / "walk.yml") == indoortwin.load_scenario(name)


def test_what_a_scenario_left_unsaid_stays_unsaid_for_a_calibration_to_say():
    scenario = indoortwin.load_scenario("paper-office-walk")
    again, _ = scenario_of(json.loads(json.dumps(draft_of(scenario))), "draft")
    assert again.reality.model_fields_set == scenario.reality.model_fields_set
    assert "device" not in again.walkers[0].model_fields_set


def test_unsaved_work_outlasts_opening_another_and_a_restart(start, folder):
    original, first = (folder / "shop.yaml").read_text(), start()
    first.edit(move_ap1)
    first("open", source="bundled:demo")
    assert first("files")["unsaved"] == ["file:shop.yaml"]
    second = start()
    assert ap1_of(second("state")) == [9, 9, 2.8] and (folder / "shop.yaml").read_text() == original
    assert ap1_of(second("discard", source="file:shop.yaml")) == [1, 1, 2.8]
    assert [path.name for path in folder.iterdir()] == ["shop.yaml"]


def test_unsaved_work_outlasts_its_file(studio, folder):
    studio.edit(move_ap1)
    (folder / "shop.yaml").unlink()
    assert ap1_of(studio("open", source="file:shop.yaml")) == [9, 9, 2.8]


def test_a_second_upload_of_one_name_leaves_the_first(studio, folder):
    for _ in range(2):
        studio.upload("shop.yaml", (folder / "shop.yaml").read_bytes())
    assert studio("files")["unsaved"] == ["upload:shop.yaml", "upload:shop.yaml (2)"]


def test_each_file_is_replaced_only_once_it_was_asked_about(studio, folder):
    studio.edit(move_ap1)
    assert studio.save("shop", "walk") == {"existing": ["shop.yaml"]}
    (folder / "walk.yaml").write_text("written meanwhile")
    assert studio.save("shop", "walk", ["shop.yaml"]) == {"existing": ["shop.yaml", "walk.yaml"]}
    assert indoortwin.load_site(folder / "shop.yaml").access_points[0].position == (1, 1, 2.8)
    assert "error" in studio.save("same", "Same.yaml")


def test_saving_the_site_alone_keeps_the_route_as_unsaved_work(studio):
    studio.edit(move_ap1)
    assert not studio.save("copy")["unsaved"]
    studio.edit(lambda draft: draft["walkers"][0].update(route=[[2, 2], [8, 8]]))
    saved = studio.save("copy", overwrite=["copy.yaml"])
    assert saved["unsaved"] and len(saved["draft"]["walkers"][0]["route"]) == 2


def test_a_stale_tab_cannot_undo_anothers_work(studio):
    stale = studio("state")
    studio.edit(move_ap1)
    assert "another tab" in studio("edit", revision=stale["revision"], draft=stale["draft"])["error"]


def test_a_deleted_device_leaves_the_reality_too(studio):
    studio("open", source="bundled:demo")
    edited = studio.edit(lambda draft: draft["site"]["access_points"].pop(6))
    assert edited["draft"]["reality"]["failures"] == [] and "ap7" in edited["notes"][0]


def test_a_bad_upload_is_named_and_changes_nothing(studio, folder):
    before = studio("state")
    for name, data in {"empty.dxf": b"", "plan.pdf": b"%PDF", "site.yaml": b"floors: [{wals: []}]"}.items():
        assert studio.upload(name, data)["error"].startswith(name)
    assert studio("state") == before


def test_a_running_recording_is_followed_to_its_end(tmp_path):
    live, row = (
        LiveFolder(tmp_path),
        {"x_m": 1, "y_m": 2, "var_x_m2": 3, "cov_xy_m2": 4, "var_y_m2": 9, "status": "ok"},
    )
    live.append("track", row | {"time_s": 0})
    fixes = follow(tmp_path, threading.Event())
    np.testing.assert_array_equal(next(fixes).covariance_m2, [[3, 4], [4, 9]])
    live.append("track", row | {"time_s": 1})
    assert next(fixes).time_s == 1
    live.finish()
    assert list(fixes) == []


@pytest.mark.parametrize("name", ["aps.csv", "capture"])
def test_a_device_list_or_a_capture_opens_as_its_site(start, folder, name):
    (folder / "aps.csv").write_text("id,x,y\nap1,1,1\nap2,9,1\nap3,1,9\n")
    shop = indoortwin.load_site(folder / "shop.yaml")
    indoortwin.simulate(indoortwin.Scenario(site=shop, duration_s=2), folder / "capture")
    state = start(name)("state")
    assert ap1_of(state)[:2] == [1, 1] and state["files"]["site"].endswith("-site.yaml")
