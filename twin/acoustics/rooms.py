"""The closed rooms of a floor, as the statistics of reverberation see them."""

import functools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import shapely

from twin import plan
from twin.acoustics.air import DB_PER_NEPER, absorption_db_m, sound_speed_m_s
from twin.site import Air, Floor

_DOORWAY_M = 1.3  # a gap between walls that is narrower than this still closes a room


@dataclass(frozen=True, eq=False)
class Room:
    outline: shapely.Polygon  # the walls' inner faces
    height_m: float
    areas_m2: dict[str, float]  # by material, with furniture
    rt60_s: float | None

    @property
    def volume_m3(self) -> float:
        return self.outline.area * self.height_m

    @property
    def free_path_m(self) -> float:
        """The mean distance between reflections."""
        return 4 * self.volume_m3 / sum(self.areas_m2.values())

    def absorption_for_rt60(self, air: Air, absorbs: bool) -> float | None:
        """Eyring's formula, solved for the surfaces' part of the decay at 500 Hz to 1 kHz."""
        if self.rt60_s is None:
            return None
        loss_db_m = (
            60 / (sound_speed_m_s(air) * self.rt60_s) - absorbs * absorption_db_m(air, [500, 1000]).mean()
        )
        return 1 - math.exp(-2 * max(loss_db_m, 0) / DB_PER_NEPER * self.free_path_m)


@functools.lru_cache(maxsize=4)
def _enclosures(floor: Floor) -> tuple[np.ndarray, list[plan.Segment], shapely.STRtree]:
    segments = plan.wall_segments(floor)
    shapes = np.array([segment.outline(0, segment.length_m) for segment in segments], object)
    tall = [(segment.wall.height_m or np.inf) >= floor.height_m for segment in segments]
    walls = shapely.union_all(shapes[np.array(tall, bool)])
    closed = walls.buffer(_DOORWAY_M / 2, join_style="mitre", cap_style="square")
    spaces = shapely.get_parts(shapely.envelope(closed.buffer(5)) - closed)
    spaces = [space for space in spaces if closed.envelope.covers(space)]
    outlines = shapely.buffer(np.array(spaces, object), _DOORWAY_M / 2, join_style="mitre")
    return outlines, segments, shapely.STRtree(shapes)


def _areas_m2(floor: Floor, outline: shapely.Polygon) -> dict[str, float]:
    _, segments, tree = _enclosures(floor)
    areas_m2: dict[str, float] = defaultdict(float)
    areas_m2[floor.floor_material] += outline.area
    areas_m2[floor.ceiling_material] += outline.area
    step_m = min(0.5, outline.length / 40)
    along_m = np.arange(step_m / 2, outline.boundary.length, step_m)
    nearest = tree.nearest(shapely.line_interpolate_point(outline.boundary, along_m)) if segments else []
    for index, count in Counter(nearest).items():
        areas_m2[segments[index].wall.material] += count / len(along_m) * outline.length * floor.height_m
    for obstacle in floor.obstacles:
        shape = shapely.Polygon(obstacle.polygon)
        if outline.contains(shape.centroid):
            areas_m2[obstacle.material] += shape.length * min(obstacle.height_m, floor.height_m)
    return areas_m2


@functools.lru_cache(maxsize=256)
def room_at(floor: Floor, x_m: float, y_m: float) -> Room | None:
    """The room that walls close round a point, or else its region if that has an RT60. None in the open."""
    point = shapely.Point(x_m, y_m)
    timed = [region for region in floor.regions if region.rt60_s]
    region = next((each for each in timed if shapely.Polygon(each.polygon).dwithin(point, 1e-6)), None)
    outlines = _enclosures(floor)[0]
    distance_m = shapely.distance(outlines, point)
    if len(outlines) and distance_m.min() < 0.3:  # a speaker may be drawn on a wall's centre line
        outline = outlines[distance_m.argmin()]
    elif region is not None:
        outline = shapely.Polygon(region.polygon)
    else:
        return None
    shapely.prepare(outline)
    return Room(outline, floor.height_m, _areas_m2(floor, outline), region.rt60_s if region else floor.rt60_s)
