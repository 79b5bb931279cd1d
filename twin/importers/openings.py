"""Doors and windows, from swings and from the marks that stand in walls and in their gaps."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import shapely

from twin.importers.centre_lines import Piece, lines_of, segments_of

_WIDEST_GAP_M = 6.5
_NARROWEST_M = 0.4


class Swing(NamedTuple):
    hinge: np.ndarray
    tips: np.ndarray  # the two ends of the arc
    radius: float
    degrees: float

    def scaled(self, factor: float) -> Swing:
        return Swing(self.hinge * factor, self.tips * factor, self.radius * factor, self.degrees)


def as_swing(points: np.ndarray) -> Swing | None:
    """The arc that a polyline follows, if a door could sweep it."""
    if len(points) < 5:
        return None
    local = points - points[0]
    fit, _, rank, _ = np.linalg.lstsq(
        np.column_stack([2 * local, np.ones(len(local))]), (local**2).sum(axis=1)
    )
    spokes = (local - fit[:2]) @ [1, 1j]
    radius, turns = float(np.abs(spokes).mean()), np.abs(np.diff(np.unwrap(np.angle(spokes))))
    degrees = float(np.degrees(turns.sum()))
    if rank < 3 or np.ptp(np.abs(spokes)) > 0.06 * radius or turns.max() > 0.5 or not 14 <= degrees <= 185:
        return None
    return Swing(points[0] + fit[:2], points[[0, -1]], radius, degrees)


def door_of(
    swing: Swing,
    nearby: Sequence[Swing],
    walls: Sequence[Piece],
    tree: shapely.STRtree,
    leaves: shapely.STRtree,
) -> Piece:
    """The doorway of a swing, on its wall's centre line. Either end of the arc could be the shut one."""
    others = np.reshape(
        [other.tips for other in nearby if np.hypot(*(other.hinge - swing.hinge)) > swing.radius], (-1, 2)
    )
    choices = []
    for tip in swing.tips:
        door = Piece(np.array([swing.hinge, tip]))
        middle = shapely.Point(door.ends.mean(axis=0))
        near = [walls[index] for index in tree.query(shapely.LineString(door.ends), "dwithin", 0.6)]
        hosts = [
            wall for wall in near if np.abs(wall.local(door.ends)[1]).max() < wall.thickness_m / 2 + 0.13
        ]
        in_gap = not any(wall.outline(0.2).intersects(middle) for wall in near)
        is_double = bool((np.hypot(*(others - tip).T) < 0.1).any())
        has_leaf = len(leaves.query(middle, "dwithin", 0.03)) > 0
        if hosts:
            host = min(hosts, key=lambda wall: np.abs(wall.local(door.ends)[1]).max())
            door = host.between(*host.local(door.ends)[0])
        choices.append((4 * (bool(hosts) or is_double) + 2 * in_gap + (not has_leaf), door))
    return max(choices, key=lambda choice: choice[0])[1]


def gaps_of(walls: Sequence[Piece]) -> list[Piece]:
    """From each wall's end straight on to the next wall."""
    outlines = np.array([wall.outline() for wall in walls])
    tree, gaps, seen = shapely.STRtree(outlines), [], set()
    for wall in walls:
        for start_m, sign in ((0.0, -1), (wall.length_m, 1)):
            ray = shapely.LineString(wall.between(start_m + sign * 0.01, start_m + sign * _WIDEST_GAP_M).ends)
            free = shapely.get_parts(ray - shapely.union_all(outlines[tree.query(ray, "intersects")]))
            spans = [
                np.sort(sign * (wall.local(shapely.get_coordinates(part))[0] - start_m))
                for part in free
                if part.length
            ]
            from_m, to_m = min(((span[0], span[-1]) for span in spans), default=(np.inf, np.inf))
            if from_m < 0.3 and from_m + _NARROWEST_M < to_m < _WIDEST_GAP_M - 0.01:
                gap = wall.between(start_m + sign * from_m, start_m + sign * to_m)
                if (key := tuple(gap.ends.mean(axis=0).round(1))) not in seen:
                    seen.add(key)
                    gaps.append(gap)
    return gaps


def marked_spans(wall: Piece, marks: shapely.STRtree, margin_m: float = 0.05) -> Iterator[Piece]:
    """The stretches of a wall along which lines are drawn."""
    outline = wall.outline(margin_m)
    inside = shapely.intersection(marks.geometries[marks.query(outline, "intersects")], outline)
    along_m = np.sort(wall.local(segments_of(inside).reshape(-1, 2))[0].reshape(-1, 2), axis=1)
    spans: list[list[float]] = []
    for from_m, to_m in sorted(along_m.tolist()):
        if spans and from_m <= spans[-1][1] + 0.08:
            spans[-1][1] = max(spans[-1][1], to_m)
        else:
            spans.append([from_m, to_m])
    return (wall.between(*span) for span in spans if span[1] - span[0] > _NARROWEST_M)


def marked_openings(
    walls: Sequence[Piece], gaps: Sequence[Piece], marks: Sequence[shapely.Geometry], taken: Sequence[Piece]
) -> list[Piece]:
    """The gaps that marks fill, and the stretches of wall that they cover, apart from those `taken`."""
    if not marks:
        return []
    tree = shapely.STRtree(shapely.linestrings(segments_of(marks)))
    found = [
        gap for gap in gaps if sum(span.length_m for span in marked_spans(gap, tree)) > 0.45 * gap.length_m
    ]
    # A leaf that stands open against a wall lies beside it, not in it.
    found += [span for wall in walls for span in marked_spans(wall, tree, -0.1 * wall.thickness_m)]
    return apart_from(found, taken)


def apart_from(pieces: Sequence[Piece], taken: Sequence[Piece]) -> list[Piece]:
    tree = shapely.STRtree(lines_of([piece.between(0.1, piece.length_m - 0.1) for piece in taken]))
    return [piece for piece in pieces if not len(tree.query(piece.outline(0.02), "intersects"))]


def lintel_of(door: Piece, gaps: Sequence[Piece]) -> Piece:
    """The wall above a door. It spans the whole gap where only a frame is left over."""
    for gap in gaps:
        along_m, across_m = gap.local(door.ends)
        if (
            np.abs(across_m).max() < 0.05
            and along_m.min() > -0.2
            and along_m.max() < gap.length_m + 0.2
            and gap.length_m < door.length_m + 0.5
        ):
            return gap
    return door
