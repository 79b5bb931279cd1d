"""What a site's calibration changes in the simulated world."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from twin.io.documents import validate
from twin.site import AccessPoint, Site
from twin.world.profiles import Profile
from twin.world.reality import Reality
from twin.world.walkers import Walk

_NEIGHBOURS = 6
_TRUSTED_CELLS = 2.0  # a map holds this far from where the survey went, and fades out over as far again


def _overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    nested = {key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)}
    return under | over | {key: _overlaid(under[key], over[key]) for key in nested}


def calibrated_reality(site: Site, reality: Reality) -> Reality:
    """What `reality` leaves unsaid comes from the calibration."""
    if site.calibration is None:
        return reality
    merged = _overlaid(site.calibration.reality, reality.model_dump(exclude_unset=True))
    return validate(Reality, merged, f"site '{site.name}': calibration.reality")


def calibrated_walk(site: Site, walk: Walk) -> Walk:
    """A walker who names no device carries the one that was calibrated."""
    if site.calibration is None or not site.calibration.device or "device" in walk.model_fields_set:
        return walk
    device = validate(Profile, site.calibration.device, f"site '{site.name}': calibration.device")
    return walk.model_copy(update={"device": device})


class Measured:
    """One AP's measured map, between its cells."""

    def __init__(self, cells: np.ndarray, cell_m: float) -> None:
        self._tree, self._values, self._cell_m = KDTree(cells[:, :2]), cells[:, 2:], cell_m

    @classmethod
    def of(cls, site: Site, ap: AccessPoint) -> Measured | None:
        found = site.calibration.maps.get(ap.id) if site.calibration else None
        if (
            site.calibration is None
            or found is None
            or not np.allclose(found.position, ap.position, rtol=0, atol=0.05)
        ):
            return None
        return cls(np.array(found.cells), site.calibration.cell_m)

    def at(self, points_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """How far the map holds, from 0 to 1; and the error, its spread and the share answered."""
        distance_m, cell = self._tree.query(points_m[:, :2], range(1, min(_NEIGHBOURS, self._tree.n) + 1))
        weights = (distance_m / self._cell_m + 0.3) ** -4
        error_m, spread_m, answered = np.einsum("pk,pkv->vp", weights, self._values[cell]) / weights.sum(
            axis=1
        )
        return (
            np.clip(2 - distance_m[:, 0] / (_TRUSTED_CELLS * self._cell_m), 0, 1),
            error_m,
            spread_m,
            answered,
        )
