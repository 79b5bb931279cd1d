"""A dask client, on local workers or on a scheduler that is already running."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from unittest.mock import patch

import dask
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster

from twin.errors import InputError

log = logging.getLogger(__name__)

MAX_WORKERS = 256
_CONNECT_S = 10
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    "distributed.scheduler.allowed-failures": 1,
    "distributed.scheduler.work-stealing-interval": "100ms",
    "distributed.scheduler.worker-ttl": None,  # a busy estimator may hold the interpreter for minutes
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    "distributed.admin.system-monitor.interval": "10s",
    "distributed.admin.tick.interval": "1s",
}
_ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"], "1"
)


def local_workers(workers: int | None) -> int:
    """By default, one for each core that this process may use."""
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise InputError(f"the number of workers must be from 1 to {MAX_WORKERS}, not {workers}")
    return workers or CPU_COUNT


@contextmanager
def local_cluster(workers: int) -> Iterator[LocalCluster]:
    """Single-threaded processes that listen on loopback alone, with no dashboard."""
    with ExitStack() as stack:
        stack.enter_context(
            dask.config.set(_LOCAL_SETTINGS | {"distributed.nanny.pre-spawn-environ": _ONE_THREAD})
        )
        stack.enter_context(patch.dict(os.environ))  # dask sets the workers' variables in this process too
        # Under this name the user's script is not run again in each worker, so it needs no guard.
        stack.enter_context(
            patch.object(sys.modules["__main__"], "__spec__", ModuleSpec("__main__", None), create=True)
        )
        yield stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,
                host=_LOOPBACK,
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
                silence_logs=logging.CRITICAL,
            )
        )


@contextmanager
def connect(scheduler: str | None, workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        address = scheduler or stack.enter_context(local_cluster(workers)).scheduler_address
        try:
            client = Client(address, timeout=_CONNECT_S if scheduler else 60, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{address}: no dask scheduler answers there ({error})") from None
        stack.callback(client.close)
        threads = client.nthreads()
        if not threads:
            log.info("%s has no workers yet; waiting for some", address)
        elif max(threads.values()) > 1:
            log.warning(
                "a worker runs one cell at a time, so start them with --nthreads 1, one for each core"
            )
        yield client
