"""How large a sweep is and how long it would take, from timing one of each step in this process."""

import logging
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from scenarios.sweeps.plan import Plan
from scenarios.sweeps.store import Store
from scenarios.sweeps.work import Bench, Failed, Setup, attempt
from twin.jit import working_time_s
from twin.progress import on_progress, steps

_START_AND_REPORT_S = 8.0
_REPEAT_UNDER_S = 20.0


@dataclass(frozen=True)
class Forecast:
    cells: int
    pending: int
    simulations: int
    trainings: int
    workers: int
    seconds: float
    problems: dict[str, str]  # estimator: why its trial cell failed

    def __str__(self) -> str:
        size, unit = next(
            (size, unit)
            for size, unit in ((3600, "h"), (60, "min"), (1, "s"))
            if size == 1 or self.seconds > 2 * size
        )
        lines = [
            f"{self.cells:,} cells: {self.cells - self.pending:,} finished and {self.pending:,} to run, "
            f"which share {self.simulations:,} simulations and {self.trainings:,} trainings.",
            f"About {self.seconds / size:,.0f} {unit} on {self.workers} worker{'s' * (self.workers > 1)}.",
        ]
        return "\n".join(
            [*lines, *(f"A trial of {name} failed: {cause}" for name, cause in self.problems.items())]
        )


def _timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Leaves out what only a first call pays: compiling, and unless it is slow its imports and caches too."""
    for _ in range(2):
        started_s = working_time_s()
        with on_progress(None):
            result = attempt(work, *arguments)
        seconds = working_time_s() - started_s
        if seconds > _REPEAT_UNDER_S:
            break
    return result, seconds


def forecast(plan: Plan, store: Store, workers: int) -> Forecast:
    walks = surveys = 0
    cells: Counter[str] = Counter()
    trainings: Counter[str] = Counter()
    trials: dict[str, list[Setup]] = {}
    for _, setups in store.pending(failed_too=True):
        walks += len({setup.walk_key for setup in setups})
        surveys += len({setup.survey_key for setup in setups} - {""})
        cells.update(setup.entrant.title for setup in setups)
        trainings.update(
            {each.training_key: each.entrant.title for each in setups if each.training_key}.values()
        )
    for setup in plan.setups:
        trials.setdefault(setup.entrant.title, []).append(setup)
    seconds, problems, seed = 0.0, {}, plan.spec.first_seed
    made: dict[str, tuple[Any, float]] = {"": ([], 0.0)}
    walk_s, survey_s = list[float](), list[float]()
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), ExitStack() as undo:
        logging.disable(logging.WARNING)  # of trial cells, whose results nobody sees
        undo.callback(logging.disable, logging.NOTSET)
        bench = Bench(plan.kit, Path(folder))
        for title in steps(cells, "Timing a cell of each estimator"):
            setup = trials[title][len(trials[title]) // 2]
            source = plan.source_of(setup)
            for key, step, times_s in (
                (setup.walk_key, bench.walk, walk_s),
                (setup.survey_key, bench.survey, survey_s),
            ):
                if key not in made:
                    made[key] = _timed(step, source, seed)
                    times_s.append(made[key][1])
            walk, survey = made[setup.walk_key][0], made[setup.survey_key][0]
            trained, train_s = (
                _timed(bench.train, setup, source, seed, survey) if setup.survey_key else (None, 0)
            )
            result, cell_s = _timed(bench.judge, setup, source, seed, walk, survey, trained)
            seconds += trainings[title] * train_s + cells[title] * cell_s
            if isinstance(result, Failed):
                problems[title] = result.cause
    seconds += sum(
        count * sum(times_s) / len(times_s)
        for count, times_s in ((walks, walk_s), (surveys, survey_s))
        if times_s
    )
    return Forecast(
        len(plan.setups) * plan.spec.seeds,
        cells.total(),
        0 if plan.spec.recordings else walks + surveys,
        trainings.total(),
        workers,
        _START_AND_REPORT_S + seconds / workers,
        problems,
    )
