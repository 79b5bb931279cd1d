"""`tracker`: one estimator for Wi-Fi ranges, sweeps or both."""

import functools
import heapq
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.tracker.ranges import RangeTracker
from estimators.tracker.sound.handover import Handover, fuse, hints
from twin.errors import InputError
from twin.observations import Observations
from twin.recording import Recording
from twin.scans import Scan
from twin.site import Site
from twin.tracks import Fix

if TYPE_CHECKING:
    from estimators.acoustic.frames import Frame
    from estimators.tracker.sound.estimator import SoundTracker


class Tracker(Estimator):
    """Uses the streams that the input has. `use` limits it to "ranges" or "audio".

    With `adapt` off, nothing about the APs is learned from the walk. With `echoes` off, only straight paths of
    sound are used. Turn `doppler` off for audio made from one fixed response a sweep.
    """

    streams = ("ranges", "audio")

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        adapt: bool = True,
        echoes: bool = True,
        doppler: bool = True,
        use: str = "both",
    ) -> None:
        super().__init__(site, height_m, seed)
        for name, value in (("adapt", adapt), ("echoes", echoes), ("doppler", doppler)):
            if value not in (True, False):
                raise InputError(f"{name} must be true or false, not {value!r}")
        if use not in ("both", *self.streams):
            raise InputError(f"use must be both, ranges or audio, not {use!r}")
        self._echoes, self._doppler, self._use = echoes, doppler, use
        self.ranges = RangeTracker(site, height_m, seed, adapt=adapt)
        self.reset()

    @functools.cached_property
    def sound(self) -> SoundTracker:
        from estimators.tracker.sound.estimator import SoundTracker
        from estimators.tracker.sound.images import MOST_PATHS

        paths = MOST_PATHS if self._echoes else 1
        return SoundTracker(self.site, self.height_m, self.seed, paths, self._doppler)

    def fit(self, survey: Sequence[Recording]) -> None:
        self.ranges.fit(survey)

    def reset(self) -> None:
        self.ranges.reset()
        self._handover, self._listening = Handover(), False

    def update(self, epoch: Scan | Frame, /) -> Fix:
        if isinstance(epoch, Scan):
            fix = self.ranges.update(epoch)
            self._handover.take_wifi(fix)
            if not self._listening:
                return fix
            fused = self._handover.fused(self.sound.at(fix.time_s))
            return fused if fused.status == "ok" else fix
        if not self._listening:
            self.sound.reset()
            self._listening = True
        return self._handover.fused(self.sound.update(epoch, self._handover.hint(epoch.time_s)))

    def epochs(self, observations: Observations) -> Iterable[Scan | Frame]:
        if not self._listens(observations):
            return self.scans(observations)
        scans = () if self._sound_alone(observations) else self.scans(observations)
        return heapq.merge(scans, self.sound.epochs(observations), key=lambda epoch: epoch.time_s)

    def locate(self, observations: Observations) -> pd.DataFrame:
        if not self._listens(observations):
            return self.ranges.locate(observations)
        if self._sound_alone(observations):
            return self.sound.locate(observations)
        wifi = self.ranges.locate(observations)
        return fuse(wifi, self.sound.smooth(observations, wifi["time_s"].to_numpy(), hints(wifi)), self.z_m)

    def _listens(self, observations: Observations) -> bool:
        if self._use != "both":
            return self._use == "audio"
        return observations.audio is not None and (observations.ranges.empty or bool(self.site.anchors))

    def _sound_alone(self, observations: Observations) -> bool:
        return self._use == "audio" or observations.ranges.empty
