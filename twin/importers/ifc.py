"""IFC models: storeys, walls, openings, materials and spaces."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely

from twin.errors import require
from twin.importers.centre_lines import Piece, grown, join_ends, pieces_of_solid, polygons_of
from twin.importers.drawing import Drawing
from twin.importers.sketch import Kind, Sketch
from twin.importers.units import choose_scale
from twin.importers.vocabulary import material_of
from twin.progress import steps

_WANTED = (
    "IfcWall",
    "IfcCurtainWall",
    "IfcPlate",
    "IfcOpeningElement",
    "IfcDoor",
    "IfcWindow",
    "IfcColumn",
    "IfcFurnishingElement",
    "IfcSpace",
)
_HEAD_M = 1.9  # what starts higher than this above the floor is overhead
_SHIN_M = 0.45
_LOWEST_STOREY_M = 2.0


@dataclass(frozen=True)
class Solid:
    element: Any
    footprint: shapely.Geometry
    bottom_m: float
    top_m: float

    def is_a(self, *classes: str) -> bool:
        return any(self.element.is_a(name) for name in classes)

    def axis(self) -> Piece:
        """The long axis of the smallest rectangle round the footprint."""
        corners = shapely.get_coordinates(self.footprint.oriented_envelope)[:4]
        sides_m = np.hypot(*np.diff(corners[:3], axis=0).T)
        corners = np.roll(corners, int(sides_m[0] < sides_m[1]), axis=0)
        return Piece(np.array([corners[0] + corners[3], corners[1] + corners[2]]) / 2, float(sides_m.min()))


def _solids(drawing: Drawing, model: Any) -> list[Solid]:
    geom = require("ifcopenshell.geom", "cad")
    settings = geom.settings()
    settings.set("use-world-coords", True)
    settings.set("disable-opening-subtractions", True)
    wanted = [element for name in _WANTED for element in model.by_type(name) if element.Representation]
    solids = []
    shapes = geom.iterate(settings, model, include=wanted) if wanted else ()
    for shape in steps(shapes, "Reading solids", len(wanted)):
        corners_m = np.reshape(shape.geometry.verts, (-1, 3))
        element, triangles = (
            model.by_id(shape.id),
            shapely.polygons(corners_m[np.reshape(shape.geometry.faces, (-1, 3)), :2]),
        )
        if element.is_a("IfcWall") or element.is_a("IfcSpace"):
            footprint = grown(
                shapely.union_all(triangles[shapely.area(triangles) > 1e-8], grid_size=1e-4), 1e-4
            )
        else:
            footprint = shapely.multipoints(corners_m[:, :2]).convex_hull
        if footprint.area:
            solids.append(Solid(element, footprint, corners_m[:, 2].min(), corners_m[:, 2].max()))
    drawing.skip(
        "elements whose shape could not be built",
        [
            each.Name or each.GlobalId
            for each in sorted(set(wanted) - {solid.element for solid in solids}, key=lambda each: each.id())
        ],
    )
    return sorted(solids, key=lambda solid: solid.element.id())


def _material(element: Any) -> str | None:
    """Of a layered wall, the thickest masonry; else whatever the materials' or the element's names tell."""
    util = require("ifcopenshell.util.element", "cad")
    layers = getattr(util.get_material(element, should_skip_usage=True), "MaterialLayers", None) or ()
    names = [
        layer.Material.Name
        for layer in sorted(layers, key=lambda layer: -layer.LayerThickness)
        if layer.Material
    ]
    names = names or [material.Name for material in util.get_materials(element) if material]
    found = [material for name in [*names, element.Name] if (material := material_of(name or ""))]
    return next(
        (material for material in found if material in ("concrete", "brick")), found[0] if found else None
    )


def _levels(model: Any, walls: list[Solid], scale: float) -> list[tuple[str, float]]:
    """Each storey's name and elevation, upwards."""
    placement = require("ifcopenshell.util.placement", "cad")
    levels = {
        round(
            scale
            * (
                placement.get_local_placement(storey.ObjectPlacement)[2, 3]
                if storey.ObjectPlacement
                else storey.Elevation or 0
            ),
            3,
        ): storey.Name
        for storey in model.by_type("IfcBuildingStorey")
    }
    lowest_m = float(np.median([wall.bottom_m for wall in walls]))
    named = [
        ((name or "").strip() or f"level {n}", z_m) for n, (z_m, name) in enumerate(sorted(levels.items()))
    ]
    uses = Counter(name.lower() for name, _ in named)
    return [(name if uses[name.lower()] == 1 else f"{name} at {z_m:g} m", z_m) for name, z_m in named] or [
        ("ground", lowest_m)
    ]


def _add_wall(sketch: Sketch, solid: Solid) -> None:
    axis = solid.axis()
    is_straight = solid.footprint.area > 0.8 * axis.length_m * axis.thickness_m
    pieces = [axis] if is_straight else pieces_of_solid(solid.footprint, 1.5) or [axis]
    material = _material(solid.element) or (None if solid.is_a("IfcWall") else "glass")
    sketch.pieces += [
        replace(piece, material=material, height_m=solid.top_m - sketch.elevation_m) for piece in pieces
    ]


def _add_opening(sketch: Sketch, solid: Solid, kind: Kind, leaf: Any, tree: shapely.STRtree) -> None:
    """Along the wall that it cuts most. A window that cuts none is a wall of glass."""
    cut = [
        (tree.geometries[index] & solid.footprint, sketch.pieces[index])
        for index in tree.query(solid.footprint, "intersects")
    ]
    inside, wall = max(cut, key=lambda pair: pair[0].area, default=(shapely.Polygon(), None))
    along_m = wall.local(shapely.get_coordinates(inside))[0] if wall and inside.area else np.zeros(1)
    sill_m, top_m = (round(max(z_m - sketch.elevation_m, 0), 2) for z_m in (solid.bottom_m, solid.top_m))
    if wall and np.ptp(along_m) > 0.25:
        ends_m = wall.between(along_m.min(), along_m.max()).ends
    elif kind == "door":
        ends_m = solid.axis().ends
    else:
        if kind == "window" and sill_m < _HEAD_M and solid.axis().thickness_m < 0.4:
            sketch.pieces.append(replace(solid.axis(), thickness_m=0.012, material="glass"))
        return
    if kind == "passage" and sill_m > 0.4:
        kind = "window"
    material = _material(leaf) if kind == "door" else None
    sketch.add_opening(
        ends_m,
        kind,
        sill_m=sill_m if kind == "window" else None,
        top_m=top_m,
        material=material if material in ("glass", "metal") else None,
    )


def _add_openings(sketch: Sketch, solids: list[Solid]) -> None:
    tree, filled = shapely.STRtree([piece.outline() for piece in sketch.pieces]), set()
    for solid in solids:
        if solid.is_a("IfcOpeningElement") and all(
            void.RelatingBuildingElement.is_a("IfcWall") for void in solid.element.VoidsElements
        ):
            leaves = [filling.RelatedBuildingElement for filling in solid.element.HasFillings]
            filled |= set(leaves)
            door = next((leaf for leaf in leaves if leaf.is_a("IfcDoor")), None)
            _add_opening(sketch, solid, "door" if door else "window" if leaves else "passage", door, tree)
    # A door that names no opening may still stand in one, which is then its own.
    for solid in solids:
        if solid.is_a("IfcDoor", "IfcWindow") and solid.element not in filled:
            kind: Kind = "door" if solid.is_a("IfcDoor") else "window"
            for index, opening in enumerate(sketch.openings):
                if (
                    shapely.LineString(opening.points)
                    .interpolate(0.5, normalized=True)
                    .dwithin(solid.footprint, 0.15)
                ):
                    sketch.openings[index] = (
                        opening.model_copy(update={"kind": kind}) if opening.kind == "passage" else opening
                    )
                    break
            else:
                _add_opening(sketch, solid, kind, solid.element, tree)


def _read_storey(drawing: Drawing, name: str, z_m: float, next_m: float, solids: list[Solid]) -> bool:
    here = [
        solid
        for solid in solids
        if solid.top_m > z_m + _SHIN_M and solid.bottom_m < min(z_m + 2.3, next_m - 0.3)
    ]
    low = [solid for solid in here if solid.bottom_m < z_m + _HEAD_M]
    walls = [solid for solid in low if solid.is_a("IfcWall", "IfcCurtainWall", "IfcPlate")]
    tall_m = [wall.top_m - z_m for wall in walls if wall.top_m - z_m >= _LOWEST_STOREY_M]
    if not tall_m or next_m - z_m < _LOWEST_STOREY_M:
        return False
    sketch = Sketch(
        drawing, min(drawing.storey_m(min(float(np.median(tall_m)), 100)), round(next_m - z_m, 3)), name, z_m
    )
    for wall in walls:
        _add_wall(sketch, wall)
    sketch.pieces = join_ends(sketch.pieces, 0.05)
    _add_openings(sketch, here)
    for solid in low:
        part = max(polygons_of(solid.footprint), key=lambda part: part.area)
        if solid.is_a("IfcSpace") and solid.bottom_m > z_m - 0.5:
            sketch.add_region(part, " ".join(filter(None, (solid.element.LongName, solid.element.Name))))
        elif solid.is_a("IfcColumn"):
            sketch.add_obstacle(
                part.oriented_envelope, solid.top_m - z_m, _material(solid.element) or "concrete"
            )
        elif solid.is_a("IfcFurnishingElement") and solid.bottom_m < z_m + 0.5 and part.area > 0.15:
            sketch.add_obstacle(part.oriented_envelope, solid.top_m - z_m, "wood")
    if not sketch.regions:
        sketch.name_rooms()
    sketch.finish()
    return True


def read_ifc(drawing: Drawing) -> None:
    ifcopenshell = require("ifcopenshell", "cad")
    if b"END-ISO-10303-21" not in drawing.path.read_bytes()[-4096:]:
        raise drawing.error("damaged IFC file: it is cut short, or is not in the STEP format")
    model = ifcopenshell.open(drawing.path, ".ifc")
    unit_m = require("ifcopenshell.util.unit", "cad").calculate_unit_scale(model)
    solids = _solids(drawing, model)
    walls = [solid for solid in solids if solid.is_a("IfcWall", "IfcCurtainWall", "IfcPlate")]
    if not walls:
        raise drawing.error("the model has no IfcWall with a shape")
    size = np.ptp(shapely.get_coordinates([wall.footprint for wall in walls]), axis=0) / unit_m
    storey = float(np.quantile([wall.top_m - wall.bottom_m for wall in walls], 0.6)) / unit_m
    thickness = float(np.median([2 * wall.footprint.area / wall.footprint.length for wall in walls])) / unit_m
    factor = (
        choose_scale(drawing, unit_m, tuple(size), storey=min(storey, 25 * thickness), wall=thickness)
        / unit_m
    )
    solids = [
        Solid(
            each.element,
            shapely.transform(each.footprint, lambda points: points * factor),
            each.bottom_m * factor,
            each.top_m * factor,
        )
        for each in solids
    ]
    levels = _levels(model, [solid for solid in solids if solid.is_a("IfcWall")] or solids, unit_m * factor)
    empty = []
    for name, z_m in levels:
        # A level that is only a datum, such as a ceiling's, does not cut the storey below it short.
        above_m = [
            other_m
            for _, other_m in levels
            if other_m > z_m and any(abs(wall.bottom_m * factor - other_m) < 0.5 for wall in walls)
        ]
        is_used = any(abs(wall.bottom_m * factor - z_m) < 0.5 for wall in walls) or len(levels) == 1
        if not (is_used and _read_storey(drawing, name, z_m, min(above_m, default=np.inf), solids)):
            empty.append(name)
    lowest_m = [floor.elevation_m for floor in drawing.floors]
    unseen = [
        wall
        for wall in solids
        if wall.is_a("IfcWall")
        and not any(wall.top_m > z_m + _SHIN_M and wall.bottom_m < z_m + _HEAD_M for z_m in lowest_m)
    ]
    drawing.skip("walls overhead or underfoot", [f"{len(unseen)} of {len(walls)}"] if unseen else [])
    drawing.skip("storeys with no room to stand in", empty)
    others = Counter(each.is_a() for each in model.by_type("IfcElement") if not any(map(each.is_a, _WANTED)))
    drawing.skip("elements", [f"{count} {name}" for name, count in others.most_common()])
