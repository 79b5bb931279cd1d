"""Beams compete. One leads; whenever it fits badly, and now and then, rivals start afresh and may take over."""

import math
from dataclasses import dataclass

import numpy as np

from estimators.acoustic.kalman import MIN_ANCHORS
from estimators.tracker.sound.beam import Beam
from estimators.tracker.sound.layout import Heard, Layout

_FORGET_S = 10.0  # with no sweep, after which the track is given up
_STRAINED = 0.0  # of `Beam.fit`
_TRIAL_FRAMES, _FIRST_CHECK, _LONGEST_REST = 6, 2, 64
_MOST_BEAMS = 12
# In log odds.
_HANDICAP, _RULED_OUT, _TAKEOVER, _RECEIVERS_CHOICE = 6.0, 30.0, 1.0, 1.0
_SAME_PLACE_M = 0.3
_HINT_WEIGHT, _HINT_STD_M = 1.0, 1.5


@dataclass
class Entry:
    beam: Beam
    evidence: float  # the log odds from its sweeps
    score: float = 0.0  # the same, with what it makes of the site's survey
    last: float = 0.0  # the log likelihood of the last frame


class Contest:
    def __init__(self, layout: Layout, remember: bool) -> None:
        self._layout, self._remember = layout, remember
        self.entries: list[Entry] = []  # the leader first
        self.began_s = -np.inf
        self._rested, self._rest = 0, _FIRST_CHECK

    @property
    def leader(self) -> Beam | None:
        return self.entries[0].beam if self.entries else None

    def take(self, heard: Heard, receivers: np.ndarray, hint_m: np.ndarray | None) -> None:
        """`hint_m` is Wi-Fi's (x, y, spread), which tells like rooms and turned tracks apart."""
        if not len(heard.time_s):
            return
        if self.leader and heard.time_s[0] - self.leader.time_s > _FORGET_S + self._layout.frame_s:
            self.entries = []
        for entry in self.entries:
            entry.last = entry.beam.take(heard)
            entry.evidence += entry.last
        self._rested += 1
        if len(heard.time_s) >= MIN_ANCHORS and self._is_due():
            self._enter(heard, receivers)
        if len(self.entries) > 1:
            self._rank(hint_m)

    def _is_due(self) -> bool:
        strained = self.leader is None or (self.leader.fit < _STRAINED and self._rested >= _FIRST_CHECK)
        return strained or self._rested >= self._rest

    def _enter(self, heard: Heard, receivers: np.ndarray) -> None:
        """A rival was started to fit this frame, so the frame ranks the rivals but is not held against the leader."""
        rivals, born_s = [], float(heard.time_s[0])
        for start in self._layout.starts(heard, receivers):
            beam = Beam(self._layout, start, born_s, self._remember)
            last = beam.take(heard)
            rivals.append(Entry(beam, last + _RECEIVERS_CHOICE * start.named, last=last))
        if not self.entries:
            self.began_s, self._rest = born_s, _FIRST_CHECK
        else:
            self._rest, leader = min(4 * self._rest, _LONGEST_REST), self.entries[0]
            best = max((rival.evidence for rival in rivals), default=0.0)
            for rival in rivals:
                rival.evidence += leader.evidence + leader.beam.belief().gained - _HANDICAP - best
        self.entries, self._rested = self.entries + rivals, 0

    def _rank(self, hint_m: np.ndarray | None) -> None:
        for entry in self.entries:
            if hint_m is not None:
                apart = math.dist(entry.beam.xy_m, hint_m[:2]) / math.hypot(hint_m[2], _HINT_STD_M)
                entry.evidence -= _HINT_WEIGHT * math.log1p(apart**2)
        best, leader = max(entry.evidence for entry in self.entries), self.entries[0]
        alive = [entry for entry in self.entries if entry.evidence > best - _RULED_OUT]
        for entry in alive:
            entry.score = entry.evidence + entry.beam.belief().gained
        alive.sort(key=lambda entry: -entry.score - _TAKEOVER * (entry is leader and entry.beam.frames > 1))
        self.entries = []
        for entry in alive[:_MOST_BEAMS]:
            tried = entry.beam.frames >= _TRIAL_FRAMES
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
