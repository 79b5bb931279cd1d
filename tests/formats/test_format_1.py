"""What users stored in format 1 must open in every later release. The files in 1/ are never regenerated."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import indoortwin


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("1"), tmp_path / "stored"))


def test_a_site_opens_whole():
    site = indoortwin.load_site("site.yaml")
    floor, ap = site.floors[0], site.access_points[0]
    assert [len(part) for part in (floor.walls, floor.openings, floor.obstacles, floor.regions)] == [
        2,
        2,
        1,
        2,
    ]
    assert (ap.mac, ap.ssid, ap.offset_m) == ("02:00:00:00:00:01", "ANCHOR_1", 0.4)
    assert (site.anchors[0].aim, site.anchors[3].sweep.end_hz) == ((3, 3, 1.2), 17_500)
    assert site == indoortwin.load_site("capture")


def test_a_calibrated_site_keeps_its_maps():
    site = indoortwin.load_site("calibrated-site.yaml")
    assert sorted(site.calibration.maps) == site.ap_ids and site.calibration.device["tx_power_dbm"] == 9.2
    assert 0.1 < indoortwin.ErrorMap(site.model_copy(update={"anchors": ()})).predict().p90_m < 3


def test_a_scenario_runs():
    run = indoortwin.run("scenario.yaml")
    assert run.simulation.seed == 4 and run.metrics["estimator"].tolist() == ["tracker", "robust"]


def test_a_capture_opens_whole_and_is_located():
    recording = indoortwin.load_recording("capture")
    ranges, audio, aids = (
        recording.observations.ranges,
        recording.observations.audio,
        recording.observations.aids,
    )
    tables = (ranges, aids.broadcasts, aids.steps, recording.truth, recording.links, recording.sweeps)
    assert [len(table) for table in tables] == [12, 48, 4, 31, 12, 24] and audio.length == 144_000
    assert ranges.loc[1, ["ap", "range_m", "rssi_dbm"]].tolist() == ["ap2", pytest.approx(8.413461), -54]
    assert indoortwin.score(indoortwin.locate(recording), recording)["max_m"][0] < 0.1


def test_a_model_locates():
    track = indoortwin.locate("capture", estimator="semantic", model="model.safetensors")
    assert set(track["state"]) == {"lab"} and indoortwin.score(track, "capture")["max_m"][0] < 1.5


def test_a_sweeps_results_open_and_its_folder_resumes():
    results = pd.read_parquet("sweep/results.parquet")
    assert results.attrs["format"] == 1 and json.loads(results.attrs["scenario"])["name"] == "stored"
    assert results["mean_m"][0] == pytest.approx(0.621153, abs=1e-6)
    again = indoortwin.sweep("sweep.yaml", "sweep", workers=1, report=False).results
    assert set(results) <= set(again) and again["status"].tolist() == ["ok"] * 8
    with closing(sqlite3.connect("sweep/cells.sqlite")) as store:
        assert set(results["key"]) <= {key for (key,) in store.execute("SELECT key FROM cells")}
