"""Estimators that take the highest peak of a correlation, and use no prior."""

import numpy as np

from estimators.acoustic.detector import response
from estimators.acoustic.estimator import AcousticEstimator
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import Prediction
from twin.audio import Audio
from twin.site import Sweep

_BEFORE_S, _AFTER_S = 0.005, 0.04  # the delays that GCC-PHAT tries, about the receiver's first candidate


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
    time_s, envelope = response(audio, sweep, from_s, _BEFORE_S + _AFTER_S, whiten=True)
    top = 1 + int(envelope[1:-1].argmax())
    before, at, after = envelope[top - 1 : top + 2].tolist()
    shift = min(max((after - before) / max(2 * (2 * at - before - after), 1e-30), -0.5), 0.5)
    return time_s[top] + shift * (time_s[1] - time_s[0])
