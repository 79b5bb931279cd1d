"""The phone's side: search windows, the path posterior, and MAP, MMSE and the switch between them.

Arrays are [anchor, path], with the direct path first and a probability of zero for padding.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import Prediction
from twin.prior_messages import PathPrior, PriorMessage

_DIRECT_ALONE = PriorMessage(0, np.inf, 0.5, (PathPrior(0.0, 1e-4, 1.0),))  # where no prior came
_PADDING = (PathPrior(0.0, 1.0, 0.0),)
_AGEING = 5e-4  # of spread in an echo's delay, for each second by which its prior is late


class Rir(NamedTuple):
    """The probabilistic RIRs of one frame, on the recording's clock."""

    direct_s: np.ndarray  # [anchor]
    excess_s: np.ndarray  # over the direct path
    variance_s2: np.ndarray
    probability: np.ndarray
    weight: np.ndarray  # [anchor]

    @classmethod
    def of(cls, messages: Sequence[PriorMessage | None], prediction: Prediction, now_s: float) -> "Rir":
        """Anchors know neither the phone's clock nor its newest place, so their delays count from its own."""
        given = [message or _DIRECT_ALONE for message in messages]
        most = max(len(message.paths) for message in given)
        cells = [
            cell
            for each in given
            for path in each.paths + _PADDING * (most - len(each.paths))
            for cell in path
        ]
        delay_s, std_s, probability = np.array(cells).reshape(len(given), most, 3).transpose(2, 0, 1)
        late_s, weight = np.array([(max(now_s - each.time_s, 0), each.weight) for each in given]).T
        variance_s2 = std_s**2 + prediction.std_s[:, None] ** 2
        variance_s2[:, 1:] += (_AGEING * late_s[:, None]) ** 2
        return cls(prediction.arrival_s, delay_s - delay_s[:, :1], variance_s2, probability, weight)


def strongest_in_windows(
    frame: Frame, rir: Rir, width: float, paths: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The time and spread of the highest peak within `width` spreads of one of the first `paths`."""
    miss_s = (frame.arrival_s - rir.direct_s[:, None])[:, :, None] - rir.excess_s[:, None, :paths]
    reach_s2 = np.where(rir.probability > 0, width**2 * rir.variance_s2, -1)[:, None, :paths]
    inside = (miss_s**2 <= reach_s2).any(axis=2)
    # A clear peak before every window, or none in them, suggests a wrong track. The filter must see that.
    early = frame.of(miss_s[:, :, 0], frame.first) < -np.sqrt(reach_s2[:, 0, 0])
    best = np.where(
        early | ~inside.any(axis=1), frame.first, np.where(inside, frame.amplitude, -1).argmax(axis=1)
    )
    return frame.of(frame.arrival_s, best), frame.of(frame.std_s, best)


class Fusion(NamedTuple):
    """What one peak says of the direct path's arrival, if it came by each path."""

    posterior: np.ndarray
    arrival_s: np.ndarray
    variance_s2: np.ndarray

    def by_map(self) -> tuple[np.ndarray, np.ndarray]:
        best = np.arange(len(self.posterior)), self.posterior.argmax(axis=1)
        return self.arrival_s[best], self.variance_s2[best]

    def by_mmse(self) -> tuple[np.ndarray, np.ndarray]:
        mean_s = (self.posterior * self.arrival_s).sum(axis=1)
        return mean_s, (self.posterior * (self.variance_s2 + (self.arrival_s - mean_s[:, None]) ** 2)).sum(
            axis=1
        )

    def is_unimodal(self, least_top: float, most_entropy: float) -> np.ndarray:
        entropy = -(self.posterior * np.log(self.posterior + 1e-12)).sum(axis=1)
        return (self.posterior.max(axis=1) >= least_top) & (entropy <= most_entropy)


def fuse(rir: Rir, peak_s: np.ndarray, peak_std_s: np.ndarray) -> Fusion:
    """A peak that came by an echo loses that echo's excess delay."""
    miss_s, peak_s2 = (peak_s - rir.direct_s)[:, None] - rir.excess_s, peak_std_s[:, None] ** 2
    total_s2 = rir.variance_s2 + peak_s2
    log_density = np.where(rir.probability > 0, -(miss_s**2) / total_s2 / 2, -np.inf)
    odds = rir.probability / np.sqrt(total_s2) * np.exp(log_density - log_density.max(axis=1, keepdims=True))
    trust = rir.variance_s2 / total_s2
    return Fusion(
        odds / odds.sum(axis=1, keepdims=True), rir.direct_s[:, None] + trust * miss_s, trust * peak_s2
    )
