"""Simulate, locate and score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import indoortwin
from indoortwin.commands.logs import Columns, Missing, parse_columns
from indoortwin.options import (
    EstimatorName,
    EstimatorOptions,
    FloorName,
    Height,
    OutFolder,
    ScenarioArgument,
    Seed,
    SiteFile,
    Surveys,
    parse_options,
)
from indoortwin.terminal import say, show_table

app = Typer()


@app.command()
def run(
    scenario: ScenarioArgument,
    out: OutFolder,
    seed: Seed = None,
    estimator: Annotated[
        list[str] | None, Option(metavar="NAME", help="A bundled name or module:Class. Repeatable.")
    ] = None,
) -> None:
    """Simulate a scenario, run estimators on it, and write a report."""
    show_table(indoortwin.run(scenario, out, seed=seed, estimators=estimator or ()).metrics)
    say(f"Wrote {out / 'report.html'}")


@app.command()
def simulate(scenario: ScenarioArgument, out: OutFolder, seed: Seed = None) -> None:
    """Simulate a scenario and write the capture alone."""
    indoortwin.simulate(scenario, out, seed=seed)
    say(f"Wrote the capture {out}")


@app.command()
def locate(
    inputs: Annotated[
        list[Path], Argument(metavar="INPUT...", help="Captures, tables or logs on one clock.")
    ],
    out: Annotated[Path, Option(metavar="TRACK", help="A .csv, .parquet or .tum file.")],
    site: SiteFile = None,
    estimator: EstimatorName = "tracker",
    survey: Surveys = None,
    online: Annotated[bool, Option("--online", help="Use no later data for a fix.")] = False,
    height: Height = None,
    floor: FloorName = None,
    seed: Annotated[int, Option(min=0, help="For estimators that draw random numbers.")] = 0,
    option: EstimatorOptions = None,
    column: Columns = None,
    missing: Missing = None,
) -> None:
    """Find where a recording was made."""
    track = indoortwin.locate(
        inputs,
        site,
        out,
        estimator=estimator,
        survey=survey or (),
        online=online,
        height_m=height,
        seed=seed,
        columns=parse_columns(column),
        missing=missing or (),
        **parse_options(option),
        floor=floor,
    )
    say(f"Wrote {out}: {track['x_m'].count()} fixes in {len(track)} epochs")


@app.command()
def score(
    track: Annotated[Path, Argument(metavar="TRACK")],
    truth: Annotated[
        Path, Argument(metavar="TRUTH", help="A table of positions, or any input that has truth.")
    ],
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A folder for the report, or an .html or .csv file.")
    ] = None,
    site: SiteFile = None,
    floor: FloorName = None,
) -> None:
    """Measure a track against the truth."""
    show_table(indoortwin.score(track, truth, out, site=site, floor=floor))
    if out is not None:
        say(f"Wrote {out}")


@app.command()
def scenarios(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The one to copy out.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to copy it. Default NAME.yaml.")] = None,
) -> None:
    """List the bundled scenarios, or copy one out for editing."""
    if name is not None:
        say(f"Wrote {indoortwin.copy_scenario(name, out)}")
        return
    for bundled, description in indoortwin.describe_scenarios().items():
        print(f"{bundled:<24}{description}")
