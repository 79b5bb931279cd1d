"""What every estimator is, ours or a user's."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from twin.errors import InputError
from twin.observations import Observations
from twin.recording import Recording
from twin.scans import Scans
from twin.site import Site
from twin.tracks import Fix, track_of, truth_at

DEFAULT_HEIGHT_M = 1.2


class Estimator:
    """Define `update` for a causal estimator, `locate` for a batch one, or both.

    Options are further keyword arguments of a subclass's `__init__`.
    """

    needs_survey = False
    streams: tuple[str, ...] = ("ranges",)  # what `update` takes: a Scan of "ranges", a Frame of "audio"

    def __init__(self, site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0) -> None:
        self.site, self.height_m, self.seed = site, height_m, seed
        self.z_m = site.elevation_m + height_m
        self.ap_positions_m = site.ap_positions_m

    def fit(self, survey: Sequence[Recording]) -> None:
        """Learn from recordings that have truth."""

    def reset(self) -> None:
        """Forget the walk so far, but not what `fit` learned. Called before the first `update`."""

    def update(self, observation: Any, /) -> Fix:
        """Take the next epoch, as `epochs` yields it, and answer at once."""
        raise NotImplementedError

    def epochs(self, observations: Observations) -> Iterable[Any]:
        """What `update` is fed, in time order: a `Scan` for each epoch of ranges."""
        return self.scans(observations)

    def locate(self, observations: Observations) -> pd.DataFrame:
        """The best track that the whole input gives: a row for each epoch."""
        return self.locate_online(observations)

    def locate_online(self, observations: Observations) -> pd.DataFrame:
        """The track that `update` gives, in which no fix uses later data."""
        if not self.is_causal():
            raise InputError(f"{type(self).__name__} looks ahead, so it cannot run online")
        self.reset()
        return track_of(map(self.update, self.epochs(observations)), self.z_m)

    @classmethod
    def is_causal(cls) -> bool:
        return cls.update is not Estimator.update

    def scans(self, observations: Observations) -> Scans:
        if observations.ranges.empty:
            raise InputError(f"{type(self).__name__} needs Wi-Fi ranges, and the input has none")
        return Scans.of(observations.ranges, self.site)

    def surveyed_scans(self, recording: Recording) -> tuple[Scans, np.ndarray]:
        """A survey's scans, and the true [x, y] at each of their rows; NaN where it is not known."""
        if recording.truth is None:
            raise InputError(
                f"{recording.source}: a survey needs true positions, as columns true_x_m and true_y_m"
            )
        scans = self.scans(recording.observations)
        return scans, truth_at(recording.truth, scans.attempt_time_s)
