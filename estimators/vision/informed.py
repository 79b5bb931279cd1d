"""The second paper's M1 to M4, which choose and correct a peak by the anchors' priors."""

import logging
from collections.abc import Iterable

import numpy as np

from estimators.acoustic.estimator import AcousticEstimator
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import VX, VY, Prediction, X, Y
from estimators.contract import DEFAULT_HEIGHT_M
from estimators.vision.loop import open_links
from estimators.vision.posterior import Fusion, Rir, fuse, strongest_in_windows
from estimators.vision.priors import AnchorModel, Weighting
from twin.acoustics.sweeps import doppler_s
from twin.aids import Aids
from twin.observations import Observations
from twin.site import Anchor, Site
from twin.tracks import Fix
from twin.vision.scene_model import SceneModel

log = logging.getLogger(__name__)


class Informed(AcousticEstimator):
    def __init__(
        self,
        site,
        height_m=DEFAULT_HEIGHT_M,
        seed=0,
        range_std_m=None,
        agility_m2_s3=0.3,
        paths=5,
        window=2.0,
        risk_penalty=1.0,
        top=0.8,
        entropy=0.6,
    ):
        super().__init__(site, height_m, seed, range_std_m, agility_m2_s3)
        self._paths, self._window, self._weighting = paths, window, Weighting(risk_penalty=risk_penalty)
        self._switch = top, entropy
        last_s = max((anchor.offset_s + anchor.sweep.duration_s for anchor in site.anchors), default=0)
        self._ahead_s = np.array(
            [site.frame_s - last_s + each.offset_s + doppler_s(each.sweep) for each in site.anchors]
        )

    def _model(self, anchor: Anchor, scene: SceneModel) -> AnchorModel:
        return AnchorModel(anchor, scene, self.filter.speed_m_s, self._paths, self._weighting)

    def reset(self) -> None:
        super().reset()
        self.links = open_links(self.site, None, None, self._model)

    def frames(self, observations: Observations, live: bool) -> Iterable[Frame]:
        frames, aids = super().frames(observations, live), observations.aids
        self.links = open_links(self.site, aids.scenes, aids.broadcasts, self._model)
        return frames

    def update(self, frame: Frame, /) -> Fix:
        fix = super().update(frame)
        if self.filter.time_s == frame.time_s:
            self._send_prediction(frame)
        return fix

    def _send_prediction(self, frame: Frame) -> None:
        state, phones = self.filter.state, np.empty((len(self.links), 4))
        phones[:, :2] = state[[X, Y]] + self._ahead_s[:, None] * state[[VX, VY]]
        phones[:, 2:] = self.z_m, 0.15
        for link, phone in zip(self.links, phones, strict=True):
            link.send(frame.time_s, frame.time_s + self.site.frame_s, phone)

    def measure(self, frame: Frame, prediction: Prediction | None) -> tuple[np.ndarray, np.ndarray]:
        if prediction is None:
            for link in self.links:
                link.forget()
            return frame.of(frame.arrival_s, frame.first), frame.of(frame.std_s, frame.first)
        return self.choose(
            frame, Rir.of([link.receive(frame.time_s) for link in self.links], prediction, frame.time_s)
        )


class Gated(Informed):
    usual_range_std_m = 0.2

    def choose(self, frame: Frame, rir: Rir) -> tuple[np.ndarray, np.ndarray]:
        return strongest_in_windows(frame, rir, self._window, paths=1)


class Map(Informed):
    def choose(self, frame: Frame, rir: Rir) -> tuple[np.ndarray, np.ndarray]:
        arrival_s, variance_s2 = self.decide(fuse(rir, *strongest_in_windows(frame, rir, self._window)))
        return arrival_s, np.sqrt(variance_s2)

    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        return fusion.by_map()


class Mmse(Map):
    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        return fusion.by_mmse()


class Mapse(Map):
    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        return np.where(fusion.is_unimodal(*self._switch), fusion.by_map(), fusion.by_mmse())
