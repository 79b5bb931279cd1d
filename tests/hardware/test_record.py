import gc
import math
import queue
import resource
import signal
import socket
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from benchmarks.boards import through_the_console
from hardware.capture import read_capture
from hardware.live.marks import Marks
from hardware.logs import read_log
from hardware.logs.lines import Attempt
from scenarios.live import live_scans
from twin.ranges import range_table
from twin.scans import Scans
from twin.tracks import truth_at

pytestmark = pytest.mark.usefixtures("short_waits")


def statuses(ranges, ap=None):
    return set(ranges["status"][ranges["ap"] == ap] if ap else ranges["status"])


def recovers(ranges):
    return set(ranges["ap"][ranges["status"] == "ok"].tail(4)) == {"ap1", "ap2", "ap3", "ap4"}


@pytest.mark.parametrize(("table", "tcp"), [(True, None), (False, 0)])
def test_the_console_changes_the_track_by_no_more_than_its_rounding(scenario, tmp_path, table, tcp):
    live, direct = through_the_console(scenario, tmp_path / "capture", "huber", 40, table=table, tcp=tcp)
    assert len(live.ranges) == len(direct.ranges) > 50
    np.testing.assert_allclose(
        live.ranges["range_m"], direct.ranges["range_m"], atol=1e-9 if table else 1.5e-4
    )
    np.testing.assert_allclose(live.ranges["time_s"], direct.ranges["time_s"], atol=0.02)
    np.testing.assert_allclose(live.track[["x_m", "y_m"]], direct.track[["x_m", "y_m"]], atol=1e-3)


@pytest.mark.parametrize("estimator", ["huber", "particle", "tracker"])
def test_a_replay_and_locate_online_give_exactly_the_live_track(recorded, tmp_path, estimator):
    recorded("silent:ap2@10", "reboot@20", estimator=estimator)
    live = pd.read_csv(tmp_path / "capture" / "track.csv")
    assert live["x_m"].count() > 15
    replayed = indoortwin.replay(tmp_path / "capture", speed=math.inf, estimator=estimator).track
    pd.testing.assert_frame_equal(replayed, live, check_exact=True)
    online = indoortwin.locate(tmp_path / "capture", estimator=estimator, online=True)
    pd.testing.assert_frame_equal(online, live, check_exact=True)


@given(
    st.lists(
        st.tuples(st.sampled_from([0.001, 0.1, 0.25, 0.5, 0.6]), st.integers(0, 4)), min_size=1, max_size=40
    )
)
def test_live_epochs_are_those_of_the_whole_table(scenario, steps):
    times_s = np.cumsum([step for step, _ in steps]).tolist()
    attempts = [Attempt(time_s, f"ap{ap}", time_s) for time_s, (_, ap) in zip(times_s, steps, strict=True)]
    scans = list(live_scans(attempts, scenario.site))
    np.testing.assert_equal(scans, list(Scans.of(range_table(**pd.DataFrame(attempts)), scenario.site)))


def test_the_raw_log_gives_the_same_track_though_the_site_knows_only_ssids(recorded, scenario, tmp_path):
    recorded()
    from_log = indoortwin.locate(tmp_path / "capture" / "console.log", scenario.site, estimator="huber")
    from_capture = indoortwin.locate(tmp_path / "capture", estimator="huber")
    pd.testing.assert_frame_equal(from_log[:-1], from_capture[: len(from_log) - 1])


@pytest.mark.parametrize(
    ("fault", "board", "status"),
    [
        ("hang@15", {}, "timeout"),
        ("hang@15", {"firmware": "4.4.0", "tcp": 0}, "timeout"),
        ("reboot@15", {"firmware": "5.3.0"}, "rebooted"),
        ("one-frame@15", {"table": True}, "few_valid_frames"),
        ("stall@15", {}, "timeout"),
        ("unplug@15", {}, "disconnected"),
        ("unplug@15", {"tcp": 0}, "disconnected"),
    ],
)
def test_a_passing_fault_costs_one_attempt(recorded, fault, board, status):
    ranges = recorded(fault, board=board)
    assert ranges["status"][ranges["status"] != "ok"].tolist() == [status]
    assert recovers(ranges)
    assert ranges["range_m"].max() < 20
    assert 0 < np.diff(ranges["time_s"]).min() < np.diff(ranges["time_s"]).max() < 12


@pytest.mark.parametrize(
    ("fault", "status"), [("rejected", "rejected"), ("silent", "no_response"), ("absent", "not_found")]
)
def test_a_dead_responder_is_tried_less_often_and_left_out(recorded, tmp_path, fault, status):
    ranges = recorded(f"{fault}:ap2", duration_s=80)
    assert statuses(ranges, "ap2") == {status}
    assert 2 < (ranges["ap"] == "ap2").sum() < (ranges["ap"] == "ap1").sum() / 5
    assert pd.read_csv(tmp_path / "capture" / "track.csv")["x_m"][3:].notna().all()


def test_a_responder_that_comes_back_is_ranged_again(make_scenario, tmp_path):
    scenario = make_scenario(failures=[{"ap": "ap2", "end_s": 20}])
    with indoortwin.emulate(scenario, speed=math.inf) as board:
        indoortwin.record(scenario.site, tmp_path / "capture", port=board.port, duration_s=50, estimator="ls")
    ranges = read_capture(tmp_path / "capture").observations.ranges
    assert statuses(ranges, "ap2") == {"not_found", "ok"}
    assert recovers(ranges)


def test_junk_a_missing_flag_and_the_editing_mode_cost_nothing(recorded):
    ranges = recorded("garbage", "unflagged", "editing", board={"firmware": "5.3.0", "table": True})
    assert statuses(ranges) == {"ok"}
    assert recovers(ranges)


def test_firmware_that_never_clears_its_failure_flag_is_reset(recorded):
    ranges = recorded("silent:ap4@8", board={"firmware": "4.3.0"}, duration_s=16)
    later = ranges[ranges["time_s"] > ranges["time_s"][ranges["status"] == "no_response"].min()]
    assert statuses(later, "ap1") == statuses(later, "ap3") == {"ok"}


def test_arduinos_stream_is_restarted_when_it_stops(scenario, tmp_path):
    faults = ["offset", "stall@6"]
    with indoortwin.emulate(scenario, speed=20, firmware="arduino", faults=faults) as board:
        stop, seen = threading.Event(), []

        def watch(update):
            seen.append(board.time_s)
            if seen[-1] > 25:
                stop.set()

        options = {"aps": ["ap1"], "timeout_s": 0.7, "duration_s": 30, "estimator": "ls"}
        indoortwin.record(
            scenario.site, tmp_path / "capture", port=board.port, on_update=watch, stop=stop, **options
        )
    assert stop.is_set()
    assert (read_capture(tmp_path / "capture").observations.ranges["range_m"].dropna() > 27.6).all()
    assert (tmp_path / "capture" / "console.log").read_bytes().count(b"WiFi Connected") >= 2


def test_a_board_that_cannot_initiate_is_explained_and_not_retried(scenario, cli, tmp_path):
    scenario.site.save("site.yaml")
    with indoortwin.emulate(scenario, speed=math.inf, faults=["unsupported"]) as board:
        outcome = cli(
            "record", "--site", "site.yaml", "--port", board.port, "--out", "capture", "--estimator", "ls"
        )
    assert (outcome.code, "cannot start FTM sessions" in outcome.err) == (2, True)
    assert not (tmp_path / "capture").exists()


def test_a_port_on_which_nothing_answers_is_explained(scenario, tmp_path, monkeypatch):
    monkeypatch.setattr("hardware.live.esp_console._WAKE_S", 0.02)
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        pytest.raises(indoortwin.InputError, match="no ftm> prompt"),
    ):
        indoortwin.record(
            scenario.site,
            tmp_path / "c",
            port=f"socket://127.0.0.1:{server.getsockname()[1]}",
            estimator="ls",
        )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "nothing to record"),
        (["--port", "no-such-port"], "cannot open the port"),
        (["--port", "loop://", "--frames", "7"], "not 7"),
        (["--port", "loop://", "--ap", "ap9"], "no AP 'ap9'"),
        (["--port", "loop://", "--out", "."], "new or empty folder"),
    ],
)
def test_bad_options_leave_nothing_behind(scenario, cli, tmp_path, options, cause):
    scenario.site.save("site.yaml")
    outcome = cli("record", "--site", "site.yaml", "--out", "capture", "--estimator", "ls", *options)
    assert (outcome.code, cause in outcome.err, (tmp_path / "capture").exists()) == (2, True, False)


def test_an_hour_takes_no_more_memory_than_ten_minutes(recorded):
    blocks = {}

    def watch(update):
        if (minute := update.fix.time_s // 60) in (10, 59) and minute not in blocks:
            gc.collect()
            blocks[minute] = sys.getallocatedblocks()

    ranges = recorded(
        "silent:ap3@1800", "reboot@900", frames=32, duration_s=3600, on_update=watch, timeout_s=20
    )
    assert len(ranges) > 2000
    # The emulator shares this process, and keeps its walker's strides: about 900 in this time, of 2 blocks each.
    assert blocks[59] - blocks[10] < 3000


def test_a_full_disk_stops_the_recording_and_leaves_a_capture(recorded, tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        with pytest.raises(indoortwin.InputError, match=r"capture: .*What it measured is kept"):
            recorded(duration_s=600)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_capture(tmp_path / "capture").observations.ranges["range_m"].count() > 20


def test_a_killed_recording_opens_and_has_lost_at_most_one_attempt(scenario, tmp_path):
    scenario.site.save(tmp_path / "site.yaml")
    with indoortwin.emulate(scenario, speed=10) as board:
        command = [
            "-m",
            "indoortwin",
            "record",
            "--site",
            tmp_path / "site.yaml",
            "--out",
            tmp_path / "capture",
        ]
        command += ["--port", board.port, "--estimator", "ls"]
        with subprocess.Popen(
            [sys.executable, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process:
            process.stdin.write(b"2 2\n")
            process.stdin.flush()
            shown = [process.stdout.readline() for _ in range(6)]
            process.send_signal(signal.SIGKILL)
    assert b" s  x " in shown[-1]
    with (tmp_path / "capture" / "ranges.jsonl").open("ab") as journal:
        journal.write(b'{"time_s": 99')  # as a power cut might leave it
    capture = read_capture(tmp_path / "capture")
    printed = read_log(tmp_path / "capture" / "console.log").observations.ranges["range_m"].count()
    assert 6 <= printed - 1 <= len(capture.observations.ranges)
    assert capture.truth[["x_m", "y_m"]].eq(2).all(axis=None)
    assert indoortwin.locate(tmp_path / "capture", estimator="ls")["x_m"].count() >= 3


def test_marks_are_truth_while_standing_or_passing_and_not_between():
    rows = []
    marks = Marks([(7, 7)], rows.append)
    for time_s, line in [
        (1, "1, 2"),
        (5, ""),
        (6, "oops"),
        (10, ""),
        (12, ""),
        (16, "via 11 7"),
        (20, "1,5 2,5"),
    ]:
        marks.read(line, time_s)
    truth = pd.DataFrame(rows, columns=["time_s", "x_m", "y_m"])
    np.testing.assert_array_equal(
        truth_at(truth, [1, 3, 5, 7, 11, 14, 18])[:, 0], [1, 1, 1, np.nan, 7, 9, np.nan]
    )


def test_marked_points_serve_as_truth_and_as_a_survey(recorded, tmp_path):
    typed, script = queue.Queue(), {3: "2 2", 12: "", 16: "4 3", 25: ""}

    def watch(_):
        watch.count += 1
        if watch.count in script:
            typed.put(script[watch.count])

    watch.count = 0
    recorded(board={"speed": 40}, duration_s=50, timeout_s=5, on_update=watch, marks=iter(typed.get, None))
    typed.put(None)
    capture = tmp_path / "capture"
    assert set(indoortwin.convert(capture)["true_x_m"].dropna()) == {2, 4}
    track = indoortwin.locate(capture, estimator="knn", survey=capture)
    assert indoortwin.score(track, capture)["max_m"].item() < 2.3
