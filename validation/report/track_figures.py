"""The figures that judge tracks and ranges."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from twin.site import Site
from twin.tracks import COVARIANCE, TRUTH_GAP_S
from validation.metrics import CHI2_95
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.style import INK, PALETTE, colours, new_figure

Tables = Mapping[str, pd.DataFrame]
_MOST_POINTS = 20_000
_ELLIPSES = 30


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Few enough rows to draw, with a blank row in each long gap so that no line crosses it."""
    table = table.assign(piece=(table["time_s"].diff() > TRUTH_GAP_S).cumsum()).iloc[
        :: len(table) // _MOST_POINTS + 1
    ]
    numbers = table.select_dtypes("number").reset_index(drop=True)
    gaps = np.flatnonzero(np.diff(numbers["piece"])) + 0.5
    return numbers.reindex(np.sort(np.r_[np.arange(len(numbers)), gaps]))


def _is_scattered(table: pd.DataFrame) -> bool:
    return not table["time_s"].diff().median() <= TRUTH_GAP_S


def _draw_ellipses(axes: Axes, track: pd.DataFrame, colour: str) -> None:
    rows = track.reindex(columns=["x_m", "y_m", *COVARIANCE]).dropna()
    x_m, y_m, xx, xy, yy = rows.iloc[:: len(rows) // _ELLIPSES + 1].to_numpy().T
    middle, half_gap = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    axes.add_collection(
        EllipseCollection(
            2 * np.sqrt(CHI2_95 * np.abs(middle + half_gap)),
            2 * np.sqrt(CHI2_95 * np.abs(middle - half_gap)),
            np.degrees(np.arctan2(2 * xy, xx - yy) / 2),
            units="xy",
            offsets=np.column_stack([x_m, y_m]),
            offset_transform=axes.transData,
            facecolor=colour,
            alpha=0.12,
            zorder=3,
        ),
        autolim=False,
    )


def _draw_walk(
    axes: Axes,
    site: Site | None,
    truth: pd.DataFrame,
    track: pd.DataFrame,
    name: str,
    colour: str,
    large: bool,
) -> None:
    if site is not None:
        draw_site(axes, site, labels=large)
    for table, label, ink, width in (
        (truth, "truth", INK, 0.9),
        (track, name, colour, 1.4 if large else 0.7),
    ):
        marker = "." if _is_scattered(table) else ""
        axes.plot(
            "x_m",
            "y_m",
            data=_thinned(table),
            color=ink,
            label=label,
            linewidth=width,
            marker=marker,
            markersize=3,
            zorder=5 if ink == INK else 4,
        )
    axes.set_aspect("equal")
    axes.grid(False)


def _aspect(site: Site | None, truth: pd.DataFrame) -> float:
    return plan_aspect(np.vstack([truth[["x_m", "y_m"]], *([site.points_m()] if site else [])]))


def plan_figure(site: Site | None, truth: pd.DataFrame, tracks: Tables, name: str) -> Figure:
    figure, colour = new_figure(height_in=9.8 * _aspect(site, truth) + 0.8), colours(tracks)[name]
    axes = figure.subplots()
    _draw_walk(axes, site, truth, tracks[name], name, colour, large=True)
    _draw_ellipses(axes, tracks[name], colour)
    axes.set(xlabel="x (m)", ylabel="y (m)")
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def small_plans_figure(site: Site | None, truth: pd.DataFrame, tracks: Tables, leave_out: str) -> Figure:
    names = [name for name in tracks if name != leave_out]
    columns = 2 if len(names) in (1, 2, 4) else 3
    rows = -(-len(names) // columns)
    figure = new_figure(height_in=rows * (10.2 / columns * _aspect(site, truth) + 0.4))
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(rows, columns, place, title=name)
        _draw_walk(axes, site, truth, tracks[name], name, colours(tracks)[name], large=False)
        axes.set_axis_off()
    return figure


def cdf_figure(errors: Tables) -> Figure:
    figure, shares = new_figure(height_in=3.8), np.linspace(0, 1, 401)
    axes = figure.subplots()
    for name, colour in colours(errors).items():
        axes.plot(errors[name]["error_m"].quantile(shares), shares, color=colour, label=name, linewidth=1.8)
    reach_m = pd.Series([table["error_m"].quantile(0.95) for table in errors.values()]).quantile(0.8)
    axes.set(
        xlabel="horizontal error (m)",
        ylabel="share of fixes",
        ylim=(0, 1.01),
        xlim=(0, 1.3 * reach_m if reach_m > 0 else 1),
    )
    figure.legend(loc="outside right upper")
    return figure


def timeline_figure(errors: Tables) -> Figure:
    figure = new_figure(height_in=3.4)
    axes = figure.subplots()
    start_s = min(table["time_s"].min() for table in errors.values())
    for place, (name, colour) in enumerate(colours(errors).items()):
        table, first = _thinned(errors[name]), place == 0
        marker = "." if _is_scattered(errors[name]) else ""
        axes.plot(
            table["time_s"] - start_s,
            table["error_m"].clip(lower=1e-3),
            color=colour,
            label=name,
            marker=marker,
            markersize=3,
            linewidth=1.4 if first else 0.7,
            alpha=1 if first else 0.75,
            zorder=3 + first,
        )
    axes.set(xlabel="time since the first epoch (s)", ylabel="horizontal error (m)", xmargin=0.005)
    if any(table["error_m"].notna().any() for table in errors.values()):
        axes.set_yscale("log")
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right upper")
    return figure


def range_error_figure(groups: Tables) -> Figure:
    figure = new_figure()
    histogram, scatter = figure.subplots(1, 2)
    low_m, high_m = pd.concat(groups.values())["error_m"].quantile([0.003, 0.99]) + np.array([-0.5, 0.5])
    for (name, table), colour in zip(groups.items(), PALETTE, strict=False):
        table = table.dropna(subset="error_m")
        weights = np.full(len(table), 60 / (high_m - low_m) / len(table))
        histogram.hist(
            table["error_m"],
            bins=60,
            range=(low_m, high_m),
            weights=weights,
            color=colour,
            alpha=0.55,
            label=name,
            histtype="stepfilled",
        )
        shown = table.iloc[:: len(table) // 3000 + 1]
        scatter.plot(shown["true_range_m"], shown["error_m"], ".", color=colour, markersize=2.5, alpha=0.4)
    histogram.set(xlabel="measured less true range (m)", ylabel="density (1/m)")
    histogram.legend()
    scatter.set(xlabel="true range (m)", ylabel="measured less true range (m)", ylim=(low_m, high_m))
    return figure
