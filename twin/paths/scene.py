"""A floor and a medium, flattened into the arrays that the kernels read."""

from collections import defaultdict
from typing import NamedTuple, Protocol

import numpy as np
import shapely

from twin.acoustics.medium import Sound
from twin.plan import LEAF_THICKNESS_M, Segment, split_wall, wall_segments
from twin.site import Floor, Obstacle, Wall

COSINES = np.linspace(0, 1, 65)
AIR = -1
_LOW_FURNITURE_M = 1.1  # below this, sides cast shadows but their reflections are left out
_PANEL_M = 0.02  # each side of a piece of furniture
_LEAST_CORNER_M = 0.002
_MASONRY = ("concrete", "brick")


class Medium(Protocol):
    """How a wave meets matter, in one or more frequency bands."""

    @property
    def wavelengths_m(self) -> np.ndarray: ...

    @property
    def body_gain(self) -> float:
        """The least amplitude left behind a person."""

    def coefficients(
        self, material: str, thickness_m: float, cosines: np.ndarray, horizontal: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Reflected and transmitted amplitude, each [cosine of incidence, band]."""


class Scene(NamedTuple):
    """Heights count from the floor. A surface is an index into `reflect` and `through`."""

    walls: np.ndarray  # [4, wall]: centre lines as x0, y0, x1, y1
    wall_top_m: np.ndarray
    wall_surface: np.ndarray
    wall_solid: np.ndarray  # whether every crossing of it is a transmission
    wall_openings: np.ndarray  # [wall + 1]: offsets into the openings
    openings: np.ndarray  # [opening, 4]: from and to along the wall in metres, bottom, top
    opening_surface: np.ndarray
    opening_door: np.ndarray  # −1 unless it can open
    faces: np.ndarray  # [face, 4]: mirrors, with the reflecting side on the left
    face_wall: np.ndarray
    face_gain: np.ndarray  # the most that it can reflect
    screens: (
        np.ndarray
    )  # [screen, 5]: pieces of wall that nothing passes freely, and their least loss in nepers
    edges: np.ndarray  # [edge, 7]: x, y, top, and the directions of the two walls that bound its solid wedge
    tops: np.ndarray  # [side, 4]: the sides of furniture tops, grouped by `top_sides`
    top_sides: np.ndarray
    top_height_m: np.ndarray
    top_surface: np.ndarray
    reflect: np.ndarray  # [surface, cosine, band]; surfaces 0 and 1 are the floor and the ceiling
    through: np.ndarray
    wavelengths_m: np.ndarray
    body_gain: float
    height_m: float


def _obstacle_sides(obstacle: Obstacle) -> list[Segment]:
    ring = shapely.orient_polygons(shapely.Polygon(obstacle.polygon), exterior_cw=True).exterior
    outline = Wall(
        points=ring.coords[:],
        material=obstacle.material,
        thickness_m=0,
        height_m=obstacle.height_m,
        loss_db=obstacle.loss_db,
    )
    return split_wall(outline)


def _side_thickness_m(obstacle: Obstacle) -> float:
    """Masonry is solid, so each of the two sides that a path crosses stands for half of it."""
    polygon = shapely.Polygon(obstacle.polygon)
    return min(2 * polygon.area / polygon.length, 1.0) if obstacle.material in _MASONRY else _PANEL_M


def _solid_corners(floor: Floor) -> list[Segment]:
    """From each bend of a centre line out to the wall's corner. Sound is too short a wave to slip through there."""
    spurs = []
    for wall in floor.walls:
        for segment in split_wall(wall):
            mitre_m = segment.mitres[1] * wall.thickness_m / 2
            beyond_m = mitre_m @ (segment.end - segment.start) / segment.length_m
            if abs(beyond_m) > _LEAST_CORNER_M:
                points = (tuple(segment.end), tuple(segment.end + np.sign(beyond_m) * mitre_m))
                spurs += split_wall(wall.model_copy(update={"points": points}))
    return spurs


def _edges(pieces: list[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    """Wall ends, jambs and convex corners: the ends of pieces round which more than a half turn is free."""
    if not pieces:
        return np.empty((0, 7))
    lines = shapely.linestrings([piece[:2] for piece in pieces])
    points = np.unique(shapely.get_coordinates(lines).round(7), axis=0)
    touching = defaultdict(list)
    for point, line in shapely.STRtree(lines).query(shapely.points(points), "dwithin", 1e-6).T:
        touching[point].append(pieces[line])
    edges = []
    for index, met in touching.items():
        point, top_m = points[index], max(piece[2] for piece in met)
        arms = np.array([end - point for piece in met if piece[2] == top_m for end in piece[:2]])
        arms = arms[np.hypot(*arms.T) > 1e-5]
        if not len(arms):
            continue
        angles = np.sort(np.arctan2(arms[:, 1], arms[:, 0]))
        gaps = np.diff(angles, append=angles[0] + 2 * np.pi)
        first, gap = angles[gaps.argmax()], gaps.max()
        if gap > np.radians(200):
            # Just clear of the wall, so that paths to the edge do not count as passing through it.
            outside = point + 1e-4 * np.array([np.cos(first + gap / 2), np.sin(first + gap / 2)])
            edges.append(
                [*outside, top_m, np.cos(first), np.sin(first), np.cos(first + gap), np.sin(first + gap)]
            )
    return np.array(edges).reshape(-1, 7)


def build_scene(floor: Floor, medium: Medium) -> Scene:
    surfaces: dict[tuple[str, float, bool, float | None], int] = {}
    tables = [
        medium.coefficients(material, 0.2, COSINES, True)
        for material in (floor.floor_material, floor.ceiling_material)
    ]

    def surface(
        material: str, thickness_m: float, horizontal: bool = False, loss_db: float | None = None
    ) -> int:
        key = (material, round(thickness_m, 3), horizontal, loss_db)
        if key not in surfaces:
            surfaces[key] = len(tables)
            reflect, through = medium.coefficients(material, key[1], COSINES, horizontal)
            if loss_db is not None and not isinstance(medium, Sound):  # it was measured by radio
                through = np.full_like(through, 10 ** (-loss_db / 20))
            tables.append((reflect, through))
        return surfaces[key]

    def least_loss(*indices: int) -> float:
        return float(-np.log(max(1e-30, *(tables[index][1].max() for index in indices))))

    # Each segment with its thickness to a passing wave and the sides that reflect.
    segments: list[tuple[Segment, float, tuple[int, ...]]] = [
        (segment, segment.wall.thickness_m or _PANEL_M, (1, -1)) for segment in wall_segments(floor)
    ]
    for obstacle in floor.obstacles:
        mirrors: tuple[int, ...] = (1,) if obstacle.height_m >= _LOW_FURNITURE_M else ()
        segments += [(side, _side_thickness_m(obstacle), mirrors) for side in _obstacle_sides(obstacle)]

    first_spur = len(segments)
    if isinstance(medium, Sound):
        segments += [(spur, spur.wall.thickness_m, ()) for spur in _solid_corners(floor)]

    door_index = {id(door): index for index, door in enumerate(floor.doors)}
    walls, openings, faces, screens, pieces = [], [], [], [], []
    for index, (segment, thickness_m, mirrors) in enumerate(segments):
        top_m = min(segment.wall.height_m or np.inf, floor.height_m)
        used = [surface(segment.wall.material, thickness_m, loss_db=segment.wall.loss_db)]
        solid = top_m == floor.height_m
        for from_m, to_m, opening in segment.spans():
            a, b = segment.at(from_m), segment.at(to_m)
            inner = used[0]
            if opening is not None:
                inner = AIR if opening.kind == "passage" else surface(opening.leaf_material, LEAF_THICKNESS_M)
                door = door_index.get(id(opening), -1)
                openings.append((index, from_m, to_m, opening.bottom_m, opening.top_m, inner, door))
                used += [inner] * (inner != AIR)
                if opening.kind != "window":
                    solid = False
                    continue
            if mirrors or index >= first_spur:
                pieces.append((a, b, top_m))
            if top_m == floor.height_m:
                screens.append([*a, *b, least_loss(used[0], inner)])
        walls.append((*segment.start, *segment.end, top_m, used[0], solid))
        best_gain = max(tables[each][0].max() for each in used)
        faces += [(*segment.face(side)[::side].ravel(), index, best_gain) for side in mirrors]

    furniture = [obstacle for obstacle in floor.obstacles if obstacle.height_m < floor.height_m]
    top_sides = [[(*side.start, *side.end) for side in _obstacle_sides(obstacle)] for obstacle in furniture]
    top_surface = np.array([surface(obstacle.material, _PANEL_M, True) for obstacle in furniture], np.int64)
    wall, gap, face = (
        np.array(rows, float).reshape(-1, n) for rows, n in ((walls, 7), (openings, 7), (faces, 6))
    )
    return Scene(
        walls=wall[:, :4].T.copy(),
        wall_top_m=wall[:, 4].copy(),
        wall_surface=wall[:, 5].astype(np.int64),
        wall_solid=wall[:, 6].astype(np.int64),
        wall_openings=np.searchsorted(gap[:, 0], np.arange(len(wall) + 1)),
        openings=gap[:, 1:5].copy(),
        opening_surface=gap[:, 5].astype(np.int64),
        opening_door=gap[:, 6].astype(np.int64),
        faces=face[:, :4].copy(),
        face_wall=face[:, 4].astype(np.int64),
        face_gain=face[:, 5].copy(),
        screens=np.array(screens, float).reshape(-1, 5),
        edges=_edges(pieces),
        tops=np.array([side for sides in top_sides for side in sides], float).reshape(-1, 4),
        top_sides=np.cumsum([0, *map(len, top_sides)]),
        top_height_m=np.array([obstacle.height_m for obstacle in furniture], float),
        top_surface=top_surface,
        reflect=np.array([table[0] for table in tables], float),
        through=np.array([table[1] for table in tables], float),
        wavelengths_m=np.array(medium.wavelengths_m, float),
        body_gain=float(medium.body_gain),
        height_m=float(floor.height_m),
    )
