"""A floor as shapes: what is solid, where one can walk, and the 3-D model."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, cast

import numpy as np
import shapely

from twin.site import Floor, Opening, Site, Wall

if TYPE_CHECKING:
    import trimesh

LEAF_THICKNESS_M = 0.045
_SNAP_M = 0.02
_OPEN_SITE_MARGIN_M = 5.0


@dataclass
class Segment:
    """A straight piece of wall, with the openings in it as (from_m, to_m, opening) along its length."""

    start: np.ndarray
    end: np.ndarray
    wall: Wall
    # Offsets from each end to the left face, per metre of half thickness; corners are mitred.
    mitres: tuple[np.ndarray, np.ndarray]
    openings: list[tuple[float, float, Opening]] = field(default_factory=list)

    @property
    def length_m(self) -> float:
        return float(np.hypot(*(self.end - self.start)))

    def at(self, along_m: float) -> np.ndarray:
        if along_m >= self.length_m:
            return self.end  # exactly, so that joined walls leave no gap
        return self.start + (self.end - self.start) * (along_m / self.length_m)

    def face(self, side: int) -> np.ndarray:
        """Both ends of the left (+1) or right (−1) face."""
        half_m = side * self.wall.thickness_m / 2
        return np.array([self.start + half_m * self.mitres[0], self.end + half_m * self.mitres[1]])

    def spans(self) -> list[tuple[float, float, Opening | None]]:
        """The whole length, cut into plain wall and openings."""
        spans: list[tuple[float, float, Opening | None]] = []
        reached_m = 0.0
        for from_m, to_m, opening in sorted(self.openings, key=lambda item: item[:2]):
            spans += [(reached_m, from_m, None), (max(from_m, reached_m), to_m, opening)]
            reached_m = max(reached_m, to_m)
        return [span for span in [*spans, (reached_m, self.length_m, None)] if span[1] - span[0] > 1e-9]

    def outline(self, from_m: float, to_m: float) -> shapely.Geometry:
        normal = _left_normals(np.array([self.start, self.end]))[0]
        half_m = max(self.wall.thickness_m, 0.002) / 2
        first = half_m * (self.mitres[0] if from_m <= 0 else normal)
        last = half_m * (self.mitres[1] if to_m >= self.length_m else normal)
        a, b = self.at(from_m), self.at(to_m)
        return shapely.convex_hull(shapely.multipoints([a + first, b + last, b - last, a - first]))


def _left_normals(points: np.ndarray) -> np.ndarray:
    steps = np.diff(points, axis=0)
    return steps[:, ::-1] * [-1, 1] / np.hypot(*steps.T)[:, None]


def split_wall(wall: Wall) -> list[Segment]:
    points = np.array(wall.points, float)
    points = points[np.r_[True, np.diff(points, axis=0).any(axis=1)]]
    normals = _left_normals(points)
    closed = (points[0] == points[-1]).all()
    before = np.vstack([normals[-1 if closed else 0], normals])
    after = np.vstack([normals, normals[0 if closed else -1]])
    mitres = (before + after) / np.maximum(1 + (before * after).sum(axis=1), 0.3)[:, None]
    return [Segment(points[i], points[i + 1], wall, (mitres[i], mitres[i + 1])) for i in range(len(normals))]


def _lines(segments: list[Segment]) -> np.ndarray:
    return shapely.linestrings(
        np.array([[segment.start, segment.end] for segment in segments]).reshape(-1, 2, 2)
    )


def _place_openings(segments: list[Segment], openings: tuple[Opening, ...]) -> list[Segment]:
    """Give each opening to the walls that it lies along. One in a gap gets a lintel of its own."""
    tree = shapely.STRtree(_lines(segments))
    reach_m = max((segment.wall.thickness_m for segment in segments), default=0) / 2 + 0.1
    lintels = []
    for opening in openings:
        ends = np.array(opening.points, float)
        hosted = False
        for index in sorted(tree.query(shapely.LineString(ends), "dwithin", reach_m)):
            segment = segments[index]
            x, y = (segment.end - segment.start) / segment.length_m
            along_m, across_m = np.array([[x, y], [-y, x]]) @ (ends - segment.start).T
            from_m, to_m = np.clip(np.sort(along_m), 0, segment.length_m)
            if np.abs(across_m).max() <= segment.wall.thickness_m / 2 + 0.1 and to_m - from_m > 0.05:
                segment.openings.append((float(from_m), float(to_m), opening))
                hosted = True
        if not hosted:
            (lintel,) = split_wall(Wall(points=opening.points))
            lintel.openings.append((0.0, lintel.length_m, opening))
            lintels.append(lintel)
    return lintels


def _close_joints(segments: list[Segment]) -> list[Segment]:
    """A wall drawn up to another's face is carried on to its centre line, so that nothing leaks between."""
    lines = _lines(segments)
    ends = shapely.points(shapely.get_coordinates(lines))
    reach_m = np.array([segment.wall.thickness_m / 2 + _SNAP_M for segment in segments])
    end, line = shapely.STRtree(lines).query(ends, "dwithin", reach_m.max(initial=0))
    end, line = end[end // 2 != line], line[end // 2 != line]
    gap_m = shapely.distance(ends[end], lines[line])
    loose = (gap_m <= reach_m[line]) & ~np.isin(end, end[gap_m < 1e-7])
    joints: dict[frozenset, Segment] = {}
    for index in np.flatnonzero(loose)[np.unique(end[loose], return_index=True)[1]]:
        points = tuple(shapely.shortest_line(ends[end[index]], lines[line[index]]).coords)
        wall = segments[end[index] // 2].wall.model_copy(update={"points": points})
        joints[frozenset(points)] = split_wall(wall)[0]
    return list(joints.values())


def wall_segments(floor: Floor) -> list[Segment]:
    segments = [segment for wall in floor.walls for segment in split_wall(wall)]
    segments += _place_openings(segments, floor.openings)
    return segments + _close_joints(segments)


def _is_walk_through(opening: Opening | None) -> bool:
    return opening is not None and opening.kind != "window"


def solid(floor: Floor) -> shapely.Geometry:
    """Everything that stops a walker: walls, windows and obstacles. Doorways are free."""
    shapes = [
        segment.outline(from_m, to_m)
        for segment in wall_segments(floor)
        for from_m, to_m, opening in segment.spans()
        if not _is_walk_through(opening)
    ]
    return shapely.union_all(shapes + [shapely.Polygon(obstacle.polygon) for obstacle in floor.obstacles])


def extent(site: Site) -> shapely.Polygon:
    """Where a device can be: the building, or else the plan and devices with a margin round them."""
    footprint = site.floor.footprint() if site.floor else None
    if footprint is not None:
        return footprint
    points_m = site.points_m()
    return shapely.box(
        *points_m.min(axis=0) - _OPEN_SITE_MARGIN_M, *points_m.max(axis=0) + _OPEN_SITE_MARGIN_M
    )


def indoors(site: Site) -> shapely.Geometry:
    """The extent less any bay that lies outside the outer walls, as in an L-shaped building."""
    area, floor = extent(site), site.floor
    if floor is None or floor.footprint() is None:
        return area
    lines = [wall.points for wall in floor.walls] + [opening.points for opening in floor.openings]
    fence = shapely.MultiLineString(lines).buffer(0.75, join_style="mitre", cap_style="square")
    filled = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(fence))))
    inside = shapely.union_all(
        [
            filled.buffer(-0.74, join_style="mitre"),
            *(shapely.Polygon(region.polygon) for region in floor.regions),
        ]
    )
    # A device in a bay shows that the bay is part of the building, with its outer wall not drawn.
    devices = shapely.multipoints(np.reshape([device.position[:2] for device in site.devices], (-1, 2)))
    bays = [bay for bay in shapely.get_parts(area - inside) if not bay.buffer(-0.3).intersects(devices)]
    return area - shapely.union_all(bays) if bays else area


def walkable(site: Site, clearance_m: float = 0.0) -> shapely.Geometry:
    if site.floor is None:
        return extent(site)
    return indoors(site) - solid(site.floor).buffer(clearance_m, quad_segs=2)


def region_names(site: Site, points_m: np.ndarray) -> np.ndarray:
    """The first region that holds each point, or ''."""
    names = np.full(len(points_m), "", object)
    for region in reversed(site.floor.regions if site.floor else ()):
        names[shapely.intersects_xy(shapely.Polygon(region.polygon), points_m[:, 0], points_m[:, 1])] = (
            region.name
        )
    return names


def prisms(
    floor: Floor, doors_open: list[bool] | None = None
) -> list[tuple[shapely.Polygon, float, float, str]]:
    """Every solid as its outline, its bottom and top above the floor, and its material."""
    states = [door.open for door in floor.doors] if doors_open is None else doors_open
    opened = {id(door) for door, is_open in zip(floor.doors, states, strict=True) if is_open}
    slab = shapely.convex_hull(shapely.multipoints(floor.points_m())).buffer(0.2, join_style="mitre")
    parts = [
        (slab, -0.2, 0.0, floor.floor_material),
        (slab, floor.height_m, floor.height_m + 0.2, floor.ceiling_material),
        *(
            (shapely.Polygon(o.polygon), 0.0, min(o.height_m, floor.height_m), o.material)
            for o in floor.obstacles
        ),
    ]
    for segment in wall_segments(floor):
        top_m, material = min(segment.wall.height_m or np.inf, floor.height_m), segment.wall.material
        for from_m, to_m, opening in segment.spans():
            outline = segment.outline(from_m, to_m)
            if opening is None:
                parts.append((outline, 0.0, top_m, material))
                continue
            parts += [(outline, 0.0, opening.bottom_m, material), (outline, opening.top_m, top_m, material)]
            if opening.kind != "passage" and id(opening) not in opened:
                parts.append((outline, opening.bottom_m, min(opening.top_m, top_m), opening.leaf_material))
    return [part for part in parts if part[2] > part[1] and part[0].area > 0]


def meshes(floor: Floor, doors_open: list[bool] | None = None) -> dict[str, trimesh.Trimesh]:
    """The floor in 3-D, one mesh for each material."""
    import trimesh

    parts: dict[str, list[trimesh.Trimesh]] = {}
    for outline, bottom_m, top_m, material in prisms(floor, doors_open):
        prism = trimesh.creation.extrude_polygon(outline, top_m - bottom_m)
        parts.setdefault(material, []).append(prism.apply_translation([0, 0, floor.elevation_m + bottom_m]))
    return {
        material: cast(trimesh.Trimesh, trimesh.util.concatenate(group)) for material, group in parts.items()
    }
