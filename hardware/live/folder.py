"""A capture while it is being recorded. It can be opened at every moment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from hardware import journal
from hardware.capture import AUDIO, MANIFEST, Manifest
from twin.errors import InputError
from twin.io.documents import write_yaml
from twin.io.files import PathLike
from twin.io.tables import write_table
from twin.site import Site

CONSOLE = "console.log"
_TABLES = {"ranges": ".parquet", "truth": ".parquet", "priors": ".parquet", "track": ".csv"}


class LiveFolder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        if self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise InputError(f"{path}: exists already; a recording needs a new or empty folder")

    def begin(self, site: Site, height_m: float) -> None:
        site.save(self.path / "site.yaml")
        write_yaml(Manifest(height_m=height_m), self.path / MANIFEST)

    def append(self, table: str, row: Mapping[str, Any]) -> None:
        journal.append_row(self.path / f"{table}{journal.SUFFIX}", dict(row))

    def finish(self) -> dict[str, pd.DataFrame]:
        """Turns each journal into a table. The table is whole before its journal goes."""
        tables = {}
        for name, suffix in _TABLES.items():
            path = self.path / f"{name}{journal.SUFFIX}"
            if (table := journal.read_journal(path)) is not None:
                write_table(table, path.with_suffix(suffix))
                path.unlink()
                tables[name] = table
        return tables

    def discard(self) -> None:
        """For a recording that failed before it measured anything."""
        for name in (
            "site.yaml",
            MANIFEST,
            CONSOLE,
            AUDIO,
            *(table + ending for table, ending in _TABLES.items()),
        ):
            (self.path / name).unlink(missing_ok=True)
        if not any(self.path.iterdir()):
            self.path.rmdir()
