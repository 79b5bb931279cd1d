"""What a device at one place tells a terminal in each cell, through this building's walls."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit, ndtr

from scenarios.planning.places import Cells
from twin.acoustics.air import absorption_db_m, sound_speed_m_s
from twin.acoustics.medium import Sound, directivity
from twin.paths.tracer import Limits, Tracer
from twin.radio import Radio
from twin.seeds import stream
from twin.site import AccessPoint, Anchor, Site
from twin.world.calibrated import Measured
from twin.world.links import session_noise_m, trace_links
from twin.world.profiles import Profile
from twin.world.reality import Reality
from twin.world.walkers import Microphone

_SOURCES, _RECEIVERS = 30, 120  # links that are traced in full, to learn this building's statistics
_LOSS_STEP_DB, _LOSSES = 3.0, 24
_DISTANCE_STEP, _DISTANCES = 0.25, 26  # in the logarithm of metres
# Fitted to `tracker` in simulation; docs/planning.md says on what.
_BIAS_LEFT = 0.5  # the share of a link's bias that the plan does not let it take off
_LOOKS = 2.0  # independent looks at the clutter that smoothing gathers
_SMOOTHED_S = 2.0
_SOUND_FLOOR_M = 0.02
_SOUND_MISSED_M = 0.3
_HEARD_DB = 15.0


class Share(NamedTuple):
    """One device's part in every cell."""

    factor: np.ndarray  # [3, cell], as `bound` has it
    direction: np.ndarray  # [3, cell]: the same for a link with 1 m of error
    heard: np.ndarray  # the chance of a usable measurement


def _share(offset_m: np.ndarray, information: np.ndarray, heard: np.ndarray, has_clock: bool) -> Share:
    direction = (offset_m / np.maximum(np.linalg.norm(offset_m, axis=1), 0.1)[:, None]).T.astype(
        np.float32, order="C"
    )
    direction[2] = has_clock
    return Share(direction * np.sqrt(information, dtype=np.float32), direction, heard.astype(np.float32))


def _loss_db(gain: np.ndarray) -> np.ndarray:
    return -20 * np.log10(np.maximum(gain, 1e-15))


class RadioLinks:
    """Only the straight path is traced. A table gives what full tracing found for links of that loss and length."""

    def __init__(self, site: Site, cells: Cells, profile: Profile, reality: Reality) -> None:
        self.profile, self._site, self._reality = profile, site, reality
        self._straight = Tracer(site.floors[0], Radio(profile.carrier_hz), Limits(depth=0))
        self._heard, self._variance_m2 = self._learn(cells)

    def pace(self, count: int) -> float:
        """The share of its information that each of `count` APs keeps, when they must take turns."""
        profile = self.profile
        session_s = profile.frame_offsets_s()[-1] + profile.frame_spacing_s + np.mean(profile.start_delay_s)
        scan_s = max(min(count, profile.max_aps or count) * session_s, profile.scan_period_s)
        return float((1 + 1 / _SMOOTHED_S) / (1 + scan_s / _SMOOTHED_S))

    def share(self, ap: AccessPoint, cells: Cells) -> Share:
        offset_m = cells.position_m - ap.position
        place = self._place(
            _loss_db(self._straight.trace(ap.position, cells.position_m).gain[:, 0]), offset_m
        )
        heard, variance_m2 = (
            ndimage.map_coordinates(table, place, order=1) for table in (self._heard, self._variance_m2)
        )
        if measured := Measured.of(self._site, ap):
            trust, error_m, spread_m, answered = measured.at(cells.position_m)
            heard += trust * (answered - heard)
            variance_m2 += trust * (self._variance(error_m, spread_m) - variance_m2)
        outages = self._reality.outages
        heard *= 1 - outages.after_success / max(1 - outages.after_miss + outages.after_success, 1e-9)
        return _share(offset_m, _LOOKS * heard / variance_m2, heard, has_clock=False)

    def _variance(self, bias_m: np.ndarray, noise_m: np.ndarray) -> np.ndarray:
        return self._reality.clutter.spread_m**2 + (_BIAS_LEFT * bias_m) ** 2 + noise_m**2 + 1e-4

    @staticmethod
    def _place(loss_db: np.ndarray, offset_m: np.ndarray) -> np.ndarray:
        steps = np.log(np.maximum(np.linalg.norm(offset_m, axis=1), 1)) / _DISTANCE_STEP
        return np.array([np.minimum(loss_db / _LOSS_STEP_DB, _LOSSES - 1), np.minimum(steps, _DISTANCES - 1)])

    def _sample(self, source_m: np.ndarray, receivers_m: np.ndarray) -> np.ndarray:
        """[4, receiver]: the place in the table, the chance of being heard, and the variance."""
        profile, reality = self.profile, self._reality
        bias_m, rssi_dbm, loss_db = trace_links(self._straight.floor, profile, source_m, receivers_m)
        heard = ndtr(
            (rssi_dbm - profile.sensitivity_dbm)
            / (np.hypot(reality.clutter.shadowing_db, reality.wander.rssi_db) + 1e-9)
        )
        bias_m = np.abs(np.nan_to_num(bias_m)) + reality.clutter.obstructed_m * np.minimum(loss_db, 40) / 10
        noise_m = np.hypot(session_noise_m(profile, rssi_dbm), reality.wander.spread_m)
        return np.vstack(
            [self._place(loss_db, receivers_m - source_m), heard, self._variance(bias_m, noise_m)]
        )

    def _learn(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        rng, floor, samples = stream(0, "link statistics"), self._straight.floor, []
        for source_m in cells.position_m[rng.integers(len(cells), size=_SOURCES)]:
            source_m = np.r_[source_m[:2] + 0.01, floor.elevation_m + floor.height_m - 0.2]
            nearness = 1 / (np.linalg.norm(cells.position_m - source_m, axis=1) + 3) ** 1.5
            samples.append(
                self._sample(
                    source_m,
                    cells.position_m[rng.choice(len(cells), _RECEIVERS, p=nearness / nearness.sum())],
                )
            )
        *place, heard, variance_m2 = np.hstack(samples)
        # Heavy-tailed kernels, so that a corner of the table with no samples takes after the nearest that has.
        by_loss, by_distance = (
            (1 + (np.subtract.outer(np.arange(size), at) / 1.3) ** 2) ** -4
            for size, at in zip((_LOSSES, _DISTANCES), place, strict=True)
        )

        def mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
            return ((by_loss * weight * values) @ by_distance.T) / ((by_loss * weight) @ by_distance.T)

        return mean(heard, np.ones(len(heard))), np.exp(mean(np.log(variance_m2), heard + 1e-6))


class SoundLinks:
    """A sweep counts where its straight path is clear and stands above the noise."""

    def __init__(self, site: Site, microphone: Microphone, reality: Reality) -> None:
        self._site, self._microphone, self._reality = site, microphone, reality
        self._tracer = Tracer(site.floors[0], Sound((19_000.0,), sound_speed_m_s(site.air)), Limits(depth=0))

    def shares(self, anchors: list[Anchor], cells: Cells) -> list[Share]:
        """For anchors that differ in their aim alone."""
        first, microphone, doors = anchors[0], self._microphone, self._tracer.floor.doors
        offset_m = cells.position_m - first.position
        distance_m = np.maximum(np.linalg.norm(offset_m, axis=1), 0.1)
        open_share = self._reality.doors.open_share
        states = (
            [(1.0, None)]
            if open_share is None or not doors
            else [
                (share, np.full((1, len(doors)), is_open))
                for share, is_open in ((open_share, True), (1 - open_share, False))
            ]
        )
        clear = sum(
            share
            * expit(
                (10 - _loss_db(self._tracer.trace(first.position, cells.position_m, state).gain[:, 0])) / 3
            )
            for share, state in states
        )
        frequency_hz = np.sqrt(first.sweep.start_hz * first.sweep.end_hz)
        snr_db = (
            self._reality.sound.level_db
            - microphone.noise_db
            + 10 * np.log10(first.sweep.duration_s * microphone.rate_hz / 2)
        )
        snr_db -= 10 * np.log10(1 + (frequency_hz / (microphone.cutoff_hz or np.inf)) ** 8)
        snr_db -= 20 * np.log10(distance_m) + absorption_db_m(self._site.air, frequency_hz) * distance_m
        shares = []
        for anchor in anchors:
            off_axis_db = np.zeros(len(cells))
            if anchor.aim is not None:
                axis = np.subtract(anchor.aim, anchor.position)
                cosine = offset_m @ axis / np.linalg.norm(axis) / distance_m
                off_axis_db = _loss_db(directivity(cosine, anchor.beam_deg, np.array([frequency_hz]))[:, 0])
            # Far off the axis, the echoes of the main beam drown the straight path.
            heard = clear * expit((snr_db - off_axis_db - _HEARD_DB) / 2) * expit((20 - off_axis_db) / 3)
            variance_m2 = _SOUND_FLOOR_M**2 + _SOUND_MISSED_M**2 * ((1 - heard) / (heard + 1e-9)) ** 2
            shares.append(_share(offset_m, 1 / variance_m2, heard, has_clock=True))
        return shares
