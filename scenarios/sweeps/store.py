"""Every finished cell, on disk from the moment that it arrives, and the results table made from them."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from scenarios.sweeps.plan import MEASURES, Plan
from scenarios.sweeps.work import Setup
from twin.errors import InputError
from twin.io.tables import write_table

FORMAT = 1
STORE, RESULTS = "cells.sqlite", "results.parquet"
_FIELDS = ["key", "seed", "error", "warning", *MEASURES]


class Store:
    def __init__(self, connection: sqlite3.Connection, plan: Plan) -> None:
        self._connection, self._plan = connection, plan
        connection.execute(
            f"CREATE TABLE IF NOT EXISTS cells ({', '.join(_FIELDS)}, PRIMARY KEY (seed, key))"
        )
        connection.execute("CREATE TEMP TABLE wanted (key PRIMARY KEY)")
        connection.executemany("INSERT INTO wanted VALUES (?)", ([setup.key] for setup in plan.setups))

    def forget_failures(self) -> None:
        self._connection.execute("DELETE FROM cells WHERE error IS NOT NULL")

    def add(self, cell: dict[str, Any]) -> None:
        marks = ", ".join("?" * len(_FIELDS))
        self._connection.execute(
            f"INSERT OR REPLACE INTO cells VALUES ({marks})", [cell.get(name) for name in _FIELDS]
        )

    def pending(self, failed_too: bool = False) -> Iterator[tuple[int, list[Setup]]]:
        """Seed by seed, the setups that have no result yet."""
        query = "SELECT key FROM cells WHERE seed = ?" + " AND error IS NULL" * failed_too
        for seed in self._plan.spec.seed_range:
            done = {key for (key,) in self._connection.execute(query, [seed])}
            if setups := [setup for setup in self._plan.setups if setup.key not in done]:
                yield seed, setups

    def results(self) -> pd.DataFrame:
        """The cells of this plan that have finished or failed, in the sweep file's order."""
        plan, seeds = self._plan, self._plan.spec.seed_range
        query = "SELECT * FROM cells WHERE seed >= ? AND seed < ? AND key IN wanted ORDER BY seed"
        types = {"key": "str", "seed": "int64", **MEASURES}
        texts = {"error": "", "warning": ""}
        chunks = pd.read_sql(
            query, self._connection, params=(seeds.start, seeds.stop), dtype=types, chunksize=1000
        )
        cells = pd.concat([chunk.fillna(texts).astype(dict.fromkeys(texts, str)) for chunk in chunks])
        table = plan.table.merge(cells, on="key")
        table["status"] = (table["error"] == "").map({True: "ok", False: "failed"}).astype(str)
        table = table.assign(version=metadata.version("indoortwin"), format=FORMAT)
        first = [name for name in plan.table if name not in ("estimator", "settings", "key")]
        last = [*texts, "settings", "key", "version", "format"]
        return table[[*first, "estimator", "seed", "status", *MEASURES, *last]]

    def write_results(self, out: Path) -> pd.DataFrame:
        """The file's metadata holds the sweep and its scenario in full, as JSON text, which pandas copies quickly."""
        table, scenario = self.results(), self._plan.sources.scenario
        described = table.copy(deep=False)
        described.attrs = {
            "format": FORMAT,
            "sweep": json.dumps(self._plan.described),
            "scenario": scenario.model_dump_json(exclude_defaults=True) if scenario else None,
        }
        write_table(described, out / RESULTS)
        return table


@contextmanager
def open_store(out: Path | None, plan: Plan) -> Iterator[Store]:
    """Held by one sweep at a time. Without `out` it is empty, and lives in memory."""
    path = ":memory:" if out is None else out / STORE
    try:
        with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as connection:
            # An exclusive log needs no shared memory, so it works on network disks too.
            for pragma in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
                connection.execute(f"PRAGMA {pragma}")
            connection.executescript("BEGIN EXCLUSIVE; COMMIT")
            yield Store(connection, plan)
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise InputError(f"{out}: another sweep is writing to this folder") from None
        raise InputError(f"{path}: {error}; if it is damaged, delete it to start afresh") from None
