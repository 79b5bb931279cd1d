"""`pso`: particle swarm optimisation of each scan (the first paper's Table 1)."""

import math

import numpy as np

from estimators.contract import DEFAULT_HEIGHT_M
from estimators.ftm.geometry import distances_m, scan_covariance_m2
from estimators.ftm.multilateration import SCALE_M, Multilateration
from twin.jit import fast_kernel
from twin.seeds import stream
from twin.site import Site

PARTICLES, ITERATIONS = 30, 25
INERTIA, PULL = 0.5, 1.5


@fast_kernel
def _costs(place_m: np.ndarray, aps_m: np.ndarray, range_m: np.ndarray, z_m: float) -> np.ndarray:
    """Each particle's Cauchy loss."""
    cost, product = np.zeros(PARTICLES), np.ones(PARTICLES)
    for ap in range(len(range_m)):
        for p in range(PARTICLES):
            dx, dy, dz = place_m[0, p] - aps_m[ap, 0], place_m[1, p] - aps_m[ap, 1], z_m - aps_m[ap, 2]
            product[p] *= 1 + ((range_m[ap] - math.sqrt(dx * dx + dy * dy + dz * dz)) / SCALE_M) ** 2
        if (
            ap % 16 == 15 or ap == len(range_m) - 1
        ):  # one logarithm for many APs, before the product overflows
            for p in range(PARTICLES):
                cost[p], product[p] = cost[p] + math.log(product[p]), 1.0
    return cost


@fast_kernel
def _swarm(
    range_m: np.ndarray, ap_positions_m: np.ndarray, z_m: float, box_m: np.ndarray, draws: np.ndarray
) -> np.ndarray:
    xy_m = np.empty((len(range_m), 2))
    for epoch in range(len(range_m)):
        heard = ~np.isnan(range_m[epoch])
        aps_m, heard_m = ap_positions_m[heard], range_m[epoch][heard]
        place_m, velocity_m = np.empty((2, PARTICLES)), np.zeros((2, PARTICLES))
        reach_m = max(np.median(heard_m), SCALE_M)
        for axis in range(2):  # round the APs that were heard, so that a large site does not thin the swarm
            low_m = max(aps_m[:, axis].min() - reach_m, box_m[axis])
            high_m = min(aps_m[:, axis].max() + reach_m, box_m[axis + 2])
            place_m[axis] = low_m + (high_m - low_m) * draws[0, 0, axis]
        best_m, best_cost = place_m.copy(), _costs(place_m, aps_m, heard_m, z_m)
        for iteration in range(1, ITERATIONS + 1):
            leader = best_cost.argmin()
            for axis in range(2):
                for p in range(PARTICLES):
                    velocity_m[axis, p] = INERTIA * velocity_m[axis, p] + PULL * (
                        draws[iteration, 0, axis, p] * (best_m[axis, p] - place_m[axis, p])
                        + draws[iteration, 1, axis, p] * (best_m[axis, leader] - place_m[axis, p])
                    )
                    moved_m = place_m[axis, p] + velocity_m[axis, p]
                    place_m[axis, p] = min(max(moved_m, box_m[axis]), box_m[axis + 2])
            cost = _costs(place_m, aps_m, heard_m, z_m)
            for p in range(PARTICLES):
                if cost[p] < best_cost[p]:
                    best_cost[p], best_m[0, p], best_m[1, p] = cost[p], place_m[0, p], place_m[1, p]
        xy_m[epoch] = best_m[:, best_cost.argmin()]
    return xy_m


class Swarm(Multilateration):
    """Every scan gets the same random numbers, so that its fix does not depend on the scans before it."""

    def __init__(self, site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0) -> None:
        super().__init__(site, height_m, seed)
        self._draws = stream(seed, "pso").random((ITERATIONS + 1, 2, 2, PARTICLES))

    def solve(self, range_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        range_m = range_m - self.common_offset_m
        xy_m = _swarm(range_m, self.ap_positions_m, self.z_m, self.box_m, self._draws)
        residual_m = range_m - distances_m(xy_m, self.z_m, self.ap_positions_m)
        weight = 1 / (1 + (residual_m / SCALE_M) ** 2)
        freedom = np.count_nonzero(~np.isnan(range_m), axis=1) - 2
        variance_m2 = np.maximum(np.nansum(weight * residual_m**2, axis=1) / freedom, 0.01)
        precision = np.nan_to_num(weight) / variance_m2[:, None]
        return xy_m, scan_covariance_m2(xy_m, self.z_m, self.ap_positions_m, precision)
