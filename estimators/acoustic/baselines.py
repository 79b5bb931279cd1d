"""Estimators that take the highest peak of a correlation, and use no prior."""

import math

import numpy as np
from scipy import fft

from estimators.acoustic.detector import matched_filter
from estimators.acoustic.estimator import AcousticEstimator
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import Prediction
from twin.audio import Audio
from twin.site import Sweep

_BEFORE_S, _AFTER_S = 0.005, 0.04  # the delays that GCC-PHAT tries, about the receiver's first candidate
_UPSAMPLING = 8


class Peak(AcousticEstimator):
    """The second paper's M0: the matched filter's highest peak."""

    usual_range_std_m = 0.3  # that peak is often an early echo

    def measure(self, frame: Frame, prediction: Prediction | None) -> tuple[np.ndarray, np.ndarray]:
        strongest = frame.strongest
        return frame.of(frame.arrival_s, strongest), frame.of(frame.std_s, strongest)


class GccPhat(AcousticEstimator):
    """Cross-correlation with the phase transform (Knapp and Carter, 1976), within the sweep's band."""

    usual_range_std_m = 0.2
    needs_samples = True

    def measure(self, frame: Frame, prediction: Prediction | None) -> tuple[np.ndarray, np.ndarray]:
        arrival_s = np.full(len(frame.first), np.nan)
        for a in np.flatnonzero(frame.heard):
            if frame.audio is None:
                raise ValueError("gcc-phat needs frames from a receiver that keeps its audio")
            arrival_s[a] = phat_arrival_s(
                frame.audio, self.site.anchors[a].sweep, frame.arrival_s[a, 0] - _BEFORE_S
            )
        return arrival_s, frame.of(frame.std_s, frame.strongest)


def phat_arrival_s(audio: Audio, sweep: Sweep, from_s: float) -> float:
    first = max(math.floor((from_s - audio.start_s) * audio.rate_hz), 0)
    count = math.ceil((_BEFORE_S + _AFTER_S + sweep.duration_s) * audio.rate_hz)
    block = fft.next_fast_len(2 * count, real=True)
    matched = matched_filter(sweep, audio.rate_hz, block)
    cross = fft.rfft(audio.read(first, count)[:, 0], block)[matched.bins] * matched.gain
    size = fft.next_fast_len(_UPSAMPLING * len(cross))
    envelope = abs(fft.ifft(cross / np.maximum(abs(cross), 1e-30), size))
    top = int(envelope[: int((_BEFORE_S + _AFTER_S) * audio.rate_hz * size / block)].argmax())
    before, at, after = envelope[[top - 1, top, top + 1]].tolist()
    shift = min(max((after - before) / max(2 * (2 * at - before - after), 1e-30), -0.5), 0.5)
    return audio.start_s + (first + (top + shift) * block / size) / audio.rate_hz
