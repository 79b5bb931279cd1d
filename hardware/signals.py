"""The sound that anchors play, as files that loop."""

import math

import numpy as np

from twin.acoustics.sweeps import analytic_sweep, check_rate
from twin.audio import Audio
from twin.errors import InputError
from twin.site import Anchor, Site

MAX_SAMPLES = 200_000_000  # over all anchors
_MOST_FRAMES = 1000


def frames_in_loop(frame_s: float, rate_hz: int) -> int:
    """The fewest frames that fill a whole number of samples, so that looping does not shift the schedule."""
    for frames in range(1, _MOST_FRAMES + 1):
        samples = frames * frame_s * rate_hz
        if abs(samples - round(samples)) < 1e-5:
            return frames
    raise InputError(f"frame_s {frame_s} never fills a whole number of samples at {rate_hz:,} Hz; round it")


def _loop(anchor: Anchor, frame_s: float, rate_hz: int, length: int) -> np.ndarray:
    """A sweep that runs past the end of the loop goes on at its start."""
    if anchor.sweep.duration_s > frame_s:
        raise InputError(f"anchor '{anchor.id}': its sweep is longer than frame_s, {frame_s} s")
    since_start_s = (np.arange(length) / rate_hz - anchor.offset_s) % frame_s
    samples, playing = np.zeros(length, np.float32), since_start_s <= anchor.sweep.duration_s
    samples[playing] = analytic_sweep(anchor.sweep, since_start_s[playing]).real
    return samples


def anchor_loops(site: Site, rate_hz: int, level_db: float, seconds: float) -> Audio:
    """A channel for each anchor, in the site's order: whole loops that last at least `seconds`."""
    if not site.anchors:
        raise InputError(f"site '{site.name}' has no anchors")
    if not (-90 <= level_db <= 0 and 1000 <= rate_hz <= 768_000 and 0 <= seconds < math.inf):
        raise InputError(
            "the level must be from -90 to 0 dB, the rate from 1 to 768 kHz, and the length not negative"
        )
    check_rate(site.anchors, rate_hz, "the signals")
    period = round(frames_in_loop(site.frame_s, rate_hz) * site.frame_s * rate_hz)
    length = period * max(math.ceil(seconds * rate_hz / period - 1e-9), 1)
    if length * len(site.anchors) > MAX_SAMPLES:
        raise InputError(
            f"the files would be over the limit of {MAX_SAMPLES:,} samples in all; make them shorter"
        )
    loops = 10 ** (level_db / 20) * np.column_stack(
        [_loop(each, site.frame_s, rate_hz, period) for each in site.anchors]
    )
    return Audio(
        rate_hz, length, lambda first, count: loops[np.arange(first, min(first + count, length)) % period]
    )
