"""The one error that users see, and helpers to word it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the file, the place and the cause."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """The nearest known name as a question, or else the first few choices."""
    choices = list(known)
    nearest = difflib.get_close_matches(name.lower(), choices, n=1)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {listing(choices, 24)}"


def listing(names: Iterable[object], most: int = 6) -> str:
    words = [str(name)[:60] for name in names]
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more or "(none)"


def require(module: str, extra: str) -> ModuleType:
    """Import a module that comes with an optional extra."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"this needs the '{extra}' extra ({error}): run pip install '.[{extra}]' in indoortwin's folder"
        ) from error
