"""The second paper's M0 to M4 on one simulation, with the error of their ranges as well as of their positions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from estimators.acoustic.estimator import AcousticEstimator
from estimators.acoustic.frames import Frame
from scenarios.scenario import Scenario
from twin.recording import Recording
from twin.tracks import track_of, truth_at
from validation.metrics import metrics
from validation.sweep_errors import sweep_errors

METHODS = {"peak": "M0", "gated": "M1", "map": "M2", "mmse": "M3", "mapse": "M4"}


class Outcome(NamedTuple):
    track: pd.DataFrame
    sweeps: pd.DataFrame  # with the `error_m` of the arrival that the estimator took for each
    figures: dict  # a row of the metrics table, with range_mean_m, range_rmse_m and range_p95_m


def without_cameras(scenario: Scenario, **reality: object) -> Scenario:
    """The audio stays the same, unless `reality` changes it."""
    changed = scenario.reality.model_copy(update={"cameras": None, **reality})
    return scenario.model_copy(update={"reality": changed})


def follow(
    estimator: AcousticEstimator, recording: Recording, heard: Sequence[Frame] | None = None
) -> Outcome:
    """Run an estimator on a simulated recording. `heard` saves it from listening again."""
    estimator.reset()
    frames, fixes, arrivals_s = estimator.frames(recording.observations, live=False), [], []
    for frame in heard or frames:
        fixes.append(estimator.update(frame))
        arrivals_s.append(estimator.arrival_s)
    site, track = estimator.site, track_of(fixes, estimator.z_m)
    arrivals = pd.DataFrame({"time_s": np.ravel(arrivals_s), "anchor": site.anchor_ids * len(fixes)})
    sweeps = sweep_errors(arrivals.dropna().sort_values("time_s"), recording.sweeps, site)
    sweeps = sweeps[np.isfinite(truth_at(recording.truth, sweeps["time_s"])[:, 0])]
    error_m = sweeps["error_m"].abs()
    ranging = {
        "range_mean_m": error_m.mean(),
        "range_rmse_m": np.sqrt((error_m**2).mean()),
        "range_p95_m": error_m.quantile(0.95),
    }
    return Outcome(track, sweeps, metrics(track, recording.truth) | ranging)
