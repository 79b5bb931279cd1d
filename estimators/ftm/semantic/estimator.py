"""`semantic` as an estimator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.ftm.geometry import distances_m
from estimators.ftm.radio_map import regions_at
from estimators.ftm.semantic.sequence import RangeSequence
from estimators.ftm.semantic.solver import Layout, Parts, Solution, Solver, calibrate
from estimators.ftm.snapshot import MIN_APS
from twin import plan
from twin.errors import InputError, require
from twin.io.documents import Model, validate
from twin.io.files import PathLike
from twin.observations import Observations
from twin.recording import Recording
from twin.seeds import stream
from twin.site import Site
from twin.tracks import no_fix, track_table, truth_at

require("torch", "learn")
require("safetensors", "learn")

from estimators.ftm.semantic.encoder import train_encoder  # noqa: E402
from estimators.ftm.semantic.model import MAX_APS, MAX_STATES, SemanticModel  # noqa: E402


class Options(Model):
    model: Path | None = None  # a file that `save` wrote
    states: int = Field(6, ge=1, le=MAX_STATES)  # how many clusters
    labels: bool = True  # take the states from the survey's regions, if it has them
    # Switch one of these off for an ablation.
    pretrain: bool = True
    topology: bool = True
    reliability: bool = True
    bias: bool = True

    @model_validator(mode="after")
    def _a_model_is_trained_already(self) -> Self:
        for name in ("states", "labels", "pretrain"):
            if self.model and name in self.model_fields_set:
                raise ValueError(f"'{name}' is chosen in training, and cannot change for a saved model")
        return self


class Semantic(Estimator):
    """Learns from a survey, or loads a saved model, or else learns from the walk that it locates.

    The track has further columns: `state`, `state_probability` and a `reliability_AP` for each AP.
    """

    def __init__(self, site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0, **options: Any) -> None:
        super().__init__(site, height_m, seed)
        self.options = validate(Options, options, "the options of semantic")
        if len(site.access_points) > MAX_APS:
            raise InputError(f"site '{site.name}' is over semantic's limit of {MAX_APS} APs on a floor")
        # By name, so that a saved model does not depend on the order in which a site lists its APs.
        self._order = np.argsort([name.lower() for name in site.ap_ids])
        self._aps = tuple(site.access_points[index] for index in self._order)
        self._layout = Layout(self.ap_positions_m[self._order], self.z_m, np.array(plan.extent(site).bounds))
        self.model = SemanticModel.load(self.options.model, self._aps) if self.options.model else None

    def fit(self, survey: Sequence[Recording]) -> None:
        """A recording without truth trains the encoder alone."""
        if self.options.model:
            raise InputError(f"{self.options.model}: is trained already; give a model or a survey, not both")
        if not survey:
            raise InputError("semantic cannot learn from an empty survey")
        sequences, errors_m, regions = zip(*map(self._lesson, survey), strict=True)
        sequence = RangeSequence.join(sequences)
        if not len(sequence.epoch):
            sources = ", ".join(recording.source for recording in survey)
            raise InputError(f"{sources}: no epoch has ranges to {MIN_APS} APs")
        self.model = self._train(sequence, np.concatenate(errors_m), np.concatenate(regions))

    def save(self, path: PathLike) -> None:
        if self.model is None:
            raise InputError("semantic has no model to save: call fit first")
        self.model.save(path)

    def locate(self, observations: Observations) -> pd.DataFrame:
        scans = self.scans(observations)
        sequence, too_few = (
            RangeSequence.of(scans, self._order),
            no_fix(f"too few APs ({MIN_APS} are needed)"),
        )
        if not len(sequence.epoch):
            return track_table(scans.time_s, np.full((len(scans), 2), np.nan), self.z_m, status=too_few)
        model = self.model or self._train(sequence, np.full_like(sequence.range_m, np.nan), np.array([""]))
        parts = Parts(self.options.topology, self.options.reliability, self.options.bias)
        solution = Solver(sequence, self._layout, model.calibration, parts).solve(
            *model.network.infer(sequence)
        )
        track = self._track(scans.time_s[sequence.epoch], solution, model.states)
        track = track.set_axis(sequence.epoch).reindex(range(len(scans)))
        return track.assign(time_s=scans.time_s, status=track["status"].fillna(too_few))

    def _lesson(self, recording: Recording) -> tuple[RangeSequence, np.ndarray, np.ndarray]:
        """A recording, its range errors and its regions, as far as its truth tells them."""
        scans = self.scans(recording.observations)
        sequence = RangeSequence.of(scans, self._order)
        time_s, truth = scans.time_s[sequence.epoch], recording.truth
        if truth is None:
            return sequence, np.full_like(sequence.range_m, np.nan), np.full(len(time_s), "", object)
        place_m = truth_at(truth, (time_s[:, None] + sequence.lead_s).ravel()).reshape(
            *sequence.lead_s.shape, 2
        )
        error_m = sequence.range_m - distances_m(place_m, self.z_m, self._layout.ap_positions_m)
        return sequence, error_m, regions_at(truth, time_s)

    def _train(self, sequence: RangeSequence, error_m: np.ndarray, region: np.ndarray) -> SemanticModel:
        options, rng = self.options, stream(self.seed, "semantic")
        label, names = pd.factorize(pd.Series(region).mask(region == ""), sort=True)
        if not (options.labels and 2 <= len(names) <= MAX_STATES):
            label, names = None, [f"state {k + 1}" for k in range(options.states)]
        network = train_encoder(sequence, len(names), label, options.pretrain, int(rng.integers(1 << 62)))
        calibration = calibrate(error_m, network.infer(sequence)[1], rng)
        return SemanticModel(self._aps, tuple(names), network, calibration)

    def _track(self, time_s: np.ndarray, solution: Solution, states: tuple[str, ...]) -> pd.DataFrame:
        track = track_table(time_s, solution.xy_m, self.z_m, solution.covariance_m2)
        track["state"] = np.array(states, object)[solution.posterior.argmax(axis=1)]
        track["state_probability"] = solution.posterior.max(axis=1)
        columns = [f"reliability_{name}" for name in self.site.ap_ids]
        return track.join(pd.DataFrame(solution.reliability[:, np.argsort(self._order)], columns=columns))
