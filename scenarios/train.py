"""From recordings to a saved model."""

from collections.abc import Sequence
from typing import Any

from estimators.contract import Estimator
from estimators.ftm.semantic.solver import Parts
from estimators.registry import make_estimator
from scenarios.inputs import Input, as_list, load_recording
from scenarios.locate import check_recording, height_for, site_for
from twin.errors import InputError
from twin.io.files import PathLike, refuse_to_overwrite
from twin.site import Site


def train(
    inputs: Input | Sequence[Input],
    site: PathLike | Site | None = None,
    out: PathLike | None = None,
    *,
    height_m: float | None = None,
    floor: str | None = None,
    seed: int = 0,
    **options: Any,
) -> Estimator:
    """A trained `semantic`, saved to `out`. Each input has its own clock, and those with truth teach it most."""
    refuse_to_overwrite(out, site, *as_list(inputs))
    for name in Parts._fields:
        if name in options:
            raise InputError(f"option '{name}' is not part of a model: give it to locate")
    recordings = [load_recording(source) for source in as_list(inputs)]
    if not recordings:
        raise InputError("no input was given")
    height_m = height_for(recordings[0], height_m)
    level = site_for(recordings[0], site, floor, height_m)
    for recording in recordings:
        check_recording(recording, level)
    estimator: Any = make_estimator("semantic", level, height_m, seed, **options)
    estimator.fit(recordings)
    if out is not None:
        estimator.save(out)
    return estimator
