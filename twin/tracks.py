"""Tracks and truth: tables of positions in time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

COVARIANCE = ["var_x_m2", "cov_xy_m2", "var_y_m2"]
TRUTH_GAP_S = 30.0  # truth is not interpolated across a longer gap
_SAME_TIME_S = 1e-3


class Fix(NamedTuple):
    """One epoch's answer. Without a position, `status` says why."""

    time_s: float
    x_m: float = np.nan
    y_m: float = np.nan
    covariance_m2: np.ndarray | None = None  # 2 × 2
    status: str = "ok"

    @classmethod
    def none(cls, time_s: float, because: str) -> Fix:
        return cls(time_s, status=no_fix(because))


def no_fix(because: str) -> str:
    return f"no fix: {because}"


def track_table(
    time_s: ArrayLike,
    xy_m: ArrayLike,
    z_m: float,
    covariance_m2: ArrayLike = np.nan,
    status: ArrayLike = "ok",
) -> pd.DataFrame:
    """`covariance_m2` is [epoch, 2, 2]. Epochs without a fix have NaN in `xy_m`."""
    xy = np.reshape(xy_m, (-1, 2))
    fixed = np.isfinite(xy).all(axis=1)
    covariance = np.broadcast_to(np.asarray(covariance_m2, float), (len(xy), 2, 2)).reshape(-1, 4)[
        :, [0, 1, 3]
    ]
    values = np.where(fixed[:, None], np.column_stack([xy, np.full(len(xy), z_m), covariance]), np.nan)
    table = pd.DataFrame(values, columns=["x_m", "y_m", "z_m", *COVARIANCE])
    table.insert(0, "time_s", np.asarray(time_s, float))
    status = np.broadcast_to(np.asarray(status, object), len(xy))
    table["status"] = np.where(~fixed & (status == "ok"), no_fix("the estimator gave no position"), status)
    return table


def track_of(fixes: Iterable[Fix], z_m: float) -> pd.DataFrame:
    fixes = list(fixes)
    unknown = np.full((2, 2), np.nan)
    return track_table(
        [fix.time_s for fix in fixes],
        [(fix.x_m, fix.y_m) for fix in fixes],
        z_m,
        np.reshape(
            [unknown if fix.covariance_m2 is None else fix.covariance_m2 for fix in fixes], (-1, 2, 2)
        ),
        [fix.status for fix in fixes],
    )


def truth_table(time_s: ArrayLike, x_m: ArrayLike, y_m: ArrayLike, **more: ArrayLike) -> pd.DataFrame:
    table = pd.DataFrame({"time_s": time_s, "x_m": x_m, "y_m": y_m, **more}).dropna(subset=["x_m", "y_m"])
    return table.sort_values("time_s", kind="stable").drop_duplicates("time_s", ignore_index=True)


def truth_at(truth: pd.DataFrame, time_s: ArrayLike) -> np.ndarray:
    """[time, 2] by linear interpolation; NaN outside the truth's span and inside its long gaps."""
    known_s, time_s = truth["time_s"].to_numpy(float), np.asarray(time_s, float)
    if not len(known_s):
        return np.full((len(time_s), 2), np.nan)
    xy_m = np.column_stack([np.interp(time_s, known_s, truth[axis]) for axis in ("x_m", "y_m")])
    padded_s, after = np.r_[-np.inf, known_s, np.inf], np.searchsorted(known_s, time_s) + 1
    before_s, after_s = time_s - padded_s[after - 1], padded_s[after] - time_s
    xy_m[(before_s + after_s > TRUTH_GAP_S) & (np.minimum(before_s, after_s) > _SAME_TIME_S)] = np.nan
    return xy_m
