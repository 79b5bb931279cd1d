"""Doors that open and shut."""

import bisect
from collections.abc import Generator

import numpy as np
import shapely
import simpy

from twin.seeds import stream
from twin.site import Opening
from twin.world.reality import Doors

Process = Generator[simpy.Event, object]


class Door:
    """Swings at random, and stays open while anyone passes."""

    def __init__(self, env: simpy.Environment, opening: Opening, habits: Doors, seed: int) -> None:
        self.line = shapely.LineString(opening.points)
        self._env, self._passing = env, 0
        rng = stream(seed, "door", str(opening.points))
        self._left_open = (
            opening.open if habits.open_share is None else bool(rng.random() < habits.open_share)
        )
        self._times_s, self._states = [-np.inf], [self._left_open]
        if habits.open_share is not None and 0 < habits.open_share < 1:
            env.process(self._swing(rng, habits.cycle_s, habits.open_share))

    @property
    def is_open(self) -> bool:
        return self._states[-1]

    def open_at(self, time_s: np.ndarray) -> np.ndarray:
        first, last = (bisect.bisect_right(self._times_s, edge_s) for edge_s in (time_s.min(), time_s.max()))
        return np.array(self._states[first - 1 : last])[
            np.searchsorted(self._times_s[first:last], time_s, "right")
        ]

    def hold(self, duration_s: float) -> Process:
        self._passing += 1
        self._record()
        yield self._env.timeout(duration_s)
        self._passing -= 1
        self._record()

    def _swing(self, rng: np.random.Generator, cycle_s: float, open_share: float) -> Process:
        while True:
            yield self._env.timeout(
                rng.exponential(cycle_s * (open_share if self._left_open else 1 - open_share))
            )
            self._left_open = not self._left_open
            self._record()

    def _record(self) -> None:
        state = self._left_open or self._passing > 0
        if state != self.is_open:
            self._times_s.append(self._env.now)
            self._states.append(state)
