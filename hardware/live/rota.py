"""Whom to range next."""

from collections import deque
from collections.abc import Iterable

_FORGIVEN = 2  # short outages are common, and cost less than a missed range
_FIRST_REST_S, _LONGEST_REST_S = 4.0, 30.0


class Rota:
    """APs take turns. One that keeps failing rests, twice as long each time."""

    def __init__(self, ids: Iterable[str]) -> None:
        self._queue = deque(ids)
        self._failures = dict.fromkeys(self._queue, 0)
        self._due_s = dict.fromkeys(self._queue, 0.0)

    def next(self, now_s: float) -> str:
        """If all are resting, the one that is due first."""
        ap = min(self._queue, key=lambda each: max(self._due_s[each], now_s))
        self._queue.remove(ap)
        self._queue.append(ap)
        return ap

    def report(self, ap: str, succeeded: bool, now_s: float, *, costly: bool = False) -> bool:
        """A `costly` failure took seconds, and is not forgiven. Gives whether the AP has just begun to rest."""
        before = self._failures[ap]
        failures = self._failures[ap] = 0 if succeeded else max(before + 1, (_FORGIVEN + 2) * costly)
        doublings = min(failures - _FORGIVEN - 1, 10)
        self._due_s[ap] = (
            now_s + min(_FIRST_REST_S * 2**doublings, _LONGEST_REST_S) if doublings >= 0 else 0.0
        )
        return before <= _FORGIVEN < failures
