"""`tracker` on sweeps."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from estimators.acoustic.arrivals import receive
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import MIN_ANCHORS
from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.tracker.sound.beam import Beam, Layout
from estimators.tracker.sound.images import MOST_PATHS, Mirrors
from estimators.tracker.sound.scales import seems_frozen
from estimators.tracker.sound.smoother import MOTION, smooth
from estimators.tracker.sound.state import FROZEN, advance, pin
from twin.errors import InputError
from twin.observations import Observations
from twin.site import Site
from twin.tracks import Fix, no_fix, track_table

_COAST_S = 2.0  # with no sweep, after which there is no fix
_FORGET_S = 10.0  # and after which the track is given up
_COAST_AGILITY_M2_S3 = 0.3
_FLOOR_M = 0.003  # errors that repeat, and that no averaging removes
_WIDEST_M = 1.5  # a fix that is less sure is no fix
_STRAINED, _LOST = 0.5, -2.0  # of `Beam.fit`
_TRIAL_FRAMES, _REST_FRAMES = 6, 24  # of a rival beam
_WINNING_LEAD = 8.0  # in log odds
_TOO_FEW = f"too few anchors (under {MIN_ANCHORS} heard)"
_UNFIT = "the sweeps fit no one place"


class SoundTracker(Estimator):
    """One beam leads. Now and then, and whenever it fits badly, a rival starts afresh and may take over."""

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        echoes: bool = True,
        doppler: bool | None = None,
        most_paths: int = MOST_PATHS,
    ) -> None:
        super().__init__(site, height_m, seed)
        if not site.anchors:
            raise InputError(f"site '{site.name}' has no anchors, so audio cannot be used")
        self._layout = Layout(site, self.z_m, Mirrors(site, self.z_m, most_paths if echoes else 1))
        self._doppler = doppler
        self.reset()

    def reset(self, remember: bool = False) -> None:
        self._leader: Beam | None = None
        self._rival: Beam | None = None
        self._lead, self._rested, self._remember = 0.0, 0, remember
        self._belief: tuple[np.ndarray, np.ndarray] | None = None
        self._frozen = self._doppler is False

    def epochs(self, observations: Observations, live: bool = True) -> Iterable[Frame]:
        if observations.audio is None:
            raise InputError(f"{type(self).__name__} needs audio, and the input has none")
        return receive(
            observations.audio, self.site, self.height_m, live=live, required=observations.ranges.empty
        )

    def update(self, frame: Frame, /) -> Fix:
        self._take(frame)
        self._belief = self._conclude(self._leader) if self._leader else None
        return (
            Fix.none(frame.time_s, "the anchors' frame was still being found")
            if frame.late
            else self.at(frame.time_s)
        )

    def at(self, time_s: float) -> Fix:
        """A fix from the frames so far, for a time at or after the last of them."""
        leader = self._leader
        if leader is None or self._belief is None or time_s - leader.time_s > _COAST_S + self.site.frame_s:
            return Fix.none(time_s, _TOO_FEW)
        mean, covariance = self._belief[0].copy(), self._belief[1].copy()
        advance(mean, covariance, time_s - leader.time_s, False, _COAST_AGILITY_M2_S3)
        xy_m, covariance_m2 = self._position(mean[:MOTION], covariance[:MOTION, :MOTION])
        if leader.fit < _LOST or np.trace(covariance_m2) > _WIDEST_M**2:
            return Fix.none(time_s, _UNFIT)
        return Fix(time_s, xy_m[0], xy_m[1], covariance_m2)

    def _take(self, frame: Frame) -> None:
        heard = np.count_nonzero(frame.heard)
        if self._leader and (
            frame.time_s - self._leader.time_s > _FORGET_S + self.site.frame_s
            or (heard and frame.lock != self._leader.lock)
        ):
            self._leader = self._rival = None
        if heard >= MIN_ANCHORS and self._leader is None:
            self._leader, self._rested = Beam(self._layout, frame, self._remember), _REST_FRAMES - 3
        elif heard >= MIN_ANCHORS and self._leader and self._rival is None:
            self._rested += 1
            if self._leader.fit < _STRAINED or self._rested >= _REST_FRAMES:
                self._rival, self._lead, self._rested = Beam(self._layout, frame, self._remember), 0.0, 0
        if self._leader:
            self._leader.take(frame)
            if self._rival:
                self._challenge(self._leader, self._rival, frame)

    def _challenge(self, leader: Beam, rival: Beam, frame: Frame) -> None:
        rival.take(frame)
        if rival.frames > 1:  # it was started to fit its first frame
            self._lead += rival.evidence - leader.evidence
        if self._lead > _WINNING_LEAD:
            self._leader, self._rival = rival, None
        elif rival.frames >= _TRIAL_FRAMES * (2 if self._lead > 0 else 1):
            self._rival = None

    def _conclude(self, beam: Beam) -> tuple[np.ndarray, np.ndarray]:
        mean, covariance, *_ = beam.belief()
        if self._doppler is None:
            self._frozen = seems_frozen(mean, covariance)
        pin(mean, covariance, FROZEN, float(self._frozen), 1e-6)
        return mean, covariance

    def _position(self, motion: np.ndarray, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Audio with no Doppler is followed a little behind, so the answer lies ahead of the state."""
        ahead = np.hstack([np.eye(2), np.eye(2) * self._frozen * self._layout.usual_doppler_s])
        return motion @ ahead.T, ahead @ covariance @ ahead.T + _FLOOR_M**2 * np.eye(2)

    def locate(self, observations: Observations) -> pd.DataFrame:
        return self.smooth(observations, np.empty(0))

    def smooth(self, observations: Observations, also_s: np.ndarray) -> pd.DataFrame:
        """The track with hindsight, with a row for each frame and for each of `also_s`."""
        self.reset(remember=True)
        leaders: list[Beam] = []
        frame_s = []
        for frame in self.epochs(observations, live=False):
            self._take(frame)
            frame_s.append(frame.time_s)
            if self._leader and (not leaders or leaders[-1] is not self._leader):
                leaders.append(self._leader)
        time_s = np.sort(np.r_[frame_s, also_s])
        xy_m, covariance_m2 = np.full((len(time_s), 2), np.nan), np.full((len(time_s), 2, 2), np.nan)
        status = np.full(len(time_s), no_fix(_TOO_FEW), object)
        for beam in leaders:  # a later one overwrites the frames for which it was a rival
            assert beam.steps is not None
            sweep_s = np.array([step.time_s for step in beam.steps])
            after = np.minimum(np.searchsorted(sweep_s, time_s), len(sweep_s) - 1)
            gap_s = np.minimum(abs(sweep_s[after] - time_s), abs(time_s - sweep_s[np.maximum(after - 1, 0)]))
            rows = np.flatnonzero(
                (gap_s < _COAST_S + self.site.frame_s) & ((time_s >= beam.born_s) | np.isnan(xy_m[:, 0]))
            )
            self._conclude(beam)
            xy_m[rows], covariance_m2[rows] = self._position(*smooth(beam, time_s[rows], self._frozen))
            status[rows] = "ok"
        wide = np.trace(covariance_m2, axis1=1, axis2=2) > _WIDEST_M**2
        xy_m[wide], status[wide] = np.nan, no_fix(_UNFIT)
        return track_table(time_s, xy_m, self.z_m, covariance_m2, status)
