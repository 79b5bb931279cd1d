"""The real building with everyone in it, on one SimPy clock."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
import simpy

from twin import plan
from twin.errors import InputError
from twin.navigation import Navigator
from twin.progress import steps
from twin.seeds import stream
from twin.site import Floor, Site
from twin.tracks import truth_table
from twin.world.calibrated import calibrated_reality, calibrated_walk
from twin.world.doors import Door
from twin.world.reality import Reality
from twin.world.walkers import Walk, Walker

MAX_DURATION_S = 7 * 86400
_TRUTH_STEP_S = 0.1


class World:
    """Visits with one seed share the place: its clutter, offsets and misplaced devices. Their noise differs."""

    def __init__(
        self,
        site: Site,
        reality: Reality,
        walks: Sequence[Walk],
        seed: int,
        visit: str = "test",
        env: simpy.Environment | None = None,
    ) -> None:
        reality = calibrated_reality(site, reality)
        walks = [calibrated_walk(site, walk) for walk in walks]
        self.planned_site, self.reality, self.seed, self.visit = site, reality, seed, visit
        self.site = reality.build(site, seed)
        self.floor: Floor = self.site.floors[0]
        self.env = env or simpy.Environment()
        door_seed = int(self.stream("doors").integers(1 << 62))
        self.doors = [Door(self.env, opening, reality.doors, door_seed) for opening in self.floor.doors]
        navigator = functools.cache(lambda: Navigator(self.site))
        crowd = [Walk(id=f"passer-by {n + 1}", device=None, pause_s=15) for n in range(reality.people)]
        self.walkers = [
            Walker(self.env, walk, self.site, navigator, self.doors, self.stream("walk", walk.id))
            for walk in (*walks, *crowd)
        ]

    def stream(self, *names: str) -> np.random.Generator:
        """Randomness that belongs to this visit."""
        return stream(self.seed, "visit", self.visit, *names)

    def run(self, duration_s: float | None) -> None:
        """Without a duration, until the first walker's route ends."""
        first = self.walkers[0]
        if duration_s is None:
            if first.walk.loop or not first.walk.route:
                raise InputError(f"duration_s is needed, because walker '{first.walk.id}' never stops")
            self.env.run(self.env.any_of([first.process, self.env.timeout(MAX_DURATION_S)]))
            if self.env.now == 0:
                raise InputError(
                    f"duration_s is needed, because walker '{first.walk.id}' neither walks nor waits"
                )
            return
        for until_s in steps(np.linspace(0, duration_s, 21)[1:].tolist(), "Walking"):
            self.env.run(until_s)

    def doors_open(self, time_s: np.ndarray) -> np.ndarray:
        """[time, door]"""
        return np.array([door.open_at(time_s) for door in self.doors], bool).reshape(-1, len(time_s)).T

    def others_m(self, walker: Walker, time_s: np.ndarray) -> np.ndarray:
        """[time, person, 2]: everyone but `walker`."""
        places_m = [other.position_m(time_s)[:, :2] for other in self.walkers if other is not walker]
        return np.array(places_m).reshape(-1, len(time_s), 2).transpose(1, 0, 2)

    def truth(self, walker: Walker) -> pd.DataFrame:
        time_s = np.r_[np.arange(0, self.env.now, _TRUTH_STEP_S), self.env.now]
        position_m = walker.position_m(time_s)
        x_m, y_m, z_m = position_m.T
        return truth_table(time_s, x_m, y_m, z_m=z_m, region=plan.region_names(self.site, position_m))
