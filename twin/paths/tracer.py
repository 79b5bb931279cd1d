"""The tracer as its callers see it."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from twin.io.documents import Model
from twin.paths import search
from twin.paths.beams import Beams, grow_beams
from twin.paths.scene import Medium, build_scene
from twin.paths.walk import fold
from twin.site import Floor

_NEPERS_PER_DB = np.log(10) / 20


class Limits(Model):
    """Which paths to follow. The direct path is always kept."""

    depth: int = Field(3, ge=0, le=200)  # reflections, transmissions and diffractions together
    loss_db: float = Field(50.0, gt=0, le=300)  # at surfaces and edges; spreading is not counted
    length_m: float = Field(1000.0, gt=0)
    beams: int = Field(20_000, ge=1, le=2_000_000)  # for each emitter; the highest orders go first
    diffraction: bool = True


@dataclass(frozen=True)
class Paths:
    """Paths from one emitter. Those to receiver i are rows `offsets[i]` to `offsets[i + 1]`."""

    offsets: np.ndarray
    length_m: np.ndarray
    gain: np.ndarray  # [path, band]: amplitude left by surfaces, edges and people; spreading is not in it
    departure: np.ndarray  # [path, 3]: unit vector out of the emitter
    arrival: np.ndarray  # [path, 3]: unit vector from the receiver towards where the wave comes from
    reflections: np.ndarray
    transmissions: np.ndarray
    diffracted: np.ndarray
    route: np.ndarray  # with `bounces`, names the same path at every receiver
    bounces: np.ndarray  # between floor and ceiling; positive if the ceiling is first

    @property
    def receiver(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @property
    def direct(self) -> np.ndarray:
        """Each receiver's row for the straight path."""
        return np.flatnonzero((self.route == 0) & (self.bounces == 0))


class Tracer:
    """Finds paths on one floor. Positions are the site's own, with absolute heights."""

    def __init__(self, floor: Floor, medium: Medium, limits: Limits | None = None) -> None:
        self.floor, self.limits = floor, limits or Limits()
        self.scene = build_scene(floor, medium)
        self._planned_doors = np.array([[door.open for door in floor.doors]], bool)
        self.beams = functools.lru_cache(maxsize=128)(self._grow)

    def _grow(self, x_m: float, y_m: float) -> Beams:
        scene, limits = self.scene, self.limits
        return grow_beams(
            scene.faces,
            scene.face_gain,
            scene.screens,
            np.array([x_m, y_m]),
            limits.depth,
            limits.loss_db * _NEPERS_PER_DB,
            limits.length_m,
            limits.beams,
        )

    def _local(self, positions_m: ArrayLike) -> np.ndarray:
        local_m = np.array(positions_m, float, order="C").reshape(-1, 3)
        local_m[:, 2] = np.clip(local_m[:, 2] - self.floor.elevation_m, 1e-6, self.floor.height_m - 1e-6)
        return local_m

    def trace(
        self,
        source_m: ArrayLike,
        receivers_m: ArrayLike,
        doors_open: np.ndarray | None = None,
        people_m: np.ndarray | None = None,
    ) -> Paths:
        """`doors_open` is [receiver, door] and `people_m` is [receiver, person, 2]; one row serves for all."""
        source, receivers, limits = self._local(source_m)[0], self._local(receivers_m), self.limits
        doors = self._planned_doors if doors_open is None else np.ascontiguousarray(doors_open, bool)
        people = np.empty((1, 0, 2)) if people_m is None else np.ascontiguousarray(people_m, float)
        if doors.shape[1:] != self._planned_doors.shape[1:] or people.shape[2:] != (2,):
            raise ValueError("doors_open must be [receiver, door] and people_m [receiver, person, 2]")
        beams, columns = self.beams(source[0], source[1]), search.GAIN + len(self.scene.wavelengths_m)
        offsets, blocks = np.zeros(len(receivers) + 1, np.int64), [np.empty((0, columns))]
        done, capacity = 0, min(len(receivers) * (1 + 2 * max(limits.depth, 4) * limits.depth**2), 1 << 18)
        while done < len(receivers):
            found, ends = np.empty((capacity, columns)), offsets[done + 1 :]
            finished = search.find_paths(
                self.scene,
                beams,
                source,
                receivers[done:],
                doors[min(done, len(doors) - 1) :],
                people[min(done, len(people) - 1) :],
                limits.depth,
                10 ** (-limits.loss_db / 20),
                limits.length_m,
                limits.diffraction and limits.depth > 0,
                search.make_scratch(self.scene, beams, limits.depth, people.shape[1]),
                found,
                ends,
            )
            if finished:
                blocks.append(found[: ends[finished - 1]])
                ends[:finished] += offsets[done]
                done += finished
            else:
                capacity *= 4
        rows = blocks[-1] if len(blocks) <= 2 else np.concatenate(blocks)
        route = rows[:, search.ROUTE].astype(np.int64)
        return Paths(
            offsets=offsets,
            length_m=rows[:, search.LENGTH].copy(),
            gain=rows[:, search.GAIN :].copy(),
            departure=rows[:, search.DEPARTURE : search.DEPARTURE + 3],
            arrival=rows[:, search.ARRIVAL : search.ARRIVAL + 3],
            reflections=rows[:, search.REFLECTIONS].astype(np.int64),
            transmissions=rows[:, search.TRANSMISSIONS].astype(np.int64),
            diffracted=route >= len(beams.order) + len(self.scene.top_height_m),
            route=route,
            bounces=rows[:, search.BOUNCES].astype(np.int64),
        )

    def polyline(self, source_m: ArrayLike, receiver_m: ArrayLike, route: int, bounces: int) -> np.ndarray:
        """The corners of one path in 3-D, for drawing. Detours over low obstacles are left out."""
        scene, source, receiver = self.scene, self._local(source_m)[0], self._local(receiver_m)[0]
        beams, height_m, bottom_m = self.beams(source[0], source[1]), scene.height_m, 0.0
        top = route - len(beams.order)
        edge = top - len(scene.top_height_m)
        end_z_m = bounces * height_m + (height_m - receiver[2] if bounces % 2 else receiver[2])
        if top < 0:
            corners = np.tile(source[:2], (beams.order[route] + 2, 1))
            search.trace_back(
                scene, beams, route, receiver[0], receiver[1], corners, np.empty(len(corners), np.int64)
            )
        elif edge < 0:
            corners, bottom_m = np.array([source[:2], receiver[:2]]), scene.top_height_m[top]
            end_z_m = 2 * bottom_m - receiver[2]
        else:
            corners = np.array([source[:2], scene.edges[edge, :2], receiver[:2]])
        reached = np.r_[0, np.cumsum(np.hypot(*np.diff(corners, axis=0).T) + 1e-12)]
        reached /= reached[-1]
        mirrors_z_m = np.r_[bottom_m, height_m * np.arange(-abs(bounces), abs(bounces) + 1)]
        hits = (mirrors_z_m - source[2]) / ((end_z_m - source[2]) or 1e-12)
        shares = np.union1d(reached, hits[(hits > 0) & (hits < 1)])
        z_m = [fold(source[2] + share * (end_z_m - source[2]), bottom_m, height_m) for share in shares]
        plan_m = [np.interp(shares, reached, corners[:, axis]) for axis in (0, 1)]
        return np.column_stack([*plan_m, np.array(z_m) + self.floor.elevation_m])
