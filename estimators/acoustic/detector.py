"""Matched filters at complex baseband, and the peaks of their envelopes. It knows nothing of frames."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from twin.acoustics.sweeps import band_hz, sweep_waveform
from twin.audio import Audio
from twin.jit import fast_kernel, inlined
from twin.site import Sweep

TIME, SWEEP, POWER, FLOOR, STD, LAG = range(6)  # the columns of a table of peaks
COLUMNS = LAG + 1
# Lengths are in cells: one over the bandwidth, which is 0.29 ms or 10 cm for the default sweep.
_HISTORY_CELLS = 56  # before a peak, from which its floor is taken
_GUARD_CELLS = 2.5
_SIDELOBE_CELLS = 4
_SPREAD_CELLS = 10  # of the filter, beyond the sweep's own length
# This far from a lone path's peak, its amplitude is three quarters, a half and a quarter.
_SHOULDER_CELLS, _HALF_CELLS, _QUARTER_CELLS = 0.66, 1.0, 1.358
_LEAST_LAG_CELLS = 0.08
_RMS_BANDWIDTH = 0.141  # of a Hann window, as a share of its width
_OVERSAMPLING = 2.3
_LEAST_SNR = 4.0
_FIRST_SIDELOBE, _SECOND_SIDELOBE = 10 ** (-28 / 10), 10 ** (-35 / 10)  # with room for overlap and Doppler
_DYNAMIC_RANGE = 1e-6  # below the highest peak
_UNDER_ALL_SOUND = 1e-9  # of the power in all bands: what a codec leaves of an emptied band lies lower


class MatchedFilter(NamedTuple):
    bins: slice  # of a block's spectrum
    gain: np.ndarray
    size: int  # of the envelope


@functools.lru_cache(maxsize=64)
def matched_filter(sweep: Sweep, rate_hz: int, block: int) -> MatchedFilter:
    """It gives a lone path a Hann spectrum, whatever the taper, so that sidelobes are 31 dB down."""
    low, high = (edge_hz * block / rate_hz for edge_hz in band_hz(sweep))
    bins = slice(math.ceil(low), math.floor(high) + 1)
    spectrum = fft.rfft(sweep_waveform(sweep, rate_hz), block)[bins]
    wanted = np.sin(np.pi * (np.arange(bins.start, bins.stop) - low) / (high - low)) ** 2
    power = abs(spectrum) ** 2
    gain = wanted * spectrum.conj() / (power + 0.02 * np.median(power))
    size = fft.next_fast_len(16 * math.ceil(_OVERSAMPLING * len(gain) / 16), real=True)
    return MatchedFilter(bins, (gain * size / (gain * spectrum).real.sum()).astype(np.complex64), size)


def response(
    audio: Audio, sweep: Sweep, from_s: float, span_s: float, channel: int = 0, whiten: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the matched filter's envelope on that fine grid. `whiten` applies the phase transform."""
    first = max(math.floor((from_s - audio.start_s) * audio.rate_hz), 0)
    count = math.ceil((span_s + sweep.duration_s) * audio.rate_hz)
    block = fft.next_fast_len(2 * count, real=True)
    matched = matched_filter(sweep, audio.rate_hz, block)
    cross = fft.rfft(audio.read(first, count)[:, channel], block)[matched.bins] * matched.gain
    size = 4 * matched.size
    envelope = 4 * abs(fft.ifft(cross / np.maximum(abs(cross), 1e-30) if whiten else cross, size))
    steps = np.arange(int(span_s * audio.rate_hz * size / block))
    return audio.start_s + (first + steps * block / size) / audio.rate_hz, envelope[steps]


@inlined
def _edge(root: np.ndarray, peak: int, step: int, level: float, reach: int) -> float:
    """Where the envelope sinks to `level` on one side of a peak, or NaN if it turns to another peak first."""
    for i in range(peak + step, peak + step * reach, step):
        if root[i] <= level:
            return i - step * (level - root[i]) / max(root[i - step] - root[i], 1e-30)
        if root[i] > root[i - step]:
            break
    return np.nan


@inlined
def _lag(root: np.ndarray, peak: int, at: float, top: float, snr: float, cell: float) -> float:
    """How far a peak lies behind the lone path that its rising edge suggests. Later paths disturb that edge least."""
    share, reach = min(max(3 / math.sqrt(snr), 0.25), 0.5), int(_SIDELOBE_CELLS * cell)
    rise = (at - _edge(root, peak, -1, top * math.sqrt(share), reach)) / cell
    lone = _HALF_CELLS + (_QUARTER_CELLS - _HALF_CELLS) * math.log2(0.5 / share)
    lag, chance = rise - lone, _LEAST_LAG_CELLS**2 + 9 / snr
    if not lag > math.sqrt(chance):
        return 0.0
    # A peak that is wide but of the usual shape is one path, in a band that a filter has narrowed.
    fall = (_edge(root, peak, 1, top * math.sqrt(share), reach) - at) / cell
    shoulder = (at - _edge(root, peak, -1, top * math.sqrt(0.75), reach)) / cell
    if abs(fall / rise - 1) < 0.05 and abs(shoulder / rise - _SHOULDER_CELLS / lone) < 0.04:
        return 0.0
    return cell * (lag - chance / lag)


@fast_kernel
def _find_peaks(
    envelopes: np.ndarray, least: np.ndarray, first: float, end: float, cell: float
) -> np.ndarray:
    """Rows of peaks, with the block in place of SWEEP. Times are in samples of that block."""
    size = envelopes.shape[1]
    power, root, summed = np.empty(size, np.float32), np.empty(size, np.float32), np.zeros(size + 1)
    history, guard, near = int(_HISTORY_CELLS * cell), int(_GUARD_CELLS * cell), int(_SIDELOBE_CELLS * cell)
    close = math.ceil(2.4 * cell)
    peaks, count = np.empty((len(envelopes) * (size // 2), COLUMNS)), 0
    for block in range(len(envelopes)):
        for i in range(size):
            power[i] = envelopes[block, i].real ** 2 + envelopes[block, i].imag ** 2
            root[i] = np.sqrt(np.sqrt(power[i]))  # a mean of roots is little moved by a few strong paths
        highest = np.float32(1e-24)
        for i in range(size):
            summed[i + 1], highest = summed[i] + root[i], max(highest, power[i])
        scale = 1 / (math.gamma(1.25) * (history - guard))
        for i in range(int(first) - 1, int(end) + 2):
            level = (summed[i - guard] - summed[i - history]) * scale
            floor = max(level**4, highest * _DYNAMIC_RANGE, least[block])
            if power[i] <= _LEAST_SNR * floor or power[i] <= power[i - 1] or power[i] < power[i + 1]:
                continue
            floor = max(floor, power[i - 2 * near : i].min())  # a click comes out as a long, smooth swell
            if power[i] <= _LEAST_SNR * floor:
                continue
            beside, beyond = power[i - close : i + close + 1].max(), power[i - near : i + near + 1].max()
            if power[i] < max(_FIRST_SIDELOBE * beside, _SECOND_SIDELOBE * beyond):
                continue
            # The top of a Hann window's transform is nearly a parabola in the fourth root of the power.
            slope, bend = (root[i + 1] - root[i - 1]) / 2, 2 * root[i] - root[i - 1] - root[i + 1]
            shift = slope / max(bend, 1e-30)
            top = root[i] + slope * shift / 2
            if not first <= i + shift < end:
                continue
            rise, half = i, top**2 / 2
            while rise > i - near and root[rise] ** 2 > half:
                rise -= 1
            below, above = root[rise] ** 2, root[rise + 1] ** 2
            edge = rise + min(max((half - below) / max(above - below, 1e-30), 0.0), 1.0)
            # A later path that overlaps pulls the top more than the rising edge.
            skew = min(abs(i + shift - edge - _HALF_CELLS * cell), cell)
            noise = cell**2 * floor / (8 * (math.pi * _RMS_BANDWIDTH) ** 2 * top**4)
            peaks[count, TIME], peaks[count, SWEEP], peaks[count, POWER] = i + shift, block, top**4
            peaks[count, FLOOR], peaks[count, STD] = floor, math.sqrt(max(noise, skew**2 - 2 * noise))
            peaks[count, LAG] = _lag(root, i, i + shift, top, top**4 / floor, cell)
            count += 1
    return peaks[:count]


class Detector:
    """Works in fixed blocks, so that how the samples are handed over changes nothing."""

    def __init__(self, sweeps: Sequence[Sweep], rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._cells = [rate_hz / abs(sweep.end_hz - sweep.start_hz) for sweep in sweeps]
        self._before = math.ceil((_HISTORY_CELLS + _SPREAD_CELLS) * max(self._cells))
        after = math.ceil(
            max(sweep.duration_s for sweep in sweeps) * rate_hz + _SPREAD_CELLS * max(self._cells)
        )
        self._block = 1 << math.ceil(math.log2(2 * (self._before + after)))
        self.hop = self._block - self._before - after
        self._filters = [matched_filter(sweep, rate_hz, self._block) for sweep in sweeps]
        self.done = -math.ceil(max(self._cells))  # every peak that starts before this sample is known
        self._waiting = np.zeros(self._before - self.done, np.float32)

    def push(self, samples: np.ndarray) -> np.ndarray:
        """The new peaks in time order, with times in seconds from the first sample."""
        self._waiting = np.concatenate([self._waiting, samples], dtype=np.float32)
        count = (len(self._waiting) - self._block) // self.hop + 1
        if count < 1:
            return np.empty((0, COLUMNS))
        blocks = np.ndarray((count, self._block), np.float32, self._waiting, strides=(4 * self.hop, 4))
        spectra, tables = fft.rfft(blocks), []
        least = np.einsum("bs,bs->b", blocks, blocks) * (_UNDER_ALL_SOUND / self._block)
        for index, (matched, cell) in enumerate(zip(self._filters, self._cells, strict=True)):
            # scipy rounds this one by the size of the batch, and then a replay would differ from the live run.
            envelopes = np.fft.ifft(spectra[:, matched.bins] * matched.gain, matched.size)
            scale = matched.size / self._block
            peaks = _find_peaks(
                envelopes, least, self._before * scale, (self._before + self.hop) * scale, cell * scale
            )
            block_start = peaks[:, SWEEP] * self.hop + (self.done - self._before)
            peaks[:, TIME] = (peaks[:, TIME] / scale + block_start) / self._rate_hz
            peaks[:, STD:] /= scale * self._rate_hz
            peaks[:, SWEEP] = index
            tables.append(peaks)
        self._waiting, self.done = self._waiting[count * self.hop :], self.done + count * self.hop
        peaks = np.concatenate(tables)
        return peaks[peaks[:, TIME].argsort(kind="stable")]

    def flush(self) -> np.ndarray:
        return self.push(np.zeros(self._block, np.float32))
