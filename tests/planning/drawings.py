"""One small building, drawn in each format: 12 × 8 m, cut at x = 5 by a partition with a door."""

import itertools

import ezdxf
import ifcopenshell.api as ifc
import numpy as np
import shapely
import trimesh
from PIL import Image, ImageDraw
from shapely import affinity

DOOR = (5, 3), (5, 3.9)
SHELL = shapely.box(-0.1, -0.1, 12.1, 8.1) - shapely.box(0.1, 0.1, 11.9, 7.9)
WHOLE = SHELL | shapely.box(4.95, 0, 5.05, 8)
DOORWAY = shapely.box(4.9, 3, 5.1, 3.9)


def dxf(path, unit_m=1.0, header=6, turn=0, shift=0, style="lines", cut=True, layers=("A-WALL", "A-DOOR")):
    document = ezdxf.new()
    document.header["$INSUNITS"] = header
    plan, door = document.blocks.new("plan"), document.blocks.new("D1")
    door.add_arc((0, 0), 0.9, 0, 90)
    door.add_line((0, 0), (0, 0.9))
    plan.add_blockref("D1", DOOR[0], {"layer": layers[1], "rotation": 90, "yscale": -1})
    solid, on_wall = WHOLE - DOORWAY if cut else WHOLE, {"layer": layers[0]}
    rings = [ring.coords[:] for ring in shapely.get_rings(shapely.get_parts(solid))]
    if style == "single":
        rings = [[(0, 0), (12, 0), (12, 8), (0, 8), (0, 0)], [(5, 0), (5, 8)]]
    hatch = plan.add_hatch(dxfattribs=on_wall) if style == "hatch" else None
    for ring in rings:
        if hatch:
            hatch.paths.add_polyline_path(ring)
        elif style == "lines":
            for a, b in itertools.pairwise(ring):
                plan.add_line(a, b, on_wall)
        else:
            plan.add_lwpolyline(ring, dxfattribs=on_wall)
    plan.add_text("Kitchen", dxfattribs={"insert": (2, 4), "layer": "A-ANNO"})
    plan.add_line((0, -2), (12, -2), {"layer": "A-DIMS"})
    scale = dict.fromkeys(("xscale", "yscale", "zscale"), 1 / unit_m)
    document.modelspace().add_blockref("plan", (shift / unit_m, 0), scale | {"rotation": turn})
    document.saveas(path)
    return path


def placed(point, turn, shift):
    return np.array(affinity.rotate(shapely.Point(point), turn, (0, 0)).coords[0]) + np.array([shift, 0])


def mesh(path, unit_m=1.0, y_up=False, storeys=1):
    window = shapely.box(7, -0.2, 9, 0.2)
    prisms = [(WHOLE - DOORWAY - window, 0, 2.8), (DOORWAY & WHOLE, 2.1, 2.8), (WHOLE.envelope, -0.2, 0)]
    prisms += [(window & WHOLE, 0, 0.9), (window & WHOLE, 2.1, 2.8), (shapely.box(8, 4, 10, 5), 0, 0.75)]
    parts = [
        trimesh.creation.extrude_polygon(part, top - bottom).apply_translation([0, 0, bottom + 3 * storey])
        for shape, bottom, top in prisms
        for part in shapely.get_parts(shape)
        for storey in range(storeys)
    ]
    whole = trimesh.util.concatenate(parts).apply_scale(1 / unit_m)
    if y_up:
        whole.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0]))
    whole.export(path)
    return path


def picture(path, paper="white", pen="black", hollow=False):
    """14 m wide, with its lower left corner at (−1, −1)."""
    image = Image.new("RGB", (700, 500), paper)
    draw = ImageDraw.Draw(image)
    for index, ring in enumerate(shapely.get_rings(WHOLE - DOORWAY)):
        points = [(50 * x + 50, 450 - 50 * y) for x, y in ring.coords]
        draw.polygon(points, None if hollow else paper if index else pen, pen)
    draw.arc([255, 255, 345, 345], 270, 360, pen)
    draw.text((120, 250), "Kitchen", pen)
    image.save(path)
    return path


def ifc_model(path):
    """Two storeys, in millimetres."""
    model = ifc.run("project.create_file")
    ifc.run("root.create_entity", model, ifc_class="IfcProject")
    ifc.run("unit.assign_unit", model)
    context = ifc.run("context.add_context", model, context_type="Model")
    concrete = ifc.run("material.add_material", model, name="Stahlbeton C30")

    def element(kind, name, z, start=(0, 0), turn=0, size=None):
        made = ifc.run("root.create_entity", model, ifc_class=kind, name=name)
        matrix = trimesh.transformations.rotation_matrix(np.radians(turn), [0, 0, 1])
        matrix[:3, 3] = *start, z
        ifc.run("geometry.edit_object_placement", model, product=made, matrix=matrix)
        if size:
            shape = dict(zip(("length", "thickness", "height"), size, strict=True))
            body = ifc.run("geometry.add_wall_representation", model, context=context, **shape)
            ifc.run("geometry.assign_representation", model, product=made, representation=body)
        return made

    for name, z in (("EG", 0), ("OG", 3)):
        element("IfcBuildingStorey", name, z)
        for start, turn, length in (
            ((-0.1, -0.1), 0, 12.2),
            ((12.1, -0.1), 90, 8.2),
            ((12.1, 8.1), 180, 12.2),
            ((-0.1, 8.1), 270, 8.2),
        ):
            wall = element("IfcWall", "outer", z, start, turn, (length, 0.2, 2.8))
            ifc.run("material.assign_material", model, products=[wall], material=concrete)
        partition = element("IfcWall", "inner", z, (5.05, 0.1), 90, (7.8, 0.1, 2.8))
        opening = element("IfcOpeningElement", "hole", z, (5.2, 3), 90, (0.9, 0.4, 2.1))
        ifc.run("feature.add_feature", model, feature=opening, element=partition)
        ifc.run("feature.add_filling", model, opening=opening, element=element("IfcDoor", "door", z))
        element("IfcSpace", "Kitchen", z, (0.1, 0.1), 0, (4.85, 7.8, 2.8))
    model.write(str(path))
    return path


def feature(shape, **properties):
    return {"type": "Feature", "geometry": shapely.geometry.mapping(shape), "properties": properties}
