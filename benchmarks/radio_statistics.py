"""The simulated range errors that docs/radio.md sets beside measured ones."""

import numpy as np
import pandas as pd
import shapely
from scipy.stats import median_abs_deviation

import indoortwin
from twin import plan
from twin.tracks import truth_at
from twin.world.frames import frame_ranges_m
from twin.world.links import Link
from twin.world.reality import Reality
from twin.world.visit import simulate_visit
from twin.world.walkers import Walk
from twin.world.world import World

SITE = indoortwin.load_scenario("demo").site


def _errors(walk: Walk, duration_s: float | None, seed: int, visit: str = "test") -> pd.DataFrame:
    (recording,) = simulate_visit(SITE, Reality(), [walk], duration_s, seed, visit).values()
    table = recording.observations.ranges.assign(
        los=recording.links["los"], true_m=recording.links["true_range_m"]
    )
    table[["x_m", "y_m"]] = truth_at(recording.truth, table["time_s"])
    return table.assign(error_m=table["range_m"] - table["true_m"], seed=seed)


def _spread(values: pd.Series) -> float:
    return float(median_abs_deviation(values.dropna(), scale="normal"))


def _standing(seeds: range) -> dict[str, float]:
    links = [
        rows["error_m"]
        for seed in seeds
        for _, rows in _errors(Walk(pause_s=1e9), 120, seed).groupby("ap")
        if rows["rssi_dbm"].median() > -75
    ]
    return {
        "spread standing still, m": np.median([_spread(link) for link in links]),
        "lag-1 autocorrelation": np.median([link.corr(link.shift(), "spearman") for link in links]),
    }


def _walking(seeds: range) -> dict[str, float]:
    rows = pd.concat(_errors(Walk(pause_s=0), 600, seed) for seed in seeds)
    ap_m = np.array([ap.position[:2] for ap in SITE.access_points])[rows["ap"].map(SITE.ap_ids.index)]
    sight = shapely.linestrings(np.stack([rows[["x_m", "y_m"]], ap_m], axis=1))
    rows["walls"] = sum(
        shapely.intersects(sight, shapely.LineString([s.start, s.end]))
        for s in plan.wall_segments(SITE.floor)
    )
    good = rows[rows.groupby(["seed", "ap"])["rssi_dbm"].transform(lambda rssi: rssi.ffill()) > -70]
    missed = good["range_m"].isna()
    after_miss = missed.groupby([good["seed"], good["ap"]]).shift(fill_value=False)
    figures = {"spread between places, m": good.groupby(["seed", "ap"])["error_m"].agg(_spread).median()}
    for name, chosen in {
        "clear path": rows["los"].fillna(False).astype(bool),
        "1 or 2 walls": rows["walls"].between(1, 2),
        "3 walls or more": rows["walls"] >= 3,
        "RSSI above -50": rows["rssi_dbm"] > -50,
        "RSSI near -65": rows["rssi_dbm"].between(-68, -62),
        "RSSI near -85": rows["rssi_dbm"].between(-88, -82),
    }.items():
        figures |= {
            f"{name}: median, m": rows["error_m"][chosen].median(),
            f"{name}: spread, m": _spread(rows["error_m"][chosen]),
        }
    return figures | {
        "P95, m": rows["error_m"].quantile(0.95),
        "negative errors": (rows["error_m"].dropna() < 0).mean(),
        "misses on good links": missed.mean(),
        "misses just after a miss": missed[after_miss].mean(),
    }


def _repeated(seeds: range) -> dict[str, float]:
    """Two visits along the corridor, compared at one spot and further and further apart."""
    walk, lags_m = Walk(route=[[1, 8.2], [29, 9]], speed_m_s=0.25), np.arange(0, 8, 0.25)
    curves = []
    for seed in seeds:
        first, second = (
            _errors(walk, None, seed, visit).dropna(subset="error_m") for visit in ("one", "two")
        )
        for ap, rows in first[first["rssi_dbm"] > -75].groupby("ap"):
            other = second[second["ap"] == ap]
            shifted = [
                np.interp(rows["x_m"] + lag_m, other["x_m"], other["error_m"], right=np.nan)
                for lag_m in lags_m
            ]
            curves.append([rows["error_m"].corr(pd.Series(each, rows.index), "spearman") for each in shifted])
    curve = np.nanmean(curves, axis=0)
    return {
        "correlation between walks": curve[0],
        "correlation length, m": lags_m[np.argmax(curve < curve[0] / np.e)],
    }


def _frames() -> dict[str, float]:
    """Single ESP32 frames about their session's median, at every place on a walk."""
    figures = {}
    for profile in ("esp32-20", "esp32-40"):
        walk = Walk(device=profile, pause_s=1e9)
        errors_m, rssi_dbm = [], []
        for seed in range(12):
            world = World(SITE, Reality(), [walk], seed)
            for ap in SITE.access_points:
                frames = (
                    Link(world, world.walkers[0], walk.device, ap)
                    .measure(np.arange(20.0), np.arange(64) * 0.004)
                    .frames
                )
                range_m = pd.DataFrame(frame_ranges_m(frames.stamps_ps))
                errors_m.append(range_m.sub(range_m.median(axis=1), axis=0))
                rssi_dbm.append(frames.rssi_dbm)
        error_m, rssi = pd.Series(np.ravel(errors_m)), np.ravel(rssi_dbm)
        strong_m = error_m[rssi > -48].dropna()
        figures[f"{profile} frame, core spread, m"] = strong_m[strong_m < 1.0].std()
        if profile == "esp32-20":
            figures["late frames"] = (strong_m > 1.0).mean()
            figures |= {
                f"frame spread at {at} dBm, m": _spread(error_m[rssi == at]) for at in (-60, -69, -75)
            }
    return figures


def statistics(seeds: range = range(100, 120)) -> dict[str, float]:
    return _standing(seeds) | _walking(seeds) | _repeated(seeds) | _frames()


if __name__ == "__main__":
    print(pd.Series(statistics()).round(3).to_string())
