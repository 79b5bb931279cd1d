import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import indoortwin
from hardware.range_tables import ranges_with_truth
from tests.core.synthetic import walk

METRICS = "estimator,n,availability,mean_m,rmse_m,p50_m,p75_m,p90_m,p95_m,max_m,coverage95,seconds"
OWN_ESTIMATOR = """
import indoortwin

class Centre(indoortwin.Estimator):
    def update(self, scan):
        return indoortwin.Fix(scan.time_s, *self.ap_positions_m[scan.ap, :2].mean(axis=0))
"""


@pytest.fixture
def ranges(cli):
    recording = walk(seconds=10)
    recording.site.save("site.yaml")
    table = ranges_with_truth(recording)
    table.to_csv("ranges.csv", index=False)
    return table


def test_run_writes_everything_and_the_capture_gives_the_same_track(cli):
    assert cli("run", "demo", "--out", "out").code == 0
    assert Path("out/metrics.csv").read_text().splitlines()[0] == METRICS
    assert {"tracker", "ls", "huber", "wls"} <= {path.stem for path in Path("out/tracks").iterdir()}
    page = Path("out/report.html").read_text()
    assert page.count('src="data:image/png') >= 5 and 'src="http' not in page and "NLOS" in page
    assert cli("locate", "out/capture", "--out", "again.csv").code == 0
    assert Path("again.csv").read_text() == Path("out/tracks/tracker.csv").read_text()
    assert cli("score", "again.csv", "out/capture", "--out", "scored").code == 0
    assert pd.read_csv("scored/metrics.csv")["rmse_m"][0] == pytest.approx(
        pd.read_csv("out/metrics.csv")["rmse_m"][0]
    )
    assert cli("locate", "out/capture/terminals/colleague", "--out", "other.csv").code == 0


def test_a_copied_scenario_simulates_as_the_bundled_one(cli):
    assert "demo" in cli("scenarios").out
    assert cli("scenarios", "demo", "--out", "mine.yaml").code == 0
    assert cli("scenarios", "demo", "--out", "mine.yaml").code == 2
    assert cli("simulate", "mine.yaml", "--out", "capture", "--seed", 3).code == 0
    expected = indoortwin.simulate("demo", seed=3).recording.observations.ranges
    pd.testing.assert_frame_equal(indoortwin.load_recording("capture").observations.ranges, expected)


def test_a_users_own_class_runs_by_name(cli, ranges):
    Path("own_estimator.py").write_text(OWN_ESTIMATOR)
    assert (
        cli(
            "locate",
            "ranges.csv",
            "--site",
            "site.yaml",
            "--estimator",
            "own_estimator:Centre",
            "--out",
            "t.csv",
        ).code
        == 0
    )
    assert pd.read_csv("t.csv")["x_m"].tolist() == [7.5] * 10


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.drop(columns="ap"), "missing column ap"),
        (lambda table: table.assign(ap="stranger"), "no AP that the site knows"),
        (lambda table: table.assign(range_m=table["range_m"] * 1000), "range_mm"),
        (lambda table: table.assign(time_s=(table["time_s"] + 1.7e9) * 1000), "time_ms"),
        (lambda table: table.assign(time_s=45730 + table["time_s"] / 86400), "day numbers"),
        (lambda table: table[:0], "no rows"),
    ],
)
def test_bad_ranges_exit_2_with_the_cause_and_write_nothing(cli, ranges, change, cause):
    change(ranges).to_csv("bad.csv", index=False)
    outcome = cli("locate", "bad.csv", "--site", "site.yaml", "--out", "track.csv")
    assert outcome.code == 2 and "bad.csv" in outcome.err and cause in outcome.err
    assert not Path("track.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("run dmeo --out o", "did you mean 'demo'"),
        ("run demo --out o --estimator hubre", "did you mean 'huber'"),
        ("run demo --out o --estimator os:getcwd", "not a subclass"),
        ("run demo --out site.yaml --estimator ls", "is a file"),
        ("locate ranges.csv --out o", "--site"),
        ("locate ranges.csv --site site.yaml --out ranges.csv", "also an input"),
        ("locate ranges.csv --site site.yaml --out o --estimator wknn", "needs a survey"),
        ("locate ranges.csv --site site.yaml --out o --option colour=red", "colour"),
        ("locate ranges.csv --site site.yaml --out o --option online=1", "online"),
        ("locate ranges.csv --site site.yaml --out o --height nan", "height"),
        ("locate nothing.csv --site site.yaml --out o", "no such file"),
        ("score ranges.csv ranges.csv", "missing column x_m"),
    ],
)
def test_bad_arguments_exit_2_with_the_cause(cli, ranges, arguments, cause):
    outcome = cli(*arguments.split())
    assert outcome.code == 2 and cause in outcome.err and not Path("o").exists()


def test_a_few_unknown_aps_and_missing_ranges_are_skipped_and_counted(cli, ranges):
    ranges.loc[[0, 7], "ap"], ranges.loc[[14, 21, 28], "range_m"] = "stranger", np.nan
    ranges.sample(frac=1, random_state=0).to_csv("ranges.csv", index=False)
    outcome = cli("locate", "ranges.csv", "--site", "site.yaml", "--estimator", "ls", "--out", "track.tum")
    assert "2 rows from unknown APs (stranger)" in outcome.err and "3 of 58 attempts" in outcome.err
    assert Path("track.tum").read_text().splitlines()[0] == "0.000000 11.500000 5.500000 1.200000 0 0 0 1"
    assert indoortwin.score("track.tum", "ranges.csv")["max_m"][0] < 1e-4


def test_metrics_against_values_worked_by_hand():
    truth = pd.DataFrame({"time_s": [0, 4], "x_m": [0, 4], "y_m": [0, 0]})
    track = indoortwin.track_table(
        [0, 1, 2, 3, 9], [[0, 1], [1, 3], [np.nan] * 2, [3, 2], [0, 0]], 1, np.eye(2)
    )
    result = indoortwin.score(track, truth).iloc[0]
    expected = {
        "n": 3,
        "availability": 0.75,
        "mean_m": 2,
        "rmse_m": (14 / 3) ** 0.5,
        "p50_m": 2,
        "p90_m": 2.8,
        "coverage95": 2 / 3,
    }
    assert result[list(expected)].to_dict() == pytest.approx(expected)


def test_names_stay_text_in_the_report():
    scenario = indoortwin.load_scenario("demo").model_copy(update={"name": "<script>$\\x$", "duration_s": 5})
    page = indoortwin.run(scenario, estimators=["ls"]).report()
    assert "<script>" not in page and "&lt;script&gt;" in page


def test_a_simulation_never_replaces_a_real_capture(cli):
    Path("real").mkdir()
    Path("real/manifest.yaml").write_text("format: 1")
    assert "real recording" in cli("simulate", "demo", "--out", "real").err


def test_the_floor_is_the_one_whose_aps_are_heard(ranges):
    site = indoortwin.load_site("site.yaml")
    upstairs = [
        {"id": ap.id, "position": np.add(ap.position, [0, 0, 4]).tolist()} for ap in site.access_points
    ]
    floors = [{"name": "ground"}, {"name": "first", "elevation_m": 4}]
    tall = indoortwin.Site(floors=floors, access_points=[{"id": "low", "position": [0, 0, 2]}, *upstairs])
    assert indoortwin.locate(ranges, tall, estimator="ls").iloc[0][["x_m", "z_m"]].tolist() == pytest.approx(
        [11.5, 5.2], abs=1e-4
    )


def test_help_loads_no_heavy_library():
    probe = "import sys, indoortwin.cli; print({'numba', 'torch', 'matplotlib', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True).strip() == "set()"


def test_every_public_name_loads():
    assert all(getattr(indoortwin, name) for name in indoortwin.__all__)


@pytest.mark.parametrize(
    ("name", "attempts", "first_range_m", "first_truth_m"),
    [
        ("intel-office/Office1_80MHz.csv", 4411, 25.280001, (-0.96222204, 2.594646)),
        ("feng-grid/database_lecture_theatre_train.csv", 5280 * 5, 4.041, (0, 0.6)),
        ("yu-canteen/113.csv", 1059 * 6, 13.726896808820268, (-2.4, -14.43)),
    ],
)
def test_the_public_data_sets_read_as_published(data, name, attempts, first_range_m, first_truth_m):
    table = indoortwin.convert(data / name)
    assert len(table) == attempts and table["range_m"].max() < 300
    assert table.iloc[0][["range_m", "true_x_m", "true_y_m"]].tolist() == pytest.approx(
        [first_range_m, *first_truth_m]
    )
    assert indoortwin.load_recording(data / name).site.access_points
