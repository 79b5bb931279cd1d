"""Sweeps."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option, Typer

import indoortwin
from indoortwin.terminal import printable, say, show_table

app = Typer()


@app.command()
def sweep(
    sweep: Annotated[
        str, Argument(metavar="SWEEP", help="A YAML file, or a bundled name such as paper-robustness.")
    ],
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder to write to, or to resume.")] = None,
    estimator: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A bundled name or module:Class, in place of the sweep's. Repeatable."),
    ] = None,
    seeds: Annotated[
        int | None, Option(metavar="N", min=1, help="How many, in place of the sweep's.")
    ] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Local processes. Default one a core.")] = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Of a running dask cluster.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Count the cells and estimate the time.")] = False,
    report: Annotated[bool, Option(help="Write the report, figures and tables.")] = True,
) -> None:
    """Compare estimators as conditions change, over many seeds."""
    options = {"estimators": estimator or (), "seeds": seeds, "workers": workers, "scheduler": scheduler}
    if dry_run:
        print(printable(str(indoortwin.forecast_sweep(sweep, out, **options))))
        return
    if out is None:
        raise BadParameter("it is needed, except in a dry run", param_hint="--out")
    show_table(indoortwin.sweep(sweep, out, report=report, **options).summary)
    say(f"Wrote {out / ('report.html' if report else 'results.parquet')}")


@app.command()
def sweeps(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The one to copy out.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to copy it. Default NAME.yaml.")] = None,
) -> None:
    """List the bundled sweeps, or copy one out for editing."""
    if name is not None:
        say(f"Wrote {indoortwin.copy_sweep(name, out)}")
        return
    for bundled, description in indoortwin.describe_sweeps().items():
        print(f"{bundled:<24}{description}")
