"""Paths as band-limited pulses in a sampled response."""

import functools
import math

import numpy as np

from twin.jit import fast_kernel, inlined

TAPS = 64  # flat to 0.01 dB up to 93% of half the sample rate
NEAREST_M = 0.05  # a speaker is not a point
_PHASES = 256


@functools.cache
def pulse_table() -> np.ndarray:
    """A windowed sinc for each fraction of a sample, end to end. Each is centred on tap TAPS / 2."""
    offsets = np.arange(TAPS) - TAPS // 2 - np.arange(_PHASES)[:, None] / _PHASES
    window = np.i0(6 * np.sqrt(np.maximum(1 - (offsets / (TAPS / 2 + 1)) ** 2, 0))) / np.i0(6)
    return (np.sinc(offsets) * window).astype(np.float32).ravel()


@inlined
def _add_pulse(out: np.ndarray, row: int, table: np.ndarray, place: int, amplitude: float) -> None:
    """`place` counts phases. Unsigned indices let the loop vectorise."""
    first, phase, level = (
        np.uint64(place // _PHASES),
        np.uint64(place % _PHASES * TAPS),
        np.float32(amplitude),
    )
    for tap in range(np.uint64(TAPS)):
        out[row, first + tap] += level * table[phase + tap]


@fast_kernel
def add_paths(out: np.ndarray, table: np.ndarray, delay: np.ndarray, amplitude: np.ndarray) -> None:
    """`out` is [band, sample], with time zero at column TAPS / 2. Delays are in samples."""
    for p in range(len(delay)):
        if delay[p] + TAPS + 1 < out.shape[1]:
            for band in range(len(out)):
                _add_pulse(out, band, table, int(delay[p] * _PHASES + 0.5), amplitude[p, band])


@inlined
def _mirrored(index: int, size_m: float, source_m: float) -> float:
    return index * size_m + (size_m - source_m if index % 2 else source_m)


@fast_kernel
def add_box(
    out: np.ndarray,
    table: np.ndarray,
    size_m: np.ndarray,
    source_m: np.ndarray,
    receiver_m: np.ndarray,
    wall_gain: np.ndarray,
    storey_gain: np.ndarray,
    samples_per_m: float,
) -> None:
    """As `add_paths`, for every image in a bare box. They form a lattice, so nothing needs tracing.

    `wall_gain` is [band, reflections], and `storey_gain` is [band, order + storeys above the floor].
    """
    order = wall_gain.shape[1] - 1
    rises_m2, length_m = np.empty(2 * order + 1), np.empty(2 * order + 1)
    for k in range(-order, order + 1):
        rises_m2[order + k] = (_mirrored(k, size_m[2], source_m[2]) - receiver_m[2]) ** 2
    longest_m = (out.shape[1] - TAPS - 1) / samples_per_m
    for i in range(-order, order + 1):
        for j in range(abs(i) - order, order - abs(i) + 1):
            plan_m2 = (_mirrored(i, size_m[0], source_m[0]) - receiver_m[0]) ** 2
            plan_m2 += (_mirrored(j, size_m[1], source_m[1]) - receiver_m[1]) ** 2
            walls = abs(i) + abs(j)
            for k in range(walls, 2 * order + 1 - walls):
                length_m[k] = math.sqrt(plan_m2 + rises_m2[k])
            for band in range(len(out)):
                for k in range(walls, 2 * order + 1 - walls):
                    if length_m[k] < longest_m:
                        amplitude = (
                            wall_gain[band, walls] * storey_gain[band, k] / max(length_m[k], NEAREST_M)
                        )
                        _add_pulse(
                            out, band, table, int(length_m[k] * samples_per_m * _PHASES + 0.5), amplitude
                        )
