"""The API's results as the page draws them."""

import base64
from typing import Any

import numpy as np
import pandas as pd
import shapely

from indoortwin.studio.documents import Document
from scenarios.drafts import draft_of, names_only_data
from scenarios.link_paths import LinkPaths
from scenarios.planning.error_map import Prediction
from scenarios.playback import Playback
from scenarios.workbench import outline_of
from twin.site import Site
from twin.tracks import COVARIANCE, Fix

Json = dict[str, Any]
_LAYERS = ("p90_m", "p90_one_lost_m", "availability", "gdop")
_TRACK = ["time_s", "x_m", "y_m", *COVARIANCE]
_MOST_ROWS = 20_000  # of one track; a longer one is thinned for drawing


def document_view(document: Document) -> Json:
    scenario = document.scenario
    site, level = scenario.site, scenario.site.on_floor(scenario.floor)
    return {
        "source": document.source,
        "unsaved": document.unsaved,
        "files": document.files,
        "draft": draft_of(scenario),
        "picture": document.picture,
        "floor": site.floors.index(level.floors[0]) if site.floors else 0,
        "on_other_floors": {
            "access_points": sorted({*site.ap_ids} - {*level.ap_ids}),
            "anchors": sorted({*site.anchor_ids} - {*level.anchor_ids}),
        },
        "entrants": [{"title": each.title, "allowed": names_only_data(each)} for each in scenario.estimators],
    }


def map_view(prediction: Prediction) -> Json:
    """Each layer is a grid of float32 in base 64, row by row from the south-west, with NaN where no cell is."""
    cells = prediction.cells
    xy_m = np.array([cells["x_m"], cells["y_m"]])
    first_m = xy_m.min(axis=1)
    column, row = np.rint((xy_m - first_m[:, None]) / prediction.cell_m).astype(int)
    grids = np.full((len(_LAYERS), row.max() + 1, column.max() + 1), np.nan, "<f4")
    grids[:, row, column] = np.minimum([cells[name] for name in _LAYERS], 1e3)
    return {
        "first_m": first_m.tolist(),
        "cell_m": prediction.cell_m,
        "rows": grids.shape[1],
        "columns": grids.shape[2],
        "layers": {name: base64.b64encode(grid).decode() for name, grid in zip(_LAYERS, grids, strict=True)},
        "p50_m": prediction.p50_m,
        "p90_m": prediction.p90_m,
        "availability": prediction.availability,
        "critical": prediction.critical,
        "p90_without_m": prediction.p90_without_m,
    }


def rings_view(area: shapely.Geometry) -> list[Any]:
    return [shapely.get_coordinates(ring).tolist() for ring in shapely.get_rings(shapely.get_parts(area))]


def link_view(link: LinkPaths) -> Json:
    paths = [path._asdict() | {"corners_m": path.corners_m[:, :2].round(3).tolist()} for path in link.paths]
    return vars(link) | {"paths": paths}


def _rows(table: pd.DataFrame) -> list[list[float]]:
    return table.reindex(columns=_TRACK)[:: len(table) // _MOST_ROWS + 1].to_numpy(float).round(4).tolist()


def level_view(level: Site) -> Json:
    return {
        "site": level.model_dump(mode="json", exclude={"calibration"}),
        "outline": rings_view(outline_of(level)),
    }


def playback_view(title: str, playback: Playback) -> Json:
    return level_view(playback.site) | {
        "title": title,
        "simulated": playback.simulated,
        "truth": None if playback.truth is None else _rows(playback.truth),
        "tracks": [{"name": name, "rows": _rows(track)} for name, track in playback.tracks.items()],
        "metrics": [] if playback.metrics is None else playback.metrics.to_dict("records"),
        "has_report": playback.report is not None,
    }


def fix_view(fix: Fix) -> Json:
    covariance = [np.nan] * 3 if fix.covariance_m2 is None else np.ravel(fix.covariance_m2)[[0, 1, 3]]
    return {
        "row": [float(each) for each in (fix.time_s, fix.x_m, fix.y_m, *covariance)],
        "status": fix.status,
    }
