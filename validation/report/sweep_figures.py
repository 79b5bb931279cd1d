"""Robustness curves and heat maps."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from validation.curves import Axis
from validation.report.style import INK, new_figure

METRIC_NAMES = {
    "mean_m": "Mean error",
    "rmse_m": "RMSE",
    "p50_m": "Median error",
    "p75_m": "P75 error",
    "p90_m": "P90 error",
    "p95_m": "P95 error",
    "max_m": "Largest error",
    "availability": "Availability",
}
_MARKERS = "osD^vP<X>ph"  # so that the curves survive printing in grey
_LOG_RATIO = 6  # errors that span more than this get a log scale
_MOST_TICKS = 12
_PLAIN = FuncFormatter(lambda value, _: f"{value:g}")


def level_text(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)[:40]


def _spans_widely(values: np.ndarray) -> bool:
    values = values[np.isfinite(values)]
    return len(values) > 0 and 0 < _LOG_RATIO * values.min() < values.max()


def curves_figure(
    table: pd.DataFrame, axis: Axis, metrics: Sequence[str], colours: Mapping[str, str]
) -> Figure:
    """A panel for each metric. `table` comes from `curves`."""
    figure = new_figure(height_in=3.4 + 0.2 * ((len(colours) + len(axis.published) - 1) // 7))
    panels = figure.subplots(1, len(metrics), sharex=True)
    x, numeric = table[axis.column], pd.api.types.is_numeric_dtype(table[axis.column])
    places = x if numeric else pd.Series(pd.factorize(x)[0], x.index)
    for axes, metric in zip(panels, metrics, strict=True):
        for (name, colour), marker in zip(colours.items(), itertools.cycle(_MARKERS)):
            rows = table[table["estimator"] == name]
            at, low, high = places[rows.index], rows[f"{metric}_low"], rows[f"{metric}_high"]
            if numeric and len(rows) > 1:
                axes.fill_between(at, low, high, color=colour, alpha=0.16, linewidth=0)
            else:
                axes.vlines(at, low, high, color=colour, alpha=0.4, linewidth=4)
            axes.plot(
                at,
                rows[metric],
                "-" if numeric else ":",
                color=colour,
                marker=marker,
                markersize=3.5,
                label=name,
            )
        for name, published in axis.published.items():
            if points := published.get(metric):
                style = {"color": colours.get(name, INK), "markeredgecolor": INK, "markeredgewidth": 0.6}
                axes.plot(
                    list(points),
                    list(points.values()),
                    "*",
                    markersize=10,
                    label=f"{name}, published",
                    **style,
                )
        _scale_y(axes, metric, table[metric].to_numpy())
        axes.set_xlabel(axis.label)
    if not numeric:
        for axes in panels:
            axes.set_xticks(range(x.nunique()), map(level_text, x.unique()), rotation=25, ha="right")
    elif axis.log and x.min() > 0:
        panels[0].set_xscale("log")
    elif (x % 1 == 0).all():
        panels[0].xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    handles = {line.get_label(): line for axes in panels for line in axes.lines}
    figure.legend(handles.values(), handles, loc="outside lower center", ncols=min(len(handles), 7))
    return figure


def _scale_y(axes: Axes, metric: str, values: np.ndarray) -> None:
    if metric == "availability":
        axes.set(title=METRIC_NAMES[metric], ylim=(min(axes.get_ylim()[0], 0.9), None))
        axes.set_ylim(top=1 + 0.04 * (1 - axes.get_ylim()[0]))
        axes.yaxis.set(
            major_locator=MaxNLocator(6, steps=[1, 2, 5, 10]), major_formatter=PercentFormatter(1, 0)
        )
        return
    axes.set_title(f"{METRIC_NAMES[metric]} (m)")
    if _spans_widely(values):
        axes.set_yscale("log")
        axes.yaxis.set(
            major_locator=LogLocator(subs=(1, 2, 5)), major_formatter=_PLAIN, minor_formatter=NullFormatter()
        )
    else:
        axes.set_ylim(bottom=0)


def heat_figure(table: pd.DataFrame, across: Axis, up: Axis, metric: str) -> Figure:
    """A map for each estimator, on one colour scale. `table` comes from `surface`."""
    names, values = table["estimator"].unique(), table[metric].to_numpy()
    xs, ys = (table[axis.column].drop_duplicates().sort_values().tolist() for axis in (across, up))
    columns = 2 if len(names) == 4 else min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure = new_figure(height_in=0.3 + 2.9 * rows)
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    norm = (LogNorm if _spans_widely(values) else Normalize)(np.nanmin(values), np.nanmax(values))
    for axes, name in itertools.zip_longest(panels, names):
        if name is None:
            axes.set_axis_off()
            continue
        grid = table[table["estimator"] == name].pivot(index=up.column, columns=across.column, values=metric)
        cells = grid.reindex(index=ys, columns=xs).to_numpy(float)
        mesh = axes.pcolormesh(
            range(len(xs)), range(len(ys)), cells, norm=norm, cmap="viridis_r", shading="nearest"
        )
        for (row, column), value in np.ndenumerate(cells) if len(xs) <= 8 and len(ys) <= 10 else ():
            colour = "white" if not np.isnan(value) and norm(value) > 0.45 else INK
            text = "–" if np.isnan(value) else f"{value:.2f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=8, in_layout=False)
        for ruler, levels in ((axes.xaxis, xs), (axes.yaxis, ys)):
            every = math.ceil(len(levels) / _MOST_TICKS)
            ruler.set_ticks(range(0, len(levels), every), map(level_text, levels[::every]))
        axes.set(title=name, xlabel=across.label, ylabel=up.label)
        axes.grid(False)
    bar = figure.colorbar(
        mesh, ax=panels, label=f"{METRIC_NAMES[metric]} (m)", format=_PLAIN, aspect=20 * rows
    )
    if isinstance(norm, LogNorm):
        bar.ax.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
    return figure
