"""A sweep of 1,000 small cells: two workers against one, and one against a plain loop.

Both are timed on workers that are already running. `python -m benchmarks.speed_sweeps` prints what starting them
adds, and the driver's memory through 10,000 cells.
"""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.timing import Case, in_turn_s
from scenarios.locate import estimate, prepare
from scenarios.scenario import load_scenario
from scenarios.simulate import simulate
from scenarios.sweeps.cluster import local_cluster
from scenarios.sweeps.perturb import Perturbation
from scenarios.sweeps.sweep import sweep
from twin.progress import on_progress
from validation.metrics import metrics

ESTIMATORS = ["ls", "huber"]
NOISES_M = [step / 10 for step in range(25)]
SEEDS = 20


def sweep_s(seeds: int, **where: object) -> float:
    spec = {"scenario": "demo", "estimators": ESTIMATORS, "vary": {"perturb.noise_m": NOISES_M}}
    with tempfile.TemporaryDirectory() as out:
        started_s = time.perf_counter()
        sweep(spec, out, seeds=seeds, report=False, **where)
        return time.perf_counter() - started_s


def plain_loop_s(seeds: int) -> float:
    """The same cells, with each simulation shared as the sweep shares it, and nothing written."""
    started_s, scenario = time.perf_counter(), load_scenario("demo")
    for seed in range(seeds):
        simulation = simulate(scenario, seed=seed)
        site, walk = simulation.site, simulation.recording
        for noise_m in NOISES_M:
            noisy = replace(
                walk, observations=Perturbation(noise_m=noise_m).walk(walk.observations, site, seed)
            )
            for name in ESTIMATORS:
                metrics(estimate(prepare(name, site, walk.height_m, seed, []), noisy), walk.truth)
    return time.perf_counter() - started_s


def cases() -> Iterator[Case]:
    with threadpool_limits(1), local_cluster(1) as one, local_cluster(2) as two:
        loop_s, one_s, two_s = in_turn_s(
            lambda: plain_loop_s(SEEDS),
            lambda: sweep_s(SEEDS, scheduler=one.scheduler_address),
            lambda: sweep_s(SEEDS, scheduler=two.scheduler_address),
            rounds=3,
        )
    yield Case("sweep of 1,000 small cells, one running worker", one_s, "a plain loop", loop_s, 1 / 1.1)
    yield Case("sweep of 1,000 small cells, two running workers", two_s, "one worker", one_s, 1.7)


def main() -> None:
    for workers in (1, 2):
        print(
            f"1,000 cells on {workers} local workers, with their start: {sweep_s(SEEDS, workers=workers):.1f} s"
        )

    def show_memory(stage: str, done: int, total: int | None) -> None:
        if stage == "Sweeping" and done and done % 1000 == 0:
            print(f"{done:>6,} cells: the driver holds {psutil.Process().memory_info().rss / 1e6:.0f} MB")

    with on_progress(show_memory):
        sweep_s(10 * SEEDS)


if __name__ == "__main__":
    main()
