"""From a drawing of any format to a site, with a preview."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic
import shapely

from twin import plan
from twin.device_list import read_device_list
from twin.errors import InputError
from twin.importers import dxf, geojson, ifc, openintent
from twin.importers.access import make_walkable
from twin.importers.drawing import DEFAULT_STOREY_M, MAX_BYTES, Drawing, Notes, Options
from twin.importers.units import choose_scale
from twin.io.documents import validate
from twin.io.files import PathLike, existing_file, read_text, refuse_to_overwrite, staged_file
from twin.site import Floor, Site, read_site

log = logging.getLogger(__name__)

_TABLES = (".csv", ".tsv", ".txt", ".parquet")
_MESHES = (".stl", ".obj", ".ply", ".off", ".glb", ".gltf")
_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
_CONVERT_FIRST = {
    ".dwg": "DXF",
    ".rvt": "IFC",
    ".pdf": "PNG",
    ".svg": "PNG",
    ".skp": "STL",
    ".esx": "OpenIntent",
    ".ifczip": "plain IFC",
    ".ifcxml": "plain IFC",
    ".dgn": "DXF",
    ".fbx": "OBJ",
    ".xlsx": "CSV",
}
_BELOW_CEILING_M = 0.2


@dataclass(frozen=True)
class Imported:
    site: Site
    notes: Notes

    def summary(self) -> str:
        """What was taken, skipped and assumed, a line for each."""
        parts = {"took": self.notes.took, "skipped": self.notes.skipped, "assumed": self.notes.assumed}
        return "\n".join(f"{heading:<8} {line}" for heading, lines in parts.items() for line in lines)

    def save(self, out: PathLike) -> Path:
        """Write the site, as OpenIntent if `out` ends in .json or .zip. Gives the path of the preview beside it."""
        from validation.report.preview import save_preview  # matplotlib is slow to import

        preview = Path(out).with_suffix(".preview.png")
        with staged_file(preview) as scratch:
            save_preview(self.site, scratch)
            if Path(out).suffix.lower() in (".json", ".zip"):
                openintent.write_openintent(self.site, out)
            else:
                self.site.save(out)
        return preview


def _read(drawing: Drawing) -> None:
    path, suffix = drawing.path, drawing.path.suffix.lower()
    with path.open("rb") as file:
        head = file.read(2048)
    if suffix in _CONVERT_FIRST:
        raise drawing.error(f"{suffix} files cannot be read: export the plan as {_CONVERT_FIRST[suffix]}")
    if suffix in _MESHES:
        from twin.importers.mesh import read_mesh  # trimesh is slow to import

        read_mesh(drawing)
    elif suffix in _PICTURES:
        from twin.importers.image import read_image

        read_image(drawing)
    elif suffix == ".ifc" or b"ISO-10303-21" in head:
        ifc.read_ifc(drawing)
    elif suffix == ".dxf" or b"SECTION" in head:
        dxf.read_dxf(drawing)
    elif suffix in (".json", ".geojson", ".zip"):
        document = drawing.parse_json(
            openintent.json_in_zip(drawing) if suffix == ".zip" else read_text(path, MAX_BYTES)
        )
        document = {"features": document} if isinstance(document, list) else document
        if not isinstance(document, dict) or not {"floorplans", "features", "type"} & document.keys():
            raise drawing.error("neither GeoJSON (no 'features') nor OpenIntent (no 'floorplans')")
        (openintent.read_openintent if "floorplans" in document else geojson.read_geojson)(drawing, document)
    else:
        raise drawing.error(
            "not a known format: DXF, IFC, GeoJSON, OpenIntent, a mesh, a picture or a CSV of devices"
        )


def _crop(drawing: Drawing, corners_m: tuple[float, float, float, float]) -> None:
    """Keep each part that lies mostly in the box."""
    box = shapely.box(*corners_m)

    def inside(part: Any) -> bool:
        return box.intersects(shapely.multipoints(getattr(part, "points", None) or part.polygon).centroid)

    kinds = ("walls", "openings", "obstacles", "regions")
    drawing.floors = [
        floor.model_copy(update={kind: tuple(filter(inside, getattr(floor, kind))) for kind in kinds})
        for floor in drawing.floors
    ]
    drawing.access_points = [
        ap for ap in drawing.access_points if box.intersects(shapely.Point(ap["position"]))
    ]
    if not any(len(floor.points_m()) for floor in drawing.floors):
        raise drawing.error("nothing lies inside --crop: give it in metres, as the preview's axes show them")
    drawing.notes.skipped.append("everything outside --crop")


def _site_of_drawing(drawing: Drawing, floor: str | None) -> Site:
    try:
        with np.errstate(all="ignore"):
            _read(drawing)
    except InputError, PermissionError:
        raise
    except pydantic.ValidationError as error:
        raise drawing.error(f"a part of the drawing is out of range: {error.errors()[0]['msg']}") from None
    except Exception as error:  # each format's library fails in many ways of its own
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise drawing.error(f"the file is damaged, or is not what its name says: {cause}") from error
    if not any(len(each.points_m()) for each in drawing.floors) and not drawing.access_points:
        raise drawing.error("no walls were found")
    if drawing.options.crop_m:
        _crop(drawing, drawing.options.crop_m)
    if floor is not None and len(drawing.floors) == 1 and drawing.floors[0].name == "ground":
        drawing.floors = [drawing.floors[0].model_copy(update={"name": floor})]
    parts = {"name": drawing.path.stem, "floors": drawing.floors, "access_points": drawing.access_points}
    site = validate(Site, parts, drawing.path)
    site = site if floor is None else site.on_floor(floor)
    return site.model_copy(update={"floors": tuple(make_walkable(drawing, each) for each in site.floors)})


def _site_of_table(drawing: Drawing) -> Site:
    def scale(size: tuple[float, float]) -> float:
        return choose_scale(drawing, None, size) if max(size) > 400 or drawing.options.units else 1.0

    z_m = round((drawing.options.height_m or DEFAULT_STOREY_M) - _BELOW_CEILING_M, 3)
    drawing.assume(f"a device with no z hangs at {z_m:g} m (--ceiling)")
    return read_device_list(drawing.path, z_m, scale)


def _with_devices(site: Site, devices: PathLike) -> Site:
    level = site.floors[0] if site.floors else Floor()
    listed = read_device_list(devices, level.elevation_m + level.height_m - _BELOW_CEILING_M)
    more = {
        "access_points": site.access_points + listed.access_points,
        "anchors": site.anchors + listed.anchors,
    }
    return validate(Site, dict(site) | more, devices)


def _counted(count: int, name: str) -> str:
    return f"{count} {name}{'s' * (count != 1)}"


def _describe(floor: Floor) -> str:
    walls = plan.solid(floor.model_copy(update={"obstacles": (), "openings": ()}))
    points_m = shapely.get_coordinates(walls) if floor.walls else floor.points_m()
    width_m, depth_m = np.ptp(points_m, axis=0) if len(points_m) else (0, 0)
    counts = {
        "wall": len(floor.walls),
        "door": len(floor.doors),
        "window": sum(opening.kind == "window" for opening in floor.openings),
        "obstacle": len(floor.obstacles),
        "room": len(floor.regions),
    }
    parts = ", ".join(_counted(count, name) for name, count in counts.items() if count)
    return (
        f"floor '{floor.name}', {width_m:.2f} × {depth_m:.2f} × {floor.height_m:.2f} m: {parts or 'no walls'}"
    )


def import_plan(
    source: PathLike,
    out: PathLike | None = None,
    *,
    floor: str | None = None,
    units: str | None = None,
    devices: PathLike | None = None,
    ceiling_m: float | None = None,
    material: str | None = None,
    layers: Mapping[str, str] | None = None,
    scale_m: float | None = None,
    width_m: float | None = None,
    origin_m: tuple[float, float] | None = None,
    up: str | None = None,
    crop_m: tuple[float, float, float, float] | None = None,
) -> Imported:
    """Read a drawing, a list of devices or a site. With `out`, write the site there and a preview beside it."""
    refuse_to_overwrite(out, source, devices)
    given = {
        "units": units,
        "height_m": ceiling_m,
        "material": material,
        "layers": layers,
        "scale_m": scale_m,
        "width_m": width_m,
        "origin_m": origin_m or (0, 0),
        "up": up,
        "crop_m": crop_m,
    }
    drawing = Drawing(existing_file(source, MAX_BYTES), validate(Options, given, source))
    suffix = drawing.path.suffix.lower()
    if suffix in (".yaml", ".yml"):
        site = read_site(source) if floor is None else read_site(source).on_floor(floor)
    else:
        site = _site_of_table(drawing) if suffix in _TABLES else _site_of_drawing(drawing, floor)
    site = site if devices is None else _with_devices(site, devices)
    drawing.notes.took[:0] = map(_describe, site.floors)
    drawing.notes.took += [
        _counted(len(each), name)
        for each, name in ((site.access_points, "AP"), (site.anchors, "anchor"))
        if each
    ]
    for warning in drawing.notes.warnings:
        log.warning("%s: %s", source, warning)
    imported = Imported(site, drawing.notes)
    if out is not None:
        imported.save(out)
    return imported
