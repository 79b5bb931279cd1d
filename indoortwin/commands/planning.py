"""Import a drawing, calibrate the twin, and plan a layout."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import FloorName
from indoortwin.terminal import printable, say
from twin.errors import InputError

app = Typer()


@app.command("import")
def import_plan(
    plan: Annotated[
        Path,
        Argument(
            metavar="PLAN", help="DXF, IFC, GeoJSON, OpenIntent, a mesh, a picture or a CSV of devices."
        ),
    ],
    out: Annotated[
        Path, Option(metavar="SITE.yaml", help="The site. A .json or .zip name writes OpenIntent.")
    ],
    floor: FloorName = None,
    units: Annotated[
        str | None, Option(metavar="U", help="m, cm, mm, in or ft, in place of the file's own.")
    ] = None,
    devices: Annotated[Path | None, Option(metavar="CSV", help="Devices to add: id, x_m, y_m, z_m.")] = None,
    ceiling: Annotated[
        float | None, Option(metavar="M", help="Its height. Default: the drawing's, or 3.")
    ] = None,
    material: Annotated[str | None, Option(metavar="NAME", help="Of walls that state none.")] = None,
    layer: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=ROLE",
            help="A DXF layer as wall, glass, door, column, rack, furniture, room, skip or a material. Repeatable.",
        ),
    ] = None,
    width: Annotated[float | None, Option(metavar="M", help="Of a picture, from edge to edge.")] = None,
    scale: Annotated[float | None, Option(metavar="M", help="Of one pixel of a picture.")] = None,
    origin: Annotated[
        tuple[float, float] | None, Option(metavar="X Y", help="Of a picture's lower left corner.")
    ] = None,
) -> None:
    """Make a site from a drawing, with a preview to check."""
    for choice in layer or ():
        if "=" not in choice:
            raise InputError(f"--layer {choice}: write it as NAME=ROLE, such as {choice}=wall")
    imported = indoortwin.import_plan(
        plan,
        out,
        floor=floor,
        units=units,
        devices=devices,
        ceiling_m=ceiling,
        material=material,
        layers=dict(choice.rsplit("=", 1) for choice in layer or ()),
        scale_m=scale,
        width_m=width,
        origin_m=origin,
    )
    print(printable(imported.summary()))
    say(f"Wrote {out} and {out.with_suffix('.preview.png')}")
