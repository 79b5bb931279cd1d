"""`tracker` on sweeps."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from estimators.acoustic.arrivals import receive
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import MIN_ANCHORS
from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.tracker.sound.beam import Beam
from estimators.tracker.sound.contest import Contest
from estimators.tracker.sound.hindsight import Record, spans
from estimators.tracker.sound.images import MOST_PATHS, Mirrors
from estimators.tracker.sound.layout import Layout
from estimators.tracker.sound.smoother import smooth
from estimators.tracker.sound.state import advance
from twin.errors import InputError
from twin.observations import Observations
from twin.site import Site
from twin.tracks import Fix, no_fix, track_table

Hint = Callable[[float], np.ndarray | None]  # from a time to Wi-Fi's (x, y, spread) then, in metres

_COAST_S = 2.0  # with no sweep, after which there is no fix
_WIDEST_M = 1.5  # a fix that is less sure is no fix
_FIRST_WIDEST_M, _PATIENCE_S = 0.25, 2.2  # the same, for so long after the first sweep
_DOUBTED_M, _LONGEST_PATIENCE_S = 0.7, 8.0  # and while another order of the anchors fits as well
_TOO_FEW = f"too few anchors (under {MIN_ANCHORS} heard)"
_UNFIT = "the sweeps fit no one place"
_STARTING = "the track was still being found"


def _trust_about(beam: Beam, time_s: np.ndarray) -> np.ndarray:
    """As `Beam.trust`, from the frames on both sides of each time."""
    frame_s, trust = np.transpose(beam.trusts[:: beam.direction])
    return np.interp(time_s, frame_s, np.convolve(np.pad(trust, 2, "edge"), np.full(5, 0.2), "valid"))


class SoundTracker(Estimator):
    streams = ("audio",)

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        most_paths: int = MOST_PATHS,
        doppler: bool = True,
    ) -> None:
        super().__init__(site, height_m, seed)
        if not site.anchors:
            raise InputError(f"site '{site.name}' has no anchors, so audio cannot be used")
        self._layout = Layout(site, self.z_m, Mirrors(site, self.z_m, most_paths), doppler)
        self.reset()

    def reset(self) -> None:
        self._contest = Contest(self._layout, remember=False)

    def epochs(self, observations: Observations, live: bool = True) -> Iterable[Frame]:
        if observations.audio is None:
            raise InputError("the tracker was asked to use audio, and the input has none")
        alone = observations.ranges.empty
        return receive(observations.audio, self.site, self.height_m, live=live, required=alone)

    def update(self, frame: Frame, /, hint_m: np.ndarray | None = None) -> Fix:
        self.take(frame, hint_m)
        return Fix.none(frame.time_s, _STARTING) if frame.late else self.at(frame.time_s)

    def take(self, frame: Frame, hint_m: np.ndarray | None = None) -> None:
        self._contest.take(self._layout.heard(frame), hint_m)

    def at(self, time_s: float) -> Fix:
        """A fix from the frames so far, for a time at or after the last of them."""
        contest, leader = self._contest, self._contest.leader
        if leader is None or time_s - leader.time_s > _COAST_S + self.site.frame_s:
            return Fix.none(time_s, _TOO_FEW)
        mean, covariance = (each.copy() for each in leader.belief()[:2])
        advance(mean, covariance, time_s - leader.time_s, False, leader.agility_m2_s3)
        xy_m, covariance_m2 = mean[:2], covariance[:2, :2].copy()
        if leader.trust < 0 or np.trace(covariance_m2) > _WIDEST_M**2:
            return Fix.none(time_s, _UNFIT if leader.frames > 2 else _STARTING)
        covariance_m2 += leader.lasting_m2(np.array([time_s]))[0]
        age_s, unsure_m2 = time_s - contest.began_s, np.trace(covariance_m2)
        if len(contest.entries) > 1:
            covariance_m2 += contest.doubt(1.0)
            unsure_m2 += np.trace(contest.doubt(0.5))
        if (age_s < _PATIENCE_S and unsure_m2 > _FIRST_WIDEST_M**2) or (
            age_s < _LONGEST_PATIENCE_S and np.trace(covariance_m2) > _DOUBTED_M**2
        ):
            return Fix.none(time_s, _STARTING)
        return Fix(time_s, xy_m[0], xy_m[1], covariance_m2)

    def locate(self, observations: Observations) -> pd.DataFrame:
        return self.smooth(observations, np.empty(0), lambda _: None)

    def smooth(self, observations: Observations, also_s: np.ndarray, hint: Hint) -> pd.DataFrame:
        """The track with hindsight, with a row for each frame and for each of `also_s`."""
        contest, records, frame_s = Contest(self._layout, remember=True), [], []
        for frame in self.epochs(observations, live=False):
            heard = self._layout.heard(frame)
            contest.take(heard, hint(frame.time_s))
            frame_s.append(frame.time_s)
            if len(heard.time_s):
                records.append(
                    Record(heard, contest.leader, contest.entries[0].last if contest.entries else -np.inf)
                )
        time_s = np.sort(np.r_[frame_s, also_s])
        xy_m, covariance_m2 = np.full((len(time_s), 2), np.nan), np.full((len(time_s), 2, 2), np.nan)
        status, until_s = np.full(len(time_s), no_fix(_TOO_FEW), object), np.inf
        for from_s, beam in spans(records):
            rows = np.flatnonzero(
                (from_s <= time_s) & (time_s < until_s) & self._is_near_sweeps(beam, time_s)
            )
            (motion, covariance), until_s = smooth(beam, time_s[rows]), from_s
            xy_m[rows], covariance_m2[rows] = (
                motion[:, :2],
                covariance[:, :2, :2] + beam.lasting_m2(time_s[rows]),
            )
            status[rows] = "ok"
            lost = rows[_trust_about(beam, time_s[rows]) < 0]
            xy_m[lost], status[lost] = np.nan, no_fix(_UNFIT)
        wide = np.trace(covariance_m2, axis1=1, axis2=2) > _WIDEST_M**2
        xy_m[wide], status[wide] = np.nan, no_fix(_UNFIT)
        if len(contest.entries) > 1:  # a phone that stays put may never rule out a rival
            stayed = np.hypot(*(xy_m - contest.entries[0].beam.xy_m).T) < _FIRST_WIDEST_M
            covariance_m2[stayed] += contest.doubt(0.5)
        return track_table(time_s, xy_m, self.z_m, covariance_m2, status)

    def _is_near_sweeps(self, beam: Beam, time_s: np.ndarray) -> np.ndarray:
        sweep_s = np.sort([-np.inf, *(step.time_s for step in beam.steps or ()), np.inf])
        after = sweep_s.searchsorted(time_s)
        return np.minimum(sweep_s[after] - time_s, time_s - sweep_s[after - 1]) < _COAST_S + self.site.frame_s
