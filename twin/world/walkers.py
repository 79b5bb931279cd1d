"""People who walk, on a given route or wherever they like."""

import bisect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import shapely
import simpy
from pydantic import Field, model_validator

from twin import plan
from twin.errors import InputError, suggestion
from twin.io.documents import Model
from twin.navigation import Navigator
from twin.site import Name, Point2, Site
from twin.world.doors import Door, Process
from twin.world.profiles import Profile

_STRIDE_M = 1.0  # the pace is drawn anew this often
_DOOR_REACH_M = 1.0


class Stop(Model):
    """Written as [x, y], as a region's name, or in full. In a region the place is drawn at random."""

    at: Point2 | None = None
    region: Name | None = None
    wait_s: float = Field(0.0, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _shorthand(cls, data: Any) -> Any:
        return (
            {"region": data}
            if isinstance(data, str)
            else {"at": data}
            if isinstance(data, list | tuple)
            else data
        )

    @model_validator(mode="after")
    def _is_one_place(self) -> Stop:
        if (self.at is None) == (self.region is None):
            raise ValueError("give either 'at' or 'region'")
        return self


class Microphone(Model):
    """A terminal's audio input. Levels are sound pressure levels."""

    rate_hz: int = Field(48_000, ge=8_000, le=192_000)
    clock_ppm: float | None = Field(None, ge=-1000, le=1000)  # how fast it runs; by default drawn within ±50
    latency_s: float = Field(0.0, ge=0, le=1)
    cutoff_hz: float | None = Field(19_000, ge=100)  # its response is −3 dB here, then −24 dB an octave
    noise_db: float = Field(40.0, ge=-100, le=140)  # white, over the whole spectrum
    clip_db: float = Field(100.0, ge=20, le=160)  # of a full-scale sine
    dropouts_per_minute: float = Field(0.0, ge=0, le=6000)
    dropout_s: float = Field(0.04, gt=0, le=60)  # the mean length of one, which is recorded as silence


class Walk(Model):
    """Without a route the walker roams. On one, it goes straight where it can and finds a way elsewhere."""

    id: Name = "walker"
    device: Profile | None = Field(default_factory=lambda: Profile.model_validate("phone-80"))
    microphone: Microphone = Microphone()  # records if the walker has a device and the floor has anchors
    height_m: float = Field(1.2, gt=0, le=100)  # of the terminal, above the floor
    speed_m_s: float = Field(1.0, gt=0, le=20)
    pace_spread: float = Field(0.1, ge=0, le=0.5)  # as a share of the speed
    pause_s: float = Field(3.0, ge=0)  # the mean wait at each place, when roaming
    route: tuple[Stop, ...] = ()
    loop: bool = False


class Walker:
    """A SimPy process. Its position is known for all the past and to the end of the present stride."""

    def __init__(
        self,
        env: simpy.Environment,
        walk: Walk,
        site: Site,
        navigator: Callable[[], Navigator],
        doors: Sequence[Door],
        rng: np.random.Generator,
    ) -> None:
        self.walk, self.z_m = walk, site.elevation_m + walk.height_m
        self._env, self._site, self._navigator, self._doors, self._rng = env, site, navigator, doors, rng
        self._door_lines = shapely.STRtree([door.line for door in doors])
        self._free = plan.walkable(site) if walk.route else shapely.Polygon()
        shapely.prepare(self._free)
        self._times_s: list[float] = []
        self._places_m: list[np.ndarray] = []
        if site.floor and walk.height_m >= site.floor.height_m:
            raise InputError(f"walker '{walk.id}': height_m {walk.height_m} is above the ceiling")
        stops = self._stops()
        start_m, wait_s = next(stops)
        self._times_s.append(env.now)
        self._places_m.append(start_m)
        self.process = env.process(self._go(wait_s, stops))

    def position_m(self, time_s: np.ndarray) -> np.ndarray:
        """[..., 3] for times of any shape."""
        first = max(bisect.bisect_left(self._times_s, time_s.min()) - 1, 0)
        window = slice(first, bisect.bisect_right(self._times_s, time_s.max()) + 1)
        plan_m = [
            np.interp(time_s, self._times_s[window], axis) for axis in np.transpose(self._places_m[window])
        ]
        return np.stack([*plan_m, np.full(time_s.shape, self.z_m)], axis=-1)

    def _stops(self) -> Iterator[tuple[np.ndarray, float]]:
        route = self.walk.route
        for stop in itertools.cycle(route) if self.walk.loop and len(route) > 1 else route:
            yield self._place(stop), stop.wait_s
        while not route:
            yield self._random_place(None), self._rng.exponential(self.walk.pause_s)

    def _place(self, stop: Stop) -> np.ndarray:
        if stop.at is None:
            return self._random_place(stop.region)
        if not self._free.intersects(shapely.Point(stop.at)):
            raise InputError(
                f"walker '{self.walk.id}': {list(stop.at)} is in a wall or furniture, or outside the building"
            )
        return np.array(stop.at, float)

    def _random_place(self, region: str | None) -> np.ndarray:
        regions = self._site.floor.regions if self._site.floor else ()
        outlines = [shapely.Polygon(each.polygon) for each in regions if each.name == region]
        if region is not None and not outlines:
            known = suggestion(region, [each.name for each in regions])
            raise InputError(f"walker '{self.walk.id}': no region '{region}': {known}")
        here_m = self._places_m[-1] if self._places_m else None
        place_m = self._navigator().random_point(
            self._rng, here_m, shapely.union_all(outlines) if outlines else None
        )
        if place_m is None:
            raise InputError(f"walker '{self.walk.id}': no way to walk to region '{region}'")
        return place_m

    def _go(self, first_wait_s: float, stops: Iterator[tuple[np.ndarray, float]]) -> Process:
        yield self._move(self._places_m[-1], first_wait_s)
        pace = 0.0
        for goal_m, wait_s in stops:
            for next_m in self._way_to(goal_m)[1:]:
                pace = 0.8 * pace + 0.6 * self._rng.normal()
                speed_m_s = self.walk.speed_m_s * np.exp(self.walk.pace_spread * pace)
                stride = shapely.LineString([self._places_m[-1], next_m])
                for door in self._door_lines.query(stride, "intersects"):
                    self._env.process(self._doors[door].hold((stride.length + _DOOR_REACH_M) / speed_m_s))
                yield self._move(next_m, stride.length / speed_m_s)
            yield self._move(goal_m, max(wait_s, 1e-2 if self.walk.loop else 0))  # a loop must take time

    def _way_to(self, goal_m: np.ndarray) -> np.ndarray:
        line = shapely.LineString([self._places_m[-1], goal_m])
        if line.length == 0:
            return np.array([goal_m])
        if not (self._free.covers(line) and all(stop.at for stop in self.walk.route)):
            line = shapely.LineString(self._navigator().path(self._places_m[-1], goal_m))
        return shapely.get_coordinates(line.segmentize(_STRIDE_M))

    def _move(self, to_m: np.ndarray, duration_s: float) -> simpy.Timeout:
        self._times_s.append(self._env.now + duration_s)
        self._places_m.append(to_m)
        return self._env.timeout(duration_s)
