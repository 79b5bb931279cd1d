"""Import a drawing, calibrate the twin, and plan a layout."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import FloorName, Height, OutFolder, SiteFile
from indoortwin.terminal import printable, say, show_table
from twin.errors import InputError

app = Typer()
DeviceProfile = Annotated[
    str | None, Option("--device", metavar="PROFILE", help="The terminal: phone-80, esp32-20 or esp32-40.")
]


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
        str | None, Option(metavar="U", help="m, cm, mm, in, ft, or the metres in one unit.")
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
    up: Annotated[str | None, Option(metavar="y|z", help="The axis of a mesh that points up.")] = None,
    crop: Annotated[
        tuple[float, float, float, float] | None,
        Option(metavar="X0 Y0 X1 Y1", help="Keep this box alone, in the preview's metres."),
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
        up=up,
        crop_m=crop,
    )
    print(printable(imported.summary()))
    say(f"Wrote {out} and {out.with_suffix('.preview.png')}")


@app.command()
def plan(
    site: Annotated[str, Argument(metavar="SITE", help="A site file, or a scenario such as warehouse.")],
    out: OutFolder,
    aps: Annotated[int | None, Option(metavar="N", help="APs in all, counting those that are there.")] = None,
    anchors: Annotated[
        int | None, Option(metavar="N", help="Anchors in all, counting those that are there.")
    ] = None,
    target_p90: Annotated[
        float | None, Option(metavar="M", help="Find the cheapest layout that meets it.")
    ] = None,
    kind: Annotated[str | None, Option(metavar="aps|anchors|both", help="To meet the target with.")] = None,
    replace: Annotated[
        bool, Option("--replace", help="Start afresh, without the devices that are there.")
    ] = False,
    redundant: Annotated[bool, Option("--redundant", help="Plan for the loss of any one device.")] = False,
    mounts: Annotated[str, Option(metavar="any|ceiling|wall|CSV", help="Where devices may hang.")] = "any",
    mount_height: Annotated[
        float | None, Option(metavar="M", help="Default: just below the ceiling.")
    ] = None,
    ap_cost: Annotated[float, Option(metavar="PRICE", help="Of one AP, installed.")] = 1.0,
    anchor_cost: Annotated[float, Option(metavar="PRICE", help="Of one anchor, installed.")] = 1.0,
    device: DeviceProfile = None,
    height: Annotated[float, Option(metavar="M", help="Of the terminal above the floor.")] = 1.2,
    floor: FloorName = None,
    walks: Annotated[int, Option(metavar="N", help="Simulated to verify the layout. 0 skips that.")] = 6,
    seed: Annotated[int, Option(metavar="N", help="Of the search and of the first walk.")] = 0,
) -> None:
    """Place devices and verify the layout. With no number and no target, assess the present one."""
    result = indoortwin.plan(
        site,
        out,
        floor=floor,
        device=device,
        height_m=height,
        aps=aps,
        anchors=anchors,
        target_p90_m=target_p90,
        kind=kind,
        replace=replace,
        redundant=redundant,
        mounts=mounts,
        mount_height_m=mount_height,
        ap_cost=ap_cost,
        anchor_cost=anchor_cost,
        walks=walks,
        seed=seed,
    )
    show_table(result.summary)
    say(f"Wrote {out / 'site.yaml'} with {len(result.new)} new devices, and {out / 'report.html'}")


@app.command()
def calibrate(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Recordings with truth, each a visit of its own.")
    ],
    out: Annotated[Path, Option(metavar="SITE.yaml", help="The calibrated site. Its report goes beside it.")],
    site: SiteFile = None,
    check: Annotated[
        list[Path] | None,
        Option(metavar="INPUT", help="A recording to compare on, and not to fit. Repeatable."),
    ] = None,
    move: Annotated[bool, Option("--move", help="Put a misplaced AP where the ranges say.")] = False,
    device: DeviceProfile = None,
    height: Height = None,
    floor: FloorName = None,
) -> None:
    """Fit offsets, wall losses, clutter and outages to recordings."""
    result = indoortwin.calibrate(
        inputs,
        site,
        out,
        check=check or (),
        device=device or "phone-80",
        move=move,
        height_m=height,
        floor=floor,
    )
    show_table(result.comparison)
    say(f"Wrote {out} and {out.with_suffix('.report.html')}")
