"""Where in the frame each anchor's sweep may arrive, and which peaks there are its candidates."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely

from estimators.acoustic.detector import FLOOR, POWER, STD, SWEEP, TIME
from estimators.acoustic.frames import CANDIDATES
from twin.errors import InputError
from twin.jit import kernel
from twin.site import Site

_SAME_SLOT_S = 0.005
_EARSHOT_M = 30.0
_REACH_S = 0.13  # the longest flight that is listened for
_MOST_LEAD_S = 0.06
_LOOK_BACK_S = 0.015
ONSET_SNR = 10 ** (13 / 10)
_FIRST_PATH = 10 ** (
    -14.5 / 10
)  # of the strongest. Crosstalk and ringing lie below it, but so may a shadowed path
_CANDIDATE = 10 ** (-32 / 10)
_LEAST_CONTRAST = 2.5
_MOST_EARLY = 3


class Schedule:
    def __init__(self, site: Site) -> None:
        if not site.anchors:
            raise InputError(f"site '{site.name}' has no anchors, so audio cannot be used")
        _check_distinct(site)
        self.site, self.frame_s = site, site.frame_s
        self.sweeps = list(dict.fromkeys(anchor.sweep for anchor in site.anchors))
        self.sweep = np.array([self.sweeps.index(anchor.sweep) for anchor in site.anchors])
        self.offset_s = np.array([anchor.offset_s for anchor in site.anchors])
        self.duration_s = np.array([anchor.sweep.duration_s for anchor in site.anchors])
        # [anchor, other]: how long after its own slot the other's comes, where their sweeps are alike.
        apart_s = (self.offset_s - self.offset_s[:, None]) % self.frame_s
        apart_s[
            (self.sweep != self.sweep[:, None]) | (np.minimum(apart_s, self.frame_s - apart_s) < _SAME_SLOT_S)
        ] = self.frame_s
        before_s, after_s = apart_s.min(axis=0), apart_s.min(axis=1)
        self.gap_s = float(after_s.min())
        self.opens_s = self.offset_s - np.minimum(0.15 * before_s, _MOST_LEAD_S)
        self.closes_s = self.offset_s + np.minimum(
            after_s - np.minimum(0.15 * after_s, _MOST_LEAD_S), _REACH_S
        )
        self.close_s, self.end_s = float(self.closes_s.max()), float((self.offset_s + self.duration_s).max())


def _check_distinct(site: Site) -> None:
    """Anchors may share a slot and a sweep only where a wall or a long way parts them."""
    walls = shapely.MultiLineString([wall.points for floor in site.floors for wall in floor.walls])
    for a, b in itertools.combinations(site.anchors, 2):
        if (
            abs(math.remainder(a.offset_s - b.offset_s, site.frame_s)) < _SAME_SLOT_S
            and math.dist(a.position, b.position) < _EARSHOT_M
            and a.sweep == b.sweep
            and not walls.crosses(shapely.LineString([a.position[:2], b.position[:2]]))
        ):
            raise InputError(
                f"site '{site.name}': anchors '{a.id}' and '{b.id}' play the same sweep at the same time, "
                "so they cannot be told apart: give each its own offset_s or band"
            )


class Gathered(NamedTuple):
    values: np.ndarray  # [arrival_s, std_s, snr_db, amplitude][anchor, candidate]
    first: np.ndarray
    prior: np.ndarray  # [anchor, candidate]: the odds that it is the straight path, by its looks alone
    onset: np.ndarray  # [anchor]: from 0 to 1, how clearly the sweep stands out from what came before


@kernel
def gather(
    peaks: np.ndarray, sweep: np.ndarray, opens_s: np.ndarray, closes_s: np.ndarray, start_s: float
) -> Gathered:
    """The candidates of the frame that starts at `start_s`."""
    anchors, time_s = len(sweep), peaks[:, TIME]
    values, prior = np.full((4, anchors, CANDIDATES), np.nan), np.zeros((anchors, CANDIDATES))
    firsts, onset = np.full(anchors, -1), np.zeros(anchors)
    for a in range(anchors):
        low, high = (
            np.searchsorted(time_s, start_s + opens_s[a]),
            np.searchsorted(time_s, start_s + closes_s[a]),
        )
        power = np.where(peaks[low:high, SWEEP] == sweep[a], peaks[low:high, POWER], 0.0)
        clear = power > ONSET_SNR * peaks[low:high, FLOOR]
        if not clear.any():
            continue
        strongest = power.max()
        first = np.argmax(clear & (power >= _FIRST_PATH * strongest))
        if not clear[first] or power[first] < _FIRST_PATH * strongest:
            continue
        quiet = peaks[low + first, FLOOR]
        before = 8 * quiet
        for p in range(np.searchsorted(time_s, time_s[low + first] - _LOOK_BACK_S), low + first):
            if peaks[p, SWEEP] == sweep[a]:
                before = max(before, peaks[p, POWER])
        if strongest < _LEAST_CONTRAST * before:  # a late echo of an earlier sweep
            continue
        onset[a] = min(math.log(strongest / before) / 3, 1.0)

        rank = np.where(power > max(_CANDIDATE * strongest, ONSET_SNR * quiet), power, 0.0)
        rank[first], early = np.inf, 0
        for p in range(first - 1, -1, -1):
            wanted = clear[p] and power[p] > _CANDIDATE * strongest and early < _MOST_EARLY
            rank[p], early = np.inf if wanted else 0.0, early + wanted
        kept = np.sort(np.argsort(-rank)[: min(CANDIDATES, np.count_nonzero(rank))])
        for c, p in enumerate(kept):
            values[0, a, c], values[1, a, c] = time_s[low + p], peaks[low + p, STD]
            values[2, a, c], values[3, a, c] = (
                10 * math.log10(power[p] / peaks[low + p, FLOOR]),
                math.sqrt(power[p]),
            )
            prior[a, c] = (
                1.0
                if p == first
                else 0.5
                if p < first
                else 0.05 * (clear[p] and power[p] > 4 * power[:p].max())
            )
        firsts[a] = early
    return Gathered(values, firsts, prior, onset)


def frame_starts_s(peaks: np.ndarray, schedule: Schedule, from_s: float, to_s: float) -> list[float]:
    """Each frame start that would put a loud onset of this span in some anchor's slot, the likeliest first."""
    known = peaks[: peaks[:, TIME].searchsorted(to_s)]
    onsets = known[(known[:, TIME] >= from_s) & (known[:, POWER] > 1.5 * ONSET_SNR * known[:, FLOOR])]
    frame_s, scored = schedule.frame_s, []
    for index in range(len(schedule.sweeps)):
        offsets_s, own = (
            np.unique(schedule.offset_s[schedule.sweep == index]),
            onsets[onsets[:, SWEEP] == index],
        )
        for _ in range(min(len(offsets_s) + 1, 12)):
            if not len(own):
                break
            loudest_s = own[own[:, POWER].argmax(), TIME]
            own = own[abs(own[:, TIME] - loudest_s) > min(0.4 * schedule.gap_s, 0.05)]
            for start_s in loudest_s - offsets_s - 0.01:
                turns = np.ceil((from_s - start_s - schedule.offset_s) / frame_s - 0.1) * frame_s
                found = gather(
                    known, schedule.sweep, schedule.opens_s + turns, schedule.closes_s + turns, start_s
                )
                heard = np.flatnonzero(found.first >= 0)
                if len(heard):
                    earliest_s = (
                        found.values[0, heard, found.first[heard]] - (schedule.offset_s + turns)[heard]
                    ).min()
                    energy = np.sum(found.values[3, heard, found.first[heard]] ** 2)
                    scored.append((found.onset.sum(), energy, earliest_s - 0.005))
    scored.sort(reverse=True)
    return [start_s for score, _, start_s in scored if score >= 0.6 * scored[0][0]]
