"""Run a sweep, or resume it."""

import itertools
import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from scenarios.run import Choice
from scenarios.sweeps.cluster import connect, local_workers
from scenarios.sweeps.dispatch import Dispatcher
from scenarios.sweeps.dry_run import Forecast, forecast
from scenarios.sweeps.plan import Plan
from scenarios.sweeps.report import REPORT, clear_report, write_report
from scenarios.sweeps.spec import load_sweep
from scenarios.sweeps.store import RESULTS, STORE, Store, open_store
from twin.errors import InputError
from twin.io.files import PathLike
from twin.progress import steps
from validation.curves import overview

log = logging.getLogger(__name__)

_SNAPSHOT_S = 2.0
_SNAPSHOT_SHARE = 0.01  # of the driver's time, at most


@dataclass(frozen=True)
class Swept:
    results: pd.DataFrame  # as in results.parquet
    computed: int  # the cells that this run had to work out

    @property
    def summary(self) -> pd.DataFrame:
        """Each estimator's metrics, averaged over all cells."""
        return overview(self.results)


def _plan(sweep: PathLike | Mapping[str, Any], estimators: Sequence[Choice], seeds: int | None) -> Plan:
    spec, folder, source = load_sweep(sweep, seeds=seeds)
    try:
        return Plan(spec, folder, estimators)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _worker_count(scheduler: str | None, workers: int | None) -> int:
    if scheduler is not None and workers is not None:
        raise InputError("give either a scheduler or a number of local workers")
    return local_workers(workers)


def forecast_sweep(
    sweep: PathLike | Mapping[str, Any],
    out: PathLike | None = None,
    *,
    estimators: Sequence[Choice] = (),
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Forecast:
    """A dry run: the number of cells, how many `out` holds already, and the time that the rest would take."""
    count, plan = _worker_count(scheduler, workers), _plan(sweep, estimators, seeds)
    if scheduler:
        with connect(scheduler, count) as client:
            count = max(len(client.nthreads()), 1)
    with open_store(Path(out) if out and Path(out, STORE).exists() else None, plan) as store:
        return forecast(plan, store, count)


def sweep(
    sweep: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    estimators: Sequence[Choice] = (),
    seeds: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
) -> Swept:
    """Run the cells that `out` does not hold yet. `sweep` is a YAML file, a bundled name, or a dict like that file."""
    count, plan, out = _worker_count(scheduler, workers), _plan(sweep, estimators, seeds), Path(out)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file, but a folder is needed")
    if (out / RESULTS).exists() and not (out / STORE).exists():
        raise InputError(
            f"{out}: has a {RESULTS} but no {STORE} to resume from; move it, or choose another folder"
        )
    out.mkdir(parents=True, exist_ok=True)
    with open_store(out, plan) as store:
        store.forget_failures()
        cells, pending = len(plan.setups) * plan.spec.seeds, sum(len(setups) for _, setups in store.pending())
        log.info(
            "%s cells: %s finished and %s to run", *(f"{n:,}" for n in (cells, cells - pending, pending))
        )
        if pending:
            with connect(scheduler, min(count, pending)) as client:
                _compute(Dispatcher(client, plan, bool(scheduler)), store, pending, out)
        results = store.write_results(out)
        if report:
            write_report(plan, results, out)
        else:
            clear_report(out)
    _tell_of_trouble(results, out / (REPORT if report else RESULTS))
    return Swept(results, pending)


def _compute(dispatcher: Dispatcher, store: Store, pending: int, out: Path) -> None:
    """Stores each cell as it comes, and keeps the results file close behind."""
    due_s, is_behind = 0.0, True

    def catch_up() -> None:
        nonlocal due_s, is_behind
        if is_behind and (started_s := time.monotonic()) > due_s:
            store.write_results(out)
            now_s = time.monotonic()
            due_s, is_behind = now_s + max(_SNAPSHOT_S, (now_s - started_s) / _SNAPSHOT_SHARE), False

    with dispatcher:
        clear_report(out)
        catch_up()
        rounds = (dispatcher.run(store.pending(), singly, catch_up) for singly in (False, True))
        try:
            for cell in steps(itertools.chain.from_iterable(rounds), "Sweeping", pending):
                store.add(cell)
                is_behind = True
        except BaseException:
            store.write_results(out)
            raise


def _tell_of_trouble(results: pd.DataFrame, where: Path) -> None:
    failed = results[results["status"] == "failed"].drop_duplicates(["key", "seed"])
    if len(failed) and not (results["status"] == "ok").any():
        raise InputError(f"every cell failed, as {where} records; the first: {failed['error'].iloc[0]}")
    for name, causes in failed.groupby("estimator", sort=False)["error"]:
        log.warning("%s failed in %d cells; the first: %s", name, len(causes), causes.iloc[0])
    warned = results[results["warning"] != ""].drop_duplicates(["key", "seed"])
    if len(warned):
        log.warning("%d cells gave warnings; the first: %s", len(warned), warned["warning"].iloc[0])
