"""What is left once offsets and walls are fitted: clutter, wander, outliers, outages and the link budget."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.special import ndtr
from scipy.stats import median_abs_deviation

from scenarios.calibration.survey import CELL_M
from scenarios.calibration.walls import MOST_LOSS_DB
from twin.calibration import MAX_MAP_CELLS, MeasuredMap
from twin.world.links import Traced, session_noise_m
from twin.world.profiles import Profile
from twin.world.reality import Outages

_OUTLIER_M = 4.0
_FEWEST = 20  # values, below which the usual figure stands
_NEIGHBOURS = 12  # attempts that a map's cell is read from, at the least


def _spread(values: np.ndarray | pd.Series) -> float:
    return float(median_abs_deviation(values, scale="normal", nan_policy="omit"))


def strongest(traced: Traced) -> np.ndarray:
    """The third of the links that the model finds strongest: what fails there is no matter of signal."""
    return traced.rssi_dbm >= np.quantile(traced.rssi_dbm, 2 / 3)


def fit_outages(attempts: pd.DataFrame, is_strong: np.ndarray) -> Outages:
    missed = attempts["range_m"].isna()
    before = missed.groupby([attempts["ap"], attempts["visit"]]).shift()
    usual, counted = Outages(), is_strong[attempts["link"]]

    def share(after: bool, prior: float) -> float:
        cases = missed[counted & (before == after)]
        return round((cases.sum() + 2 * prior) / (len(cases) + 2), 4)

    return Outages(after_success=share(False, usual.after_success), after_miss=share(True, usual.after_miss))


def answered_share(outages: Outages) -> float:
    return 1 - outages.after_success / (1 - outages.after_miss + outages.after_success)


def fit_budget(
    profile: Profile, links: pd.DataFrame, traced: Traced, outages: Outages
) -> tuple[dict[str, float], float]:
    """The profile's power and sensitivity, and the shadowing in dB. With no RSSI, only their difference shows."""
    excess_db = (links["rssi_dbm"] - traced.rssi_dbm)[
        traced.rssi_dbm > np.median(traced.rssi_dbm) - 1
    ].dropna()
    has_rssi = len(excess_db) >= _FEWEST
    gain_db, shadowing_db = (float(excess_db.median()), _spread(excess_db)) if has_rssi else (0.0, 2.5)
    margins_db = np.arange(-30.0, 60.0)
    above_db = traced.rssi_dbm + gain_db + margins_db[:, None] - profile.sensitivity_dbm
    is_weak = traced.rssi_dbm <= np.quantile(traced.rssi_dbm, 0.2)
    heard = answered_share(outages) * ndtr(above_db / np.hypot(shadowing_db, 1.5))
    expected = heard @ (links["tried"].to_numpy() * is_weak)
    # The least change that lets as many attempts on weak links through as really got through, near enough.
    miss = np.maximum(
        np.abs(expected - links["answered"][is_weak].sum()) / links["tried"][is_weak].sum(), 0.03
    )
    margin_db = float(margins_db[np.lexsort((np.abs(margins_db), miss))[0]])
    power_db, floor_db = (gain_db, -margin_db) if has_rssi else (margin_db, 0.0)
    device = {
        "tx_power_dbm": profile.tx_power_dbm + power_db,
        "sensitivity_dbm": profile.sensitivity_dbm + floor_db,
        "noise_knee_dbm": profile.noise_knee_dbm + floor_db,
    }
    return {name: round(value, 1) for name, value in device.items()}, round(shadowing_db, 1)


def fit_clutter(links: pd.DataFrame, traced: Traced, obstructed_m: float) -> dict[str, float]:
    """From what the model leaves of the errors on the clearer half of the links."""
    left_m = (
        links["error_m"] - traced.bias_m - obstructed_m * np.minimum(traced.direct_loss_db, MOST_LOSS_DB) / 10
    )
    clear = links.assign(left_m=left_m)[
        traced.direct_loss_db <= np.median(traced.direct_loss_db) + 0.1
    ].dropna(subset="left_m")
    if len(clear) < _FEWEST:
        return {}
    fitted = {"spread_m": _spread(clear["left_m"]), "obstructed_m": obstructed_m}
    places = np.column_stack([clear["x_m"], clear["y_m"], 100.0 * clear["ap"]])
    a, b = KDTree(places).query_pairs(8.0, output_type="ndarray").T
    apart_m, step_m = (
        np.rint(np.linalg.norm(places[a] - places[b], axis=1)),
        clear["left_m"].to_numpy()[a] - clear["left_m"].to_numpy()[b],
    )
    lags_m = [lag_m for lag_m in range(1, 9) if (apart_m == lag_m).sum() >= _FEWEST]
    if lags_m and fitted["spread_m"] > 0:
        unlike = np.maximum.accumulate(
            [0, *(_spread(step_m[apart_m == lag_m]) ** 2 / 2 / fitted["spread_m"] ** 2 for lag_m in lags_m)]
        )
        fitted["correlation_m"] = max(float(np.interp(-np.expm1(-1), unlike, [0, *lags_m])), 0.5)
    return {name: round(value, 2) for name, value in fitted.items()}


def fit_scatter(attempts: pd.DataFrame, is_strong: np.ndarray, profile: Profile) -> dict[str, Any]:
    """Wander and outliers, from how strong links' errors differ from those just before and after."""
    heard = attempts.dropna(subset="error_m")
    by_link = heard.groupby(["ap", "visit"])
    jump_m = heard["error_m"] - by_link["error_m"].transform(
        lambda errors: errors.rolling(7, center=True, min_periods=1).median()
    )
    counted = is_strong[heard["link"]]
    if counted.sum() < 5 * _FEWEST:
        return {}
    outliers_m = jump_m[counted & (jump_m.abs() > _OUTLIER_M)].clip(-100, 100)
    mean_m = max(outliers_m.abs().mean() - _OUTLIER_M, 3.0) if len(outliers_m) > 2 else 8.0
    outliers = {
        "share": min(len(outliers_m) / counted.sum() * np.exp(_OUTLIER_M / mean_m), 0.3),
        "mean_m": mean_m,
        "negative_share": ((outliers_m < 0).sum() + 0.1) / (len(outliers_m) + 1),
    }
    fitted = {"outliers": {name: round(float(value), 4) for name, value in outliers.items()}}
    # On the move, clutter changes too, so only a terminal at rest shows the wander.
    at_rest = counted & (np.hypot(by_link["x_m"].diff(), by_link["y_m"].diff()) < 0.05)
    if at_rest.sum() >= _FEWEST:
        step_m2 = (
            _spread(by_link["error_m"].diff()[at_rest]) ** 2 / 2
            - session_noise_m(profile, np.zeros(1))[0] ** 2
        )
        if step_m2 > 0.1**2:
            fitted["wander"] = {"spread_m": round(float(np.sqrt(step_m2)), 2), "correlation_s": 1.0}
    return fitted


def measured_map(
    attempts: pd.DataFrame, links: pd.DataFrame, position_m: np.ndarray, outages: Outages
) -> MeasuredMap:
    """One AP's. Each cell is read from its own attempts and, where those are few, from the nearest others."""
    links = links.nlargest(MAX_MAP_CELLS, "tried").sort_index()
    cells_m, heard = links[["x_m", "y_m"]].to_numpy(), attempts.dropna(subset="error_m")
    tried, answered = KDTree(attempts[["x_m", "y_m"]]), KDTree(heard[["x_m", "y_m"]])
    is_heard, error_m, cells = attempts["error_m"].notna().to_numpy(), heard["error_m"].to_numpy(), []

    usual = answered_share(outages)

    def near(tree: KDTree, cell_m: np.ndarray, fewest: int) -> np.ndarray:
        reach_m = tree.query(cell_m, [min(fewest, tree.n)])[0][0]
        return np.array(tree.query_ball_point(cell_m, max(reach_m + 1e-6, 0.6 * CELL_M)))

    for cell_m in cells_m:
        wide_m = error_m[near(answered, cell_m, _NEIGHBOURS)]
        spread_m = 1.4826 * np.median(np.abs(wide_m - np.median(wide_m)))
        tries = is_heard[near(tried, cell_m, 3 * _NEIGHBOURS)]
        is_chance = tries.mean() >= usual - 2 * np.sqrt(
            3 * usual * (1 - usual) / len(tries)
        )  # misses come in runs
        share = 1.0 if is_chance else tries.mean() / usual
        cells.append([*cell_m, np.median(error_m[near(answered, cell_m, _NEIGHBOURS // 2)]), spread_m, share])
    return MeasuredMap(position=position_m.tolist(), cells=np.round(cells, 2).tolist())
