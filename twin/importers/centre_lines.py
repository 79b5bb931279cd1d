"""Walls as centre lines, from the faces and outlines by which drawings show them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

THICKEST_M = 0.56  # faces further apart than this have a cupboard between them
_MASSIVE_M = 1.25  # unless they have no nearer partner, as in old stonework
LINE_THICKNESS_M = 0.1  # of a wall drawn as a single line
_HAIR_M = 0.002
_PARALLEL = np.cos(np.radians(8))


@dataclass(frozen=True, eq=False)
class Piece:
    """A straight wall. Without a material, the drawing gave none."""

    ends: np.ndarray
    thickness_m: float = LINE_THICKNESS_M
    material: str | None = None
    height_m: float | None = None

    @cached_property
    def length_m(self) -> float:
        return float(np.hypot(*(self.ends[1] - self.ends[0])))

    @cached_property
    def direction(self) -> np.ndarray:
        return (self.ends[1] - self.ends[0]) / self.length_m

    def local(self, points_m: np.ndarray) -> np.ndarray:
        """[2, point]: how far along this piece each point lies, and how far to its left."""
        x, y = self.direction
        return np.array([[x, y], [-y, x]]) @ (points_m - self.ends[0]).T

    def between(self, from_m: float, to_m: float) -> Piece:
        return replace(self, ends=self.ends[0] + np.outer([from_m, to_m], self.direction))

    def outline(self, margin_m: float = 0.0) -> shapely.Polygon:
        return shapely.LineString(self.ends).buffer(self.thickness_m / 2 + margin_m, cap_style="flat")


def lines_of(pieces: Sequence[Piece]) -> np.ndarray:
    return shapely.linestrings(np.reshape([piece.ends for piece in pieces], (-1, 2, 2)))


def outline_of(pieces: Sequence[Piece], margin_m: float = 0.0) -> shapely.Geometry:
    return shapely.union_all([piece.outline(margin_m) for piece in pieces])


def segments_of(lines: shapely.Geometry | Sequence[shapely.Geometry] | np.ndarray) -> np.ndarray:
    """[segment, end, 2]"""
    points, line = shapely.get_coordinates(shapely.get_parts(lines), return_index=True)
    segments = np.stack([points[:-1], points[1:]], axis=1)[line[:-1] == line[1:]]
    return segments[(segments[:, 0] != segments[:, 1]).any(axis=1)]


def polygons_of(shape: shapely.Geometry) -> list[shapely.Polygon]:
    parts = shapely.get_parts(shapely.get_parts(shape))
    return [part for part in parts if isinstance(part, shapely.Polygon) and part.area > 0]


def grown(shape: shapely.Geometry, by_m: float) -> shapely.Geometry:
    return shape.buffer(by_m, join_style="mitre", cap_style="square")


def fill_between(ink: Sequence[shapely.Geometry], widest_m: float = THICKEST_M) -> shapely.Geometry:
    """The solid between lines that run close together."""
    lines = [shape for shape in ink if not shape.area]
    parts = (
        [*shapely.linestrings(segments_of(lines)), *(shape for shape in ink if shape.area)] if lines else ink
    )
    swollen = shapely.union_all(shapely.buffer(parts, widest_m / 2, join_style="mitre", cap_style="square"))
    return grown(grown(swollen, -widest_m / 2 - _HAIR_M), _HAIR_M)


def pieces_of_solid(solid: shapely.Geometry, thickest_m: float = THICKEST_M) -> list[Piece]:
    """A piece wherever two edges face each other through the solid."""
    polygons = shapely.orient_polygons(polygons_of(solid.simplify(2 * _HAIR_M)))
    if not len(polygons):
        return []
    edges = [Piece(ends) for ends in segments_of(shapely.get_rings(polygons))]
    lines, directions = lines_of(edges), np.array([edge.direction for edge in edges])
    first, second = shapely.STRtree(lines).query(lines, "dwithin", thickest_m + 0.01)
    facing = (first < second) & ((directions[first] * directions[second]).sum(axis=1) < -_PARALLEL)
    roomy = grown(solid, 0.02)
    shapely.prepare(roomy)
    pieces = []
    for a, b in zip(first[facing], second[facing], strict=True):
        along_m, across_m = edges[a].local(edges[b].ends[::-1])
        span_m = np.clip(along_m, 0, edges[a].length_m)
        gap_m, (x, y) = np.interp(span_m, along_m, across_m), directions[a]
        if gap_m.min() > 0 and span_m[1] - span_m[0] > max(0.6 * gap_m.mean(), 0.02):
            piece = Piece(edges[a].between(*span_m).ends + np.outer(gap_m / 2, [-y, x]), float(gap_m.mean()))
            if roomy.covers(piece.outline()):
                pieces.append(piece)
    return pieces


def _massive(lone: shapely.Geometry) -> shapely.Geometry:
    """The solid between lines that found no partner nearby, if nearly all of them find one further off."""
    lone = shapely.line_merge(lone)
    if lone.length < 10:
        return shapely.Polygon()
    solid = fill_between(shapely.get_parts(lone).tolist(), _MASSIVE_M)
    return solid if (lone & grown(solid, 0.01)).length > 0.8 * lone.length else shapely.Polygon()


def pieces_of_ink(
    ink: Sequence[shapely.Geometry], line_m: float = LINE_THICKNESS_M
) -> tuple[list[Piece], list[shapely.Polygon]]:
    """Walls from double lines, single lines and filled shapes, and the lumps of solid that are no wall."""
    if not len(ink):
        return [], []
    solid = fill_between(ink)
    lines = shapely.union_all([shape for shape in ink if not shape.area], grid_size=1e-4)
    thickest_m = THICKEST_M
    if massive := _massive(lines - grown(solid, 0.01)):
        solid, thickest_m = grown(grown(solid | massive, 0.02), -0.02), _MASSIVE_M
    pieces = join_ends(merge_collinear(pieces_of_solid(solid, thickest_m), thickest_m, solid))
    lumps = polygons_of(grown(grown(solid - outline_of(pieces, 0.02), -0.12), 0.14))
    covered = grown(shapely.union_all([*lumps, outline_of(pieces)]), 0.03)
    rest = shapely.get_parts(shapely.line_merge(lines - grown(solid, 0.01)))
    # A curve or a wedge whose faces found no partner still stands, along its outline.
    wedges = [part for part in polygons_of(solid - covered) if part.length > 4 * THICKEST_M]
    rest = [
        *rest,
        *(
            part
            for wedge in wedges
            for part in shapely.get_parts(shapely.line_merge(lines & grown(wedge, 0.01)))
        ),
    ]
    long = [line.simplify(0.02) for line in rest if line.length > 0.25]
    singles = merge_collinear([Piece(ends, line_m) for ends in segments_of(long)]) if long else []
    return [*pieces, *singles], lumps


def merge_collinear(
    pieces: Sequence[Piece], gap_m: float = 0.03, within: shapely.Geometry | None = None
) -> list[Piece]:
    """Like pieces on one line become one, across gaps of up to `gap_m` that lie `within` a shape."""
    if not pieces:
        return []
    lines = lines_of(pieces)
    if within is not None:
        within = grown(within, 0.01)
        shapely.prepare(within)

    def continues(a: int, b: int) -> bool:
        long, short = sorted((pieces[a], pieces[b]), key=lambda piece: -piece.length_m)
        return bool(
            (long.material, long.height_m) == (short.material, short.height_m)
            and abs(long.thickness_m - short.thickness_m) < 0.03
            and abs(long.direction @ short.direction) > 0.9998
            and np.abs(long.local(short.ends)[1]).max() < 0.02
            and (
                within is None
                or (
                    within.intersects(link := shapely.shortest_line(lines[a], lines[b]))
                    and (link.length == 0 or within.covers(link))
                )
            )
        )

    near = shapely.STRtree(lines).query(lines, "dwithin", gap_m).T
    pairs = np.reshape([pair for pair in near if pair[0] < pair[1] and continues(*pair)], (-1, 2)).astype(int)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(pieces),) * 2)
    groups: dict[int, list[Piece]] = {}
    for label, piece in zip(connected_components(graph, directed=False)[1], pieces, strict=True):
        groups.setdefault(label, []).append(piece)
    merged = []
    for group in groups.values():
        longest = max(group, key=lambda piece: piece.length_m)
        along_m, across_m = longest.local(np.vstack([piece.ends for piece in group]))
        is_straight = np.abs(across_m).max() < 0.05  # a gentle curve passes every test between neighbours
        merged += [longest.between(along_m.min(), along_m.max())] if is_straight else group
    return merged


def join_ends(pieces: Sequence[Piece], slack_m: float = 0.12) -> list[Piece]:
    """Carry each end to the centre line of the wall that it meets, so that corners close."""
    if not pieces:
        return []
    ends = np.array([piece.ends for piece in pieces])
    moved, best_m = ends.copy(), np.full((len(pieces), 2), np.inf)
    reach_m = 1.5 * max(piece.thickness_m for piece in pieces) + slack_m
    near = shapely.STRtree(lines_of(pieces)).query(shapely.points(ends.reshape(-1, 2)), "dwithin", reach_m)
    for end, other in near.T:
        index, side = divmod(end, 2)
        if index == other:
            continue
        corner_m, cost_m = _meeting(pieces[index], side, pieces[other], slack_m)
        if cost_m < best_m[index, side]:
            moved[index, side], best_m[index, side] = corner_m, cost_m
    return [
        replace(piece, ends=new) if (new[1] - new[0]) @ piece.direction > 0.02 else piece
        for piece, new in zip(pieces, moved, strict=True)
    ]


def _meeting(piece: Piece, side: int, other: Piece, slack_m: float) -> tuple[np.ndarray, float]:
    """Where one end of a piece should go to meet another piece, and how unwelcome that is."""
    end_m, (along_m, across_m) = piece.ends[side], other.local(piece.ends)
    sine = abs(across_m[1] - across_m[0]) / piece.length_m
    if sine < 0.35:  # nearly in line, as along a curve: the two ends meet half way
        nearest_m = other.ends[int(along_m[side] > other.length_m / 2)]
        apart_m = float(np.hypot(*(nearest_m - end_m)))
        in_line = (
            apart_m < slack_m + min(piece.thickness_m, 0.2)
            if sine > 0.02
            else apart_m < slack_m and abs(across_m[side]) < 0.01
        )
        return (end_m + nearest_m) / 2, apart_m + 1 if in_line else np.inf
    share = across_m[0] / (across_m[0] - across_m[1])
    reached_m = along_m[0] + share * (along_m[1] - along_m[0])
    outward_m = (share - side) * piece.length_m * (1 if side else -1)
    beyond_m = max(-reached_m, reached_m - other.length_m, 0)
    reach_m = (piece.thickness_m + other.thickness_m) / 2 / sine + slack_m
    meets = -other.thickness_m / 2 - 0.02 <= outward_m <= reach_m and beyond_m <= reach_m
    return piece.ends[0] + share * (piece.ends[1] - piece.ends[0]), abs(
        outward_m
    ) + beyond_m if meets else np.inf
