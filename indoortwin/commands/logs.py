"""Turn logs into tables."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.terminal import say

app = Typer()


@app.command()
def convert(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A ranging log, a capture or a public data set's file.")
    ],
    out: Annotated[Path, Option(metavar="RANGES", help="A .csv or .parquet file.")],
) -> None:
    """Write any ranging log as a range table, with a row for each attempt."""
    ranges = indoortwin.convert(source, out)
    say(f"Wrote {out}: {len(ranges)} attempts, {ranges['range_m'].count()} with a range")
