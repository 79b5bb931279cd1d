"""Where in the frame each anchor's sweep may arrive, and which peaks there are its candidates."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import shapely

from estimators.acoustic.detector import FLOOR, LAG, POWER, STD, SWEEP, TIME
from estimators.acoustic.frames import CANDIDATES
from twin.acoustics.sweeps import doppler_s
from twin.errors import InputError
from twin.jit import kernel
from twin.site import Site, Sweep

_SAME_SLOT_S = 0.005
_EARSHOT_M = 30.0
_REACH_S = 0.13  # the longest flight that is listened for
_MOST_LEAD_S = 0.06
_LOOK_BACK_S = 0.015
_ECHOES_S, _OVER_ECHOES = 0.025, 4.0
ONSET_SNR = 10 ** (13 / 10)
# Of the strongest peak. Crosstalk lies below the first. A path above the second counts if echoes soon follow it.
_FIRST_PATH, _SHADOWED_PATH = 10 ** (-14.5 / 10), 10 ** (-24 / 10)
_SOON_S, _OVER_RINGING = 0.004, 10.0
_SIDELOBE_CELLS, _WALKING_MACH = 2.8, 0.003
_FAINTEST = 10 ** (-35 / 10)  # of the loudest peak lately: fainter ones do not set the frame
_STRAYS_S, _FLUTTER_S = 0.045, 0.07
_LULL_S, _OVER_LULL = 0.01, 20.0
_CANDIDATE = 10 ** (-32 / 10)
_LEAST_CONTRAST = 2.5
_MOST_EARLY = 3


def _blur_s(sweep: Sweep) -> float:
    """How far ahead of a path a weak peak may be its sidelobe, or scattered sound with another Doppler shift."""
    return max(_SIDELOBE_CELLS / abs(sweep.end_hz - sweep.start_hz), _WALKING_MACH * abs(doppler_s(sweep)))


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
        self.blur_s = np.array([_blur_s(anchor.sweep) for anchor in site.anchors])
        # [anchor, other]: how long after its own slot the other's comes, where their sweeps are alike.
        apart_s = (self.offset_s - self.offset_s[:, None]) % self.frame_s
        apart_s[
            (self.sweep != self.sweep[:, None]) | (np.minimum(apart_s, self.frame_s - apart_s) < _SAME_SLOT_S)
        ] = self.frame_s
        before_s, after_s = apart_s.min(axis=0), apart_s.min(axis=1)
        self.near_s = min(0.45 * float(after_s.min()), 0.045)  # times closer than this belong to one slot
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
    values: np.ndarray  # [arrival_s, std_s, snr_db, amplitude, lag_s][anchor, candidate]
    first: np.ndarray
    prior: np.ndarray  # [anchor, candidate]: the odds that it is the straight path, by its looks alone
    onset: np.ndarray  # [anchor]: from 0 to 1, how clearly the sweep stands out from what came before


@kernel
def _loudest_before(peaks: np.ndarray, row: int, span_s: float) -> tuple[float, float]:
    """The highest and the third highest power among the like peaks that lead up to one."""
    highest = second = third = 0.0
    for p in range(row - 1, -1, -1):
        if peaks[p, TIME] < peaks[row, TIME] - span_s:
            break
        if peaks[p, SWEEP] == peaks[row, SWEEP]:
            power = peaks[p, POWER]
            highest, second, third = (
                max(highest, power),
                max(second, min(highest, power)),
                max(third, min(second, power)),
            )
    return highest, third


@kernel
def _clearness(peaks: np.ndarray, low: int, power: np.ndarray) -> np.ndarray:
    """For each peak from row `low` on: 1 if it is clear of its floor, and 2 if also of earlier sweeps' last echoes."""
    clear, weak = np.zeros(len(power), np.int64), power.max() / 10
    for p in range(len(power)):
        if power[p] > ONSET_SNR * peaks[low + p, FLOOR]:
            echo = _OVER_ECHOES * _loudest_before(peaks, low + p, _ECHOES_S)[1]
            if echo < power[p] < weak:  # between parallel walls, echoes come back in bursts
                echo = _loudest_before(peaks, low + p, _FLUTTER_S)[1]
            clear[p] = 1 + (power[p] > echo)
    return clear


@kernel
def _is_stray(peaks: np.ndarray, low: int, power: np.ndarray, p: int) -> bool:
    """Whether a peak is more like the late echoes of earlier sweeps than like the strongest in its slot."""
    highest, third = _loudest_before(peaks, low + p, _STRAYS_S)
    if third < 10 * peaks[low + p, FLOOR]:
        return False
    for later in range(p + 1, len(power)):  # after a true onset, no lull ends in a louder one
        if power[later] > max(2 * power[p], _OVER_LULL * _loudest_before(peaks, low + later, _LULL_S)[0]):
            return True
    soon = np.searchsorted(peaks[low : low + len(power), TIME], peaks[low + p, TIME] + _SOON_S)
    supported = (power[p + 1 : soon] > power[p] / 2).any() or 4 * power[p] > power.max()
    return power[p] ** 2 <= (third if supported else highest) * power.max()


@kernel
def _first_path(peaks: np.ndarray, low: int, power: np.ndarray, clear: np.ndarray, blur_s: float) -> int:
    """The earliest strong peak that is no stray, or a shadowed one that leads up to it. −1 for none."""
    strongest, first = power.max(), -1
    for p in range(len(power)):
        if clear[p] == 2 and power[p] >= _FIRST_PATH * strongest and not _is_stray(peaks, low, power, p):
            first = p
            break
    reached_s = peaks[low + first, TIME]
    for p in range(first - 1, -1, -1):
        time_s = peaks[low + p, TIME]
        if time_s < reached_s - _SOON_S:
            break
        if clear[p] and power[p] > _SHADOWED_PATH * strongest:
            reached_s = time_s
            sudden = power[p] > _OVER_RINGING * _loudest_before(peaks, low + p, _STRAYS_S)[1]
            if clear[p] == 2 and sudden and time_s < peaks[low + first, TIME] - blur_s:
                first = p
    return first


@kernel
def _candidates(power: np.ndarray, clear: np.ndarray, first: int, least: float) -> np.ndarray:
    """The first path, the few clear peaks just before it, and the strongest after it."""
    rank, early = np.where(power > least, power, 0.0), 0
    rank[first] = np.inf
    for p in range(first - 1, -1, -1):
        wanted = clear[p] > 0 and power[p] > _CANDIDATE * power.max() and early < _MOST_EARLY
        rank[p], early = np.inf if wanted else 0.0, early + wanted
    return np.sort(np.argsort(-rank)[: min(CANDIDATES, np.count_nonzero(rank))])


@kernel
def gather(
    peaks: np.ndarray,
    sweep: np.ndarray,
    blur_s: np.ndarray,
    opens_s: np.ndarray,
    closes_s: np.ndarray,
    start_s: float,
) -> Gathered:
    """The candidates of the frame that starts at `start_s`."""
    anchors, time_s = len(sweep), peaks[:, TIME]
    values, prior = np.full((5, anchors, CANDIDATES), np.nan), np.zeros((anchors, CANDIDATES))
    firsts, onset = np.full(anchors, -1), np.zeros(anchors)
    for a in range(anchors):
        low, high = (
            np.searchsorted(time_s, start_s + opens_s[a]),
            np.searchsorted(time_s, start_s + closes_s[a]),
        )
        if low == high:
            continue
        power = np.where(peaks[low:high, SWEEP] == sweep[a], peaks[low:high, POWER], 0.0)
        clear, strongest = _clearness(peaks, low, power), power.max()
        first = _first_path(peaks, low, power, clear, blur_s[a])
        if first < 0:
            continue
        quiet = peaks[low + first, FLOOR]
        contrast = strongest / max(8 * quiet, _loudest_before(peaks, low + first, _LOOK_BACK_S)[0])
        if contrast < _LEAST_CONTRAST:
            continue
        onset[a] = min(math.log(contrast) / 3, 1.0)
        for c, p in enumerate(
            _candidates(power, clear, first, max(_CANDIDATE * strongest, ONSET_SNR * quiet))
        ):
            values[0, a, c], values[1, a, c] = time_s[low + p], peaks[low + p, STD]
            values[2, a, c], values[3, a, c] = (
                10 * math.log10(power[p] / peaks[low + p, FLOOR]),
                math.sqrt(power[p]),
            )
            values[4, a, c] = peaks[low + p, LAG]
            if p == first:
                prior[a, c], firsts[a] = 1.0, c
            elif p < first:
                prior[a, c] = 0.5 if clear[p] == 2 else 0.2
            elif clear[p] and power[p] > 4 * power[:p].max():
                prior[a, c] = 0.05
    return Gathered(values, firsts, prior, onset)


def loud(peaks: np.ndarray) -> np.ndarray:
    """Those that noise alone next to never gives."""
    return peaks[peaks[:, POWER] > 1.5 * ONSET_SNR * peaks[:, FLOOR]]


def frame_starts_s(peaks: np.ndarray, schedule: Schedule, from_s: float, to_s: float) -> list[float]:
    """Each frame start that would put a loud onset just after `from_s` in some anchor's slot, the likeliest first."""
    known = peaks[: peaks[:, TIME].searchsorted(to_s)]
    span = known[slice(*known[:, TIME].searchsorted([from_s, from_s + schedule.frame_s]))]
    onsets = loud(span[span[:, POWER] > _FAINTEST * known[:, POWER].max(initial=0)])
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
            own = own[abs(own[:, TIME] - loudest_s) > schedule.near_s]
            for start_s in loudest_s - offsets_s - 0.01:
                turns = np.ceil((from_s - 0.0101 - start_s - schedule.offset_s) / frame_s) * frame_s
                found = gather(
                    known,
                    schedule.sweep,
                    schedule.blur_s,
                    schedule.opens_s + turns,
                    schedule.closes_s + turns,
                    start_s,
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
