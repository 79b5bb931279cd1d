"""Who followed the phone best at each time, once the whole recording is known.

A beam that took over was right before it led, and perhaps before it was born. Its own first frames are its worst.
So each is followed back through its birth, for as long as it explains the sweeps better than those that led then.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.beam import Beam
from estimators.tracker.sound.layout import Heard
from estimators.tracker.sound.smoother import smooth

_GIVE_UP = 40.0  # in log odds
_BENEFIT = 1.0  # a frame: in a tie, the beam that won in the end is right
_UNEXPLAINED = -3.0  # the log likelihood of a sweep that nobody followed
_LONGEST_GAP_S = 10.0
_SETTLING_FRAMES = 4


class Record(NamedTuple):
    """One frame in which something was heard."""

    heard: Heard
    leader: Beam | None
    evidence: float


class Span(NamedTuple):
    """From the frame that starts at `from_s`, until the next span."""

    from_s: float
    beam: Beam


def _follow_back(beam: Beam, records: list[Record], born: int, settled: int) -> tuple[Beam, int]:
    """A beam that goes back from the frame before `settled`, and the first frame that it should be given."""
    turn_s = records[settled].heard.time_s[0]
    motion, covariance = smooth(beam, np.array([turn_s]))
    back, lead, most, first = beam.turned(turn_s, motion[0], covariance[0]), 0.0, 0.0, born
    for at in range(settled - 1, -1, -1):
        heard, _, evidence = records[at]
        gap_s = back.time_s - heard.time_s[-1] - beam.layout.frame_s
        if at < born and (lead < most - _GIVE_UP or gap_s > _LONGEST_GAP_S):
            break
        gained = back.take(heard) - max(evidence, _UNEXPLAINED * len(heard.time_s)) + _BENEFIT
        lead += gained * (at < born)
        if lead > most:
            most, first = lead, at
    return back, first


def spans(records: list[Record]) -> Iterator[Span]:
    """The last first."""
    end, time_s = len(records), np.array([record.heard.time_s[0] for record in records])
    while end:
        beam = records[end - 1].leader
        if beam is None:
            end -= 1
            continue
        born = min(int(time_s.searchsorted(beam.born_s)), end - 1)
        settled = min(born + 2 * _SETTLING_FRAMES, end - 1)
        back, end = _follow_back(beam, records, born, settled)
        handed = (born + settled + 1) // 2 if back.steps else born
        yield Span(time_s[handed], beam)
        if back.steps:
            yield Span(time_s[end], back)
