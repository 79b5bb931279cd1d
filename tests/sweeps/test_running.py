import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client

import indoortwin
from indoortwin import InputError

TIMINGS = ["seconds", "train_seconds"]
NOISE = {"perturb.noise_m": [0, 0.5, 1]}


def probe(label="probe", **options):
    return {"name": "mine:Probe", "label": label, "options": options}


def diary(what):
    lines = Path("diary").read_text().splitlines() if Path("diary").exists() else []
    return [line.split()[1:] for line in lines if line.startswith(what)]


@pytest.fixture
def sweep(folder, scheduler):
    def run(out="out", **spec):
        source = {} if "recordings" in spec else {"scenario": "room.yaml"}
        return indoortwin.sweep(source | {"seeds": 2} | spec, out, scheduler=scheduler, report=False)

    return run


def test_results_are_those_of_run_wherever_they_are_computed(sweep):
    spec = {
        "scenario": "room.yaml",
        "seeds": 2,
        "estimators": [probe(does="scribble"), "ls", "particle"],
        "vary": NOISE | {"walkers[0].speed_m_s": [1.0, 0.5]},
    }
    remote = sweep(**spec).results
    local = indoortwin.sweep(spec, "one", workers=1, report=False).results
    pd.testing.assert_frame_equal(local.drop(columns=TIMINGS), remote.drop(columns=TIMINGS))
    assert len(remote) == 36 and (remote["status"] == "ok").all()
    clean = remote.query(
        "`perturb.noise_m` == 0 and `walkers[0].speed_m_s` == 1 and seed == 1 and estimator != 'probe'"
    )
    expected = indoortwin.run("room.yaml", seed=1, estimators=["ls", "particle"]).metrics
    assert clean["rmse_m"].tolist() == expected["rmse_m"].tolist()
    saved = pd.read_parquet("out/results.parquet")
    pd.testing.assert_frame_equal(saved, remote)
    assert saved.attrs["format"] == 1 and json.loads(saved.attrs["scenario"])["duration_s"] == 10


def test_training_is_shared_and_no_cell_sees_another(sweep, folder):
    vary = NOISE | {"walkers.*.pause_s": [1, 2]}
    estimators = [probe(diary=str(folder)), probe("locked", does="hold a lock")]
    results = sweep(estimators=estimators, vary=vary).results
    assert Counter(seed for seed, _ in diary("fit")) == {"0": 1, "1": 1} and len(diary("locate")) == 12
    assert (results["status"] == "ok").all() and (results.groupby("seed")["mean_m"].nunique() == 1).all()


def test_only_what_is_new_or_changed_is_computed(sweep):
    Path("table.txt").write_text("4")
    Path("beside.txt").write_text("5")
    estimators = ["ls", probe(), probe("table", table="table.txt"), probe("beside", does="read beside")]
    spec = {"estimators": estimators, "files": ["beside.txt"], "seeds": 1}

    def errors_m(computed, **changes):
        swept = sweep(**spec | changes)
        assert swept.computed == computed and (swept.results["status"] == "ok").all()
        return swept.results.groupby("estimator")["mean_m"].first()

    first = errors_m(4)
    assert errors_m(0).equals(first)
    errors_m(4, seeds=2)
    errors_m(8, vary=NOISE)
    for name, text, computed, changed in [
        ("table.txt", "6", 1, ["table"]),
        ("my_helper.py", "X_M = 7.0", 3, ["probe"]),
        ("beside.txt", "8", 3, ["beside"]),
        ("room.yaml", Path("room.yaml").read_text() + "description: a remark", 0, []),
        ("room.yaml", Path("room.yaml").read_text() + "reality: {common_offset_m: 2}", 4, ["ls"]),
    ]:
        Path(name).write_text(text)
        now = errors_m(computed)
        assert now.index[now != first].tolist() == changed
        first = now


def test_a_class_from_a_script_reaches_the_workers(folder, scheduler):
    def standing_at(x_m):
        class Still(indoortwin.Estimator):
            def update(self, scan):
                return indoortwin.Fix(scan.time_s, x_m, 2)

        return Still

    spec = {"scenario": "room.yaml", "seeds": 1}
    runs = [
        indoortwin.sweep(spec, "out", estimators=[standing_at(x_m)], scheduler=scheduler, report=False)
        for x_m in (100, 100, 200)
    ]
    assert [run.computed for run in runs] == [1, 0, 1]
    assert runs[2].results["mean_m"][0] - runs[0].results["mean_m"][0] == pytest.approx(100, abs=0.1)


def test_recordings_are_perturbed_and_known_by_content(sweep):
    indoortwin.simulate("room.yaml", "walk")
    indoortwin.convert("walk", "walk.csv")
    recording = {"input": "walk.csv", "site": "walk/site.yaml", "survey": "walk/survey"}
    spec = {"recordings": [recording], "estimators": ["ls", "particle"], "vary": {"perturb.dead_aps": [0, 3]}}
    results = sweep(**spec).results.query("estimator == 'ls'")
    expected = indoortwin.score(
        indoortwin.locate("walk.csv", "walk", estimator="ls", survey="walk/survey"), "walk.csv"
    )
    assert results["mean_m"].iloc[0] == pytest.approx(expected["mean_m"][0])
    assert results["availability"].tolist()[2:] == [0, 0] and set(results["recording"]) == {"walk.csv"}
    assert sweep(**spec).computed == 0
    pd.read_csv("walk.csv").eval("range_m = range_m + 1").to_csv("walk.csv", index=False)
    assert sweep(**spec).computed == 8


def test_a_failure_is_recorded_and_tried_again(sweep, caplog):
    spec = {"estimators": [probe(does="raise"), "ls"], "vary": {"walkers.0.route.0": [[2, 2], [50, 2]]}}
    results = sweep(**spec).results
    assert results["status"].tolist() == ["failed"] * 2 + ["ok"] * 2 + ["failed"] * 4
    assert results["error"][0].startswith("RuntimeError: out of ideas (mine.py, line")
    assert "50" in results["error"][7] and "probe failed in 4 cells" in caplog.text
    assert sweep(**spec).computed == 6
    with pytest.raises(InputError, match=r"every cell failed.*out of ideas"):
        sweep(estimators=[probe(does="raise")])


def test_a_warning_stays_with_its_cell(sweep, caplog):
    results = sweep(estimators=[probe(does="warn"), "ls"]).results
    assert results["warning"].tolist() == ["seed 0 looks odd", "seed 1 looks odd", "", ""]
    assert "2 cells gave warnings" in caplog.text


def test_a_cell_that_kills_its_worker_fails_alone(folder):
    spec = {"scenario": "room.yaml", "seeds": 1, "estimators": ["ls", probe(does="crash"), probe("sound")]}
    results = indoortwin.sweep(spec, "out", workers=2, report=False).results
    assert results["status"].tolist() == ["ok", "failed", "ok"] and "worker died" in results["error"][1]


def test_killing_a_worker_and_then_the_script_loses_nothing(sweep, folder):
    spec = {
        "scenario": "room.yaml",
        "seeds": 2,
        "estimators": [probe(diary=str(folder), does="dawdle")],
        "vary": {"perturb.noise_m": {"min": 0, "max": 1, "steps": 20}},
    }
    # With no __main__ guard, as scripts are really written.
    Path("script.py").write_text(
        "import indoortwin\n"
        "with indoortwin.on_progress(lambda stage, done, total: print(done, flush=True)):\n"
        f"    indoortwin.sweep({spec}, 'out', workers=2)\n"
    )
    Path("stop.8").touch()
    with subprocess.Popen([sys.executable, "script.py"], stdout=subprocess.PIPE, text=True) as script:
        try:
            next(line for line in script.stdout if int(line) == 3)
            family = psutil.Process(script.pid).children(recursive=True)
            listening = [
                each.laddr.ip
                for process in (psutil.Process(script.pid), *family)
                for each in process.net_connections()
                if each.status == "LISTEN"
            ]
            with pytest.raises(InputError, match="another sweep is writing"):
                sweep(**spec)
            os.kill(int(diary("locate")[0][1]), signal.SIGKILL)
            Path("stop.8").rename("stop.32")
            next(line for line in script.stdout if int(line) == 20)
            family = psutil.Process(script.pid).children(recursive=True)
        finally:
            script.kill()
    assert set(listening) == {"127.0.0.1"}
    deadline_s = time.monotonic() + 20
    while any(each.is_running() and each.status() != "zombie" for each in family):
        assert time.monotonic() < deadline_s, "workers outlived the script"
        time.sleep(0.1)
    assert set(pd.read_parquet("out/results.parquet")["status"]) <= {"ok"}
    Path("stop.32").unlink()
    resumed = sweep(**spec)
    assert 0 < resumed.computed <= 20 and resumed.results["status"].tolist() == ["ok"] * 40
    fresh = sweep("fresh", **spec | {"estimators": [probe()]})
    assert np.array_equal(resumed.results["mean_m"], fresh.results["mean_m"])


def test_a_cluster_is_left_as_it_was_found(sweep, scheduler):
    sweep(estimators=[probe()])
    with Client(scheduler, set_as_default=False) as client:
        left = client.run(
            lambda dask_worker: [
                *dask_worker.plugins,
                *(path.name for path in Path(dask_worker.local_directory).iterdir()),
            ]
        )
    assert not [name for names in left.values() for name in names if name.startswith(("indoortwin", "kit"))]


def test_workers_of_another_version_are_refused(sweep, monkeypatch):
    monkeypatch.setattr("scenarios.sweeps.tasks.our_code_digest", lambda: "another")
    with pytest.raises(InputError, match="another version of indoortwin"):
        sweep()


def test_a_scheduler_that_does_not_answer(cli, folder, monkeypatch):
    monkeypatch.setattr("scenarios.sweeps.cluster._CONNECT_S", 0.3)
    Path("sweep.yaml").write_text("scenario: room.yaml")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        outcome = cli(
            "sweep", "sweep.yaml", "--out", "out", "--scheduler", f"127.0.0.1:{deaf.getsockname()[1]}"
        )
    assert outcome.code == 2 and "no dask scheduler answers" in outcome.err


def test_the_command_writes_a_report_and_a_dry_run_writes_nothing(cli, folder, scheduler):
    Path("sweep.yaml").write_text("""
scenario: room.yaml
estimators: [ls, {name: huber, label: "=<b>50% & $x$"}]
seeds: 3
vary:
  perturb.noise_m: {values: [0, 1], published: {ls: {mean_m: {1: 0.77}}}}
  walkers.0.device: [phone-80, esp32-40]
""")
    dry = cli("sweep", "sweep.yaml", "--out", "out", "--dry-run", "--workers", 3)
    assert "24 cells: 0 finished and 24 to run, which share 9 simulations" in dry.out
    assert "on 3 workers" in dry.out and not Path("out").exists()
    assert cli("sweep", "sweep.yaml", "--out", "out", "--scheduler", scheduler).code == 0
    assert (
        "24 finished and 8 to run"
        in cli("sweep", "sweep.yaml", "--out", "out", "--dry-run", "--seeds", 4).out
    )
    page = Path("out/report.html").read_text()
    assert "Friedman" in page and "0.77" in page and "<b>" not in page
    assert Counter(path.suffix for path in Path("out/figures").glob("[!.]*")) == {".svg": 4, ".pdf": 4}
    assert r"=\textless{}b\textgreater{}50\% \& \$x\$" in Path("out/tables/overview.tex").read_text()
    assert "'=<b>" in Path("out/tables/overview.csv").read_text()
    curve = pd.read_csv("out/tables/noise_m_and_device-perturb.noise_m.csv").iloc[1]
    cells = pd.read_parquet("out/results.parquet").query("estimator == 'ls' and `perturb.noise_m` == 1")
    assert curve["mean_m"] == pytest.approx(cells["mean_m"].mean()) and curve["blocks"] == 3
    assert cli("sweep", "sweep.yaml", "--out", "out", "--seeds", 1, "--no-report").code == 0
    assert not Path("out/report.html").exists() and not list(Path("out/figures").glob("*.svg"))
