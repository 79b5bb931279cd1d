"""Tables that grow a row at a time during a recording, and can be read whenever it is killed."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from twin.errors import InputError

SUFFIX = ".jsonl"


def append_row(path: Path, row: dict[str, Any]) -> None:
    """One write for each row, so that nothing waits in this process's buffers."""
    with path.open("ab") as file:
        file.write(json.dumps(row).encode() + b"\n")


def read_journal(path: Path) -> pd.DataFrame | None:
    """None if there are no rows. A last line that a power cut has torn is left out."""
    if not path.exists():
        return None
    rows = []
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.endswith(b"\n"):
                    rows.append(dict(json.loads(line)))
            except (ValueError, TypeError) as error:
                raise InputError(f"{path}, line {number}: damaged row: {error}") from error
    return pd.DataFrame(rows) if rows else None
