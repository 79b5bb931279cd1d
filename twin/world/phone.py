"""What a walker's microphone records."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft

from twin.acoustics.baseband import HOP, Baseband, add_sweeps, sweep_table
from twin.acoustics.propagation import Echoes, Propagation
from twin.acoustics.sweeps import check_rate
from twin.audio import FULL_SCALE, Audio, spool
from twin.errors import InputError
from twin.progress import steps
from twin.seeds import stream
from twin.world.anchors import Speaker
from twin.world.doors import Process
from twin.world.walkers import Walker
from twin.world.world import World

MAX_SAMPLES = 2_000_000_000  # what a WAV file holds
_HOPS = 32  # rendered at once
_LONGEST_S = 1.5  # of a path or a tail
_TAIL_DB = 50.0
_CLEAR_DB = 3.0
_SAME_PLACE_M = 0.005  # the diffuse field is new after about a quarter of a wavelength


class _Heard(NamedTuple):
    """The truth about some sweeps."""

    time_s: np.ndarray
    anchor: np.ndarray
    true_range_m: np.ndarray
    rate_m_s: np.ndarray
    loss_db: np.ndarray


class _Channel:
    """From one speaker to one phone."""

    def __init__(self, world: World, phone: Phone, speaker: Speaker) -> None:
        anchor, baseband, self._sound = speaker.anchor, phone.baseband, world.reality.sound
        self._world, self._phone, self.speaker = world, phone, speaker
        self._propagation = Propagation(
            world.floor,
            world.site.air,
            anchor.position,
            baseband.frequencies_hz,
            self._sound,
            anchor.beam_deg if anchor.aim else None,
        )
        self._table, self.batch = sweep_table(anchor.sweep, baseband), self._propagation.batch
        self._shadows, self._speckle = (
            world.stream(name, phone.walker.walk.id, anchor.id) for name in ("shadows", "tail")
        )
        self._place_m, self._field = np.full(3, np.inf), np.empty(0, np.complex64)
        self._tail_count = 0
        if self._sound.diffuse and self._propagation.room is not None:
            tail_s = min(self._propagation.rt60_s.max() * _TAIL_DB / 60 + 0.03, _LONGEST_S)
            self._tail_count = math.ceil(tail_s * baseband.rate_hz)
            size = fft.next_fast_len(self._tail_count + len(self._table.phase))
            self._envelope = self._propagation.tail_envelope(baseband.rate_hz, self._tail_count) / np.float32(
                2**0.5
            )
            self._filters = (
                baseband.spectrum(anchor.sweep, size) * baseband.weights(baseband.bin_hz(size))
            ).astype(np.complex64)

    def render(self, played_s: np.ndarray, out: np.ndarray, out_start: int) -> _Heard:
        """Add sweeps to `out`, whose first column is baseband sample `out_start`."""
        world, phone, anchor, speed_m_s = (
            self._world,
            self._phone,
            self.speaker.anchor,
            self._propagation.speed_m_s,
        )
        half_s, walker = anchor.sweep.duration_s / 2, phone.walker
        flight_s = np.linalg.norm(walker.position_m(played_s) - anchor.position, axis=1) / speed_m_s
        middle_s = played_s + flight_s + half_s
        before_m, place_m, after_m = walker.position_m(middle_s + np.array([[-half_s], [0], [half_s]]))
        velocity_m_s = (after_m - before_m) / (2 * half_s)
        echoes = self._propagation.trace(
            place_m,
            self.speaker.axis_at(played_s),
            world.doors_open(middle_s),
            world.others_m(walker, middle_s),
        )
        paths, sweep, direct = echoes.paths, echoes.paths.receiver, echoes.paths.direct
        shadow = np.where(
            self._shadows.random(len(played_s)) < self._sound.shadows.share,
            10 ** (-self._sound.shadows.loss_db / 20),
            1,
        )
        echoes.amplitude[direct] *= shadow[sweep[direct], None]

        def arrival_s(length_m: np.ndarray, rate_m_s: np.ndarray, of: np.ndarray | slice) -> np.ndarray:
            """A path's length changes at a steady rate while the sweep is on its way."""
            return played_s[of] + (length_m + rate_m_s * (played_s - middle_s)[of]) / (speed_m_s - rate_m_s)

        def sample(time_s: np.ndarray) -> np.ndarray:
            return phone.stamp_s(time_s) * phone.baseband.rate_hz - out_start

        rate_m_s = -np.einsum("pi,pi->p", paths.arrival, velocity_m_s[sweep])
        stretch = (1 - rate_m_s / speed_m_s) / phone.pace - 1
        add_sweeps(
            out, self._table, sample(arrival_s(paths.length_m, rate_m_s, sweep)), stretch, echoes.amplitude
        )
        if self._tail_count:
            self._add_tails(out, sample(played_s), place_m, echoes)

        range_m = np.linalg.norm(place_m - anchor.position, axis=1)
        rate_m_s = np.sum((place_m - anchor.position) * velocity_m_s, axis=1) / np.maximum(range_m, 1e-9)
        gain = np.bincount(sweep[direct], paths.gain[direct].mean(axis=1), len(played_s)) * shadow
        time_s = phone.stamp_s(arrival_s(range_m, rate_m_s, slice(None)))
        return _Heard(
            time_s,
            np.full(len(time_s), anchor.id, object),
            range_m,
            rate_m_s,
            -20 * np.log10(np.maximum(gain, 1e-9)),
        )

    def _add_tails(self, out: np.ndarray, start: np.ndarray, place_m: np.ndarray, echoes: Echoes) -> None:
        """A phone that stands still hears the same tail each time."""
        baseband, count, size = self._phone.baseband, self._tail_count, self._filters.shape[1]
        fields = np.empty((len(start), count), np.complex64)
        for row, here_m in enumerate(place_m):
            if math.dist(here_m, self._place_m) > _SAME_PLACE_M:
                self._place_m, self._field = (
                    here_m,
                    self._speckle.standard_normal(2 * count, np.float32).view(np.complex64),
                )
            fields[row] = self._field
        fields *= self._propagation.tail_onset(
            echoes.first_m, echoes.tail_gain, np.arange(count) / baseband.rate_hz
        )
        spectra = sum(
            fft.fft(fields * level, size) * band
            for level, band in zip(self._envelope, self._filters, strict=True)
        )
        tails = fft.ifft(spectra, overwrite_x=True)
        tails *= np.exp(-2j * np.pi * self._table.carrier * start).astype(np.complex64)[:, None]
        for first, tail in zip(np.maximum(np.rint(start), 0).astype(int), tails, strict=True):
            out[0, first : first + size] += tail.real
            out[1, first : first + size] += tail.imag


class Phone:
    """Dropouts are events. The sound is rendered after the walk, a few seconds at a time."""

    def __init__(self, world: World, walker: Walker, speakers: list[Speaker]) -> None:
        self.walker, self._world, self._microphone = walker, world, walker.walk.microphone
        check_rate(world.site.anchors, self._microphone.rate_hz, f"walker '{walker.walk.id}'")
        ppm = self._microphone.clock_ppm
        self.pace = 1 + 1e-6 * (
            stream(world.seed, "audio clock", walker.walk.id).uniform(-50, 50) if ppm is None else ppm
        )
        self.baseband = Baseband([speaker.anchor.sweep for speaker in speakers], self._microphone.rate_hz)
        self._channels = [_Channel(world, self, speaker) for speaker in speakers]
        self._dropouts_s: list[tuple[float, float]] = []
        self._heard: list[_Heard] = []
        if self._microphone.dropouts_per_minute:
            world.env.process(self._drop_out())

    def stamp_s(self, time_s: np.ndarray) -> np.ndarray:
        """Where in the recording a sound falls that reaches the microphone at `time_s`."""
        return time_s * self.pace + self._microphone.latency_s

    def _drop_out(self) -> Process:
        env, rng = self._world.env, self._world.stream("dropouts", self.walker.walk.id)
        while True:
            yield env.timeout(rng.exponential(60 / self._microphone.dropouts_per_minute))
            self._dropouts_s.append((env.now, env.now + rng.exponential(self._microphone.dropout_s)))

    def record(self) -> tuple[Audio, pd.DataFrame]:
        """The audio, and the truth about each sweep."""
        rate_hz = self._microphone.rate_hz
        length = round(self._world.env.now * self.pace * rate_hz)
        if length > MAX_SAMPLES:
            raise InputError(
                f"the run is over the limit of {MAX_SAMPLES / rate_hz / 3600:.1f} hours of audio"
            )
        audio = spool(self._digitise(self._pressure(length)), rate_hz)
        if not self._heard:
            raise InputError("the run is too short for any anchor to play")
        sweeps = pd.DataFrame(
            dict(zip(_Heard._fields, map(np.concatenate, zip(*self._heard, strict=True)), strict=True))
        )
        sweeps["los"] = sweeps["loss_db"] < _CLEAR_DB
        return audio, sweeps.sort_values("time_s", ignore_index=True)

    def _pressure(self, length: int) -> Iterator[np.ndarray]:
        """Blocks of the sweeps as the microphone passes them, in steps of a 16-bit converter."""
        baseband, microphone, sound = self.baseband, self._microphone, self._world.reality.sound
        response = FULL_SCALE * 10 ** ((sound.level_db - microphone.clip_db) / 20)
        response /= np.sqrt(1 + (baseband.filter_hz / (microphone.cutoff_hz or np.inf)) ** 8)
        chunk, edge = _HOPS * baseband.hop, baseband.edge
        longest_s = max(channel.speaker.anchor.sweep.duration_s for channel in self._channels)
        out = np.zeros(
            (2, chunk + 4 * edge + math.ceil((_LONGEST_S + 0.5 + 1.2 * longest_s) * baseband.rate_hz)),
            np.float32,
        )
        played_s = [np.array(channel.speaker.played_s) for channel in self._channels]
        chunks = math.ceil(length / (_HOPS * HOP))
        # A sweep belongs to the first chunk that it can reach into.
        ends_s = (np.arange(1, chunks + 1) * chunk + 2 * edge) / baseband.rate_hz
        ends = [np.r_[0, np.searchsorted(self.stamp_s(each), ends_s)] for each in played_s]
        for index in steps(range(chunks), "Rendering audio"):
            for channel, times_s, end in zip(self._channels, played_s, ends, strict=True):
                for first in range(end[index], end[index + 1], channel.batch):
                    some_s = times_s[first : min(first + channel.batch, end[index + 1])]
                    self._heard.append(channel.render(some_s, out, index * chunk - edge))
            left = length - index * _HOPS * HOP
            used = min(chunk, math.ceil(left / HOP) * baseband.hop) + 2 * edge
            yield baseband.to_audio(out[0, :used] + 1j * out[1, :used], response)[:left]
            out[:, :-chunk], out[:, -chunk:] = out[:, chunk:], 0

    def _digitise(self, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        microphone, rng = self._microphone, self._world.stream("microphone noise", self.walker.walk.id)
        noise = np.float32(FULL_SCALE * 10 ** ((microphone.noise_db - microphone.clip_db) / 20) / 2**0.5)
        dropouts = np.rint(np.reshape(self._dropouts_s, (-1, 2)) * microphone.rate_hz).astype(np.int64)
        for block in blocks:
            block += noise * rng.standard_normal(len(block), np.float32)
            for first, end in dropouts[(dropouts[:, 0] < len(block)) & (dropouts[:, 1] > 0)]:
                block[max(first, 0) : end] = 0
            dropouts -= len(block)
            yield np.clip(np.rint(block, out=block), -FULL_SCALE, FULL_SCALE - 1, out=block).astype(np.int16)
