"""Making sure that a walker can get round an imported floor."""

from collections import Counter

import numpy as np
import shapely

from twin import plan
from twin.importers.centre_lines import Piece, polygons_of
from twin.importers.drawing import Drawing
from twin.importers.sketch import points_of
from twin.navigation import CLEARANCE_M
from twin.site import Floor, Opening, Site

_SMALLEST_ROOM_M2 = 1.5  # of space to stand in; less is a shaft or a cupboard
_DOOR_M = 1.0


def spaces_of(floor: Floor) -> list[shapely.Polygon]:
    """The separate spaces that one can walk in, largest first."""
    parts = polygons_of(plan.walkable(Site.model_construct(floors=(floor,)), CLEARANCE_M))
    return sorted((part for part in parts if part.area > _SMALLEST_ROOM_M2), key=lambda part: -part.area)


def _without_furniture_in_the_way(drawing: Drawing, floor: Floor) -> Floor:
    loose = [index for index, each in enumerate(floor.obstacles) if each.material == "wood"]
    if not loose:
        return floor
    fixed = tuple(each for each in floor.obstacles if each.material != "wood")
    spaces = shapely.STRtree(spaces_of(floor))
    blocked = [shapely.LineString(door.points).buffer(0.35) for door in floor.doors]
    for whole in spaces_of(floor.model_copy(update={"obstacles": fixed})):
        blocked += list(spaces.geometries[np.sort(spaces.query(whole, "intersects"))[1:]])
    tree = shapely.STRtree(blocked)
    dropped = {
        index
        for index in loose
        if len(tree.query(shapely.Polygon(floor.obstacles[index].polygon), "dwithin", CLEARANCE_M + 0.01))
    }
    if dropped:
        drawing.notes.skipped.append(
            f"furniture that would block the way on floor '{floor.name}': {len(dropped)}"
        )
    kept = tuple(each for index, each in enumerate(floor.obstacles) if index not in dropped)
    return floor.model_copy(update={"obstacles": kept})


def _possible_doors(floor: Floor, spaces: list[shapely.Polygon]) -> dict[tuple[int, int], np.ndarray]:
    """For each two spaces that share a wall, the ends of a door in the middle of the longest stretch."""
    tree = shapely.STRtree(spaces)
    best: dict[tuple[int, int], tuple[int, np.ndarray]] = {}
    for wall in floor.walls:
        for segment in plan.split_wall(wall):
            piece = Piece(np.array([segment.start, segment.end]))
            along_m = np.arange(0.55, piece.length_m - 0.54, 0.25)
            side_m = piece.direction[::-1] * [-1, 1] * (wall.thickness_m / 2 + CLEARANCE_M + 0.05)
            beside = np.full((len(along_m), 2), -1)
            for column, sign in enumerate((1, -1)):
                places = shapely.points(segment.start + np.outer(along_m, piece.direction) + sign * side_m)
                place, space = tree.query(places, "intersects")
                beside[place, column] = space
            beside.sort(axis=1)
            for a, b in {tuple(pair) for pair in beside.tolist() if 0 <= pair[0] < pair[1]}:
                stretch_m = along_m[(beside == (a, b)).all(axis=1)]
                if len(stretch_m) > best.get((a, b), (0,))[0]:
                    middle_m = stretch_m[len(stretch_m) // 2]
                    best[a, b] = (
                        len(stretch_m),
                        piece.between(middle_m - _DOOR_M / 2, middle_m + _DOOR_M / 2).ends,
                    )
    return {pair: ends for pair, (_, ends) in sorted(best.items(), key=lambda item: -item[1][0])}


def _lacks_doors(floor: Floor, spaces: list[shapely.Polygon]) -> bool:
    """A shaft may have no door. Where much of a floor has none, the drawing leaves them out."""
    doors = shapely.MultiLineString([door.points for door in floor.doors])
    areas_m2 = shapely.area(spaces)
    return not floor.doors or areas_m2[~shapely.dwithin(doors, spaces, 0.6)].sum() > 0.25 * areas_m2.sum()


def _with_doors(floor: Floor, spaces: list[shapely.Polygon]) -> Floor:
    """Outwards from the space with most neighbours, which is the corridor, so that rooms open on to that."""
    possible, doors = _possible_doors(floor, spaces), []
    reached = set[int]()
    for hub, _ in Counter(space for pair in possible for space in pair).most_common():  # one in each building
        reached.add(hub)
        while frontier := {
            (b if a in reached else a): ends
            for (a, b), ends in reversed(possible.items())
            if (a in reached) != (b in reached)
        }:
            doors += [Opening(points=points_of(ends)) for ends in frontier.values()]
            reached |= frontier.keys()
    return floor.model_copy(update={"openings": (*floor.openings, *doors)})


def make_walkable(drawing: Drawing, floor: Floor) -> Floor:
    if not floor.walls:
        return floor
    floor = _without_furniture_in_the_way(drawing, floor)
    spaces = spaces_of(floor)
    if len(spaces) > 1 and _lacks_doors(floor, spaces):
        drawn, floor = len(floor.doors), _with_doors(floor, spaces)
        spaces = spaces_of(floor)
        if added := len(floor.doors) - drawn:
            drawing.assume(f"closed rooms on floor '{floor.name}' have a door each ({added} were added)")
    if len(spaces) > 1:
        areas_m2 = shapely.area(spaces)
        drawing.assume(
            f"on floor '{floor.name}', {areas_m2[1:].sum():,.0f} of {areas_m2.sum():,.0f} m² "
            "are not joined to the rest on foot: other flats or buildings, or missing doors"
        )
    return floor
