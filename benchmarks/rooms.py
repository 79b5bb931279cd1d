"""Rooms for the benchmarks and tests of sound."""

from collections.abc import Sequence
from typing import Any

import shapely

from scenarios.scenario import Scenario
from twin.site import Site

OFFICE_M = [7.87, 10.33, 3.0]
OFFICE_CORNERS_M = [(0, 0), (7.87, 0), (7.87, 10.33), (0, 10.33)]
COMB_M = [
    (0, 0), (14, 0), (14, 7), (12, 7), (12, 4), (10, 4), (10, 8), (8, 8),
    (8, 4.2), (6, 4.2), (6, 7.5), (4, 7.5), (4, 4), (2, 4), (2, 6.5), (0, 6.5),
]  # fmt: skip
ANCHORS_M = [(7.1, 9.5, 2.5), (0.6, 9.7, 2.4), (0.9, 0.5, 2.5), (7.3, 1.1, 2.3)]


def room_site(
    corners_m: Sequence[tuple[float, float]] = OFFICE_CORNERS_M,
    anchors: Sequence[dict[str, Any]] = (),
    **floor: Any,
) -> Site:
    """One room whose walls' inner faces meet at `corners_m`."""
    centre_line = shapely.Polygon(corners_m).buffer(0.1, join_style="mitre").exterior.coords[:]
    walls = [{"points": centre_line, "thickness_m": 0.2, "material": "concrete"}, *floor.pop("walls", ())]
    return Site.model_validate({"floors": [{"walls": walls, **floor}], "anchors": anchors})


def even_anchors(positions_m: Sequence[tuple[float, float, float]] = ANCHORS_M) -> list[dict[str, Any]]:
    """The hardest to tell apart: identical sweeps in evenly spaced slots."""
    return [
        {"id": f"a{n}", "position": place_m, "offset_s": 0.5 * n / len(positions_m)}
        for n, place_m in enumerate(positions_m)
    ]


def office_walk(site: Site | None = None, walker: dict[str, Any] | None = None, **more: Any) -> Scenario:
    walk = {"route": [(2, 2), (6, 2), (6, 8), (2, 8)], "loop": True} | (walker or {})
    site = site or room_site(anchors=even_anchors(), rt60_s=0.5)
    return Scenario.model_validate(
        {"site": site, "duration_s": 60, "walkers": [walk], "estimators": ["peak"]} | more
    )
