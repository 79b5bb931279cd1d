"""Progress reports. They go nowhere unless a front end listens."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]  # stage, done, total; may raise to cancel the work

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def on_progress(listener: Listener | None) -> Iterator[None]:
    """Call `listener(stage, done, total)` as the work inside the block advances."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def steps[Item](items: Iterable[Item], stage: str, total: int | None = None) -> Iterator[Item]:
    listener = _listener.get() or (lambda *_: None)
    total = len(items) if isinstance(items, Sized) else total
    listener(stage, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        listener(stage, done, total)
