"""A whole walk: global, then local, learning the error model on the way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estimators.tracker import error_model as em
from estimators.tracker.calibration import Fit, Placed, place_worth
from estimators.tracker.grid_filter import forward_backward
from estimators.tracker.passes import Gaussians, Knowledge, row_positions_m, running_mean
from estimators.tracker.rows import Rows


class Solution(NamedTuple):
    knowledge: Knowledge
    state: np.ndarray
    covariance: np.ndarray
    coarse: Gaussians
    lasting_m2: np.ndarray


def _global_pass(knowledge: Knowledge, rows: Rows, speed_m_s: np.ndarray) -> tuple[Gaussians, np.ndarray]:
    moments = forward_backward(knowledge.board, knowledge.evidence(rows, speed_m_s))
    coarse = Gaussians.of_moments(moments, knowledge.model.places.cell_m)
    return coarse, np.column_stack([coarse.mean_m, np.zeros((len(rows), 2))])


def _walk_speed_m_s(rows: Rows, state: np.ndarray, prior_m_s: float) -> float:
    """While moving. Velocity is averaged over a few seconds first, so that jitter does not count."""
    speed_m_s = np.hypot(*running_mean(state[:, 2:].copy(), rows.step_s, 1.5).T)
    seconds = np.where(np.isinf(rows.step_s), 0, rows.step_s)
    return float(np.sqrt((seconds @ speed_m_s**2 + 2 * prior_m_s**2) / (seconds.sum() + 2)))


def lasting_m2(rows: Rows, own: np.ndarray, aps: int) -> np.ndarray:
    """The position covariance that one full scan leaves. Part of it is bound to the place, and never averages out."""
    revisits = np.maximum(1, min(aps, 6) / np.diff(rows.offsets))
    information = running_mean(np.column_stack([own.reshape(-1, 4), 1 / revisits]), rows.step_s, 3.0)
    return np.linalg.inv((information[:, :4] / information[:, 4:]).reshape(-1, 2, 2) + np.eye(2) / 25)


def solve_walk(start: Knowledge, rows: Rows, adapt: bool = True) -> Solution:
    knowledge, settings, surveyed = start, start.settings, start.model.maps is not None
    if adapt:
        knowledge = replace(start, model=replace(start.model, offset_m=start.model.offset_m + start.common_offset_m(rows)))
    speed_m_s = np.full(len(rows), start.speed_m_s)
    for last in (False, True)[not adapt :]:
        coarse, state = _global_pass(knowledge, rows, speed_m_s)
        blur_m2 = np.trace(coarse.covariance_m2, axis1=1, axis2=2) / 2
        for step in range(4):
            state, covariance, own = knowledge.refine(rows, state, speed_m_s, blur_m2, 4 if step < 3 or not last else 10, turns=last and step > 0)
            blur_m2 = np.minimum((covariance[:, 0, 0] + covariance[:, 1, 1]) / 2, 4)
            if last and step == 3:
                break
            model = knowledge.model
            if adapt:
                local_m = row_positions_m(rows, state)
                placed = Placed(rows, local_m, place_worth(rows.ap, local_m, settings.place_m), False)
                fit = Fit(model, start.model, placed, settings)
                fit.fit_offsets()
                fit.explain()
                fit.fit_shape()
                if not last and step == 3:
                    fit.explain()
                    fit.fit_rssi()
                    if not surveyed:
                        fit.fit_local_shape((em.TAIL_LOGIT, em.LOG_TAIL), settings.walk_reach_m, settings.walk_stiffness)
                model = fit.model
            knowledge = replace(knowledge, model=model, speed_m_s=_walk_speed_m_s(rows, state, start.speed_m_s))
            speed_m_s = knowledge.speeds(rows, state)
        if adapt:
            worth = place_worth(np.zeros(len(rows), np.int64), state[:, :2], settings.place_m)
            knowledge = replace(knowledge, shares=knowledge.occupancy.fit_shares(state[:, :2], covariance[:, :2, :2] + settings.place_covariance * lasting_m2(rows, own, len(model.offset_m)), worth))
    return Solution(knowledge, state, covariance, coarse, lasting_m2(rows, own, len(start.model.offset_m)))


def conclude(solution: Solution, rows: Rows, blend: float) -> Gaussians:
    knowledge, state, covariance, coarse, lasting = solution
    settings = knowledge.settings
    alone = np.isinf(rows.step_s) & np.isinf(np.r_[rows.step_s[1:], np.inf])
    fine_m2 = covariance[:, :2, :2]
    precise = np.clip((fine_m2[:, 0, 0] + fine_m2[:, 1, 1]) / (0.3 * knowledge.model.places.cell_m) ** 2 - 0.5, 0, 1)
    share = np.where(alone, 1.0, blend) * precise
    fine_m2 = np.linalg.inv(np.linalg.inv(settings.path_covariance * fine_m2) + np.eye(2) / 25)
    fine_m2 = fine_m2 + settings.place_covariance * lasting * ~alone[:, None, None]
    fine_m2 = (fine_m2 + fine_m2.transpose(0, 2, 1)) / 2
    fine_m = knowledge.occupancy.restrict(state[:, :2], fine_m2, knowledge.shares)
    apart_m = coarse.mean_m - fine_m
    s = share[:, None, None]
    covariance_m2 = (1 - s) * fine_m2 + s * coarse.covariance_m2 + s * (1 - s) * apart_m[:, :, None] * apart_m[:, None]
    return Gaussians(fine_m + share[:, None] * apart_m, covariance_m2)
