"""The exponential sweep that an anchor plays."""

import math

import numpy as np
from numpy.typing import ArrayLike

from twin.site import Sweep


def band_hz(sweep: Sweep) -> tuple[float, float]:
    return min(sweep.start_hz, sweep.end_hz), max(sweep.start_hz, sweep.end_hz)


def doppler_s(sweep: Sweep) -> float:
    """T/L. A matched filter reads the range at mid-sweep plus this times the range rate."""
    return sweep.duration_s / math.log(sweep.end_hz / sweep.start_hz)


def analytic_sweep(sweep: Sweep, time_s: ArrayLike) -> np.ndarray:
    """The complex signal whose real part is the sweep, at any times from its start. Zero outside it."""
    time_s = np.asarray(time_s, float)
    inside_s = np.clip(time_s, 0, sweep.duration_s)
    edge = np.minimum(inside_s, sweep.duration_s - inside_s) / max(sweep.taper * sweep.duration_s / 2, 1e-12)
    window = np.sin(np.pi / 2 * np.minimum(edge, 1)) ** 2
    phase = 2 * np.pi * sweep.start_hz * doppler_s(sweep) * np.expm1(inside_s / doppler_s(sweep))
    return window * np.exp(1j * (phase - np.pi / 2))


def sweep_waveform(sweep: Sweep, rate_hz: float, start_s: float = 0.0) -> np.ndarray:
    """Samples from time zero to the end of a sweep that starts at `start_s`. The peak is 1."""
    count = math.floor((start_s + sweep.duration_s) * rate_hz) + 1
    return analytic_sweep(sweep, np.arange(count) / rate_hz - start_s).real
