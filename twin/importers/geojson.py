"""GeoJSON indoor maps: rooms as polygons, with walls, doors and APs where they are tagged."""

import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import shapely

from twin.errors import require
from twin.importers.centre_lines import Piece, join_ends, lines_of, polygons_of
from twin.importers.drawing import MAX_LINES, Drawing
from twin.importers.sketch import Sketch
from twin.importers.units import choose_scale
from twin.importers.vocabulary import material_of, role_of, words

_TYPE_KEYS = (
    "type",
    "kind",
    "indoor",
    "feature_type",
    "category",
    "class",
    "layer",
    "buildingpart",
    "barrier",
)
_LEVEL_KEYS = ("level", "floor", "storey", "level_id", "floor_id", "ordinal")
_OWN_ROLES = {
    "ap": r"ap|wap|access ?point|wifi|wlan",
    "outline": r"floor|level|footprint|building|outline|venue",
    "open": r"corridor|walkway|hallway|area|unenclosedarea|open|lobby",
    "door": r"entrance|opening|pedestrian",
}


class Feature(NamedTuple):
    shape: shapely.Geometry
    role: str | None
    name: str
    level: str | None
    material: str | None


def _feature(drawing: Drawing, number: int, raw: Any) -> Feature | None:
    try:
        properties = {str(key).lower(): value for key, value in (raw.get("properties") or {}).items()}
        properties |= properties["tags"] if isinstance(properties.get("tags"), dict) else {}
        geometry = raw["geometry"] if raw.get("type") == "Feature" or "geometry" in raw else raw
        if geometry is None:
            return None
        shape = shapely.force_2d(shapely.geometry.shape(geometry))
    except (
        AttributeError,
        KeyError,
        TypeError,
        ValueError,
        IndexError,
        shapely.errors.ShapelyError,
    ) as error:
        raise drawing.error(f"feature {number} is not valid GeoJSON: {error}") from None
    tags = [value for key in _TYPE_KEYS if isinstance(value := properties.get(key), str)]
    tags += [key for key in ("door", "entrance", "window") if properties.get(key) not in (None, "no", False)]
    own = (role for tag in tags for role, pattern in _OWN_ROLES.items() if re.fullmatch(pattern, words(tag)))
    role = next(own, None) or next(filter(None, map(role_of, tags)), None)
    name = properties.get("name") or properties.get("ref") or properties.get("id") or ""
    name = next(iter(name.values()), "") if isinstance(name, dict) else name  # one for each language
    level = next((str(properties[key]) for key in _LEVEL_KEYS if properties.get(key) is not None), None)
    return (
        None
        if shape.is_empty
        else Feature(shape, role, str(name), level, material_of(str(properties.get("material", ""))))
    )


def _in_metres(drawing: Drawing, document: dict[str, Any], shapes: list[shapely.Geometry]) -> np.ndarray:
    points = shapely.get_coordinates(shapes)
    size = np.ptp(points, axis=0)
    crs = re.search(r"EPSG\D+(\d+)", str(document.get("crs")))
    in_degrees = (np.abs(points) <= (180, 90)).all() and size.max() < 0.1 and not drawing.options.units
    if not (crs or in_degrees):
        if (np.abs(points) <= (90, 180)).all() and size.max() < 0.1 and not drawing.options.units:
            raise drawing.error(
                "the coordinates seem to be [latitude, longitude]; GeoJSON puts longitude first"
            )
        scale = choose_scale(drawing, None, tuple(size))
        return shapely.transform(shapes, lambda points: points * scale)
    pyproj = require("pyproj", "cad")
    try:
        to_degrees = pyproj.Transformer.from_crs(
            4326 if in_degrees or not crs else int(crs[1]), 4326, always_xy=True
        )
        longitude, latitude = to_degrees.transform(*points.mean(axis=0))
        local = pyproj.Proj(proj="tmerc", lon_0=longitude, lat_0=latitude, ellps="WGS84")
    except pyproj.exceptions.ProjError as error:
        raise drawing.error(f"the coordinates do not fit the file's crs: {error}") from None
    projected = shapely.transform(
        shapes, lambda points: np.column_stack(local(*to_degrees.transform(*points.T)))
    )
    low_m, high_m = np.reshape(shapely.total_bounds(projected), (2, 2))
    if not 2 <= (high_m - low_m).max() <= 5000:
        raise drawing.error(
            f"implausible size: read as map coordinates it spans {(high_m - low_m).max():,.1f} m"
        )
    longitude, latitude = local(*low_m, inverse=True)
    drawing.assume(
        f"x is east and y is north, in metres from longitude {longitude:.7f}, latitude {latitude:.7f}"
    )
    return shapely.transform(projected, lambda points: points - low_m)


def _add_opening(sketch: Sketch, feature: Feature, tree: shapely.STRtree) -> None:
    """A line, a box or a point, on the nearest wall."""
    points_m, centre = shapely.get_coordinates(feature.shape), feature.shape.centroid
    door = Piece(points_m[[0, -1]])
    for index in tree.query_nearest(centre, 0.6)[:1]:
        wall = sketch.pieces[index]
        along_m = wall.local(points_m)[0]
        half_m = np.ptp(along_m) / 2 if np.ptp(along_m) > 0.3 else 0.45
        middle_m = (along_m.min() + along_m.max()) / 2
        if door.length_m == 0 or abs(door.direction @ wall.direction) > 0.9:
            door = wall.between(middle_m - half_m, middle_m + half_m)
    sketch.add_opening(door.ends, "window" if feature.role == "glass" else "door")


def _read_level(sketch: Sketch, features: list[Feature]) -> None:
    has_walls = sum(feature.role == "wall" for feature in features) > 3
    ink, standing, unused = defaultdict[Any, list](list), defaultdict[Any, list](list), Counter[str]()
    for shape, role, name, _, material in sorted(features, key=lambda feature: feature.shape.area):
        polygons = polygons_of(shapely.make_valid(shape))
        if role in ("door", "glass", "opening"):
            continue
        if role == "ap" and not polygons:
            position = [*shape.centroid.coords[0], sketch.elevation_m + sketch.height_m - 0.2]
            sketch.drawing.access_points.append(
                {
                    "id": name or f"ap{len(sketch.drawing.access_points) + 1}",
                    "position": np.round(position, 3).tolist(),
                }
            )
            sketch.drawing.assume("APs hang 0.2 m below the ceiling")
        elif role in ("column", "rack", "furniture") and polygons:
            standing[role] += polygons
        elif polygons and 2 * shape.area / shape.length < {"wall": 0.6, None: 0.4}.get(role, 0):
            ink[material] += polygons
        elif polygons:
            if role != "open" and (role == "wall" or not has_walls):
                ink[material] += list(shapely.get_rings(polygons))
            for polygon in polygons if role not in ("outline", "wall") else ():
                sketch.add_region(polygon, name)
        elif shape.length and role in ("wall", None):
            ink[material] += [part for part in shapely.get_parts(shape) if part.length]
        else:
            unused[shape.geom_type] += 1
    for material, shapes in ink.items():
        sketch.add_walls(shapes, material)
    sketch.pieces = join_ends(sketch.pieces)
    tree = shapely.STRtree(lines_of(sketch.pieces))
    for feature in features:
        if feature.role in ("door", "glass", "opening"):
            _add_opening(sketch, feature, tree)
    for role, shapes in standing.items():
        sketch.add_standing(role, shapes)
    if not sketch.regions:
        sketch.close_outer_gaps()
    elif not has_walls:
        sketch.drawing.assume("the edges of rooms are walls")
    sketch.drawing.skip(
        "features that are no part of the building", [f"{count} {kind}" for kind, count in unused.items()]
    )
    sketch.finish()


def _level_order(level: str) -> tuple[float, str]:
    number = re.search(r"-?\d+(\.\d+)?", level)
    return (float(number[0]) * (-1 if level[0] in "bB" else 1) if number else 0.0), level


def read_geojson(drawing: Drawing, document: dict[str, Any]) -> None:
    listed = document.get("features", [document])
    found = [
        _feature(drawing, number, raw)
        for number, raw in enumerate(listed if isinstance(listed, list) else [], 1)
    ]
    features = [feature for feature in found if feature]
    shapes = [feature.shape for feature in features]
    if not features:
        raise drawing.error("no feature has a geometry")
    drawing.check_coordinates(shapely.get_coordinates(shapes))
    if shapely.get_num_coordinates(shapes).sum() > MAX_LINES:
        raise drawing.error(f"over the limit of {MAX_LINES:,} points")
    features = [
        feature._replace(shape=shape)
        for feature, shape in zip(features, _in_metres(drawing, document, shapes), strict=True)
    ]
    levels = {level for feature in features if feature.level for level in feature.level.split(";") if level}
    height_m = drawing.storey_m()
    for index, level in enumerate(sorted(levels, key=_level_order) or ["ground"]):
        here = [feature for feature in features if not feature.level or level in feature.level.split(";")]
        _read_level(Sketch(drawing, height_m, level, index * (height_m + 0.3)), here)
