"""Room impulse responses over the whole spectrum."""

import functools
import math
from collections.abc import Iterator, Sequence

import numpy as np
import shapely
from scipy import fft

from twin.acoustics.air import DB_PER_NEPER, absorption_db_m
from twin.acoustics.baseband import band_weights
from twin.acoustics.propagation import Acoustics, Echoes, Propagation
from twin.acoustics.pulses import TAPS, add_box, add_paths, pulse_table
from twin.errors import InputError
from twin.site import Air, Anchor, Floor

MAX_DURATION_S = 20.0
MAX_SAMPLES = 250_000_000
BANDS_HZ = np.array([125.0, 250, 500, 1000, 2000, 4000, 8000, 12000, 16000, 19000, 22000])
_LATTICE_ORDER = 8  # below it, tracing costs as little
_TAIL_DB = 70.0
_RING_S = 0.02  # of the filters between bands
_AIR_HOP_S = 0.005


class Renderer:
    """Paths and the tail are laid down band by band, and the bands are joined. Then air dulls the late part."""

    def __init__(
        self,
        floor: Floor,
        air: Air,
        speaker: Anchor,
        acoustics: Acoustics,
        rate_hz: int,
    ) -> None:
        source_m, axis, beam_deg = speaker.position, speaker.axis, speaker.beam_deg if speaker.aim else None
        self._air, self._axis, self._rate_hz = air if acoustics.air_absorption else None, axis, rate_hz
        self.propagation = Propagation(floor, air, source_m, BANDS_HZ, acoustics, beam_deg)
        absorption = self.propagation.medium.absorption
        flat = absorption is not None and not acoustics.diffuse and axis is None and self._is_one_bare_room()
        airless = acoustics.model_copy(update={"absorption": absorption, "air_absorption": False})
        self._airless = Propagation(
            floor, air, source_m, BANDS_HZ[-1:] if flat else BANDS_HZ, airless, beam_deg
        )
        self._samples_per_m = rate_hz / self._airless.speed_m_s
        self._has_tail = acoustics.diffuse and self._airless.room is not None

    def _is_one_bare_room(self) -> bool:
        """Then no path passes through or round anything, which would colour it."""
        floor, room = self.propagation.floor, self.propagation.room
        if room is None or floor.obstacles or floor.openings or any(wall.height_m for wall in floor.walls):
            return False
        drawn_m = sum(shapely.LineString(wall.points).length for wall in floor.walls)
        simple = (
            abs(drawn_m - room.outline.length)
            <= 8.001 * max(wall.thickness_m + 0.002 for wall in floor.walls)
            if floor.walls
            else False
        )
        convex = room.outline.area > (1 - 1e-9) * room.outline.convex_hull.area
        acoustics = self.propagation.acoustics
        return simple and (convex or not (acoustics.diffraction or acoustics.transmission))

    def trace(self, receivers_m: np.ndarray, propagation: Propagation) -> Iterator[Echoes]:
        for first in range(0, len(receivers_m), propagation.batch):
            yield propagation.trace(receivers_m[first : first + propagation.batch], self._axis)

    def render(
        self, receivers_m: np.ndarray, duration_s: float | None, rng: np.random.Generator
    ) -> np.ndarray:
        """[receiver, sample]"""
        box_m = self._box_m(receivers_m)
        if box_m is not None:
            longest_m = (self._airless.acoustics.order + 1) * np.ptp(box_m, axis=0).max() + 1
            echoes = []
        else:
            # Only what the pulses need is kept, since a high order gives many paths.
            echoes = [
                (e.paths.offsets, e.paths.length_m, e.amplitude.astype(np.float32), e.first_m, e.tail_gain)
                for e in self.trace(receivers_m, self._airless)
            ]
            longest_m = max(each[1].max(initial=0) for each in echoes)
        count = self._count(longest_m, duration_s, len(receivers_m))
        out = np.zeros((len(receivers_m), count), np.float32)
        trains = (
            self._traced(echoes, count, rng) if box_m is None else self._lattice(box_m, receivers_m, count)
        )
        for row, bands in zip(out, trains, strict=True):
            row[:] = self._through_air(self._join(bands)[TAPS // 2 :][:count])
        return out

    def _count(self, longest_m: float, duration_s: float | None, receivers: int) -> int:
        if duration_s is None:
            tail_s = self._has_tail * self.propagation.rt60_s.max() * _TAIL_DB / 60
            duration_s = min(
                max(longest_m / self._airless.speed_m_s, tail_s) + TAPS / self._rate_hz, MAX_DURATION_S
            )
        count = math.ceil(duration_s * self._rate_hz)
        if count * receivers > MAX_SAMPLES:
            raise InputError(
                f"{receivers:,} responses of {duration_s:.2f} s are over the limit of {MAX_SAMPLES:,} samples"
            )
        return count

    def _blank(self, count: int) -> np.ndarray:
        bands = len(self._airless.frequencies_hz)
        size = count + 2 * TAPS
        return np.zeros(
            (bands, fft.next_fast_len(size + int(_RING_S * self._rate_hz), True) if bands > 1 else size),
            np.float32,
        )

    def _traced(
        self, echoes: Sequence[tuple[np.ndarray, ...]], count: int, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        tail = self._airless.tail_envelope(self._rate_hz, count) if self._has_tail else None
        for offsets, length_m, amplitude, first_m, tail_gain in echoes:
            delay = length_m * self._samples_per_m
            for r in range(len(first_m)):
                bands, rows = self._blank(count), slice(offsets[r], offsets[r + 1])
                add_paths(bands, pulse_table(), delay[rows], amplitude[rows])
                if tail is not None:
                    onset = self._airless.tail_onset(
                        first_m[r : r + 1], tail_gain[r : r + 1], np.arange(count) / self._rate_hz
                    )
                    bands[:, TAPS // 2 :][:, :count] += tail * (
                        onset * rng.standard_normal(count, np.float32)
                    )
                yield bands

    def _box_m(self, receivers_m: np.ndarray) -> np.ndarray | None:
        """The low and high corners of the room, if the lattice of a box gives this response."""
        floor, room, acoustics = self._airless.floor, self._airless.room, self._airless.acoustics
        plain = acoustics.engine == "indoortwin" and not acoustics.diffuse and self._axis is None
        if not (plain and acoustics.order >= _LATTICE_ORDER and room and self._is_one_bare_room()):
            return None
        alike = acoustics.absorption is not None or len({wall.material for wall in floor.walls}) == 1
        square = room.outline.area > (1 - 1e-9) * room.outline.envelope.area
        box_m = np.column_stack(
            [np.reshape(room.outline.bounds, (2, 2)), floor.elevation_m + np.array([0, floor.height_m])]
        )
        points_m = np.vstack([receivers_m, self._airless.source_m])
        return box_m if alike and square and ((box_m[0] < points_m) & (points_m < box_m[1])).all() else None

    def _lattice(self, box_m: np.ndarray, receivers_m: np.ndarray, count: int) -> Iterator[np.ndarray]:
        floor, medium, order = self._airless.floor, self._airless.medium, self._airless.acoustics.order
        wall_gain = medium.reflected(floor.walls[0].material)[:, None] ** np.arange(order + 1)
        storey_gain = medium.across_storeys(floor, np.arange(-order, order + 1)).T.copy()
        for receiver_m in receivers_m:
            bands = self._blank(count)
            size_m, from_m, to_m = (box_m[1], self._airless.source_m, receiver_m) - box_m[0]
            add_box(bands, pulse_table(), size_m, from_m, to_m, wall_gain, storey_gain, self._samples_per_m)
            yield bands

    def _join(self, bands: np.ndarray) -> np.ndarray:
        if len(bands) == 1:
            return bands[0]
        weights = _weights(bands.shape[1], self._rate_hz)
        return fft.irfft(
            np.einsum("bf,bf->f", fft.rfft(bands).view(np.float32), weights).view(np.complex64),
            bands.shape[1],
        )

    def _through_air(self, samples: np.ndarray) -> np.ndarray:
        """Air's loss depends on time and frequency alone, so it is one gain on a short-time spectrum."""
        if self._air is None:
            return samples
        hop = 1 << round(math.log2(_AIR_HOP_S * self._rate_hz))
        hops = -(-len(samples) // hop)
        padded = np.zeros((hops + 2, hop), np.float32)
        padded.ravel()[hop : hop + len(samples)] = samples
        window = np.sin(np.pi * np.arange(2 * hop, dtype=np.float32) / (2 * hop)) ** 2
        spectra = fft.rfft(np.hstack([padded[:-1], padded[1:]]) * window)
        nepers = (
            absorption_db_m(self._air, fft.rfftfreq(2 * hop, 1 / self._rate_hz))
            / DB_PER_NEPER
            * hop
            / self._samples_per_m
        )
        losses = np.multiply.outer(np.arange(hops + 1), -nepers, dtype=np.float32)
        spectra *= np.exp(np.maximum(losses, -25))  # any lower, and denormal numbers would slow the transform
        pieces = fft.irfft(spectra)
        return (pieces[:-1, hop:] + pieces[1:, :hop]).ravel()[: len(samples)]


@functools.lru_cache(maxsize=2)
def _weights(size: int, rate_hz: int) -> np.ndarray:
    """[band, real and imaginary part of each bin]"""
    return band_weights(BANDS_HZ, fft.rfftfreq(size, 1 / rate_hz)).repeat(2, axis=1)
