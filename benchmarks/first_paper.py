"""Accuracy on ten seeds of paper-ftm and on the public recordings.

python -m benchmarks.first_paper [NAME...] [--only WORD] [--first-seed N] [--singly]

A NAME is an estimator, a label that paper-ftm lists, or either with -online. INDOORTWIN_DATA is the folder that
holds the public recordings (docs/data.md). Intel's Office1 and Yu's lap 313 are scored; the other walks and laps,
and seeds from 1000 up, are for tuning. Feng's test scans are shuffled and ten minutes apart, in one input. With
--singly each is an input of its own, so that not even an offset can be learned from the others.
"""

import argparse
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators.ftm.radio_map import regions_at
from estimators.registry import estimator_class
from scenarios.inputs import load_recording
from scenarios.locate import estimate, height_for, prepare
from scenarios.scenario import Entrant, load_scenario
from scenarios.simulate import simulate
from twin.observations import Observations
from twin.recording import Recording
from validation.metrics import metrics
from validation.ranking import rank_methods
from validation.states import match_states

DATA = Path(os.environ.get("INDOORTWIN_DATA", Path(__file__).parents[2] / "shared" / "data"))
COLUMNS = ["availability", "mean_m", "rmse_m", "p50_m", "p90_m", "coverage95", "state_accuracy"]


class Trial(NamedTuple):
    """Trials of one name are averaged."""

    name: str
    recording: Recording
    survey: list[Recording]
    seed: int = 0
    singly: bool = False


def shuffled(recording: Recording) -> Recording:
    """The scans in a random order, so that none can lean on its neighbour."""
    truth, ranges = recording.truth, recording.observations.ranges
    moved = dict(zip(truth["time_s"], np.random.default_rng(0).permutation(truth["time_s"]), strict=True))
    ranges, truth = (
        table.assign(time_s=table["time_s"].map(moved)).sort_values(
            "time_s", kind="stable", ignore_index=True
        )
        for table in (ranges, truth)
    )
    return replace(recording, observations=Observations(ranges=ranges), truth=truth)


def simulated_trials(first_seed: int) -> Iterator[Trial]:
    for seed in range(first_seed, first_seed + 10):
        simulation = simulate("paper-ftm", seed=seed)
        yield Trial("paper-ftm", simulation.recording, simulation.survey, seed)


def real_trials(singly: bool) -> Iterator[Trial]:
    walk, *others = (load_recording(DATA / "intel-office" / f"Office{n}_80MHz.csv") for n in (1, 2, 3))
    yield Trial("intel, no survey", walk, [])
    yield Trial("intel, survey", walk, others)
    for room in ("lecture_theatre", "corridor"):
        test, train = (
            load_recording(DATA / "feng-grid" / f"database_{room}_{n}.csv") for n in ("test", "train")
        )
        yield Trial(f"feng {room}, survey", shuffled(test), [train], singly=singly)
    *laps, lap = (load_recording(DATA / "yu-canteen" / f"{n}13.csv") for n in (1, 2, 3))
    yield Trial("yu, no survey", lap, [])
    yield Trial("yu, survey", lap, laps)


def inputs(trial: Trial) -> list[Recording]:
    if not trial.singly:
        return [trial.recording]
    scans = trial.recording.observations.ranges.groupby("time_s")
    return [replace(trial.recording, observations=Observations(ranges=scan)) for _, scan in scans]


def judge(trial: Trial, entrant: Entrant) -> dict:
    recording = trial.recording
    estimator = prepare(
        entrant.name, recording.site, height_for(recording, None), trial.seed, trial.survey, **entrant.options
    )
    track = pd.concat(
        [estimate(estimator, each, entrant.online) for each in inputs(trial)], ignore_index=True
    )
    row = metrics(track, recording.truth, entrant.title) | {"trial": trial.name, "seed": trial.seed}
    if "state" in track and "region" in recording.truth:
        region = regions_at(recording.truth, track["time_s"].to_numpy())
        row["state_accuracy"] = match_states(track["state"], region).accuracy
    return row


def entrants(names: list[str]) -> list[Entrant]:
    listed = {entrant.title: entrant for entrant in load_scenario("paper-ftm").estimators}
    listed["clusters"] = Entrant(name="semantic", label="clusters", options={"labels": False})
    return [
        listed.get(name) or Entrant(name=name.removesuffix("-online"), online=name.endswith("-online"))
        for name in names or listed
    ]


def summary(table: pd.DataFrame) -> str:
    """Means over the seeds, and ranks by RMSE where there are several seeds and estimators."""
    means = table.groupby("estimator", sort=False).mean(numeric_only=True).reindex(columns=COLUMNS)
    scores, test = table.pivot(index="seed", columns="estimator", values="rmse_m"), ""
    if min(scores.shape) > 1:
        ranking = rank_methods(scores)
        means["mean_rank"] = ranking.mean_ranks
        test = (
            f"\nFriedman: chi-square {ranking.statistic:.1f}, p = {ranking.p_value:.2g}. "
            f"Nemenyi: critical difference {ranking.critical_difference:.2f}"
        )
    return means.dropna(axis=1, how="all").to_string(float_format="{:.3f}".format, na_rep="-") + test


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--only", choices=["paper-ftm", "real", "intel", "feng", "yu"])
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--singly", action="store_true")
    arguments = parser.parse_args()
    only, chosen = arguments.only, entrants(arguments.names)
    trials = list(simulated_trials(arguments.first_seed)) if only in (None, "paper-ftm") else []
    if only != "paper-ftm":
        trials += [
            trial
            for trial in real_trials(arguments.singly)
            if only in (None, "real") or trial.name.startswith(only)
        ]
    rows = [
        judge(trial, entrant)
        for trial in trials
        for entrant in chosen
        if trial.survey or not estimator_class(entrant.name).needs_survey
    ]
    for name, table in pd.DataFrame(rows).groupby("trial", sort=False):
        print(f"\n{name}\n{summary(table)}")


if __name__ == "__main__":
    main()
