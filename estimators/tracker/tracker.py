"""`tracker`: one estimator for Wi-Fi ranges, sweeps or both."""

import functools
import heapq
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.tracker.ranges import RangeTracker
from twin.errors import InputError
from twin.observations import Observations
from twin.recording import Recording
from twin.scans import Scan
from twin.site import Site
from twin.tracks import Fix

if TYPE_CHECKING:
    from estimators.acoustic.frames import Frame
    from estimators.tracker.sound.estimator import SoundTracker
    from estimators.tracker.sound.handover import Handover


class Tracker(Estimator):
    """Uses the streams that the input has. Ranges alone load none of the code for sound.

    With `adapt` off, nothing about the APs is learned from the walk. With `echoes` off, only straight paths of
    sound are used. `doppler` says whether the audio has Doppler shifts; by default the audio itself shows that.
    """

    streams = ("ranges", "audio")

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        adapt: bool = True,
        echoes: bool = True,
        doppler: bool | None = None,
    ) -> None:
        super().__init__(site, height_m, seed)
        for name, value in (("adapt", adapt), ("echoes", echoes), ("doppler", doppler)):
            if value not in (True, False) and (name, value) != ("doppler", None):
                raise InputError(f"{name} must be true or false, not {value!r}")
        self._echoes, self._doppler = echoes, doppler
        self.ranges = RangeTracker(site, height_m, seed, adapt=adapt)
        self._handover: Handover | None = None

    @functools.cached_property
    def sound(self) -> "SoundTracker":
        from estimators.tracker.sound.estimator import SoundTracker

        return SoundTracker(self.site, self.height_m, self.seed, self._echoes, self._doppler)

    def fit(self, survey: Sequence[Recording]) -> None:
        self.ranges.fit(survey)

    def reset(self) -> None:
        self.ranges.reset()
        self._handover = None

    def update(self, epoch: "Scan | Frame", /) -> Fix:
        if isinstance(epoch, Scan):
            fix = self.ranges.update(epoch)
            return self._handover.after_scan(fix) if self._handover else fix
        if self._handover is None:
            from estimators.tracker.sound.handover import Handover

            self.sound.reset()
            self._handover = Handover(self.sound)
        return self._handover.after_frame(self.sound.update(epoch))

    def epochs(self, observations: Observations) -> "Iterable[Scan | Frame]":
        if not self._listens(observations):
            return self.scans(observations)
        scans = () if observations.ranges.empty else self.scans(observations)
        return heapq.merge(scans, self.sound.epochs(observations), key=lambda epoch: epoch.time_s)

    def locate(self, observations: Observations) -> pd.DataFrame:
        if not self._listens(observations):
            return self.ranges.locate(observations)
        if observations.ranges.empty:
            return self.sound.locate(observations)
        from estimators.tracker.sound.handover import fuse

        wifi = self.ranges.locate(observations)
        return fuse(wifi, self.sound.smooth(observations, wifi["time_s"].to_numpy()), self.z_m)

    def _listens(self, observations: Observations) -> bool:
        return observations.audio is not None and (observations.ranges.empty or bool(self.site.anchors))
