"""Arrivals in a recording, and impulse responses in a site."""

import re
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.options import FloorName, Height, SiteFile
from indoortwin.terminal import say

app = Typer()


def _point(text: str) -> list[str]:
    return re.split(r"[\s,]+", text.strip("[]() "))


@app.command()
def arrivals(
    audio: Annotated[Path, Argument(metavar="WAV", help="A WAV or FLAC file, or a capture.")],
    out: Annotated[Path, Option(metavar="ARRIVALS", help="A .csv or .parquet file.")],
    site: SiteFile = None,
    candidates: Annotated[
        bool, Option("--candidates", help="A row for each peak, not only the first path.")
    ] = False,
    channel: Annotated[
        int | None, Option(metavar="N", help="From 0. Default: the first that hears well.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="PAGE", help="An .html file that shows what was heard.")
    ] = None,
    height: Height = None,
    floor: FloorName = None,
) -> None:
    """Time the anchors' sweeps in a recording."""
    table = indoortwin.arrivals(
        audio, site, out, candidates=candidates, channel=channel, height_m=height, floor=floor, report=report
    )
    say(f"Wrote {out}: {len(table):,} arrivals from {table['anchor'].nunique()} of the anchors")


@app.command()
def rir(
    site: Annotated[Path, Argument(metavar="SITE")],
    source: Annotated[str, Option(metavar="ID|X,Y,Z", help="An anchor, or a point.")],
    receiver: Annotated[list[str], Option(metavar="X,Y,Z", help="Repeatable.")],
    out: Annotated[Path, Option(metavar="FILE", help="A .wav or .sofa file.")],
    rate: Annotated[int, Option(metavar="HZ")] = 48_000,
    order: Annotated[int, Option(metavar="N", help="Of the traced paths.")] = 4,
    diffuse: Annotated[bool, Option(help="Scattering and the late tail.")] = True,
    engine: Annotated[str, Option(metavar="NAME", help="indoortwin or pyroomacoustics.")] = "indoortwin",
) -> None:
    """Write room impulse responses."""
    speaker = _point(source) if "," in source else source
    responses = indoortwin.impulse_responses(
        site,
        speaker,
        [*map(_point, receiver)],
        out,
        rate_hz=rate,
        order=order,
        diffuse=diffuse,
        engine=engine,
    )
    say(f"Wrote {out}: {len(receiver)} × {responses.samples.shape[1] / rate:.2f} s")
