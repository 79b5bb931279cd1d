"""Label a photo's materials, and give them to a site's planes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from scenarios.inputs import load_site
from twin.errors import InputError
from twin.io.documents import read_yaml, validate
from twin.io.files import PathLike, staged_folder, write_text
from twin.io.tables import write_table
from twin.site import Device, Site
from twin.vision.materials import BACKBONE
from twin.vision.photos import Marks, Photo, Pose, check_marks, label_materials, read_photo, relabel_planes
from twin.vision.plan_scene import floor_model, seen_from
from twin.vision.quality import image_quality
from twin.vision.scene_model import scene_table


@dataclass(frozen=True)
class Labelled:
    photo: Photo
    marks: Marks
    names: tuple[str, ...]
    labels: np.ndarray  # [row, column] of a grid over the photo: an index into `names`
    shown: np.ndarray | None = None  # on the same grid: the number of the site's plane there, or −1
    planes: pd.DataFrame | None = None  # those in view: plane, share, planned, found
    scenes: pd.DataFrame | None = None  # for each anchor, as its camera would report

    def material_at(self, x_px: float, y_px: float) -> str:
        row, column = np.array([y_px, x_px]) / self.photo.size[::-1] * self.labels.shape
        return self.names[
            self.labels[min(int(row), len(self.labels) - 1), min(int(column), self.labels.shape[1] - 1)]
        ]

    @property
    def shares(self) -> dict[str, float]:
        return {name: float(np.mean(self.labels == index)) for index, name in enumerate(self.names)}

    def save(self, out: PathLike) -> None:
        from validation.report.photos import label_picture, photo_report  # matplotlib is slow to import

        with staged_folder(out) as folder:
            label_picture(self.labels, self.photo.size).save(folder / "labels.png")
            table = pd.DataFrame(
                {"label": range(len(self.names)), "material": self.names, "share": self.shares.values()}
            )
            write_table(table, folder / "materials.csv")
            if self.scenes is not None:
                write_table(self.scenes, folder / "scenes.csv")
            write_text(
                folder / "report.html",
                photo_report(self.photo, self.marks, table, self.labels, self.shown, self.planes),
            )


def _floor_of(site: Site, pose: Pose) -> Site:
    floor = site.floor_of(Device(id="camera", position=pose.position))
    if floor is None or not len(floor.points_m()):
        raise InputError(
            f"site '{site.name}' has no floor plan at the camera's height, z = {pose.position[2]} m"
        )
    return site.on_floor(floor.name)


def _on_site(labelled: Labelled, site: Site, pose: Pose) -> Labelled:
    planned, (height, width) = floor_model(site.floor), labelled.labels.shape
    found, shown = relabel_planes(planned, pose.view(width, height), labelled.names, labelled.labels)
    if (shown < 0).all():
        raise InputError(
            f"a camera at {list(pose.position)} that faces {list(pose.aim)} sees nothing of site '{site.name}'"
        )
    found = found._replace(quality=image_quality(labelled.photo.colour).score)
    planes = pd.DataFrame(
        [
            (plane, count / shown.size, planned.materials[plane], found.materials[plane])
            for plane, count in zip(*np.unique(shown[shown >= 0], return_counts=True), strict=True)
        ],
        columns=["plane", "share", "planned", "found"],
    )
    scenes = scene_table(
        (0.0, anchor.id, seen_from(found, np.array(anchor.position))) for anchor in site.anchors
    )
    return replace(labelled, shown=shown, planes=planes, scenes=scenes if len(scenes) else None)


def label_photo(
    photo: PathLike,
    marks: PathLike | dict,
    out: PathLike | None = None,
    *,
    site: PathLike | Site | None = None,
    backbone: str = BACKBONE,
) -> Labelled:
    """`marks` is a YAML file or its content. With a site it must give the `camera` too."""
    source = "marks" if isinstance(marks, dict) else marks
    marked, picture = (
        validate(Marks, marks if isinstance(marks, dict) else read_yaml(marks), source),
        read_photo(photo),
    )
    if site is not None and marked.camera is None:
        raise InputError(
            f"{source}: camera is missing: a site's planes can be placed only from its position and aim"
        )
    level = _floor_of(load_site(site), marked.camera) if site is not None and marked.camera else None
    check_marks(marked, picture, source)
    labelled = Labelled(picture, marked, *label_materials(picture, marked, backbone))
    if level is not None and marked.camera is not None:
        labelled = _on_site(labelled, level, marked.camera)
    if out is not None:
        labelled.save(out)
    return labelled
