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
    direct_s2: np.ndarray  # [anchor]: its variance
    excess_s: np.ndarray  # over the direct path
    excess_s2: np.ndarray
    probability: np.ndarray
    weight: np.ndarray  # [anchor]

    @classmethod
    def of(cls, messages: Sequence[PriorMessage | None], prediction: Prediction, now_s: float) -> Rir:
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
        excess_s2 = np.maximum(std_s**2 - std_s[:, :1] ** 2, 0)
        excess_s2[:, 1:] += (_AGEING * late_s[:, None]) ** 2
        direct_s2 = std_s[:, 0] ** 2 + prediction.std_s**2
        return cls(prediction.arrival_s, direct_s2, delay_s - delay_s[:, :1], excess_s2, probability, weight)

    def direct_alone(self) -> Rir:
        return self._replace(
            excess_s=self.excess_s[:, :1],
            excess_s2=self.excess_s2[:, :1],
            probability=self.probability[:, :1],
        )


def search(frame: Frame, rir: Rir, width: np.ndarray | float, rank: np.ndarray) -> np.ndarray:
    """[anchor]: the candidate of the highest `rank` that lies within `width` spreads of some path."""
    late_s = frame.arrival_s - rir.direct_s[:, None]
    reach_s2 = np.square(width).reshape(-1, 1) * (rir.direct_s2[:, None] + rir.excess_s2)
    miss_s2 = (late_s[:, :, None] - rir.excess_s[:, None]) ** 2
    inside = (miss_s2 <= np.where(rir.probability > 0, reach_s2, -1)[:, None]).any(axis=2)
    rank = np.where(inside, rank, 0)
    # A clear peak before every window, or none in them, suggests a wrong track. The filter must see that.
    early = frame.of(late_s, frame.first) < -np.sqrt(reach_s2[:, 0])
    return np.where(early | ~rank.any(axis=1), frame.first, rank.argmax(axis=1))


def earliness(frame: Frame) -> np.ndarray:
    """A rank for `search`. What comes before the receiver's first path is too faint to count."""
    order = np.arange(frame.arrival_s.shape[1])
    return np.where(order >= frame.first[:, None], len(order) - order, 0)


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
        spread_s2 = self.variance_s2 + (self.arrival_s - mean_s[:, None]) ** 2
        return mean_s, (self.posterior * spread_s2).sum(axis=1)

    def is_unimodal(self, least_top: float, most_entropy: float) -> np.ndarray:
        entropy = -(self.posterior * np.log(self.posterior + 1e-12)).sum(axis=1)
        return (self.posterior.max(axis=1) >= least_top) & (entropy <= most_entropy)


def fuse(rir: Rir, peak_s: np.ndarray, peak_std_s: np.ndarray) -> Fusion:
    """A peak that came by an echo loses that echo's excess delay, and takes on the doubt about it."""
    miss_s = (peak_s - rir.direct_s)[:, None] - rir.excess_s
    peak_s2 = peak_std_s[:, None] ** 2 + rir.excess_s2
    total_s2 = rir.direct_s2[:, None] + peak_s2
    log_density = np.where(rir.probability > 0, -(miss_s**2) / total_s2 / 2, -np.inf)
    odds = rir.probability / np.sqrt(total_s2) * np.exp(log_density - log_density.max(axis=1, keepdims=True))
    trust = rir.direct_s2[:, None] / total_s2
    return Fusion(
        odds / odds.sum(axis=1, keepdims=True), rir.direct_s[:, None] + trust * miss_s, trust * peak_s2
    )
