"""DXF drawings: layers and blocks say what a line is."""

import fnmatch
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import shapely

from twin.errors import listing, require, suggestion
from twin.importers.centre_lines import Piece, lines_of, segments_of
from twin.importers.drawing import MAX_LINES, Drawing
from twin.importers.openings import Swing, as_swing
from twin.importers.sketch import Sketch, enclosed_by
from twin.importers.units import choose_scale
from twin.importers.vocabulary import ROLES, material_of, own_name, role_of
from twin.materials import materials

MAX_ENTITIES = 1_000_000  # counted after blocks expand
MAX_NESTING = 16
_CURVES = {"LINE", "ARC", "CIRCLE", "ELLIPSE", "SPLINE", "LWPOLYLINE", "POLYLINE", "SOLID", "TRACE", "3DFACE"}
# The header's $INSUNITS codes.
_METRES = {1: 0.0254, 2: 0.3048, 4: 0.001, 5: 0.01, 6: 1.0, 7: 1000.0, 10: 0.9144, 14: 0.1, 21: 1200 / 3937}
_MARKS = ("door", "opening")
_OPAQUE = {"3DSOLID", "BODY", "REGION", "ACAD_PROXY_ENTITY", "IMAGE", "PDFUNDERLAY", "DWFUNDERLAY"}
_BROKEN_LINES = re.compile(
    r"cent|dash|hidden|phantom|dot|divide|acad_iso", re.I
)  # axes, and what is overhead


class Stroke(NamedTuple):
    layer: str
    role: str | None  # None where no name tells
    shape: shapely.Geometry
    swing: Swing | None


class _Reader:
    def __init__(self, drawing: Drawing, document: Any) -> None:
        self.drawing, self.document, self._entities = drawing, document, 0
        self.labels: list[tuple[str, np.ndarray, float]] = []
        self.ignored: set[str] = set()
        self.unread = Counter[str]()
        self.has_guessed = False
        self._line_types = {layer.dxf.name.lower(): layer.dxf.linetype for layer in document.layers}
        self._hidden = {
            layer.dxf.name.lower() for layer in document.layers if layer.is_off() or layer.is_frozen()
        }
        self._roles: dict[tuple[str, str], str | None] = {}
        self._path = require("ezdxf.path", "cad")

    def chosen(self, layer: str) -> str | None:
        """What the user said about a layer."""
        for pattern, choice in self.drawing.options.layers.items():
            if _matches(layer, pattern):
                return choice.lower()
        return None

    def role(self, layer: str, block: str) -> str | None:
        if (layer, block) not in self._roles:
            by_layer, by_block, choice = role_of(layer), role_of(block), self.chosen(layer)
            if choice:
                role: str | None = choice if choice in ROLES else "wall"
            elif layer.lower() in self._hidden:
                role = "skip"
            elif by_block in ("door", "glass", "column") and by_layer in (None, "wall", "opening"):
                role = by_block
            else:
                role = by_layer or (by_block if by_block in ("wall", "furniture", "rack", "other") else None)
            self._roles[layer, block] = role
        return self._roles[layer, block]

    def strokes(
        self, entities: Iterable[Any], parent: str = "0", block: str = "", depth: int = 0
    ) -> Iterator[Stroke]:
        if depth > MAX_NESTING:
            raise self.drawing.error(f"blocks are nested deeper than the limit of {MAX_NESTING}")
        for entity in entities:
            self._entities += 1
            if self._entities > MAX_ENTITIES:
                raise self.drawing.error(f"over the limit of {MAX_ENTITIES:,} entities, with blocks expanded")
            kind = entity.dxftype()
            if not entity.dxf.is_supported("layer"):
                continue
            layer = parent if entity.dxf.layer == "0" else entity.dxf.layer
            role = self.role(layer, block)
            if kind == "INSERT":
                if entity.block() is None or entity.block().block.is_xref:
                    self.unread[f"missing or external block '{entity.dxf.name}'"] += 1
                if entity.mcount > MAX_ENTITIES:
                    raise self.drawing.error(
                        f"a block is repeated more than the limit of {MAX_ENTITIES:,} times"
                    )
                name = entity.dxf.name if role_of(entity.dxf.name) else block
                for copy in (
                    (entity.multi_insert() if entity.mcount > 1 else [entity])
                    if entity.block() is not None
                    else ()
                ):
                    yield from self.strokes(copy.virtual_entities(), layer, name, depth + 1)
            elif kind in ("TEXT", "MTEXT"):
                self._label(entity)
            elif role in ("note", "other", "skip"):
                self.ignored.add(layer)
            elif kind in _OPAQUE or kind.startswith("AEC"):
                self.unread[kind] += 1
            elif role is None and self._is_broken(entity, layer):
                self.unread["dashed line"] += 1
            elif kind == "MESH":
                corners = np.array(entity.vertices.values)[:, :2]
                for face in entity.faces:
                    yield Stroke(layer, role, shapely.LineString(corners[[*face, face[0]]]), None)
            elif kind == "MLINE" or (kind.endswith("POLYLINE") and (entity.has_arc or _is_mesh(entity))):
                yield from self.strokes(entity.virtual_entities(), layer, block, depth + 1)
            elif kind in _CURVES or (kind in ("HATCH", "MPOLYGON") and role is not None):
                yield from (Stroke(layer, role, *shape) for shape in self._shapes(entity))

    def _is_broken(self, entity: Any, layer: str) -> bool:
        name = entity.dxf.linetype
        name = self._line_types.get(layer.lower(), "") if name.upper() == "BYLAYER" else name
        return bool(_BROKEN_LINES.search(name))

    def _label(self, entity: Any) -> None:
        text = " ".join(entity.plain_text().split())
        if re.fullmatch(r"[^\W\d]{2}[\w .#/'-]{0,26}", text):
            size = entity.dxf.height if entity.dxftype() == "TEXT" else entity.dxf.char_height
            self.labels.append((text, np.array(entity.dxf.insert.vec2), size))

    def _shapes(self, entity: Any) -> Iterator[tuple[shapely.Geometry, Swing | None]]:
        if entity.dxftype() == "LINE":
            self.drawing.check_coordinates(np.array([*entity.dxf.start.vec2, *entity.dxf.end.vec2]))
            yield shapely.LineString([entity.dxf.start.vec2, entity.dxf.end.vec2]), None
            return
        for path in self._path.make_path(entity).sub_paths():
            self.drawing.check_coordinates(np.array([vertex.xyz for vertex in path.control_vertices()]))
            reach = max((abs(vertex - path.start) for vertex in path.control_vertices()), default=0)
            if not reach:
                continue
            points = np.array([(vertex.x, vertex.y) for vertex in path.flattening(reach / 1000)])
            line = shapely.LineString(points)
            width = entity.dxf.const_width if entity.dxftype() == "LWPOLYLINE" else 0
            yield (
                line.buffer(width / 2, cap_style="flat", join_style="mitre") if width else line,
                as_swing(points),
            )


def _matches(layer: str, pattern: str) -> bool:
    names, pattern = (layer.lower(), own_name(layer).lower()), pattern.lower()
    return pattern in names or bool(fnmatch.filter(names, pattern))


def _is_mesh(entity: Any) -> bool:
    return entity.dxftype() == "POLYLINE" and (entity.is_poly_face_mesh or entity.is_polygon_mesh)


def _check_choices(drawing: Drawing, layers: list[str]) -> None:
    for pattern, choice in drawing.options.layers.items():
        if choice.lower() not in (known := [*ROLES, *materials()]):
            raise drawing.error(f"--layer {pattern}={choice}: {suggestion(choice, known)}")
        if not any(_matches(layer, pattern) for layer in layers):
            raise drawing.error(f"no layer '{pattern}': {suggestion(pattern, layers)}")


def _face_spacing(walls: list[shapely.Geometry], span: float) -> float:
    """The usual distance from a long line to its parallel neighbour; 0 if walls are single lines."""
    pieces = sorted(
        map(Piece, segments_of([shape.boundary if shape.area else shape for shape in walls])),
        key=lambda piece: -piece.length_m,
    )
    tree, spacings = shapely.STRtree(lines_of(pieces)), []
    for piece in pieces[:100]:
        near = [
            pieces[index]
            for index in tree.query(
                shapely.Point(piece.ends.mean(axis=0)), "dwithin", min(span, piece.length_m) / 12
            )
        ]
        apart = [
            abs(piece.local(other.ends)[1, 0])
            for other in near
            if abs(other.direction @ piece.direction) > 0.999
        ]
        spacings.append(min((each for each in apart if each > span * 1e-5), default=0))
    return float(
        np.quantile(spacings, 0.5, weights=[piece.length_m for piece in pieces[:100]], method="inverted_cdf")
    )


def _without_strays(drawing: Drawing, strokes: list[Stroke]) -> list[Stroke]:
    """Leave out lines that lie far from the bulk of the walls."""
    walls = [stroke.shape for stroke in strokes if stroke.role == "wall"]
    bounds = shapely.bounds(walls)
    low, high = (
        np.quantile(bounds[:, :2], 0.05, axis=0, method="higher"),
        np.quantile(bounds[:, 2:], 0.95, axis=0, method="lower"),
    )
    reach = 2 * max((high - low).max(), np.median(shapely.length(walls)))
    near = shapely.intersects(shapely.box(*low - reach, *high + reach), [stroke.shape for stroke in strokes])
    if not near.all():
        drawing.notes.skipped.append(f"{(~near).sum()} lines far from the building")
    return [stroke for stroke, keep in zip(strokes, near, strict=True) if keep]


def _likely_walls(strokes: list[Stroke]) -> list[str]:
    """Of the layers whose names say nothing: those drawn in double lines, or else all."""
    layers = defaultdict(list)
    for stroke in strokes:
        if stroke.role is None:
            layers[stroke.layer].append(stroke.shape)
    span = (
        np.ptp(shapely.get_coordinates([stroke.shape for stroke in strokes]), axis=0).max() if layers else 0
    )
    lengths = {name: shapely.length(shapes).sum() for name, shapes in layers.items()}
    double = [name for name, shapes in layers.items() if _face_spacing(shapes, span)]
    return sorted(double if sum(map(lengths.__getitem__, double)) > 0.3 * sum(lengths.values()) else layers)


def _sorted_strokes(reader: _Reader) -> list[Stroke]:
    drawing, document = reader.drawing, reader.document
    space = document.modelspace() if len(document.modelspace()) else max(document.layouts, key=len)
    strokes = [stroke for stroke in reader.strokes(space) if stroke.shape.length]
    unread = [f"{count} × {kind}" for kind, count in reader.unread.most_common()]
    drawing.skip("entities that are not plain lines", unread)
    _check_choices(
        drawing, sorted({name.lower() for name in reader.ignored | {stroke.layer for stroke in strokes}})
    )
    if not any(stroke.role == "wall" for stroke in strokes):
        unnamed, reader.has_guessed = _likely_walls(strokes), True
        if not strokes and not reader.ignored:
            advice = f": explode or bind {listing(unread)} in the CAD program" if unread else ""
            raise drawing.error(f"the drawing holds no lines{advice}")
        if not unnamed:
            layers = sorted(reader.ignored | {stroke.layer for stroke in strokes})
            raise drawing.error(
                f"no walls were found; name their layer with --layer NAME=wall. It has {listing(layers, 20)}"
            )
        drawing.notes.warnings.append(
            f"no layer is named as walls, so these were taken: {listing(unnamed, 12)} (--layer NAME=wall)"
        )
        strokes = [
            stroke._replace(role=stroke.role or "wall") if stroke.layer in unnamed else stroke
            for stroke in strokes
        ]
    if sum(stroke.role is not None for stroke in strokes) > MAX_LINES:
        raise drawing.error(f"over the limit of {MAX_LINES:,} lines; leave layers out with --layer NAME=skip")
    return _without_strays(drawing, strokes)


def _doors(strokes: list[Stroke]) -> Iterator[tuple[int, Swing, list[int]]]:
    """Each arc that may be a door's, with the strokes of its leaf. Off the door layers it must have one."""
    tree = shapely.STRtree([stroke.shape for stroke in strokes])
    for index, (_, role, _, swing) in enumerate(strokes):
        if swing and role in _MARKS:
            yield index, swing, []
        elif swing and role in ("wall", "glass", None) and 80 < swing.degrees < 100:
            spokes = shapely.buffer(
                shapely.linestrings([[swing.hinge, tip] for tip in swing.tips]), 0.08 * swing.radius
            )
            along = tree.query(spokes, "contains")[1]
            if leaves := [each for each in along if strokes[each].shape.length > 0.8 * swing.radius]:
                yield index, swing, leaves


def _scale(reader: _Reader, strokes: list[Stroke]) -> float:
    walls = [stroke.shape for stroke in strokes if stroke.role == "wall"]
    size = np.ptp(shapely.get_coordinates(walls), axis=0)
    radii = [swing.radius for _, swing, _ in _doors(strokes) if 80 < swing.degrees < 100]
    door = float(np.quantile(radii, 0.7)) if radii else 0
    stated_m = _METRES.get(reader.document.header.get("$INSUNITS", 0))
    return choose_scale(
        reader.drawing, stated_m, tuple(size), door=door, wall=_face_spacing(walls, size.max())
    )


def _take_swings(strokes: list[Stroke]) -> tuple[list[Swing], list[Stroke]]:
    """The doors' arcs, and the strokes with those arcs and their leaves marked as no wall."""
    swings, roles = [], dict[int, str]()
    for index, swing, leaves in _doors(strokes):
        if 0.45 <= swing.radius <= 1.6:
            swings.append(swing)
            roles |= {index: "swing"} | dict.fromkeys(leaves, "leaf")
    return swings, [
        stroke._replace(role=roles.get(index, stroke.role)) for index, stroke in enumerate(strokes)
    ]


def _short(layers: Iterable[str]) -> list[str]:
    return sorted({own_name(layer) for layer in layers})


def read_dxf(drawing: Drawing) -> None:
    ezdxf = require("ezdxf", "cad")
    logging.getLogger("ezdxf").setLevel(logging.ERROR)
    content = drawing.path.read_bytes()
    if b"SECTION" in content and b"EOF" not in content[-4096:]:
        drawing.notes.warnings.append("the file is cut short, so parts of the building may be missing")
    if content.startswith(b"AutoCAD Binary DXF"):
        document = ezdxf.readfile(drawing.path)
    else:
        document, audit = require("ezdxf.recover", "cad").readfile(drawing.path)
        if audit.fixes or audit.errors:
            drawing.assume(
                f"{len(audit.fixes) + len(audit.errors)} faults in the file could be repaired or passed over"
            )
    reader = _Reader(drawing, document)
    strokes = _sorted_strokes(reader)
    scale = _scale(reader, strokes)
    swings, strokes = _take_swings(
        [
            stroke._replace(
                shape=shapely.transform(stroke.shape, lambda points: points * scale),
                swing=stroke.swing and stroke.swing.scaled(scale),
            )
            for stroke in strokes
        ]
    )
    ink, walls, layers = defaultdict(list), defaultdict(list), defaultdict(set)
    for layer, role, shape, _ in strokes:
        layers[role].add(layer)
        if role == "wall":
            choice = reader.chosen(layer)
            walls[choice if choice in materials() else material_of(layer)].append(shape)
        else:
            ink[role or ""].append(shape.boundary if shape.area else shape)
    sketch = Sketch(drawing, drawing.storey_m())
    for material, shapes in walls.items():
        sketch.add_walls(shapes, material)
    if reader.has_guessed:
        sketch.drop_frame()
    sketch.add_marked(swings, ink)
    for role in ("column", "rack", "furniture"):
        if ink[role]:
            sketch.add_standing(role, ink[role])
    sketch.close_outer_gaps()
    rooms = [room for room in enclosed_by(ink["room"]) if room.area > 1]
    sketch.name_rooms([(text, place * scale, size) for text, place, size in reader.labels], rooms)
    sketch.finish()
    drawing.notes.took += [
        f"as {role}: layer {listing(_short(layers[role]), 12)}" for role in ROLES if layers[role]
    ]
    drawing.skip("layers of notes and fittings, and hidden ones", _short(reader.ignored))
    drawing.skip("layers whose names say nothing (--layer NAME=ROLE)", _short(layers[None]))
