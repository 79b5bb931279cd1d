"""Sweeps through moving paths, rendered at complex baseband, and raised from there to audio."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from twin.acoustics.sweeps import analytic_sweep, band_hz, doppler_s, envelope
from twin.jit import fast_kernel, inlined
from twin.site import Sweep

_BLOCK = 16384
_EDGE = _BLOCK // 32  # of a block, lost at each end to the interpolating filter
HOP = _BLOCK - 2 * _EDGE
_GUARD_HZ = 700.0  # each side: a sweep's skirts, Doppler, and the filter's slope
_LEAD = 2  # samples before a sweep's table begins
# cos(2πx) and sin(2πx)/x in powers of x², good to 1e-4 for |x| up to 1/2.
_COSINE = (0.999959, -19.730941, 64.671404, -82.390524, 45.620407)
_SINE = (6.283054, -41.331121, 81.365468, -74.470789, 32.768526)


def _span_hz(sweeps: Iterable[Sweep]) -> tuple[float, float]:
    edges_hz = [edge_hz for sweep in sweeps for edge_hz in band_hz(sweep)]
    return min(edges_hz), max(edges_hz)


class Baseband:
    """One band that holds all the sweeps, sampled at a whole fraction of the audio's rate."""

    def __init__(self, sweeps: Sequence[Sweep], audio_rate_hz: int) -> None:
        low_hz, high_hz = _span_hz(sweeps)
        self.step = min(2 ** max(int(math.log2(audio_rate_hz / (high_hz - low_hz + 2 * _GUARD_HZ))), 0), 16)
        self.audio_rate_hz, self.rate_hz = audio_rate_hz, audio_rate_hz / self.step
        # A whole number of cycles fits a block's edge, so that no block needs a phase of its own.
        self._centre = 32 * round((low_hz + high_hz) / 2 / audio_rate_hz * _BLOCK / 32)
        self.centre_hz = self._centre * audio_rate_hz / _BLOCK
        # Levels are worked out at these, and interpolated between them.
        self.frequencies_hz = np.geomspace(low_hz, high_hz, 2 + int(2 * math.log2(high_hz / low_hz)))
        self.edge, self.hop = _EDGE // self.step, HOP // self.step

    def bin_hz(self, size: int) -> np.ndarray:
        return self.centre_hz + fft.fftfreq(size, 1 / self.rate_hz)

    def weights(self, frequency_hz: np.ndarray) -> np.ndarray:
        return band_weights(self.frequencies_hz, frequency_hz)

    def spectrum(self, sweep: Sweep, size: int) -> np.ndarray:
        time_s = np.arange(size) / self.rate_hz
        return fft.fft(analytic_sweep(sweep, time_s) * np.exp(-2j * np.pi * self.centre_hz * time_s))

    @property
    def filter_hz(self) -> np.ndarray:
        return self.bin_hz(_BLOCK // self.step)

    def to_audio(self, samples: np.ndarray, response: np.ndarray) -> np.ndarray:
        """`samples` is whole hops with an edge before and after. `response` is the gain at `filter_hz`."""
        size = _BLOCK // self.step
        bins = self._centre + np.rint(fft.fftfreq(size, 1 / size)).astype(int)
        room_hz = self.rate_hz / 2 - abs(self.filter_hz - self.centre_hz)
        room_hz = np.minimum.reduce([room_hz, self.filter_hz, self.audio_rate_hz / 2 - self.filter_hz])
        gain = response * np.sin(np.pi / 2 * np.clip(room_hz / 250, 0, 1)) ** 2 * self.step / 2
        blocks = np.lib.stride_tricks.sliding_window_view(samples, size)[:: self.hop]
        narrow = fft.fftshift(fft.fft(blocks) * gain.astype(np.float32), axes=1)
        first, end = max(bins.min(), 0), min(bins.max(), _BLOCK // 2) + 1
        wide = np.zeros((len(blocks), _BLOCK // 2 + 1), np.complex64)
        wide[:, first:end] = narrow[:, first - bins.min() : end - bins.min()]
        return fft.irfft(wide)[:, _EDGE:-_EDGE].ravel()


def band_weights(bands_hz: np.ndarray, frequency_hz: np.ndarray) -> np.ndarray:
    """[band, frequency]: linear interpolation between bands."""
    return np.array([np.interp(frequency_hz, bands_hz, row) for row in np.eye(len(bands_hz))], np.float32)


class SweepTable(NamedTuple):
    """A sweep at baseband, with the slopes that shift it by a part of a sample. Phases are in cycles."""

    phase: np.ndarray
    frequency: np.ndarray  # the true one, not the baseband one, in cycles a sample
    level: np.ndarray  # [band, sample]
    level_slope: np.ndarray
    growth: float  # of the frequency, in a sample
    carrier: float  # in cycles a sample


def sweep_table(sweep: Sweep, baseband: Baseband) -> SweepTable:
    rate_hz, scale_s = baseband.rate_hz, doppler_s(sweep)
    count = 16 * math.ceil((1.02 * sweep.duration_s * rate_hz + 2 * _LEAD) / 16)  # whole vectors
    time_s = (np.arange(count) - _LEAD) / rate_hz
    frequency_hz = sweep.start_hz * np.exp(time_s / scale_s)
    phase = scale_s * (frequency_hz - sweep.start_hz) - 0.25 - baseband.centre_hz * time_s
    level = envelope(sweep, time_s) * baseband.weights(frequency_hz)
    arrays = (phase % 1, frequency_hz / rate_hz, level, np.gradient(level, axis=1))
    cycles, frequency, levels, slopes = (np.ascontiguousarray(each, np.float32) for each in arrays)
    return SweepTable(
        cycles, frequency, levels, slopes, 1 / (scale_s * rate_hz), baseband.centre_hz / rate_hz
    )


@inlined
def _polynomial(terms: tuple[float, ...], y: np.float32) -> np.float32:
    f32 = np.float32
    return f32(terms[0]) + y * (f32(terms[1]) + y * (f32(terms[2]) + y * (f32(terms[3]) + y * f32(terms[4]))))


@fast_kernel
def add_sweeps(
    out: np.ndarray, table: SweepTable, start: np.ndarray, stretch: np.ndarray, amplitude: np.ndarray
) -> None:
    """Add a sweep for each path to `out`, [real and imaginary, sample].

    It begins at the fractional sample `start`, and its time runs fast by the share `stretch`.
    """
    f32, size = np.float32, len(table.phase)
    phase, frequency, level = table.phase, table.frequency, np.empty(size, np.float32)
    half_growth = f32(table.growth / 2)
    for p in range(len(start)):
        # Aligned at mid-sweep, so that the shift from the table stays small at both ends.
        whole = round(start[p] - stretch[p] * size / 2)
        if whole < _LEAD or whole - _LEAD + size > out.shape[1]:
            continue
        rate, shift = f32(stretch[p]), f32((whole - start[p]) * (1 + stretch[p]) - _LEAD * stretch[p])
        turned = f32((table.carrier * whole) % 1.0)
        level[:] = 0
        for band in range(amplitude.shape[1]):
            gain, levels, slopes = f32(amplitude[p, band]), table.level[band], table.level_slope[band]
            for n in range(size):
                level[n] += gain * (levels[n] + slopes[n] * (shift + rate * f32(np.int32(n))))
        real, imaginary = out[0, whole - _LEAD :], out[1, whole - _LEAD :]
        for n in range(size):
            lag = shift + rate * f32(np.int32(n))
            x = phase[n] - turned + frequency[n] * lag * (f32(1) + half_growth * lag)
            x -= np.rint(x)
            real[n] += level[n] * _polynomial(_COSINE, x * x)  # the library's own do not vectorise
            imaginary[n] += level[n] * x * _polynomial(_SINE, x * x)
