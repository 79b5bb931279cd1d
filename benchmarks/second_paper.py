"""Accuracy on ten seeds of the second paper's four scenarios, beside its figures.

python -m benchmarks.second_paper [NAME...] [--only WORD] [--first-seed N] [--no-cameras]

A NAME is an estimator that the scenarios list, or a variant: peak-empty, mapse-plan, mapse-direct, mapse-strongest.
"""

import argparse
from collections.abc import Iterator

import pandas as pd

from estimators.acoustic.estimator import AcousticEstimator
from scenarios.ablation import follow, without_cameras
from scenarios.locate import estimate, prepare
from scenarios.scenario import Entrant, Scenario, load_scenario
from scenarios.simulate import simulate
from validation.metrics import metrics

SCENARIOS = [f"paper-{room}-{motion}" for room in ("office", "corridor") for motion in ("static", "walk")]
EMPTY = "peak-empty"  # M0 as the paper measured it, with nobody else in the room
# The paper's own choice of peak, with the best settings that we found for it.
STRONGEST = {"peak": "strongest", "window": 1.2, "bias": -8, "range_std_m": 0.2, "agility_m2_s3": 0.3}
VARIANTS = [
    Entrant(name="peak", label=EMPTY),
    Entrant(name="mapse", label="mapse-plan", options={"cameras": False}),
    Entrant(name="mapse", label="mapse-direct", options={"paths": 1}),
    Entrant(name="mapse", label="mapse-strongest", options=STRONGEST),
]
COLUMNS = ["paper_mean_m", "mean_m", "rmse_m", "p50_m", "p95_m", "availability", "coverage95"]
COLUMNS += ["range_mean_m", "range_rmse_m"]


def judge(scenario: Scenario, seed: int, entrants: list[Entrant]) -> Iterator[dict]:
    occupied = simulate(scenario, seed=seed).recording
    for entrant in entrants:
        recording, published = occupied, scenario.published.get(entrant.title, {})
        if entrant.name == "peak":
            published = {}
        if entrant.title == EMPTY:
            recording = simulate(without_cameras(scenario, people=0), seed=seed).recording
            published = scenario.published.get("peak", {})
        estimator = prepare(entrant.name, recording.site, recording.height_m, seed, [], **entrant.options)
        if isinstance(estimator, AcousticEstimator):
            row = follow(estimator, recording).figures
        else:
            row = metrics(estimate(estimator, recording, entrant.online), recording.truth)
        yield row | {"estimator": entrant.title, "paper_mean_m": published.get("mean_m", float("nan"))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--only", default="", metavar="WORD", help="scenarios whose name holds it")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--no-cameras", action="store_true", help="quicker, and with the same audio")
    arguments = parser.parse_args()
    for scenario in (load_scenario(name) for name in SCENARIOS if arguments.only in name):
        listed = {entrant.title: entrant for entrant in (*scenario.estimators, *VARIANTS)}
        if unknown := set(arguments.names) - set(listed):
            parser.error(f"unknown {', '.join(unknown)}: choose from {', '.join(listed)}")
        entrants = [listed[name] for name in arguments.names or listed]
        world = without_cameras(scenario) if arguments.no_cameras else scenario
        seeds = range(arguments.first_seed, arguments.first_seed + 10)
        table = pd.DataFrame([row for seed in seeds for row in judge(world, seed, entrants)])
        means = table.groupby("estimator", sort=False).mean().reindex(columns=COLUMNS)
        print(f"\n{scenario.name}\n{means.to_string(float_format='{:.3f}'.format, na_rep='-')}", flush=True)


if __name__ == "__main__":
    main()
