"""Your own estimator. Compare it with ours: indoortwin sweep examples/own_estimator.yaml --out compared"""

import numpy as np

import indoortwin


class Centroid(indoortwin.Estimator):
    """The mean of the APs' positions, in which near APs count for more."""

    def __init__(self, site, height_m=1.2, seed=0, power=2.0):
        super().__init__(site, height_m, seed)
        self.power = power

    def update(self, scan):
        heard = ~np.isnan(scan.range_m)
        if not heard.any():
            return indoortwin.Fix.none(scan.time_s, "no AP answered")
        weights = np.maximum(scan.range_m[heard], 0.5) ** -self.power
        x_m, y_m, _ = np.average(self.ap_positions_m[scan.ap[heard]], axis=0, weights=weights)
        return indoortwin.Fix(scan.time_s, x_m, y_m)
