"""The priors that anchors would broadcast to a phone at one place."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M
from estimators.vision.informed import Mapse
from scenarios.inputs import load_site
from twin.errors import InputError
from twin.io.documents import Model, validate
from twin.io.files import PathLike
from twin.site import Point2, Site


class _Place(Model):
    at: Point2
    height_m: float


def path_priors(
    site: PathLike | Site,
    at: Sequence[float],
    *,
    height_m: float = DEFAULT_HEIGHT_M,
    floor: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """A row for each path of each anchor, of which path 0 is the direct one. `options` are those of `mapse`."""
    place = validate(_Place, {"at": at, "height_m": height_m}, "path_priors")
    level = load_site(site).on_floor(floor)
    if not level.anchors:
        raise InputError(f"site '{level.name}' has no anchors")
    estimator, rows = Mapse(level, place.height_m, **options), []
    estimator.reset()
    for anchor, link in zip(level.anchor_ids, estimator.links, strict=True):
        *scores, paths = link.model_at(np.inf).prior(np.array([*place.at, estimator.z_m, 0]))
        rows += [(anchor, *scores, index, *path) for index, path in enumerate(paths)]
    columns = ["anchor", "weight", "sight", "risk", "pointing", "path", "length_m", "std_m", "probability"]
    return pd.DataFrame(rows, columns=columns)
