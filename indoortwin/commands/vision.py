"""Materials from a photo."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import OutFolder
from indoortwin.terminal import say

app = Typer()


@app.command()
def label(
    photo: Annotated[Path, Argument(metavar="PHOTO", help="A JPEG, PNG, WebP, TIFF or BMP file.")],
    marks: Annotated[
        Path, Option(metavar="MARKS.yaml", help="A few places in the photo, and their materials.")
    ],
    out: OutFolder,
    site: Annotated[
        Path | None, Option("--site", metavar="SITE", help="Give the materials to its planes.")
    ] = None,
    backbone: Annotated[
        str, Option(metavar="NAME", help="A DINOv2 model's name or folder.")
    ] = "facebook/dinov2-small",
) -> None:
    """Label a photo's materials from a few marked examples."""
    labelled = indoortwin.label_photo(photo, marks, out, site=site, backbone=backbone)
    say(", ".join(f"{name} {share:.0%}" for name, share in labelled.shares.items()))
    say(f"Wrote {out / 'report.html'}.")
    if labelled.scenes is not None:
        say(f"Use it with: locate --estimator mapse --option scenes={out / 'scenes.csv'}")
