"""Estimators by name: bundled, installed under the entry point group, or `module:Class`."""

import importlib
import inspect
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

from estimators import acoustic, ftm, vision
from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from twin.errors import InputError, suggestion
from twin.site import Site

ENTRY_POINTS = "indoortwin.estimators"
BUNDLED = {
    "tracker": "estimators.tracker.tracker:Tracker",
    **ftm.ESTIMATORS,
    **acoustic.ESTIMATORS,
    **vision.ESTIMATORS,
}


def _installed() -> dict[str, str]:
    return {entry.name: entry.value for entry in metadata.entry_points(group=ENTRY_POINTS)}


def estimator_names() -> list[str]:
    return [*BUNDLED, *_installed()]


def estimator_class(name: str) -> type[Estimator]:
    target = name if ":" in name else BUNDLED.get(name.lower()) or _installed().get(name)
    if target is None:
        raise InputError(f"unknown estimator '{name}': {suggestion(name, estimator_names())}")
    module, _, attribute = target.partition(":")
    if ":" in name and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # last, so that a file here cannot shadow a library
    try:
        found = getattr(importlib.import_module(module), attribute)
    except (ImportError, AttributeError, SyntaxError, TypeError, ValueError) as error:
        raise InputError(f"cannot load estimator '{name}': {error}") from error
    if not (isinstance(found, type) and issubclass(found, Estimator)):
        raise InputError(f"estimator '{name}' is not a subclass of indoortwin.Estimator")
    if not found.is_causal() and found.locate is Estimator.locate:
        raise InputError(f"estimator '{name}' defines neither update nor locate")
    return found


def make_estimator(
    kind: str | type[Estimator], site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0, **options: Any
) -> Estimator:
    cls = estimator_class(kind) if isinstance(kind, str) else kind
    try:
        inspect.signature(cls).bind(site, height_m, seed, **options)
    except TypeError as error:
        raise InputError(
            f"estimator '{cls.__name__}' cannot be made from (site, height_m, seed, **options): {error}"
        ) from error
    return cls(site, height_m, seed, **options)
