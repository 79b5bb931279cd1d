"""How ranges bear on a position."""

import numpy as np

_WIDEST_M = 30.0  # bounds the ellipse where the APs lie in a line


def distances_m(xy_m: np.ndarray, z_m: float, ap_positions_m: np.ndarray) -> np.ndarray:
    """[epoch, AP], from a position for each epoch or for each epoch and AP."""
    plan_m = (xy_m[:, None] if xy_m.ndim == 2 else xy_m) - ap_positions_m[:, :2]
    return np.sqrt(plan_m[..., 0] ** 2 + plan_m[..., 1] ** 2 + (z_m - ap_positions_m[:, 2]) ** 2 + 1e-18)


def scan_covariance_m2(
    xy_m: np.ndarray, z_m: float, ap_positions_m: np.ndarray, precision: np.ndarray
) -> np.ndarray:
    """[epoch, 2, 2] for independent ranges whose inverse variances are [epoch, AP]."""
    direction = (xy_m[:, None] - ap_positions_m[:, :2]) / distances_m(xy_m, z_m, ap_positions_m)[..., None]
    information = (direction * precision[..., None]).transpose(0, 2, 1) @ direction
    return np.linalg.inv(information + np.eye(2) / _WIDEST_M**2)
