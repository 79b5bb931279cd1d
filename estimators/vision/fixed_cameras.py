"""Positions from fixed cameras alone."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.vision.loop import check_anchors
from twin.aids import AID_COLUMNS, VEST_HEIGHT_M
from twin.errors import InputError
from twin.observations import Observations
from twin.paths.walk import PERSON_RADIUS_M
from twin.site import Site
from twin.tracks import Fix

_ANGLE_STD_RAD = np.radians(0.7)
_BODY_STD_M = 0.05  # a body that is partly hidden looks off centre
_LEAST_DIP = 0.02  # a ray that is nearer level says nothing of the distance
_TURN_M = 0.3  # of walking, from which a heading is taken


class Sighting(NamedTuple):
    time_s: float
    camera_m: np.ndarray  # [camera, 3], for those that see the carrier
    direction: np.ndarray
    missing: str = "no camera sees the carrier"


class FixedCameras(Estimator):
    """Crosses the cameras' rays to the carrier's vest, and puts the phone `reach_m` ahead of the body."""

    def __init__(
        self, site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0, reach_m: float = 0.25
    ) -> None:
        super().__init__(site, height_m, seed)
        if not (isinstance(reach_m, int | float) and 0 <= reach_m <= 1):
            raise InputError(f"reach_m must be a number from 0 to 1, not {reach_m!r}")
        self._reach_m = reach_m

    def epochs(self, observations: Observations) -> Iterable[Sighting]:
        table, audio, nothing = observations.aids.sightings, observations.audio, np.empty((0, 3))
        if table is None:
            if audio is None:
                raise InputError("vision needs the cameras' sightings, and the input has none")
            times_s = audio.start_s + np.arange(0, audio.duration_s, self.site.frame_s)
            return [Sighting(time_s, nothing, nothing, "the input has no cameras") for time_s in times_s]
        check_anchors(table, self.site, "sightings")
        anchor = pd.Index(self.site.anchor_ids).get_indexer(table["anchor"])
        camera_m, direction = (
            self.site.anchor_positions_m[anchor],
            table[list(AID_COLUMNS["sightings"][2:])].to_numpy(float),
        )
        seen = (anchor >= 0) & np.isfinite(direction).all(axis=1)
        return [
            Sighting(time_s, camera_m[rows[seen[rows]]], direction[rows[seen[rows]]])
            for time_s, rows in sorted(table.groupby("time_s").indices.items())
        ]

    def reset(self) -> None:
        self._turned_at_m: np.ndarray | None = None
        self._heading = np.zeros(2)

    def update(self, sighting: Sighting, /) -> Fix:
        if not len(sighting.direction):
            return Fix.none(sighting.time_s, sighting.missing)
        body_m, covariance_m2 = self._cross(sighting)
        if self._turned_at_m is None:
            self._turned_at_m = body_m
        walked_m = np.hypot(*(body_m - self._turned_at_m))
        if walked_m > _TURN_M:
            self._heading, self._turned_at_m = (body_m - self._turned_at_m) / walked_m, body_m
        reach_m2 = self._reach_m**2 * (0.05 if self._heading.any() else 0.5)
        x_m, y_m = body_m + self._reach_m * self._heading
        return Fix(sighting.time_s, x_m, y_m, covariance_m2 + reach_m2 * np.eye(2))

    def _cross(self, sighting: Sighting) -> tuple[np.ndarray, np.ndarray]:
        """Each ray gives a place where it falls to the vest's height, exact across the ray and loose along it."""
        level = np.maximum(np.hypot(*sighting.direction[:, :2].T), 1e-6)
        along = sighting.direction[:, :2] / level[:, None]
        across, dip = along[:, ::-1] * [-1, 1], np.maximum(-sighting.direction[:, 2] / level, _LEAST_DIP)
        drop_m = np.maximum(sighting.camera_m[:, 2] - self.site.elevation_m - VEST_HEIGHT_M, 0.1)
        distance_m = drop_m / dip + np.pi / 4 * PERSON_RADIUS_M  # the ray meets the body's near side
        across_m2 = (_ANGLE_STD_RAD * distance_m) ** 2 + _BODY_STD_M**2
        along_m2 = across_m2 * (1 + dip**-2)
        information = np.einsum("ci,cj,c->cij", along, along, 1 / along_m2)
        information += np.einsum("ci,cj,c->cij", across, across, 1 / across_m2)
        covariance_m2 = np.linalg.inv(information.sum(axis=0) + 1e-9 * np.eye(2))
        places_m = sighting.camera_m[:, :2] + distance_m[:, None] * along
        return covariance_m2 @ np.einsum("cij,cj->i", information, places_m), covariance_m2
