"""Simulate, estimate and score."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from estimators.contract import Estimator
from estimators.registry import estimator_class
from hardware.capture import refuse_to_replace_real
from scenarios.locate import estimate, height_for, prepare
from scenarios.scenario import Entrant, Scenario, check_distinct, file_stem, load_scenario
from scenarios.simulate import Simulation, simulate
from twin.io.files import PathLike, staged_folder, write_text
from twin.io.tables import write_table
from twin.jit import working_time_s
from twin.progress import steps
from validation.metrics import metrics
from validation.track_files import write_track

Choice = str | Entrant | type[Estimator]


@dataclass(frozen=True)
class Run:
    simulation: Simulation
    tracks: dict[str, pd.DataFrame]
    metrics: pd.DataFrame

    def report(self) -> str:
        """The self-contained HTML page."""
        from scenarios.run_report import run_report  # matplotlib is slow to import

        return run_report(self.simulation, self.tracks, self.metrics)

    def save(self, out: PathLike) -> None:
        refuse_to_replace_real(Path(out, "capture"))
        with staged_folder(out) as folder:
            self.simulation.write(folder / "capture")
            for name, track in self.tracks.items():
                write_track(track, folder / "tracks" / f"{file_stem(name)}.csv")
            write_table(self.metrics, folder / "metrics.csv")
            write_text(folder / "report.html", self.report())


def entrants_for(
    known: Sequence[Entrant], choices: Sequence[Choice]
) -> list[tuple[Entrant, type[Estimator]]]:
    """A name that the scenario lists, such as tracker-online, runs as it is listed there."""
    listed = {entrant.title: entrant for entrant in known}
    entrants = []
    for choice in [choices] if isinstance(choices, str) else choices or known:
        if isinstance(choice, type):
            entrants.append((Entrant(name=choice.__name__), choice))
        else:
            entrant = listed.get(choice) or Entrant(name=choice or "?") if isinstance(choice, str) else choice
            entrants.append((entrant, estimator_class(entrant.name)))
    check_distinct("estimator", [entrant.title for entrant, _ in entrants])
    return entrants


def run(
    scenario: PathLike | Scenario,
    out: PathLike | None = None,
    *,
    seed: int | None = None,
    estimators: Sequence[Choice] = (),
) -> Run:
    """Judge estimators on a scenario; by default, those that it lists. With `out`, write the results there."""
    entrants = entrants_for(load_scenario(scenario).estimators, estimators)
    simulation = simulate(scenario, seed=seed)
    recording, tracks, rows = simulation.recording, {}, []
    for entrant, kind in steps(entrants, "Estimating"):
        started_s = working_time_s()
        survey = simulation.survey if entrant.survey else []
        estimator = prepare(
            kind, simulation.site, height_for(recording, None), simulation.seed, survey, **entrant.options
        )
        tracks[entrant.title] = track = estimate(estimator, recording, entrant.online)
        rows.append(metrics(track, recording.truth, entrant.title, working_time_s() - started_s))
    result = Run(simulation, tracks, pd.DataFrame(rows))
    if out is not None:
        result.save(out)
    return result
