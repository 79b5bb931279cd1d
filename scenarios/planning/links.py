"""What a device at one place tells a terminal in each cell, through this building's walls."""

import functools
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import expit, ndtr

from scenarios.planning.bound import ROWS
from scenarios.planning.places import WALL_MOUNT_M, Cells
from twin.acoustics.air import absorption_db_m, sound_speed_m_s
from twin.acoustics.medium import Sound, directivity
from twin.paths.tracer import Limits, Tracer
from twin.progress import steps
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
_SLIGHT_M2 = 0.3  # a bias that is lost among the clutter
# The weights of a link's variance. Fitted to `tracker` in simulation; docs/planning-reference.md says on what.
_MULTIPATH, _OBSTRUCTED = 0.09, 0.165
_NEAR, _FAR, _ONE_SIDED = 0.2, 0.036, 0.235  # on the clutter
_LATE, _LATE_POWER = 0.51, 0.4  # the bias that the tracker does not take off, from the multipath in m²
_SMOOTHED_S = 2.0
_SOUND_FLOOR_M = 0.008
_HEARD_DB, _CLEAN_DB = (
    8.0,
    18.6,
)  # a sweep is found above the first, and noise is the lesser error above the second
_DROWNED_DB = 30.0  # so far off the axis, the echoes of the main beam hide the straight path
_STEADY = 10  # the power of the chance of hearing: a door stays shut for too long to coast through
_AIM_AHEAD_M = 5.0


class Share(NamedTuple):
    """One device's part in every cell."""

    factor: np.ndarray  # [4, cell], as `bound` has it
    direction: np.ndarray  # the same for a link with 1 m of error and no bias
    heard: np.ndarray  # the chance of a usable measurement


def _share(
    offset_m: np.ndarray, information: np.ndarray, heard: np.ndarray, clock: int, late_m: np.ndarray | float
) -> Share:
    direction = np.zeros((ROWS, len(heard)), np.float32)
    direction[:2] = offset_m[:, :2].T / np.maximum(np.linalg.norm(offset_m, axis=1), 0.1)
    direction[2] = clock
    factor = direction.copy()
    factor[3] = late_m
    return Share(factor * np.sqrt(information, dtype=np.float32), direction, heard.astype(np.float32))


def _loss_db(gain: np.ndarray) -> np.ndarray:
    return -20 * np.log10(np.maximum(gain, 1e-15))


class Links(NamedTuple):
    """From one AP to some places."""

    offset_m: np.ndarray
    distance_m: np.ndarray
    heard: np.ndarray
    multipath_m2: np.ndarray
    noise_m2: np.ndarray
    obstructed_m: np.ndarray  # the mean bias from clutter behind walls

    def as_measured(
        self, trust: np.ndarray, error_m: np.ndarray, spread_m: np.ndarray, answered: np.ndarray
    ) -> Links:
        """Near the survey, what it found takes the model's place."""
        obstructed_m = np.minimum(self.obstructed_m, np.abs(error_m))
        found = {
            "heard": answered,
            "multipath_m2": (np.abs(error_m) - obstructed_m) ** 2,
            "noise_m2": spread_m**2 / 2 + 1e-4,
            "obstructed_m": obstructed_m,
        }
        return self._replace(
            **{name: (1 - trust) * getattr(self, name) + trust * value for name, value in found.items()}
        )

    def one_sidedness(self) -> float:
        """0 for an AP that is seen from all round, and 1 for one whose offset cannot be told from a shift."""
        worth = (
            self.heard
            / (_SLIGHT_M2 + self.multipath_m2 + self.obstructed_m**2 / 4)
            / (1 + (self.distance_m / 15) ** 2)
        )
        mean = (worth / self.distance_m) @ self.offset_m[:, :2] / (worth.sum() + 1e-30)
        return float(mean @ mean)


class RadioLinks:
    """Only the straight path is traced. A table gives what full tracing found for links of that loss and length."""

    def __init__(self, site: Site, cells: Cells, profile: Profile, reality: Reality) -> None:
        self.profile, self._site, self._reality = profile, site, reality
        self._straight = Tracer(site.floors[0], Radio(profile.carrier_hz), Limits(depth=0))
        self._cells, self._tables = cells, functools.cache(self._learn)

    def pace(self, count: int) -> float:
        """The share of its information that each of `count` APs keeps, when they must take turns."""
        profile = self.profile
        session_s = profile.frame_offsets_s()[-1] + profile.frame_spacing_s + np.mean(profile.start_delay_s)
        scan_s = max(min(count, profile.max_aps or count) * session_s, profile.scan_period_s)
        return float((1 + 1 / _SMOOTHED_S) / (1 + scan_s / _SMOOTHED_S))

    def links(self, ap: AccessPoint, places_m: np.ndarray) -> Links:
        offset_m = places_m - ap.position
        loss_db = _loss_db(self._straight.trace(ap.position, places_m).gain[:, 0])
        floor = self._straight.floor
        is_low = (
            ap.position[2] - floor.elevation_m < (floor.height_m + WALL_MOUNT_M) / 2 and floor.height_m > 5
        )
        place, tables = self._place(loss_db, offset_m), self._tables(is_low)
        heard, multipath_m2, noise_m2 = (ndimage.map_coordinates(each, place, order=1) for each in tables)
        obstructed_m = self._reality.clutter.obstructed_m * np.minimum(loss_db, 40) / 10
        return Links(
            offset_m,
            np.maximum(np.linalg.norm(offset_m, axis=1), 0.1),
            heard,
            multipath_m2,
            noise_m2,
            obstructed_m,
        )

    def share(self, ap: AccessPoint, cells: Cells) -> Share:
        links, reality = self.links(ap, cells.position_m), self._reality
        if measured := Measured.of(self._site, ap):
            links = links.as_measured(*measured.at(cells.position_m))
        clutter = _NEAR + _FAR * (links.distance_m / 10) ** 2 + _ONE_SIDED * links.one_sidedness()
        variance_m2 = clutter * reality.clutter.spread_m**2 + links.noise_m2
        variance_m2 += _MULTIPATH * links.multipath_m2 + _OBSTRUCTED * links.obstructed_m**2
        outages = reality.outages
        heard = links.heard * (
            1 - outages.after_success / max(1 - outages.after_miss + outages.after_success, 1e-9)
        )
        return _share(links.offset_m, heard / variance_m2, heard, 0, _LATE * links.multipath_m2**_LATE_POWER)

    @staticmethod
    def _place(loss_db: np.ndarray, offset_m: np.ndarray) -> np.ndarray:
        steps = np.log(np.maximum(np.linalg.norm(offset_m, axis=1), 1)) / _DISTANCE_STEP
        return np.array([np.minimum(loss_db / _LOSS_STEP_DB, _LOSSES - 1), np.minimum(steps, _DISTANCES - 1)])

    def _sample(self, source_m: np.ndarray, receivers_m: np.ndarray) -> np.ndarray:
        """[5, receiver]: the place in the table, the chance of being heard, the bias and the noise."""
        profile, reality = self.profile, self._reality
        bias_m, rssi_dbm, loss_db = trace_links(self._straight.floor, profile, source_m, receivers_m)
        heard = ndtr(
            (rssi_dbm - profile.sensitivity_dbm)
            / (np.hypot(reality.clutter.shadowing_db, reality.wander.rssi_db) + 1e-9)
        )
        noise_m = np.hypot(session_noise_m(profile, rssi_dbm), reality.wander.spread_m + 1e-3)
        return np.vstack(
            [self._place(loss_db, receivers_m - source_m), heard, np.nan_to_num(bias_m), noise_m]
        )

    def _learn(self, is_low: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Heard, multipath and noise, for APs under the ceiling or, in a tall hall, at the height of a wall mount."""
        rng, floor, places_m = stream(0, "link statistics"), self._straight.floor, self._cells.position_m
        z_m, samples = floor.elevation_m + (WALL_MOUNT_M if is_low else floor.height_m - 0.2), []
        for source_m in steps(places_m[rng.integers(len(places_m), size=_SOURCES)], "Tracing the building"):
            source_m = np.r_[source_m[:2] + 0.01, z_m]
            nearness = 1 / (np.linalg.norm(places_m - source_m, axis=1) + 3) ** 1.5
            chosen = rng.choice(len(places_m), _RECEIVERS, p=nearness / nearness.sum())
            samples.append(self._sample(source_m, places_m[chosen]))
        *place, heard, bias_m, noise_m = np.hstack(samples)
        # Heavy-tailed kernels, so that a corner of the table with no samples takes after the nearest that has.
        by_loss, by_distance = (
            (1 + (np.subtract.outer(np.arange(size), at) / 1.3) ** 2) ** -4
            for size, at in zip((_LOSSES, _DISTANCES), place, strict=True)
        )

        def mean(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
            return ((by_loss * weight * values) @ by_distance.T) / ((by_loss * weight) @ by_distance.T)

        def typical(values: np.ndarray) -> np.ndarray:
            """A geometric mean, since a robust tracker shrugs off the worst links."""
            return np.exp(mean(np.log(values), heard + 1e-6))

        return (
            mean(heard, np.ones(len(heard))),
            np.maximum(typical(bias_m**2 + _SLIGHT_M2) - _SLIGHT_M2, 0),
            typical(noise_m**2),
        )


class SoundLinks:
    """A sweep counts where its straight path is clear and stands above the noise."""

    def __init__(self, site: Site, microphone: Microphone, reality: Reality) -> None:
        self._site, self._microphone, self._reality = site, microphone, reality
        self._tracer = Tracer(site.floors[0], Sound((19_000.0,), sound_speed_m_s(site.air)), Limits(depth=0))

    def aims(self, position_m: tuple[float, ...], cells: Cells) -> list[tuple[Anchor, Share]]:
        """An anchor that faces each of eight ways, or straight down. Those that reach most floor come first."""
        turns = np.append(_AIM_AHEAD_M * np.exp(2j * np.pi * np.arange(8) / 8), 0.01)
        aims_m = np.column_stack(
            [position_m[0] + turns.real, position_m[1] + turns.imag, np.full(9, cells.position_m[0, 2])]
        )
        anchors = [Anchor(id="new", position=position_m, aim=aim_m) for aim_m in aims_m.round(2).tolist()]
        return sorted(
            zip(anchors, self.shares(anchors, cells), strict=True),
            key=lambda pair: -pair[1].heard @ cells.weight,
        )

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
            heard = (
                clear * expit((snr_db - off_axis_db - _HEARD_DB) / 2) * expit((_DROWNED_DB - off_axis_db) / 3)
            )
            variance_m2 = _SOUND_FLOOR_M**2 * (
                1 + 10 ** (np.minimum(_CLEAN_DB - snr_db + off_axis_db, 100) / 10)
            )
            shares.append(
                _share(offset_m, np.where(heard > 0.1, heard, 0) ** _STEADY / variance_m2, heard, 1, 0.0)
            )
        return shares
