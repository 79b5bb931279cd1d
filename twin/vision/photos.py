"""Materials in a real photo, from a few places that the user marks."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import PIL.Image
import PIL.ImageOps
from pydantic import Field, model_validator

from twin.errors import InputError
from twin.io.documents import Model
from twin.io.files import PathLike, existing_file
from twin.materials import MaterialName
from twin.site import Point3
from twin.vision.materials import PATCH_PX, Head, patch_features
from twin.vision.pinhole import View
from twin.vision.plan_scene import cast_rays
from twin.vision.scene_model import SceneModel

MAX_BYTES = 100_000_000
MAX_PIXELS = 80_000_000
OTHER = "other"  # for clutter, which no plane is made of
_PATCHES = 56  # along the longer side
_LABELS_PER_PATCH = 4
_LEAST_SHARE = 0.005  # of the photo, for a plane to take its material from it


class Mark(Model):
    """A point or a box, in pixels from the top left of the photo as a viewer shows it."""

    material: MaterialName | None  # None for OTHER
    at: tuple[float, float] | None = None
    box: tuple[float, float, float, float] | None = None  # two opposite corners

    @model_validator(mode="before")
    @classmethod
    def _other(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {key: None if str(value).strip().lower() == OTHER else value for key, value in data.items()}

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if (self.at is None) == (self.box is None):
            raise ValueError("give either 'at' or 'box'")
        return self

    @property
    def name(self) -> str:
        return self.material or OTHER

    @property
    def corners(self) -> np.ndarray:
        """[least or most, x or y]"""
        return np.sort(np.array(self.box or [self.at, self.at]).reshape(2, 2), axis=0)


class Pose(Model):
    position: Point3
    aim: Point3  # a point that the middle of the photo shows
    fov_deg: float = Field(65, ge=5, le=170)  # from the left edge to the right
    roll_deg: float = Field(0, ge=-180, le=180)

    @model_validator(mode="after")
    def _aims_somewhere(self) -> Self:
        if self.aim == self.position:
            raise ValueError("aim is a point that the camera faces, so it must differ from position")
        return self

    def view(self, width: int, height: int) -> View:
        x, y, z = np.subtract(self.aim, self.position)
        pan_deg, tilt_deg = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
        return View(self.position, pan_deg, tilt_deg, self.fov_deg, width, height, self.roll_deg)


class Marks(Model):
    marks: Annotated[tuple[Mark, ...], Field(max_length=10_000)]
    camera: Pose | None = None

    @model_validator(mode="after")
    def _has_a_choice(self) -> Self:
        if len({mark.name for mark in self.marks}) < 2:
            raise ValueError("mark at least two different materials")
        return self


class Photo(NamedTuple):
    colour: np.ndarray  # scaled to whole patches
    size: tuple[int, int]  # the width and height before that


def read_photo(path: PathLike) -> Photo:
    """Turned as its EXIF tag says."""
    try:
        with PIL.Image.open(
            existing_file(path, MAX_BYTES), formats=["JPEG", "PNG", "WEBP", "TIFF", "BMP"]
        ) as file:
            if file.width * file.height > MAX_PIXELS:
                raise InputError(f"{path}: over the limit of {MAX_PIXELS / 1e6:.0f} megapixels")
            upright = PIL.ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise InputError(
            f"{path}: cannot be read as a JPEG, PNG, WebP, TIFF or BMP photo ({error})"
        ) from error
    if upright.mode.startswith("I;16"):
        upright = PIL.Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    width, height = (PATCH_PX * max(round(_PATCHES * side / max(upright.size)), 1) for side in upright.size)
    scaled = upright.convert("RGB").resize((width, height), PIL.Image.Resampling.LANCZOS, reducing_gap=2)
    return Photo(np.asarray(scaled, np.float32) / 255, upright.size)


def check_marks(marks: Marks, photo: Photo, source: PathLike) -> None:
    for index, mark in enumerate(marks.marks):
        if (mark.corners < 0).any() or (mark.corners > photo.size).any():
            width, height = photo.size
            raise InputError(
                f"{source}: marks[{index}]: lies outside the photo, which is {width} × {height} pixels"
            )
    if all((mark.corners <= 1).all() for mark in marks.marks):
        raise InputError(f"{source}: every mark is in the first pixel: give pixels, not shares of the photo")


def _marked_patches(marks: Marks, photo: Photo) -> tuple[np.ndarray, np.ndarray, list[str]]:
    patches, cells = np.array(photo.colour.shape[1::-1]) // PATCH_PX, []
    for mark in marks.marks:
        low, high = mark.corners / photo.size * patches
        # The patches whose middles it covers, or else the one under its own middle.
        columns, rows = (
            range(round(first), round(last)) or [min(int((first + last) / 2), count - 1)]
            for first, last, count in zip(low, high, patches, strict=True)
        )
        cells += [(row, column, mark.name) for row in rows for column in columns]
    row, column, names = zip(*dict.fromkeys(cells), strict=True)
    return np.array(row), np.array(column), list(names)


def label_materials(photo: Photo, marks: Marks, backbone: str) -> tuple[tuple[str, ...], np.ndarray]:
    """The marked names, and the index of one for each cell of a grid over the photo."""
    row, column, names = _marked_patches(marks, photo)
    features = patch_features(photo.colour[None], backbone)[0]
    head = Head.fit(features[row, column], names)
    size = (features.shape[1] * _LABELS_PER_PATCH, features.shape[0] * _LABELS_PER_PATCH)
    scores = np.moveaxis(head.scores(features).astype(np.float32), -1, 0)
    smooth = [PIL.Image.fromarray(score).resize(size, PIL.Image.Resampling.BICUBIC) for score in scores]
    return head.names, np.argmax(np.array(smooth), axis=0)


def relabel_planes(
    whole: SceneModel, view: View, names: tuple[str, ...], labels: np.ndarray
) -> tuple[SceneModel, np.ndarray]:
    """Each plane in view takes its commonest label. Gives the plane that each cell shows too, or −1."""
    shown = cast_rays(whole.planes, np.array(view.position_m), view.rays.reshape(-1, 3))[0].reshape(
        labels.shape
    )
    found, voting = list(whole.materials), np.array(names)[labels] != OTHER
    for plane in np.unique(shown[shown >= 0]):
        votes = labels[voting & (shown == plane)]
        if len(votes) >= _LEAST_SHARE * labels.size:
            found[plane] = names[np.bincount(votes).argmax()]
    return whole._replace(materials=tuple(found)), shown
