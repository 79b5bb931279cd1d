"""When each anchor plays, so that those heard in one place do not talk over each other."""

import numpy as np

from twin.site import Anchor, Site, Sweep

_QUIET_S = 0.05  # after a sweep, for it to cross a room and for its echoes to fade
_CLASH = 0.02  # two anchors clash if this share of the places that hear either one hears both


def _overlap(heard: np.ndarray) -> np.ndarray:
    both = heard @ heard.T
    return (
        both
        / np.maximum(np.minimum.outer(both.diagonal(), both.diagonal()), 1e-9)
        * ~np.eye(len(both), dtype=bool)
    )


def _assign(
    anchors: list[Anchor], kept: int, overlap: np.ndarray, frame_s: float, slots: int
) -> tuple[list[Anchor], float]:
    """Greedy colouring, the most contended anchor first. Also gives the worst overlap within a slot."""
    up, slot_s = Sweep(), frame_s / slots
    down = up.model_copy(update={"start_hz": up.end_hz, "end_hz": up.start_hz})
    placed, worst = dict(enumerate(anchors[:kept])), 0.0
    for index in kept + np.argsort(-overlap[kept:].sum(axis=1), kind="stable"):
        shared = overlap[index, list(placed)]
        apart = (
            np.subtract.outer(np.arange(slots) * slot_s, [each.offset_s for each in placed.values()])
            / frame_s
            + 0.5
        ) % 1 - 0.5
        apart = np.abs(apart) * slots  # [slot, placed anchor], in slots
        slot = int((np.exp(-4 * apart) @ (shared + 1e-3)).argmin())
        # Neighbours in time sweep opposite ways, which also cancels their Doppler errors.
        rising = np.array([each.sweep.end_hz > each.sweep.start_hz for each in placed.values()])
        pull = (np.exp(-apart[slot]) * (shared + 1e-3)) @ np.where(rising, 1, -1)
        placed[index] = anchors[index].model_copy(
            update={"offset_s": round(slot * slot_s, 4), "sweep": down if pull > 0 else up}
        )
        worst = max(worst, shared[apart[slot] < 0.5].max(initial=0))
    return [placed[index] for index in range(len(anchors))], worst


def with_slots(site: Site, kept: int, heard: np.ndarray) -> Site:
    """Slots for all but the first `kept` anchors, from [anchor, cell] audibility.

    The frame grows until none clash, unless anchors that are already installed fix it.
    """
    anchors, overlap, slot_s = list(site.anchors), _overlap(heard), Sweep().duration_s + _QUIET_S
    fewest = max(int(site.frame_s / slot_s + 1e-9), 1)
    for slots in range(fewest, max(len(anchors), fewest) + 1):
        frame_s = site.frame_s if slots == fewest else round(slots * slot_s, 3)
        assigned, worst = _assign(anchors, kept, overlap, frame_s, slots)
        if kept or worst < _CLASH:
            break
    return site.model_copy(update={"anchors": tuple(assigned), "frame_s": frame_s})
