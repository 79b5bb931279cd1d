import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.optimize import minimize
from scipy.special import huber

from estimators.ftm.semantic import field, links, trajectory
from estimators.ftm.semantic.sequence import RangeSequence
from estimators.ftm.semantic.states import forward_backward, transitions

seeds = st.integers(0, 10_000)


@given(seeds)
def test_forward_backward_equals_the_sum_over_all_paths(seed):
    rng = np.random.default_rng(seed)
    emission, transition = rng.normal(0, 2, (5, 3)), rng.dirichlet(np.ones(3), 3)
    follows, expected = np.r_[False, rng.random(4) < 0.7], np.zeros((5, 3))
    for path in map(np.array, itertools.product(range(3), repeat=5)):
        moves = transition[path[:-1], path[1:]][follows[1:]]
        expected[np.arange(5), path] += np.exp(emission[np.arange(5), path].sum()) * moves.prod()
    found = forward_backward(emission - 5000, transition, follows)
    np.testing.assert_allclose(found, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)


def test_transitions_count_neighbours_but_not_across_a_gap():
    posterior = np.eye(3)[[0] * 50 + [1] * 50 + [2] * 50]
    matrix = transitions(posterior, posterior, ~np.isin(np.arange(150), [0, 100]))
    alike = np.exp(-0.5)
    np.testing.assert_allclose(matrix[0], np.array([50, 1 + alike, alike]) / (51 + 2 * alike), atol=1e-6)
    assert matrix[1, 2] == pytest.approx(matrix[1, 0])


@given(seeds, st.sampled_from([0, -15, 5e6]))
def test_the_pooled_field_matches_the_papers_quadratic_sums(seed, origin_m):
    rng = np.random.default_rng(seed)
    xy_m = origin_m + np.cumsum(rng.normal(0, 0.6, (300, 2)), axis=0)
    start_m, posterior = xy_m + rng.normal(0, 0.5, xy_m.shape), np.eye(3)[np.arange(300) // 100] * 0.94 + 0.02

    def exact(query_m):
        near, reach = (
            np.exp(-((query_m[:, None] - points_m) ** 2).sum(axis=2) / (2 * bandwidth_m**2))
            for points_m, bandwidth_m in ((xy_m, field.STATE_BANDWIDTH_M), (start_m, field.REACH_BANDWIDTH_M))
        )
        share = near @ posterior / near.sum(axis=1, keepdims=True)
        return share, np.log(reach.sum(axis=1)) + (posterior * np.log(share)).sum(axis=1)

    found = field.Field.along(xy_m, posterior, start_m, np.ones(300))
    slope = (
        np.column_stack([exact(xy_m + step)[1] - exact(xy_m - step)[1] for step in np.eye(2) * 1e-3]) / 2e-3
    )
    np.testing.assert_allclose(found.share, exact(xy_m)[0], atol=0.02)
    np.testing.assert_allclose(found.pull(posterior), slope, atol=0.05)


@given(st.floats(-50, 50), st.floats(0.1, 5))
def test_the_mixture_is_scipys(error_m, scale_m):
    found = links.log_likelihood(
        np.array([[error_m, np.nan]]), np.full((2, 1), 0.7), np.full((2, 1), scale_m)
    )
    density = stats.t.pdf(error_m - 0.7, links.FREEDOMS, links.CENTRES_M, scale_m * links.WIDTHS)
    assert found[0, 0] == pytest.approx(np.log(density @ links.SHARES))


def test_the_bias_fits_a_low_rank_matrix_and_is_never_negative():
    rng = np.random.default_rng(0)
    target_m, precision = links.bias_of(rng.normal(0, 0.8, (22, 5)), 16), np.full((16, 6), 100.0)
    fitted = links.fit_factors(links.first_factors(16, 6, rng), target_m, precision)
    np.testing.assert_allclose(links.bias_of(fitted, 16), target_m, atol=0.1)
    pushed_m = links.bias_of(links.fit_factors(fitted, -target_m - 1, precision), 16)
    assert 0 <= pushed_m.min() <= pushed_m.max() < 0.1


def test_reliability_has_the_papers_coefficients_and_limits():
    found = links.reliability_of(np.array([-1.0, 50.0]), np.array([-2.0, np.nan]), np.array([0.5, 0.0]))
    np.testing.assert_allclose(found, [1 / (1 + np.exp(-(2.2 - 0.65 - 0.44 - 0.7))), 0.08])


def test_the_missing_rate_looks_both_ways_and_stops_at_a_gap():
    held_m = np.array([[1, 1, 1, np.nan, 1, 1, 1]]).T
    sequence = RangeSequence(np.arange(7), np.array([np.inf, 1, 1, 1, 1, np.inf, 1]), held_m, held_m, held_m)
    np.testing.assert_allclose(
        links.missing_rate(sequence)[:, 0], [0, 1 / 4, 1 / 5, 1 / 4, 1 / 3, 0, 0], atol=1e-12
    )


def test_gauss_newton_reaches_the_minimum_of_the_written_objective(site, monkeypatch):
    monkeypatch.setattr(trajectory, "_SETTLED_M", 0)
    monkeypatch.setattr(trajectory, "_ITERATIONS", 100)
    rng, aps_m = np.random.default_rng(0), site.ap_positions_m
    start = np.column_stack([np.linspace(5, 8, 6), np.linspace(4, 6, 6), np.zeros((6, 2))])
    step_s, lead_s = np.array([np.inf, 1, 0.5, np.inf, 2, 1]), -0.5 * rng.random((6, 6))

    def distance_m(state):
        plan_m = state[:, None, :2] + lead_s[..., None] * state[:, None, 2:] - aps_m[:, :2]
        return np.sqrt((plan_m**2).sum(axis=2) + 1.6**2)

    range_m = distance_m(start) + rng.standard_t(2, (6, 6)) * 0.5
    range_m[2, 3] = np.nan
    scale_m, weight, q = rng.uniform(0.4, 1, (3, 6, 6))
    field_pull, linked = rng.normal(0, 0.3, (6, 2)), np.isfinite(step_s[1:])

    def objective(flat):
        state = flat.reshape(6, 4)
        residual_m, moved_m = range_m - distance_m(state), state[:, :2] - start[:, :2]
        old, new, dt = state[:-1][linked], state[1:][linked], step_s[1:][linked, None]
        position_m2 = trajectory.POSITION_SPREAD_M**2 * dt + trajectory.VELOCITY_SPREAD_M_S**2 * dt**3 / 3
        kinematic = (new[:, :2] - old[:, :2] - dt * old[:, 2:]) ** 2 / position_m2
        kinematic += (new[:, 2:] - old[:, 2:]) ** 2 / (trajectory.VELOCITY_SPREAD_M_S**2 * dt)
        differential = (q[1:] * q[:-1] * huber(1.6, np.diff(residual_m, axis=0) / 0.4))[linked]
        return (
            np.nansum(weight * huber(1.6, residual_m / scale_m))
            + 0.22 * (np.nansum(differential) + kinematic.sum())
            + (0.5 * trajectory._FIELD_CURVATURE * moved_m**2 - field_pull * moved_m).sum()
            + 0.5 * (state[:, 2:] ** 2).sum() / trajectory._SPEED_M_S**2
        )

    terms = trajectory.Terms(
        aps_m, 1.2, step_s, lead_s, range_m, scale_m, weight, q, np.full(6, 0.4), field_pull
    )
    found = trajectory.refine(start, terms, np.array([-99.0, -99, 99, 99]))
    np.testing.assert_allclose(found.ravel(), minimize(objective, start.ravel()).x, atol=1e-3)
