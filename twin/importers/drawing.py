"""What every importer is given, and what it gives back."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from twin.errors import InputError, listing
from twin.io.documents import Model
from twin.materials import MaterialName
from twin.site import Floor, Height, Point2

MAX_BYTES = 500_000_000
MAX_LINES = 200_000
MAX_COORDINATE = 1e12  # in any unit; map coordinates in millimetres reach 1e10
DEFAULT_STOREY_M = 3.0


class Options(Model):
    units: str | None = None
    height_m: Height | None = None  # from floor to ceiling
    material: MaterialName | None = None  # of walls whose material the drawing does not give
    layers: dict[str, str] = Field(default_factory=dict)  # a layer's name or pattern: a role or a material
    scale_m: float | None = Field(None, gt=0)  # of one pixel
    width_m: float | None = Field(None, gt=0)  # of the whole image
    origin_m: Point2 = (0.0, 0.0)  # of the image's lower left corner
    up: Literal["y", "z"] | None = None  # a mesh's axis
    crop_m: tuple[float, float, float, float] | None = None  # two opposite corners of the part to keep


@dataclass
class Notes:
    took: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    assumed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


@dataclass
class Drawing:
    """A reader fills in the floors, devices and notes."""

    path: Path
    options: Options
    floors: list[Floor] = field(default_factory=list)
    access_points: list[dict[str, Any]] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}")

    def check_coordinates(self, points: np.ndarray) -> None:
        if not (np.abs(points) < MAX_COORDINATE).all():
            raise self.error(f"a coordinate is not a number, or is over the limit of {MAX_COORDINATE:g}")

    def assume(self, text: str) -> None:
        if text not in self.notes.assumed:
            self.notes.assumed.append(text)

    def skip(self, what: str, names: Any) -> None:
        if len(names):
            self.notes.skipped.append(f"{what}: {listing(names, 20)}")

    def storey_m(self, stated_m: float | None = None) -> float:
        if not (self.options.height_m or stated_m):
            self.assume(f"ceilings are {DEFAULT_STOREY_M:g} m high (--ceiling)")
        return round(self.options.height_m or stated_m or DEFAULT_STOREY_M, 3)

    def wall_material(self, thickness_m: float) -> str:
        """For a wall whose material the drawing does not give."""
        if self.options.material:
            return self.options.material
        self.assume(
            "walls of no stated material are plasterboard up to 17 cm thick, "
            "brick to 28 cm, then concrete (--material)"
        )
        return "plasterboard" if thickness_m <= 0.17 else "brick" if thickness_m <= 0.28 else "concrete"

    def parse_json(self, text: str | bytes) -> Any:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{self.path}, line {error.lineno}: not valid JSON: {error.msg}") from None
        except RecursionError, UnicodeDecodeError:
            raise self.error("not valid JSON: it is nested too deeply, or is not text") from None
