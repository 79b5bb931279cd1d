"""Anchors that play their sweeps in turn, and pan and tilt."""

import array
import itertools

import numpy as np

from twin.site import Anchor
from twin.world.doors import Process
from twin.world.reality import PanTilt
from twin.world.walkers import Walker
from twin.world.world import World

_TURN_STEP_S = 0.25


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-12)


class Speaker:
    """Logs when it plays and where it points. Microphones render the sound afterwards."""

    def __init__(self, world: World, anchor: Anchor, frame_start_s: float, followed: Walker) -> None:
        self.anchor, self._world = anchor, world
        self.played_s = array.array("d")
        self._turned_s, self._axes = array.array("d", [0.0]), array.array("d")
        world.env.process(self._play((frame_start_s + anchor.offset_s) % world.site.frame_s))
        if anchor.axis is not None:
            self._axes.extend(anchor.axis)
            if world.reality.sound.pan_tilt is not None:
                world.env.process(self._follow(followed, world.reality.sound.pan_tilt))

    def axis_at(self, time_s: np.ndarray) -> np.ndarray | None:
        """[time, 3], or None if it radiates alike in all directions."""
        if not self._axes:
            return None
        axes = np.frombuffer(self._axes).reshape(-1, 3)
        return axes[np.searchsorted(np.frombuffer(self._turned_s), np.maximum(time_s, 0), "right") - 1]

    def _play(self, first_s: float) -> Process:
        env, reality, frame_s = self._world.env, self._world.reality, self._world.site.frame_s
        rng = self._world.stream("jitter", self.anchor.id)
        failures = [failure for failure in reality.failures if failure.ap == self.anchor.id]
        for frame in itertools.count():
            slot_s = first_s + frame * frame_s
            yield env.timeout(slot_s - env.now)
            late_s = reality.sound.jitter_s * rng.standard_normal()
            if not any(failure.covers(slot_s) for failure in failures):
                self.played_s.append(slot_s + late_s)

    def _follow(self, walker: Walker, pan_tilt: PanTilt) -> Process:
        env, rng = self._world.env, self._world.stream("pan and tilt", self.anchor.id)
        most = np.radians(pan_tilt.speed_deg_s) * _TURN_STEP_S
        while True:
            wanted = _unit(walker.position_m(np.array([env.now]))[0] - self.anchor.position)
            wanted = _unit(wanted + rng.normal(0, np.radians(pan_tilt.error_deg), 3))
            yield env.timeout(_TURN_STEP_S)
            axis = np.array(self._axes[-3:])
            angle = min(np.arccos(np.clip(axis @ wanted, -1, 1)), most)
            self._turned_s.append(env.now)
            self._axes.extend(
                _unit(np.cos(angle) * axis + np.sin(angle) * _unit(wanted - axis * (axis @ wanted)))
            )


def start_anchors(world: World, followed: Walker) -> list[Speaker]:
    """Their shared frame starts at a time that no terminal knows."""
    frame_start_s = world.stream("frame phase").uniform(0, world.site.frame_s)
    return [Speaker(world, anchor, frame_start_s, followed) for anchor in world.site.anchors]
