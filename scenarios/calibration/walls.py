"""What each wall takes from a signal, from the links that cross it."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely
from scipy import sparse
from scipy.sparse.linalg import lsqr

from twin import plan
from twin.progress import steps
from twin.radio import Radio
from twin.site import Floor, Obstacle, Wall
from twin.world.links import Traced, trace_links
from twin.world.profiles import Profile
from twin.world.reality import Clutter

MOST_LOSS_DB = 40.0  # the clutter model's bias stops growing here
_ROUNDS, _STEPS = 4, 5  # of tracing, and of fitting between two tracings
_MATERIAL_SPREAD, _WALL_SPREAD = 1.0, 0.6  # of the logarithm of a loss, before the data
_RSSI_DB = 6.0  # how far a link's RSSI may be from the model's, allowing for links that share their errors
_OPAQUE_DB = 60.0
_OVERHEAD_M = 1.8  # paths pass over what is lower
_FEWEST_CROSSINGS = 10


class WallFit(NamedTuple):
    floor: Floor
    obstructed_m: float  # the mean bias for each 10 dB that the straight path loses


def _usual_loss_db(part: Wall | Obstacle, carrier_hz: float) -> float:
    """As given, or of its material at a typical angle."""
    thickness_m = (
        part.thickness_m if isinstance(part, Wall) else 0.2 * (part.material in ("concrete", "brick"))
    )
    through = Radio(carrier_hz).coefficients(part.material, thickness_m or 0.02, np.array([0.8]), False)[1]
    return float(np.clip(part.loss_db or -20 * np.log10(through.item() + 1e-9), 0.3, _OPAQUE_DB))


def with_losses(floor: Floor, losses_db: Iterable[float | None]) -> Floor:
    """One for each wall, and then one for each obstacle."""
    parts = [
        part.model_copy(update={"loss_db": loss_db})
        for part, loss_db in zip((*floor.walls, *floor.obstacles), losses_db, strict=False)
    ]
    return floor.model_copy(
        update={"walls": tuple(parts[: len(floor.walls)]), "obstacles": tuple(parts[len(floor.walls) :])}
    )


def trace_survey(floor: Floor, profile: Profile, ap_positions_m: np.ndarray, links: pd.DataFrame) -> Traced:
    """`links` is in order of AP."""
    parts = [
        trace_links(floor, profile, ap_positions_m[ap], rows[["x_m", "y_m", "z_m"]].to_numpy())
        for ap, rows in links.groupby("ap")
    ]
    return Traced(*np.hstack(parts))


def _crossings(floor: Floor, ap_m: np.ndarray, places_m: np.ndarray) -> sparse.csr_array:
    """[link, wall or obstacle]: how often each straight path passes through each."""
    number = {id(wall): index for index, wall in enumerate(floor.walls)}
    spans = [
        (number[id(segment.wall)], segment.at(from_m), segment.at(to_m))
        for segment in plan.wall_segments(floor)
        if id(segment.wall) in number and (segment.wall.height_m or np.inf) > _OVERHEAD_M
        for from_m, to_m, opening in segment.spans()
        if opening is None
    ]
    spans += [
        (index, *side)
        for index, obstacle in enumerate(floor.obstacles, len(floor.walls))
        if obstacle.height_m > _OVERHEAD_M
        for side in itertools.pairwise(np.array([*obstacle.polygon, obstacle.polygon[0]]))
    ]
    tree = shapely.STRtree([shapely.LineString(span[1:]) for span in spans])
    link, span = tree.query(shapely.linestrings(np.stack([ap_m[:, :2], places_m], axis=1)), "intersects")
    wall = np.array([each[0] for each in spans], int)[span]
    return sparse.csr_array(
        (np.ones(len(link)), (link, wall)), shape=(len(ap_m), len(floor.walls) + len(floor.obstacles))
    )


def _obstructed_m(excess_m: np.ndarray, loss_db: np.ndarray) -> float:
    """The slope through zero, with a few links' worth of trust in the usual one."""
    tens, known = np.minimum(loss_db, MOST_LOSS_DB) / 10, ~np.isnan(excess_m)
    tens, excess_m = tens[known], np.clip(excess_m[known], -10, 40)
    return max(float((tens @ excess_m + 10 * Clutter().obstructed_m) / (tens @ tens + 10)), 0.0)


class _Evidence(NamedTuple):
    error_m: np.ndarray
    rssi_dbm: np.ndarray
    traced: Traced
    slope_m: float

    def misfit(self, more_db: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """With so much more loss on each link than was traced: the weighted residuals of bias and then of RSSI,
        and how fast each falls with loss.
        """
        error_m, rssi_dbm, traced, slope_m = self
        loss_db = np.maximum(traced.direct_loss_db + more_db, 0)
        modelled_m = slope_m * np.minimum(loss_db, MOST_LOSS_DB) / 10
        late_m = error_m - np.clip(np.nan_to_num(traced.bias_m), -2, np.maximum(error_m, 2)) - modelled_m
        weak_db, known = traced.rssi_dbm - more_db - rssi_dbm, ~np.isnan(rssi_dbm)
        if known.any():  # the clearest links give the transmitter's power
            weak_db -= np.median(weak_db[known & (loss_db <= np.quantile(loss_db[known], 0.2))])
        scale_m = 2.0 + 0.3 * modelled_m
        residual = np.r_[late_m / scale_m, weak_db / _RSSI_DB]
        per_db = np.r_[
            slope_m / 10 / scale_m * ((loss_db < MOST_LOSS_DB) | (late_m < 0)),
            np.full(len(weak_db), 1 / _RSSI_DB),
        ]
        trust = np.nan_to_num((1 + 4 * residual**2) ** -0.25)
        return trust * np.nan_to_num(residual), trust * per_db


def fit_walls(floor: Floor, profile: Profile, ap_positions_m: np.ndarray, links: pd.DataFrame) -> WallFit:
    """From `links` whose errors are free of offsets. Both signal strength and range bias bear witness.

    A loss is the usual one, times a factor for all walls (or obstacles) of that material, times one of its own.
    """
    error_m, rssi_dbm = links["error_m"].to_numpy(), links["rssi_dbm"].to_numpy()
    parts: list[Wall | Obstacle] = [*floor.walls, *floor.obstacles]
    crossed = _crossings(floor, ap_positions_m[links["ap"]], links[["x_m", "y_m"]].to_numpy())
    kind = np.unique([f"{part.material} {type(part).__name__}" for part in parts], return_inverse=True)[1]
    is_seen = np.bincount(kind, crossed.sum(axis=0))[kind] >= _FEWEST_CROSSINGS
    if not is_seen.any():
        traced = trace_survey(floor, profile, ap_positions_m, links)
        return WallFit(floor, _obstructed_m(error_m - traced.bias_m, traced.direct_loss_db))
    # With no RSSI, only the product of loss and bias for each dB shows: the longest ranges get the most loss.
    has_rssi = not np.isnan(rssi_dbm).all()
    slope_m = max(
        Clutter().obstructed_m, 0 if has_rssi else np.nanquantile(error_m, 0.98) * 10 / MOST_LOSS_DB
    )
    usual_db = np.array([_usual_loss_db(part, profile.carrier_hz) for part in parts])
    spread = sparse.hstack(
        [
            _MATERIAL_SPREAD * sparse.csr_array(np.eye(kind.max() + 1)[kind]),
            _WALL_SPREAD * sparse.eye_array(len(kind)),
        ]
    )
    factors, losses_db, twice = np.zeros(spread.shape[1]), usual_db, sparse.vstack([crossed, crossed])
    for turn in steps(range(_ROUNDS + 1), "Fitting walls"):
        chosen = zip(parts, losses_db.round(1).tolist(), is_seen, strict=True)
        fitted = with_losses(floor, [loss_db if seen else part.loss_db for part, loss_db, seen in chosen])
        traced, traced_db = trace_survey(fitted, profile, ap_positions_m, links), losses_db
        obstructed_m = _obstructed_m(error_m - traced.bias_m, traced.direct_loss_db)
        evidence = _Evidence(
            error_m, rssi_dbm, traced, max(obstructed_m, 0.1) if has_rssi and turn else slope_m
        )
        for _ in range(_STEPS if turn < _ROUNDS else 0):
            residual, per_db = evidence.misfit(crossed @ (losses_db - traced_db))
            jacobian = sparse.diags_array(per_db) @ twice @ sparse.diags_array(losses_db) @ spread
            goal = lsqr(jacobian, residual + jacobian @ factors, damp=1.0, atol=1e-4, btol=1e-4)[0]
            factors += np.clip(0.7 * (goal - factors), -0.7, 0.7)
            losses_db = np.minimum(usual_db * np.exp(spread @ factors), _OPAQUE_DB)
    return WallFit(fitted, obstructed_m)
