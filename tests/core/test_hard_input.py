"""Damaged files, hostile sizes and interrupted writes."""

import errno
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import indoortwin

SCENARIO = (Path(__file__).parents[2] / "scenarios/bundled/demo.yaml").read_bytes()
RANGES = b"time_s,ap,range_m,true_x_m,true_y_m\n" + b"".join(
    b"%d.5,ap%d,4.25,1,2\n" % (n // 3, n % 3) for n in range(9)
)
TRUTH = b"time_s;x_m;y_m\n14.03.2026 10:00:00;1,5;2\n14.03.2026 10:00:01;1,6;2\n"
SCRAPS = [
    b"",
    b"\n",
    b",",
    b";",
    b'"',
    b"\t",
    b": ",
    b"[",
    b"{",
    b"&a ",
    b"*a",
    b"!!set ",
    b"1e999",
    b"-",
    b"\xff",
    b"\0",
    b"null",
]
damage = st.lists(
    st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(SCRAPS)), min_size=1, max_size=4
)


@pytest.mark.parametrize(
    ("clean", "read"),
    [
        (SCENARIO, indoortwin.load_scenario),
        (RANGES, indoortwin.load_recording),
        (TRUTH, indoortwin.read_track),
    ],
    ids=["scenario", "ranges", "truth"],
)
@settings(max_examples=120)
@given(damage)
def test_a_damaged_file_is_read_or_refused_by_name(tmp_path, clean, read, edits):
    for where, cut, scrap in edits:
        start = int(where * len(clean))
        clean = clean[:start] + scrap + clean[start + cut :]
    path = tmp_path / "damaged"
    path.write_bytes(clean)
    try:
        assert read(path) is not None
    except indoortwin.InputError as error:
        assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "a0: &a0 [x, x, x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]\n" for n in range(1, 30)),
            "aliases expanded",
        ),
        ("a: &a [*a]", "aliases expanded"),
        ("a: " + "[" * 100, "nested deeper"),
        ("a:\n\t- 1", "not tabs"),
    ],
    ids=["aliases", "cycle", "nesting", "tabs"],
)
def test_hostile_yaml_is_refused_under_a_cap_on_memory(tmp_path, text, cause):
    (tmp_path / "site.yaml").write_text(text)
    script = (
        "import resource; from twin.io.documents import read_yaml;"
        "resource.setrlimit(resource.RLIMIT_DATA, (300_000_000,) * 2); read_yaml('site.yaml')"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert "InputError: site.yaml" in ended.stderr and cause in ended.stderr


def test_no_break_spaces_from_a_web_page_read_as_spaces(tmp_path):
    (tmp_path / "demo.yaml").write_text(
        SCENARIO.decode().replace(": ", ":\xa0").replace("\n  ", "\n\xa0\xa0")
    )
    assert indoortwin.load_scenario(tmp_path / "demo.yaml").site == indoortwin.load_scenario("demo").site


@pytest.mark.parametrize(
    "fault",
    [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")],
    ids=["ctrl-c", "full disk"],
)
@pytest.mark.parametrize(
    "command",
    ["run demo --estimator ls --out out", "locate out/capture --estimator wls --out out/tracks/ls.csv"],
)
def test_an_interrupted_write_leaves_earlier_output_whole(cli, monkeypatch, command, fault):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def half_written(table, path, **options):
        Path(path).write_text("time_s,x")
        raise fault

    short = indoortwin.load_scenario("demo").model_copy(update={"duration_s": 5})
    indoortwin.run(short, "out", estimators=["ls"])
    before = contents()
    monkeypatch.setattr(pd.DataFrame, "to_csv", half_written)

    outcome = cli(*command.split())
    assert contents() == before
    if isinstance(fault, OSError):
        assert outcome.code == 2 and "No space left" in outcome.err and "staging" not in outcome.err
    else:
        assert outcome.code == 130
