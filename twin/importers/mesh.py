"""Triangle meshes, cut level at knee, chest and ceiling height."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely
import trimesh

from twin.importers.centre_lines import grown, join_ends, lines_of, outline_of, polygons_of
from twin.importers.drawing import Drawing
from twin.importers.sketch import Sketch
from twin.importers.units import choose_scale

MAX_TRIANGLES = 2_000_000
_KNEE_M, _CHEST_M = 0.31, 1.41  # odd heights, so that a cut seldom runs through a corner


def _upright(drawing: Drawing) -> Any:
    mesh = trimesh.load_mesh(drawing.path, skip_materials=True)
    if not 0 < len(mesh.faces) <= MAX_TRIANGLES:
        raise drawing.error(
            f"the mesh has {len(mesh.faces):,} triangles; it needs from 1 to {MAX_TRIANGLES:,}"
        )
    drawing.check_coordinates(mesh.vertices)
    if not mesh.area > 0 or not mesh.extents.min() > 0:
        raise drawing.error("the mesh is flat, so it has no walls")
    # Up is the axis that every face is either along or across; where both are, the shorter one.
    tilted = np.abs(mesh.face_normals * (1 - np.abs(mesh.face_normals))).T @ mesh.area_faces / mesh.area
    x, y, z = mesh.extents
    shorter = 0.5 if x > 3 * z else 0.8  # a corridor is often narrower than it is high
    is_y_up = tilted[1] < tilted[2] if abs(tilted[1] - tilted[2]) > 0.01 else y < shorter * z
    is_y_up |= drawing.path.suffix.lower() in (".glb", ".gltf") and y < z
    up = drawing.options.up or ("y" if is_y_up else "z")
    if not drawing.options.up:
        drawing.assume(f"the mesh's {up} axis is up (--up)")
    if up == "y":
        mesh.apply_transform(trimesh.transformations.rotation_matrix(np.pi / 2, [1, 0, 0]))
    return mesh


def _outline(mesh: Any) -> shapely.Geometry:
    """Of the building, without any ground that it stands on."""
    raised = mesh.vertices[:, 2] > mesh.bounds[0, 2] + 0.2 * mesh.extents[2]
    return shapely.multipoints(mesh.vertices[raised, :2]).convex_hull


def _storeys(mesh: Any) -> list[tuple[float, float]]:
    """The heights of each floor and its ceiling, from the large level surfaces."""
    level = np.abs(mesh.face_normals[:, 2]) > 0.99
    low, span = mesh.bounds[0, 2], mesh.extents[2]
    bins = np.rint((mesh.triangles_center[level, 2] - low) / span * 1000).astype(int)
    areas = np.bincount(bins, mesh.area_faces[level], 1001)
    slabs = np.flatnonzero(areas > 0.4 * _outline(mesh).area)
    heights = low + np.union1d(slabs, [0, 1000]) / 1000 * span
    gaps = np.diff(heights)
    if len(slabs) > 1 and slabs[-1] < 1000 and gaps[:-1].max() > 0.25 * gaps[-1] and _is_pitched(mesh):
        gaps[-1] = 0  # the loft
    return [(heights[i], heights[i + 1]) for i in np.flatnonzero(gaps > 0.45 * gaps.max())]


def _is_pitched(mesh: Any) -> bool:
    upward = np.abs(mesh.face_normals[:, 2])
    return bool((mesh.area_faces * upward)[upward < 0.99].sum() > 0.5 * _outline(mesh).area)


def _cut(mesh: Any, z_m: float) -> list[shapely.Geometry]:
    segments = trimesh.intersections.mesh_plane(mesh, [0, 0, 1], [0, 0, z_m])[..., :2]
    return [line for line in shapely.linestrings(segments.reshape(-1, 2, 2)) if line.length > 1e-4]


def _read_storey(sketch: Sketch, mesh: Any) -> None:
    z_m = sketch.elevation_m
    knee, chest, high = (
        _cut(mesh, z_m + up_m) for up_m in (_KNEE_M, _CHEST_M, max(min(sketch.height_m - 0.13, 2.61), 1.5))
    )
    sketch.add_walls(high)
    sketch.pieces = full = join_ends(sketch.pieces)
    at_knee, at_chest = (
        shapely.union_all(shapely.buffer(lines, 0.02, quad_segs=1)) for lines in (knee, chest)
    )
    for piece, line in zip(full, lines_of(full), strict=True):
        reach_m = piece.thickness_m / 2 + 0.02
        for hole in shapely.get_parts(line - grown(at_chest & piece.outline(0.05), reach_m)):
            if hole.length > 0.15:
                along_m = piece.local(shapely.get_coordinates(hole))[0]
                span = piece.between(
                    max(along_m.min() - reach_m - 0.02, 0),
                    min(along_m.max() + reach_m + 0.02, piece.length_m),
                )
                sketch.add_opening(span.ends, "window" if at_knee.dwithin(hole.centroid, reach_m) else "door")
    walls = grown(
        shapely.union_all([outline_of(full), *(shapely.Polygon(each.polygon) for each in sketch.obstacles)]),
        0.06,
    )
    up_m = mesh.triangles_center[:, 2] - z_m
    tops = (
        (np.abs(mesh.face_normals[:, 2]) > 0.99) & (up_m > _KNEE_M) & (up_m < min(2.3, sketch.height_m - 0.2))
    )
    triangles = shapely.polygons(mesh.triangles[tops][..., :2])
    tree = shapely.STRtree(triangles)
    furniture = [
        part
        for part in polygons_of(grown(shapely.union_all(triangles, grid_size=1e-3), 0.002) - walls)
        if part.buffer(-0.12).area
    ]
    for part in furniture:
        sketch.add_obstacle(part, up_m[tops][tree.query(part, "intersects")].max(), "wood")
    rest = (
        shapely.difference(chest, shapely.union_all([walls, *shapely.buffer(furniture, 0.05)]))
        if chest
        else []
    )
    sketch.add_walls([line for line in rest if line.length])
    sketch.pieces = full + [replace(piece, height_m=1.8) for piece in sketch.pieces[len(full) :]]
    if len(sketch.pieces) > len(full):
        sketch.drawing.assume("partitions that stop short of the ceiling are 1.8 m high")
    sketch.close_outer_gaps()
    sketch.name_rooms()
    sketch.finish()


def read_mesh(drawing: Drawing) -> None:
    mesh = _upright(drawing)
    storeys = _storeys(mesh)
    stated_m = 1.0 if drawing.path.suffix.lower() in (".glb", ".gltf") else None
    size = np.ptp(shapely.get_coordinates(_outline(mesh)), axis=0)
    scale = choose_scale(drawing, stated_m, tuple(size), storey=storeys[0][1] - storeys[0][0])
    mesh.apply_scale(scale)
    for number, (floor, ceiling) in enumerate(storeys):
        name = f"level {number}" if number else "ground"
        _read_storey(Sketch(drawing, drawing.storey_m((ceiling - floor) * scale), name, floor * scale), mesh)
