"""The report's section on what the anchors' cameras found."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from twin.materials import materials
from twin.site import Anchor, Site
from twin.vision.scene_model import AXIS, DEPTH, NORMAL, WIDTH, SceneModel, scenes_of
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.page import Section
from validation.report.style import INK, MUTED, colours, new_figure, styled

_MOST_ANCHORS = 4
_CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def _draw_scene(axes: Axes, anchor: Anchor, scene: SceneModel, ink: dict[str, str]) -> set[str]:
    """Gives the materials that it drew."""
    things = [
        row[:2] + _CORNERS @ [row[WIDTH] * row[AXIS][:2], row[DEPTH] * row[NORMAL][:2]]
        for row in scene.occluders
    ]
    axes.add_collection(PolyCollection(things, facecolor=MUTED, alpha=0.6, zorder=4))
    upright = [
        (row, name)
        for row, name in zip(scene.planes, scene.materials, strict=True)
        if abs(row[NORMAL][2]) < 0.3
    ]
    for row, name in upright:
        ends_m = row[:2] + np.outer([-0.5, 0.5], row[WIDTH] * row[AXIS][:2])
        axes.plot(*ends_m.T, color=ink[name], linewidth=2.5, zorder=5)
    axes.plot(*anchor.position[:2], "D", color=INK, markersize=8, zorder=6)
    axes.set_title(anchor.id)
    return {name for _, name in upright}


def scene_sections(site: Site, scenes: pd.DataFrame | None) -> list[Section]:
    """The first scene model of each of the first few anchors."""
    if scenes is None or scenes.empty:
        return []
    first = {name: scene for _, name, scene in reversed(scenes_of(scenes))}
    anchors, ink = [each for each in site.anchors if each.id in first][:_MOST_ANCHORS], colours(materials())
    wide, drawn = plan_aspect(site.points_m()) < 0.4, set()
    with styled():
        figure = new_figure(height_in=1.6 * len(anchors) + 0.5 if wide else 4.8)
        grid = figure.subplots(
            *(len(anchors), 1) if wide else (1, len(anchors)), sharex=True, sharey=True, squeeze=False
        )
        for axes, anchor in zip(grid.flat, anchors, strict=True):
            draw_site(axes, site.model_copy(update={"anchors": (), "access_points": ()}), labels=False)
            drawn |= _draw_scene(axes, anchor, first[anchor.id], ink)
        handles = [Line2D([], [], color=ink[name], linewidth=2.5, label=name) for name in sorted(drawn)]
        figure.legend(
            handles=[*handles, Patch(color=MUTED, alpha=0.6, label="occluder")],
            loc="outside lower center",
            ncols=6,
        )
    text = (
        "Upright planes and occluders, from each anchor's first colour and depth images alone, over the plan."
    )
    return [Section("What the cameras found", text, figure)]
