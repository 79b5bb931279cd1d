"""Find the coefficients that the second paper does not give, on seeds 1000 to 1009 of its four scenarios.

python -m benchmarks.calibrate_mapse
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from benchmarks.second_paper import SCENARIOS
from estimators.acoustic.arrivals import arrival_table, receive
from estimators.acoustic.frames import Frame
from estimators.vision.informed import Mapse
from estimators.vision.priors import AnchorModel
from estimators.vision.settings import Settings
from scenarios.ablation import follow
from scenarios.simulate import simulate
from twin.acoustics.air import sound_speed_m_s
from twin.recording import Recording
from twin.tracks import truth_at
from twin.vision.scene_model import scenes_of
from validation.sweep_errors import sweep_errors

GRIDS: list[dict[str, list[float]]] = [
    {"range_std_m": [0.05, 0.1], "agility_m2_s3": [0.7, 1.5, 3]},
    {"risk_penalty": [1, 3, 10]},
    {"top": [0.8, 0.95], "entropy": [0.2, 0.6]},
    {"window": [1.5, 2, 3]},
]
_DIRECT_M = 0.1  # a first peak that is no further out came by the direct path


class Trial(NamedTuple):
    recording: Recording
    frames: list[Frame]


def _examples(trial: Trial) -> list[tuple]:
    """For each sweep: whether its first peak was the direct path, and what its anchor made of the true place."""
    recording, rows = trial.recording, []
    site, scenes = recording.site, scenes_of(recording.observations.aids.scenes)
    sweeps = sweep_errors(arrival_table(trial.frames, site), recording.sweeps, site)
    sweeps[["x_m", "y_m"]] = truth_at(recording.truth, sweeps["time_s"])
    for anchor in site.anchors:
        times_s, own = zip(
            *((time_s, scene) for time_s, name, scene in scenes if name == anchor.id), strict=True
        )
        models = [AnchorModel(anchor, scene, sound_speed_m_s(site.air), Settings()) for scene in own]
        for sweep in sweeps[sweeps["anchor"] == anchor.id].dropna().itertuples():
            latest = np.searchsorted(times_s, sweep.time_s, "right") - 1
            prior = models[latest].prior(np.array([sweep.x_m, sweep.y_m, recording.height_m, 0]))
            direct = abs(sweep.error_m) < _DIRECT_M
            rows.append((direct, prior.sight - 1, -prior.risk, prior.pointing, own[latest].quality))
    return rows


def fit_weights(trials: list[Trial]) -> dict[str, float]:
    """Logistic regression. The images' quality hardly varies here, so its coefficient stays as it is."""
    table = np.array([row for trial in trials for row in _examples(trial)], float)
    sign, known = 2 * table[:, 0] - 1, Settings().by_quality * table[:, 4]
    bias, *slopes = minimize(
        lambda beta: np.logaddexp(0, -sign * (beta[0] + table[:, 1:4] @ beta[1:] + known)).sum(),
        np.ones(4),
        bounds=[(None, None), *[(0, 100)] * 3],
    ).x
    values = np.round([bias - slopes[0], *slopes], 1).tolist()
    return dict(zip(("bias", "by_sight", "by_risk", "by_pointing"), values, strict=True))


def p95_m(trials: list[Trial], options: dict[str, Any]) -> float:
    outcomes = (follow(Mapse(each.recording.site, **options), *each) for each in trials)
    return float(np.mean([outcome.figures["p95_m"] for outcome in outcomes]))


def calibrate(trials: list[Trial]) -> dict[str, float]:
    """The weights, then each grid in turn by the mean P95 error."""
    options = fit_weights(trials)
    print(options, flush=True)
    for grid in GRIDS:
        choices = [dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values())]
        table = pd.DataFrame(choices).assign(p95_m=[p95_m(trials, options | choice) for choice in choices])
        print(table.to_string(index=False), flush=True)
        options |= choices[table["p95_m"].argmin()]
    return options


if __name__ == "__main__":
    recordings = (simulate(name, seed=seed).recording for name in SCENARIOS for seed in range(1000, 1010))
    print(calibrate([Trial(each, list(receive(each.observations.audio, each.site))) for each in recordings]))
