"""`huber` beside scipy, `tracker` beside GTSAM, and how a run's cost grows."""

import itertools
import tracemalloc
from collections.abc import Iterator

import numpy as np
from scipy.optimize import least_squares

import indoortwin
from benchmarks.timing import Case, best_time_s
from estimators.ftm.snapshot import snapshots
from estimators.tracker import likelihood as lk
from estimators.tracker.smoother import Problem, smooth
from twin.scans import Scans
from twin.world.walkers import Walk

_CORE_M, _AGILITY = 0.6, 0.1


def _walk(epochs: int) -> indoortwin.Recording:
    """Sixteen APs in the first paper's building, all of them heard."""
    scenario = indoortwin.load_scenario("paper-ftm")
    device = scenario.walkers[0].device.model_copy(update={"sensitivity_dbm": -120.0})
    changes = {"walkers": (Walk(device=device, speed_m_s=0.5),), "duration_s": epochs, "survey": None}
    return indoortwin.simulate(scenario.model_copy(update=changes)).recording


def _huber(recording: indoortwin.Recording) -> Case:
    huber = indoortwin.make_estimator("huber", recording.site)
    ap_m, range_m = huber.ap_positions_m, snapshots(Scans.of(recording.observations.ranges, recording.site))

    def with_scipy() -> None:
        for row_m in range_m[::16]:
            heard = ~np.isnan(row_m)
            least_squares(
                lambda xy_m, at_m, seen_m: np.linalg.norm(at_m - [*xy_m, huber.z_m], axis=1) - seen_m,
                ap_m[heard, :2].mean(axis=0),
                loss="huber",
                f_scale=1.5,
                args=(ap_m[heard], row_m[heard]),
            )

    ours_s = best_time_s(lambda: huber.locate(recording.observations)) / len(range_m)
    return Case(
        "huber fix, 16 APs",
        ours_s,
        "scipy least_squares",
        best_time_s(with_scipy, 3) / len(range_m[::16]),
        50,
    )


def _gtsam_solver(problem: Problem, start: np.ndarray):
    """The same cost: Student's t with 7 degrees of freedom is a Cauchy loss, and motion is linear."""
    import gtsam
    from gtsam import noiseModel
    from gtsam.symbol_shorthand import A, V, X

    graph, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    cauchy = noiseModel.mEstimator.Cauchy.Create(np.sqrt(8))
    robust = noiseModel.Robust.Create(cauchy, noiseModel.Isotropic.Sigma(1, _CORE_M * np.sqrt(7 / 8)))
    aps_m, ap = np.unique(problem.ap_m[:, :2], axis=0, return_inverse=True)
    for index, ap_m in enumerate(aps_m):
        values.insert(A(index), ap_m)
        graph.add(gtsam.PriorFactorPoint2(A(index), ap_m, noiseModel.Isotropic.Sigma(2, 1e-6)))
    for t, state in enumerate(start):
        values.insert(X(t), state[:2])
        values.insert(V(t), state[2:])
        for row in range(problem.offsets[t], problem.offsets[t + 1]):
            if not np.isnan(problem.range_m[row]):
                graph.add(gtsam.RangeFactor2(X(t), A(ap[row]), problem.range_m[row], robust))
        if t:
            # The noise of a constant-velocity step, factored into a change of velocity and a trapezoid rule.
            dt = problem.step_s[t]
            graph.add(
                gtsam.BetweenFactorPoint2(
                    V(t - 1), V(t), np.zeros(2), noiseModel.Isotropic.Sigma(2, np.sqrt(_AGILITY * dt))
                )
            )
            keys, origin, pairs = (
                [X(t - 1), V(t - 1), X(t), V(t)],
                gtsam.Values(),
                gtsam.GaussianFactorGraph(),
            )
            for key in keys:
                origin.insert(key, np.zeros(2))
            blocks = (
                np.array([-1, -dt / 2, 1, -dt / 2])[:, None, None]
                * np.eye(2)
                / np.sqrt(_AGILITY * dt**3 / 12)
            )
            # The Python binding takes three keys at most, so the rule is summed from its pairs.
            for (i, a), (j, b) in itertools.combinations(zip(keys, blocks, strict=True), 2):
                pairs.push_back(
                    gtsam.HessianFactor(i, j, a @ a / 3, a @ b, np.zeros(2), b @ b / 3, np.zeros(2), 0.0)
                )
            graph.add(gtsam.LinearContainerFactor(gtsam.HessianFactor(pairs), origin))

    def solve() -> np.ndarray:
        result = gtsam.GaussNewtonOptimizer(graph, values).optimize()
        return np.array([result.atPoint2(X(t)) for t in range(0, len(start), 16)])

    return solve


def _tracker(recording: indoortwin.Recording) -> Iterator[Case]:
    site, scans = recording.site, Scans.of(recording.observations.ranges, recording.site)
    rows, epochs = len(scans.ap), len(scans)
    terms = np.zeros((lk.LAYERS, rows))
    terms[[lk.CORE, lk.TAIL, lk.TAIL_MASS]] = _CORE_M
    problem = Problem(
        offsets=scans.offsets,
        ap_m=site.ap_positions_m[scans.ap] * [1, 1, 0],
        range_m=scans.range_m,
        lead_s=np.zeros(rows),
        terms=terms,
        bias_slope=np.zeros((2, rows)),
        push=np.zeros((2, epochs)),
        wild_per_m=0.0,
        power=np.ones(epochs),
        step_s=np.diff(scans.time_s, prepend=-np.inf),
        agility=np.full(epochs, _AGILITY),
        velocity_weight=np.full(epochs, 1e-9),
    )
    first_m = indoortwin.locate(recording, estimator="huber")[["x_m", "y_m"]].ffill().to_numpy()
    start = np.column_stack([first_m, np.zeros((epochs, 2))])
    with_gtsam = _gtsam_solver(problem, start)
    apart_m = np.linalg.norm(smooth(problem, start, 100, 1e-3)[0][::16, :2] - with_gtsam(), axis=1)
    print(f"The smoother and GTSAM differ by {np.median(apart_m) * 1e3:.2f} mm (median)")
    gtsam_s, size = best_time_s(with_gtsam, 3), f"{epochs:,} epochs × 16 APs"
    yield Case(
        f"smoother, {size}", best_time_s(lambda: smooth(problem, start, 100, 1e-3)), "GTSAM", gtsam_s, 5
    )
    whole_s = best_time_s(lambda: indoortwin.make_estimator("tracker", site).locate(recording.observations))
    yield Case(f"whole offline tracker with the plan, {size}", whole_s, "GTSAM's solve", gtsam_s, 1)


def _growth() -> Case:
    demo, seconds = indoortwin.load_scenario("demo"), []
    for duration_s in (300, 3000):
        scenario = demo.model_copy(update={"walkers": (Walk(),), "duration_s": duration_s})
        seconds.append(best_time_s(lambda scenario=scenario: indoortwin.run(scenario), 1))
        tracemalloc.start()
        indoortwin.simulate(scenario)
        print(f"Simulating {duration_s} s peaks at {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()
    return Case("demo building, 50 minutes", seconds[1], "ten times 5 minutes", 10 * seconds[0], 0.9)


def cases() -> Iterator[Case]:
    recording = _walk(1600)
    yield _huber(recording)
    yield from _tracker(recording)
    yield _growth()
