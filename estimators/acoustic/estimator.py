"""The base for estimators that take one arrival time from each sweep, and filter those."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from estimators.acoustic.arrivals import receive
from estimators.acoustic.frames import Frame
from estimators.acoustic.kalman import MIN_ANCHORS, Prediction, SweepFilter
from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from twin.errors import InputError
from twin.observations import Observations
from twin.site import Site
from twin.tracks import Fix, track_of


class AcousticEstimator(Estimator):
    """A subclass says how an arrival is chosen, in `measure`. The filter is the same for all."""

    streams = ("audio",)
    usual_range_std_m = 0.05
    needs_samples = False  # whether `measure` reads `Frame.audio`

    def __init__(
        self,
        site: Site,
        height_m: float = DEFAULT_HEIGHT_M,
        seed: int = 0,
        range_std_m: float | None = None,
        agility_m2_s3: float = 0.3,
        doppler: bool = True,
    ) -> None:
        """`range_std_m` joins every arrival's own spread. `agility_m2_s3` is how fast the velocity's variance grows."""
        super().__init__(site, height_m, seed)
        range_std_m = self.usual_range_std_m if range_std_m is None else range_std_m
        for name, value in (("range_std_m", range_std_m), ("agility_m2_s3", agility_m2_s3)):
            if not (isinstance(value, int | float) and 0 < value < 1000):
                raise InputError(f"{name} must be a number above 0 and below 1000, not {value!r}")
        self._tuning = (range_std_m, agility_m2_s3, bool(doppler))

    def measure(self, frame: Frame, prediction: Prediction | None) -> tuple[np.ndarray, np.ndarray]:
        """Each anchor's `arrival_s` by the straight path, NaN for none, and its `std_s`.

        There is no prediction at the start, or after the track was lost.
        """
        raise NotImplementedError

    def reset(self) -> None:
        self.filter = SweepFilter(self.site, self.z_m, *self._tuning)

    def update(self, frame: Frame, /) -> Fix:
        following = self.filter.follows(frame)
        arrival_s, std_s = self.measure(frame, self.filter.predict(frame) if following else None)
        self.arrival_s = arrival_s  # the latest frame's, for reports
        usable = np.isfinite(arrival_s) if following else self.filter.start(frame, arrival_s)
        if usable is None:
            heard = np.count_nonzero(np.isfinite(arrival_s))
            return Fix.none(frame.time_s, f"too few anchors ({heard} of the {MIN_ANCHORS} needed)")
        self.filter.update(frame, arrival_s[:, None], std_s[:, None], usable[:, None].astype(float))
        return (
            Fix.none(frame.time_s, "the anchors' frame was still being found")
            if frame.late
            else self.filter.fix()
        )

    def epochs(self, observations: Observations) -> Iterable[Frame]:
        return self.frames(observations, live=True)

    def locate(self, observations: Observations) -> pd.DataFrame:
        """The same filter, but the receiver may listen on before it says which anchor is which."""
        self.reset()
        return track_of(map(self.update, self.frames(observations, live=False)), self.z_m)

    def frames(self, observations: Observations, live: bool) -> Iterable[Frame]:
        if observations.audio is None:
            raise InputError(f"{type(self).__name__} needs audio, and the input has none")
        return receive(observations.audio, self.site, self.height_m, live=live, keep_audio=self.needs_samples)
