"""What one terminal measures to one AP: traced paths, clutter, offsets and noise."""

import functools
from typing import NamedTuple

import numpy as np

from twin.paths.tracer import Limits, Tracer
from twin.radio import Radio, receive
from twin.seeds import stream
from twin.site import AccessPoint, Floor
from twin.world.clutter import ClutterField
from twin.world.frames import Clock, Frames, Noise, run_sessions
from twin.world.profiles import Profile
from twin.world.walkers import Walker
from twin.world.world import World

_DETECTION_MARGIN_DB = 10.0  # correlation finds a path this far below the sensitivity
_CLEAR_DB = 0.5  # a direct path that loses less is line of sight


@functools.lru_cache(maxsize=4)
def radio_tracer(floor: Floor, carrier_hz: float) -> Tracer:
    return Tracer(floor, Radio(carrier_hz), Limits(depth=4, loss_db=45))


class Sessions(NamedTuple):
    frames: Frames
    time_s: np.ndarray  # the mean of the frames' times
    true_range_m: np.ndarray
    los: np.ndarray


class Link:
    def __init__(self, world: World, walker: Walker, profile: Profile, ap: AccessPoint) -> None:
        reality, seed = world.reality, world.seed
        self.world, self.walker, self.profile, self.ap = world, walker, profile, ap
        self._tracer = radio_tracer(world.floor, profile.carrier_hz)
        self._clutter = ClutterField(reality.clutter, seed, ap.id)
        drawn_m = stream(seed, "offset", ap.id).normal(0, reality.offset_spread_m)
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
        paths = self._tracer.trace(
            self.ap.position, position_m, world.doors_open(time_s), world.others_m(self.walker, time_s)
        )
        noise_floor_db = profile.sensitivity_dbm - _DETECTION_MARGIN_DB - profile.tx_power_dbm
        reception = receive(paths, profile.carrier_hz, profile.resolution_m, noise_floor_db)
        direct_loss_db = -20 * np.log10(np.maximum(paths.gain[paths.direct, 0], 1e-15))
        true_range_m = np.linalg.norm(position_m - self.ap.position, axis=-1)
        bias_m = (
            reception.timed_m
            - true_range_m
            + self._clutter.bias_m(position_m, direct_loss_db)
            + self.offset_m
        )
        apparent_m = (
            np.linalg.norm(self.walker.position_m(frame_time_s) - self.ap.position, axis=-1) + bias_m[:, None]
        )
        rssi_dbm = profile.tx_power_dbm + reception.gain_db + self._clutter.shadowing_db(position_m)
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
