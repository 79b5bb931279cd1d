"""The second paper's M1 to M4, which choose and correct a peak by the anchors' priors."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from estimators.acoustic.estimator import AcousticEstimator
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import VX, VY, Prediction, X, Y
from estimators.contract import DEFAULT_HEIGHT_M
from estimators.vision.loop import check_anchors, open_links
from estimators.vision.posterior import Fusion, Rir, earliness, fuse, search
from estimators.vision.priors import AnchorModel
from estimators.vision.settings import Settings
from twin.acoustics.sweeps import doppler_s
from twin.io.documents import validate
from twin.observations import Observations
from twin.site import Anchor, Site
from twin.tracks import Fix
from twin.vision.scene_model import SceneModel, read_scenes


class Informed(AcousticEstimator):
    """Closes the loop with the anchors. A subclass says what the phone does with their priors, in `choose`."""

    usual_range_std_m = 0.05
    usual_agility_m2_s3 = 1.5  # exact ranges leave no room for a turn that the filter does not expect
    usual_settings = Settings()

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        range_std_m: float | None = None,
        agility_m2_s3: float | None = None,
        doppler: bool = True,
        **options: Any,
    ) -> None:
        """`options` are the fields of `Settings`."""
        agility_m2_s3 = self.usual_agility_m2_s3 if agility_m2_s3 is None else agility_m2_s3
        super().__init__(site, height_m, seed, range_std_m, agility_m2_s3, doppler)
        options = self.usual_settings.model_dump() | options
        self.settings = validate(Settings, options, f"the options of {type(self).__name__.lower()}")
        self._scenes, self._agility_m2_s3 = None, agility_m2_s3
        if self.settings.scenes is not None:
            self._scenes = read_scenes(self.settings.scenes)
            check_anchors(self._scenes, site, f"scenes in {self.settings.scenes}")
        last_s = max((anchor.offset_s + anchor.sweep.duration_s for anchor in site.anchors), default=0)
        # To each anchor's next sweep. Doppler makes a matched filter read the place of a little later still.
        self._ahead_s = np.array(
            [site.frame_s - last_s + each.offset_s + doppler * doppler_s(each.sweep) for each in site.anchors]
        )

    def _model(self, anchor: Anchor, scene: SceneModel) -> AnchorModel:
        return AnchorModel(anchor, scene, self.filter.speed_m_s, self.settings)

    def reset(self) -> None:
        super().reset()
        self.links = open_links(self.site, self._scenes, None, self._model)

    def frames(self, observations: Observations, live: bool) -> Iterable[Frame]:
        frames, aids, scenes = super().frames(observations, live), observations.aids, self._scenes
        if scenes is None and self.settings.cameras:
            scenes = aids.scenes
        self.links = open_links(self.site, scenes, aids.broadcasts, self._model)
        return frames

    def update(self, frame: Frame, /) -> Fix:
        fix = super().update(frame)
        if self.filter.time_s == frame.time_s:
            self.send_prediction(frame)
        return fix

    def send_prediction(self, frame: Frame) -> None:
        state, variance, ahead_s = self.filter.state, self.filter.covariance.diagonal(), self._ahead_s
        phones = np.full((len(self.links), 4), self.z_m)
        phones[:, :2] = state[[X, Y]] + ahead_s[:, None] * state[[VX, VY]]
        phones[:, 3] = np.sqrt(
            (variance[X] + variance[Y] + ahead_s**2 * (variance[VX] + variance[VY])) / 2
            + self._agility_m2_s3 * abs(ahead_s) ** 3 / 3
        )
        for link, phone in zip(self.links, phones, strict=True):
            link.send(frame.time_s, frame.time_s + self.site.frame_s, phone)

    def measure(self, frame: Frame, prediction: Prediction | None) -> tuple[np.ndarray, np.ndarray]:
        if prediction is None:
            for link in self.links:
                link.forget()
            return frame.of(frame.arrival_s, frame.first), frame.of(frame.std_s, frame.first)
        messages = [link.receive(frame.time_s) for link in self.links]
        return self.choose(frame, Rir.of(messages, prediction, frame.time_s))

    def choose(self, frame: Frame, rir: Rir) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


class Gated(Informed):
    """M1: the highest peak in a window about the direct path."""

    usual_range_std_m = 0.2
    usual_agility_m2_s3 = 0.3
    usual_settings = Settings(window=2.0)

    def choose(self, frame: Frame, rir: Rir) -> tuple[np.ndarray, np.ndarray]:
        best = search(frame, rir.direct_alone(), self.settings.window, frame.amplitude)
        return frame.of(frame.arrival_s, best), frame.of(frame.std_s, best)


class Map(Informed):
    """M2: the peak is taken to have come by its likeliest path."""

    def choose(self, frame: Frame, rir: Rir) -> tuple[np.ndarray, np.ndarray]:
        rank = earliness(frame) if self.settings.peak == "first" else frame.amplitude
        best = search(frame, rir, self.settings.window * (2 - rir.weight), rank)
        fusion = fuse(rir, frame.of(frame.arrival_s, best), frame.of(frame.std_s, best))
        arrival_s, variance_s2 = self.decide(fusion)
        return arrival_s, np.sqrt(variance_s2)

    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        return fusion.by_map()


class Mmse(Map):
    """M3: the mean over all paths that the peak may have come by."""

    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        return fusion.by_mmse()


class Mapse(Map):
    """M4: MAP where one path stands out, and MMSE elsewhere."""

    def decide(self, fusion: Fusion) -> tuple[np.ndarray, np.ndarray]:
        unimodal = fusion.is_unimodal(self.settings.top, self.settings.entropy)
        arrival_s, variance_s2 = np.where(unimodal, fusion.by_map(), fusion.by_mmse())
        return arrival_s, variance_s2
