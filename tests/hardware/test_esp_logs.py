import itertools
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.esp_logs import mac_of, printed_log
from hardware.emulator.firmware import FIRMWARES, TABLE
from hardware.logs import read_log
from hardware.logs.esp import EspParser
from twin.errors import InputError

M_PER_NS = 0.149896229
RANGES_M = [4.0, -0.7, 12.5, 30.0, -1.5, 7.7]
REQUEST = "I (1000) ftm_station: Requesting FTM session with Frm Count - 32, Burst Period - 200mSec\n"
START = "W (1010) wifi:Starting FTM session with 7C:df:a1:00:00:05 in 40 mSec\n"
AVERAGES = "Avg raw RTT: 8.52 nSec, Avg RSSI: -41\n"
ESTIMATE = "I (2490) ftm_station: Estimated RTT - 8 nSec, Estimated Distance - 1.20 meters\n"


def summary(valid=30):
    return f"W (2480) wifi:FTM session ends with {valid} valid readings out of 32, " + AVERAGES


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "device.log"

    def ranges(data):
        path.write_bytes(data.encode() if isinstance(data, str) else b"".join(data))
        return read_log(path).observations.ranges

    return ranges


def test_the_vendors_log_gives_the_range_of_its_25_frames(data, cli):
    outcome = cli("convert", data / "esp32" / "vendor-2021.log", "--out", "ranges.csv", "--ap", "desk")
    row = pd.read_csv("ranges.csv").squeeze()
    assert (row["ap"], row["status"], row["rssi_dbm"]) == ("desk", "ok", -18)
    assert row["range_m"] == pytest.approx(27.232 * M_PER_NS, abs=2e-4)
    assert row["std_m"] > 0.3  # only the frames give this
    assert "could not use 0 of 31 lines" in outcome.err


def test_the_summarys_fraction_is_picoseconds_without_padding(read):
    row = read(REQUEST + START + summary() + ESTIMATE).squeeze()
    assert (row["ap"], row["rssi_dbm"]) == ("7c:df:a1:00:00:05", -41)
    assert row["range_m"] == pytest.approx(8.052 * M_PER_NS)
    assert row["time_s"] == pytest.approx((1.05 + 2.48) / 2)


@pytest.mark.parametrize(("valid", "status"), [(1, "few_valid_frames"), (7, "few_valid_frames"), (8, "ok")])
def test_a_success_needs_a_quarter_of_its_frames(read, valid, status):
    row = read(REQUEST + START + summary(valid) + ESTIMATE).squeeze()
    assert (row["status"], np.isnan(row["range_m"])) == (status, status != "ok")


@pytest.mark.parametrize("release", [name for name in FIRMWARES if name != "arduino"])
def test_every_dialect_in_every_table_layout(read, release):
    for chosen in itertools.product([False, True], repeat=4):
        groups = itertools.compress([["Diag"], ["RTT"], ["T1", "T2", "T3", "T4"], ["RSSI"]], chosen)
        columns = tuple(itertools.chain(*groups))
        lines, means_m = printed_log(replace(FIRMWARES[release], table=columns), RANGES_M)
        ranges = read(lines)
        expected_m = means_m if "T1" in columns else np.maximum(means_m, 0)
        np.testing.assert_allclose(ranges["range_m"], expected_m, atol=2e-4, err_msg=str(columns))
        assert ranges["ap"].tolist() == [mac_of(n % 3) for n in range(6)]
        assert (ranges["rssi_dbm"] == -48).all()


def test_columns_are_found_by_the_header_and_stamps_keep_every_digit(read):
    rows = [(4_000_000_000_000_001 + n, 200_000_000_000_000 + n) for n in (0, 10**9)]
    table = "W (9) wifi:FTM report:\nW (9) wifi:| Diag | RTT | RSSI | T1 | T2 | T3 | T4 |\n" + "".join(
        f"W (9) wifi:| 3| 0 | -18 |{t1} |{t2} |{t2 + 105_000_000} |{t1 + 105_000_000 - 3125} |\n"
        for t2, t1 in rows
    )
    estimate = "I (9) ftm_station: Estimated RTT - 0 nSec, Estimated Distance - 0.00 meters"
    assert read(table + estimate)["range_m"].item() == pytest.approx(-3.125 * M_PER_NS, abs=1e-9)


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("I (1030) t: FTM procedure with Peer(7c:df:a1:00:00:05) failed! (Status - 2)\n", "rejected"),
        (
            START + "E (2400) wifi:No valid FTM Measurements found out of 15 received measurements!\n"
            "I (2400) t: FTM procedure with Peer(7c:df:a1:00:00:05) failed! (Status - 5)\n"
            "E (2410) t: FTM procedure failed!\n",
            "no_valid_frames",
        ),
        (
            START + "E (4200) t: FTM procedure timed out!\nftm> I (4200) t: User terminated FTM procedure\n",
            "timeout",
        ),
        (
            "E (1000) wifi:FTM Initiator mode not supported!\nE (1000) t: Failed to start FTM session\n",
            "no_initiator",
        ),
        (START + "\xff\xfeESP-ROM:esp32c3\nrst:0x1 (POWERON),boot:0xc\n", "rebooted"),
        ("W (1010) wifi:Starting FTM session with 7c:df:a1:00:00:05 in 4227.910 Sec\n", "incomplete"),
    ],
)
def test_a_failure_is_one_row_that_says_why(read, ending, status):
    ranges = read(REQUEST + ending + REQUEST.replace("1000", "5000"))
    assert ranges["status"].tolist() == [status, "incomplete"]
    assert ranges["range_m"].isna().all()
    assert ranges["time_s"].max() < 10


def test_time_runs_on_when_uptime_goes_back(read):
    ranges = read(3 * (REQUEST + START + summary() + ESTIMATE))
    assert np.diff(ranges["time_s"]) == pytest.approx([2.49, 2.49])


def test_an_attempt_that_prints_no_mac_is_named_through_its_ssid(read):
    command = 'ftm> ftm -I -s "north [2]"\n'
    absent = (
        command
        + "I (9000) ftm_station: Scanning for north [2]\nI (11500) ftm_station: No matching AP found\n"
    )
    ranges = read(command + REQUEST + START + summary() + ESTIMATE + absent)
    assert ranges[["ap", "status"]].values.tolist() == [["7c:df:a1:00:00:05", s] for s in ("ok", "not_found")]


@pytest.mark.parametrize("prefix", ["", "23:59:59.{}00 -> "])
def test_arduino(read, prefix):
    lines = [
        "Connecting to FTM Responder\r",
        "Initiating FTM session with Frame Count 16 and Burst Period 200 ms\r",
        "FTM Estimate: Distance: 27.60 m, Return Time: 184 ns",
        "FTM Estimate: Distance: 27.60 m, Return Time: 184 ns",
        "E (6066) wifi:No valid FTM Measurements found!\r",
        "FTM Error: \xff\x01",
    ]
    ranges = read("".join(f"{prefix.format(n)}{line}\n" for n, line in enumerate(lines)))
    np.testing.assert_array_equal(ranges["range_m"], [27.6, 27.6, np.nan])
    assert ranges["status"].tolist() == ["ok", "ok", "no_valid_frames"]
    assert ranges["time_s"][1] == pytest.approx(86399.3 if prefix else 0.6)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\r\n", "\r").encode(),
        lambda text: text.replace("\r\n", " \t\r\n\r\n").encode(),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
        lambda text: text.replace("\r\n", "").encode(),
        lambda text: text.replace("wifi:", "wifi:[ftm_process,412] ").replace("ftm_station", "mine").encode(),
        lambda text: b"boot line\n" * 120_000 + text.encode(),
        lambda text: text.replace("\r\n", "␛[0m\r\n␛[0;32m").encode(),
        lambda text: text.replace("\r\n", "^[[0m^M\n").encode(),
        lambda text: "".join(f"{line.encode()}\n" for line in text.splitlines(keepends=True)[1:]).encode(),
    ],
)
def test_a_log_reads_alike_however_it_was_saved(read, save):
    lines, _ = printed_log(replace(FIRMWARES["5.5.2"], table=TABLE), [-1.0])
    clean = read(lines)
    pd.testing.assert_frame_equal(read([save(b"".join(lines).decode())]), clean)


@pytest.mark.parametrize("prefix", ["[COM3] ", "2025-03-01 12:00:00 ", "[0.000123 0.000100] ", "> "])
def test_a_terminals_prefix_does_not_make_a_line_unused(prefix):
    parser = EspParser()
    lines = (REQUEST + START + summary() + ESTIMATE).splitlines(keepends=True)
    (attempt,) = parser.feed("".join(prefix + line for line in lines).encode())
    assert (attempt.status, parser.unused_lines) == ("ok", 0)


def test_a_board_that_logs_its_system_time(read):
    line = "I (12:00:0{}.250) ftm_station: Estimated RTT - 33 nSec, Estimated Distance - 4.95 meters\n"
    assert read(line.format(1) + line.format(3))["time_s"].tolist() == [43_201.25, 43_203.25]


def test_unused_lines_are_counted():
    parser = EspParser()
    parser.feed(
        ("junk\n\n" + REQUEST + START + "I (1100) x: | 6| 15\n" + summary() + "x" * 9000 + "\n").encode()
    )
    assert (parser.unused_lines, parser.lines) == (3, 6)


LOGS = [
    printed_log(replace(FIRMWARES[release], table=table), RANGES_M)
    for release, table in (("5.3.0", TABLE), ("4.4.0", TABLE), ("5.5.2", ()), ("5.5.2", TABLE[2:6]))
]
JUNK = st.one_of(
    st.binary(max_size=40), st.sampled_from([b"|", b"\x1b[", b"ftm> ", b"I (", b"| 1 | 2 |", b"9" * 5000])
)


def parsed(chunks):
    parser = EspParser()
    attempts = [attempt for chunk in chunks for attempt in parser.feed(chunk)] + parser.finish()
    return repr(attempts), parser.lines, parser.unused_lines


@st.composite
def damaged_logs(draw):
    lines, means_m = draw(st.sampled_from(LOGS))
    lines = list(lines)
    for _ in range(draw(st.integers(1, 8))):
        at = draw(st.integers(0, len(lines) - 1))
        kind, kept = (
            draw(st.sampled_from(["cut", "cut and join", "join", "lose", "junk", "behead"])),
            draw(st.integers(0, 130)),
        )
        if kind == "lose":
            lines[at : at + draw(st.sampled_from([1, 1, 2, 5, 6, 7, 12, 23, 24]))] = [b""]
        elif kind == "junk":
            lines.insert(at, draw(JUNK) + b"\n")
        else:
            text = lines[at].rstrip()
            lines[at] = {"cut": text[:kept] + b"\n", "cut and join": text[:kept], "join": text}.get(
                kind, lines[at][kept:]
            )
    return lines, means_m


@given(damaged_logs(), st.lists(st.integers(1, 700), min_size=1, max_size=8))
def test_any_split_into_chunks_parses_alike(log, sizes):
    data = b"".join(log[0])
    edges = list(
        itertools.takewhile(lambda edge: edge < len(data), itertools.accumulate(itertools.cycle(sizes)))
    )
    assert parsed(data[a:b] for a, b in itertools.pairwise([0, *edges, len(data)])) == parsed([data])


@settings(max_examples=150)
@given(damaged_logs())
def test_damage_never_yields_a_range_that_was_not_measured(read, log):
    lines, means_m = log
    try:
        ranges = read(lines).dropna(subset="range_m")
    except InputError:  # nothing was left
        return
    for ap, range_m, rssi_dbm in zip(ranges["ap"], ranges["range_m"], ranges["rssi_dbm"], strict=True):
        own_m = np.array([m for n, m in enumerate(means_m) if ap in (mac_of(n % 3), "unknown")])
        # The device itself printed the mean raised to zero, and the distance in steps of 0.15 m.
        printed_m = np.r_[own_m, np.maximum(own_m, 0), np.maximum(own_m, 0) // M_PER_NS * 0.15]
        assert np.abs(printed_m - range_m).min(initial=1) < 2e-4, (ap, range_m, rssi_dbm)


def test_memory_does_not_grow_with_the_log(tmp_path):
    block = b"".join(printed_log(replace(FIRMWARES["5.5.2"], table=TABLE), [5.0] * 100, frames=64)[0])
    peaks = []
    for repeats in (3, 30):
        (tmp_path / "long.log").write_bytes(block * repeats)
        tracemalloc.start()
        assert len(read_log(tmp_path / "long.log").observations.ranges) == 100 * repeats
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 0.1 * 27 * len(block)
