"""Pictures of plans: bold strokes are walls, and hairlines are doors' swings, fittings and text."""

import warnings
from dataclasses import replace

import numpy as np
import shapely
from PIL import Image, ImageOps
from scipy import ndimage

from twin.errors import require
from twin.importers.centre_lines import (
    LINE_THICKNESS_M,
    THICKEST_M,
    Piece,
    join_ends,
    merge_collinear,
    segments_of,
)
from twin.importers.drawing import Drawing
from twin.importers.sketch import Sketch
from twin.importers.units import METRES

MAX_PIXELS = 150_000_000
_LONGEST_SIDE = 4000  # pixels; larger pictures are scaled down
_FINEST_M = 0.02
_COARSE_M = 0.08
_HAIRLINE_M = 0.055
_SMALLEST_M = 0.9  # a mark that spans less, and touches no wall, is lettering


def _ink(drawing: Drawing) -> tuple[np.ndarray, float]:
    """Where the picture is drawn on, as [row from the bottom, column], and the size of a pixel."""
    options = drawing.options
    if (options.scale_m is None) == (options.width_m is None):
        raise drawing.error(
            "a picture needs one scale: give --width (metres across the whole picture) or --scale (metres a pixel)"
        )
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(drawing.path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise drawing.error(f"over the limit of {MAX_PIXELS:,} pixels")
            picture = ImageOps.exif_transpose(file)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise drawing.error(f"damaged picture: {error}") from error
    width_m = options.width_m or (options.scale_m or 0) * picture.width
    if not 2 <= width_m <= 2000:
        likely = min(METRES, key=lambda unit: abs(np.log(width_m * METRES[unit] / 40)))
        raise drawing.error(
            f"implausible size: the picture would be {width_m:,.2f} m wide; give the scale in metres"
            + (f", not {likely}" if likely != "m" else "")
        )
    if picture.has_transparency_data:
        picture = Image.alpha_composite(Image.new("RGBA", picture.size, "white"), picture.convert("RGBA"))
    factor = min(1.0, _LONGEST_SIDE / max(picture.size), width_m / picture.width / _FINEST_M)
    size = max(round(picture.width * factor), 1), max(round(picture.height * factor), 1)
    grey = np.asarray(picture.convert("F").resize(size, Image.Resampling.BOX))[::-1]
    if not np.ptp(grey):
        raise drawing.error("the picture is blank")
    filters = require("skimage.filters", "cad")
    ink = grey < filters.threshold_otsu(grey)
    if ink.mean() > 0.6:  # light lines on a dark ground
        grey, ink = -grey, ~ink
    if ndimage.binary_erosion(
        ink, iterations=max(2, round(THICKEST_M * size[0] / width_m))
    ).sum() > 0.2 * ink.sum() and np.ptp(grey[ink]):
        ink = grey < filters.threshold_otsu(grey[ink])  # the rooms are tinted
    if width_m / size[0] > _COARSE_M:  # a wall is thinner than a pixel, and so is faint
        ink |= ndimage.black_tophat(grey, 5) > 0.12 * np.ptp(grey)
    return ink, width_m / size[0]


def _opened(mask: np.ndarray, radius: float) -> np.ndarray:
    """What a disc of that radius can reach without leaving the mask."""
    core = ndimage.distance_transform_edt(mask) > radius + 0.5
    return mask & (ndimage.distance_transform_edt(~core) <= radius + 0.5) if core.any() else core


def _walls_in(drawing: Drawing, ink: np.ndarray, pixel_m: float) -> np.ndarray:
    skeletonize = require("skimage.morphology", "cad").skeletonize
    # The white between the two faces of a hollow wall is narrow everywhere.
    labels, count = ndimage.label(~ink)
    is_wide = (
        np.bincount(labels[ndimage.distance_transform_edt(~ink) * pixel_m > 0.16], minlength=count + 1) > 0
    )
    filled = ink | ~is_wide[labels]
    side = max(2, round(_HAIRLINE_M / pixel_m) + 1)
    bold = ndimage.binary_opening(filled, np.ones((side, side)))
    if pixel_m > _COARSE_M or skeletonize(bold).sum() < 0.3 * skeletonize(filled).sum():
        drawing.assume("the picture is coarse or has few bold strokes, so every line is a wall")
        bold = filled
    else:
        drawing.notes.skipped.append(
            f"lines thinner than {side * pixel_m * 100:.0f} cm, as swings, fittings and dimensions"
        )
    labels, _ = ndimage.label(bold, np.ones((3, 3)))
    spans = [
        max(box[0].stop - box[0].start, box[1].stop - box[1].start) for box in ndimage.find_objects(labels)
    ]
    smallest_m = max(_SMALLEST_M, 30 * pixel_m)
    drawing.notes.skipped.append(f"loose marks smaller than {smallest_m:.1f} m, as lettering")
    return np.r_[False, np.array(spans) * pixel_m >= smallest_m][labels]


def _trace(skeleton: np.ndarray, radius: np.ndarray) -> np.ndarray:
    """The skeleton as polylines from junction to junction, in pixels, without the spurs that corners grow."""
    steps, padded = [], np.pad(skeleton, 1)
    row, column = np.nonzero(padded)
    for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
        linked = padded[row + down, column + right]
        if down and right:  # a diagonal beside a straight link would close a tiny triangle
            linked &= ~padded[row + down, column] & ~padded[row, column + right]
        start = np.column_stack([column[linked], row[linked]]) - 1
        steps.append(np.stack([start, start + np.array([right, down])], axis=1))
    lines = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(np.vstack(steps).astype(float))))
    ends = np.array([np.array(line.coords)[[0, -1]] for line in lines], int).reshape(-1, 2)
    _, node, degree = np.unique(ends, axis=0, return_inverse=True, return_counts=True)
    is_spur = (degree[node].reshape(-1, 2) == 1).sum(axis=1) == 1
    is_spur &= shapely.length(lines) < 2 * radius[ends[:, 1], ends[:, 0]].reshape(-1, 2).max(axis=1) + 2
    return shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines[~is_spur])))


def _pieces(walls: np.ndarray, pixel_m: float, origin_m: np.ndarray) -> list[Piece]:
    radius, pieces = ndimage.distance_transform_edt(walls), []
    skeleton = require("skimage.morphology", "cad").skeletonize(walls)
    ridge = ndimage.maximum_filter(radius, 3)
    for line in _trace(skeleton, radius) if skeleton.sum() > 10 else ():
        for ends in segments_of(line.simplify(max(1.5, 0.07 / pixel_m))):
            column, row = np.rint(np.linspace(ends[0], ends[1], 15)).astype(int).T
            width = 2 * float(np.quantile(ridge[row, column], 0.3)) - 1  # junctions are wider
            pieces.append(Piece(origin_m + ends * pixel_m, min(max(width, 1) * pixel_m, THICKEST_M)))
    return pieces


def read_image(drawing: Drawing) -> None:
    ink, pixel_m = _ink(drawing)
    rows, columns = ndimage.find_objects(ink.astype(int))[0]
    origin_m = drawing.options.origin_m + (np.array([columns.start, rows.start]) - 1.5) * pixel_m
    walls = _walls_in(drawing, np.pad(ink[rows, columns], 2), pixel_m)
    sketch = Sketch(drawing, drawing.storey_m())
    lumps = _opened(walls, max(THICKEST_M / 2 / pixel_m, 4))
    for contour in require("skimage.measure", "cad").find_contours(lumps.astype(float), 0.5):
        lump = shapely.Polygon(origin_m + contour[:, ::-1] * pixel_m if len(contour) > 3 else None)
        if lump.area > 0.5 * lump.convex_hull.area and lump.length < 20:
            sketch.add_obstacle(lump.convex_hull.simplify(0.1), None, "concrete")
    solid = shapely.union_all([shapely.Polygon(each.polygon).buffer(0.1) for each in sketch.obstacles])
    pieces = [
        replace(piece, thickness_m=LINE_THICKNESS_M)
        if solid.covers(shapely.Point(piece.ends.mean(axis=0)))
        else piece
        for piece in _pieces(walls, pixel_m, origin_m)
    ]
    if not pieces:
        raise drawing.error("no walls were found in the picture")
    # A pen makes every wall look thicker than it is, so the usual stroke is read as a partition.
    widths_m, lengths_m = np.transpose([(piece.thickness_m, piece.length_m) for piece in pieces])
    usual_m = np.quantile(widths_m, 0.5, weights=lengths_m, method="inverted_cdf")
    pen_m = np.clip(usual_m - LINE_THICKNESS_M, 0, 2 * pixel_m)
    pieces = [replace(piece, thickness_m=max(piece.thickness_m - pen_m, 0.05)) for piece in pieces]
    sketch.pieces = join_ends(merge_collinear(pieces), 0.0)
    sketch.drop_frame()
    sketch.close_outer_gaps()
    sketch.finish()
