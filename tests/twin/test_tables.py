import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import indoortwin
from twin.errors import InputError
from twin.io.files import staged_folder
from twin.ranges import ap_indices, range_table
from twin.scans import Scans
from twin.site import Site

CLEAN = "time_s,ap,range_m\n0.5,a,1.25\n0.5,b,\n1.5,a,-0.5\n"
SITE = Site(access_points=[{"id": name, "position": [n, 0, 0]} for n, name in enumerate("abcd")])


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "ranges.csv").write_bytes(text.encode(encoding))
    return indoortwin.convert(tmp_path / "ranges.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n,,\n"),
        "\ufeffWalk 3, second floor\n\n" + CLEAN,
        CLEAN.replace("time_s,ap,range_m", "Time (s),AP,Range [m]"),
        CLEAN.replace("b,", "b,NaN").replace("-", "−"),
        CLEAN + CLEAN,
        CLEAN.replace("1.25", "1.25 m").replace("1.5,", "1.5s,"),
        CLEAN.replace("range_m\n", "range_m\n[s],,[m]\n"),
        "time_s;ap;range_mm\n0,5;a;1\u00a0250\n0,5;b;\n1,5;a;-500\n",
        "ap,range_mm,time_ms,note\na,-500,1500,x\na,1250,500,y\nb,,500,z\n",
        CLEAN.replace("0.5,", "00:00:00.5,").replace("1.5,", "00:00:01.5,"),
        CLEAN.replace("0.5,", "1970-01-01T00:00:00.5Z,").replace("1.5,", "1970-01-01 01:00:01.5+01:00,"),
    ],
)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, text):
    pd.testing.assert_frame_equal(
        read(tmp_path, text), range_table([0.5, 0.5, 1.5], [*"aba"], [1.25, np.nan, -0.5])
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "empty"),
        ("time_s,ap,range_m\n", "no rows"),
        (CLEAN.replace("range_m", "rssi_dbm"), "missing column range_m"),
        (CLEAN.replace("1.25", "far"), "line 2: range_m 'far' is not a number"),
        (CLEAN.replace("1.5,", ","), "line 4.*needed in every row"),
        (CLEAN.replace("1.25", "1,25"), "line 2: more cells"),
        ('time_s,ap,range_m\n1,a,"1,250"\n', "ambiguous"),
        ("time_s;ap;range_mm\n1;a;3.250\n2;a;980\n", "line 2.*ambiguous"),
        (CLEAN.replace("1.25", "125 cm"), "'125 cm' is not a number"),
        (CLEAN.replace("range_m\n", "range_m\ns,,mm\n"), "line 2"),
        ("time_s,ap,range_m\n01/02/2024 10:00:00,a,1\n", "ambiguous"),
    ],
)
def test_a_bad_table_names_the_place_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"ranges.csv.*{cause}"):
        read(tmp_path, text)


def test_text_cannot_become_a_formula_and_reads_back(tmp_path):
    indoortwin.convert(range_table([0], ["=1+1"], [2]), tmp_path / "out.csv")
    assert "'=1+1" in (tmp_path / "out.csv").read_text()
    assert indoortwin.convert(tmp_path / "out.csv")["ap"].tolist() == ["=1+1"]


def test_an_ap_is_named_by_id_mac_or_ssid():
    site = Site(
        access_points=[
            {"id": "ap1", "position": [0, 0, 0], "mac": "02:00:00:00:00:0a", "ssid": "shared"},
            {"id": "ap2", "position": [1, 0, 0], "ssid": "own"},
            {"id": "ap3", "position": [2, 0, 0], "ssid": "shared"},
        ]
    )
    names = pd.Series(["AP1", "02-00-00-00-00-0A", "own", "3", "shared", "other"])
    assert ap_indices(names, site).tolist() == [0, 0, 1, 2, -1, -1]


@given(st.lists(st.tuples(st.floats(0.001, 2), st.sampled_from("abcd")), min_size=1, max_size=40))
def test_an_epoch_lasts_under_a_second_and_holds_each_ap_once(rows):
    steps_s, aps = zip(*rows, strict=True)
    scans = list(Scans.of(range_table(np.cumsum(steps_s), aps, 1.0), SITE))
    assert sum(len(scan.ap) for scan in scans) == len(rows)
    for scan in scans:
        assert np.ptp(scan.attempt_time_s) < 1 and len(set(scan.ap)) == len(scan.ap)


def test_new_output_replaces_ours_whole_and_leaves_the_users_files(tmp_path):
    def write(name, fail=False):
        with staged_folder(tmp_path) as folder:
            (folder / name).write_text(name)
            if fail:
                raise KeyboardInterrupt

    (tmp_path / "notes").write_text("mine")
    write("old")
    write("new")
    with pytest.raises(KeyboardInterrupt):
        write("broken", fail=True)
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == ["new", "notes"]
