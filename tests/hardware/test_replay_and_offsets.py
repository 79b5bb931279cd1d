import math
import time

import numpy as np
import pandas as pd
import pytest

import indoortwin
from hardware.capture import read_capture
from twin.ranges import range_table

pytestmark = pytest.mark.usefixtures("short_waits")


class Slow(indoortwin.Estimator):
    def update(self, scan):
        time.sleep(0.02)
        return indoortwin.Fix(scan.time_s, 1.0, 1.0)


def one_ap(time_s, range_m=5.0, ap="ap1"):
    return range_table(time_s, ap, range_m)


def test_no_epoch_is_played_early_and_a_long_gap_is_cut(scenario):
    seen_s = []
    played = indoortwin.replay(
        one_ap([0, 5, 10, 1e6]),
        scenario.site,
        speed=50,
        estimator="ls",
        on_update=lambda _: seen_s.append(time.perf_counter()),
    )
    assert (np.array(seen_s) - seen_s[0] >= np.array([0, 0.1, 0.2, 0.4]) - 0.02).all()
    assert len(played.track) == len(played.lag_s) == 4


def test_an_estimator_that_cannot_keep_up_shows_a_growing_lag(scenario):
    lag_s = indoortwin.replay(one_ap(np.arange(10)), scenario.site, speed=100, estimator=Slow).lag_s
    assert (lag_s >= 0.0099 * np.arange(10)).all()


def test_the_command_shows_fixes_and_lag_and_refuses_to_look_ahead(scenario, cli):
    indoortwin.simulate(scenario.model_copy(update={"duration_s": 5}), "capture")
    outcome = cli("replay", "capture", "--speed", "inf", "--estimator", "huber", "--out", "track.csv")
    assert outcome.out.count(" s  x ") == len(pd.read_csv("track.csv")) == 5
    assert "Lag over 5 epochs" in outcome.err
    assert "looks ahead" in cli("replay", "capture", "--estimator", f"{__name__}:Batch").err


class Batch(indoortwin.Estimator):
    def locate(self, observations):
        raise AssertionError


def test_a_capture_played_through_the_emulator_gives_its_own_ranges(scenario, tmp_path):
    time_s = np.arange(0, 60, 0.25)
    given = range_table(1e9 + time_s, np.resize(scenario.site.ap_ids, len(time_s)), time_s / 4 - 2, -55, 0.3)
    with indoortwin.replay_as_board(given, scenario.site, speed=math.inf, table=True) as board:
        indoortwin.record(scenario.site, tmp_path / "again", port=board.port, duration_s=30, estimator="ls")
    ranges = read_capture(tmp_path / "again").observations.ranges
    assert len(ranges) > 40
    for row in ranges.itertuples():
        own = given[given["ap"] == row.ap]
        nearest = own.loc[(own["range_m"] - row.range_m).abs().idxmin()]
        assert (row.range_m, row.rssi_dbm, row.std_m) == pytest.approx(
            (nearest["range_m"], -55, 0.3), abs=2e-4
        )
        assert row.time_s == pytest.approx(nearest["time_s"] - 1e9, abs=0.55)


def test_offsets_are_recovered_at_a_known_distance_and_then_taken_off(make_scenario, cli):
    distance_m, found_m = math.dist([2, 2, 1.2], [0.5, 0.5, 2.5]), []
    for name, offset_m in (("long", 27.6), ("short", -3.8)):
        scenario = make_scenario(route=[[2, 2]], wander={"spread_m": 0}, offsets_m={"ap1": offset_m})
        scenario.site.save("site.yaml")
        with indoortwin.emulate(scenario, speed=math.inf, table=True) as board:
            indoortwin.record("site.yaml", name, port=board.port, aps=["ap1"], duration_s=30, estimator="ls")
        log = f"{name}/console.log"
        assert (
            cli("offsets", log, "--site", "site.yaml", "--distance", distance_m, "--out", "new.yaml").code
            == 0
        )
        site, ranges = indoortwin.load_site("new.yaml"), read_capture(name).observations.ranges
        assert [ap.offset_m for ap in site.access_points[1:]] == [None] * 3
        assert indoortwin.Scans.of(ranges, site).range_m.mean() == pytest.approx(distance_m, abs=0.05)
        found_m.append(site.access_points[0].offset_m)
    assert ranges["range_m"].median() < 0
    # Each also holds the multipath bias of that one place.
    assert found_m[0] - found_m[1] == pytest.approx(27.6 + 3.8, abs=0.1)


def test_offsets_from_marked_points_ignore_outliers(scenario):
    site, time_s = scenario.site, np.arange(40.0)
    true_m = np.linalg.norm(site.ap_positions_m - [3, 4, 1.2], axis=1)
    range_m = np.tile(true_m + np.array([1, -2, 0, 27.6]), 10) + 50 * (time_s < 4)
    ranges = range_table(time_s, site.ap_ids * 10, range_m).assign(true_x_m=3, true_y_m=4)
    assert indoortwin.calibrate_offsets(ranges, site)[1]["offset_m"].tolist() == [1, -2, 0, 27.6]


@pytest.mark.parametrize(
    ("ranges", "options", "cause"),
    [
        (one_ap(np.arange(9), 0.0), {"distance_m": 1}, "are zero"),
        (one_ap([1, 2]), {"distance_m": 1}, "3 ranges"),
        (one_ap([1, 2], ap=["ap1", "ap2"]), {"distance_m": 1}, "say which"),
        (one_ap([1, 2, 3]), {}, "distance is needed"),
        (one_ap([1, 2, 3], ap="unknown"), {"distance_m": 1}, "it names unknown"),
    ],
)
def test_an_offset_that_would_be_wrong_is_refused(scenario, ranges, options, cause):
    with pytest.raises(indoortwin.InputError, match=cause):
        indoortwin.calibrate_offsets(ranges, scenario.site, **options)
