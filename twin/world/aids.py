"""The simulated sources of a phone's aids: cameras, BLE broadcasts and steps."""

import functools
import itertools

import numpy as np
import pandas as pd

from twin.aids import AID_COLUMNS, Aids
from twin.world.aid_settings import Ble, Steps
from twin.world.cameras import Rig, cameras_can_run
from twin.world.doors import Process
from twin.world.walkers import Walker
from twin.world.world import World

_SAMPLE_S = 0.02
_ADVERTISING_JITTER_S = 0.01  # BLE adds up to this to each interval
_DELAY_SHAPE = 4.0  # of a gamma distribution


def walked_steps(world: World, walker: Walker, errors: Steps) -> pd.DataFrame:
    """What a step counter and a compass report. Steps shorten at a slow pace."""
    time_s = np.arange(0, world.env.now, _SAMPLE_S)
    place_m = walker.position_m(time_s)[:, :2]
    walked_m = np.r_[0, np.cumsum(np.hypot(*np.diff(place_m, axis=0).T))]
    stride_m = 0.3 + 0.3 * walker.walk.speed_m_s
    ends = np.searchsorted(walked_m, np.arange(0, walked_m[-1], stride_m))
    x_m, y_m = np.diff(place_m[ends], axis=0).T
    rng, count = world.stream("steps", walker.walk.id), len(x_m)
    scale = (1 + errors.scale_error * rng.standard_normal()) * (
        1 + errors.length_error * rng.standard_normal(count)
    )
    kept = np.exp(-stride_m / walker.walk.speed_m_s / errors.heading_memory_s)
    shocks = np.r_[rng.standard_normal(), np.sqrt(1 - kept**2) * rng.standard_normal(count)]
    wander = np.array(list(itertools.accumulate(shocks, lambda last, shock: kept * last + shock)))
    error_deg = errors.heading_bias_deg * wander[1:]
    error_deg += errors.heading_error_deg * rng.standard_normal(count)
    heading_rad = (np.arctan2(y_m, x_m) + np.radians(error_deg)) % (2 * np.pi)
    return pd.DataFrame(
        {"time_s": time_s[ends[1:]], "length_m": np.hypot(x_m, y_m) * scale, "heading_rad": heading_rad}
    )


class AidSources:
    """Make it before the world runs, and ask it afterwards."""

    def __init__(self, world: World, carriers: list[Walker]) -> None:
        self._world, self._subject = world, carriers[0]
        cameras, ble = world.reality.cameras, world.reality.ble
        self._rig = (
            Rig(world, cameras, self._subject)
            if cameras and world.site.anchors and cameras_can_run()
            else None
        )
        self._slots: list[tuple[float, str]] = []
        for anchor in world.site.anchor_ids:
            if ble:
                world.env.process(self._advertise(anchor, ble))

    def _advertise(self, anchor: str, ble: Ble) -> Process:
        env, rng = self._world.env, self._world.stream("advertising", anchor)
        yield env.timeout(rng.uniform(0, ble.interval_s))
        while True:
            self._slots.append((env.now, anchor))
            yield env.timeout(ble.interval_s + rng.uniform(0, _ADVERTISING_JITTER_S))

    def _broadcasts(self, walker: Walker, ble: Ble) -> pd.DataFrame:
        table = pd.DataFrame(self._slots, columns=AID_COLUMNS["broadcasts"][:2])
        rng = self._world.stream("BLE", walker.walk.id)
        delay_s = rng.gamma(_DELAY_SHAPE, ble.delay_s / _DELAY_SHAPE, len(table))
        return table.assign(delay_s=np.where(rng.random(len(table)) < ble.loss, np.nan, delay_s))

    @functools.cached_property
    def _scenes(self) -> pd.DataFrame | None:
        return self._rig.scenes() if self._rig else None

    def of(self, walker: Walker, pace: float) -> Aids:
        """On the walker's own clock, which runs at `pace`."""
        reality = self._world.reality
        tables = Aids(
            scenes=self._scenes,
            sightings=self._rig.sightings() if self._rig and walker is self._subject else None,
            broadcasts=self._broadcasts(walker, reality.ble) if reality.ble else None,
            steps=walked_steps(self._world, walker, reality.steps) if reality.steps else None,
        )
        return Aids(
            *(None if table is None else table.assign(time_s=table["time_s"] * pace) for table in tables)
        )
