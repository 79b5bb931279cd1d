"""The site: a building and its devices, as planned."""

import math
from collections import Counter
from typing import Annotated, Any, Literal, Self

import numpy as np
import shapely
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from twin.calibration import Calibration
from twin.errors import InputError, suggestion
from twin.io.documents import Model, read_yaml, validate, write_yaml
from twin.io.files import PathLike
from twin.materials import MaterialName

MAX_DEVICES = 2_000
MAX_POINTS = 100_000
MAX_EXTENT_M = 5_000
_OUTSIDE_TOLERANCE_M = 0.5


def _polygon(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    polygon = shapely.Polygon(points)
    if not polygon.is_valid or polygon.area == 0:
        raise ValueError(f"not a simple polygon with an area ({shapely.is_valid_reason(polygon)})")
    return points


def _line(points: tuple[tuple[float, float], ...]) -> tuple[tuple[float, float], ...]:
    if len(set(points)) < 2:
        raise ValueError("needs two different points")
    return points


def _three(value: Any) -> Any:
    if isinstance(value, list | tuple) and len(value) != 3:
        raise ValueError(f"needs three numbers [x, y, z], but has {len(value)}")
    return value


Coordinate = Annotated[float, Field(ge=-1e8, le=1e8)]
Point2 = tuple[Coordinate, Coordinate]
Point3 = Annotated[tuple[Coordinate, Coordinate, Coordinate], BeforeValidator(_three)]
Outline = Annotated[tuple[Point2, ...], Field(min_length=3), AfterValidator(_polygon)]
Height = Annotated[float, Field(gt=0, le=100)]
Rt60 = Annotated[
    float, Field(ge=0.05, le=20)
]  # at 500 Hz to 1 kHz; stands in for the materials' sound absorption
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Lowercase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)


class Wall(Model):
    """A centre line. Without `height_m` it reaches the ceiling."""

    points: Annotated[tuple[Point2, ...], AfterValidator(_line)]
    material: MaterialName = "plasterboard"
    thickness_m: float = Field(0.1, ge=0, le=5)
    height_m: Height | None = None
    loss_db: float | None = Field(
        None, ge=0, le=300
    )  # measured radio loss of one crossing, in place of the material's


class Opening(Model):
    """A door, window or leafless passage, along a wall or in a gap between walls."""

    points: Annotated[tuple[Point2, Point2], AfterValidator(_line)]
    kind: Annotated[Literal["door", "window", "passage"], Lowercase] = "door"
    material: MaterialName | None = None
    sill_m: float | None = Field(None, ge=0)
    top_m: Height = 2.1
    open: bool = True  # a door's state where nothing moves it

    @property
    def leaf_material(self) -> str:
        return self.material or ("glass" if self.kind == "window" else "wood")

    @property
    def bottom_m(self) -> float:
        return self.sill_m if self.sill_m is not None else 0.9 if self.kind == "window" else 0.0

    @model_validator(mode="after")
    def _has_height(self) -> Self:
        if self.bottom_m >= self.top_m:
            raise ValueError(f"the sill at {self.bottom_m} m is not below top_m, {self.top_m} m")
        return self


class Obstacle(Model):
    """Furniture, a rack or a pillar: a prism that stands on the floor."""

    polygon: Outline
    height_m: Height = 0.75
    material: MaterialName = "wood"
    loss_db: float | None = Field(None, ge=0, le=300)  # measured radio loss of each side that a path crosses


class Region(Model):
    name: Name = "region"
    polygon: Outline
    rt60_s: Rt60 | None = None
    priority: float = Field(1.0, ge=0, le=1000)  # its weight in planning; 0 if nobody needs a position here
    keep_out: bool = False  # no device may be mounted here


class Floor(Model):
    name: Name = "ground"
    elevation_m: Coordinate = 0.0
    height_m: Height = 3.0
    floor_material: MaterialName = "concrete"
    ceiling_material: MaterialName = "concrete"
    rt60_s: Rt60 | None = None  # of each room whose region does not give its own
    walls: tuple[Wall, ...] = ()
    openings: tuple[Opening, ...] = ()
    obstacles: tuple[Obstacle, ...] = ()
    regions: tuple[Region, ...] = ()

    @property
    def doors(self) -> list[Opening]:
        return [opening for opening in self.openings if opening.kind == "door"]

    def points_m(self) -> np.ndarray:
        lines = [part.points for part in self.walls] + [part.points for part in self.openings]
        lines += [part.polygon for part in self.obstacles] + [part.polygon for part in self.regions]
        return np.array([point for line in lines for point in line], float).reshape(-1, 2)

    def footprint(self) -> shapely.Polygon | None:
        """The convex hull of the plan, if walls close round most of it. Loose partitions bound nothing."""
        hull = shapely.convex_hull(shapely.multipoints(self.points_m()))
        lines = [wall.points for wall in self.walls] + [opening.points for opening in self.openings]
        if hull.area == 0 or not lines:
            return None
        fence = shapely.MultiLineString(lines).buffer(0.75, quad_segs=1)  # closes doorways left as gaps
        enclosed = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(fence))))
        return hull if enclosed.buffer(-1.0).area > 0.3 * hull.area else None


class Device(Model):
    id: Name
    position: Point3


class AccessPoint(Device):
    mac: Name | None = None
    ssid: str | None = None
    offset_m: float | None = Field(None, ge=-1000, le=1000)  # calibrated: what it adds to every range


class Sweep(Model):
    start_hz: float = Field(17500, ge=20, le=96000)
    end_hz: float = Field(21000, ge=20, le=96000)
    duration_s: float = Field(0.05, ge=0.001, le=10)
    taper: float = Field(0.3, ge=0, le=1)

    @model_validator(mode="after")
    def _has_band(self) -> Self:
        if self.start_hz == self.end_hz:
            raise ValueError("start_hz and end_hz must differ")
        return self


class Anchor(Device):
    offset_s: float = Field(0.0, ge=0)
    aim: Point3 | None = None
    beam_deg: float = Field(120, ge=10, le=360)  # with `aim`: the full width at −6 dB and 20 kHz
    sweep: Sweep = Sweep()

    @property
    def axis(self) -> np.ndarray | None:
        """The unit vector along which it faces, if it has an `aim`."""
        return (
            None
            if self.aim is None
            else np.subtract(self.aim, self.position) / math.dist(self.aim, self.position)
        )

    @model_validator(mode="after")
    def _aims_somewhere(self) -> Self:
        if self.aim == self.position:
            raise ValueError("aim is a point that the speaker faces, so it must differ from position")
        return self


class Air(Model):
    temperature_c: float = Field(20, ge=-40, le=60)
    humidity_pct: float = Field(50, ge=0, le=100)


class Site(Model):
    format: Literal[1] = 1
    name: Name = "site"
    air: Air = Air()
    floors: tuple[Floor, ...] = ()
    access_points: tuple[AccessPoint, ...] = Field((), max_length=MAX_DEVICES)
    frame_s: float = Field(0.5, ge=0.01, le=60)
    anchors: tuple[Anchor, ...] = Field((), max_length=MAX_DEVICES)
    calibration: Calibration | None = None

    @property
    def devices(self) -> tuple[Device, ...]:
        return (*self.access_points, *self.anchors)

    @property
    def ap_ids(self) -> list[str]:
        return [ap.id for ap in self.access_points]

    @property
    def ap_positions_m(self) -> np.ndarray:
        return np.array([ap.position for ap in self.access_points], float).reshape(-1, 3)

    @property
    def anchor_ids(self) -> list[str]:
        return [anchor.id for anchor in self.anchors]

    @property
    def anchor_positions_m(self) -> np.ndarray:
        return np.array([anchor.position for anchor in self.anchors], float).reshape(-1, 3)

    @property
    def floor(self) -> Floor | None:
        """The floor of a site that has at most one. `on_floor` gives such a site."""
        if len(self.floors) > 1:
            names = ", ".join(floor.name for floor in self.floors)
            raise InputError(f"site '{self.name}' has several floors: choose one of {names}")
        return self.floors[0] if self.floors else None

    @property
    def elevation_m(self) -> float:
        return self.floor.elevation_m if self.floor else 0.0

    def floor_of(self, device: Device) -> Floor | None:
        z_m = device.position[2]
        inside = [f for f in self.floors if f.elevation_m - 1e-6 <= z_m <= f.elevation_m + f.height_m + 1e-6]
        # A device exactly between two floors hangs on the lower one's ceiling.
        return min(inside, key=lambda floor: floor.elevation_m, default=None)

    def on_floor(self, name: str | None) -> Site:
        """This site with one floor and that floor's devices alone. Without a name, the first floor."""
        if name is None and len(self.floors) <= 1:
            return self
        by_name = {floor.name.lower(): floor for floor in self.floors}
        if name is not None and name.lower() not in by_name:
            raise InputError(f"site '{self.name}' has no floor '{name}': {suggestion(name, by_name)}")
        floor = self.floors[0] if name is None else by_name[name.lower()]
        return self.model_copy(
            update={
                "floors": (floor,),
                "access_points": tuple(ap for ap in self.access_points if self.floor_of(ap) is floor),
                "anchors": tuple(anchor for anchor in self.anchors if self.floor_of(anchor) is floor),
            }
        )

    def points_m(self) -> np.ndarray:
        """Every point of the plan, devices included."""
        devices = np.array([device.position[:2] for device in self.devices], float).reshape(-1, 2)
        return np.vstack([devices, *(floor.points_m() for floor in self.floors)])

    def save(self, path: PathLike) -> None:
        write_yaml(self, path)

    @model_validator(mode="after")
    def _names_are_unique(self) -> Self:
        for kind, names in {
            "AP id": self.ap_ids,
            "anchor id": self.anchor_ids,
            "mac": [ap.mac for ap in self.access_points if ap.mac],
            "floor name": [floor.name for floor in self.floors],
        }.items():
            for name, count in Counter(name.lower() for name in names).items():
                if count > 1:
                    raise ValueError(f"{kind} '{name}' is used {count} times")
        return self

    @model_validator(mode="after")
    def _slots_fit_the_frame(self) -> Self:
        for anchor in self.anchors:
            if anchor.offset_s >= self.frame_s or anchor.sweep.duration_s > self.frame_s:
                raise ValueError(
                    f"anchor '{anchor.id}' starts at {anchor.offset_s} s and plays for {anchor.sweep.duration_s} s, "
                    f"which does not fit a frame_s of {self.frame_s} s"
                )
        return self

    @model_validator(mode="after")
    def _is_within_limits(self) -> Self:
        points_m = self.points_m()
        if not len(points_m):
            raise ValueError("the site has no devices and no floor plan")
        if any(len(floor.points_m()) > MAX_POINTS for floor in self.floors):
            raise ValueError(f"a floor is over the limit of {MAX_POINTS:,} points")
        extent_m = np.ptp(points_m, axis=0).max()
        if extent_m > MAX_EXTENT_M:
            raise ValueError(
                f"the site spans {extent_m:,.0f} m, over the limit of {MAX_EXTENT_M:,}: is it in mm?"
            )
        return self

    @model_validator(mode="after")
    def _devices_are_inside(self) -> Self:
        footprints = {floor.name: floor.footprint() for floor in self.floors}
        for device in self.devices if self.floors else ():
            outside = f"device '{device.id}' at {list(device.position)} is outside the building"
            floor = self.floor_of(device)
            if floor is None:
                raise ValueError(f"{outside}: no floor spans the height z = {device.position[2]} m")
            footprint = footprints[floor.name]
            distance_m = footprint.distance(shapely.Point(device.position[:2])) if footprint else 0
            if distance_m > _OUTSIDE_TOLERANCE_M:
                raise ValueError(f"{outside}, {distance_m:.1f} m beyond the walls of floor '{floor.name}'")
        return self


def read_site(path: PathLike) -> Site:
    return validate(Site, read_yaml(path), path)
