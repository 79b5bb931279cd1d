"""A sweep file, worked out into setups whose keys cover everything that decides their results."""

import functools
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cloudpickle
import pandas as pd

from estimators.contract import Estimator
from scenarios.run import Choice, entrants_for
from scenarios.scenario import Entrant
from scenarios.sweeps.code import digest, our_code_digest, pack
from scenarios.sweeps.perturb import Perturbation
from scenarios.sweeps.points import assigned, points_of, steps_of
from scenarios.sweeps.sources import Origin, Sources
from scenarios.sweeps.spec import MAX_CELLS, MAX_POINTS, Study, SweepFile, number_in
from scenarios.sweeps.work import Kit, Setup, Source
from twin.errors import InputError, suggestion
from twin.io.documents import validate
from twin.io.files import existing_file

MAX_FILE_BYTES = 500_000_000
MEASURES = {
    "n": "Int64",
    **dict.fromkeys(
        ["availability", "mean_m", "rmse_m", "p50_m", "p75_m", "p90_m", "p95_m", "max_m"], "float64"
    ),
    **dict.fromkeys(["coverage95", "seconds", "train_seconds"], "float64"),
}
_COLUMNS = {
    "format",
    "study",
    "point",
    "recording",
    "estimator",
    "seed",
    "status",
    "error",
    "warning",
    "settings",
    "key",
    "version",
}


class Plan:
    """`table` has a row for each study, point, recording and estimator. With a seed, such a row is a cell."""

    def __init__(self, spec: SweepFile, folder: Path, choices: Sequence[Choice] = ()) -> None:
        self.spec, self.kit, self._folder = spec, Kit(), folder
        self.sources = Sources(spec, folder, self.kit)
        self._entrants = self._choose(choices)
        self._refuse_if_absurd()
        self._code = {entrant.name: self._pack(entrant.name, kind) for entrant, kind in self._entrants}
        self._file_name = functools.cache(self._add_file)
        self._origins: dict[str, Origin] = {}  # by the setup's key
        self._setups: dict[str, Setup] = {}
        self.table = pd.concat(map(self._study, spec.all_studies), ignore_index=True)
        # Those that share work are neighbours, so that it is held for the shortest time.
        self.setups = sorted(self._setups.values(), key=self._place)

    @property
    def described(self) -> dict[str, Any]:
        """The sweep as it runs, in plain values."""
        entrants = [entrant.model_dump(exclude_defaults=True) for entrant, _ in self._entrants]
        given = self.spec.model_dump(exclude_defaults=True, exclude={"scenario"})
        return json.loads(_json(given | {"estimators": entrants}))

    def source_of(self, setup: Setup) -> Source:
        return self.sources.source(self._origins[setup.key])

    def _place(self, setup: Setup) -> tuple[str, ...]:
        facts = self.sources.facts(self._origins[setup.key])
        return facts.survey_key, facts.walk_key, setup.training_key, setup.entrant.title

    def _choose(self, choices: Sequence[Choice]) -> list[tuple[Entrant, type[Estimator]]]:
        """A bare name runs as the sweep lists it, or else as the scenario does."""
        inherited = self.sources.scenario.estimators if self.sources.scenario else (Entrant(name="tracker"),)
        titled = {entrant.title: entrant for entrant in inherited}
        own = [
            titled.get(each.name, each) if each == Entrant(name=each.name) else each
            for each in self.spec.estimators
        ]
        if (
            any(":" in entrant.name for entrant in (*own, *inherited))
            and str(self._folder.resolve()) not in sys.path
        ):
            sys.path.append(str(self._folder.resolve()))  # last, so that a file there cannot shadow a library
        return entrants_for((*inherited, *own), choices or own or inherited)

    def _refuse_if_absurd(self) -> None:
        points = sum(study.size for study in self.spec.all_studies)
        walks = self.spec.seeds * max(len(self.spec.recordings), 1)
        cells = points * walks * len(self._entrants)
        if points > MAX_POINTS or cells > MAX_CELLS:
            raise InputError(
                f"{points:,} points × {walks:,} walks × {len(self._entrants)} estimators make {cells:,} cells, "
                f"and the limits are {MAX_POINTS:,} points and {MAX_CELLS:,} cells; "
                "list fewer values, or use 'sample: sobol' with 'points'"
            )

    def _pack(self, name: str, kind: type[Estimator]) -> str:
        packed = pack(kind)
        beside = {}
        for path in self.spec.files if not kind.__module__.startswith("estimators.") else ():
            if path.is_absolute() or ".." in path.parts:
                raise InputError(f"files: {path} is not inside the sweep's folder")
            beside[path.as_posix()] = existing_file(self._folder / path, MAX_FILE_BYTES).read_bytes()
        self.kit.classes[name] = packed.pickled
        self.kit.sources |= packed.sources | beside
        return digest(our_code_digest(), packed.digest, *beside, *beside.values())

    def _add_file(self, text: str) -> str | None:
        """An option that names a file stands for that file's content."""
        for path in (self._folder / text, Path(text)):
            if os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises on long text
                content = existing_file(path, MAX_FILE_BYTES).read_bytes()
                name = f".options/{digest(content)}/{path.name}"
                self.kit.option_files[name] = content
                return name
        return None

    def _study(self, study: Study) -> pd.DataFrame:
        for name in study.vary.keys() & {*_COLUMNS, *MEASURES}:
            hint = "; 'seeds' sets their number" if name == "seed" else ""
            raise InputError(f"vary: '{name}' is a column of the results, so it cannot name a factor{hint}")
        rows, numeric = [], {name for name, factor in study.vary.items() if factor.is_numeric}
        for number, point in enumerate(points_of(study)):
            settings = self.spec.set | study.set
            for name, value in point.items():
                settings |= study.vary[name].settings(name, value)
            shown = {
                name: number_in(value) if name in numeric else _text(value) for name, value in point.items()
            }
            for recording, entrant, key in self._point(settings):
                said = {"set": settings, "estimator": entrant.model_dump(exclude_defaults=True)}
                rows.append(
                    (study.title, number, recording, *shown.values(), entrant.title, _json(said), key)
                )
        return pd.DataFrame(
            rows, columns=["study", "point", "recording", *study.vary, "estimator", "settings", "key"]
        )

    def _point(self, settings: dict[str, Any]) -> list[tuple[str, Entrant, str]]:
        ours: dict[str, Any] = {"perturb": {}, "options": {}}
        changes = {}
        for field, value in json.loads(_json(settings)).items():
            steps = steps_of(field)
            if steps[0].lower() in ours:
                ours = assigned(ours, steps, value)
            else:
                changes[field] = value
        perturbation = validate(Perturbation, ours["perturb"], "perturb")
        entrants = self._with_options(ours["options"])
        return [
            (recording, entrant, self._setup(origin, entrant, kind, perturbation))
            for origin, recording in self.sources.origins(changes).items()
            for entrant, kind in entrants
        ]

    def _with_options(self, options: Any) -> list[tuple[Entrant, type[Estimator]]]:
        if not isinstance(options, dict) or not all(isinstance(each, dict) for each in options.values()):
            raise InputError("options: write it as options.ESTIMATOR.OPTION")
        titles = [entrant.title for entrant, _ in self._entrants]
        for title in options.keys() - set(titles):
            raise InputError(f"options.{title}: no such estimator in this sweep: {suggestion(title, titles)}")
        return [
            (
                each.model_copy(update={"options": each.options | options[each.title]})
                if each.title in options
                else each,
                kind,
            )
            for each, kind in self._entrants
        ]

    def _setup(
        self, origin: Origin, entrant: Entrant, kind: type[Estimator], perturbation: Perturbation
    ) -> str:
        facts = self.sources.facts(origin)
        perturbation.check_against(facts.aps, facts.has_audio)
        learns = entrant.survey and (kind.fit is not Estimator.fit or kind.needs_survey)
        survey_key = facts.survey_key if learns else ""
        if kind.needs_survey and not survey_key:
            raise InputError(f"estimator '{entrant.title}' needs a survey: a recording with true positions")
        named = {
            key: self._file_name(str(value))
            for key, value in entrant.options.items()
            if isinstance(value, str | Path)
        }
        files = {key: name for key, name in named.items() if name}
        training_key = digest(
            self._code[entrant.name], _json(entrant.options | files, sort_keys=True), facts.stage_key, survey_key,
            perturbation.misplaced_m, perturbation.keep_aps,
        )  # fmt: skip
        key = digest(training_key, facts.walk_key, entrant.online, perturbation.model_dump_json())
        setup = Setup(
            key, entrant, files, perturbation, facts.walk_key, survey_key, training_key if survey_key else ""
        )
        self._setups.setdefault(key, setup)
        self._origins.setdefault(key, origin)
        return key


def _json(value: Any, sort_keys: bool = False) -> str:
    """Arrays are written in full, since a shortened one would let two settings share a key."""

    def plain(each: Any) -> Any:
        return (
            each.tolist()
            if hasattr(each, "tolist")
            else str(each)
            if isinstance(each, Path)
            else digest(cloudpickle.dumps(each))
        )

    return json.dumps(value, default=plain, sort_keys=sort_keys)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)
