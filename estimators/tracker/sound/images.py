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
from twin.jit import fast_kernel, inlined, lean_kernel
from twin.paths.beams import Beams
from twin.paths.tracer import Limits
from twin.site import Anchor, Floor, Site

MOST_PATHS = 8
CHANCE, STRENGTH, NOISE = 3, 4, 5  # the columns of `Images.table` after x, y and z
_CELL_M = 1.0
_LIMITS = Limits(depth=2, loss_db=25, diffraction=False)
_WEAKEST = 0.06  # of the strongest path's amplitude
_CLEAR, _BLOCKED = 0.85, 0.25  # the chance that a straight path is heard, by what the plan says of it
_DIRECT_STD_M, _ECHO_STD_M = 0.007, 0.008  # beyond the receiver's own figure
_CROWDED_STD_M, _CROWD_M = 0.03, 0.5  # what other paths add to an echo's, if they come within so far of it
_TWINS_M = 0.3  # images that are closer give one peak
_PULL, _PULL_SPREAD = 0.7, 1.5  # where that lies, as shares of the way to the pair's centre of power
_USUAL_CEILING_M, _HEADROOM_M = 3.0, 0.3


class Images(NamedTuple):
    """The straight path comes first, then echoes by falling strength."""

    table: (
        np.ndarray
    )  # [path, 6]: x, y, z over the phone; the chance that it is heard; its amplitude; its variance
    parts: np.ndarray  # [path, 7]: the unknowns that move it
    shifts: np.ndarray  # [path, 7, 3]: how far, for a metre of error in each


@lean_kernel
def _mirror(
    images: Images,
    beams: Beams,
    faces: np.ndarray,
    routes: np.ndarray,
    bounces: np.ndarray,
    heights_m: tuple[float, float, float],
    firsts: tuple[int, int],
) -> None:
    """Fills in where each image lies and what moves it. `firsts` number the anchor's unknowns and the walls'."""
    anchor_m, phone_m, ceiling_m = heights_m
    for at in range(len(routes)):
        route, table, parts, shifts = routes[at], images.table[at], images.parts[at], images.shifts[at]
        # Unfolded upwards, the image lies an even number of storeys away, or is turned over.
        flip, storeys = (-1, bounces[at] + 1) if bounces[at] % 2 else (1, -bounces[at])
        table[0], table[1] = beams.shape[0, route], beams.shape[1, route]
        table[2] = flip * anchor_m + storeys * ceiling_m - phone_m
        parts[0], parts[1], parts[2], parts[3], parts[4] = (
            HEIGHT,
            CEILING,
            firsts[0],
            firsts[0] + 1,
            firsts[0] + 2,
        )
        shifts[0, 2], shifts[1, 2], shifts[2, 0], shifts[3, 1], shifts[4, 2] = -1, storeys, 1, 1, flip
        for wall in range(5, 5 + beams.order[route]):  # from the last reflection back to the first
            face = faces[beams.face[route]]
            length_m = math.hypot(face[2] - face[0], face[3] - face[1])
            nx, ny = (face[1] - face[3]) / length_m, (face[2] - face[0]) / length_m
            parts[wall], route = firsts[1] + beams.face[route], beams.parent[route]
            for axis in range(2):
                shifts[wall, axis] = 2 * (shifts[2, axis] * nx + shifts[3, axis] * ny)
                shifts[2, axis] -= shifts[wall, axis] * nx
                shifts[3, axis] -= shifts[wall, axis] * ny


@fast_kernel
def _merge_twins(table: np.ndarray, reflections: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An anchor by a wall has a twin in it, and so has each of its images.

    Gives which images stand for their pairs, and how far the centre of the anchor's own pair lies from it.
    """
    power, offset_m, distinct = table[0, STRENGTH] ** 2, np.zeros(3), np.ones(len(table), np.bool_)
    for path in range(len(table)):
        for other in range(len(table)):
            apart_m2 = 0.0
            for axis in range(3):
                apart_m2 += (table[path, axis] - table[other, axis]) ** 2
            if reflections[other] < reflections[path] and apart_m2 < _TWINS_M**2:
                distinct[path] = False
                if other == 0:
                    power += table[path, STRENGTH] ** 2
                    for axis in range(3):
                        offset_m[axis] += table[path, STRENGTH] ** 2 * (table[path, axis] - table[0, axis])
    for axis in range(3):
        offset_m[axis] /= power
    return distinct, offset_m


@inlined
def _range_m(image: np.ndarray, x_m: float, y_m: float) -> float:
    return math.sqrt((image[0] - x_m) ** 2 + (image[1] - y_m) ** 2 + image[2] ** 2 + 1e-4)


@lean_kernel
def _rate(images: Images, offset_m: np.ndarray, x_m: float, y_m: float) -> None:
    """Moves each image towards its twin, and fills in how often and how well it is heard about a place."""
    table, shifts = images.table, images.shifts
    for path in range(len(table)):
        range_m, pull_m, crowd = _range_m(table[path], x_m, y_m), 0.0, 0.0
        for axis in range(3):
            moved_m = 0.0
            for own in range(3):
                moved_m += offset_m[own] * shifts[path, 2 + own, axis]
            pull_m += moved_m * (table[path, axis] - (x_m, y_m, 0.0)[axis]) / range_m
            table[path, axis] += _PULL * moved_m
        for other in range(len(table)):
            late_m = _range_m(table[other], x_m, y_m) - range_m
            crowd += table[other, STRENGTH] ** 2 * math.exp(-((late_m / _CROWD_M) ** 2))
        crowded_m = _CROWDED_STD_M * (1 - table[path, STRENGTH] ** 2 / crowd)
        own_m = _ECHO_STD_M + crowded_m if path else _DIRECT_STD_M
        table[path, NOISE] = own_m**2 + (_PULL * _PULL_SPREAD * pull_m) ** 2
        table[path, CHANCE] = 0.7 / (1 + (0.15 / table[path, STRENGTH]) ** 2)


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
        rank = np.where((strength > _WEAKEST) & (paths.route < len(beams.order)), strength, 0.0)
        rank[direct] = np.inf
        heard = np.argsort(-rank, kind="stable")[: np.count_nonzero(rank)]
        images = Images(
            np.empty((len(heard), 6)), np.full((len(heard), 7), EXACT), np.zeros((len(heard), 7, 3))
        )
        images.table[:, STRENGTH] = np.maximum(strength[heard], _WEAKEST)
        heights_m = (
            anchor.position[2] - self._floor.elevation_m,
            self._z_m - self._floor.elevation_m,
            self.ceiling_m,
        )
        firsts = CORE + 3 * index, self.first_wall
        _mirror(
            images,
            beams,
            self._tracer.scene.faces,
            paths.route[heard],
            paths.bounces[heard],
            heights_m,
            firsts,
        )
        distinct, offset_m = _merge_twins(images.table, paths.reflections[heard])
        images = Images(*(each[distinct] for each in images))
        _rate(images, offset_m, place_m[0], place_m[1])
        images.table[0, CHANCE] = _CLEAR if paths.gain[direct, 0] > 0.1 else _BLOCKED
        return Images(*(each[: self._most_paths] for each in images))

    def _beam_gain(self, anchor: Anchor, departure: np.ndarray, direct: int) -> np.ndarray | float:
        """The speaker may keep its aim, or turn to the phone."""
        if anchor.aim is None:
            return 1.0
        aim = np.subtract(anchor.aim, anchor.position)
        cosine = np.maximum(departure @ (aim / np.linalg.norm(aim)), departure @ departure[direct])
        return directivity(cosine, anchor.beam_deg, self._hz)[:, 0]
