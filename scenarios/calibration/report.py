"""The report on a calibration."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from scenarios.calibration.walls import MOST_LOSS_DB
from twin.world.calibrated import calibrated_reality
from twin.world.reality import Reality
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.page import Section, render_page
from validation.report.style import INK, MUTED, PALETTE, new_figure, styled

if TYPE_CHECKING:
    from scenarios.calibration.calibrate import Calibrated

_HEADINGS = {
    "twin": "Twin", "error": "Error of", "figure": "Figure", "real_m": "Real", "simulated_m": "Simulated",
    "ratio": "Simulated over real", "ap": "AP", "ranges": "Ranges", "offset_m": "Offset",
    "found_x_m": "Seems at x", "found_y_m": "Seems at y", "off_by_m": "Off by",
}  # fmt: skip
_FITTED = {
    "Clutter between places (m)": ("clutter", "spread_m"),
    "Its correlation length (m)": ("clutter", "correlation_m"),
    "Bias for each 10 dB of wall (m)": ("clutter", "obstructed_m"),
    "Shadowing (dB)": ("clutter", "shadowing_db"),
    "Wander at rest (m)": ("wander", "spread_m"),
    "Share of outliers": ("outliers", "share"),
    "Misses after an answer": ("outages", "after_success"),
    "Misses after a miss": ("outages", "after_miss"),
}


def _errors_figure(result: Calibrated) -> Figure:
    figure, shares = new_figure(10.5, 3.4), np.linspace(0, 1, 201)
    before, after = result.errors["uncalibrated"], result.errors["calibrated"]
    for axes, (name, real_m) in zip(figure.subplots(1, 3, sharey=True), after["real"].items(), strict=True):
        curves = (
            ("real", real_m, INK, "-"),
            ("calibrated twin", after["simulated"][name], PALETTE[0], "-"),
            ("uncalibrated twin", before["simulated"][name], MUTED, "--"),
        )
        for label, error_m, colour, style in curves:
            if len(error_m):
                axes.plot(np.quantile(error_m, shares), shares, style, color=colour, label=label)
        axes.set(
            title=name,
            xlabel="Error (m)",
            xlim=(0, 1.3 * np.quantile(real_m, 0.95) if len(real_m) else 1),
            ylim=(0, 1),
        )
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.axes[0].legend(loc="lower right")
    return figure


def _plan_figure(result: Calibrated) -> Figure:
    site = result.after
    figure = new_figure(10.5, 9 * plan_aspect(site.points_m()) + 0.7)
    axes = figure.add_subplot(xlabel="x (m)", ylabel="y (m)")
    draw_site(axes, site)
    assert site.calibration is not None
    surveyed_m = np.unique(
        np.vstack([each.cells for each in site.calibration.maps.values()])[:, :2].round(), axis=0
    )
    axes.scatter(surveyed_m[:, 0], surveyed_m[:, 1], s=4, color=PALETTE[0], alpha=0.5, linewidths=0, zorder=3)
    if walls := [wall for wall in (site.floor.walls if site.floor else ()) if wall.loss_db is not None]:
        lines = LineCollection(
            [wall.points for wall in walls],
            cmap="plasma_r",
            norm=PowerNorm(0.5, 0, MOST_LOSS_DB),
            linewidth=2.4,
            zorder=4,
        )
        lines.set_array(np.array([wall.loss_db for wall in walls]))
        figure.colorbar(
            axes.add_collection(lines),
            ax=axes,
            label="Loss of one crossing (dB)",
            shrink=0.75,
            pad=0.02,
            extend="max",
        )
    for index, ap in result.aps.dropna(subset="off_by_m").iterrows():
        stated_m = result.before.access_points[index].position
        axes.plot(
            [stated_m[0], ap["found_x_m"]],
            [stated_m[1], ap["found_y_m"]],
            "o-",
            markevery=[1],
            color=PALETTE[3],
            zorder=7,
        )
    return figure


def calibration_report(result: Calibrated) -> str:
    table, usual, fitted = result.comparison, Reality(), calibrated_reality(result.after, Reality())
    worst = (table["ratio"] - 1).abs().groupby(table["twin"]).max()
    headlines = {
        "Worst mismatch before": f"{worst['uncalibrated']:.0%}",
        "Worst mismatch after": f"{worst['calibrated']:.0%}",
        "APs not where the site says": ", ".join(result.misplaced) or "none",
    }
    values = pd.DataFrame(
        [
            (label, *(float(getattr(getattr(reality, part), name)) for reality in (usual, fitted)))
            for label, (part, name) in _FITTED.items()
        ],
        columns=["Quantity", "Usual", "This building"],
    )
    basis = (
        "recordings that the fit never saw"
        if result.is_held_out
        else "the recordings that were fitted, which flatters the twin; --check takes others"
    )
    with styled():
        sections = [
            Section(
                "Real and simulated errors",
                f"The same routes, walked again in the twin, in metres. They are of {basis}.",
                _errors_figure(result),
                table.rename(columns=_HEADINGS),
            ),
            Section(
                "Walls and APs",
                "Blue dots are where the survey went. A purple line leads to where an AP seems to be.",
                _plan_figure(result),
                result.aps.dropna(axis=1, how="all").rename(columns=_HEADINGS),
            ),
            Section(
                "What no plan shows",
                "Simulations and plans of this site now use the right-hand column.",
                table=values,
            ),
        ]
    badge = "simulated recordings" if any(each.simulated for each in result.compared) else "real recordings"
    assert result.after.calibration is not None
    return render_page(
        f"Calibration: {result.site.name}",
        f"Fitted to {result.after.calibration.source}.",
        badge,
        headlines,
        sections,
    )
