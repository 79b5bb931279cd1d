"""When each anchor plays, so that those heard in one place do not talk over each other."""

import numpy as np
import shapely
from scipy.spatial.distance import cdist

from twin.site import Anchor, Site, Sweep

_SLOT_S = 0.09  # a sweep, and time for it to cross a room and for its echoes to fade
_CLASH = 0.05  # two anchors clash if this share of the places that hear the lesser one hear both
_EARSHOT_M = 30.0  # nearer than this and with no wall between, the receiver will not let two share a slot
_CROSSTALK = 0.2  # how much opposite sweeps disturb each other, beside like ones
_UP = Sweep()
_SWEEPS = _UP, _UP.model_copy(update={"start_hz": _UP.end_hz, "end_hz": _UP.start_hz})


def _rivalry(site: Site, heard: np.ndarray) -> np.ndarray:
    """[anchor, anchor]: the share of places that hear both."""
    both, places_m = heard @ heard.T, site.anchor_positions_m[:, :2]
    shared = both / np.maximum(np.minimum.outer(both.diagonal(), both.diagonal()), 1e-9)
    walls = shapely.MultiLineString([wall.points for wall in site.floors[0].walls])
    shapely.prepare(walls)
    a, b = np.nonzero(cdist(places_m, places_m) <= _EARSHOT_M)
    in_sight = ~shapely.crosses(walls, shapely.linestrings(np.stack([places_m[a], places_m[b]], axis=1)))
    shared[a, b] = np.maximum(shared[a, b], 2 * _CLASH * in_sight)
    return shared * ~np.eye(len(shared), dtype=bool)


def _assign(anchors: list[Anchor], kept: int, rivalry: np.ndarray, frame_s: float) -> list[Anchor] | None:
    """Greedy colouring, the most contended anchor first. None if two must clash."""
    # Half a slot is left over, since evenly spaced slots cannot be told apart from the sound alone.
    slots = max(int(frame_s / _SLOT_S - 0.5 + 1e-9), 1)
    offsets_s = np.arange(slots) * frame_s / (slots + 0.5)
    placed = dict(enumerate(anchors[:kept]))
    for index in kept + np.argsort(-rivalry[kept:].sum(axis=1), kind="stable"):
        shared = rivalry[index, list(placed)]
        apart_s = np.subtract.outer(offsets_s, [each.offset_s for each in placed.values()])
        apart = np.abs((apart_s + frame_s / 2) % frame_s - frame_s / 2) / _SLOT_S  # [slot, placed anchor]
        alike = np.array([[each.sweep == sweep for each in placed.values()] for sweep in _SWEEPS], bool)[
            :, None
        ]
        cost = (np.exp(-3 * apart) * np.where(alike, 1, _CROSSTALK)) @ (shared + 1e-3)
        cost[(alike & (apart < 0.66) & (shared > _CLASH)).any(axis=2)] = np.inf
        if np.isinf(cost.min()):
            return None
        sweep, slot = np.unravel_index(cost.argmin(), cost.shape)
        update = {"offset_s": round(float(offsets_s[slot]), 3), "sweep": _SWEEPS[sweep]}
        placed[index] = anchors[index].model_copy(update=update)
    return [placed[index] for index in range(len(anchors))]


def with_slots(site: Site, kept: int, heard: np.ndarray) -> Site:
    """A slot and a direction of sweep for all but the first `kept` anchors, from [anchor, cell] audibility.

    The frame grows until none clash.
    """
    rivalry = _rivalry(site, heard)
    frame_s = site.frame_s
    while (anchors := _assign(list(site.anchors), kept, rivalry, frame_s)) is None:
        frame_s = round(frame_s + _SLOT_S, 3)
    return site.model_copy(update={"anchors": tuple(anchors), "frame_s": frame_s})
