"""The past with hindsight: a beam's best history is filtered again and smoothed (Rauch, Tung and Striebel)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from estimators.tracker.sound.association import absorb
from estimators.tracker.sound.beam import Beam, Step
from estimators.tracker.sound.readings import forecast, vagueness
from estimators.tracker.sound.state import (
    AGILITY_M2_S3,
    EXACT,
    MOTION,
    STILL,
    TURNING,
    advance,
    carry_rows,
    forget,
)

_BLOCK = 600  # events are smoothed with at least this many after them, so that memory stays bounded


class _Event(NamedTuple):
    """A sweep, or a time that was asked for."""

    time_s: float
    mode: int
    step: Step | None = None
    taken: np.ndarray | None = None


class _Filtered(NamedTuple):
    ahead: np.ndarray  # the forecast from the event before
    ahead_covariance: np.ndarray
    linked: np.ndarray  # the covariance of the state before with that forecast
    mean: np.ndarray
    covariance: np.ndarray


def _best_history(steps: list[Step]) -> tuple[int, list[_Event]]:
    """The start from which the likeliest hypothesis came, and what it made of each sweep."""
    at, events = 0, []
    for step in reversed(steps):
        events.append(_Event(step.time_s, int(step.mode[at]), step, step.taken[at]))
        at = step.parent[at]
    return at, events[::-1]


def _with_times(sweeps: list[_Event], time_s: np.ndarray, direction: int) -> list[_Event]:
    """A time between sweeps moves as the next one does."""
    modes = [*(event.mode for event in sweeps), TURNING]
    following = np.searchsorted([direction * event.time_s for event in sweeps], direction * time_s)
    asked = [_Event(each_s, modes[at]) for each_s, at in zip(time_s.tolist(), following, strict=True)]
    return sorted([*asked, *sweeps], key=lambda event: direction * event.time_s)


def _filter(
    events: list[_Event], now_s: float, mean: np.ndarray, covariance: np.ndarray, std: np.ndarray
) -> Iterator[_Filtered]:
    for time_s, mode, step, taken in events:
        mean, covariance, linked = mean.copy(), covariance.copy(), covariance.copy()
        carry_rows(linked, time_s - now_s, mode == STILL)
        advance(mean, covariance, time_s - now_s, mode == STILL, AGILITY_M2_S3[mode])
        if step is not None and step.renewed:
            forget(mean, covariance, np.array(step.renewed), std)
            linked[:, step.renewed] = 0
        ahead, ahead_covariance, now_s = mean.copy(), covariance.copy(), time_s
        if step is not None and taken is not None:
            expected, slopes = np.empty((len(taken), 2)), np.empty((len(taken), len(mean)))
            forecast(mean, vagueness(covariance, 0.0), step.sweep, expected, slopes)
            absorb(mean, covariance, expected, slopes, taken)
        yield _Filtered(ahead, ahead_covariance, linked, mean, covariance)


def _backwards(block: list[_Filtered]) -> tuple[np.ndarray, np.ndarray]:
    """The motion at each event, and its covariance."""
    ahead, ahead_covariance, linked, mean, covariance = map(np.array, zip(*block, strict=True))
    invertible = ahead_covariance.copy()
    invertible[:, EXACT, EXACT] = 1
    gains = np.linalg.solve(invertible, linked.swapaxes(1, 2))
    for at in range(len(block) - 1, 0, -1):
        mean[at - 1] += (mean[at] - ahead[at]) @ gains[at]
        covariance[at - 1] += gains[at].T @ (covariance[at] - ahead_covariance[at]) @ gains[at]
    return mean[:, :MOTION].copy(), covariance[:, :MOTION, :MOTION].copy()


def smooth(beam: Beam, time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state's first columns, and their covariance, at rising times within the beam's life."""
    assert beam.steps is not None
    layout, belief = beam.layout, beam.belief()
    start, sweeps = _best_history(beam.steps)
    events, std = _with_times(sweeps, time_s, beam.direction), layout.std.copy()
    std[layout.anchor_columns] *= belief.anchor_scale
    std[layout.surface_columns] *= belief.wall_scale
    mean = beam.origin.mean[start].copy()
    covariance = np.diag(std**2) if beam.direction > 0 else beam.origin.covariance[start].copy()
    block: list[_Filtered] = []
    parts = []
    for filtered in _filter(events, beam.born_s, mean, covariance, std):
        if len(block) == 2 * _BLOCK:
            parts.append([each[:_BLOCK] for each in _backwards(block)])
            del block[:_BLOCK]
        block.append(filtered)
    asked = [event.step is None for event in events]
    means, covariances = (np.concatenate(each)[asked] for each in zip(*parts, _backwards(block), strict=True))
    return means[:: beam.direction], covariances[:: beam.direction]
