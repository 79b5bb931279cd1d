"""What a worker does: simulate, train, and judge one cell."""

import contextlib
import copy
import pickle
import random
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from estimators.contract import Estimator
from scenarios.locate import estimate, height_for, prepare
from scenarios.scenario import Entrant, Scenario
from scenarios.simulate import simulate
from scenarios.sweeps.perturb import Perturbation
from twin.audio import Audio
from twin.errors import InputError
from twin.jit import working_time_s
from twin.recording import Recording
from twin.site import Site
from twin.world.visit import simulate_visit
from validation.metrics import metrics


@dataclass(frozen=True)
class Failed:
    """Stands in for a result, so that only the cells that needed it fail."""

    cause: str


class Trained(NamedTuple):
    pickled: bytes | None  # each cell unpickles its own, so none sees what another left in it
    seconds: float


class Loaded(NamedTuple):
    """A recording from files. Its `site` is one floor, and its height is known."""

    name: str
    walk: Recording
    survey: list[Recording]


Source = Scenario | int  # the number is a place in the kit's recordings


class Setup(NamedTuple):
    """All that decides a cell but its seed and its source. Setups with one key give one result."""

    key: str
    entrant: Entrant
    option_files: dict[str, str]  # option: the name of its file in the kit
    perturbation: Perturbation
    # Setups with the same one of these keys share that work. Without a survey, the last two are empty.
    walk_key: str
    survey_key: str
    training_key: str


@dataclass
class Kit:
    """What every worker is sent once, so that none needs the driver's disk."""

    classes: dict[str, bytes] = field(default_factory=dict)  # pickled, by the estimator's name
    sources: dict[str, bytes] = field(default_factory=dict)  # a user's modules, and the files beside them
    option_files: dict[str, bytes] = field(default_factory=dict)
    recordings: list[Loaded] = field(default_factory=list)


def attempt[Value](work: Callable[..., Value], *arguments: Any) -> Value | Failed:
    """The result, or why there is none. An argument that has failed passes its cause on."""
    for argument in arguments:
        if isinstance(argument, Failed):
            return argument
    try:
        return work(*arguments)
    except InputError as error:
        return Failed(str(error)[:1000])
    except (Exception, SystemExit) as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Failed(
            f"{type(error).__name__}: {str(error)[:1000]} ({Path(place.filename).name}, line {place.lineno})"
        )


def portable(recording: Recording) -> Recording:
    """With its audio in memory, since an open file cannot move between workers."""
    audio = recording.observations.audio
    if audio is None:
        return recording
    samples = np.array(audio.read(0, audio.length))
    samples.flags.writeable = False
    held = replace(Audio.of(samples, audio.rate_hz, audio.start_s), source=audio.source)
    return replace(recording, observations=replace(recording.observations, audio=held))


def _seed_globals(seed: int) -> None:
    """For a user's estimator that draws from them."""
    random.seed(seed)
    np.random.seed(seed)


class Bench:
    """A kit, with its files unpacked into a folder."""

    def __init__(self, kit: Kit, folder: Path) -> None:
        self._kit, self._folder = kit, folder
        for name, content in (kit.sources | kit.option_files).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)

    def walk(self, source: Source, seed: int) -> Recording:
        if isinstance(source, int):
            return self._kit.recordings[source].walk
        return portable(simulate(source.model_copy(update={"survey": None}), seed=seed).recording)

    def survey(self, source: Source, seed: int) -> list[Recording]:
        if isinstance(source, int):
            return self._kit.recordings[source].survey
        assert source.survey is not None
        site, survey = source.site.on_floor(source.floor), source.survey
        visit = simulate_visit(site, source.reality, [survey.walker], survey.duration_s, seed, "survey")
        return [portable(recording) for recording in visit.values()]

    def train(self, setup: Setup, source: Source, seed: int, survey: list[Recording]) -> Trained:
        started_s, pickled = working_time_s(), None
        estimator = self._prepare(setup, source, seed, survey)
        seconds = working_time_s() - started_s
        with contextlib.suppress(Exception):  # one that cannot be copied is trained anew for each cell
            trial = cloudpickle.dumps(estimator)
            pickle.loads(trial)
            pickled = trial
        return Trained(pickled, seconds)

    def judge(
        self,
        setup: Setup,
        source: Source,
        seed: int,
        walk: Recording,
        survey: list[Recording] | None,
        trained: Trained | None,
    ) -> dict[str, Any]:
        """A cell's metrics."""
        if trained and trained.pickled:
            estimator, train_seconds = pickle.loads(trained.pickled), trained.seconds
        else:
            started_s = working_time_s()
            estimator = self._prepare(setup, source, seed, survey or [])
            train_seconds = working_time_s() - started_s
        site = setup.perturbation.site(stage_of(source, self._kit)[0], seed)
        observations = setup.perturbation.walk(walk.observations, site, seed)
        _seed_globals(seed)
        started_s = working_time_s()
        track = estimate(estimator, replace(walk, observations=observations), setup.entrant.online)
        seconds = train_seconds + working_time_s() - started_s
        return metrics(track, walk.truth, setup.entrant.title, seconds) | {"train_seconds": train_seconds}

    def _prepare(self, setup: Setup, source: Source, seed: int, survey: list[Recording]) -> Estimator:
        planned, height_m = stage_of(source, self._kit)
        site, entrant = setup.perturbation.site(planned, seed), setup.entrant
        survey = [setup.perturbation.survey(each, site) for each in survey]
        files = {option: str(self._folder / name) for option, name in setup.option_files.items()}
        kind = pickle.loads(self._kit.classes[entrant.name])
        _seed_globals(seed)
        return prepare(kind, site, height_m, seed, survey, **copy.deepcopy(entrant.options) | files)


def stage_of(source: Source, kit: Kit) -> tuple[Site, float]:
    """The floor as planned, and the height of the terminal that is scored."""
    if isinstance(source, int):
        walk = kit.recordings[source].walk
        assert walk.site is not None
        return walk.site, height_for(walk, None)
    scored = next((walk for walk in source.walkers if walk.device), source.walkers[0])
    return source.site.on_floor(source.floor), scored.height_m
