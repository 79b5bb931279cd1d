"""The exponential sweep that an anchor plays."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from twin.errors import InputError
from twin.site import Anchor, Sweep


def band_hz(sweep: Sweep) -> tuple[float, float]:
    return min(sweep.start_hz, sweep.end_hz), max(sweep.start_hz, sweep.end_hz)


def doppler_s(sweep: Sweep) -> float:
    """T/L. A matched filter reads the range at mid-sweep plus this times the range rate."""
    return sweep.duration_s / math.log(sweep.end_hz / sweep.start_hz)


def envelope(sweep: Sweep, time_s: np.ndarray) -> np.ndarray:
    """The Tukey window."""
    inside = np.minimum(time_s, sweep.duration_s - time_s) / max(sweep.taper * sweep.duration_s / 2, 1e-12)
    return np.sin(np.pi / 2 * np.clip(inside, 0, 1)) ** 2


def analytic_sweep(sweep: Sweep, time_s: ArrayLike) -> np.ndarray:
    """The complex signal whose real part is the sweep, at any times from its start. Zero outside it."""
    time_s = np.asarray(time_s, float)
    inside_s = np.clip(time_s, 0, sweep.duration_s)
    phase = 2 * np.pi * sweep.start_hz * doppler_s(sweep) * np.expm1(inside_s / doppler_s(sweep))
    return envelope(sweep, time_s) * np.exp(1j * (phase - np.pi / 2))


def sweep_waveform(sweep: Sweep, rate_hz: float, start_s: float = 0.0) -> np.ndarray:
    """Samples from time zero to the end of a sweep that starts at `start_s`. The peak is 1."""
    count = math.floor((start_s + sweep.duration_s) * rate_hz) + 1
    return analytic_sweep(sweep, np.arange(count) / rate_hz - start_s).real


def check_rate(anchors: Iterable[Anchor], rate_hz: float, source: str) -> None:
    for anchor in anchors:
        low_hz, high_hz = band_hz(anchor.sweep)
        if high_hz > rate_hz / 2:
            raise InputError(
                f"{source}: a sample rate of {rate_hz:,.0f} Hz holds nothing above {rate_hz / 2:,.0f} Hz, so it has no "
                f"energy in {'' if low_hz >= rate_hz / 2 else 'part of '}the band of anchor '{anchor.id}', "
                f"{low_hz:,.0f} to {high_hz:,.0f} Hz: record at {2 * high_hz:,.0f} Hz or more"
            )
