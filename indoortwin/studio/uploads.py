"""An uploaded drawing, picture, site or scenario. It is data, and can name neither code nor other files."""

import io
import tempfile
from pathlib import Path
from typing import Literal

from PIL import Image, ImageOps
from pydantic import Field

from indoortwin.studio.documents import Picture, named_sites
from indoortwin.studio.folder import YAML, Folder
from scenarios.drafts import names_only_data, scenario_for
from scenarios.planning.importing import import_plan
from scenarios.scenario import Entrant, Scenario, file_stem, load_scenario
from twin.errors import InputError
from twin.io.documents import Model
from twin.io.files import staged_file
from twin.site import Floor, Region, Site, read_site

PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp")
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")
_MOST_PIXELS = 80_000_000
_SHOWN_PIXELS = 3000  # along the longer side


class Upload(Model):
    name: str = Field(min_length=1, max_length=200)
    units: str | None = None
    width_m: float | None = Field(None, ge=2, le=2000)
    use: Literal["find", "trace", "under"] = (
        "find"  # a picture's walls, a blank floor over it, or the open site
    )


def _picture(folder: Folder, upload: Upload, data: bytes) -> tuple[Picture, float]:
    """Drawn anew as a PNG, so that the page is never given the upload's own bytes. Also gives its depth in metres."""
    if upload.width_m is None:
        raise InputError(f"{upload.name}: say how many metres wide the whole picture is")
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as file:
            if file.width * file.height > _MOST_PIXELS:
                raise InputError(f"{upload.name}: over the limit of {_MOST_PIXELS:,} pixels")
            image = ImageOps.exif_transpose(file).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{upload.name}: not a picture, or a damaged one") from error
    image.thumbnail((_SHOWN_PIXELS, _SHOWN_PIXELS))
    path = folder.own_for(data, ".png")
    with staged_file(path) as scratch:
        image.save(scratch, compress_level=1)
    return Picture(file=path.name, width_m=upload.width_m), upload.width_m * image.height / image.width


def _from_yaml(path: Path) -> tuple[Scenario, list[str]]:
    if not (sites := named_sites(path)):
        return scenario_for(read_site(path)), []
    if any(isinstance(site, str) for site in sites):
        raise InputError(
            f"{path}: names another file as its site; put both in the studio's folder and open it there"
        )
    scenario = load_scenario(path)
    kept = tuple(filter(names_only_data, scenario.estimators)) or (Entrant(name="tracker"),)
    notes = [
        f"skipped  estimator '{each.title}': an upload may name neither code nor files"
        for each in scenario.estimators
        if each not in kept
    ]
    return scenario.model_copy(update={"estimators": kept}), notes


def _from_file(folder: Folder, upload: Upload, data: bytes) -> tuple[Scenario, list[str]]:
    folder.own().mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.own()) as scratch:
        path = Path(scratch, file_stem(upload.name)[-60:])
        path.write_bytes(data)
        try:
            if path.suffix.lower() in YAML:
                return _from_yaml(path)
            imported = import_plan(path, units=upload.units, width_m=upload.width_m)
        except InputError as error:
            raise InputError(str(error).replace(str(path), upload.name)) from None
    return scenario_for(imported.site), imported.summary().splitlines()


def read_upload(
    folder: Folder, upload: Upload, data: bytes
) -> tuple[Scenario | None, Picture | None, list[str]]:
    """The scenario, unless the picture goes under the open one; the picture; and what was taken or assumed."""
    if Path(upload.name).suffix.lower() not in PICTURES:
        scenario, notes = _from_file(folder, upload, data)
        return scenario, None, notes
    picture, depth_m = _picture(folder, upload, data)
    if upload.use == "under":
        return None, picture, []
    if upload.use == "find":
        scenario, notes = _from_file(folder, upload, data)
        return scenario, picture, notes
    corners = [(0, 0), (picture.width_m, 0), (picture.width_m, round(depth_m, 2)), (0, round(depth_m, 2))]
    floor = Floor(regions=(Region(name="picture", polygon=corners),))
    return scenario_for(Site(name=file_stem(Path(upload.name).stem), floors=(floor,))), picture, []
