"""The command line. Heavy libraries load inside the commands, so that --help is instant."""

import importlib
import pkgutil
import sys

import typer

from indoortwin import commands
from indoortwin.terminal import reporting, say
from twin.errors import InputError

app = typer.Typer(
    help="A digital twin for indoor positioning by Wi-Fi FTM and near-ultrasonic sweeps.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.add_typer(importlib.import_module(f"{commands.__name__}.{_module.name}").app)


def main(arguments: list[str] | None = None) -> None:
    try:
        with reporting():
            app(arguments, prog_name="indoortwin")
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
