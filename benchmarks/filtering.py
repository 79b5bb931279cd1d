"""The peer for a whole frame of sound: `fftconvolve` alone, once for each anchor."""

import functools
import time
from collections.abc import Callable, Iterator

import numpy as np
from scipy.signal import fftconvolve

from benchmarks.timing import Case, in_turn_s
from twin.acoustics.sweeps import sweep_waveform
from twin.site import Site


def _filtering_s(site: Site, frames: np.ndarray) -> float:
    rate_hz = frames.shape[1] / site.frame_s
    kernels = [sweep_waveform(anchor.sweep, rate_hz)[::-1].astype(frames.dtype) for anchor in site.anchors]
    started_s = time.thread_time()
    for frame in frames:
        for kernel in kernels:
            fftconvolve(frame, kernel)
    return (time.thread_time() - started_s) / len(frames)


def beside_filtering(
    name: str, frame_s: Callable[[], float], site: Site, frames: np.ndarray
) -> Iterator[Case]:
    """`frame_s` gives the estimator's mean CPU time for one of `frames`, [frame, sample]."""
    kinds = ("float64", "float32")
    peers = [functools.partial(_filtering_s, site, frames.astype(kind)) for kind in kinds]
    ours_s, *peers_s = in_turn_s(frame_s, *peers, rounds=10)
    for kind, peer_s in zip(kinds, peers_s, strict=True):
        case = f"{name}, a frame from audio to fix, 8 anchors and 5 paths"
        yield Case(case, ours_s, f"fftconvolve in {kind}", peer_s, 2)
