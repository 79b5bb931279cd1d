"""A whole walk: global, then local, learning the error model on the way."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from estimators.tracker import error_model as em
from estimators.tracker.calibration import Fit, place_worth
from estimators.tracker.error_model import ErrorModel
from estimators.tracker.grid_filter import forward_backward
from estimators.tracker.passes import Gaussians, Knowledge, Smoothed, running_mean
from estimators.tracker.rows import Rows

_VAGUE_M2 = 25.0  # where ranges say nothing along an axis


class Solution(NamedTuple):
    knowledge: Knowledge
    fine: Smoothed
    coarse: Gaussians
    lasting_m2: np.ndarray


def _walk_speed_m_s(rows: Rows, state: np.ndarray, prior_m_s: float) -> float:
    """While moving. Velocity is averaged over a few seconds first, so that jitter does not count."""
    speed_m_s = np.hypot(*running_mean(state[:, 2:].copy(), rows.step_s, 1.5).T)
    seconds = np.where(np.isinf(rows.step_s), 0, rows.step_s)
    return float(np.sqrt((seconds @ speed_m_s**2 + 2 * prior_m_s**2) / (seconds.sum() + 2)))


def lasting_m2(knowledge: Knowledge, rows: Rows, fine: Smoothed) -> np.ndarray:
    """The part of a full scan's position covariance that is bound to the place, and never averages out."""
    revisits = np.maximum(1, min(len(knowledge.model.offset_m), 6) / np.diff(rows.offsets))
    sums = running_mean(
        np.column_stack([fine.own_information.reshape(-1, 4), 1 / revisits]), rows.step_s, 3.0
    )
    information = (sums[:, :4] / sums[:, 4:]).reshape(-1, 2, 2) + np.eye(2) / _VAGUE_M2
    return knowledge.settings.place_covariance * np.linalg.inv(information)


def _refitted(
    knowledge: Knowledge, prior: ErrorModel, rows: Rows, state: np.ndarray, maps: bool
) -> ErrorModel:
    settings = knowledge.settings
    fit = Fit(knowledge.model, prior, rows, rows.positions_m(state), settings, settings.place_m)
    fit.fit_offsets()
    fit.explain()
    fit.fit_shape()
    if maps:
        fit.explain()
        fit.fit_rssi()
        if not prior.surveyed:
            fit.fit_local_shape((em.TAIL_LOGIT, em.LOG_TAIL), settings.map_reach_m)
    return fit.model


def solve_walk(start: Knowledge, rows: Rows, adapt: bool = True) -> Solution:
    """With `adapt`, a first round learns the devices and the building, and a second gives the answer."""
    knowledge, settings, speed_m_s = start, start.settings, np.full(len(rows), start.speed_m_s)
    if adapt:
        start = replace(start, model=start.model.allowing_for(rows.jitter_m))
        offset_m = start.model.offset_m + start.common_offset_m(rows)
        knowledge = replace(start, model=replace(start.model, offset_m=offset_m))
    for final in (False, True) if adapt else (True,):
        moments = forward_backward(knowledge.board, knowledge.evidence(rows, speed_m_s))
        coarse = Gaussians.of_moments(moments, start.model.places.cell_m)
        state, blur_m2 = np.column_stack([coarse.mean_m, np.zeros((len(rows), 2))]), coarse.variance_m2
        for step in range(4 + final * settings.turn_rounds):
            iterations = 10 if final and step == 3 else 4
            fine = knowledge.refine(rows, state, speed_m_s, blur_m2, iterations, turns=final and step > 0)
            state, blur_m2 = fine.state, fine.blur_m2 if step < 4 else blur_m2
            if step < 3 or not final:
                model = _refitted(knowledge, start.model, rows, state, step == 3) if adapt else start.model
                knowledge = replace(
                    knowledge, model=model, speed_m_s=_walk_speed_m_s(rows, state, start.speed_m_s)
                )
                speed_m_s = knowledge.speeds(rows, state)
        lasting = lasting_m2(knowledge, rows, fine)
        if adapt:
            worth = place_worth(np.zeros(len(rows), np.int64), state[:, :2], settings.place_m)
            shares = knowledge.occupancy.fit_shares(
                state[:, :2], fine.position.covariance_m2 + lasting, worth
            )
            knowledge = replace(knowledge, shares=shares)
    return Solution(knowledge, fine, coarse, lasting)


def conclude(solution: Solution, step_s: np.ndarray, blend: float) -> Gaussians:
    """A mixture of the smoother's answer and the grid's, which knows the walls and sees every mode."""
    knowledge, coarse, fine = solution.knowledge, solution.coarse, solution.fine.position
    settings, cell_m = knowledge.settings, knowledge.model.places.cell_m
    alone = np.isinf(step_s) & np.isinf(np.r_[step_s[1:], np.inf])
    fine_m2 = np.linalg.inv(np.linalg.inv(fine.covariance_m2) + np.eye(2) / _VAGUE_M2)
    fine_m2 = fine_m2 + solution.lasting_m2 * ~alone[:, None, None]
    fine_m2 = (fine_m2 + fine_m2.transpose(0, 2, 1)) / 2
    fine_m = knowledge.occupancy.restrict(fine.mean_m, settings.restriction * fine_m2, knowledge.shares)
    # The grid has nothing to add to a fix much finer than its cells, and the last word where it sees two modes.
    share = np.where(alone, 1.0, blend) * np.clip(2 * fine.variance_m2 / (0.3 * cell_m) ** 2 - 0.5, 0, 1)
    wider = coarse.variance_m2 / (Gaussians(fine_m, fine_m2).variance_m2 + cell_m**2)
    share = np.maximum(share, np.clip((wider - 2) / 6, 0, 1))[:, None]
    apart_m = coarse.mean_m - fine_m
    between_m2 = (share * apart_m)[:, :, None] * ((1 - share) * apart_m)[:, None]
    return Gaussians(
        fine_m + share * apart_m, fine_m2 + share[..., None] * (coarse.covariance_m2 - fine_m2) + between_m2
    )
