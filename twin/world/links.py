"""What one terminal measures to one AP: traced paths, clutter, offsets and noise."""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from twin.paths.tracer import Limits, Tracer
from twin.radio import Radio, receive
from twin.seeds import stream
from twin.site import AccessPoint, Floor
from twin.world.calibrated import Measured
from twin.world.clutter import ClutterField, RandomField
from twin.world.frames import Clock, Frames, Noise, run_sessions
from twin.world.profiles import Profile
from twin.world.walkers import Walker
from twin.world.world import World

_DETECTION_MARGIN_DB = 10.0  # correlation finds a path this far below the sensitivity
_ANSWERED_DB = 8.0  # above the sensitivity, for a link that a measured map says is heard
_CLEAR_DB = 0.5  # a direct path that loses less is line of sight


@functools.lru_cache(maxsize=4)
def radio_tracer(floor: Floor, carrier_hz: float) -> Tracer:
    return Tracer(floor, Radio(carrier_hz), Limits(depth=4, loss_db=45))


class Traced(NamedTuple):
    """What the plan alone gives each link."""

    bias_m: np.ndarray  # NaN if nothing arrives
    rssi_dbm: np.ndarray
    direct_loss_db: np.ndarray


def trace_links(
    floor: Floor,
    profile: Profile,
    ap_m: ArrayLike,
    terminals_m: np.ndarray,
    doors_open: np.ndarray | None = None,
    people_m: np.ndarray | None = None,
) -> Traced:
    paths = radio_tracer(floor, profile.carrier_hz).trace(ap_m, terminals_m, doors_open, people_m)
    noise_floor_db = profile.sensitivity_dbm - _DETECTION_MARGIN_DB - profile.tx_power_dbm
    reception = receive(paths, profile.carrier_hz, profile.resolution_m, noise_floor_db)
    return Traced(
        reception.timed_m - np.linalg.norm(terminals_m - ap_m, axis=-1),
        profile.tx_power_dbm + reception.gain_db,
        -20 * np.log10(np.maximum(paths.gain[paths.direct, 0], 1e-15)),
    )


def session_noise_m(profile: Profile, rssi_dbm: np.ndarray) -> np.ndarray:
    """The spread that `run_sessions` gives the mean of a session's frames, wander apart."""
    thermal_m = np.minimum(10 ** ((profile.noise_knee_dbm - rssi_dbm) / 14), 6.0)
    return np.hypot(profile.frame_noise_m, thermal_m) / np.sqrt(profile.frames - 1)


class Sessions(NamedTuple):
    frames: Frames
    time_s: np.ndarray  # the mean of the frames' times
    true_range_m: np.ndarray
    los: np.ndarray


class Link:
    def __init__(self, world: World, walker: Walker, profile: Profile, ap: AccessPoint) -> None:
        reality, seed = world.reality, world.seed
        self.world, self.walker, self.profile, self.ap = world, walker, profile, ap
        planned = world.planned_site
        self._measured = Measured.of(planned, planned.access_points[planned.ap_ids.index(ap.id)])
        self._map_rng = world.stream("measured map", walker.walk.id, ap.id)
        self._visit_field = RandomField(self._map_rng, reality.clutter.correlation_m)
        self._clutter = ClutterField(reality.clutter, seed, ap.id)
        is_fitted = planned.calibration is not None and ap.offset_m is not None
        drawn_m = 0.0 if is_fitted else stream(seed, "offset", ap.id).normal(0, reality.offset_spread_m)
        self.offset_m = reality.common_offset_m + reality.offsets_m.get(ap.id, (ap.offset_m or 0.0) + drawn_m)
        self._responder = Clock.draw(stream(seed, "responder clock", ap.id), reality.clock_ppm)
        self._initiator = Clock.draw(stream(seed, "initiator clock"), reality.clock_ppm)
        self._rng = world.stream("frames", walker.walk.id, ap.id)
        self._memory = np.array([-1e30, 0.0, 0.0])
        self._failures = [failure for failure in reality.failures if failure.ap == ap.id]
        self._noise = Noise(
            profile.frame_noise_m,
            profile.noise_knee_dbm,
            profile.sensitivity_dbm,
            profile.late_share,
            profile.late_s * 1e12,
            profile.tick_ps,
            profile.turnaround_s * 1e12,
            reality.wander.spread_m,
            reality.wander.correlation_s,
            reality.wander.rssi_db,
            reality.outages.after_success,
            reality.outages.after_miss,
            reality.outliers.share,
            reality.outliers.mean_m,
            reality.outliers.negative_share,
        )

    def is_down(self, time_s: float) -> bool:
        return any(failure.start_s <= time_s < (failure.end_s or np.inf) for failure in self._failures)

    def measure(self, start_s: np.ndarray, frame_offsets_s: np.ndarray) -> Sessions:
        """The sessions whose first frames leave at `start_s`. They must be over, and follow any earlier call's."""
        world, profile = self.world, self.profile
        frame_time_s = start_s[:, None] + frame_offsets_s
        time_s = start_s + frame_offsets_s.mean()
        position_m = self.walker.position_m(time_s)
        # Multipath is traced once a session; the distance itself moves with every frame.
        bias_m, rssi_dbm, direct_loss_db = trace_links(
            world.floor,
            profile,
            self.ap.position,
            position_m,
            world.doors_open(time_s),
            world.others_m(self.walker, time_s),
        )
        bias_m += self._clutter.bias_m(position_m, direct_loss_db)
        rssi_dbm += self._clutter.shadowing_db(position_m)
        if self._measured is not None:
            self._follow_map(self._measured, position_m, bias_m, rssi_dbm)
        true_range_m = np.linalg.norm(position_m - self.ap.position, axis=-1)
        apparent_m = np.linalg.norm(self.walker.position_m(frame_time_s) - self.ap.position, axis=-1)
        apparent_m += (bias_m + self.offset_m)[:, None]
        frames = run_sessions(
            self._rng,
            frame_time_s,
            apparent_m,
            rssi_dbm,
            self._noise,
            self._responder,
            self._initiator,
            self._memory,
        )
        return Sessions(frames, time_s, true_range_m, direct_loss_db < _CLEAR_DB)

    def _follow_map(
        self, measured: Measured, position_m: np.ndarray, bias_m: np.ndarray, rssi_dbm: np.ndarray
    ) -> None:
        """Where the survey went, what it measured takes the place of what was modelled."""
        trust, error_m, spread_m, answered = measured.at(position_m)
        mapped, heard = self._map_rng.random((2, len(trust))) < [trust, answered]
        rssi_dbm[mapped] = np.maximum(rssi_dbm, self.profile.sensitivity_dbm + _ANSWERED_DB)[mapped]
        added_m2 = session_noise_m(self.profile, rssi_dbm) ** 2 + self.world.reality.wander.spread_m**2
        # Of the rest, half changes with each scan, and half with the place and the visit.
        scatter = self._map_rng.standard_normal(len(trust)) + self._visit_field(position_m)
        error_m += np.sqrt(np.maximum(spread_m**2 - added_m2, 0) / 2) * scatter
        bias_m[mapped] = np.where(heard, error_m, np.nan)[mapped]
