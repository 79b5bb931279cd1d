"""Drawing a site."""

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.patheffects import withStroke

from twin import plan
from twin.site import Floor, Site
from validation.report.style import INK, MUTED

_WALL_COLOURS = {"concrete": "#39424e", "brick": "#39424e", "metal": "#11151a", "glass": "#8ec6e6"}
_OPENING_COLOURS = {"door": "#d9b98a", "window": "#8ec6e6", "passage": "none"}
_MOST_LABELS = 40


def _draw_floor(axes: Axes, floor: Floor, labels: bool) -> None:
    furniture = [obstacle.polygon for obstacle in floor.obstacles]
    axes.add_collection(
        PolyCollection(furniture, facecolor="#e9ecf0", edgecolor="#c9d0d9", linewidth=0.5, zorder=1.5)
    )
    outlines, fills = [], []
    for segment in plan.wall_segments(floor):
        for from_m, to_m, opening in segment.spans():
            outlines.append(shapely.get_coordinates(segment.outline(from_m, to_m)))
            fills.append(
                _OPENING_COLOURS[opening.kind]
                if opening
                else _WALL_COLOURS.get(segment.wall.material, "#8791a0")
            )
    axes.add_collection(PolyCollection(outlines, facecolors=fills, edgecolors=fills, linewidth=0.6, zorder=2))
    if not floor.walls:
        rings = [[*region.polygon, region.polygon[0]] for region in floor.regions]
        axes.add_collection(LineCollection(rings, color="#c9d0d9", linewidth=0.7, zorder=1.5))
    for region in floor.regions if labels and len(floor.regions) <= _MOST_LABELS else ():
        x_m, y_m = shapely.Polygon(region.polygon).point_on_surface().coords[0]
        axes.text(
            x_m,
            y_m,
            region.name,
            color=MUTED,
            fontsize=8,
            style="italic",
            ha="center",
            va="center",
            zorder=2.5,
            clip_on=True,
        )


def draw_site(axes: Axes, site: Site, labels: bool = True) -> None:
    """A site with at most one floor."""
    if site.floor is not None:
        _draw_floor(axes, site.floor, labels)
    for devices, marker, name in ((site.access_points, "^", "AP"), (site.anchors, "D", "anchor")):
        if devices:
            x_m, y_m, _ = np.transpose([device.position for device in devices])
            axes.scatter(
                x_m,
                y_m,
                46 if labels else 20,
                INK,
                marker=marker,
                edgecolors="white",
                linewidths=0.6,
                zorder=6,
                label=name,
            )
    for device in site.devices if labels and len(site.devices) <= _MOST_LABELS else ():
        axes.annotate(
            device.id,
            device.position[:2],
            (5, 4),
            textcoords="offset points",
            fontsize=7.5,
            zorder=6,
            path_effects=[withStroke(linewidth=2, foreground="white")],
        )
    axes.update_datalim(site.points_m())
    axes.margins(0.03)
    axes.autoscale_view()
    axes.set_aspect("equal")
    axes.grid(False)


def plan_aspect(points_m: np.ndarray) -> float:
    """Height over width, kept to what a page can hold."""
    width_m, height_m = np.nanmax(points_m, axis=0) - np.nanmin(points_m, axis=0) + 1
    return float(np.clip(height_m / width_m, 0.2, 0.8))
