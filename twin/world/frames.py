"""FTM sessions frame by frame: four stamps on two drifting, ticking clocks."""

import math
from typing import NamedTuple

import numpy as np
from scipy.constants import speed_of_light

from twin.jit import kernel

_M_PER_PS = speed_of_light * 1e-12
_MOST_THERMAL_NOISE_M = 6.0


class Clock(NamedTuple):
    start_ps: float  # its reading at time zero
    rate: float

    @classmethod
    def draw(cls, rng: np.random.Generator, spread_ppm: float) -> Clock:
        return cls(rng.uniform(1e12, 60e12), 1 + 1e-6 * rng.normal(0, spread_ppm))


class Noise(NamedTuple):
    """The fields of `Profile` and `Reality` that the kernel needs."""

    frame_m: float
    knee_dbm: float
    sensitivity_dbm: float
    late_share: float
    late_ps: float
    tick_ps: float
    turnaround_ps: float
    wander_m: float
    wander_s: float
    rssi_db: float
    miss_after_success: float
    miss_after_miss: float
    outlier_share: float
    outlier_m: float
    negative_share: float


class Frames(NamedTuple):
    stamps_ps: np.ndarray  # [session, frame, 4]: t1 to t4, unwrapped; all zero for a lost frame
    rssi_dbm: np.ndarray  # [session, frame], in whole dB
    outage: np.ndarray  # [session]


@kernel
def _exchange(
    time_s: float,
    flight_ps: float,
    late_ps: float,
    noise: Noise,
    responder: Clock,
    initiator: Clock,
    out: np.ndarray,
) -> None:
    """Stamps are whole ticks plus a small remainder, so that no picosecond is lost in a long run."""
    tick_ps = noise.tick_ps
    sent = np.floor((responder.start_ps + time_s * 1e12 * responder.rate) / tick_ps)
    heard = (initiator.start_ps + time_s * 1e12 * initiator.rate) / tick_ps
    heard_whole = np.floor(heard)
    heard_part = heard - heard_whole + flight_ps / tick_ps
    replied = np.rint(heard_part) + np.rint(noise.turnaround_ps / tick_ps)
    waited_ps = (replied - heard_part) * tick_ps / initiator.rate
    returned = np.rint((2 * flight_ps + waited_ps + late_ps) * responder.rate / tick_ps)
    for stamp, (whole, more) in enumerate(
        ((sent, 0.0), (heard_whole, np.rint(heard_part)), (heard_whole, replied), (sent, returned))
    ):
        out[stamp] = np.int64(whole * tick_ps) + np.int64(more * tick_ps)


@kernel
def run_sessions(
    rng: np.random.Generator,
    frame_time_s: np.ndarray,
    apparent_m: np.ndarray,
    mean_rssi_dbm: np.ndarray,
    noise: Noise,
    responder: Clock,
    initiator: Clock,
    memory: np.ndarray,
) -> Frames:
    """Consecutive sessions of one link. `memory` carries its last time, wander and outage between calls."""
    sessions, frames = frame_time_s.shape
    out = Frames(
        np.zeros((sessions, frames, 4), np.int64), np.empty((sessions, frames)), np.empty(sessions, np.bool_)
    )
    for s in range(sessions):
        kept = math.exp(-(frame_time_s[s, 0] - memory[0]) / noise.wander_s)
        wander_m = kept * memory[1] + math.sqrt(1 - kept * kept) * noise.wander_m * rng.standard_normal()
        out.outage[s] = rng.random() < (noise.miss_after_miss if memory[2] else noise.miss_after_success)
        memory[0], memory[1], memory[2] = frame_time_s[s, 0], wander_m, out.outage[s]
        # Every draw is made whether it is used or not, so that one setting never shifts another's noise.
        outlier_m = (
            noise.outlier_m * rng.standard_exponential() * (-1 if rng.random() < noise.negative_share else 1)
        )
        error_m = wander_m + outlier_m * (rng.random() < noise.outlier_share)
        rssi_dbm = mean_rssi_dbm[s] + noise.rssi_db * rng.standard_normal()
        thermal_m = min(10 ** ((noise.knee_dbm - rssi_dbm) / 14), _MOST_THERMAL_NOISE_M)
        spread_m = math.hypot(noise.frame_m, thermal_m)
        for f in range(frames):
            out.rssi_dbm[s, f] = np.rint(rssi_dbm + 0.5 * noise.rssi_db * rng.standard_normal())
            flight_ps = (apparent_m[s, f] + error_m + spread_m * rng.standard_normal()) / _M_PER_PS
            late_ps = noise.late_ps * (rng.random() < noise.late_share)
            if out.rssi_dbm[s, f] >= noise.sensitivity_dbm and not out.outage[s] and not np.isnan(flight_ps):
                _exchange(
                    frame_time_s[s, f], flight_ps, late_ps, noise, responder, initiator, out.stamps_ps[s, f]
                )
    return out


def frame_ranges_m(stamps_ps: np.ndarray) -> np.ndarray:
    """c·((t4 − t1) − (t3 − t2))/2, signed. NaN for a lost frame."""
    t1, t2, t3, t4 = np.moveaxis(stamps_ps, -1, 0)
    return np.where(t1 == 0, np.nan, ((t4 - t1) - (t3 - t2)) * (_M_PER_PS / 2))
