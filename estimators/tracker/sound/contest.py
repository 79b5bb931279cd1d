"""Beams compete. One leads; whenever it fits badly, and now and then, rivals start afresh and may take over."""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from estimators.tracker.sound.beam import RECENT_FRAMES, Beam
from estimators.tracker.sound.layout import Heard, Layout, Start
from estimators.tracker.sound.levels import vote

_FORGET_S = 10.0  # with no sweep, after which the track is given up
_STRAINED = 0.0  # of `Beam.fit`
# In frames.
_TRIAL, _SHORTEST_REST = 6, 2
_EARLY_CHECKS, _CHECK_EVERY, _RIVALS_EVERY = (3, 5, RECENT_FRAMES), 16, 64
_MOST_BEAMS = 12
# In log odds.
_HANDICAP, _OTHER_ORDER, _RULED_OUT, _TAKEOVER, _RECEIVERS_CHOICE = 6.0, 6.0, 30.0, 1.0, 1.0
_SAME_PLACE_M, _SAME_LEVEL_M = 0.3, 0.08
_HINT_STD_M = 1.5


@dataclass
class Entry:
    beam: Beam
    began_with: float  # its log odds apart from its sweeps
    heard: float = 0.0  # the log likelihood of its heights and its sweeps
    last: float = 0.0  # the log likelihood of the last frame

    def take(self, heard: Heard, weight: float) -> None:
        self.last = self.beam.take(heard)
        self.heard += weight * self.last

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
        self._recent: deque[tuple[Heard, float]] = deque(maxlen=RECENT_FRAMES)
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
        # At one place the same chance echoes come again, and tell nothing new, unless the leader has lost them.
        weight = self.leader.repeats ** -(1 if self.leader.fit > _STRAINED else 0.5) if self.leader else 1.0
        self._recent.append((heard, weight))
        self._age, self._rested = self._age + 1, self._rested + 1
        for entry in self.entries:
            entry.take(heard, weight)
        self._rank(hint_m)
        if self.leader is None:
            self._begin(heard)
        else:
            self._challenge(self.leader, heard)
        self._rank(None)

    def _entry(self, start: Start, frames: int, odds: float) -> Entry:
        """A new beam that has heard so many of the last frames."""
        recent = list(self._recent)[-frames:]
        entry = Entry(
            Beam(self._layout, start, float(recent[0][0].time_s[0]), self._remember),
            odds,
            self._layout.level_odds(start.levels_m),
        )
        for heard, weight in recent:
            entry.take(heard, weight)
        return entry

    def _begin(self, heard: Heard) -> None:
        starts = self._layout.starts(heard, self._levels_m)
        self.entries = [self._entry(start, 1, _RECEIVERS_CHOICE * start.named) for start in starts]
        self.began_s, self._age, self._rested = float(heard.time_s[0]), 1, 0

    def _challenge(self, leader: Beam, heard: Heard) -> None:
        outvoted = False
        if self._age in _EARLY_CHECKS:
            self._revise()
        elif self._age % _CHECK_EVERY == 0:
            before_m, self._levels_m = self._levels_m, self._vote(leader)
            is_news = not np.allclose(before_m, self._levels_m, atol=_SAME_LEVEL_M / 2, equal_nan=True)
            outvoted = is_news and _differ(self._levels_m, leader.levels_m)
        strained = leader.fit < _STRAINED and self._rested >= _SHORTEST_REST
        due = self._age == _EARLY_CHECKS[0] or self._age % _RIVALS_EVERY == _CHECK_EVERY
        if strained or due or outvoted:
            self._enter(heard, strained)

    def _vote(self, beam: Beam) -> np.ndarray:
        frames, sources_m = (
            [heard for heard, _ in self._recent][-beam.frames :],
            np.concatenate(beam.sources_m),
        )
        named = np.isfinite(sources_m[:, 0])
        if not named.any():
            return np.full(2, np.nan)
        peaks = np.concatenate([heard.peaks for heard in frames])[named]
        first = np.concatenate([heard.first for heard in frames])[named]
        return vote(peaks, first, sources_m[named], self._layout.said_levels_m, self._layout.planned)

    def _revise(self) -> None:
        """Each order of the anchors takes its own vote on the heights, and hears its frames again if they differ."""
        leader, seen = self.entries[0], set()
        for entry in list(self.entries):
            beam, order = entry.beam, tuple(entry.beam.anchors)
            if order not in seen and entry.score > leader.score - _RULED_OUT / 2:
                levels_m = self._vote(beam)
                if entry is leader:
                    self._levels_m = levels_m
                if _differ(levels_m, beam.levels_m):
                    start = beam.start._replace(
                        levels_m=np.where(np.isnan(levels_m), beam.start.levels_m, levels_m)
                    )
                    self.entries.append(self._entry(start, beam.frames, entry.began_with))
            seen.add(order)

    def _enter(self, heard: Heard, strained: bool) -> None:
        """A rival is started to fit this frame, so the frame ranks the rivals but is not held against the leader."""
        rivals = [self._entry(start, 1, 0.0) for start in self._layout.starts(heard, self._levels_m)]
        best, standing = max((rival.heard for rival in rivals), default=0.0), self.entries[0].score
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

    def doubt(self, temper: float) -> np.ndarray:
        """2 × 2: how far the rivals lie from the leader, weighted by their odds to this power."""
        leader, *rivals = self.entries
        odds = np.exp([temper * (rival.score - leader.score) for rival in rivals])
        apart_m = np.reshape([rival.beam.xy_m - leader.beam.xy_m for rival in rivals], (-1, 2))
        return (odds * apart_m.T) @ apart_m / (1 + odds.sum())


def _differ(voted_m: np.ndarray, held_m: np.ndarray) -> bool:
    return bool((abs(voted_m - held_m) > _SAME_LEVEL_M).any())


def _alike(a: Beam, b: Beam) -> bool:
    return a.anchors == b.anchors and math.dist(a.xy_m, b.xy_m) < _SAME_PLACE_M
