"""The report's sections on the second paper's M0 to M4."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from estimators.acoustic.arrivals import receive
from estimators.acoustic.estimator import AcousticEstimator
from estimators.registry import make_estimator
from scenarios.ablation import METHODS, Outcome, follow, without_cameras
from scenarios.locate import height_for
from scenarios.simulate import Simulation, simulate
from validation.report.page import Section
from validation.report.style import colours, new_figure, styled

_LEAST_ERROR_M = 1e-3


def _outcomes(simulation: Simulation, names: list[str]) -> dict[str, Outcome]:
    scenario, site, recording = simulation.scenario, simulation.site, simulation.recording
    height_m, audio = height_for(recording, None), recording.observations.audio
    assert audio is not None
    options = {each.title: each.options for each in scenario.estimators if each.title == each.name}
    heard, outcomes = list(receive(audio, site, height_m)), {}
    for name in names:
        estimator = make_estimator(name, site, height_m, simulation.seed, **options.get(name, {}))
        assert isinstance(estimator, AcousticEstimator)
        if name == "peak" and name in scenario.published and scenario.reality.people:
            empty = simulate(without_cameras(scenario, people=0), seed=simulation.seed).recording
            outcomes["M0 peak, nobody about"] = follow(estimator, empty)
        outcomes[f"{METHODS[name]} {name}"] = follow(estimator, recording, heard)
    return outcomes


def _ranging(outcomes: dict[str, Outcome], published: dict[str, float] | None) -> Section:
    shares, figure = np.linspace(0, 1, 401), new_figure(height_in=3.4)
    axes = figure.add_subplot(
        xlabel="ranging error (m)", ylabel="share of sweeps", xscale="log", ylim=(0, 1.01)
    )
    for label, colour in colours(outcomes).items():
        error_m = outcomes[label].sweeps["error_m"].abs().quantile(shares).clip(lower=_LEAST_ERROR_M)
        axes.plot(error_m, shares, color=colour, label=label, linewidth=1.8)
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(loc="outside right upper")
    text = "The error of the arrival that each method gave its filter, with the true clock and Doppler shift taken off."
    if published and "rmse_m" in published:
        text += f" The paper gives an RMSE of {published['rmse_m']:.3f} m for M4, against surveyed distances."
    return Section("Ranging error", text, figure)


def ablation_sections(simulation: Simulation, titles: Collection[str]) -> list[Section]:
    """None unless one of M0 to M4 ran under its own name."""
    names, published = [name for name in METHODS if name in titles], simulation.scenario.published
    if not names or simulation.recording.sweeps is None:
        return []
    outcomes = _outcomes(simulation, names)
    paper = {f"{METHODS[name]} {name}": published.get(name, {}) for name in names}
    if "M0 peak, nobody about" in outcomes:
        paper["M0 peak, nobody about"] = paper.pop("M0 peak")
    table = pd.DataFrame(
        {
            "Method": label,
            "Mean here": figures["mean_m"],
            "Mean published": paper.get(label, {}).get("mean_m"),
            "P95 here": figures["p95_m"],
            "P95 published": paper.get(label, {}).get("p95_m"),
            "Ranging mean": figures["range_mean_m"],
            "Ranging RMSE": figures["range_rmse_m"],
            "Ranging P95": figures["range_p95_m"],
        }
        for label, (_, _, figures) in outcomes.items()
    )
    text = "Errors in metres. The paper measured M0 with nobody about, and M1 to M4 among moving people."
    with styled():
        return [Section("M0 to M4", text, table=table), _ranging(outcomes, published.get("mapse-ranging"))]
