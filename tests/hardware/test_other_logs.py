import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hardware.logs.android import AndroidParser
from hardware.logs.iw import IwParser
from hardware.logs.rtt_scan import RttScanParser
from scenarios.convert import convert

A, B = "02:00:00:00:00:01", "02:00:00:00:00:02"
IW = f"""wdev 0x1 (phy #0): Peer measurements (cookie 1):
  Peer {A}: status=0 (SUCCESS) @12500000000 tsf=0
    FTM
      BURST_INDEX: 0
      RSSI_AVG: 4294967246
      RTT_AVG: 40000
      RTT_VARIANCE: 4000000
      DIST_AVG: 5996
  Peer {B}: status=3 (FAILURE) @12600000000 tsf=0
    FTM failed: NO_RESPONSE (1)
  Peer {B}: status=0 (SUCCESS) @13000000000 tsf=0 (final)
    FTM
      BURST_INDEX: 0
      RTT_AVG: -2000
      DIST_AVG: -300
  Peer {A}: status=0 (SUCCESS) @14000000000 tsf=0
    FTM
      BURST_INDEX: 0
      NUM_FTMR_ATTEMPTS: 8
      NUM_FTMR_SUCCESSES: 1
      DIST_AVG: 70000
  Peer {B}: status=2 (TIMEOUT) @15000000000 tsf=0 - no data!
wdev 0x1 (phy #0): peer measurement complete
"""
RTT_SCAN = f"""WifiRttScan log
#<Time(ms)>,<True Range(m)>,<Est. Range(m)>,<Std dev(m)>,<Successes#>,<Burst#>,<RSSI(dBm)>,<Ch-MHz>,<AP-MAC>
1000, 3.0, 3.25, 0.2, 7, 8, -51, 5180, {A}
# moved on
1200, 3.0, -0.41, 0.3, 6, 8, -40, 36, {B}
1400, 3.0, 41.5, 0, 1, 8, -80, 5180, {A}
1600, 3.0, 0, 0, 0, 8, 0, 5180, {B}
"""
RESULT = (
    "D/Rtt: RangingResult: [status={}, mac={}, peerHandle=<null>, distanceMm={}, distanceStdDevMm=250, "
    "rssi=-60, numAttemptedMeasurements=8, numSuccessfulMeasurements={}, lci=null, lcr=null, timestamp={}]\n"
)
ANDROID = (
    RESULT.format(0, A, -120, 7, 5000) + RESULT.format(1, B, 0, 0, 5010) + RESULT.format(0, B, 8123, 7, 6000)
)


@pytest.fixture
def table(tmp_path):
    def read(text, **options):
        (tmp_path / "log.txt").write_text(text)
        return convert(tmp_path / "log.txt", **options)

    return read


def check(ranges, *rows):
    expected = pd.DataFrame(rows, columns=["time_s", "ap", "range_m", "status"])
    pd.testing.assert_frame_equal(ranges[expected.columns], expected, check_dtype=False, atol=1e-3)


def test_iw(table):
    ranges = table(IW)
    check(
        ranges,
        (12.5, A, 5.996, "ok"),
        (12.6, B, np.nan, "no_response"),
        (13, B, -0.3, "ok"),
        (14, A, np.nan, "few_valid_frames"),
        (15, B, np.nan, "timeout"),
    )
    assert ranges.loc[0, ["rssi_dbm", "std_m"]].tolist() == pytest.approx([-50, 0.2998], abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        RTT_SCAN,
        RTT_SCAN.replace(",", ";").replace("3.25", "3,25"),
        RTT_SCAN.rstrip(),
        RTT_SCAN.replace("1000,", '"1,000",').replace("-0.41", "−0.41"),
    ],
)
def test_wifi_rtt_scan(table, text):
    check(
        table(text),
        (1, A, 3.25, "ok"),
        (1.2, B, -0.41, "ok"),
        (1.4, A, np.nan, "few_valid_frames"),
        (1.6, B, np.nan, "failed"),
    )


def test_wifi_rtt_scan_with_ssids(table):
    header = "#<Time(ms)>,<True Range(m)>,<Est. Range(m)>,<RSSI(dBm)>,<AP-SSID>,<RTT AP?>\n"
    check(table(header + "500,1,2.5,-40,Lab AP,true\n700,1,2."), (0.5, "Lab AP", 2.5, "ok"))


def test_iw_prints_times_only_where_the_driver_gives_them(table):
    text = IW.replace(" tsf=0", "").replace(" @12600000000", "")
    assert table(text)["time_s"].tolist() == pytest.approx([12.5, 12.501, 13, 14, 15])


def test_wifi_rtt_scan_with_words_for_no_value(table):
    text = RTT_SCAN.replace("3.25, 0.2", "3.25, N/A").replace("0, 0, 0, 8", "NaN, NaN, 0, 8")
    assert table(text)["status"].tolist() == ["ok", "ok", "few_valid_frames", "failed"]


def test_a_wide_table_with_spaces_in_and_between_its_names(table):
    ranges = table("t, a RTT, b RTT\n1, 2.5, 3.5\n", columns={"time_s": "t", "range_m": "* RTT"})
    check(ranges, (1, "a", 2.5, "ok"), (1, "b", 3.5, "ok"))


def test_android_results(table):
    aware = RESULT.format(0, "null", 900, 7, 4000).replace("<null>", "5")
    check(table(aware), (4, "5", 0.9, "ok"))
    check(table(ANDROID), (5, A, -0.12, "ok"), (5.01, B, np.nan, "failed"), (6, B, 8.123, "ok"))


@pytest.mark.parametrize(
    ("kind", "text"), [(IwParser, IW), (RttScanParser, RTT_SCAN), (AndroidParser, ANDROID)]
)
@given(data=st.data())
def test_damaged_lines_in_any_chunks_give_only_measured_ranges(kind, text, data):
    def measured(*chunks):
        parser = kind()
        attempts = [each for chunk in chunks for each in parser.feed(chunk)] + parser.finish()
        return [(each.ap, round(each.range_m, 2)) for each in attempts if each.status == "ok"]

    lines = text.encode().splitlines(keepends=True)
    at, kept = data.draw(st.integers(0, len(lines) - 1)), data.draw(st.integers(0, 220))
    cut, junk = lines[at].rstrip()[:kept], data.draw(st.binary(max_size=20)) + b"\n"
    lines[at] = data.draw(st.sampled_from([b"", cut, cut + b"\n", junk + lines[at]]))
    damaged, split = b"".join(lines), data.draw(st.integers(0, len(text)))
    assert measured(damaged[:split], damaged[split:]) == measured(damaged)
    assert set(measured(damaged)) <= set(measured(text.encode()))


def test_a_long_table_through_a_mapping(cli, tmp_path):
    (tmp_path / "app.csv").write_text("When;Peer;Dist;Code\n1500;x;3250;0\n2500;y;0;1\n3500;x;-1;0\n")
    mapping = ["time_ms=When", "ap=Peer", "range_mm=Dist", "status=Code"]
    assert (
        cli(
            "convert", "app.csv", "--out", "r.csv", "--missing", "-1", *(f"--column={m}" for m in mapping)
        ).code
        == 0
    )
    check(
        pd.read_csv("r.csv"),
        (1.5, "x", 3.25, "ok"),
        (2.5, "y", np.nan, "failed"),
        (3.5, "x", np.nan, "failed"),
    )


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (
            f"t,North-1 RTT,North-1 dB,{A} RTT,{A} dB",
            {"time_s": "t", "range_cm": "* RTT", "rssi_dbm": "* dB"},
        ),
        (f"time_s,North-1 range (cm),North-1 RSSI,range_cm {A},rssi {A}", {}),
        (f"time_s,North-1,North-1 dB,{A},{A} dB", {"range_cm": "*", "rssi_dbm": "* dB"}),
    ],
)
def test_a_wide_table(table, header, columns):
    ranges = table(f"{header}\n1,250,-50,,\n2,260,-51,-30,-40\n", columns=columns)
    check(
        ranges,
        (1, "North-1", 2.5, "ok"),
        (1, A, np.nan, "failed"),
        (2, "North-1", 2.6, "ok"),
        (2, A, -0.3, "ok"),
    )
    np.testing.assert_array_equal(ranges["rssi_dbm"], [-50, np.nan, -51, -40])


def test_usual_names_round_trips_dates_and_truth(table):
    check(table(f"timestamp_ms,BSSID,distanceMm\n500,{A},1200\n"), (0.5, A, 1.2, "ok"))
    columns = {"time_ms": "at", "rtt_ns": "rtt", "true_x_cm": "x", "true_y_cm": "y"}
    ranges = table("at,ap,rtt,x,y\n1970-01-01 00:01:00,a,20,150,50\n", columns=columns)
    check(ranges, (60, "a", 2.998, "ok"))
    assert ranges.loc[0, ["true_x_m", "true_y_m"]].tolist() == [1.5, 0.5]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "map them as in --column"),
        (["--column", "range=distance"], "did you mean 'range_m'"),
        (["--column", "range_m=distanse"], "did you mean 'distance'"),
        (["--column", "range_m=* rtt"], "no column is like"),
        (["--column", "distance"], "OURS=THEIRS"),
    ],
)
def test_a_unit_is_never_guessed_and_a_wrong_mapping_is_explained(cli, tmp_path, options, cause):
    (tmp_path / "app.csv").write_text("time_s,ap,distance\n1,a,3\n")
    outcome = cli("convert", "app.csv", "--out", "r.csv", *options)
    assert (outcome.code, cause in outcome.err, (tmp_path / "r.csv").exists()) == (2, True, False)
