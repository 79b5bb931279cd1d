"""What the command line shows: messages and progress on stderr, results on stdout."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import Progress, TaskID

from twin.progress import on_progress

if TYPE_CHECKING:
    import pandas as pd

_LAYERS = ("indoortwin", "scenarios", "validation", "estimators", "hardware", "twin")
console = Console(stderr=True, highlight=False, markup=False, emoji=False)


def printable(text: str) -> str:
    """Names from files must not be able to send the terminal commands."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", text)


def say(message: str) -> None:
    console.print(printable(message), soft_wrap=True)


def show_table(table: pd.DataFrame) -> None:
    print(printable(table.to_string(index=False, float_format="{:.3f}".format, na_rep="-")))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def reporting() -> Iterator[None]:
    """Show the log, and a bar for each stage while it runs."""
    handler, loggers = _Messages(), [logging.getLogger(layer) for layer in _LAYERS]
    bars = Progress(console=console, transient=True, disable=not console.is_terminal)
    tasks: dict[str, TaskID] = {}

    def advance(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=total)
            bars.start()
        bars.update(tasks[stage], completed=done)
        if done == total:
            bars.remove_task(tasks.pop(stage))
            if not tasks and console.is_terminal:
                bars.stop()

    for logger in loggers:
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
    try:
        with on_progress(advance):
            yield
    finally:
        if console.is_terminal:
            bars.stop()
        for logger in loggers:
            logger.removeHandler(handler)
