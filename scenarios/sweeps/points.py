"""The points of a study, and the changes that each makes to a scenario."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from scenarios.sweeps.spec import Study
from twin.errors import InputError, suggestion
from twin.seeds import stream


def points_of(study: Study) -> list[dict[str, Any]]:
    """Each point's value of each factor. A larger sample starts with the points of a smaller one."""
    factors = study.vary.values()
    if study.points is None:
        rows = list(itertools.product(*(factor.levels() for factor in factors)))
    else:
        rng = stream(0, "sample")
        if study.sample == "sobol":
            from scipy.stats import qmc  # slow to import

            shares = qmc.Sobol(len(factors), seed=rng).random_base2((study.points - 1).bit_length())
        else:
            shares = rng.random((study.points, len(factors)))
        columns = [
            factor.draw(column) for factor, column in zip(factors, shares[: study.points].T, strict=True)
        ]
        rows = list(zip(*columns, strict=True))
    return [dict(zip(study.vary, row, strict=True)) for row in rows]


def steps_of(field: str) -> list[str]:
    """walkers[0].speed_m_s and walkers.0.speed_m_s are the same."""
    return [step.strip() for step in re.sub(r"\[(.*?)\]", r".\1", field).split(".")]


def leaves(steps: list[str], value: Any) -> Iterator[tuple[list[str], Any]]:
    """A mapping changes the fields that it names and leaves the rest. One with `like` is a whole new device."""
    if len(steps) > 1 and steps[-1].lower() == "like":
        yield steps[:-1], {"like": value}
    elif isinstance(value, dict) and value:
        for key in sorted(value, key=lambda key: key.lower() != "like"):
            yield from leaves([*steps, key], value[key])
    else:
        yield steps, value


def assigned(node: Any, steps: list[str], value: Any) -> Any:
    """A copy of a document with one field set. A list's item goes by place, id or name, and * is all of them."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(node, list | tuple):
        places = _places(node, step)
        return [assigned(item, rest, value) if place in places else item for place, item in enumerate(node)]
    node = {} if node is None else node
    if not isinstance(node, dict):
        raise InputError(f"'{node}' has no field '{step}'")
    key = step.lower() if step not in node and step.lower() in node else step
    return node | {key: assigned(node.get(key), rest, value)}


def _places(items: list | tuple, step: str) -> range:
    if not items:
        raise InputError(f"the list is empty, so it has no item '{step}'")
    if step == "*":
        return range(len(items))
    places = {str(place): place for place in range(len(items))}
    places |= {
        str(name).lower(): place
        for place, item in enumerate(items)
        if isinstance(item, dict) and (name := item.get("id") or item.get("name")) and name not in places
    }
    if step.lower() not in places:
        raise InputError(f"the list has no item '{step}': {suggestion(step, places)}")
    return range(places[step.lower()], places[step.lower()] + 1)
