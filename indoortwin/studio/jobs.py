"""Slow work in a thread, which the page follows and may cancel."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from twin.errors import InputError
from twin.progress import on_progress

log = logging.getLogger(__name__)


class _Cancelled(Exception):
    pass


class _Warnings(logging.Handler):
    """Those of the thread that made it."""

    def __init__(self, messages: list[str]) -> None:
        super().__init__(logging.WARNING)
        self._messages, self._thread = messages, threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self._messages.append(record.getMessage())


class Job:
    """`work` is given the job. Live work ends on `stop` and keeps what it has; other work is abandoned."""

    def __init__(self, kind: str, work: Callable[[Job], Any], about: dict[str, Any]) -> None:
        self.about, self.stop = about | {"kind": kind}, threading.Event()
        self.updates: list[Any] = []
        self._live = kind in ("record", "watch")
        self._warnings: list[str] = []
        self._progress: dict[str, Any] = {}
        self._outcome: dict[str, Any] | None = None
        self._thread = threading.Thread(target=self._run, args=(work,), daemon=True)
        self._thread.start()

    @property
    def running(self) -> bool:
        return self._outcome is None

    def _advance(self, stage: str, done: int, total: int | None) -> None:
        if self.stop.is_set() and not self._live:
            raise _Cancelled
        self._progress = {"stage": stage, "done": done, "total": total}

    def _run(self, work: Callable[[Job], Any]) -> None:
        logging.root.addHandler(handler := _Warnings(self._warnings))
        try:
            with on_progress(self._advance):
                result = work(self)
                self._advance("", 0, None)
            self._outcome = {"result": result, "warnings": self._warnings}
        except _Cancelled:
            self._outcome = {"cancelled": True}
        except (InputError, OSError) as error:
            self._outcome = {"error": str(error)}
        except Exception as error:  # the page must hear of a fault, or it would wait for ever
            log.exception("%s failed: %r", self.about["kind"], error)
            self._outcome = {"error": f"{self.about['kind']} failed: {error!r}"}
        finally:
            logging.root.removeHandler(handler)

    def status(self, since: int = 0) -> dict[str, Any]:
        outcome = self._outcome  # first, so that no update can follow the last that is sent
        return (
            {"running": outcome is None, "updates": self.updates[since:]} | self._progress | (outcome or {})
        )

    def finish(self) -> None:
        """At exit: a recording needs time to close its files."""
        self.stop.set()
        self._thread.join(15 if self._live else 1)
