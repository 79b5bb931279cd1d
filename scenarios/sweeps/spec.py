"""The sweep file: what is varied, over which seeds, for which estimators."""

import contextlib
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from scenarios.catalogue import sweep_path
from scenarios.scenario import Entrant, Scenario, check_distinct
from twin.io.documents import Model, read_yaml, validate
from twin.io.files import PathLike
from twin.site import Lowercase, Name

MAX_POINTS = 100_000
MAX_CELLS = 1_000_000
MAX_STUDIES = 50
MAX_FACTORS = 20

Metric = Annotated[Literal["mean_m", "rmse_m", "p50_m", "p75_m", "p90_m", "p95_m", "max_m"], Lowercase]
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])


def number_in(value: Any) -> float | None:
    """A number, even one in quotes."""
    for kind in (int, float) if isinstance(value, str) else ():
        with contextlib.suppress(ValueError):
            value = kind(value)
            break
    return (
        value
        if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf
        else None
    )


class Factor(Model):
    """Something that varies: a list of values, or a span. A bare list will do."""

    values: Annotated[tuple[Any, ...], OneOrMore] = ()
    min: float | None = None
    max: float | None = None
    steps: int = Field(5, ge=2, le=MAX_POINTS)  # of a span, in a grid
    log: bool = False
    whole: bool = False
    # The fields that take `offset + scale × value`. By default the factor's own name is the field.
    fields: Annotated[tuple[Name, ...], OneOrMore] = ()
    offset: float = 0
    scale: float = 1
    label: Name | None = None
    # Figures from a paper: estimator, then metric, then this factor's value.
    published: dict[Name, dict[Metric, dict[float, float]]] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, data: Any) -> Any:
        if isinstance(data, np.ndarray | range):
            data = np.asarray(data).tolist()
        return data if isinstance(data, dict | Factor) else {"values": data}

    @model_validator(mode="after")
    def _is_list_or_span(self) -> Self:
        if self.values and self.min is None and self.max is None:
            if any(self.values.count(value) > 1 for value in self.values[:200]):
                raise ValueError("a value is listed twice")
            if (self.offset, self.scale) != (0, 1) and not self.is_numeric:
                raise ValueError("offset and scale need values that are numbers")
        elif self.values or self.min is None or self.max is None:
            raise ValueError("give either a list of values, or min and max")
        elif self.min >= self.max:
            raise ValueError(f"min, {self.min:g}, must be below max, {self.max:g}")
        elif self.log and self.min <= 0:
            raise ValueError("min must be above zero on a log scale")
        return self

    @property
    def is_numeric(self) -> bool:
        return all(number_in(value) is not None for value in self.values)

    def levels(self) -> list[Any]:
        """Its values in a grid."""
        return list(self.values or dict.fromkeys(self._along(np.linspace(0, 1, self.steps))))

    def draw(self, shares: np.ndarray) -> list[Any]:
        """Its values for uniform draws from [0, 1)."""
        if self.values:
            return [self.values[int(share * len(self.values))] for share in shares]
        return self._along(shares)

    def _along(self, shares: np.ndarray) -> list[Any]:
        ends = np.array([self.min, self.max], float)
        spread = np.interp(shares, [0, 1], np.log(ends) if self.log else ends)
        values = np.exp(spread) if self.log else spread
        # Rounded, so that 0.3 in a span is the 0.3 in a list.
        return [round(value) if self.whole else float(f"{value:.12g}") for value in values.tolist()]

    def settings(self, name: str, value: Any) -> dict[str, Any]:
        if (self.offset, self.scale) != (0, 1):
            value = self.offset + self.scale * float(value)
        return dict.fromkeys(self.fields or [name], value)


class Study(Model):
    """Factors that vary together."""

    name: Name | None = None
    vary: dict[Name, Factor] = Field(default_factory=dict, max_length=MAX_FACTORS)
    sample: Annotated[Literal["grid", "random", "sobol"], Lowercase] = "grid"
    points: int | None = Field(None, ge=1)  # in a random or Sobol sample
    set: dict[Name, Any] = Field(default_factory=dict)  # fields that are held at a value

    @model_validator(mode="after")
    def _has_size(self) -> Self:
        if (self.sample == "grid") != (self.points is None):
            raise ValueError("'points' is the size of a random or sobol 'sample': give both or neither")
        if self.points and not self.vary:
            raise ValueError("a sample needs something to 'vary'")
        return self

    @property
    def title(self) -> str:
        return self.name or " and ".join(name.rpartition(".")[2] for name in self.vary)[:100] or "baseline"

    @property
    def size(self) -> int:
        return self.points or math.prod(len(factor.levels()) for factor in self.vary.values())


class Recorded(Model):
    """A recording with truth. A bare path will do."""

    input: Annotated[tuple[Path, ...], OneOrMore] = Field(min_length=1)  # several share a clock
    truth: Path | None = None  # where the input has none
    site: Path | None = None
    survey: Annotated[tuple[Path, ...], OneOrMore] = ()
    floor: Name | None = None
    height_m: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, data: Any) -> Any:
        return {"input": data} if isinstance(data, str | Path) else data


class SweepFile(Study):
    """One study written at the top level, or several under `studies`."""

    format: Literal[1] = 1
    description: str = ""
    scenario: Any = None  # a bundled name, a path or a Scenario
    recordings: Annotated[tuple[Recorded, ...], OneOrMore] = Field((), max_length=1000)
    estimators: Annotated[tuple[Entrant, ...], OneOrMore] = ()
    files: Annotated[tuple[Path, ...], OneOrMore] = ()  # data that a user's estimator opens by itself
    seeds: int = Field(10, ge=1, le=MAX_CELLS)
    first_seed: int = Field(0, ge=0, lt=2**31)
    metric: Metric = "mean_m"
    studies: tuple[Study, ...] = Field((), max_length=MAX_STUDIES)

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.scenario is None) == (not self.recordings):
            raise ValueError("give either a 'scenario' or 'recordings'")
        if not isinstance(self.scenario, str | Path | Scenario | None):
            raise ValueError(
                "scenario: give a file's path or a bundled name, and change its fields with 'set'"
            )
        if self.vary and self.studies:
            raise ValueError("give either 'vary' or 'studies'")
        check_distinct("study", [study.title for study in self.all_studies])
        return self

    @property
    def all_studies(self) -> tuple[Study, ...]:
        return self.studies or (Study(vary=self.vary, sample=self.sample, points=self.points),)

    @property
    def seed_range(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)


def load_sweep(sweep: PathLike | Mapping[str, Any], **changes: Any) -> tuple[SweepFile, Path, str]:
    """The sweep, the folder that its paths start from, and what to call it in messages."""
    if isinstance(sweep, Mapping):
        data, folder, source = {"name": "sweep", **sweep}, Path(), "the sweep"
    else:
        path = sweep_path(sweep)
        data, folder, source = {"name": path.stem} | read_yaml(path), path.parent, str(sweep)
    given = {key: value for key, value in changes.items() if value is not None}
    return validate(SweepFile, data | given, source), folder, source
