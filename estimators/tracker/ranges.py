"""`tracker` on Wi-Fi ranges."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.tracker.error_model import ErrorModel
from estimators.tracker.occupancy import Occupancy
from estimators.tracker.offline import conclude, solve_walk
from estimators.tracker.online import Follower
from estimators.tracker.passes import Gaussians, Knowledge
from estimators.tracker.places import Places
from estimators.tracker.rows import Rows
from estimators.tracker.settings import Settings
from estimators.tracker.survey import learn_errors, straightness
from twin.jit import kernel
from twin.observations import Observations
from twin.recording import Recording
from twin.scans import Scan, Scans
from twin.site import Site
from twin.tracks import Fix, no_fix, track_table

MIN_APS = 3
HEARD_WITHIN_S = 10.0
_CELL_M, _SURVEYED_CELL_M = 0.5, 0.3
_TOO_FEW = no_fix(f"too few APs (under {MIN_APS} heard within {HEARD_WITHIN_S:.0f} s)")


@kernel
def _aps_heard_near(time_s: np.ndarray, heard_s: np.ndarray, ap: np.ndarray, aps: int) -> np.ndarray:
    counts, distinct = np.zeros(aps, np.int64), np.empty(len(time_s), np.int64)
    first = end = present = 0
    for epoch in range(len(time_s)):
        while end < len(ap) and heard_s[end] <= time_s[epoch] + HEARD_WITHIN_S:
            present += counts[ap[end]] == 0
            counts[ap[end]] += 1
            end += 1
        while first < end and heard_s[first] < time_s[epoch] - HEARD_WITHIN_S:
            counts[ap[first]] -= 1
            present -= counts[ap[first]] == 0
            first += 1
        distinct[epoch] = present
    return distinct


def _first_knowledge(
    model: ErrorModel, settings: Settings, surveyed_m: np.ndarray | None = None
) -> Knowledge:
    occupancy = Occupancy(model.places, surveyed_m)
    return Knowledge(model, occupancy, occupancy.first_shares, settings.speed_m_s, settings)


class RangeTracker(Estimator):
    """With `adapt` off it learns nothing from the walk, so that scans far apart in time are independent."""

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        adapt: bool = True,
        settings: Settings | None = None,
    ) -> None:
        super().__init__(site, height_m, seed)
        self._adapt, self._settings = adapt, settings or Settings()
        self._knowledge: Knowledge | None = None
        self.reset()

    @property
    def knowledge(self) -> Knowledge:
        if self._knowledge is None:
            model = ErrorModel.prior(Places(self.site, self.z_m, _CELL_M), self._settings)
            self._knowledge = _first_knowledge(model, self._settings)
        return self._knowledge

    def fit(self, survey: Sequence[Recording]) -> None:
        places, parts = (
            Places(self.site, self.z_m, _SURVEYED_CELL_M),
            [self.surveyed_scans(each) for each in survey],
        )
        local_m = places.to_local(np.vstack([xy_m for _, xy_m in parts]))
        known = ~np.isnan(local_m[:, 0])
        row_by_row = np.arange(known.sum() + 1)  # each range has its own true position
        rows = Rows.of(Scans.joined([scans for scans, _ in parts], row_by_row, len(places.ap_m), known))
        local_m = local_m[known]
        model = learn_errors(ErrorModel.prior(places, self._settings), rows, local_m, self._settings)
        settings = self._settings.after_survey(straightness(rows.time_s, local_m))
        self._knowledge = _first_knowledge(model, settings, local_m)
        self.reset()

    def _in_site(self, local: Gaussians) -> Gaussians:
        places = self.knowledge.model.places
        return Gaussians(places.to_site(local.mean_m), places.axes.T @ local.covariance_m2 @ places.axes)

    def locate(self, observations: Observations) -> pd.DataFrame:
        scans = self.scans(observations)
        rows, heard = Rows.of(scans), ~np.isnan(scans.range_m)
        enough = (
            _aps_heard_near(rows.time_s, scans.attempt_time_s[heard], scans.ap[heard], scans.ap_count)
            >= MIN_APS
        )
        xy_m, covariance_m2 = np.full((len(rows), 2), np.nan), np.full((len(rows), 2, 2), np.nan)
        if enough.any():
            solution = solve_walk(self.knowledge, rows, self._adapt)
            xy_m, covariance_m2 = self._in_site(
                conclude(solution, rows.step_s, self.knowledge.settings.grid_blend)
            )
        xy_m[~enough] = np.nan
        return track_table(rows.time_s, xy_m, self.z_m, covariance_m2, np.where(enough, "ok", _TOO_FEW))

    def reset(self) -> None:
        self._follower: Follower | None = None
        self._last_heard_s = np.full(len(self.ap_positions_m), -np.inf)

    def update(self, scan: Scan, /) -> Fix:
        self._follower = self._follower or Follower(self.knowledge, self._adapt)
        xy_m, covariance_m2 = self._in_site(self._follower.update(scan))
        self._last_heard_s[scan.ap[~np.isnan(scan.range_m)]] = scan.time_s
        if np.count_nonzero(self._last_heard_s >= scan.time_s - HEARD_WITHIN_S) < MIN_APS:
            return Fix(scan.time_s, status=_TOO_FEW)
        return Fix(scan.time_s, xy_m[0, 0], xy_m[0, 1], covariance_m2[0])
