"""A track's inferred states and link reliabilities."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from pandas.api.types import infer_dtype

from estimators.ftm.radio_map import regions_at
from twin.site import Site
from validation.report.floor_plan import draw_site, plan_aspect
from validation.report.page import Section
from validation.report.style import colours, new_figure, styled
from validation.states import match_states

_RELIABILITY = "reliability_"
_MOST_EPOCHS = 3000
_MOST_NAMES = 40


def _states_figure(site: Site | None, track: pd.DataFrame, region_of: Mapping[str, str]) -> Figure:
    """`track` has the true `region` too. A state takes the colour of the region that it is matched with."""
    shown = track["state"].map(lambda state: region_of.get(state, state))
    colour = colours(sorted({*shown.dropna(), *track["region"]} - {""}))
    points_m = np.vstack([track[["x_m", "y_m"]], *([site.points_m()] if site else [])])
    height_in = 8.5 * plan_aspect(points_m)
    figure = new_figure(height_in=height_in + 1.3)
    plan, strip = figure.subplots(2, height_ratios=[height_in, 0.6])
    if site is not None:
        draw_site(plan, site)
    for name, ink in colour.items():
        state = next((each for each, region in region_of.items() if region == name), name)
        label = name if state == name else f"{name} ({state})"
        plan.plot("x_m", "y_m", ".", data=track[shown == name], color=ink, label=label, zorder=4)
    plan.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
    rows = {"inferred": shown} | ({"true": track["region"]} if region_of else {})
    codes = np.ma.masked_less([pd.Index(colour).get_indexer(row) for row in rows.values()], 0)
    palette = ListedColormap(list(colour.values()))
    strip.imshow(codes, palette, vmin=-0.5, vmax=len(colour) - 0.5, **_over_epochs(track, len(rows)))
    strip.set_yticks(range(len(rows)), list(rows))
    strip.set(xlabel="epoch")
    strip.grid(False)
    figure.legend(loc="outside right upper", markerscale=2)
    return figure


def _over_epochs(track: pd.DataFrame, rows: int) -> dict:
    extent = (0, track.index[-1] + 1, rows - 0.5, -0.5)
    return {"aspect": "auto", "interpolation": "nearest", "extent": extent}


def _reliability_figure(reliability: pd.DataFrame) -> Figure:
    aps = [name.removeprefix(_RELIABILITY) for name in reliability]
    figure, every = new_figure(height_in=1.0 + 0.17 * min(len(aps), _MOST_NAMES)), len(aps) // _MOST_NAMES + 1
    axes = figure.subplots()
    image = axes.imshow(reliability.T, "viridis", vmin=0, vmax=1, **_over_epochs(reliability, len(aps)))
    axes.set_yticks(range(0, len(aps), every), aps[::every])
    axes.set(xlabel="epoch")
    axes.grid(False)
    figure.colorbar(image, label="reliability", pad=0.01)
    return figure


def state_sections(
    site: Site | None, truth: pd.DataFrame, tracks: Mapping[str, pd.DataFrame]
) -> list[Section]:
    """Draws the first track that has names in a `state` column, and scores all that do."""
    stated = {
        name: track.assign(region=regions_at(truth, track["time_s"].to_numpy())).reset_index(drop=True)
        for name, track in tracks.items()
        if "state" in track and infer_dtype(track["state"]) == "string" and track["state"].notna().any()
    }
    if not stated:
        return []
    matches = {name: match_states(track["state"], track["region"]) for name, track in stated.items()}
    name, track = next(iter(stated.items()))
    track, region_of = track.iloc[:: len(track) // _MOST_EPOCHS + 1], matches[name].region_of
    text, table = f"The track of {name}, coloured by the state that it inferred.", None
    if region_of:
        text += (
            " Accuracy is the share of epochs in the right region, once states and regions are best paired."
        )
        table = pd.DataFrame({"Estimator": list(matches), "Accuracy": [m.accuracy for m in matches.values()]})
    with styled():
        sections = [Section("States", text, _states_figure(site, track, region_of), table)]
        reliability = track.filter(regex=f"^{_RELIABILITY}").select_dtypes("number")
        if not reliability.empty:
            text = f"How far {name} trusted each range. A link that was missing is white."
            sections.append(Section("Link reliability", text, _reliability_figure(reliability)))
    return sections
