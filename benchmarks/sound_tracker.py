"""`tracker` on ten seeds of audio from pyroomacoustics, and of the hybrid scenario.

python -m benchmarks.sound_tracker [WORD...] [--first-seed N]
"""

import argparse
from collections.abc import Iterator

import numpy as np
import pandas as pd

import indoortwin
from benchmarks.foreign_audio import Take
from validation.metrics import metrics

# What differs from a walk round a loop, with a fifth of the straight paths 26 dB down.
CASES = {
    "loop": {},
    "standing": {"walk": "stand"},
    "sudden turns": {"walk": "turns"},
    "swaying gait": {"walk": "gait"},
    "44.1 kHz": {"rate_hz": 44_100},
    "shadows of 2 s": {"shadow_frames": 4},
    "one anchor always shadowed": {"blocked": 1},
    "one anchor silent": {"silent": 1},
    "anchors surveyed to 3 cm": {"survey_error_m": 0.03},
    "phone 20 cm higher than said": {"height_m": 1.4},
}
COLUMNS = ["mean_m", "p95_m", "availability", "coverage95", "first_fix_s"]


def judged(track: pd.DataFrame, truth: pd.DataFrame) -> dict:
    return metrics(track, truth) | {"first_fix_s": track.dropna(subset="x_m")["time_s"].min()}


def foreign(name: str, seeds: range) -> Iterator[dict]:
    for seed in seeds:
        take = Take(seed, **CASES[name])
        audio, truth = take.audio(), take.truth()
        for walls in (False, True):
            for online in (False, True):
                track = indoortwin.locate(audio, indoortwin.Site(**take.site(walls)), online=online)
                yield judged(track, truth) | {"walls": walls, "online": online}


def hybrid(seeds: range) -> Iterator[dict]:
    """The fused track is also scored at just the epochs where each stream alone has a fix."""
    for seed in seeds:
        recording = indoortwin.simulate("hybrid", seed=seed).recording
        for online in (False, True):
            fused = indoortwin.locate(recording, online=online)
            yield judged(fused, recording.truth) | {"online": online, "track": "fused"}
            for use in ("ranges", "audio"):
                alone = indoortwin.locate(recording, online=online, use=use)
                there = fused[np.isin(fused["time_s"], alone.dropna(subset="x_m")["time_s"])]
                yield judged(alone, recording.truth) | {"online": online, "track": f"{use} alone"}
                yield judged(there, recording.truth) | {"online": online, "track": f"fused, at {use} fixes"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", metavar="WORD", help="cases whose name holds it")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + 10)
    for name in [*CASES, "hybrid"]:
        if any(word in name for word in arguments.words or [""]):
            table = pd.DataFrame(hybrid(seeds) if name == "hybrid" else foreign(name, seeds))
            groups = table.groupby(["online", "track" if name == "hybrid" else "walls"])
            means = groups[COLUMNS].mean().assign(worst_mean_m=groups["mean_m"].max())
            print(f"\n{name}\n{means.to_string(float_format='{:.3f}'.format)}", flush=True)


if __name__ == "__main__":
    main()
