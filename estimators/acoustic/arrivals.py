"""The receiver, run over a whole recording."""

import itertools
import logging
import math
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from estimators.acoustic.detector import FLOOR, POWER, Detector
from estimators.acoustic.frames import CANDIDATES, Frame
from estimators.acoustic.receiver import Receiver
from estimators.acoustic.slots import Schedule
from estimators.contract import DEFAULT_HEIGHT_M
from twin.acoustics.sweeps import band_hz, check_rate
from twin.audio import BLOCK, Audio
from twin.errors import InputError
from twin.progress import steps
from twin.site import Site

log = logging.getLogger(__name__)
_PROBES = 5  # places at which a recording is sampled
_MOST_SLIP = 0.02  # of a frame. A runner causes half as much
_WELL_HEARD = 100.0  # an SNR that noise does not reach


def receive(
    audio: Audio,
    site: Site,
    height_m: float = DEFAULT_HEIGHT_M,
    *,
    live: bool = False,
    channel: int | None = None,
    keep_audio: bool = False,
    required: bool = True,
) -> Iterator[Frame]:
    """Every frame in turn. With `live`, none depends on later sound. If `required`, hearing nothing is an error."""
    check_rate(site.anchors, audio.rate_hz, audio.source)
    receiver = Receiver(site, audio.rate_hz, audio.start_s, height_m, live=live, keep_audio=keep_audio)
    channel = best_channel(audio, site, channel)

    def frames() -> Iterator[Frame]:
        for block in steps(audio.blocks(channel), "Listening", -(-audio.length // BLOCK)):
            yield from receiver.push(block)
        yield from receiver.flush()

    heard = unsure = repeated = late = early = 0
    last_s = np.full(len(site.anchors), np.nan)
    for frame in frames():
        first_s = frame.of(frame.arrival_s, frame.first)
        for slip in ((first_s - last_s) / site.frame_s - 1).tolist():
            repeated += not math.isnan(slip)
            late, early = late + (slip > _MOST_SLIP), early + (slip < -_MOST_SLIP)
        last_s = first_s
        if frame.heard.any():
            heard, unsure = heard + 1, unsure + (not frame.settled)
        yield frame
    if not heard and required:
        raise InputError(f"{audio.source}: {_why_silent(audio, site, channel)}")
    if required and max(late, early) > 8 + 0.6 * repeated:
        raise InputError(
            f"{audio.source}: the sweeps do not repeat every {site.frame_s} s, as the site's frame_s says. Check "
            f"frame_s, that the anchors loop with no gap, and that the file's rate, {audio.rate_hz:,} Hz, is right"
        )
    if unsure > heard / 2 and len(site.anchors) > 1:
        log.warning(
            "%s: the anchors may be mixed up, because another order of them fits about as well. "
            "Space their offset_s unevenly, or give one a different sweep",
            audio.source,
        )


def _probes(audio: Audio, count: int) -> Iterator[np.ndarray]:
    for first in np.unique(np.linspace(0, max(audio.length - count, 0), _PROBES, dtype=int)):
        yield audio.read(int(first), count)


def best_channel(audio: Audio, site: Site, chosen: int | None) -> int:
    """Unless chosen, the first that hears sweeps well. Microphones a few centimetres apart cannot be mixed."""
    channels = audio.read(0, 1).shape[1]
    if chosen is not None and not 0 <= chosen < channels:
        raise InputError(f"{audio.source}: has no channel {chosen}: choose from 0 to {channels - 1}")
    if chosen is not None or channels == 1:
        return chosen or 0
    sweeps, snr = Schedule(site).sweeps, np.zeros(channels)
    count = round(2 * site.frame_s * audio.rate_hz)
    unheard = itertools.takewhile(lambda _: snr.max() < _WELL_HEARD, range(0, audio.length, count))
    for samples in itertools.chain(_probes(audio, count), (audio.read(first, count) for first in unheard)):
        for index in range(channels):
            detector = Detector(sweeps, audio.rate_hz)
            peaks = np.concatenate([detector.push(samples[:, index]), detector.flush()])
            snr[index] = np.max(peaks[:, POWER] / peaks[:, FLOOR], initial=snr[index])
    return int(np.argmax(snr >= min(snr.max() / 4, 1000)))


def _why_silent(audio: Audio, site: Site, channel: int) -> str:
    from scipy.signal import welch

    low_hz, high_hz = band_hz(site.anchors[0].sweep)
    band = f"the sweep's band, {low_hz:,.0f} to {high_hz:,.0f} Hz"
    if audio.duration_s < site.anchors[0].sweep.duration_s:
        return f"lasts {audio.duration_s:.3f} s, which is less than one sweep"
    samples = np.concatenate([*_probes(audio, audio.rate_hz)])[:, channel]
    if not samples.any():
        return f"is silent, with no energy in {band}"
    frequency_hz, density = welch(samples, audio.rate_hz, "blackmanharris", min(2048, len(samples)))
    inside, below = (
        np.median(np.interp(np.linspace(from_hz, to_hz, 50), frequency_hz, density))
        for from_hz, to_hz in ((low_hz, high_hz), (0, low_hz))
    )
    if inside < 0.01 * below:
        return f"has no energy in {band}: a lossy codec or a low-pass filter has removed it. Record as WAV or FLAC"
    band_density = density * (low_hz < frequency_hz) * (frequency_hz < high_hz)
    if band_density.max() > 1000 * inside:
        return f"no sweep was heard, and a steady tone at {frequency_hz[band_density.argmax()]:,.0f} Hz may hide them"
    return (
        f"no sweep was heard: there is no energy above the noise in {band}, that matches the site's sweeps. "
        "Check that the anchors play, and that the recording has not been through a lossy codec"
    )


def arrival_table(frames: Iterable[Frame], site: Site, candidates: bool = False) -> pd.DataFrame:
    """A row for each sweep heard, by its first path. With `candidates`, a row for each of its peaks."""
    parts = [np.empty((0, 8))]
    for index, frame in enumerate(frames):
        is_first = np.arange(CANDIDATES) == frame.first[:, None]
        at = np.nonzero(np.isfinite(frame.arrival_s) if candidates else is_first)
        values = (frame.onset_s[at], at[0], frame.std_s[at], frame.snr_db[at], frame.amplitude[at])
        parts.append(np.column_stack(np.broadcast_arrays(*values, index, frame.drift_ppm, is_first[at])))
    columns = ["time_s", "anchor", "std_s", "snr_db", "amplitude", "frame", "drift_ppm", "first"]
    table = pd.DataFrame(np.concatenate(parts), columns=columns).astype({"frame": int, "first": bool})
    table["anchor"] = np.array(site.anchor_ids, object)[table["anchor"].astype(int)]
    return table.drop(columns=[] if candidates else "first").sort_values(
        "time_s", kind="stable", ignore_index=True
    )
