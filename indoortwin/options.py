"""Arguments that several commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from twin.errors import InputError

_NOT_OPTIONS = "inputs site out estimator kind survey online height_m floor seed columns missing".split()  # noqa: SIM905

ScenarioArgument = Annotated[
    str, Argument(metavar="SCENARIO", help="A YAML file, or a bundled name such as demo.")
]
OutFolder = Annotated[Path, Option("--out", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int | None, Option("--seed", min=0, help="In place of the scenario's own.")]
SiteFile = Annotated[
    Path | None,
    Option("--site", metavar="SITE", help="A site file or a list of APs. A capture brings its own."),
]
FloorName = Annotated[
    str | None, Option("--floor", metavar="NAME", help="The floor, where the site has several.")
]
Height = Annotated[
    float | None, Option("--height", metavar="M", help="Of the terminal above the floor. Default 1.2.")
]
EstimatorName = Annotated[str, Option("--estimator", metavar="NAME", help="A bundled name, or module:Class.")]
Surveys = Annotated[
    list[Path] | None,
    Option("--survey", metavar="INPUT", help="A recording with truth to learn from. Repeatable."),
]
EstimatorOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="For the estimator. Repeatable.")
]


def parse_options(pairs: list[str] | None) -> dict[str, Any]:
    """A value is a number, true or false where it reads as one, and otherwise text."""
    options = {}
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not equals:
            raise InputError(f"--option {pair}: write it as KEY=VALUE")
        if key in _NOT_OPTIONS:
            raise InputError(f"--option {pair}: '{key}' is not an estimator's option; see --help")
        try:
            options[key] = json.loads(value)
        except ValueError:
            options[key] = value
    return options
