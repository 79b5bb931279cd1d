"""What helps a phone that listens to anchors: their cameras, their BLE broadcasts, and its own steps."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

BOX_COLUMNS = (
    *("x_m", "y_m", "z_m"),
    *("normal_x", "normal_y", "normal_z"),
    *("axis_x", "axis_y", "axis_z"),
    *("width_m", "height_m", "depth_m", "area_m2"),
)
AID_COLUMNS = {
    "scenes": ("time_s", "anchor", "quality", "kind", "material", *BOX_COLUMNS),
    "sightings": ("time_s", "anchor", "direction_x", "direction_y", "direction_z"),
    "broadcasts": ("time_s", "anchor", "delay_s"),
    "steps": ("time_s", "length_m", "heading_rad"),
}
VEST_HEIGHT_M = 1.25  # of the middle of the vest by which fixed cameras know who carries the phone


class Aids(NamedTuple):
    """Tables with `AID_COLUMNS`. None depends on any estimate of where the phone is."""

    scenes: pd.DataFrame | None = None  # a row for each plane and occluder of each refresh, when it was ready
    sightings: pd.DataFrame | None = None  # from a fixed camera towards the carrier; NaN if unseen
    broadcasts: pd.DataFrame | None = None  # each BLE slot of each anchor; no delay if it was lost
    steps: pd.DataFrame | None = None  # when each ended; the heading is anticlockwise from +x


def merge_aids(parts: Sequence[Aids]) -> Aids:
    """Each table from the first part that has it."""
    return Aids(
        *(next((table for table in tables if table is not None), None) for tables in zip(*parts, strict=True))
    )
