import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

ROOM = """
site:
  floors: [{walls: [{points: [[0, 0], [10, 0], [10, 8], [0, 8], [0, 0]]}]}]
  access_points:
    - {id: a, position: [1, 1, 2.5]}
    - {id: b, position: [9, 1, 2.5]}
    - {id: c, position: [9, 7, 2.5]}
    - {id: d, position: [1, 7, 2.5]}
    - {id: e, position: [5, 4, 2.5]}
duration_s: 10
walkers: [{route: [[2, 2], [8, 2], [8, 6]], loop: true}]
survey: {duration_s: 30, walker: {id: surveyor, route: [[2, 2], [8, 2], [8, 6]], loop: true}}
estimators: [ls, huber]
"""

MINE = """
import logging, os, threading, time
from pathlib import Path

import numpy as np

import indoortwin


class Probe(indoortwin.Estimator):
    '''Stands at one place, notes its calls in `diary`, and misbehaves as `does` says.'''

    def __init__(self, site, height_m, seed, diary=None, does="", table=None):
        super().__init__(site, height_m, seed)
        self.diary, self.does, self.table, self.walks = diary, does, table, 0
        self.lock = threading.Lock() if does == "hold a lock" else None

    def note(self, what):
        if self.diary:
            with open(Path(self.diary, "diary"), "a") as file:
                print(what, self.seed, os.getpid(), file=file)

    def fit(self, survey):
        self.note("fit")

    def locate(self, observations):
        from my_helper import X_M

        self.note("locate")
        self.walks += 1
        x_m = float(Path(self.table).read_text()) if self.table else X_M * self.walks
        if self.does == "raise":
            raise RuntimeError("out of ideas")
        if self.does == "warn":
            logging.getLogger("mine").warning("seed %d looks odd", self.seed)
        if self.does == "crash":
            os._exit(1)
        if self.does == "dawdle":  # and past a number of calls, wait for the test
            time.sleep(0.1)
            calls = Path(self.diary, "diary").read_text().count("locate")
            while any(calls > int(path.suffix[1:]) for path in Path(self.diary).glob("stop.*")):
                time.sleep(0.05)
        if self.does == "scribble":
            observations.ranges["range_m"] = 0.0
            x_m += np.random.random()
        if self.does == "read beside":
            x_m = float(Path(__file__).with_name("beside.txt").read_text())
        return indoortwin.track_table([1.0, 2.0], [[x_m, 2.0]] * 2, 1.2)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A user's folder, with a small scenario and an estimator of their own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    for name, text in {"room.yaml": ROOM, "mine.py": MINE, "my_helper.py": "X_M = 3.0\n"}.items():
        Path(name).write_text(text)
    yield tmp_path
    for module in ("mine", "my_helper"):
        sys.modules.pop(module, None)


@pytest.fixture(scope="session")
def scheduler(tmp_path_factory):
    """A scheduler and two workers, started as a user would, on loopback and far from the user's folder."""
    home = tmp_path_factory.mktemp("cluster")
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", str(home / "scheduler.json")]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(home)]
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *common],
            cwd=home,
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with Client(scheduler_file=str(home / "scheduler.json"), set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads((home / "scheduler.json").read_text())["address"]
    finally:
        for process in processes:
            process.kill()
            process.wait()
