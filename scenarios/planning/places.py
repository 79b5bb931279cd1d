"""Where a position is needed, and where a device may hang."""

from dataclasses import dataclass

import numpy as np
import shapely

from twin import plan
from twin.errors import InputError
from twin.importers.access import spaces_of
from twin.navigation import CLEARANCE_M
from twin.site import Floor, Region, Site

MOUNTS = ("any", "ceiling", "wall")
_FINEST_M = 0.25
_BELOW_CEILING_M = 0.2
WALL_MOUNT_M = 3.5  # the highest that a device goes on a wall, unless told
_OFF_WALL_M = 0.15


def with_floor(site: Site) -> Site:
    """A site with no plan gets an open floor over the area between its devices."""
    if site.floor is not None and len(site.floor.points_m()):
        return site
    outline = shapely.multipoints(site.points_m()).convex_hull.buffer(
        1.0, join_style="mitre", cap_style="square"
    )
    floor = site.floor or Floor(height_m=max(3.0, *(device.position[2] + 0.2 for device in site.devices)))
    area = Region(name="between the devices", polygon=outline.exterior.coords[:-1])
    return site.model_copy(update={"floors": (floor.model_copy(update={"regions": (area,)}),)})


def _building(site: Site) -> shapely.Geometry:
    floor = site.floors[0]
    if floor.footprint() is not None:
        return plan.indoors(site)
    if floor.regions and not floor.walls:
        return shapely.union_all([shapely.Polygon(region.polygon) for region in floor.regions])
    hull = shapely.multipoints(site.points_m()).convex_hull
    return hull if hull.area > 4 else hull.buffer(2.0)


def _lattice(area: shapely.Geometry, step_m: float) -> np.ndarray:
    low_m, high_m = np.reshape(area.bounds, (2, 2))
    counts = np.ceil((high_m - low_m) / step_m)
    first_m = (low_m + high_m - (counts - 1) * step_m) / 2
    x_m, y_m = np.meshgrid(
        *(first + step_m * np.arange(count) for first, count in zip(first_m, counts, strict=True))
    )
    shapely.prepare(area)
    inside = shapely.intersects_xy(area, x_m, y_m)
    return np.column_stack([x_m[inside], y_m[inside]])


def priority_at(floor: Floor, points_m: np.ndarray) -> np.ndarray:
    """Of the first region that holds each point and states one; else 1."""
    priority = np.ones(len(points_m))
    for region in reversed(floor.regions):
        if region.priority != 1:
            priority[shapely.intersects_xy(shapely.Polygon(region.polygon), *points_m[:, :2].T)] = (
                region.priority
            )
    return priority


@dataclass(frozen=True)
class Cells:
    """Square cells over the places where someone can stand and needs a position."""

    position_m: np.ndarray  # [cell, 3], at the terminal's height
    weight: np.ndarray  # sums to 1
    size_m: float
    space: np.ndarray  # cells with one number are joined on foot

    @classmethod
    def of(cls, site: Site, height_m: float, most: int) -> Cells:
        floor = site.floors[0]
        if not 0 < height_m < floor.height_m:
            raise InputError(
                f"the terminal's height must lie between the floor and the ceiling, not at {height_m} m"
            )
        spaces = (
            spaces_of(floor) if floor.walls else list(shapely.get_parts(plan.walkable(site, CLEARANCE_M)))
        )
        area = shapely.union_all(spaces) & _building(site)
        wanted = area - shapely.union_all(
            [shapely.Polygon(r.polygon) for r in floor.regions if r.priority == 0]
        )
        size_m = max(np.sqrt(max(wanted.area, area.area / 50) / most), _FINEST_M)
        points_m = _lattice(area, size_m) if area.area else np.empty((0, 2))
        priority = priority_at(floor, points_m)
        points_m, priority = points_m[priority > 0], priority[priority > 0]
        if not len(points_m):
            raise InputError(f"site '{site.name}' has no place where someone can stand and needs a position")
        space = shapely.STRtree(spaces).query_nearest(shapely.points(points_m), all_matches=False)[1]
        z_m = np.full(len(points_m), floor.elevation_m + height_m)
        return cls(np.column_stack([points_m, z_m]), priority / priority.sum(), size_m, space)

    def __len__(self) -> int:
        return len(self.weight)


def allowed(floor: Floor, mounts_m: np.ndarray) -> np.ndarray:
    """The mounts that are on this floor and outside its keep-out zones."""
    barred = shapely.union_all(
        [shapely.Polygon(region.polygon) for region in floor.regions if region.keep_out]
    )
    up_m = mounts_m[:, 2] - floor.elevation_m
    return mounts_m[
        (up_m >= 0) & (up_m <= floor.height_m) & ~shapely.intersects_xy(barred, *mounts_m[:, :2].T)
    ]


def _along_walls(floor: Floor, building: shapely.Geometry, step_m: float) -> np.ndarray:
    """Just off the faces of walls and pillars: one place in each square of a lattice, corners first."""
    walls = tuple(wall for wall in floor.walls if (wall.height_m or np.inf) > 2.2)
    pillars = tuple(each for each in floor.obstacles if each.height_m >= floor.height_m)
    solid = plan.solid(floor.model_copy(update={"walls": walls, "obstacles": pillars, "openings": ()}))
    faces = (
        shapely.get_parts(solid.buffer(_OFF_WALL_M, join_style="mitre").boundary) if walls or pillars else []
    )
    points_m = np.vstack(
        [shapely.get_coordinates(faces), shapely.get_coordinates(shapely.segmentize(faces, step_m))]
    )
    points_m = points_m[shapely.intersects_xy(building, *points_m.T)]
    return points_m[np.unique(points_m // step_m, axis=0, return_index=True)[1]]


def mounts_needed(cells: Cells, devices: int) -> int:
    """Enough to choose among, and in a large hall close enough to face each aisle."""
    return int(np.clip(max(15 * devices, len(cells) * cells.size_m**2 / 4), 500, 2000))


def mount_points(site: Site, kind: str, height_m: float | None, most: int) -> np.ndarray:
    """[mount, 3]: about `most` places on the ceiling, on walls, or on both."""
    floor, building = site.floors[0], _building(site)
    top_m = height_m or floor.height_m - _BELOW_CEILING_M
    if not 0 < top_m <= floor.height_m:
        raise InputError(f"the mounting height must lie between the floor and the ceiling, not at {top_m} m")
    building = building - shapely.union_all([shapely.Polygon(r.polygon) for r in floor.regions if r.keep_out])
    step_m, parts = max(np.sqrt(building.area / most * (1.6 if kind == "any" else 1)), _FINEST_M), []
    if kind != "wall":
        tall = tuple(each for each in floor.obstacles if each.height_m >= top_m)
        free = building - plan.solid(floor.model_copy(update={"obstacles": tall, "openings": ()})).buffer(
            0.1, quad_segs=1
        )
        parts += [(_lattice(free, step_m), top_m)] if free.area else []
    if kind != "ceiling":
        parts.append((_along_walls(floor, building, step_m), height_m or min(top_m, WALL_MOUNT_M)))
    mounts_m = [np.column_stack([xy_m, np.full(len(xy_m), floor.elevation_m + up_m)]) for xy_m, up_m in parts]
    return allowed(floor, np.vstack([np.empty((0, 3)), *mounts_m]).round(2))
