"""Audio in, frames of candidate arrivals out, block by block and with no clock shared with the anchors.

Each way to match the slots with the anchors is a `Lock`. They compete in a round until one is left.
"""

import copy
import math

import numpy as np

from estimators.acoustic.detector import COLUMNS, SWEEP, TIME, Detector
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import SweepFilter
from estimators.acoustic.lock import Lock
from estimators.acoustic.slots import Schedule, frame_starts_s, loud
from estimators.contract import DEFAULT_HEIGHT_M
from twin.acoustics.sweeps import check_rate
from twin.audio import Audio
from twin.site import Site

_MOST_LOCKS = 24
_CLEAR_LEAD, _RULED_OUT = 8.0, 30.0  # in log odds
_PATIENCE_FRAMES = 3  # a live receiver then answers with its best guess
_ROUND_FRAMES = 60
_REST_FRAMES = 3  # between rounds


class Receiver:
    """Unless `live`, frames are held back until the slots are beyond doubt, or for 60 frames."""

    def __init__(
        self,
        site: Site,
        rate_hz: int,
        start_s: float = 0.0,
        height_m: float = DEFAULT_HEIGHT_M,
        *,
        live: bool = True,
        keep_audio: bool = True,
    ) -> None:
        check_rate(site.anchors, rate_hz, "the audio")
        self._schedule, self._z_m = Schedule(site), site.elevation_m + height_m
        self._rate_hz, self._start_s, self._live = rate_hz, start_s, live
        self._detector = Detector(self._schedule.sweeps, rate_hz)
        self._blank = SweepFilter(site, self._z_m, shadowed=0.2)
        self._peaks = np.empty((0, COLUMNS))
        self._blocks: list[np.ndarray] | None = [] if keep_audio else None
        self._received, self._dropped = 0, 0
        self._locks: list[Lock] = []
        self._lock_count, self._scored_from_s = 0, start_s
        self._round_s, self._rest_until_s, self._given_s = start_s, start_s, start_s - site.frame_s / 2

    def push(self, samples: np.ndarray) -> list[Frame]:
        """Take the next samples of one channel. Gives the frames that they complete."""
        self._received += len(samples)
        if self._blocks is not None:
            self._blocks.append(np.array(samples, np.float32))
        done = self._detector.done
        self._add(self._detector.push(samples))
        frames = []
        for sample in range(done + self._detector.hop, self._detector.done + 1, self._detector.hop):
            frames += self._advance(self._start_s + sample / self._rate_hz)
        return self._with_audio(frames)

    def flush(self) -> list[Frame]:
        """The recording has ended. Gives the frames that were still open or held back."""
        schedule, end_s = self._schedule, self._start_s + self._received / self._rate_hz
        self._add(self._detector.flush())
        whole_s = 0.9 * np.array([sweep.duration_s for sweep in schedule.sweeps])
        self._peaks = self._peaks[self._peaks[:, TIME] + whole_s[self._peaks[:, SWEEP].astype(int)] <= end_s]
        if not self._locks:
            self._begin_round(self._first_onset_s(end_s) - 0.02, end_s)
        self._step_locks(end_s + schedule.close_s - schedule.opens_s.min())
        if not self._locks:
            return self._silence(end_s)
        (best, leader), *rivals = self._ranked(np.inf)
        leader.confirmed |= bool(rivals) and best - rivals[0][0] >= _CLEAR_LEAD
        frames = self._release(leader, end_s)
        frames = [frame for frame in frames if frame.time_s <= end_s or frame.heard.any()]
        if frames and frames[-1].time_s > end_s > (frames[-2].time_s if len(frames) > 1 else -np.inf):
            frames[-1] = frames[-1]._replace(time_s=end_s)
        return self._with_audio(frames)

    def _add(self, peaks: np.ndarray) -> None:
        if len(peaks):
            peaks[:, TIME] += self._start_s
            oldest_s = (
                min((lock.start_s for lock in self._locks), default=self._given_s)
                - 3 * self._schedule.frame_s
                - 0.1
            )
            self._peaks = np.concatenate([self._peaks[self._peaks[:, TIME].searchsorted(oldest_s) :], peaks])

    def _advance(self, now_s: float) -> list[Frame]:
        """All peaks before `now_s` are known."""
        frame_s = self._schedule.frame_s
        if not self._locks:
            onset_s = self._first_onset_s(now_s)
            if onset_s + frame_s <= now_s:
                self._begin_round(onset_s - 0.02, now_s)
            if not self._locks:
                return self._silence(now_s - 2 * frame_s)
        if not self._step_locks(now_s):
            return []
        leader, lead = self._compete(now_s) if len(self._locks) > 1 else (self._locks[0], np.inf)
        patient = lead < _CLEAR_LEAD and now_s < self._round_s + _PATIENCE_FRAMES * frame_s
        frames = [] if len(self._locks) > 1 and (patient or not self._live) else self._release(leader, now_s)
        doubted = leader.strained or not leader.confirmed
        if doubted and len(self._locks) == 1 and now_s >= self._rest_until_s:
            self._begin_round(now_s - frame_s - 0.03, now_s)
        return frames

    def _first_onset_s(self, now_s: float) -> float:
        time_s = loud(self._peaks)[:, TIME]
        recent_s = now_s - self._schedule.frame_s - 3 * self._detector.hop / self._rate_hz
        return float(time_s[(recent_s < time_s) & (time_s < now_s)].min(initial=np.inf))

    def _begin_round(self, heard_from_s: float, now_s: float) -> None:
        """Rivals come from the onsets of one frame's span. The lock that holds so far has a head start."""
        schedule, frame_s = self._schedule, self._schedule.frame_s
        from_s = self._given_s if self._locks else max(self._given_s - frame_s, self._start_s)
        for lock in self._locks:
            from_s = lock.start_s + schedule.opens_s.min()
            lock.scores, lock.head_start = [], _CLEAR_LEAD + 2 if lock.confirmed else 2.0
        for start_s in frame_starts_s(self._peaks, schedule, heard_from_s, now_s):
            apart_s = [abs(math.remainder(start_s - lock.start_s, frame_s)) for lock in self._locks]
            if len(self._locks) < _MOST_LOCKS and min(apart_s, default=np.inf) > schedule.near_s:
                start_s += frame_s * math.ceil((from_s - start_s - schedule.offset_s.max() - 0.03) / frame_s)
                self._lock_count += 1
                self._locks.append(
                    Lock(schedule, self._z_m, start_s, self._lock_count, copy.copy(self._blank))
                )
        self._round_s, self._rest_until_s = now_s, now_s + _REST_FRAMES * frame_s
        self._scored_from_s = from_s
        if len(self._locks) == 1:
            self._locks[0].confirmed = True

    def _step_locks(self, now_s: float) -> bool:
        stepped = False
        for lock in self._locks:
            while lock.start_s + self._schedule.close_s <= now_s:
                lock.step(self._peaks, len(self._locks) > 1, self._round_s + self._schedule.frame_s)
                stepped = True
        return stepped

    def _ranked(self, until_s: float) -> list[tuple[float, Lock]]:
        return sorted(
            ((lock.score(self._scored_from_s, until_s), lock) for lock in self._locks),
            key=lambda pair: -pair[0],
        )

    def _compete(self, now_s: float) -> tuple[Lock, float]:
        """Drop the locks that are ruled out, by the sweeps that all have seen. Gives the leader and its lead."""
        ranked = self._ranked(min(lock.start_s for lock in self._locks) + self._schedule.opens_s.min())
        (best, leader), frame_s = ranked[0], self._schedule.frame_s
        self._locks = [lock for score, lock in ranked if score > best - _RULED_OUT]
        if len(self._locks) == 1:
            leader.confirmed = True
        elif leader.silent_frames > _REST_FRAMES or now_s > self._round_s + _ROUND_FRAMES * frame_s:
            self._locks, leader.confirmed = [leader], best - ranked[1][0] >= _CLEAR_LEAD
        self._rest_until_s = now_s + _REST_FRAMES * frame_s
        return leader, best - ranked[1][0]

    def _release(self, leader: Lock, now_s: float) -> list[Frame]:
        schedule, frames = self._schedule, []
        timely_s = now_s - self._detector.hop / self._rate_hz - (schedule.close_s - schedule.end_s) - 0.05
        for frame in leader.pending:
            if frame.time_s > self._given_s + schedule.frame_s / 2:
                frames.append(
                    frame._replace(
                        settled=leader.confirmed, late=self._live and bool(frame.time_s < timely_s)
                    )
                )
                self._given_s = frame.time_s
        for lock in self._locks:
            lock.pending = [
                frame for frame in lock.pending if frame.time_s > self._given_s + schedule.frame_s / 2
            ]
        return frames

    def _silence(self, until_s: float) -> list[Frame]:
        frames = []
        while self._given_s + self._schedule.frame_s <= until_s:
            self._given_s += self._schedule.frame_s
            frames.append(Frame.silent(self._given_s, len(self._schedule.sweep)))
        return frames

    def _with_audio(self, frames: list[Frame]) -> list[Frame]:
        """Each frame gets the samples that were kept, which reach back to before its first slot."""
        if self._blocks is None or not frames:
            return frames
        samples = np.concatenate(self._blocks)
        audio = Audio.of(samples, self._rate_hz, self._start_s + self._dropped / self._rate_hz)
        needed = math.floor((self._given_s - self._schedule.frame_s - 0.1 - audio.start_s) * self._rate_hz)
        self._blocks, self._dropped = [samples[max(needed, 0) :]], self._dropped + max(needed, 0)
        return [frame._replace(audio=audio) for frame in frames]
