"""A scenario's recordings."""

from dataclasses import dataclass
from pathlib import Path

from hardware.capture import refuse_to_replace_real, write_capture
from scenarios.scenario import Scenario, file_stem, load_scenario
from twin.errors import InputError
from twin.io.files import PathLike, staged_folder
from twin.recording import Recording
from twin.site import Site
from twin.world.visit import simulate_visit


@dataclass(frozen=True)
class Simulation:
    scenario: Scenario
    seed: int
    site: Site  # the floor that was simulated, as planned
    terminals: dict[str, Recording]  # by walker
    survey: list[Recording]

    @property
    def recording(self) -> Recording:
        """The first terminal's, which is the one that is scored."""
        return next(iter(self.terminals.values()))

    def write(self, folder: Path) -> None:
        """The first terminal's capture, with the others' and the survey's as captures inside it."""
        others = list(self.terminals.items())[1:]
        captures = {folder: self.recording} | {
            folder / "terminals" / file_stem(name): each for name, each in others
        }
        if self.survey:
            captures[folder / "survey"] = self.survey[0]
        for path, recording in captures.items():
            write_capture(recording, path, self.scenario.name, self.seed)


def simulate(
    scenario: PathLike | Scenario, out: PathLike | None = None, *, seed: int | None = None
) -> Simulation:
    """Simulate a scenario, and with `out` write its capture there."""
    if out is not None:
        refuse_to_replace_real(out)
    source = scenario.name if isinstance(scenario, Scenario) else scenario
    scenario = load_scenario(scenario)
    seed = scenario.seed if seed is None else seed
    site, reality, survey = scenario.site.on_floor(scenario.floor), scenario.reality, scenario.survey
    try:
        terminals = simulate_visit(site, reality, scenario.walkers, scenario.duration_s, seed)
        surveyed = (
            simulate_visit(site, reality, [survey.walker], survey.duration_s, seed, "survey")
            if survey
            else {}
        )
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    simulation = Simulation(scenario, seed, site, terminals, list(surveyed.values()))
    if out is not None:
        with staged_folder(out) as folder:
            simulation.write(folder)
    return simulation
