"""Arrival times fused with the phone's steps and heading."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from estimators.acoustic.baselines import GccPhat
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import VX, VY
from twin.aids import AID_COLUMNS
from twin.errors import InputError
from twin.observations import Observations
from twin.tracks import Fix

_LONGEST_STEP_S = 1.5
_WALKING_STD_M_S, _STANDING_STD_M_S = 0.08, 0.02


class AcousticPdr(GccPhat):
    """The paper's acoustic baseline, whose filter is also told the velocity of the latest step."""

    def reset(self) -> None:
        super().reset()
        self._steps: deque[list[float]] = deque()
        self._stepped_s, self._velocity_m_s = -np.inf, np.zeros(2)

    def frames(self, observations: Observations, live: bool) -> Iterable[Frame]:
        frames, steps = super().frames(observations, live), observations.aids.steps
        if steps is None:
            raise InputError(
                "acoustic-pdr needs the phone's steps, and the input has none (in a scenario: reality.steps)"
            )
        self._steps = deque(
            steps[list(AID_COLUMNS["steps"])].dropna().sort_values("time_s").to_numpy(float).tolist()
        )
        return frames

    def update(self, frame: Frame, /) -> Fix:
        while self._steps and self._steps[0][0] <= frame.time_s:
            time_s, length_m, heading_rad = self._steps.popleft()
            speed_m_s = length_m / np.clip(time_s - self._stepped_s, 0.2, _LONGEST_STEP_S)
            self._stepped_s = time_s
            self._velocity_m_s = speed_m_s * np.array([np.cos(heading_rad), np.sin(heading_rad)])
        if frame.time_s - self._stepped_s < _LONGEST_STEP_S:
            self._observe_velocity(self._velocity_m_s, _WALKING_STD_M_S)
        else:
            self._observe_velocity(np.zeros(2), _STANDING_STD_M_S)
        return super().update(frame)

    def _observe_velocity(self, velocity_m_s: np.ndarray, std_m_s: float) -> None:
        state, covariance, rows = self.filter.state, self.filter.covariance, slice(VX, VY + 1)
        gain = np.linalg.solve(covariance[rows, rows] + std_m_s**2 * np.eye(2), covariance[rows]).T
        state += gain @ (velocity_m_s - state[rows])
        covariance -= gain @ covariance[rows]
