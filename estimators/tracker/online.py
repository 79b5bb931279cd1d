"""A walk as it happens: the grid filter, a short smoother behind it, and now and then a look back to learn."""

from collections import deque

import numpy as np

from estimators.tracker.grid_filter import advance
from estimators.tracker.offline import Solution, conclude, lasting_m2, solve_walk
from estimators.tracker.passes import Gaussians, Knowledge, Smoothed
from estimators.tracker.rows import Rows
from twin.scans import Scan, Scans

_WINDOW = 16  # epochs in the smoother
_MEMORY = 1200  # epochs to learn from
_FIRST_LESSON = 6


class Follower:
    def __init__(self, start: Knowledge, adapt: bool) -> None:
        self._start = self._knowledge = start
        self._adapt, self._count, self._next_lesson = adapt, 0, _FIRST_LESSON
        self._scans: deque[Scan] = deque(maxlen=_MEMORY)
        shape = start.model.places.shape
        self._belief, self._gain, self._box = np.zeros(shape), np.empty(shape), (0, 0, 0, 0)
        self._state, self._blur_m2 = np.empty((0, 4)), np.empty(0)

    def _rows(self, epochs: int) -> Rows:
        scans = [self._scans[i] for i in range(-min(epochs, len(self._scans)), 0)]
        offsets = np.cumsum([0, *(len(scan.ap) for scan in scans)])
        return Rows.of(Scans.joined(scans, offsets, len(self._start.model.offset_m)))

    def _learn(self) -> None:
        """Solve the remembered walk afresh, at ever longer intervals, so that the cost per epoch stays bounded."""
        self._next_lesson += min(self._count // 2, _MEMORY // 4)
        lesson = solve_walk(self._start, self._rows(_MEMORY))
        self._knowledge = lesson.knowledge
        self._state, self._blur_m2 = lesson.fine.state[:-1], lesson.fine.blur_m2[:-1]

    def _filter(self, rows: Rows, speed_m_s: np.ndarray, epochs: int) -> Gaussians:
        """Take the grid filter through the last few epochs."""
        board, moments = self._knowledge.board, np.empty((1, 5))
        evidence = self._knowledge.evidence(rows, speed_m_s, self._count - len(rows))
        for epoch in range(len(rows) - epochs, len(rows)):
            self._box = advance(board, evidence, epoch, self._belief, self._box, self._gain, moments[0])
        return Gaussians.of_moments(moments, self._start.model.places.cell_m)

    def update(self, scan: Scan) -> Gaussians:
        self._scans.append(scan)
        self._count += 1
        rows, learns = self._rows(_WINDOW), self._adapt and self._count >= self._next_lesson
        if learns:
            self._learn()
        knowledge, settings = self._knowledge, self._knowledge.settings
        kept = slice(len(self._state) - len(rows) + 1, None)
        state = np.vstack([self._state[kept], np.zeros(4)])
        linked = not np.isinf(rows.step_s[-1])
        if linked:
            state[-1] = state[-2]
            state[-1, :2] += state[-2, 2:] * min(rows.step_s[-1], 2)
        speed_m_s = settings.online_haste * np.maximum(
            knowledge.speeds(rows, state), 0.8 * knowledge.speed_m_s
        )
        coarse = self._filter(rows, speed_m_s, len(rows) if learns else 1)
        apart_m = coarse.mean_m[0] - state[-1, :2]
        if not linked:
            state[-1, :2] = coarse.mean_m[0]
        elif (
            apart_m @ np.linalg.solve(coarse.covariance_m2[0], apart_m) > 9
        ):  # the grid has found a better mode
            state[-1 - np.argmax(np.isinf(rows.step_s[::-1])) :, :2] += apart_m
        blur_m2 = np.r_[self._blur_m2[kept], coarse.variance_m2]
        fine = knowledge.refine(rows, state, speed_m_s, blur_m2, 8, turns=False)
        self._state, self._blur_m2 = fine.state, fine.blur_m2
        last = Solution(
            knowledge, Smoothed(*(each[-1:] for each in fine)), coarse, lasting_m2(knowledge, rows, fine)[-1:]
        )
        return conclude(last, rows.step_s[-1:], settings.online_grid_blend)
