"""Time each command on a small input and on ten times as much, with its peak memory.

python -m benchmarks.commands [WORD...]

Each is run twice in a new process. The first time includes start-up, as at the command line; the second is what
a call from Python costs. The building is made here, and nothing was tuned on it. Writes build/commands.csv.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import shapely
import yaml

JOBS = {
    "simulate, Wi-Fi": "simulate wifi.yaml --out wifi",
    "simulate, sound": "simulate sound.yaml --out sound",
    "run, Wi-Fi": "run wifi.yaml --out run",
    "run, sound": "run sound.yaml --out run-sound",
    "convert": "convert wifi --out ranges.csv",
    "locate, Wi-Fi": "locate ranges.csv --site wifi --out track.csv",
    "locate, Wi-Fi, online": "locate wifi --online --out online.csv",
    "locate, Wi-Fi, survey": "locate wifi --survey wifi/survey --out surveyed.csv",
    "locate, sound": "locate sound --out heard.csv",
    "arrivals": "arrivals sound --out arrivals.csv",
    "score, with report": "score track.csv wifi --out scored",
    "replay": "replay wifi --speed inf --out replayed.csv",
    "offsets": "offsets wifi --site wifi --out offsets.yaml",
    "train": "train wifi/survey --site wifi --out model.safetensors",
    "calibrate": "calibrate wifi --out calibrated.yaml",
    "sweep": "sweep sweep.yaml --out sweep-{run}",
    "signals": "signals sound --seconds {seconds} --out signals",
    "rir": "rir sound --source s0 {receivers} --out rir.sofa",
    "import": "import plan.geojson --units m --out imported.yaml",
    "plan": "plan wing.yaml --aps {aps} --out plan",
}
_TWICE = """
import json, sys, time
from indoortwin.cli import main
ends_s = []
for _ in range(2):
    try:
        main([word.replace("{run}", str(time.time_ns())) for word in sys.argv[1:]])
    except SystemExit as stop:
        assert not stop.code
    ends_s.append(time.time())
print(json.dumps(ends_s))
"""


def _floor(rooms: int) -> dict:
    """Pairs of classrooms along a corridor."""
    length_m, walls, doors = 7 * rooms, [], []
    for near_m, far_m in ((6, 0), (8.5, 15)):
        walls.append({"points": [[0, near_m], [length_m, near_m]]})
        walls += [{"points": [[x, near_m], [x, far_m]], "material": "brick"} for x in range(7, length_m, 7)]
        doors += [{"points": [[x + 1, near_m], [x + 2, near_m]]} for x in range(0, length_m, 7)]
    shell = {"points": [[0, 0], [length_m, 0], [length_m, 15], [0, 15], [0, 0]], "material": "concrete"}
    return {"walls": [shell, *walls], "openings": doors}


def _write_inputs(folder: Path, size: int) -> None:
    aps = [{"id": f"ap{n}", "position": [1.5 + 3.5 * n, (1, 14, 7)[n % 3], 2.7]} for n in range(8)]
    corners_m = [[0.5, 0.5, 2.5], [6.5, 0.6, 2.3], [6.4, 5.5, 2.6], [0.6, 5.4, 2.4]]
    anchors = [{"id": f"s{n}", "position": at, "offset_s": 0.11 * n} for n, at in enumerate(corners_m)]
    wing, walk_s = _floor(2 * size), 180 * size
    documents = {
        "wifi": {
            "site": {"floors": [_floor(4)], "access_points": aps},
            "duration_s": walk_s,
            "survey": {"duration_s": walk_s},
        },
        "sound": {
            "site": {"floors": [_floor(1)], "anchors": anchors},
            "walkers": [{"route": [[1.5, 1.5], [5.5, 2], [5, 4.5], [2, 4]], "loop": True}],
            "duration_s": 30 * size,
        },
        "sweep": {
            "scenario": "wifi.yaml",
            "set": {"duration_s": 60, "survey": None},
            "seeds": 2 * size,
            "vary": {"perturb.noise_m": [0, 1, 2]},
        },
        "wing": {"floors": [wing]},
    }
    for name, document in documents.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(document))
    lines = [shapely.geometry.mapping(shapely.LineString(wall["points"])) for wall in wing["walls"]]
    features = [{"type": "Feature", "properties": {"indoor": "wall"}, "geometry": line} for line in lines]
    (folder / "plan.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def _measure(job: str, folder: Path, size: int) -> dict[str, float]:
    receivers = " ".join(f"--receiver {1 + n % 5},{1 + n / (3 * size)},1.2" for n in range(10 * size))
    words = job.format(run="{run}", seconds=30 * size, aps=4 * size, receivers=receivers).split()
    started_s = time.time()
    with (folder / "messages").open("w") as messages:
        child = subprocess.Popen(
            [sys.executable, "-c", _TWICE, *words], cwd=folder, stdout=subprocess.PIPE, stderr=messages
        )
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise RuntimeError(f"{job}: {(folder / 'messages').read_text()}")
    first_s, second_s = json.loads(printed.splitlines()[-1])
    return {"command_s": first_s - started_s, "call_s": second_s - first_s, "peak_mb": usage.ru_maxrss / 1024}


def main(words: list[str]) -> None:
    # The first jobs make the inputs of the others.
    makers = ("simulate", "convert")
    jobs = {
        name: job
        for name, job in JOBS.items()
        if not words or any(word in name for word in (*words, *makers))
    }
    rows = []
    for size in (1, 10):
        with tempfile.TemporaryDirectory() as folder:
            _write_inputs(Path(folder), size)
            for name, job in jobs.items():
                if size == 1:
                    _measure(job, Path(folder), size)  # compiles
                rows.append({"job": name, "size": size, **_measure(job, Path(folder), size)})
                print(rows[-1], file=sys.stderr)
    table = pd.DataFrame(rows).round(2)
    Path("build").mkdir(exist_ok=True)
    table.to_csv("build/commands.csv", index=False)
    print(table.pivot(index="job", columns="size").loc[list(jobs)].to_string())


if __name__ == "__main__":
    main(sys.argv[1:])
