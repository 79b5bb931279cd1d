"""Who followed the phone best at each time, once the whole recording is known.

A beam that took over was right before it led, and perhaps before it was born. So each is followed back from its
birth, for as long as it explains the sweeps better than those that led then.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.beam import Beam
from estimators.tracker.sound.layout import Heard
from estimators.tracker.sound.smoother import smooth
from estimators.tracker.sound.state import CLOCK, X, Y

_GIVE_UP = 40.0  # in log odds
_BENEFIT = 1.0  # a frame: in a tie, the beam that won in the end is right
_LONGEST_GAP_S = 10.0


class Record(NamedTuple):
    """One frame in which something was heard."""

    heard: Heard
    leader: Beam | None
    evidence: float


class Span(NamedTuple):
    """From the frame that starts at `from_s`, until the next span."""

    from_s: float
    beam: Beam
    ancestor: Beam  # the beam that it was followed back from, or itself


def _follow_back(beam: Beam, records: list[Record], end: int) -> tuple[Beam, int]:
    """A beam that goes back from the frame before `end`, and the first frame that it should be given."""
    motion, _ = smooth(beam, np.array([beam.born_s]), False)
    start = beam.start._replace(places_m=motion[:, [X, Y, CLOCK]], levels_m=beam.levels_m)
    back = Beam(beam.layout, start, beam.born_s, True, -1)
    lead, most, first = 0.0, 0.0, end
    for at in range(end - 1, -1, -1):
        heard, _, evidence = records[at]
        if lead < most - _GIVE_UP or back.time_s - heard.time_s[-1] > _LONGEST_GAP_S + beam.layout.frame_s:
            break
        lead += back.take(heard) - evidence + _BENEFIT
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
        yield Span(time_s[born], beam, beam)
        back, end = _follow_back(beam, records, born)
        if end < born and back.steps:
            yield Span(time_s[end], back, beam)
