"""A floor in the making: lines sorted by role become walls, openings, furniture and rooms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import shapely

from twin.importers.centre_lines import (
    Piece,
    fill_between,
    grown,
    join_ends,
    lines_of,
    merge_collinear,
    outline_of,
    pieces_of_ink,
    polygons_of,
)
from twin.importers.drawing import Drawing
from twin.importers.openings import Swing, apart_from, door_of, gaps_of, lintel_of, marked_openings
from twin.site import Floor, Obstacle, Opening, Region, Wall

GLASS_M = 0.012
_DOORWAY_M = 1.3
Kind = Literal["door", "window", "passage"]
# For each role: its height, or None up to the ceiling; its material; and the least area that matters.
_STANDING = {
    "column": (None, "concrete", 0.01),
    "rack": (None, "metal", 0.2),
    "furniture": (0.75, "wood", 0.3),
}


def points_of(points_m: Any) -> Any:
    """To the millimetre, as a site holds them."""
    return (np.round(points_m, 3) + 0.0).tolist()


def ring_of(polygon: shapely.Polygon, tolerance_m: float = 0.01) -> Any:
    """A polygon's outline that is still simple after rounding; empty if nothing is left of it."""
    parts = polygons_of(
        shapely.set_precision(shapely.Polygon(polygon.exterior).simplify(tolerance_m).buffer(0), 0.001)
    )
    return points_of(max(parts, key=lambda part: part.area).exterior.coords[:-1]) if parts else []


def enclosed_by(lines: Any) -> list[shapely.Polygon]:
    return list(shapely.get_parts(shapely.polygonize([shapely.union_all(lines, grid_size=1e-3)])))


@dataclass
class Sketch:
    drawing: Drawing
    height_m: float
    name: str = "ground"
    elevation_m: float = 0.0
    pieces: list[Piece] = field(default_factory=list)
    openings: list[Opening] = field(default_factory=list)
    obstacles: list[Obstacle] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)

    def add_walls(self, ink: Sequence[shapely.Geometry], material: str | None = None) -> None:
        pieces, lumps = pieces_of_ink(ink)
        if material == "glass":  # what is drawn is the frame
            pieces, lumps = [replace(piece, thickness_m=GLASS_M) for piece in pieces], []
        self.pieces += [replace(piece, material=material) for piece in pieces]
        for lump in lumps:
            self.add_obstacle(lump, None, material or "concrete")

    def add_opening(self, ends_m: np.ndarray, kind: Kind, **fields: Any) -> None:
        if np.hypot(*(ends_m[1] - ends_m[0])) > 0.05:
            self.openings.append(Opening(points=points_of(ends_m), kind=kind, **fields))

    def add_obstacle(self, polygon: shapely.Polygon, height_m: float | None, material: str) -> None:
        if ring := ring_of(polygon, 0.03):
            top_m = round(min(height_m or self.height_m, self.height_m), 2)
            self.obstacles.append(Obstacle(polygon=ring, height_m=top_m, material=material))

    def add_region(self, polygon: shapely.Polygon, name: str, **fields: Any) -> None:
        if ring := ring_of(polygon):
            self.regions.append(
                Region(name=name.strip()[:200] or f"room {len(self.regions) + 1}", polygon=ring, **fields)
            )

    def add_standing(self, role: str, ink: Sequence[shapely.Geometry]) -> None:
        """Columns, racks or furniture, from their outlines."""
        height_m, material, least_m2 = _STANDING[role]
        if role == "rack":
            height_m = 0.75 * self.height_m
            self.drawing.assume("racks are metal and reach three quarters of the way to the ceiling")
        if role == "furniture":
            self.drawing.assume("furniture is wood and 0.75 m high")
        outlines = enclosed_by([shape.boundary if shape.area else shape for shape in ink])
        for part in polygons_of(fill_between(outlines, 0.1)):
            if part.envelope.area >= least_m2 and (role == "rack" or part.area < 25):
                is_fussy = len(part.exterior.coords) > 9 and (
                    role == "column" or part.area > 0.7 * part.convex_hull.area
                )
                self.add_obstacle(part.oriented_envelope if is_fussy else part, height_m, material)

    def add_marked(self, swings: Sequence[Swing], marks: dict[str, list[shapely.Geometry]]) -> None:
        """Doors and windows from swings and from the lines of the roles door, glass and opening."""
        walls = self.pieces = join_ends(self.pieces)
        windows = marked_openings(walls, gaps_of(walls), marks["glass"], [])
        if marks["glass"]:  # what no wall holds is a wall of glass
            held = grown(outline_of([*walls, *windows]), 0.15)
            self.add_walls(
                [part for part in shapely.difference(marks["glass"], held) if part.length], "glass"
            )
        gaps, tree = gaps_of(walls), shapely.STRtree(lines_of(walls))
        leaves = shapely.STRtree([*marks["door"], *marks["opening"], *marks["leaf"]])
        hinges = shapely.STRtree([shapely.Point(swing.hinge) for swing in swings])
        doors = [
            door_of(
                swing, [swings[each] for each in hinges.query(hinge, "dwithin", 3.5)], walls, tree, leaves
            )
            for swing, hinge in zip(swings, hinges.geometries, strict=True)
        ]
        doors = merge_collinear(doors, 0.12)  # the two leaves of a double door
        doors += marked_openings(walls, gaps, marks["door"], doors)
        windows = apart_from(windows, doors)
        unnamed = marked_openings(walls, gaps, marks["opening"], [*doors, *windows])
        gap_tree = shapely.STRtree(lines_of(gaps))
        lintels = [
            lintel_of(door, [gaps[each] for each in gap_tree.query(door.outline(0.1))]) for door in doors
        ]
        self.pieces = join_ends(merge_collinear([*walls, *lintels, *windows, *unnamed], 0.1))
        if unnamed:
            self.drawing.assume("an opening with no swing is a window in an outer wall, and else a door")
            indoors = grown(shapely.union_all(self.closed_spaces()), 0.03)
            for piece in unnamed:
                is_inner = indoors.contains(shapely.Point(piece.ends.mean(axis=0)).buffer(0.4))
                (doors if is_inner and piece.length_m > 0.58 else windows).append(piece)
        for door in doors:
            self.add_opening(door.ends, "door")
        for window in windows:
            self.add_opening(window.ends, "window")

    def drop_frame(self) -> None:
        """Leave out a thin box that stands free round a bolder plan: the sheet's frame, and its title block."""
        lines = lines_of(self.pieces)
        groups = polygons_of(shapely.union_all(shapely.buffer(lines, 0.2, quad_segs=1)))
        box = shapely.multilinestrings(lines).envelope
        frame = max(groups, key=lambda group: group.envelope.area, default=None)
        if len(groups) < 2 or (box.boundary & frame).length < 0.95 * box.length:
            return
        in_frame, lengths_m = shapely.intersects(frame, lines), shapely.length(lines)
        thickness_m = np.array([piece.thickness_m for piece in self.pieces])
        frame_m = np.average(thickness_m[in_frame], weights=lengths_m[in_frame])
        bolder_m = lengths_m[~in_frame & (thickness_m > 1.3 * frame_m)].sum()
        if bolder_m > 0.3 * box.length and lengths_m[in_frame].sum() < 2 * box.length:
            self.pieces = [piece for piece, gone in zip(self.pieces, in_frame, strict=True) if not gone]
            self.drawing.notes.skipped.append("the frame round the sheet")

    def _marked(self) -> list[Piece]:
        return [Piece(np.array(opening.points)) for opening in self.openings]

    def close_outer_gaps(self) -> None:
        """Without this, the room behind a wide gap in the outer wall would count as outdoors."""
        if not self.pieces:
            return
        tree = shapely.STRtree(lines_of(self.pieces))

        def is_in_line(gap: Piece) -> bool:
            end, wall = tree.query(shapely.points(gap.ends), "dwithin", 0.3)
            along = [abs(self.pieces[each].direction @ gap.direction) > 0.995 for each in wall]
            return len(set(end[along])) == 2

        gaps = apart_from(gaps_of(self.pieces), self._marked())
        gaps = [gap for gap in gaps if gap.length_m > _DOORWAY_M and is_in_line(gap)]
        if not gaps:
            return
        indoors = grown(shapely.union_all(self.closed_spaces(gaps)), 0.03)
        outer = [gap for gap in gaps if 0.3 < (indoors & gap.outline(0.5)).area / gap.outline(0.5).area < 0.7]
        for gap in outer:
            self.add_opening(gap.ends, "passage", top_m=self.height_m)
        if outer:
            self.drawing.assume("wide gaps in the outer walls are open doorways")

    def closed_spaces(self, shut: Sequence[Piece] = ()) -> list[shapely.Polygon]:
        """Between the walls' centre lines. A gap as wide as a doorway does not join two."""
        gaps = [*shut, *self._marked(), *(gap for gap in gaps_of(self.pieces) if gap.length_m <= _DOORWAY_M)]
        lines = lines_of([*self.pieces, *(gap.between(-0.3, gap.length_m + 0.3) for gap in gaps)])
        fence = shapely.union_all(shapely.buffer(lines, 0.02, cap_style="square"))
        return [
            grown(space, 0.02)
            for space in polygons_of(grown(fence.envelope, 1) - fence)
            if fence.envelope.covers(space)
        ]

    def name_rooms(
        self, labels: Sequence[tuple[str, np.ndarray, float]] = (), drawn: Sequence[shapely.Polygon] = ()
    ) -> None:
        """A region for each room, `drawn` or else closed by walls, named by the largest (text, place, size) in it."""
        labels = sorted(labels, key=lambda label: -label[2])
        places = shapely.STRtree(shapely.points(np.reshape([label[1] for label in labels], (-1, 2))))
        rooms = drawn or [room for room in self.closed_spaces() if room.buffer(-0.4).area > 0.3]
        for room in sorted(rooms, key=lambda room: shapely.Polygon(room.exterior).area):  # inner ones first
            inside = places.query(room, "contains")
            self.add_region(room, labels[inside.min()][0] if len(inside) else "")

    def finish(self, *ready: Wall) -> None:
        """Add the floor to the drawing, with any walls that are `ready` as they are."""
        walls = [
            Wall(
                points=points_of(piece.ends),
                material=piece.material or self.drawing.wall_material(piece.thickness_m),
                thickness_m=round(min(piece.thickness_m, 5.0), 3),
                height_m=round(piece.height_m, 2)
                if piece.height_m and piece.height_m < self.height_m - 0.3
                else None,
            )
            for piece in self.pieces
            if piece.length_m > 0.02
        ]
        self.drawing.floors.append(
            Floor(
                name=self.name,
                elevation_m=round(self.elevation_m, 3),
                height_m=self.height_m,
                walls=(*walls, *ready),
                openings=tuple(self.openings),
                obstacles=tuple(self.obstacles),
                regions=tuple(self.regions),
            )
        )
