"""Each anchor and its mirror images, as further anchors whose places depend on the site's errors."""

import functools
import math
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.state import CEILING, CORE, EXACT, HEIGHT
from twin.acoustics.air import DB_PER_NEPER, absorption_db_m, sound_speed_m_s
from twin.acoustics.medium import Sound, directivity
from twin.acoustics.propagation import sound_tracer
from twin.acoustics.sweeps import band_hz
from twin.paths.tracer import Limits
from twin.site import Anchor, Floor, Site

MOST_PATHS = 10
CHANCE, STRENGTH = 3, 4  # the columns of `Images.table` after x, y and z
_CELL_M = 0.5
_LIMITS = Limits(depth=2, loss_db=25, diffraction=False)
_WEAKEST = 0.06  # of the strongest path's amplitude
_CLEAR, _BLOCKED = 0.85, 0.25  # the chance that a straight path is heard, by what the plan says of it
_USUAL_CEILING_M, _HEADROOM_M = 3.0, 0.3


class Images(NamedTuple):
    """The straight path comes first, then echoes by falling strength."""

    table: np.ndarray  # [path, 5]: x, y, z over the phone; the chance that it is heard; its amplitude
    parts: np.ndarray  # [path, 7]: the unknowns that move it
    shifts: np.ndarray  # [path, 7, 3]: how far, for a metre of error in each


class Mirrors:
    """Unknowns are numbered: the core of the state, three for each anchor, then one for each face of a wall."""

    def __init__(self, site: Site, z_m: float, most_paths: int = MOST_PATHS) -> None:
        self._site, self._z_m, self._most_paths = site, z_m, most_paths
        # Without a plan there is still a floor, and perhaps a ceiling.
        highest_m = max(site.anchor_positions_m[:, 2].max(), z_m)
        self._floor = site.floor or Floor(height_m=max(_USUAL_CEILING_M, highest_m + _HEADROOM_M))
        self.ceiling_m = self._floor.height_m
        self._hz = np.array([np.mean(band_hz(site.anchors[0].sweep))])
        self._air_per_m = float(absorption_db_m(site.air, self._hz)[0]) / DB_PER_NEPER
        self._tracer = sound_tracer(self._floor, Sound(tuple(self._hz), sound_speed_m_s(site.air)), _LIMITS)
        self.first_wall = CORE + 3 * len(site.anchors)
        self.walls = len(self._tracer.scene.faces) if most_paths > 1 else 0
        self._in_cell = functools.lru_cache(maxsize=8192)(self._trace)

    def near(self, anchor: int, x_m: float, y_m: float) -> Images:
        """What would be heard about there. Images stay put, so one trace serves a whole cell."""
        return self._in_cell(anchor, math.floor(x_m / _CELL_M), math.floor(y_m / _CELL_M))

    def _trace(self, index: int, column: int, row: int) -> Images:
        anchor = self._site.anchors[index]
        place_m = (column + 0.5) * _CELL_M, (row + 0.5) * _CELL_M, self._z_m
        paths, beams = self._tracer.trace(anchor.position, place_m), self._tracer.beams(*anchor.position[:2])
        direct = int(paths.direct[0])
        strength = (
            paths.gain[:, 0] * np.exp(-self._air_per_m * paths.length_m) / np.maximum(paths.length_m, 0.1)
        )
        strength *= self._beam_gain(anchor, paths.departure, direct)
        strength /= max(strength.max(), 1e-12)
        echoes = [
            path
            for path in np.argsort(-strength).tolist()
            if path != direct and strength[path] > _WEAKEST and paths.route[path] < len(beams.order)
        ]
        kept = [direct, *echoes[: self._most_paths - 1]]
        images = Images(np.empty((len(kept), 5)), np.full((len(kept), 7), EXACT), np.zeros((len(kept), 7, 3)))
        for at, path in enumerate(kept):
            self._mirror(images, at, index, int(paths.route[path]), int(paths.bounces[path]))
        images.table[:, STRENGTH] = np.maximum(strength[kept], _WEAKEST)
        images.table[:, CHANCE] = 0.7 / (1 + (0.15 / images.table[:, STRENGTH]) ** 2)
        images.table[0, CHANCE] = _CLEAR if paths.gain[direct, 0] > 0.1 else _BLOCKED
        return images

    def _beam_gain(self, anchor: Anchor, departure: np.ndarray, direct: int) -> np.ndarray | float:
        """The speaker may keep its aim, or turn to the phone."""
        if anchor.aim is None:
            return 1.0
        aim = np.subtract(anchor.aim, anchor.position)
        cosine = np.maximum(departure @ (aim / np.linalg.norm(aim)), departure @ departure[direct])
        return directivity(cosine, anchor.beam_deg, self._hz)[:, 0]

    def _mirror(self, images: Images, at: int, index: int, route: int, bounces: int) -> None:
        x_m, y_m, z_m = self._site.anchors[index].position
        beams, parts, shifts = self._tracer.beams(x_m, y_m), images.parts[at], images.shifts[at]
        # Unfolded upwards, the image lies an even number of storeys away, or is turned over.
        flip, storeys = (-1, bounces + 1) if bounces % 2 else (1, -bounces)
        elevation_m = self._floor.elevation_m
        height_m = flip * (z_m - elevation_m) + storeys * self._floor.height_m
        images.table[at, :3] = *beams.shape[:2, route], elevation_m + height_m - self._z_m
        parts[:5] = HEIGHT, CEILING, *range(CORE + 3 * index, CORE + 3 * index + 3)
        shifts[0, 2], shifts[1, 2], shifts[4, 2] = -1, storeys, flip
        turn = np.eye(2)
        for wall in range(5, 5 + beams.order[route]):  # from the last reflection back to the first
            x0, y0, x1, y1 = self._tracer.scene.faces[beams.face[route]]
            normal = np.array([y0 - y1, x1 - x0]) / math.hypot(x1 - x0, y1 - y0)
            parts[wall], shifts[wall, :2] = self.first_wall + beams.face[route], 2 * turn @ normal
            turn, route = turn - 2 * np.outer(turn @ normal, normal), beams.parent[route]
        shifts[2:4, :2] = turn.T
