"""Planned layouts beside the usual ones, all simulated: python -m benchmarks.planning [NAME...]

INDOORTWIN_DATA is the folder that holds the public plans.
"""

import sys
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

import indoortwin
from benchmarks.first_paper import DATA
from benchmarks.sim_to_real import intel_site
from scenarios.planning.error_map import ErrorMap
from scenarios.planning.places import Cells, mount_points
from scenarios.planning.search import Search
from scenarios.planning.verify import verify
from twin.site import AccessPoint, Site

SEEDS = range(10)
BUILDINGS: dict[str, tuple[Callable[[], Site], int]] = {
    "office": (lambda: indoortwin.load_scenario("demo").site, 6),
    "intel": (intel_site, 10),
    "duplex": (
        lambda: indoortwin.import_plan(DATA / "plans/ifc-duplex/Duplex_A_20110907.ifc", floor="Level 1").site,
        6,
    ),
    "warehouse": (lambda: indoortwin.load_scenario("warehouse").site, 30),
}


def _on_ceiling(error_map: ErrorMap, xy_m: np.ndarray) -> np.ndarray:
    mounts_m = mount_points(error_map.site, "ceiling", None, 20_000)
    return mounts_m[KDTree(mounts_m[:, :2]).query(xy_m)[1]]


def grid(error_map: ErrorMap, count: int) -> np.ndarray:
    """Of the lattices with `count` points in the building, or the next fewest above, the one with least gaps."""
    cells_m = error_map.cells.position_m[:, :2]
    low_m, size_m, tree = cells_m.min(axis=0), np.ptp(cells_m, axis=0), KDTree(cells_m)
    choices = []
    for rows in range(2, count + 1):
        for columns in range(max(2, count // rows), 2 * count // rows + 2):
            shares = np.meshgrid((np.arange(columns) + 0.5) / columns, (np.arange(rows) + 0.5) / rows)
            points_m = low_m + np.reshape(shares, (2, -1)).T * size_m
            points_m = points_m[tree.query(points_m)[0] < 2.5]
            while count < len(points_m) <= 1.2 * count:  # drop the one that serves least
                points_m = np.delete(
                    points_m,
                    np.bincount(KDTree(points_m).query(cells_m)[1], minlength=len(points_m)).argmin(),
                    0,
                )
            if len(points_m) >= count:
                choices.append((len(points_m), np.mean(KDTree(points_m).query(cells_m)[0] ** 2), points_m))
    return _on_ceiling(error_map, min(choices, key=lambda choice: choice[:2])[2])


def k_means(error_map: ErrorMap, count: int) -> np.ndarray:
    return _on_ceiling(
        error_map,
        KMeans(count, n_init=5, random_state=0).fit(error_map.cells.position_m[:, :2]).cluster_centers_,
    )


def gdop_optimum(error_map: ErrorMap, count: int) -> np.ndarray:
    """The planner's own search over the same mounts, with every link clear and equally good."""
    cells, mounts_m = Cells.of(error_map.site, 1.2, 900), mount_points(error_map.site, "any", None, 500)
    offsets_m = cells.position_m - mounts_m[:, None]
    factors = (offsets_m / np.linalg.norm(offsets_m, axis=2, keepdims=True) * [1, 1, 0]).transpose(0, 2, 1)
    factors = np.ascontiguousarray(factors, np.float32)
    search = Search(factors, mounts_m, {"ap": slice(0, len(mounts_m))}, factors[:0], cells.weight)
    for _ in range(count):
        search.add({"ap": 1})
    search.shake(np.random.default_rng(0))
    return mounts_m[search.chosen]


def judge(error_map: ErrorMap, positions_m: np.ndarray, seeds: range) -> dict[str, float]:
    error_map.set_devices(
        [AccessPoint(id=f"ap{n}", position=at) for n, at in enumerate(positions_m.tolist(), 1)]
    )
    return {
        "aps": len(positions_m),
        "predicted_m": error_map.p90_m(),
        "simulated_m": verify(error_map, seeds).p90_m,
    }


def compare(site: Site, count: int, seeds: range = SEEDS, most: float = 3.0) -> pd.DataFrame:
    """P90 of each layout, and then of ever larger grids, until one is as good as ours."""
    planned = indoortwin.plan(site, aps=count, replace=True, walks=0)
    error_map = planned.map
    rows = [{"layout": "planned"} | judge(error_map, planned.site.ap_positions_m, seeds)]
    rows += [
        {"layout": way.__name__} | judge(error_map, way(error_map, count), seeds)
        for way in (k_means, gdop_optimum, grid)
    ]
    for factor in (1.25, 1.5, 2, 2.5, 3):
        if factor <= most and rows[-1]["simulated_m"] > rows[0]["simulated_m"]:
            rows.append({"layout": "grid"} | judge(error_map, grid(error_map, round(factor * count)), seeds))
    table = pd.DataFrame(rows)
    return table.assign(
        predicted_over_simulated=table["predicted_m"] / table["simulated_m"],
        ours_is_lower_by=1 - table["simulated_m"][0] / table["simulated_m"],
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or BUILDINGS:
        make, aps = BUILDINGS[name]
        print(name, compare(make(), aps).round(2).to_string(index=False), sep="\n", flush=True)
