"""Turn logs into tables."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.terminal import say

app = Typer()

Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="OURS=THEIRS",
        help="Map a table's column and unit, as in range_mm=Distance. A * stands for each AP. Repeatable.",
    ),
]
Missing = Annotated[
    list[float] | None,
    Option("--missing", metavar="VALUE", help="What a table writes for no range. Repeatable."),
]


def parse_columns(pairs: list[str] | None) -> dict[str, str]:
    for pair in pairs or ():
        if "=" not in pair:
            raise indoortwin.InputError(f"--column {pair}: write it as OURS=THEIRS, as in range_mm=Distance")
    return dict(pair.split("=", 1) for pair in pairs or ())


@app.command()
def convert(
    source: Annotated[
        Path, Argument(metavar="INPUT", help="A ranging log, a table, a capture or a public data set's file.")
    ],
    out: Annotated[Path, Option(metavar="RANGES", help="A .csv or .parquet file.")],
    column: Columns = None,
    missing: Missing = None,
    ap: Annotated[str | None, Option(metavar="ID", help="The AP, where the log does not name it.")] = None,
) -> None:
    """Write any ranging log as a range table, with a row for each attempt."""
    ranges = indoortwin.convert(source, out, columns=parse_columns(column), missing=missing or (), ap=ap)
    say(f"Wrote {out}: {len(ranges)} attempts, {ranges['range_m'].count()} with a range")
