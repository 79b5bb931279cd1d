"""`particle` beside Stone Soup on one walk and one model, and `semantic`'s solver beside itself."""

from collections.abc import Iterator
from datetime import datetime, timedelta

import numpy as np
from stonesoup.base import Property
from stonesoup.models.base import GaussianModel
from stonesoup.models.measurement.base import MeasurementModel
from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, RandomWalk
from stonesoup.predictor.particle import ParticlePredictor
from stonesoup.resampler.particle import SystematicResampler
from stonesoup.types.array import CovarianceMatrix, StateVectors
from stonesoup.types.detection import Detection
from stonesoup.types.hypothesis import SingleHypothesis
from stonesoup.types.state import ParticleState
from stonesoup.updater.particle import ParticleUpdater

from benchmarks.timing import Case, best_time_s
from estimators.ftm.geometry import distances_m
from estimators.ftm.particle import PARTICLES, RANGE_SPREAD_M, STEP_M, ParticleFilter
from estimators.ftm.semantic.sequence import RangeSequence
from estimators.ftm.semantic.solver import Layout, Parts, Solver, calibrate
from scenarios.simulate import Simulation, simulate
from twin.scans import Scans


class Ranges(MeasurementModel, GaussianModel):
    ap_positions_m: np.ndarray = Property()
    z_m: float = Property()

    @property
    def ndim_meas(self) -> int:
        return len(self.ap_positions_m)

    def covar(self, **_: object) -> CovarianceMatrix:
        return CovarianceMatrix(np.eye(self.ndim_meas) * RANGE_SPREAD_M**2)

    def function(self, state: ParticleState, **_: object) -> StateVectors:
        return StateVectors(distances_m(np.asarray(state.state_vector).T, self.z_m, self.ap_positions_m).T)


def stone_soup(scans: Scans, ap_positions_m: np.ndarray, z_m: float, start_m: np.ndarray) -> np.ndarray:
    predictor = ParticlePredictor(CombinedLinearGaussianTransitionModel([RandomWalk(STEP_M**2)] * 2))
    updater, origin = ParticleUpdater(None, resampler=SystematicResampler()), datetime(2000, 1, 1)
    cloud_m = np.random.default_rng(0).normal(start_m, 2, (PARTICLES, 2)).T
    state = ParticleState(
        StateVectors(cloud_m), log_weight=np.full(PARTICLES, -np.log(PARTICLES)), timestamp=origin
    )
    track_m = []
    for scan in scans:
        heard, time = ~np.isnan(scan.range_m), origin + timedelta(seconds=scan.time_s)
        model = Ranges(ndim_state=2, mapping=(0, 1), ap_positions_m=ap_positions_m[scan.ap[heard]], z_m=z_m)
        detection = Detection(scan.range_m[heard], time, measurement_model=model)
        state = updater.update(SingleHypothesis(predictor.predict(state, timestamp=time), detection))
        track_m.append(state.mean.ravel())
    return np.array(track_m, float)


def particle_case(simulation: Simulation) -> Case:
    ours, observations = ParticleFilter(simulation.site), simulation.recording.observations
    track_m = ours.locate(observations)[["x_m", "y_m"]].to_numpy()
    problem = ours.scans(observations), ours.ap_positions_m, ours.z_m, track_m[0]
    assert np.median(np.hypot(*(stone_soup(*problem) - track_m).T)) < 0.2, "the two filters disagree"
    ours_s, peer_s = (
        best_time_s(lambda: ours.locate(observations)),
        best_time_s(lambda: stone_soup(*problem), 3),
    )
    return Case("particle filter, 1,000 particles, 16 APs, 400 epochs", ours_s, "Stone Soup", peer_s, 15)


def solver_time_s(simulation: Simulation, laps: int) -> float:
    """The same walk over and over, which crowds the field as much as a walk can."""
    site, rng = simulation.site, np.random.default_rng(0)
    lap = RangeSequence.of(Scans.of(simulation.recording.observations.ranges, site), np.arange(16))
    observed = np.tile(np.eye(6)[np.arange(len(lap.epoch)) * 6 // len(lap.epoch)], (laps, 1))
    sequence, layout = (
        RangeSequence.join([lap] * laps),
        Layout(site.ap_positions_m, 1.2, np.array([0.0, 0, 36, 22])),
    )
    calibration = calibrate(np.full_like(sequence.range_m, np.nan), observed, rng)
    return best_time_s(lambda: Solver(sequence, layout, calibration, Parts()).solve(observed, observed), 1)


def cases() -> Iterator[Case]:
    simulation = simulate("paper-ftm")
    yield particle_case(simulation)
    # A linear solver gives a ratio near 1, and a quadratic one 0.1.
    long_s, short_s = solver_time_s(simulation, 100), solver_time_s(simulation, 10)
    yield Case("semantic solver, 40,000 epochs", long_s, "itself, 10 × 4,000 epochs", 10 * short_s, 0.7)
