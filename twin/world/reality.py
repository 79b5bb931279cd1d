"""What the plan does not know. It shapes the simulated signals and never reaches an estimator."""

from typing import Annotated

import numpy as np
from pydantic import Field

from twin.acoustics.propagation import Acoustics
from twin.errors import InputError, suggestion
from twin.io.documents import Model
from twin.materials import MaterialName
from twin.seeds import stream
from twin.site import Air, Device, Floor, Name, Obstacle, Point3, Site, Wall
from twin.world.aid_settings import Ble, Cameras, Steps

Share = Annotated[float, Field(ge=0, le=1)]
Size = Annotated[float, Field(ge=0, le=1000)]


class Clutter(Model):
    """Range bias from what no plan shows. It belongs to a place and an AP, and is the same on every visit."""

    spread_m: Size = 0.55
    correlation_m: float = Field(2.0, gt=0)
    skew: float = Field(0.35, ge=0, le=2)  # the shape of a lognormal
    obstructed_m: Size = 0.5  # further mean bias for each 10 dB that the direct path loses
    obstructed_correlation_m: float = Field(10.0, gt=0)
    shadowing_db: Size = 2.5


class Wander(Model):
    """What changes from one session to the next while nothing moves."""

    spread_m: Size = 0.12
    correlation_s: float = Field(8.0, gt=0)
    rssi_db: Size = 1.5


class Outages(Model):
    after_success: Share = 0.03
    after_miss: Share = 0.4


class Outliers(Model):
    share: Share = 0.005
    mean_m: Size = 8.0
    negative_share: Share = 0.1  # of the outliers


class Doors(Model):
    open_share: Share | None = 0.6  # null leaves each door as the site has it
    cycle_s: float = Field(180.0, ge=1)  # the mean time from one opening to the next


class Failure(Model):
    ap: Name  # or an anchor
    start_s: float = Field(0.0, ge=0)
    end_s: float | None = Field(None, gt=0)

    def covers(self, time_s: float) -> bool:
        return self.start_s <= time_s < (self.end_s or np.inf)


class Shadows(Model):
    """Direct paths that something unseen weakens, drawn anew for each sweep."""

    share: Share = 0.0
    loss_db: Size = 20.0


class PanTilt(Model):
    """Anchors that have an `aim` turn from it to follow the first terminal."""

    speed_deg_s: float = Field(60.0, gt=0)
    error_deg: float = Field(3.0, ge=0, le=90)


class SoundReality(Acoustics):
    level_db: float = Field(70.0, ge=0, le=140)  # a speaker's sound pressure level at 1 m on its axis
    jitter_s: float = Field(10e-6, ge=0, le=0.01)  # the spread of each sweep's start about its slot
    shadows: Shadows = Shadows()
    pan_tilt: PanTilt | None = None


class Reality(Model):
    walls: tuple[Wall, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    materials: dict[MaterialName, MaterialName] = Field(default_factory=dict)  # as planned: as built
    air: Air | None = None
    people: int = Field(0, ge=0, le=500)  # who wander without a terminal
    doors: Doors = Doors()
    position_error_m: Size = 0.0  # the spread of every device about its planned place, on each plan axis
    moved: dict[Name, Point3] = Field(default_factory=dict)  # device: its real position
    common_offset_m: float = 0.0
    offset_spread_m: Size = 0.3
    offsets_m: dict[Name, float] = Field(default_factory=dict)  # AP: its offset, in place of a drawn one
    clock_ppm: Size = 3.0  # the spread of each radio's clock rate
    clutter: Clutter = Clutter()
    wander: Wander = Wander()
    outages: Outages = Outages()
    outliers: Outliers = Outliers()
    failures: tuple[Failure, ...] = ()
    sound: SoundReality = SoundReality()
    cameras: Cameras | None = None
    ble: Ble | None = None  # without it, priors reach the phone at once
    steps: Steps | None = None
    truth_at_stops_only: bool = False  # as in a static test, where the way from mark to mark is not scored

    def check_against(self, site: Site) -> None:
        for key, names, known in (
            ("moved", self.moved, [device.id for device in site.devices]),
            ("offsets_m", self.offsets_m, site.ap_ids),
            ("failures", [failure.ap for failure in self.failures], site.ap_ids + site.anchor_ids),
        ):
            for name in names:
                if name not in known:
                    raise InputError(
                        f"reality.{key}: no device '{name}' on this floor: {suggestion(name, known)}"
                    )

    def build(self, site: Site, seed: int) -> Site:
        """The site as it really is."""
        self.check_against(site)
        floor = site.floor
        if floor is None:  # open space, under a ceiling that clears every device
            floor = Floor(height_m=max(3.0, max(device.position[2] for device in site.devices) + 0.2))
        swap = self.materials.get
        floor = floor.model_copy(
            update={
                "walls": (*map(self._as_built, floor.walls), *self.walls),
                "obstacles": (*map(self._as_built, floor.obstacles), *self.obstacles),
                "openings": tuple(
                    opening.model_copy(update={"material": swap(opening.leaf_material, opening.material)})
                    for opening in floor.openings
                ),
                "floor_material": swap(floor.floor_material, floor.floor_material),
                "ceiling_material": swap(floor.ceiling_material, floor.ceiling_material),
            }
        )
        return site.model_copy(
            update={
                "air": self.air or site.air,
                "floors": (floor,),
                "access_points": tuple(self._as_placed(ap, seed) for ap in site.access_points),
                "anchors": tuple(self._as_placed(anchor, seed) for anchor in site.anchors),
            }
        )

    def _as_built[Built: Model](self, part: Built) -> Built:
        planned = vars(part)["material"]
        return part.model_copy(update={"material": self.materials.get(planned, planned)})

    def _as_placed[Placed: Device](self, device: Placed, seed: int) -> Placed:
        error_m = np.r_[stream(seed, "placement", device.id).normal(0, self.position_error_m, 2), 0]
        position = self.moved.get(device.id, tuple((device.position + error_m).tolist()))
        return device.model_copy(update={"position": position})
