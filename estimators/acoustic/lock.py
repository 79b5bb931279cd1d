"""One guess at where the frame starts, followed through the recording and scored as it goes."""

import functools
import statistics

import numpy as np

from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import CLOCK, DRIFT, MIN_ANCHORS, VX, VY, SweepFilter
from estimators.acoustic.slots import Gathered, Schedule, gather
from twin.acoustics.medium import Sound
from twin.acoustics.propagation import sound_tracer
from twin.paths.tracer import Limits, Tracer

_HEARD = 5.0  # what a clear onset in a slot scores. All scores are log odds
_WORST_FIT, _UNTESTED, _RESTART = -3.5, -1.0, -3.0
_USUAL_FLIGHT_S, _LONGEST_FLIGHT_S = 0.012, 0.035
_STEADY_FRAMES = 2
_ECHO_STD_M = 0.08
_RESOLVED_M = 0.25  # an echo that follows sooner merges with the straight path


class Lock:
    def __init__(
        self, schedule: Schedule, z_m: float, start_s: float, number: int, blank: SweepFilter
    ) -> None:
        self._schedule, self._z_m, self.number, self.filter = schedule, z_m, number, blank
        self._zero_s, self._index, self._offset_s, self._drift = start_s, 0, 0.0, 0.0
        self.pending: list[Frame] = []
        self.scores: list[tuple[float, float]] = []  # (time, log odds) of each sweep, while it has rivals
        self.head_start, self.silent_frames, self._steady_frames = 0.0, 0, 0
        self.strained = False  # whether its last frame gave cause to look for another lock
        self.confirmed = False

    @property
    def start_s(self) -> float:
        """Of its next frame, on the recording's clock."""
        return self._zero_s + self._index * self._schedule.frame_s + self._offset_s

    def score(self, from_s: float, until_s: float) -> float:
        return self.head_start + sum(odds for time_s, odds in self.scores if from_s <= time_s < until_s)

    def step(self, peaks: np.ndarray, scoring: bool, echoes_from_s: float) -> None:
        """Take the next frame."""
        schedule, start_s = self._schedule, self.start_s
        found = gather(peaks, schedule.sweep, schedule.blur_s, schedule.opens_s, schedule.closes_s, start_s)
        slot_s = schedule.offset_s + (start_s - self._offset_s)
        arrival_s, std_s, snr_db, amplitude, lag_s = found.values
        time_s = start_s + schedule.end_s + _USUAL_FLIGHT_S
        frame = Frame(
            time_s, slot_s, arrival_s, std_s, snr_db, amplitude, found.first, self.number, lag_s=lag_s
        )
        first_s, starts = frame.of(frame.arrival_s, frame.first), self.filter.starts
        miss = self._follow(frame, found, first_s)
        delays_s = (first_s - slot_s)[frame.heard].tolist()
        restarted = self.filter.starts > max(starts, 1)
        self.silent_frames = 0 if delays_s else self.silent_frames + 1
        self.strained = restarted or len(delays_s) < min(MIN_ANCHORS, len(slot_s))
        if scoring:
            fit = (
                _UNTESTED
                if miss is None
                else np.nan_to_num(np.maximum(self.filter.evidence, _WORST_FIT), nan=_WORST_FIT)
            )
            odds = np.maximum(_HEARD * found.onset + fit, 0) + restarted * _RESTART / max(len(delays_s), 1)
            if miss is not None and schedule.site.floor is not None:
                odds += self._echo_odds(frame, (abs(miss) < 3) & (first_s > echoes_from_s))
            self.scores += zip(first_s[frame.heard].tolist(), odds[frame.heard].tolist(), strict=True)
        self._steer(delays_s, miss is not None and not self.filter.trouble)
        drift_ppm = 1e6 * self._drift if self.filter.starts else np.nan
        self.pending.append(frame._replace(offset_s=self._offset_s, drift_ppm=drift_ppm))
        self._index, self._offset_s = self._index + 1, self._offset_s + self._drift * schedule.frame_s

    def _follow(self, frame: Frame, found: Gathered, first_s: np.ndarray) -> np.ndarray | None:
        """Track the phone roughly. Where the track is sure, geometry has the last word on the first path."""
        follower, is_first = self.filter, found.prior == 1
        if not follower.follows(frame):
            fitting = follower.start(frame, first_s)
            if fitting is None:
                return None
            prior, self._steady_frames = 1.0 * (is_first & fitting[:, None]), 0
        else:  # among many candidates, an unsure track would find some that suit it
            prior = found.prior if self._steady_frames >= _STEADY_FRAMES else 1.0 * is_first
        chosen, miss = follower.update(frame, frame.arrival_s, frame.std_s, prior)
        fits = abs(miss) < 3
        agreed = np.count_nonzero(fits & (chosen == frame.first))
        self._steady_frames = (
            min(self._steady_frames + 1, 2 * _STEADY_FRAMES)
            if agreed >= MIN_ANCHORS
            else max(self._steady_frames - 1, 0)
        )
        if self._steady_frames >= _STEADY_FRAMES and np.count_nonzero(fits) > MIN_ANCHORS:
            frame.first[fits] = chosen[fits]
        return miss

    def _steer(self, delays_s: list[float], tracked: bool) -> None:
        """Keep the slots over the sweeps as the clocks drift apart, even if the anchors' positions are wrong."""
        if not delays_s:
            return
        follower = self.filter
        middle_s = statistics.median_low(delays_s)
        wanted_s = middle_s - _USUAL_FLIGHT_S
        if tracked:
            wanted_s = follower.state[CLOCK] / follower.speed_m_s
            self._drift = float(follower.state[DRIFT]) / follower.speed_m_s
        self._offset_s += 0.3 * (min(max(wanted_s, middle_s - _LONGEST_FLIGHT_S), middle_s) - self._offset_s)

    @functools.cached_property
    def _tracer(self) -> Tracer:
        floor = self._schedule.site.floor
        assert floor is not None
        return sound_tracer(floor, Sound((19_000.0,)), Limits(depth=1, loss_db=15, diffraction=False))

    def _echo_odds(self, frame: Frame, usable: np.ndarray) -> np.ndarray:
        """Anchors in a near-symmetric layout fit a turned track as well as the true one. Their walls' echoes do not."""
        odds, follower = np.zeros(len(usable)), self.filter
        if not usable.any():
            return odds
        places_m, velocity_m_s = follower.predict(frame).xy_m, follower.state[VX : VY + 1]
        for a in np.flatnonzero(usable):
            paths = self._tracer.trace(self._schedule.site.anchors[a].position, [*places_m[a], self._z_m])
            reading_m = paths.length_m - follower.anchors[a, 3] * (paths.arrival[:, :2] @ velocity_m_s)
            expected_m = (reading_m - reading_m[paths.direct[0]])[paths.route > 0]
            heard_m = (frame.arrival_s[a] - frame.arrival_s[a, frame.first[a]]) * follower.speed_m_s
            apart = (
                np.subtract.outer(expected_m[expected_m > _RESOLVED_M], heard_m[heard_m > 0]) / _ECHO_STD_M
            )
            nearest = abs(apart).min(axis=1, initial=np.inf)
            odds[a] = np.log(0.6 + 1.5 * np.exp(-(nearest**2) / 2) + 3 * np.exp(-4 * nearest**2)).sum()
        return odds
