"""The scenario file: a site, what is really there, who walks, and which estimators to judge."""

import re
from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from scenarios.catalogue import scenario_path
from twin.errors import InputError
from twin.io.documents import Model, read_yaml, validate, write_yaml
from twin.io.files import PathLike
from twin.site import Name, Site, read_site
from twin.world.reality import Reality
from twin.world.walkers import Walk
from twin.world.world import MAX_DURATION_S

Duration = Annotated[float, Field(gt=0, le=MAX_DURATION_S)]


def file_stem(label: str) -> str:
    """A label as a file name that is safe everywhere."""
    return re.sub(r"[^\w.-]", "_", label.replace(":", ".")).lstrip(".") or "_"


class Entrant(Model):
    """An estimator and how to run it. A bare name will do."""

    name: Name
    label: Name | None = None
    online: bool = False
    survey: bool = True  # whether it gets the scenario's survey, if there is one
    options: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @property
    def title(self) -> str:
        return self.label or self.name + "-online" * self.online


class Survey(Model):
    """An earlier visit whose truth the estimators may learn from."""

    walker: Walk = Walk(id="surveyor")
    duration_s: Duration | None = None


class Scenario(Model):
    format: Literal[1] = 1
    name: Name = "scenario"
    description: str = ""
    site: Site
    floor: Name | None = None
    seed: int = Field(0, ge=0)
    duration_s: Duration | None = None
    walkers: tuple[Walk, ...] = Field((Walk(),), min_length=1, max_length=200)  # the first terminal is scored
    survey: Survey | None = None
    reality: Reality = Reality()
    estimators: tuple[Entrant, ...] = Field((Entrant(name="tracker"),), min_length=1)
    # Figures from a paper, to set beside ours: estimator, then metric, then value.
    published: dict[Name, dict[Name, float]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _number_walkers(cls, data: Any) -> Any:
        if isinstance(data, dict) and isinstance(data.get("walkers"), list):
            walkers = [
                {"id": f"walker{n}"} | walk if isinstance(walk, dict) and n > 1 else walk
                for n, walk in enumerate(data["walkers"], 1)
            ]
            return data | {"walkers": walkers}
        return data

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        self.reality.check_against(self.site.on_floor(self.floor))
        check_distinct("walker", [walk.id for walk in self.walkers])
        check_distinct("estimator", [entrant.title for entrant in self.estimators])
        return self

    def save(self, path: PathLike) -> None:
        write_yaml(self, path)


def check_distinct(kind: str, labels: list[str]) -> None:
    for stem, count in Counter(file_stem(label).lower() for label in labels).items():
        if count > 1:
            raise InputError(f"{kind} '{stem}' is listed {count} times")


def load_scenario(scenario: PathLike | Scenario) -> Scenario:
    """Read a YAML file or a bundled name. Its `site` is written in place, or is a path from the file's folder."""
    if isinstance(scenario, Scenario):
        return scenario
    path = scenario_path(scenario)
    data = {"name": path.stem} | {str(key).lower(): value for key, value in read_yaml(path).items()}
    if isinstance(data.get("site"), str):
        data["site"] = read_site(path.parent / data["site"])
    return validate(Scenario, data, path)
