import time
from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """One row of the results. The ratio is peer_s / ours_s, and should reach the target."""

    case: str
    ours_s: float
    peer: str
    peer_s: float
    target: float


def best_time_s(work: Callable[[], object], repeats: int = 5) -> float:
    """The quickest of several runs, after one that warms caches and compiles."""
    work()
    times_s = []
    for _ in range(repeats):
        started_s = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - started_s)
    return min(times_s)


def in_turn_s(*timers: Callable[[], float], rounds: int) -> list[float]:
    """The least that each gives when they take turns, so that a slow spell of the machine falls on all alike."""
    return [
        min(times_s) for times_s in zip(*([timer() for timer in timers] for _ in range(rounds)), strict=True)
    ]
