"""The anchors' cameras. When they look is an event; the images are drawn after the walk."""

import functools
import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from twin.aids import AID_COLUMNS
from twin.errors import InputError, require
from twin.materials import materials
from twin.progress import steps
from twin.seeds import stream
from twin.site import Anchor
from twin.vision.materials import load_backbone
from twin.vision.perception import Perception, sight_vest
from twin.vision.pinhole import Image, View
from twin.vision.render import VEST, Ideal, Stage, expose, sense_depth, with_people
from twin.vision.scene_model import scene_table
from twin.vision.textures import texture
from twin.vision.training import rendered_head
from twin.world.aid_settings import Cameras
from twin.world.doors import Process
from twin.world.walkers import Walker
from twin.world.world import World

log = logging.getLogger(__name__)

_FOV_DEG = 100.0
_TOUR_TILT_DEG = -22.0
_TOUR_PANS_DEG = (45, 135, 225, 315)
_TRACK_STEP_S = 0.1


def cameras_can_run() -> bool:
    try:
        require("embreex", "learn")
        load_backbone()
    except InputError as error:
        log.warning("The cameras are off, so priors come from the floor plan alone: %s", error)
        return False
    return True


def body_track_m(walker: Walker, end_s: float, reach_m: float) -> tuple[np.ndarray, np.ndarray]:
    """Times, and [time, 2]: the body trails the phone, which is held out in the direction of the last step."""
    time_s = np.arange(0, end_s + _TRACK_STEP_S, _TRACK_STEP_S)
    phone_m = walker.position_m(time_s)[:, :2]
    step_m = np.gradient(phone_m, axis=0)
    length_m = np.hypot(*step_m.T)[:, None]
    heading = (
        pd.DataFrame(step_m / np.where(length_m > 1e-6, length_m, np.nan)).ffill().bfill().fillna(0.5**0.5)
    )
    return time_s, phone_m - reach_m * heading.to_numpy()


class Rig:
    """All the cameras. The first walker with a terminal wears the vest."""

    def __init__(self, world: World, settings: Cameras, subject: Walker) -> None:
        self._world, self._settings, self._subject = world, settings, subject
        self._textures = {name: texture(name, stream(world.seed, "texture", name)) for name in materials()}
        self._stage = functools.lru_cache(maxsize=8)(
            lambda doors: Stage(world.floor, self._textures, list(doors))
        )
        self._still = functools.lru_cache(maxsize=64)(lambda view, doors: self._stage(doors).draw(view))
        self._true_view = functools.cache(self._as_mounted)
        self._tours: dict[Anchor, list[tuple[float, float]]] = {
            each: [] for each in world.planned_site.anchors
        }
        self._clothes = np.array([self._dress(walker) for walker in world.walkers])
        for anchor in self._tours:
            world.env.process(self._refresh(anchor))

    def _dress(self, walker: Walker) -> np.ndarray:
        rng = stream(self._world.seed, "clothes", walker.walk.id)
        body, chest = rng.uniform(0.1, 0.6, (2, 1)) * rng.uniform(0.8, 1.2, (2, 3))
        return np.array([body, VEST if walker is self._subject else chest])

    def _refresh(self, anchor: Anchor) -> Process:
        """A model is ready when the next tour starts. The first tour is over before the phone listens."""
        env, rng = self._world.env, self._world.stream("refresh", anchor.id)
        taken_s = 0.0
        while True:
            self._tours[anchor].append((taken_s, env.now))
            taken_s = env.now
            yield env.timeout(rng.uniform(*self._settings.refresh_s))

    def _view(self, anchor: Anchor, pan_deg: float, tilt_deg: float) -> View:
        width = self._settings.width_px
        return View(anchor.position, pan_deg, tilt_deg, _FOV_DEG, width, width * 3 // 4)

    def tour(self, anchor: Anchor) -> list[View]:
        return [self._view(anchor, pan_deg, _TOUR_TILT_DEG) for pan_deg in _TOUR_PANS_DEG]

    def _fixed_view(self, anchor: Anchor) -> View:
        """It faces the middle of the anchors."""
        x_m, y_m, _ = self._world.planned_site.anchor_positions_m.mean(axis=0) - anchor.position
        return self._view(anchor, float(np.degrees(np.arctan2(y_m, x_m))), _TOUR_TILT_DEG)

    def _as_mounted(self, anchor: Anchor, view: View) -> View:
        world = self._world
        pan_deg, tilt_deg = stream(world.seed, "camera mount", anchor.id).normal(
            0, self._settings.pointing_error_deg, 2
        )
        position_m = world.site.anchors[world.site.anchor_ids.index(anchor.id)].position
        return replace(
            view, position_m=position_m, pan_deg=view.pan_deg + pan_deg, tilt_deg=view.tilt_deg + tilt_deg
        )

    @functools.cached_property
    def _bodies(self) -> list[tuple[np.ndarray, np.ndarray]]:
        world = self._world
        return [
            body_track_m(walker, world.env.now, self._settings.reach_m if walker.walk.device else 0)
            for walker in world.walkers
        ]

    def _ideal(self, anchor: Anchor, view: View, time_s: float) -> Ideal:
        world, view = self._world, self._true_view(anchor, view)
        feet_m = [
            [*(np.interp(time_s, times_s, axis) for axis in places_m.T), world.floor.elevation_m]
            for times_s, places_m in self._bodies
        ]
        still = self._still(view, tuple(world.doors_open(np.array([time_s]))[0].tolist()))
        return with_people(still, view, np.array(feet_m), self._clothes)

    def _expose(self, ideal: Ideal, rng: np.random.Generator) -> np.ndarray:
        return expose(
            ideal.colour, self._settings.exposure, self._settings.blur_px, self._settings.noise, rng
        )

    def photograph(self, anchor: Anchor, view: View, time_s: float, rng: np.random.Generator) -> Image:
        """`view` is where the anchor believes that it looks."""
        ideal = self._ideal(anchor, view, time_s)
        return Image(self._expose(ideal, rng), sense_depth(ideal, self._settings.depth_noise, rng))

    def scenes(self) -> pd.DataFrame:
        found = []
        for anchor, tours in steps(self._tours.items(), "Looking round"):
            perception = Perception(self.tour(anchor), rendered_head())
            rng = self._world.stream("PTZ camera", anchor.id)
            for taken_s, ready_s in tours:
                images = [self.photograph(anchor, view, taken_s, rng) for view in perception.views]
                found.append((ready_s, anchor.id, perception.scene(images)))
        return scene_table(found)

    def sightings(self) -> pd.DataFrame:
        world, rows = self._world, []
        for anchor in steps(self._tours, "Watching"):
            view, rng = self._fixed_view(anchor), world.stream("fixed camera", anchor.id)
            for time_s in np.arange(0, world.env.now, world.site.frame_s):
                colour = self._expose(self._ideal(anchor, view, time_s), rng)
                rows.append((time_s, anchor.id, *sight_vest(view, colour)))
        return pd.DataFrame(rows, columns=AID_COLUMNS["sightings"]).sort_values(
            "time_s", kind="stable", ignore_index=True
        )
