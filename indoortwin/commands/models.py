"""Train and save a model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import EstimatorOptions, FloorName, Height, SiteFile, parse_options
from indoortwin.terminal import say

app = Typer()


@app.command()
def train(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Recordings, best with true positions.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The file to write, such as model.safetensors.")],
    site: SiteFile = None,
    height: Height = None,
    floor: FloorName = None,
    seed: Annotated[int, Option(min=0, help="Fixes the training's random choices.")] = 0,
    option: EstimatorOptions = None,
) -> None:
    """Train the semantic estimator, and save its model for locate."""
    indoortwin.train(inputs, site, out, height_m=height, floor=floor, seed=seed, **parse_options(option))
    say(f"Wrote {out}. Use it with: locate --estimator semantic --option model={out}")
