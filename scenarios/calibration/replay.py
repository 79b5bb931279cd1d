"""A real walk, repeated in the twin, and the two compared."""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd
import simpy

from estimators.registry import make_estimator
from scenarios.calibration.survey import scan_period_s
from twin.observations import Observations
from twin.progress import steps
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_table
from twin.world.profiles import Profile
from twin.world.ranging import Terminal
from twin.world.reality import Reality
from twin.world.walkers import Walk, Walker
from twin.world.world import World
from validation.metrics import errors
from validation.range_errors import range_errors

ESTIMATORS = ("huber", "tracker")
_LONGEST_PAUSE_S = 30.0


class _Retracer:
    """Stands in for a walker, and is wherever the truth says."""

    def __init__(self, time_s: np.ndarray, truth: pd.DataFrame, z_m: float) -> None:
        self.walk, self._time_s, self._truth, self._z_m = Walk(), time_s, truth, z_m

    def position_m(self, time_s: np.ndarray) -> np.ndarray:
        plan_m = [np.interp(time_s, self._time_s, self._truth[axis]) for axis in ("x_m", "y_m")]
        return np.stack([*plan_m, np.full(time_s.shape, self._z_m)], axis=-1)


def replay(real: Recording, site: Site, profile: Profile, height_m: float, seed: int) -> Recording:
    """The same route and pace of scans, simulated, and logged with no more than the real recording holds."""
    assert real.truth is not None
    ranges, steps_s = real.observations.ranges, np.diff(real.truth["time_s"])
    period_s = min(scan_period_s(ranges), _LONGEST_PAUSE_S)
    time_s = np.r_[0, np.cumsum(np.minimum(steps_s, _LONGEST_PAUSE_S))]
    world = World(site, Reality(), [], seed)
    walker = _Retracer(time_s, real.truth, site.elevation_m + height_m)
    responders = [simpy.Resource(world.env) for _ in site.access_points]
    terminal = Terminal(
        world, cast(Walker, walker), profile.model_copy(update={"scan_period_s": period_s}), responders
    )
    world.env.run(time_s[-1] + period_s)
    simulated = terminal.tables()[0]
    if ranges["range_m"].notna().all():
        simulated = simulated.dropna(subset="range_m", ignore_index=True)
    simulated = simulated.assign(
        **{name: np.nan for name in ("rssi_dbm", "std_m") if ranges[name].isna().all()}
    )
    x_m, y_m, _ = walker.position_m(simulated["time_s"].to_numpy()).T
    truth = truth_table(simulated["time_s"], x_m, y_m)
    return Recording(Observations(ranges=simulated), truth, site, height_m, real.source, simulated=True)


def errors_of(recordings: Sequence[Recording], site: Site, height_m: float) -> dict[str, np.ndarray]:
    """The sizes of the range errors, and of each estimator's position errors with no survey."""
    bare = Site(access_points=site.access_points)
    found = {
        "range": [
            range_errors(replace(each, links=None), bare, site.elevation_m + height_m)["error_m"].abs()
            for each in recordings
        ]
    }
    for name in ESTIMATORS:
        estimator = make_estimator(name, site, height_m)
        found[name] = [
            errors(estimator.locate(Observations(ranges=each.observations.ranges)), each.truth)["error_m"]
            for each in recordings
        ]
    return {name: pd.concat(parts).dropna().to_numpy() for name, parts in found.items()}


def compare(
    real: Sequence[Recording], site: Site, profile: Profile, height_m: float, seeds: Sequence[int]
) -> dict[str, dict[str, np.ndarray]]:
    """The `real` and the `simulated` errors. Estimators are given the same site for both."""
    simulated = [
        replay(each, site, profile, height_m, seed) for seed in steps(seeds, "Replaying") for each in real
    ]
    return {"real": errors_of(real, site, height_m), "simulated": errors_of(simulated, site, height_m)}


def comparison_table(comparisons: dict[str, dict[str, dict[str, np.ndarray]]]) -> pd.DataFrame:
    """From `compare`'s result for each of some named twins."""
    rows = [
        (
            twin,
            name,
            figure,
            *(
                np.quantile(sides[side][name], share) if len(sides[side][name]) else np.nan
                for side in ("real", "simulated")
            ),
        )
        for twin, sides in comparisons.items()
        for name in sides["real"]
        for figure, share in (("median", 0.5), ("p90", 0.9))
    ]
    table = pd.DataFrame(rows, columns=["twin", "error", "figure", "real_m", "simulated_m"])
    return table.assign(ratio=table["simulated_m"] / table["real_m"])
