"""A picture of an imported site, to check against the drawing."""

from pathlib import Path

import shapely
from matplotlib.axes import Axes
from matplotlib.patches import Patch, PathPatch
from matplotlib.path import Path as Outline

from twin.importers.access import spaces_of
from twin.site import Site
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.style import new_figure, styled

_MOST_FLOORS = 12
_KEY = {
    "one can walk here": "#e4f3e8",
    "not joined to it": "#fdf0d5",
    "masonry": "#39424e",
    "light wall": "#8791a0",
    "glass": "#8ec6e6",
    "door": "#d9b98a",
}


def fill(axes: Axes, polygon: shapely.Polygon, **style: object) -> None:
    rings = shapely.get_rings(shapely.orient_polygons(polygon))
    outline = Outline.make_compound_path(
        *(Outline(shapely.get_coordinates(ring), closed=True) for ring in rings)
    )
    axes.add_patch(PathPatch(outline, **style))


def save_preview(site: Site, path: Path) -> None:
    levels = [site.on_floor(floor.name) for floor in site.floors[:_MOST_FLOORS]] or [site]
    columns = min(len(levels), 2)
    rows = -(-len(levels) // columns)
    with styled():
        figure = new_figure(
            13, rows * 13 * max(plan_aspect(site.points_m()), 0.5 * (columns - 1)) / columns**0.5 + 0.8
        )
        for index, level in enumerate(levels):
            axes = figure.add_subplot(rows, columns, index + 1)
            for rank, space in enumerate(spaces_of(level.floor) if level.floor and level.floor.walls else ()):
                fill(
                    axes,
                    space,
                    facecolor=_KEY["not joined to it" if rank else "one can walk here"],
                    linewidth=0,
                )
            draw_site(axes, level)
            axes.set(title=level.floor.name if level.floor else site.name, xlabel="x (m)", ylabel="y (m)")
            axes.ticklabel_format(useOffset=False, style="plain")
        handles = [Patch(facecolor=colour, label=label) for label, colour in _KEY.items()]
        figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
        figure.savefig(path, format="png", dpi=130, pil_kwargs={"compress_level": 3})
