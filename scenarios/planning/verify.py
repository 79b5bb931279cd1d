"""Checking a layout by full simulation: walk all over the floor, locate the walks, and measure."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from estimators.registry import make_estimator
from scenarios.planning.error_map import ErrorMap
from scenarios.planning.places import Cells, priority_at
from twin.progress import steps
from twin.seeds import stream
from twin.tracks import truth_at
from twin.world.reality import Failure, Reality
from twin.world.visit import simulate_visit
from twin.world.walkers import Stop

_AREA_PER_STOP_M2 = 12.0
_FEWEST_STOPS, _MOST_STOPS = 16, 50
_NO_FIX_M = 1e3  # an epoch without a fix counts as worse than any with one


@dataclass(frozen=True)
class Verification:
    fixes: pd.DataFrame  # seed, x_m and y_m of the truth, error_m (NaN without a fix), weight

    def quantile_m(self, share: float) -> float:
        error_m = np.quantile(
            self.fixes["error_m"].fillna(_NO_FIX_M),
            share,
            weights=self.fixes["weight"],
            method="inverted_cdf",
        )
        return float(error_m if error_m < _NO_FIX_M else np.inf)

    @property
    def p90_m(self) -> float:
        return self.quantile_m(0.9)

    @property
    def availability(self) -> float:
        return float(np.average(self.fixes["error_m"].notna(), weights=self.fixes["weight"]))


def _tour(cells: Cells, space: int, rng: np.random.Generator) -> tuple[Stop, ...]:
    """Random places, each followed by the nearest that is left, so that time is spread evenly over the floor."""
    places_m = cells.position_m[cells.space == space, :2]
    count = int(np.clip(len(places_m) * cells.size_m**2 / _AREA_PER_STOP_M2, _FEWEST_STOPS, _MOST_STOPS))
    left, tour = list(places_m[rng.integers(len(places_m), size=count)]), list[np.ndarray]()
    while left:
        tour.append(
            left.pop(int(np.linalg.norm(np.subtract(left, tour[-1]), axis=1).argmin()) if tour else 0)
        )
    return tuple(Stop(at=tuple(place_m), wait_s=1.0) for place_m in tour)


def verify(
    error_map: ErrorMap, seeds: Sequence[int], lost: str | None = None, estimator: str = "tracker"
) -> Verification:
    """A walk for each seed, each in a world of its own, with the device `lost` silent throughout."""
    site, cells, walk = error_map.site, error_map.cells, error_map.walk
    reality = Reality(failures=(Failure(ap=lost),)) if lost else Reality()
    # Spaces that are not joined on foot get walks in proportion to their weight.
    shares = np.bincount(cells.space, cells.weight)
    spaces = np.searchsorted(np.cumsum(shares), (np.arange(len(seeds)) + 0.5) / len(seeds))
    tree, parts = KDTree(cells.position_m[:, :2]), []
    for seed, space in steps(list(zip(seeds, spaces, strict=True)), "Verifying"):
        walker = walk.model_copy(update={"route": _tour(cells, space, stream(seed, "tour"))})
        recording = simulate_visit(site, reality, [walker], None, seed)[walk.id]
        track = make_estimator(estimator, site, walk.height_m, seed).locate(recording.observations)
        true_m = truth_at(recording.truth, track["time_s"])
        track, true_m = track[~np.isnan(true_m[:, 0])], true_m[~np.isnan(true_m[:, 0])]
        weight = priority_at(site.floors[0], true_m) * (tree.query(true_m)[0] < 2 * cells.size_m + 0.5)
        error_m = np.hypot(*(track[["x_m", "y_m"]].to_numpy() - true_m).T)
        parts.append(
            pd.DataFrame(
                {
                    "seed": seed,
                    "x_m": true_m[:, 0],
                    "y_m": true_m[:, 1],
                    "error_m": error_m,
                    "weight": weight / weight.sum() * shares[space] / (spaces == space).sum(),
                }
            )
        )
    return Verification(pd.concat(parts, ignore_index=True))
