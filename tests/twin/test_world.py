import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

import indoortwin
from benchmarks.radio_statistics import statistics
from twin import plan
from twin.site import Site
from twin.world.frames import frame_ranges_m
from twin.world.links import Link
from twin.world.reality import Reality
from twin.world.visit import simulate_visit
from twin.world.walkers import Walk
from twin.world.world import World

OFFICE = indoortwin.load_scenario("demo").site
APS = [{"id": f"ap{n}", "position": [x, y, 2.5]} for n, (x, y) in enumerate([(0, 0), (9, 0), (9, 7), (0, 7)])]
OPEN = Site(access_points=APS)
STILL = Walk(route=[[3, 2]])


def ranges(site=OPEN, walks=(STILL,), duration_s=30, seed=0, visit="test", **reality):
    return simulate_visit(site, Reality(**reality), walks, duration_s, seed, visit)[
        walks[0].id
    ].observations.ranges


@settings(max_examples=8)
@given(st.integers(0, 10_000))
def test_walkers_never_cross_walls_and_doors_open_for_them(seed):
    world = World(OFFICE, Reality(doors={"open_share": 0}), [Walk(pause_s=0)], seed)
    world.run(200)
    time_s = np.arange(0, 200, 0.02)
    path_m = world.walkers[0].position_m(time_s)[:, :2]
    line = shapely.LineString(path_m)
    assert line.length > 150
    assert not line.intersects(plan.solid(OFFICE.floor))
    strides = shapely.linestrings(np.stack([path_m[:-1], path_m[1:]], axis=1))
    passing = np.transpose([shapely.intersects(strides, door.line) for door in world.doors])
    states = world.doors_open(time_s[1:])
    assert passing.any() and states[passing].all() and states.mean() < 0.1


def test_a_route_is_walked_at_its_speed():
    walk = Walk(route=[[1, 1], {"at": [7, 1], "wait_s": 2}, [7, 5]], speed_m_s=2, pace_spread=0)
    truth = simulate_visit(OPEN, Reality(), [walk], None, 0)["walker"].truth
    assert truth.iloc[-1][["time_s", "x_m", "y_m"]].tolist() == pytest.approx([7, 7, 5])


def test_a_route_may_name_regions():
    truth = simulate_visit(OFFICE, Reality(), [Walk(route=["lab", "kitchen"])], None, 0)["walker"].truth
    assert truth["region"].iloc[[0, -1]].tolist() == ["lab", "kitchen"]


def test_a_seed_fixes_the_result():
    first, again, other = (ranges(OFFICE, [Walk()], 10, seed, people=2) for seed in (1, 1, 2))
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_adding_an_ap_leaves_the_others_alone():
    more = ranges(Site(access_points=[*APS, {"id": "extra", "position": [4, 4, 2.5]}]))
    pd.testing.assert_frame_equal(more[more["ap"] != "extra"].reset_index(drop=True), ranges())


def test_clutter_belongs_to_the_place_and_noise_to_the_visit():
    one, two = (ranges(duration_s=300, visit=visit) for visit in ("one", "two"))
    medians = [
        table.groupby("ap")["range_m"].median() for table in (one, two, ranges(duration_s=300, seed=1))
    ]
    assert (medians[0] - medians[1]).abs().max() < 0.15 < (medians[0] - medians[2]).abs().max()
    assert not one.equals(two)


def test_terminals_take_turns_at_a_responder():
    site, walks = (
        Site(access_points=APS[:1]),
        [Walk(id=name, device="esp32-20", route=[[3, 2]]) for name in "abc"],
    )
    recordings = simulate_visit(site, Reality(), walks, 60, 0)
    table = pd.concat(each.observations.ranges for each in recordings.values())
    assert np.diff(np.sort(table["time_s"][table["status"] != "busy"])).min() > 0.22
    assert (table["status"] == "busy").any()
    assert len(recordings["a"].observations.ranges.dropna()) < 0.6 * len(ranges(site, walks[:1], 60))


def test_a_failed_ap_is_silent_for_as_long_as_scheduled():
    table = ranges(failures=[{"ap": "ap1", "start_s": 10, "end_s": 20}], outages={"after_success": 0})
    silent = table[table["range_m"].isna()]
    assert set(silent["ap"]) == {"ap1"} and len(silent) == 10 and silent["time_s"].between(10, 20).all()


def test_weak_links_are_cut():
    table = ranges(walks=[Walk(route=[[3, 2]], device={"like": "phone-80", "tx_power_dbm": -60})])
    assert table["range_m"].isna().all() and "weak_signal" in set(table["status"])


def test_stamps_tick_and_drift_as_the_closed_form_says():
    quiet = {"like": "esp32-20", "late_share": 0, "noise_knee_dbm": -200}
    walk = Walk(route=[[3, 2]], device=quiet)

    def frames(clock_ppm):
        reality = Reality(
            clock_ppm=clock_ppm, wander={"spread_m": 0}, outliers={"share": 0}, outages={"after_success": 0}
        )
        world = World(OPEN, reality, [walk], 0)
        link = Link(world, world.walkers[0], walk.device, OPEN.access_points[0])
        return link.measure(np.arange(200.0), walk.device.frame_offsets_s()).frames.stamps_ps

    steady, drifting = frames(0), frames(20)
    ticks = frame_ranges_m(steady) / 0.234213
    assert np.abs(ticks - ticks.round()).max() < 0.01
    responder_s, initiator_s = (drifting[-1, 0, :2] - drifting[0, 0, :2]) * 1e-12
    expected_m = (responder_s / initiator_s - 1) * 105e-6 * 299_792_458 / 2
    assert abs(expected_m) > 0.1
    assert frame_ranges_m(drifting).mean() - frame_ranges_m(steady).mean() == pytest.approx(
        expected_m, abs=0.03
    )


def test_reality_changes_the_signals_but_not_the_site_that_estimators_get():
    reality = Reality(moved={"ap0": [-3, 0, 2.5]}, offsets_m={"ap1": 7})
    recording = simulate_visit(OPEN, reality, [STILL], 30, 0)["walker"]
    change_m = (
        recording.observations.ranges.groupby("ap")["range_m"].median()
        - ranges().groupby("ap")["range_m"].median()
    )
    assert recording.site == OPEN
    assert change_m.tolist() == pytest.approx([2.6, 7, 0, 0], abs=0.8)


def test_errors_fall_within_the_measured_ranges():
    figures = statistics(range(6))
    for name, (low, high) in {
        "spread standing still, m": (0.16, 0.33),
        "lag-1 autocorrelation": (0.1, 0.4),
        "spread between places, m": (0.5, 1.3),
        "correlation between walks": (0.3, 0.86),
        "correlation length, m": (1, 3),
        "negative errors": (0.04, 0.8),
        "misses on good links": (0.005, 0.16),
        "misses just after a miss": (0.13, 0.8),
        "esp32-20 frame, core spread, m": (0.29, 0.35),
        "late frames": (0.06, 0.08),
    }.items():
        assert low <= figures[name] <= high, name
