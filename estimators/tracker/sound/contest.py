"""Beams compete. One leads; whenever it fits badly, and now and then, rivals start afresh and may take over."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from estimators.acoustic.kalman import MIN_ANCHORS
from estimators.tracker.sound.beam import RECENT_FRAMES, Beam
from estimators.tracker.sound.layout import Heard, Layout, Start
from estimators.tracker.sound.levels import vote

_FORGET_S = 10.0  # with no sweep, after which the track is given up
_STRAINED = 0.0  # of `Beam.fit`
# In frames.
_TRIAL, _SHORTEST_REST, _YOUTH = 6, 2, RECENT_FRAMES
_EARLY_CHECKS, _CHECK_EVERY, _FULL_CHECK_EVERY = (3, 5, 8), 16, 64
_MOST_BEAMS = 12
# In log odds.
_HANDICAP, _OTHER_ORDER, _RULED_OUT, _TAKEOVER, _RECEIVERS_CHOICE = 6.0, 6.0, 30.0, 1.0, 1.0
_SAME_PLACE_M, _SAME_LEVEL_M = 0.3, 0.08
_HINT_STD_M = 1.5


@dataclass
class Entry:
    beam: Beam
    began_with: float  # its log odds apart from its sweeps
    heard: float = 0.0  # the log likelihood of its sweeps
    last: float = 0.0  # the log likelihood of the last frame

    def take(self, heard: Heard) -> None:
        self.last = self.beam.take(heard)
        self.heard += self.last

    @property
    def evidence(self) -> float:
        return self.began_with + self.heard

    @property
    def score(self) -> float:
        """With what it makes of the site's survey."""
        return self.evidence + self.beam.belief().gained


class Contest:
    def __init__(self, layout: Layout, remember: bool) -> None:
        self._layout, self._remember = layout, remember
        self.entries: list[Entry] = []  # the leader first
        self.began_s, self._age, self._rested = -np.inf, 0, 0
        self._recent: deque[Heard] = deque(maxlen=RECENT_FRAMES)
        self._levels_m = np.full(2, np.nan)

    @property
    def leader(self) -> Beam | None:
        return self.entries[0].beam if self.entries else None

    def take(self, heard: Heard, hint_m: np.ndarray | None) -> None:
        """`hint_m` is Wi-Fi's (x, y, spread), which tells like rooms and turned tracks apart."""
        if not len(heard.time_s):
            return
        if self.leader and heard.time_s[0] - self.leader.time_s > _FORGET_S + self._layout.frame_s:
            self.entries = []
        self._recent.append(heard)
        self._age, self._rested = self._age + 1, self._rested + 1
        for entry in self.entries:
            entry.take(heard)
        self._rank(hint_m)
        if self.leader is None:
            self._begin(heard)
        else:
            self._challenge(self.leader, heard)
        self._rank(None)

    def _entry(self, start: Start, frames: list[Heard], odds: float) -> Entry:
        entry = Entry(Beam(self._layout, start, float(frames[0].time_s[0]), self._remember), odds)
        for heard in frames:
            entry.take(heard)
        return entry

    def _begin(self, heard: Heard) -> None:
        starts = self._layout.starts(heard, self._levels_m)
        self.entries = [self._entry(start, [heard], _RECEIVERS_CHOICE * start.named) for start in starts]
        self.began_s, self._age, self._rested = float(heard.time_s[0]), 1, 0

    def _challenge(self, leader: Beam, heard: Heard) -> None:
        outvoted = False
        if self._age in _EARLY_CHECKS or self._age % _CHECK_EVERY == 0:
            outvoted = self._vote(leader)
            if self._age <= _YOUTH:
                self._revise()
        strained = leader.fit < _STRAINED and self._rested >= _SHORTEST_REST
        full = strained or self._age % _FULL_CHECK_EVERY == _CHECK_EVERY or self._age == _EARLY_CHECKS[0]
        if (full or (outvoted and self._age > _YOUTH)) and len(heard.time_s) >= MIN_ANCHORS:
            self._enter(heard, strained)

    def _vote(self, leader: Beam) -> bool:
        """Whether the echoes show heights that are new, and that the leader does not hold."""
        frames = list(self._recent)[-leader.frames :]
        sources_m = np.concatenate(leader.sources_m)
        named = np.isfinite(sources_m[:, 0])
        if not named.any():
            return False
        peaks, first = (
            np.concatenate([getattr(each, name) for each in frames])[named] for name in ("peaks", "first")
        )
        before_m, self._levels_m = (
            self._levels_m,
            vote(peaks, first, sources_m[named], self._layout.said_levels_m),
        )
        return self._is_outvoted(leader) and not np.allclose(
            before_m, self._levels_m, 0, _SAME_LEVEL_M / 2, True
        )

    def _is_outvoted(self, beam: Beam) -> bool:
        return bool((abs(self._levels_m - beam.levels_m) > _SAME_LEVEL_M).any())

    def _revise(self) -> None:
        """Each order of the anchors hears all its frames again, knowing the heights."""
        best, seen = self.entries[0].score, set()
        for entry in list(self.entries):
            beam, order = entry.beam, tuple(entry.beam.anchors)
            if order not in seen and entry.score > best - _RULED_OUT / 2 and self._is_outvoted(beam):
                levels_m = np.where(np.isnan(self._levels_m), beam.start.levels_m, self._levels_m)
                frames = list(self._recent)[-beam.frames :]
                self.entries.append(
                    self._entry(beam.start._replace(levels_m=levels_m), frames, entry.began_with)
                )
            seen.add(order)

    def _enter(self, heard: Heard, strained: bool) -> None:
        """A rival is started to fit this frame, so the frame ranks the rivals but is not held against the leader."""
        rivals = [self._entry(start, [heard], 0.0) for start in self._layout.starts(heard, self._levels_m)]
        best, standing = max((rival.last for rival in rivals), default=0.0), self.entries[0].score
        for rival in rivals:
            alike = [entry.score for entry in self.entries if entry.beam.anchors == rival.beam.anchors]
            level = standing if strained else max([standing - _OTHER_ORDER, *alike])
            rival.began_with = level - _HANDICAP - best
        self.entries, self._rested = self.entries + rivals, 0

    def _rank(self, hint_m: np.ndarray | None) -> None:
        if len(self.entries) < 2:
            return
        if hint_m is not None:
            for entry in self.entries:
                apart = math.dist(entry.beam.xy_m, hint_m[:2]) / math.hypot(hint_m[2], _HINT_STD_M)
                entry.began_with -= math.log1p(apart**2)
        best, leader = max(entry.evidence for entry in self.entries), self.entries[0]
        alive = [entry for entry in self.entries if entry.evidence > best - _RULED_OUT]
        alive.sort(key=lambda entry: -entry.score - _TAKEOVER * (entry is leader and entry.beam.frames > 1))
        self.entries = []
        for entry in alive[:_MOST_BEAMS]:
            tried = entry.beam.frames >= _TRIAL
            if not (tried and any(_alike(entry.beam, other.beam) for other in self.entries)):
                self.entries.append(entry)

    def doubt(self) -> np.ndarray:
        """2 × 2: how far the rivals lie from the leader, weighted by their odds."""
        leader, *rivals = self.entries
        odds = np.exp([rival.score - leader.score for rival in rivals])
        apart_m = np.reshape([rival.beam.xy_m - leader.beam.xy_m for rival in rivals], (-1, 2))
        return (odds * apart_m.T) @ apart_m / (1 + odds.sum())


def _alike(a: Beam, b: Beam) -> bool:
    return a.anchors == b.anchors and math.dist(a.xy_m, b.xy_m) < _SAME_PLACE_M
