"""OpenIntent, the exchange format of Wi-Fi planning tools, in and out."""

import json
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from twin import plan
from twin.importers.centre_lines import Piece, polygons_of
from twin.importers.drawing import MAX_BYTES, MAX_LINES, Drawing
from twin.importers.sketch import Sketch, points_of
from twin.importers.units import choose_scale
from twin.importers.vocabulary import material_of, role_of
from twin.io.files import PathLike, staged_file
from twin.materials import materials
from twin.site import Floor, Site, Wall

_METRES = {"meters": 1.0, "feet": 0.3048}
_SLAB_M = 0.3
Json = dict[str, Any]


def json_in_zip(drawing: Drawing) -> bytes:
    with zipfile.ZipFile(drawing.path) as archive:
        members = [
            each
            for each in archive.infolist()
            if each.filename.lower().endswith(".json") and "__MACOSX" not in each.filename
        ]
        if not members:
            raise drawing.error("the archive holds no OpenIntent JSON file")
        member = max(members, key=lambda each: ("intent" in each.filename.lower(), each.file_size))
        if member.file_size > MAX_BYTES:
            raise drawing.error(f"{member.filename} is over the limit of {MAX_BYTES / 1e6:,.0f} MB")
        return archive.read(member)


def _scales(drawing: Drawing, floorplan: Json) -> dict[str, float]:
    """Metres for each unit. Walls are in pixels where the plan has a size in pixels."""
    sizes = {each["unit"]: each for each in floorplan["dimensions"]}
    real = next((unit for unit in _METRES if unit in sizes), None)
    if real is None and not drawing.options.scale_m:
        raise drawing.error(f"floor '{floorplan['name']}' has a size in pixels alone: give --scale")
    scales = dict(_METRES)
    if real:
        scales[real] = choose_scale(drawing, _METRES[real], (sizes[real]["width"], sizes[real]["length"]))
    if "pixels" in sizes:
        scales["pixels"] = (
            drawing.options.scale_m or sizes[real]["width"] * scales[str(real)] / sizes["pixels"]["width"]
        )
    height_m = sizes[real].get("height", 0) * scales[real] if real else 0
    return scales | {"walls": scales.get("pixels") or scales[str(real)], "height": height_m}


def _place(coordinates: list[Json], scales: dict[str, float]) -> list[list[float]]:
    """[x, y, z] of each point, in the one unit that serves best; z is NaN where it is not given."""
    points = [each["coordinate_xyz"] for each in coordinates if "coordinate_xyz" in each]
    unit = next(
        (unit for unit in ("meters", "feet", "pixels") if any(point["unit"] == unit for point in points)),
        None,
    )
    return [
        [scales[point["unit"]] * float(point.get(axis, np.nan)) for axis in "xyz"]
        for point in points
        if point["unit"] == unit
    ]


def _material(kind: Json) -> str | None:
    itu = str(kind.get("itu_material_type", "")).lower().removeprefix("itu_")
    return itu if itu in materials() else material_of(itu) or material_of(str(kind.get("name", "")))


def _read_floor(sketch: Sketch, floorplan: Json, kinds: dict[str, Json], scales: dict[str, float]) -> None:
    walls = []
    for segment in floorplan.get("wall_segments") or ():
        kind: Json = {"name": str(segment.get("wall_type", ""))} | kinds.get(segment.get("wall_type", ""), {})
        ends_m = (
            np.array([[segment[end][axis] for axis in "xy"] for end in ("start_point", "end_point")], float)
            * scales["walls"]
        )
        material, role = _material(kind), role_of(kind["name"])
        if (
            Piece(ends_m).length_m < 0.02
            or (segment.get("bottom_height") or kind.get("bottom_height") or 0) > 1.9
        ):
            continue
        if role == "door" or "window" in kind["name"].lower():
            sketch.add_opening(ends_m, "door" if role == "door" else "window", material=material)
            continue
        thickness_m = (
            kind.get("thickness_m") or segment.get("thickness") or (0.2 if material == "concrete" else 0.1)
        )
        rf, top_m = kind.get("rf_properties") or {}, segment.get("height") or kind.get("top_height")
        walls.append(
            Wall(
                points=points_of(ends_m),
                material=material or sketch.drawing.wall_material(thickness_m),
                thickness_m=thickness_m,
                height_m=top_m if top_m and top_m < sketch.height_m else None,
                loss_db=rf.get("attenuation_flat") or rf.get("attenuation_per_m", 0) * thickness_m or None,
            )
        )
    for key in ("attenuation_areas", "coverage_areas"):
        for area in floorplan.get(key) or ():
            corners_m = np.array(_place(area["area"]["coordinates"], scales))[:, :2]
            for polygon in polygons_of(shapely.make_valid(shapely.Polygon(corners_m))):
                if kind := area.get("area_material"):
                    sketch.add_obstacle(polygon, kind.get("top_height"), _material(kind) or "wood")
                else:
                    sketch.add_region(
                        polygon, area.get("name", ""), priority=0 if area.get("exclusion") else 1
                    )
    sketch.finish(*walls)


def _read(drawing: Drawing, document: Json) -> None:
    kinds = {kind["name"]: kind for kind in document.get("wall_materials") or ()}
    floorplans, elevation_m, placed = document["floorplans"], 0.0, set()
    if sum(len(each.get("wall_segments") or ()) for each in floorplans) > MAX_LINES:
        raise drawing.error(f"over the limit of {MAX_LINES:,} wall segments")
    for floorplan in floorplans:
        scales = _scales(drawing, floorplan)
        aps = [
            (ap, places[0])
            for ap in document.get("accesspoints") or ()
            if ap.get("floorplan_name", floorplans[0]["name"]) == floorplan["name"]
            and (places := _place(ap.get("coordinates") or [], scales))
        ]
        height_m = max([drawing.storey_m(scales["height"]), *(place[2] for _, place in aps if place[2] > 0)])
        _read_floor(Sketch(drawing, height_m, floorplan["name"], elevation_m), floorplan, kinds, scales)
        for ap, (x_m, y_m, z_m) in aps:
            if not z_m > 0:
                drawing.assume("APs with no height hang 0.2 m below the ceiling")
            position = [x_m, y_m, elevation_m + (z_m if z_m > 0 else height_m - 0.2)]
            drawing.access_points.append(
                {"id": ap["name"], "position": points_of(position), "mac": ap.get("mac_address") or None}
            )
            placed.add(ap["name"])
        elevation_m += height_m + _SLAB_M
    drawing.skip(
        "APs with no place on a floor",
        [ap["name"] for ap in document.get("accesspoints") or () if ap["name"] not in placed],
    )


def read_openintent(drawing: Drawing, document: Json) -> None:
    try:
        _read(drawing, document)
    except KeyError as error:
        raise drawing.error(f"not valid OpenIntent: {error} is missing or unknown") from None


def _coordinate(point_m: Any) -> Json:
    return {"coordinate_xyz": dict(zip("xyz", points_of(point_m), strict=False)) | {"unit": "meters"}}


def _floorplan(floor: Floor, low_m: np.ndarray, size_m: np.ndarray, kinds: dict[str, Json]) -> Json:
    segments = []
    for segment in plan.wall_segments(floor):
        for from_m, to_m, opening in segment.spans():
            wall = segment.wall
            if opening is None:
                name = f"{wall.material} {wall.thickness_m * 1000:g} mm" + (
                    f", {wall.loss_db:g} dB" if wall.loss_db else ""
                )
                kind: Json = {"itu_material_type": wall.material, "thickness_m": wall.thickness_m}
                kind |= {"rf_properties": {"attenuation_flat": wall.loss_db}} if wall.loss_db else {}
            elif opening.kind == "passage":
                continue
            else:
                name = f"{opening.leaf_material} {opening.kind}"
                kind = {"itu_material_type": opening.leaf_material, "thickness_m": plan.LEAF_THICKNESS_M}
            kinds[name] = {"name": name} | kind
            start, end = (
                dict(zip("xy", points_of(segment.at(at_m) - low_m), strict=True)) for at_m in (from_m, to_m)
            )
            segments.append(
                {"wall_type": name, "start_point": start, "end_point": end}
                | ({"height": wall.height_m} if wall.height_m else {})
            )

    def area(polygon: Any) -> Json:
        return {"area": {"coordinates": [_coordinate(point - low_m) for point in polygon]}}

    parts = {
        "wall_segments": segments,
        "attenuation_areas": [
            area(each.polygon)
            | {
                "area_material": {
                    "name": each.material,
                    "itu_material_type": each.material,
                    "top_height": each.height_m,
                }
            }
            for each in floor.obstacles
        ],
        "coverage_areas": [
            area(each.polygon) | {"name": each.name, "exclusion": each.priority == 0}
            for each in floor.regions
        ],
    }
    dimensions = {"width": size_m[0], "length": size_m[1], "height": floor.height_m, "unit": "meters"}
    return {"name": floor.name, "dimensions": [dimensions]} | {
        key: part for key, part in parts.items() if part
    }


def write_openintent(site: Site, path: PathLike) -> None:
    """As JSON, or as a ZIP archive if the name ends so. A plan that reaches below zero is shifted to start there."""
    low_m = np.minimum(site.points_m().min(axis=0), 0)
    size_m, kinds = (site.points_m().max(axis=0) - low_m).round(3), dict[str, Json]()
    floors = site.floors or (Floor(),)
    floorplans = [_floorplan(floor, low_m, size_m, kinds) for floor in floors]
    aps = []
    for ap in site.access_points:
        floor, mac = site.floor_of(ap) or floors[0], re.sub(r"[:.-]", "", (ap.mac or "").lower())
        entry = {
            "name": ap.id,
            "floorplan_name": floor.name,
            "coordinates": [_coordinate(ap.position - np.r_[low_m, floor.elevation_m])],
        }
        aps.append(
            entry
            | ({"mac_address": ":".join(re.findall("..", mac))} if re.fullmatch("[0-9a-f]{12}", mac) else {})
        )
    versions = dict.fromkeys(("openintent_version", "floorplan_version", "accesspoint_version"), "2.0.0")
    text = json.dumps(
        versions | {"floorplans": floorplans, "accesspoints": aps, "wall_materials": list(kinds.values())},
        indent=1,
    )
    with staged_file(path) as scratch:
        if Path(path).suffix.lower() == ".zip":
            with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("openintent.json", text)
        else:
            scratch.write_text(text, encoding="utf-8")
