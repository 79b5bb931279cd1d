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
_PANELS = {
    "Simulate": ["run", "simulate", "scenarios", "rir", "studio"],
    "Locate and compare": ["locate", "score", "convert", "arrivals", "sweep", "sweeps", "train", "label"],
    "Use hardware": ["record", "offsets", "signals", "replay", "emulate"],
    "Plan a deployment": ["import", "calibrate", "plan"],
}
_COMMANDS = {
    command.name or getattr(command.callback, "__name__", ""): command
    for module in pkgutil.iter_modules(commands.__path__)
    for command in importlib.import_module(f"{commands.__name__}.{module.name}").app.registered_commands
}
for _panel, _names in _PANELS.items():
    for _name in _names:
        _COMMANDS[_name].rich_help_panel = _panel
        app.registered_commands.append(_COMMANDS.pop(_name))
app.registered_commands += _COMMANDS.values()


def main(arguments: list[str] | None = None) -> None:
    try:
        with reporting():
            app(arguments, prog_name="indoortwin")
    except InputError as error:
        say(f"error: {error}")
        sys.exit(2)
    except MemoryError:
        say("error: out of memory: the input is too large for this machine")
        sys.exit(2)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        sys.exit(2)
