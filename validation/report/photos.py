"""The report on a labelled photo."""

import numpy as np
import pandas as pd
import PIL.Image
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle

from twin.vision.photos import Marks, Photo
from twin.vision.quality import image_quality
from validation.report.page import Section, render_page
from validation.report.style import PALETTE, colours, new_figure, styled

_INKS = np.array([to_rgb(ink) for ink in PALETTE])


def label_picture(labels: np.ndarray, size: tuple[int, int]) -> PIL.Image.Image:
    """A paletted picture as large as the photo, whose values are the labels."""
    picture = PIL.Image.fromarray(labels.astype(np.uint8)).resize(size, PIL.Image.Resampling.NEAREST)
    picture.putpalette(np.rint(255 * _INKS).astype(np.uint8).tobytes())
    return picture


def _labels_figure(photo: Photo, marks: Marks, names: list[str], labels: np.ndarray) -> Figure:
    (width, height), ink = photo.size, colours(names)
    figure = new_figure(height_in=min(5 * height / width, 7) + 0.8)
    marked, found = figure.subplots(1, 2, sharey=True)
    marked.imshow(photo.colour, extent=(0, width, height, 0))
    for mark in marks.marks:
        low, high = mark.corners
        marked.add_patch(Rectangle(low, *high - low, fill=False, edgecolor=ink[mark.name], linewidth=2))
        marked.plot(*(low + high) / 2, "o", color=ink[mark.name], markeredgecolor="white")
    found.imshow(photo.colour.mean(axis=2), "gray", extent=(0, width, height, 0))
    found.imshow(_INKS[labels], alpha=0.6, extent=(0, width, height, 0))
    for axes, title in ((marked, "Marked"), (found, "Found")):
        axes.set_title(title)
        axes.grid(False)
    figure.legend(
        handles=[Patch(color=ink[name], label=name) for name in names], loc="outside lower center", ncols=6
    )
    return figure


def _planes_figure(photo: Photo, shown: np.ndarray, planes: pd.DataFrame) -> Figure:
    figure, (rows, columns) = new_figure(height_in=4.5), shown.shape
    axes = figure.subplots()
    axes.imshow(photo.colour, extent=(-0.5, columns - 0.5, rows - 0.5, -0.5))
    for plane in planes["plane"]:
        row, column = np.nonzero(shown == plane)
        axes.contour(shown == plane, [0.5], colors="white", linewidths=1)
        middle = np.argmin(np.hypot(row - row.mean(), column - column.mean()))
        axes.text(column[middle], row[middle], plane, ha="center", va="center", backgroundcolor="white")
    axes.set_axis_off()
    return figure


def photo_report(
    photo: Photo,
    marks: Marks,
    shares: pd.DataFrame,
    labels: np.ndarray,
    shown: np.ndarray | None,
    planes: pd.DataFrame | None,
) -> str:
    with styled():
        figure = _labels_figure(photo, marks, shares["material"].tolist(), labels)
        text = "Every part takes the marked material that it is most like. Where that is wrong, add a mark there."
        sections = [
            Section("Materials", text, figure, shares[["material", "share"]].rename(columns=str.capitalize))
        ]
        if shown is not None and planes is not None:
            large = planes.nlargest(30, "share").query("share >= 0.005")
            text = "The site's planes from the camera's pose. If the outlines miss the photo's corners, mend the pose."
            sections.append(
                Section(
                    "Planes", text, _planes_figure(photo, shown, large), large.rename(columns=str.capitalize)
                )
            )
    headlines = {
        name.capitalize(): f"{value:.2f}" for name, value in image_quality(photo.colour)._asdict().items()
    }
    return render_page("Materials in a photo", f"From {len(marks.marks)} marks.", "", headlines, sections)
