"""The report on a layout, for the customer."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import shapely
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from scenarios.planning import bound
from twin.plan import region_names
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.maps import draw_cells
from validation.report.page import Section, render_page
from validation.report.preview import fill
from validation.report.style import INK, MUTED, PALETTE, new_figure, styled

if TYPE_CHECKING:
    from scenarios.planning.plan import Plan

_COLOURS = ListedColormap(colormaps["RdYlBu_r"](np.linspace(0.2, 1, 256)))  # light enough for labels
_MOST_ROOMS = 30
_HEADINGS = {
    "id": "Device", "kind": "Kind", "status": "Status", "room": "Room", "x_m": "x", "y_m": "y", "z_m": "z",
    "offset_s": "Slot (s)", "aim_x_m": "Aim x", "aim_y_m": "Aim y", "start_hz": "From (Hz)", "end_hz": "To (Hz)",
    "case": "Case", "p50_m": "Median", "p90_m": "P90", "availability": "Availability",
}  # fmt: skip


def _error_scale(plan: Plan) -> BoundaryNorm:
    return BoundaryNorm(
        MaxNLocator(10, steps=[1, 2, 2.5, 5]).tick_values(0, 2 * plan.prediction.p90_m), 256, extend="max"
    )


def _map(axes: Axes, plan: Plan, values: pd.Series, label: str, large: bool, **style: object) -> None:
    xy_m = plan.prediction.cells[["x_m", "y_m"]].to_numpy()
    mesh = draw_cells(axes, plan.map.site, xy_m, plan.prediction.cell_m, values.to_numpy(), large, **style)
    if large:
        axes.figure.colorbar(mesh, ax=axes, label=label, shrink=0.75, pad=0.02)
        axes.set(xlabel="x (m)", ylabel="y (m)")
    else:
        axes.figure.colorbar(mesh, ax=axes, orientation="horizontal", shrink=0.8, pad=0.02)
        axes.set(title=label)
        axes.set_axis_off()


def _layout_figure(plan: Plan) -> Figure:
    site = plan.map.site
    figure = new_figure(10.5, 9 * plan_aspect(site.points_m()) + 0.7)
    axes = figure.add_subplot()
    _map(
        axes,
        plan,
        plan.prediction.cells["p90_m"],
        "90% of fixes within (m)",
        True,
        cmap=_COLOURS,
        norm=_error_scale(plan),
    )
    for region in site.floors[0].regions:
        if region.keep_out or region.priority > 1:
            style = (
                {"hatch": "//", "edgecolor": MUTED}
                if region.keep_out
                else {"linestyle": "--", "edgecolor": INK}
            )
            fill(axes, shapely.Polygon(region.polygon), facecolor="none", zorder=3, **style)
    for anchor in site.anchors:
        if anchor.aim and np.hypot(*(facing := np.subtract(anchor.aim, anchor.position)[:2])) > 0.5:
            axes.quiver(
                *anchor.position[:2], *facing / np.hypot(*facing), color=INK, scale=24, width=0.003, zorder=5
            )
    return figure


def _weakness_figure(plan: Plan) -> Figure:
    cells = plan.prediction.cells
    figure = new_figure(10.5, 3.4 * plan_aspect(plan.map.site.points_m()) + 1.0)
    lost, heard, geometry = figure.subplots(1, 3)
    _map(
        lost,
        plan,
        cells["p90_one_lost_m"],
        "P90 with any one device lost (m)",
        False,
        cmap=_COLOURS,
        norm=_error_scale(plan),
    )
    _map(
        heard,
        plan,
        100 * cells["availability"],
        "Enough devices heard (% of scans)",
        False,
        cmap=_COLOURS.reversed(),
        vmin=50,
        vmax=100,
    )
    _map(geometry, plan, cells["gdop"].clip(upper=4), "GDOP", False, cmap=_COLOURS, vmin=0, vmax=4)
    return figure


def _check_figure(plan: Plan) -> Figure:
    assert plan.verification is not None
    fixes, cells = plan.verification.fixes, plan.prediction.cells
    figure = new_figure(10.5, max(3.6, 5.5 * plan_aspect(plan.map.site.points_m())))
    walks, spread = figure.subplots(1, 2, width_ratios=[3, 2])
    draw_site(walks, plan.map.site, labels=False)
    fixes = fixes.dropna(subset="error_m").sort_values("error_m")
    dots = walks.scatter(
        fixes["x_m"], fixes["y_m"], 7, fixes["error_m"], cmap=_COLOURS, norm=_error_scale(plan), zorder=3
    )
    figure.colorbar(dots, ax=walks, label="Error of each fix (m)", shrink=0.75, pad=0.02)
    walks.set_axis_off()
    shares = np.linspace(0.01, 0.99, 50)
    squared_m2 = (cells["p90_m"].to_numpy() / bound.local_quantile_m(np.ones(1), 0.9)) ** 2
    spread.plot(
        [bound.quantile_m(squared_m2, cells["weight"].to_numpy(), each) for each in shares],
        shares,
        "--",
        color=INK,
        label="predicted",
    )
    for checked, label, colour in (
        (plan.verification, "simulated", PALETTE[0]),
        (plan.verification_one_lost, "simulated, one device lost", PALETTE[1]),
    ):
        if checked is not None:
            spread.plot([checked.quantile_m(each) for each in shares], shares, color=colour, label=label)
    spread.set(
        xlabel="Error (m)", ylabel="Share of fixes", xlim=(0, 2.5 * plan.prediction.p90_m), ylim=(0, 1)
    )
    spread.yaxis.set_major_formatter(PercentFormatter(1))
    spread.legend(loc="lower right")
    return figure


def _curve_figure(plan: Plan) -> Figure:
    figure, curve, site = new_figure(10.5, 3.2), plan.curve, plan.map.site
    axes = figure.add_subplot()
    axes.plot(curve["cost"], curve["p90_m"], "o-", color=PALETTE[0], markersize=4)
    chosen = curve[(curve["aps"] == len(site.access_points)) & (curve["anchors"] == len(site.anchors))]
    axes.scatter(chosen["cost"], chosen["p90_m"], 90, PALETTE[1], zorder=3, label="this layout")
    if plan.brief.target_p90_m:
        axes.axhline(plan.brief.target_p90_m, color=MUTED, linestyle="--", label="target")
    is_counted = plan.brief.ap_cost == plan.brief.anchor_cost == 1
    axes.set(xlabel="New devices" if is_counted else "Cost of the new devices", ylabel="Predicted P90 (m)")
    axes.set_ylim(0, min(1.08 * curve["p90_m"].max(), 6 * plan.prediction.p90_m))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend()
    return figure


def _rooms(plan: Plan) -> pd.DataFrame:
    cells, rows = plan.prediction.cells, []
    for name, room in cells.groupby(region_names(plan.map.site, cells[["x_m", "y_m"]].to_numpy())):
        area_m2 = round(len(room) * plan.prediction.cell_m**2)
        rows.append(
            (
                name or "elsewhere",
                area_m2,
                room["p90_m"].median(),
                room["p90_m"].max(),
                room["availability"].mean(),
            )
        )
    table = pd.DataFrame(rows, columns=["Room", "Area (m²)", "Typical P90", "Worst P90", "Availability"])
    return table.sort_values("Typical P90", ascending=False).head(_MOST_ROOMS)


def _with_percent(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(Availability=100 * table["Availability"]).rename(
        columns={"Availability": "Availability (%)"}
    )


def _key(plan: Plan) -> str:
    site, regions = plan.map.site, plan.map.site.floors[0].regions
    parts = {
        "Triangles are APs.": site.access_points,
        "Diamonds are anchors, and arrows show where they face.": site.anchors,
        "Nothing may hang in a hatched zone.": any(region.keep_out for region in regions),
        "A dashed zone has priority.": any(region.priority > 1 for region in regions),
    }
    return " ".join(text for text, applies in parts.items() if applies)


def _caution(plan: Plan) -> str:
    if plan.verification is None or plan.verification.p90_m < 1.3 * plan.prediction.p90_m:
        return ""
    return " Simulation finds larger errors than the map predicts: promise the simulated figure."


def _basis(plan: Plan) -> str:
    calibration, walk = plan.site.calibration, plan.map.walk
    fitted = (
        f"fitted to recordings ({calibration.source})"
        if calibration
        else "typical ones; no recording from this building has checked them"
    )
    radio = (
        f" It ranges at {walk.device.bandwidth_hz / 1e6:g} MHz."
        if walk.device and plan.map.site.access_points
        else ""
    )
    return (
        f"Errors are horizontal, for a terminal carried at {walk.height_m:g} m at walking pace and located afterwards "
        f"with the floor plan and no survey.{radio} Wall losses and clutter are {fitted}. "
        "Devices are taken to hang exactly where the list says."
    )


def plan_report(plan: Plan) -> str:
    site, brief = plan.map.site, plan.brief
    counts = [
        f"{len(each)} {name}"
        for each, name in ((site.access_points, "APs"), (site.anchors, "anchors"))
        if each
    ]
    headlines = {
        "Devices" + (f" ({len(plan.new)} new)" if 0 < len(plan.new) < len(site.devices) else ""): ", ".join(
            counts
        ),
        "90% of fixes within" + ", one device lost" * brief.redundant: f"{plan.p90_m:.2f} m"
        if np.isfinite(plan.p90_m)
        else "too few fixes",
        "Predicted, all devices working": f"{plan.prediction.p90_m:.2f} m",
        "Enough devices heard": f"{plan.prediction.availability:.0%}",
    }
    if brief.target_p90_m:
        headlines[f"Target of {brief.target_p90_m:g} m"] = (
            "met" if plan.p90_m <= brief.target_p90_m else "not met"
        )
    devices, rooms = plan.devices, _rooms(plan)
    with styled():
        sections = [
            Section(
                "Layout and predicted error",
                _key(plan),
                _layout_figure(plan),
            ),
            Section(
                "Verification",
                f"{brief.walks} simulated walk{'s' * (brief.walks > 1)} that played no part in choosing the layout, "
                "with traced signals, doors, noise and outages. In metres." + _caution(plan)
                if plan.verification
                else "This layout was not simulated. In metres.",
                _check_figure(plan) if plan.verification else None,
                _with_percent(plan.summary.rename(columns=_HEADINGS)),
            ),
            Section(
                "Weak spots",
                "Three APs or three anchors are enough. "
                "GDOP is the error that the geometry of the devices heard makes of 1 m on each range.",
                _weakness_figure(plan),
                _with_percent(rooms) if len(rooms) > 1 else None,
            ),
        ]
        if len(plan.curve) > 1:
            text = (
                "Each point is a layout of its own"
                + ", with its most critical device lost" * brief.redundant
                + "."
            )
            sections.append(Section("Cost against accuracy", text, _curve_figure(plan)))
    listed = devices[[name for name in _HEADINGS if name in devices]].rename(columns=_HEADINGS)
    sections += [
        Section("Devices", "In the site's coordinates, in metres.", table=listed),
        Section("What these figures assume", _basis(plan)),
    ]
    area_m2 = len(plan.map.cells) * plan.prediction.cell_m**2
    subtitle = f"Floor '{site.floors[0].name}': {area_m2:,.0f} m² where a position is needed."
    return render_page(
        f"Positioning plan: {site.name}",
        subtitle,
        "simulated" if plan.verification else "predicted",
        headlines,
        sections,
    )
