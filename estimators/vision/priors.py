"""The anchor's side: from its scene model and a predicted place to a weight and a probabilistic RIR."""

import functools
import math
from typing import NamedTuple

import numpy as np

from estimators.vision.settings import Settings
from twin.acoustics.sweeps import band_hz
from twin.jit import inlined, kernel
from twin.materials import materials
from twin.prior_messages import MAX_DELAY_S, PathPrior, PriorMessage
from twin.site import Anchor
from twin.vision.scene_model import AREA, DEPTH, HEIGHT, WIDTH, SceneModel

_SAME_PATH_M = 0.01
_SURVEY_M, _PLANE_M = 0.03, 0.05  # the spreads of an anchor's place and of a plane's
_EDGE_M = 0.4  # a reflection point may lie this far outside the part of a plane that was seen
_CARRIER_M = 0.45
_KAPPA = 1 / 12
_LEAST_WEIGHT = 0.05  # a scene may be stale, so the direct path is never ruled out
_WEIGHTING = ("bias", "by_sight", "by_risk", "by_quality", "by_pointing", "risk_penalty", "spreading")

Vector = tuple[float, float, float]


class Prior(NamedTuple):
    weight: float
    sight: float
    risk: float
    pointing: float
    paths: np.ndarray  # [path, (length_m, std_m, probability)], the direct path first


@inlined
def _part(row: np.ndarray, first: int) -> Vector:
    return row[first], row[first + 1], row[first + 2]


@inlined
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _plus(a: Vector, times: float, b: Vector) -> Vector:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]


@inlined
def _unit(a: Vector) -> tuple[Vector, float]:
    length = math.sqrt(_dot(a, a) + 1e-12)
    return (a[0] / length, a[1] / length, a[2] / length), length


@inlined
def _in_box_frame(row: np.ndarray, a: Vector) -> Vector:
    """Along the box's width, height and depth."""
    n, u = _part(row, 3), _part(row, 6)
    across = (n[1] * u[2] - n[2] * u[1], n[2] * u[0] - n[0] * u[2], n[0] * u[1] - n[1] * u[0])
    return _dot(a, u), _dot(a, across), _dot(a, n)


@kernel
def line_of_sight(occluders: np.ndarray, start_m: Vector, end_m: Vector) -> float:
    """One less the share of the line that lies inside occluders. One that holds the anchor is its mount."""
    inside = 0.0
    for row in occluders:
        if row[WIDTH] < 2 * _CARRIER_M and math.hypot(row[0] - end_m[0], row[1] - end_m[1]) < _CARRIER_M:
            continue  # whoever holds the phone: a prediction cannot tell on which side of them it is
        origin = _in_box_frame(row, _plus(start_m, -1, _part(row, 0)))
        step = _in_box_frame(row, _plus(end_m, -1, start_m))
        enters, leaves = -np.inf, 1.0
        for side, size_m in enumerate((row[WIDTH], row[HEIGHT], row[DEPTH])):
            slope = step[side] if step[side] else 1e-12
            first, second = (-size_m / 2 - origin[side]) / slope, (size_m / 2 - origin[side]) / slope
            enters, leaves = max(enters, min(first, second)), min(leaves, max(first, second))
        if enters > 0:
            inside += max(leaves - enters, 0.0)
    return max(1 - inside, 0.0)


@kernel
def reflection_risk(planes: np.ndarray, specular: np.ndarray, direction: Vector) -> float:
    """The share of all that is in view which mirrors sound sent this way. The angular gain is the cosine."""
    risk, total_m2 = 0.0, 1e-9
    for p in range(len(planes)):
        risk += planes[p, AREA] * specular[p] * max(-_dot(_part(planes[p], 3), direction), 0.0)
        total_m2 += planes[p, AREA]
    return risk / total_m2


@inlined
def _mirrored(plane: np.ndarray, anchor_m: Vector, phone_m: Vector) -> tuple[Vector, float]:
    """The direction from the anchor's image to the phone, and the length; zero if the path misses the plane."""
    normal, centre_m = _part(plane, 3), _part(plane, 0)
    anchor_off_m, phone_off_m = (
        _dot(_plus(anchor_m, -1, centre_m), normal),
        _dot(_plus(phone_m, -1, centre_m), normal),
    )
    image_m = _plus(anchor_m, -2 * anchor_off_m, normal)
    direction, length_m = _unit(_plus(phone_m, -1, image_m))
    if anchor_off_m <= 0 or phone_off_m <= 0:
        return direction, 0.0
    point_m = _plus(image_m, length_m * anchor_off_m / (anchor_off_m + phone_off_m), direction)
    along_m, across_m, _ = _in_box_frame(plane, _plus(point_m, -1, centre_m))
    on_plane = abs(along_m) < plane[WIDTH] / 2 + _EDGE_M and abs(across_m) < plane[HEIGHT] / 2 + _EDGE_M
    return direction, length_m if on_plane else 0.0


@kernel
def _prior(
    planes: np.ndarray,
    specular: np.ndarray,
    occluders: np.ndarray,
    anchor: np.ndarray,
    phone: np.ndarray,
    weighting: np.ndarray,
    most: int,
) -> tuple[float, float, float, float, np.ndarray]:
    """`anchor` is its place, its axis, its image quality and its resolution. `phone` is x, y, z and a spread."""
    bias, by_sight, by_risk, by_quality, by_pointing, penalty, spreading = weighting
    anchor_m, phone_m, least_m2 = _part(anchor, 0), _part(phone, 0), _SURVEY_M**2 + _KAPPA * anchor[7] ** 2
    direct, direct_m = _unit(_plus(phone_m, -1, anchor_m))
    sight, risk = line_of_sight(occluders, anchor_m, phone_m), reflection_risk(planes, specular, direct)
    pointing = _dot(_part(anchor, 3), direct) if _dot(_part(anchor, 3), _part(anchor, 3)) else 1.0
    score = bias + by_sight * sight - by_risk * risk + by_quality * anchor[6] + by_pointing * pointing
    weight = 1 / (1 + math.exp(-score))
    paths, count = np.empty((most + 1, 3)), 1
    paths[0] = direct_m, math.sqrt(least_m2), max(weight, _LEAST_WEIGHT)
    for p in range(len(planes)):
        direction, length_m = _mirrored(planes[p], anchor_m, phone_m)
        for other in range(count):
            if abs(paths[other, 0] - length_m) < _SAME_PATH_M:  # two pieces of one wall
                length_m = 0.0
        if length_m == 0:
            continue
        odds = (
            specular[p]
            * math.exp(-penalty * reflection_risk(planes, specular, direction))
            / length_m**spreading
        )
        turn = (direction[0] - direct[0]) ** 2 + (direction[1] - direct[1]) ** 2
        at = count
        while at > 1 and paths[at - 1, 2] < odds:
            paths[at], at = paths[at - 1], at - 1
        paths[at] = length_m, math.sqrt(least_m2 + _PLANE_M**2 + turn * phone[3] ** 2), odds
        count = min(count + 1, most)
    # A weight that multiplied every path would cancel. The echoes share what it leaves of the probability.
    paths[1:count, 2] *= (1 - paths[0, 2]) / (paths[1:count, 2].sum() + 1e-300)
    paths[:count, 2] /= paths[:count, 2].sum()
    return weight, sight, risk, pointing, paths[:count]


@functools.cache
def _specular_share(material: str, frequency_hz: float) -> float:
    values = materials()[material]
    return float((1 - values.absorption_at(frequency_hz)) * (1 - values.scattering_at(frequency_hz)))


class AnchorModel:
    """What one anchor knows between two refreshes."""

    def __init__(self, anchor: Anchor, scene: SceneModel, speed_m_s: float, settings: Settings) -> None:
        low_hz, high_hz = band_hz(anchor.sweep)
        axis = np.zeros(3) if anchor.axis is None else anchor.axis
        self._speed_m_s, self._paths = speed_m_s, settings.paths
        self._scene = (
            np.ascontiguousarray(scene.planes),
            np.array([_specular_share(name, (low_hz + high_hz) / 2) for name in scene.materials], float),
            np.ascontiguousarray(scene.occluders),
            np.array([*anchor.position, *axis, scene.quality, speed_m_s / (high_hz - low_hz)]),
        )
        self._weighting = np.array([getattr(settings, name) for name in _WEIGHTING], float)

    def prior(self, phone: np.ndarray) -> Prior:
        """`phone` is the predicted x, y and z, and their spread."""
        return Prior(*_prior(*self._scene, phone, self._weighting, self._paths))

    def message(self, index: int, time_s: float, phone: np.ndarray) -> PriorMessage:
        prior, speed_m_s = self.prior(phone), self._speed_m_s
        paths = [
            PathPrior(min(length_m / speed_m_s, MAX_DELAY_S), std_m / speed_m_s, probability)
            for length_m, std_m, probability in prior.paths.tolist()
        ]
        return PriorMessage(index, time_s, prior.weight, tuple(paths))
