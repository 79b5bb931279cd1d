"""Where a sweep's observations come from: a scenario with some fields changed, or recordings."""

import functools
import json
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from scenarios.catalogue import bundled_scenarios
from scenarios.inputs import load_together, load_truth
from scenarios.locate import check_recording, height_for, load_survey, site_for
from scenarios.scenario import Scenario, load_scenario
from scenarios.sweeps.code import digest
from scenarios.sweeps.perturb import Perturbation
from scenarios.sweeps.points import assigned, leaves, steps_of
from scenarios.sweeps.spec import Recorded, SweepFile
from scenarios.sweeps.work import Kit, Loaded, Source, portable, stage_of
from twin.audio import Audio
from twin.errors import InputError, suggestion
from twin.io.documents import validate
from twin.recording import Recording
from twin.site import read_site

_NOT_SIMULATED = {"format", "name", "description", "seed", "estimators", "published"}

Origin = str | int  # a scenario's changed fields as JSON, or a recording's place


class Facts(NamedTuple):
    """What planning needs to know of a source. The keys are digests of content."""

    stage_key: str
    walk_key: str
    survey_key: str  # empty without a survey
    aps: int
    has_audio: bool


class Sources:
    def __init__(self, spec: SweepFile, folder: Path, kit: Kit) -> None:
        self._folder, self._kit = folder, kit
        self.scenario = None if spec.recordings else _scenario(spec.scenario, folder)
        self._document = self.scenario.model_dump(mode="json") if self.scenario else {}
        kit.recordings += [_load(recorded, folder) for recorded in spec.recordings]
        self._read_site = functools.cache(read_site)
        self.source = functools.lru_cache(256)(self._source)
        self.facts = functools.cache(self._facts)

    def origins(self, changes: dict[str, Any]) -> dict[Origin, str]:
        """The sources of a point that makes these changes, each with its recording's name."""
        if self.scenario is not None:
            return {json.dumps(changes): ""}
        for field in changes:
            raise InputError(f"{field}: a recording has no scenario to change; use perturb.* or options.*")
        names = [each.name for each in self._kit.recordings]
        return {n: name if names.count(name) == 1 else f"{name} ({n + 1})" for n, name in enumerate(names)}

    def _source(self, origin: Origin) -> Source:
        if isinstance(origin, int):
            return origin
        document, changes = self._document, json.loads(origin)
        for field, value in changes.items():
            try:
                for steps, leaf in leaves(steps_of(field), value):
                    document = self._changed(document, steps, leaf)
            except InputError as error:
                raise InputError(f"{field}: {error}") from None
        return validate(
            Scenario, document, ", ".join(f"{key} = {value}"[:120] for key, value in changes.items())
        )

    def _changed(self, document: dict[str, Any], steps: list[str], value: Any) -> dict[str, Any]:
        top = steps[0].lower()
        known = [
            *(name for name in Scenario.model_fields if name not in _NOT_SIMULATED),
            "perturb",
            "options",
        ]
        if top in Perturbation.model_fields:
            raise InputError(f"write it as perturb.{top}")
        if top not in known:
            raise InputError(f"'{top}' is not a field that a sweep can change: {suggestion(top, known)}")
        if len(steps) == 1 and top == "site" and isinstance(value, str):
            value = self._read_site(self._folder / value).model_dump(mode="json")
        if steps[:2] == ["reality", "air"] and not document["reality"].get("air"):
            document = assigned(document, steps[:2], document["site"].get("air"))  # the rest stays as planned
        return assigned(document, steps, value)

    def _facts(self, origin: Origin) -> Facts:
        source = self.source(origin)
        site, height_m = stage_of(source, self._kit)
        site_key = digest(site.model_dump_json())
        if isinstance(source, int):
            _, walk, survey = self._kit.recordings[source]
            walk_key = digest("walk", site_key, height_m, _content(walk))
            survey_key = digest(*map(_content, survey)) if survey else ""
            aps = 0 if walk.observations.ranges.empty else len(site.access_points)
            has_audio = walk.observations.audio is not None
        else:
            walk_key = digest(site_key, source.model_dump_json(exclude=_NOT_SIMULATED | {"site", "survey"}))
            surveyed = source.model_dump_json(include={"reality", "survey"})
            survey_key = digest(site_key, surveyed) if source.survey else ""
            aps, has_audio = len(site.access_points), bool(site.anchors)
        return Facts(digest(site_key, height_m), walk_key, survey_key, aps, has_audio)


def _scenario(name: str | Path | Scenario, folder: Path) -> Scenario:
    if isinstance(name, Scenario):
        return name
    if (folder / name).is_file():
        return load_scenario(folder / name)
    bundled = bundled_scenarios()
    if str(name).lower() not in bundled:
        raise InputError(
            f"{folder / name}: no such file or bundled scenario: {suggestion(str(name), bundled)}"
        )
    return load_scenario(bundled[str(name).lower()])


def _load(recorded: Recorded, folder: Path) -> Loaded:
    walk = load_together([folder / path for path in recorded.input])
    truth = load_truth(folder / recorded.truth).truth if recorded.truth else walk.truth
    if truth is None or truth.empty:
        raise InputError(f"{walk.source}: holds no true positions, so name a file of them as 'truth'")
    height_m = height_for(walk, recorded.height_m)
    site = site_for(walk, folder / recorded.site if recorded.site else None, recorded.floor, height_m)
    check_recording(walk, site)
    survey = load_survey([folder / path for path in recorded.survey], site)
    walk = replace(walk, truth=truth, site=site, height_m=height_m)
    return Loaded(str(recorded.input[0]), portable(walk), [portable(each) for each in survey])


def _content(recording: Recording) -> str:
    def flat(part: object) -> object:
        if isinstance(part, pd.DataFrame):
            return digest(list(part), pd.util.hash_pandas_object(part, index=False).to_numpy().tobytes())
        if isinstance(part, Audio):
            return digest(part.rate_hz, part.start_s, part.read(0, part.length).tobytes())
        return part

    streams = [getattr(recording.observations, each.name) for each in fields(recording.observations)]
    return digest(*map(flat, [recording.truth, *streams]))
