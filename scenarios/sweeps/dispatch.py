"""Feeds cells to the workers a few at a time, so that memory does not grow with the sweep."""

import contextlib
import itertools
import queue
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import cloudpickle
from distributed import Client, Future, KilledWorker

from scenarios.sweeps.plan import Plan
from scenarios.sweeps.tasks import Outfit, judge_cells, shared_step
from scenarios.sweeps.work import Setup
from twin.errors import InputError

_BATCH_S = 0.6  # of work in one task, beside which dask's own cost is small
_SCORING_S = 0.004
# For each worker: tasks and walks to keep in hand, and the most tasks.
_TASKS, _WALKS, _MOST_TASKS = 3, 2, 48
_COUNT_WORKERS_S = 5.0
_WAKE_S = 0.5
_DIED = "the worker died while running this cell: it crashed, or ran out of memory"

Pending = Iterable[tuple[int, list[Setup]]]


class Dispatcher:
    def __init__(self, client: Client, plan: Plan, remote: bool) -> None:
        self._client, self._plan = client, plan
        self._outfit = Outfit(f"indoortwin-{uuid.uuid4().hex}", plan.kit, remote)
        self._inbox: queue.SimpleQueue[Future | dict[str, Any]] = queue.SimpleQueue()
        self._running: dict[Future, tuple[int, list[Setup]]] = {}
        self._awaited: dict[tuple[int, str], Setup] = {}
        self._cell_s: dict[str, float] = {}  # by estimator
        self._numbers, self._workers, self._counted_s = itertools.count(), 1, -_COUNT_WORKERS_S

    def __enter__(self) -> Dispatcher:
        try:
            self._client.register_plugin(self._outfit)
        except ImportError as error:
            raise InputError(f"the scheduler and its workers need indoortwin installed ({error})") from None
        self._client.subscribe_topic(self._outfit.name, self._receive)
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status == "running":
            self._client.cancel(list(self._running))
            self._client.unregister_worker_plugin(self._outfit.name)

    def run(self, pending: Pending, singly: bool, meanwhile: Callable[[], None]) -> Iterator[dict[str, Any]]:
        """Cells as they finish. Those lost with a worker are left out, unless they ran `singly`: then it was them."""
        tasks = (task for seed, setups in pending for task in self._submit_seed(seed, setups, singly))
        while True:
            while self._has_room(singly) and (task := next(tasks, None)):
                self._running[task[0]] = task[1:]
                task[0].add_done_callback(self._inbox.put)
            if not self._running:
                return
            while isinstance(news := self._next_news(meanwhile), dict):
                if setup := self._awaited.pop((news["seed"], news["key"]), None):
                    self._time(setup, news)
                    yield news
            yield from self._close(news, singly)

    def _receive(self, event: tuple[float, list[dict[str, Any]]]) -> None:
        for cell in event[1]:
            self._inbox.put(cell)

    def _next_news(self, meanwhile: Callable[[], None]) -> Future | dict[str, Any]:
        while True:
            meanwhile()
            with contextlib.suppress(queue.Empty):
                return self._inbox.get(timeout=_WAKE_S)

    def _time(self, setup: Setup, cell: dict[str, Any]) -> None:
        shared_s = cell.get("train_seconds", 0) if setup.training_key else 0
        self._cell_s[setup.entrant.title] = cell.get("seconds", 0) - shared_s + _SCORING_S

    def _close(self, future: Future, singly: bool) -> Iterator[dict[str, Any]]:
        seed, setups = self._running.pop(future)
        if future.cancelled():
            raise InputError("the scheduler has gone; run the same command again to resume")
        error = future.exception() if future.status == "error" else None
        if error is not None and not isinstance(error, KilledWorker):
            raise error
        for setup in setups:
            if self._awaited.pop((seed, setup.key), None) and singly:
                yield {"key": setup.key, "seed": seed, "error": _DIED}

    def _has_room(self, singly: bool) -> bool:
        if singly:
            return not self._running
        if time.monotonic() > self._counted_s + _COUNT_WORKERS_S and self._client.status == "running":
            self._workers, self._counted_s = max(len(self._client.nthreads()), 1), time.monotonic()
        tasks = len(self._running) / self._workers
        if not _TASKS <= tasks < _MOST_TASKS:
            return tasks < _TASKS
        walks = {(seed, setups[0].walk_key) for seed, setups in self._running.values()}
        return len(walks) < _WALKS * self._workers

    def _submit(self, kind: str, function: Any, *arguments: Any) -> Future:
        number, name = next(self._numbers), self._outfit.name
        return self._client.submit(
            function, name, *arguments, key=(f"{kind}-{name[-32:]}", number), priority=-number
        )

    def _submit_seed(
        self, seed: int, setups: list[Setup], singly: bool
    ) -> Iterator[tuple[Future, int, list[Setup]]]:
        """Shared work is submitted when a cell first needs it, and let go after the last such cell."""
        uses = Counter(key for each in setups for key in (each.walk_key, each.survey_key, each.training_key))
        held: dict[str, Future] = {}

        def shared(key: str, step: str, order: tuple, *earlier: Future) -> Future:
            if key not in held:
                held[key] = self._submit(step, shared_step, step, cloudpickle.dumps(order), *earlier)
            return held[key]

        for batch in self._batches(setups, singly):
            walk_key, surveys, trainings = batch[0].walk_key, [], []
            for setup in batch:
                source = self._plan.source_of(setup)
                survey = shared(setup.survey_key, "survey", (source, seed)) if setup.survey_key else None
                key, order = setup.training_key, (setup, source, seed)
                surveys.append(survey)
                trainings.append(
                    shared(key, "train", order, survey) if survey and (key in held or uses[key] > 1) else None
                )
            # A recording is in every worker's kit already.
            is_shared = not isinstance(source, int) and (walk_key in held or uses[walk_key] > len(batch))
            walk = shared(walk_key, "walk", (source, seed)) if is_shared else None
            future = self._submit(
                "cells", judge_cells, cloudpickle.dumps((source, seed, batch)), walk, surveys, trainings
            )
            for setup in batch:
                self._awaited[seed, setup.key] = setup
                for key in (setup.walk_key, setup.survey_key, setup.training_key):
                    uses[key] -= 1
                    if not uses[key]:
                        held.pop(key, None)
            yield future, seed, batch

    def _batches(self, setups: list[Setup], singly: bool) -> Iterator[list[Setup]]:
        """Quick cells on one walk go together. One whose estimator has not been timed yet goes alone."""
        batch: list[Setup] = []
        total_s = 0.0
        for setup in setups:
            cell_s = self._cell_s.get(setup.entrant.title, _BATCH_S)
            if batch and (singly or total_s + cell_s > _BATCH_S or setup.walk_key != batch[0].walk_key):
                yield batch
                batch, total_s = [], 0.0
            batch.append(setup)
            total_s += cell_s
        yield batch
