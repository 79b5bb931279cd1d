"""From one speaker to microphones: the paths that are traced, and the diffuse rest."""

import functools
from typing import Annotated, Literal, NamedTuple

import numpy as np
import shapely
from numpy.typing import ArrayLike
from pydantic import Field
from scipy.special import ndtr

from twin.acoustics.air import DB_PER_NEPER, absorption_db_m, sound_speed_m_s
from twin.acoustics.medium import Sound, directivity
from twin.acoustics.pulses import NEAREST_M
from twin.acoustics.pyroom import image_paths
from twin.acoustics.rooms import room_at
from twin.io.documents import Model
from twin.paths.tracer import Limits, Paths, Tracer
from twin.site import Air, Floor, Lowercase

_MOST_PATHS = 1_000_000  # to one receiver; past it, the highest orders are left to the tail
_PATHS_AT_ONCE = 200_000
_LOST_IN_AIR_DB = 70.0


class Acoustics(Model):
    """How much of the physics to follow."""

    engine: Annotated[Literal["indoortwin", "pyroomacoustics"], Lowercase] = "indoortwin"
    order: int = Field(4, ge=0, le=200)  # of the traced paths; the diffuse tail stands for higher ones
    loss_db: float = Field(50.0, gt=0, le=300)  # a path that loses more at surfaces and edges is dropped
    diffuse: bool = True  # scattering and the tail; without them every surface is a mirror
    diffraction: bool = True
    transmission: bool = True
    air_absorption: bool = True
    absorption: float | None = Field(None, ge=0, le=1)  # of every surface, in place of materials and RT60


class Echoes(NamedTuple):
    paths: Paths
    amplitude: np.ndarray  # [path, band]: pressure, where the speaker gives 1 at 1 m on its axis
    first_m: np.ndarray  # [receiver]: the length of the first path that matters
    tail_gain: np.ndarray  # [receiver]: 1 in the speaker's room, and less outside it


@functools.lru_cache(maxsize=16)
def sound_tracer(floor: Floor, medium: Sound, limits: Limits) -> Tracer:
    return Tracer(floor, medium, limits)


class Propagation:
    """Sound from one place. A speaker with `beam_deg` is directional, and `trace` takes its axis."""

    def __init__(
        self,
        floor: Floor,
        air: Air,
        source_m: ArrayLike,
        frequencies_hz: ArrayLike,
        acoustics: Acoustics,
        beam_deg: float | None = None,
    ) -> None:
        self.floor, self.air, self.acoustics, self.beam_deg = floor, air, acoustics, beam_deg
        self.batch = max(_PATHS_AT_ONCE // (2 * acoustics.order**3 + 10), 1)  # receivers to trace at once
        self.source_m, self.frequencies_hz = np.array(source_m, float), np.array(frequencies_hz, float)
        self.speed_m_s = sound_speed_m_s(air)
        self.air_per_m = absorption_db_m(air, self.frequencies_hz) / DB_PER_NEPER * acoustics.air_absorption
        self.room = room_at(floor, *self.source_m[:2].tolist())
        absorption = acoustics.absorption
        if absorption is None and self.room is not None:
            absorption = self.room.absorption_for_rt60(air, acoustics.air_absorption)
        self.medium = Sound(
            tuple(self.frequencies_hz.tolist()),
            self.speed_m_s,
            absorption,
            acoustics.diffuse,
            acoustics.transmission,
        )

    @functools.cached_property
    def tracer(self) -> Tracer:
        depth = self.acoustics.order if self.acoustics.engine == "indoortwin" else 0
        limits = Limits(
            depth=depth,
            loss_db=self.acoustics.loss_db,
            diffraction=self.acoustics.diffraction,
            length_m=_LOST_IN_AIR_DB / max(self.air_per_m.min() * DB_PER_NEPER, 0.05),
            beams=min(_MOST_PATHS // (2 * depth + 1), 20_000),
        )
        return sound_tracer(self.floor, self.medium, limits)

    def trace(
        self,
        receivers_m: ArrayLike,
        axis: np.ndarray | None = None,
        doors_open: np.ndarray | None = None,
        people_m: np.ndarray | None = None,
    ) -> Echoes:
        """`axis` is a unit vector, or one for each receiver. Doors and people are as `Tracer.trace` takes them."""
        receivers_m = np.reshape(receivers_m, (-1, 3)).astype(float)
        paths = self.tracer.trace(self.source_m, receivers_m, doors_open, people_m)
        if self.acoustics.engine == "pyroomacoustics":
            shadow = paths.gain  # it knows no furniture or people, so they shadow the direct path alone
            paths = image_paths(
                self.floor, self.room, self.medium, self.acoustics.order, self.source_m, receivers_m
            )
            paths.gain[paths.direct] *= shadow[paths.receiver[paths.direct]]
        if self.acoustics.diffuse and self.room is not None and self.room.rt60_s is not None:
            # Along a corridor, paths would meet few walls and outlast the RT60 that was asked.
            most = 2 * np.exp(np.multiply.outer(paths.length_m, -self._surface_losses[0] / 2))
            np.minimum(paths.gain, most, out=paths.gain, where=paths.reflections[:, None] > 0)
        amplitude = self.spread(paths.length_m) * paths.gain
        first_m, tail_gain = self._tail_start(paths, amplitude, receivers_m)
        if self.beam_deg is not None and axis is not None:
            cosine = np.einsum(
                "pi,pi->p", paths.departure, np.broadcast_to(axis, receivers_m.shape)[paths.receiver]
            )
            amplitude *= directivity(cosine, self.beam_deg, self.frequencies_hz)
        return Echoes(paths, amplitude, first_m, tail_gain)

    def spread(self, length_m: np.ndarray) -> np.ndarray:
        """[path, band]: the amplitude that distance and air leave."""
        return np.exp(np.multiply.outer(length_m, -self.air_per_m)) / np.maximum(length_m, NEAREST_M)[:, None]

    def _tail_start(
        self, paths: Paths, amplitude: np.ndarray, receivers_m: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Outside the room, the tail is as much weaker as the traced paths are than those inside would be."""
        first_m = np.linalg.norm(receivers_m - self.source_m, axis=1)
        tail_gain = np.ones(len(receivers_m))
        if self.room is None or not self.acoustics.diffuse:
            return first_m, 0 * tail_gain
        outside = np.flatnonzero(~shapely.intersects_xy(self.room.outline, *receivers_m[:, :2].T))
        if len(outside):
            band, step_m = amplitude.shape[1] // 2, self.room.free_path_m / 4
            length_m = np.arange(0, 2 * self.acoustics.order + 2, 0.25) * self.room.free_path_m
            traced = self._reverberation(length_m)[:, band] * self._traced_share(length_m)[:, band]
            inside = traced.sum() * step_m + self.spread(first_m)[:, band] ** 2
            for receiver in outside:
                rows = slice(*paths.offsets[receiver : receiver + 2])
                energy = amplitude[rows, band] ** 2
                tail_gain[receiver] = min(np.sqrt(energy.sum() / inside[receiver]), 1)
                if tail_gain[receiver] > 0:
                    first_m[receiver] = paths.length_m[rows][energy >= 0.1 * energy.max()].min()
        return first_m, tail_gain

    @functools.cached_property
    def _surface_losses(self) -> tuple[np.ndarray, np.ndarray]:
        """Nepers of energy that a metre of travel loses to absorption, and of the rest to scattering."""
        assert self.room is not None
        areas_m2 = np.array([*self.room.areas_m2.values()])
        kept = np.array([1 - self.medium.absorbed(material) for material in self.room.areas_m2])
        mirrored = np.array([self.medium.reflected(material) ** 2 for material in self.room.areas_m2])
        absorbed, both = (
            -np.log(np.maximum(areas_m2 @ share / areas_m2.sum(), 1e-9)) for share in (kept, mirrored)
        )
        return absorbed / self.room.free_path_m, (both - absorbed) / self.room.free_path_m

    @property
    def rt60_s(self) -> np.ndarray:
        """[band], by Eyring's formula with air. Zero in the open."""
        if self.room is None:
            return np.zeros(len(self.frequencies_hz))
        return np.log(1e6) / np.maximum(self._surface_losses[0] + 2 * self.air_per_m, 1e-9) / self.speed_m_s

    def _reverberation(self, length_m: np.ndarray) -> np.ndarray:
        assert self.room is not None
        decay = np.exp(np.multiply.outer(length_m, -np.log(1e6) / (self.rt60_s * self.speed_m_s)))
        return 4 * np.pi / self.room.volume_m3 * decay

    def _traced_share(self, length_m: np.ndarray) -> np.ndarray:
        """Of the energy that has come this far, what was never scattered and is of a traced order."""
        assert self.room is not None
        orders = length_m / self.room.free_path_m
        low_order = ndtr((self.acoustics.order + 0.5 - orders) / (0.3 * orders + 0.3))
        return low_order[:, None] * np.exp(np.multiply.outer(length_m, -self._surface_losses[1]))

    def tail_envelope(self, rate_hz: float, count: int) -> np.ndarray:
        """[band, sample]: the spread of the diffuse part of a response, from the emission on."""
        length_m = np.arange(count) * (self.speed_m_s / rate_hz)
        energy = (
            self._reverberation(length_m) * (1 - self._traced_share(length_m)) * (self.speed_m_s / rate_hz)
        )
        if self.beam_deg is not None:
            cosines = np.linspace(-1, 1, 801)[1::2]
            energy *= np.mean(directivity(cosines, self.beam_deg, self.frequencies_hz) ** 2, axis=0)
        return np.sqrt(energy.T).astype(np.float32, order="C")

    def tail_onset(self, first_m: np.ndarray, tail_gain: np.ndarray, time_s: np.ndarray) -> np.ndarray:
        """[receiver, time]: the diffuse field builds up over one free path after the first arrival."""
        assert self.room is not None
        free_paths = np.subtract.outer(-first_m, -time_s * self.speed_m_s, dtype=np.float32)
        free_paths *= np.float32(1 / self.room.free_path_m)
        return np.sqrt(np.clip(free_paths, 0, 1)) * tail_gain[:, None].astype(np.float32)
