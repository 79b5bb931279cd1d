"""Planned layouts beside the usual ones, all simulated: python -m benchmarks.planning [NAME...]

INDOORTWIN_DATA is the folder that holds the public plans.
"""

import sys
from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial import KDTree
from sklearn.cluster import KMeans

import indoortwin
from benchmarks.first_paper import DATA
from benchmarks.sim_to_real import intel_site
from scenarios.planning import bound
from scenarios.planning.error_map import ErrorMap
from scenarios.planning.places import Cells, mount_points, mounts_needed
from scenarios.planning.search import Search
from scenarios.planning.slots import with_slots
from scenarios.planning.verify import verify
from twin.site import AccessPoint, Site


def office() -> Site:
    return indoortwin.load_scenario("demo").site


def duplex() -> Site:
    return indoortwin.import_plan(DATA / "plans/ifc-duplex/Duplex_A_20110907.ifc", floor="Level 1").site


def warehouse() -> Site:
    return indoortwin.load_scenario("warehouse").site


# The building, the kind of device, their number, and the walks that judge each layout.
CASES: dict[str, tuple[Callable[[], Site], str, int, int]] = {
    "office": (office, "aps", 6, 10),
    "duplex": (duplex, "aps", 6, 10),
    "intel": (intel_site, "aps", 10, 5),
    "warehouse": (warehouse, "aps", 30, 2),
    "office-sound": (office, "anchors", 28, 4),
    "duplex-sound": (duplex, "anchors", 10, 6),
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
    cells = Cells.of(error_map.site, 1.2, 900)
    mounts_m = mount_points(error_map.site, "any", None, mounts_needed(cells, count))
    offsets_m = (cells.position_m - mounts_m[:, None]).transpose(0, 2, 1)
    factors = np.zeros((len(mounts_m), bound.ROWS, len(cells)), np.float32)
    factors[:, :2] = offsets_m[:, :2] / np.linalg.norm(offsets_m, axis=1, keepdims=True)
    factors[:, 2] = bool(error_map.site.anchors)  # the clock
    search = Search(factors, mounts_m, {"any": slice(0, len(mounts_m))}, factors[:0], cells.weight)
    for _ in range(count):
        search.add({"any": 1})
    search.shake(np.random.default_rng(0))
    return mounts_m[search.chosen]


def install(error_map: ErrorMap, positions_m: np.ndarray) -> None:
    """Devices of the kind that the map has. Each anchor gets its best aim, and a slot, as ours do."""
    places = list(enumerate(map(tuple, positions_m.tolist()), 1))
    if not error_map.site.anchors:
        error_map.set_devices([AccessPoint(id=f"ap{n}", position=at) for n, at in places])
        return
    error_map.set_devices(
        [
            error_map.sound.aims(at, error_map.cells)[0][0].model_copy(update={"id": f"a{n}"})
            for n, at in places
        ]
    )
    error_map.site = with_slots(
        error_map.site.model_copy(update={"frame_s": 0.5}), 0, error_map.shares().heard
    )


def compare(site: Site, kind: str, count: int, seeds: range) -> Iterator[tuple[str, int, float, float]]:
    """The layout, its devices, and its predicted and simulated P90. Then larger grids, until one equals ours."""
    error_map = indoortwin.plan(site.model_copy(update={"access_points": ()}), walks=0, **{kind: count}).map

    def judged(name: str) -> tuple[str, int, float, float]:
        return name, len(error_map.site.devices), error_map.p90_m(), verify(error_map, seeds).p90_m

    yield (ours := judged("planned"))
    for way, factor in [(k_means, 1), (gdop_optimum, 1), *((grid, each) for each in (1, 1.5, 2))]:
        install(error_map, way(error_map, round(factor * count)))
        yield (theirs := judged(way.__name__))
        if way is grid and theirs[3] <= ours[3]:
            return


if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        make, kind, count, walks = CASES[name]
        for row in compare(make(), kind, count, range(walks)):
            print("{:<16} {:<13} {:>3}  predicted {:5.2f}  simulated {:5.2f}".format(name, *row), flush=True)
