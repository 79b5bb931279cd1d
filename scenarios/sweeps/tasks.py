"""The functions that dask runs, and the plugin that readies each worker for them."""

import importlib
import logging
import pickle
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import cloudpickle
import filelock
from distributed import Worker, WorkerPlugin, get_worker
from numba.core import event
from threadpoolctl import threadpool_limits

from scenarios.sweeps.code import our_code_digest
from scenarios.sweeps.work import Bench, Failed, Kit, attempt
from twin.errors import InputError

# Estimators may use global random numbers and settings, so a process does one thing at a time.
_ONE_AT_A_TIME = threading.Lock()
_SEND_S = 0.1


class _CompileInTurn(event.Listener):
    """While one worker compiles a kernel, the others on its machine wait, and then load it from the cache."""

    def __init__(self, path: Path) -> None:
        self._lock = filelock.FileLock(path)

    def on_start(self, event: event.Event) -> None:
        self._lock.acquire(poll_interval=0.005)

    def on_end(self, event: event.Event) -> None:
        self._lock.release()


class Outfit(WorkerPlugin):
    """Brings the kit to every worker, even one that joins or restarts later."""

    def __init__(self, name: str, kit: Kit, remote: bool) -> None:
        self.name, self._kit, self._remote = name, cloudpickle.dumps(kit), remote
        self._code_digest = our_code_digest()

    def setup(self, worker: Worker) -> None:
        self._undo, self._bench = ExitStack(), None

    def teardown(self, worker: Worker) -> None:
        self._undo.close()

    @contextmanager
    def bench(self) -> Iterator[Bench]:
        with _ONE_AT_A_TIME:
            if self._bench is None:
                self._bench = self._unpack()
            with event.install_listener("numba:compiler_lock", self._turns):
                yield self._bench

    def _unpack(self) -> Any:
        if self._remote and our_code_digest() != self._code_digest:
            raise InputError(
                f"worker {get_worker().address} runs another version of indoortwin: install this one, and restart it"
            )
        kit: Kit = pickle.loads(self._kit)
        folder = Path(tempfile.mkdtemp(prefix="kit-", dir=get_worker().local_directory))
        self._undo.callback(shutil.rmtree, folder, ignore_errors=True)
        lock = Path(tempfile.gettempdir(), f"{self.name}.lock")
        self._undo.callback(lock.unlink, missing_ok=True)
        self._turns, bench = _CompileInTurn(lock), Bench(kit, folder)
        if self._remote:
            self._undo.enter_context(_importing_from(folder, kit))
        for pickled in kit.classes.values():  # so that the limit below reaches the libraries that they load
            attempt(pickle.loads, pickled)
        self._undo.enter_context(threadpool_limits(1))
        return bench


@contextmanager
def _importing_from(folder: Path, kit: Kit) -> Iterator[None]:
    """A long-lived worker must not go on using an earlier version of a user's module."""
    packages = {name.partition("/")[0].removesuffix(".py") for name in kit.sources if name.endswith(".py")}
    for module in [module for module in sys.modules if module.partition(".")[0] in packages]:
        del sys.modules[module]
    sys.path.insert(0, str(folder))
    importlib.invalidate_caches()
    try:
        yield
    finally:
        sys.path.remove(str(folder))


@contextmanager
def _warnings_heard() -> Iterator[list[logging.LogRecord]]:
    """A cell's warnings go into its row, since a worker's own log does not say which cell gave them."""
    handler = BufferingHandler(sys.maxsize)
    handler.setLevel(logging.WARNING)
    handler.addFilter(lambda record: not record.name.startswith(("distributed", "tornado", "asyncio")))
    logging.root.addHandler(handler)
    try:
        yield handler.buffer
    finally:
        logging.root.removeHandler(handler)


def _bench(outfit: str) -> Any:
    plugin: Any = get_worker().plugins[outfit]
    return plugin.bench()


def shared_step(outfit: str, step: str, order: bytes, *earlier: Any) -> Any:
    """A walk, a survey or a training that several tasks need."""
    with _bench(outfit) as bench:
        return attempt(getattr(bench, step), *pickle.loads(order), *earlier)


def judge_cells(outfit: str, order: bytes, walk: Any, surveys: list, trainings: list) -> None:
    """Cells on one walk. Results leave as they come, to outlive this worker; only the quickest wait for company."""
    source, seed, setups = pickle.loads(order)
    with _bench(outfit) as bench:
        cells, sent_s = [], time.monotonic()
        walk = attempt(bench.walk, source, seed) if walk is None else walk
        for setup, survey, trained in zip(setups, surveys, trainings, strict=True):
            with _warnings_heard() as heard:
                result = attempt(bench.judge, setup, source, seed, walk, survey, trained)
                warning = "; ".join(dict.fromkeys(each.getMessage() for each in heard))[:1000]
            cell = {"error": result.cause} if isinstance(result, Failed) else result
            cells.append(cell | {"key": setup.key, "seed": seed, "warning": warning})
            if setup is setups[-1] or time.monotonic() > sent_s + _SEND_S:
                get_worker().log_event(outfit, cells)
                cells, sent_s = [], time.monotonic()
