"""Values over a floor, as coloured cells under its plan."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from scipy.spatial import KDTree

from twin.site import Site
from validation.report.floor_plan import draw_site


def draw_cells(
    axes: Axes,
    site: Site,
    xy_m: np.ndarray,
    cell_m: float,
    values: np.ndarray,
    labels: bool = True,
    **style: Any,
) -> QuadMesh:
    """Cells reach a little beyond their edges, so that the colour runs up to the walls."""
    reach_m = cell_m + 0.3
    x_m, y_m = (
        np.arange(low - reach_m, high + reach_m, cell_m / 2)
        for low, high in zip(xy_m.min(axis=0), xy_m.max(axis=0), strict=True)
    )
    nearest = KDTree(xy_m).query(
        np.stack(np.meshgrid(x_m, y_m), axis=-1), distance_upper_bound=0.75 * cell_m + 0.25
    )[1]
    mesh = axes.pcolormesh(x_m, y_m, np.append(values, np.nan)[nearest], shading="nearest", zorder=1, **style)
    mesh.sticky_edges.x.clear()
    mesh.sticky_edges.y.clear()
    draw_site(axes, site, labels)
    return mesh
