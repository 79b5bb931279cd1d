"""Run `cases()` of every speed_*.py here, or of those named, and write build/bench.csv."""

import importlib
import sys
from pathlib import Path

import pandas as pd

names = sys.argv[1:] or [
    path.stem.removeprefix("speed_") for path in sorted(Path(__file__).parent.glob("speed_*.py"))
]
table = pd.DataFrame(
    [case for name in names for case in importlib.import_module(f"benchmarks.speed_{name}").cases()]
)
table.insert(4, "ratio", table["peer_s"] / table["ours_s"])
Path("build").mkdir(exist_ok=True)
table.to_csv("build/bench.csv", index=False, float_format="%.4g")
print(table.to_string(index=False, float_format="{:.4g}".format))
