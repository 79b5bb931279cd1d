"""How far each range is from the true distance."""

import numpy as np
import pandas as pd
import shapely

from twin import plan
from twin.ranges import ap_indices
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_at


def range_errors(recording: Recording, site: Site, z_m: float) -> pd.DataFrame:
    """The range table with true_range_m, error_m and los.

    A simulation knows each link. Otherwise line of sight is judged from the plan, and is unknown without one.
    """
    ranges = recording.observations.ranges
    if recording.links is not None:
        table = ranges.assign(**{name: recording.links[name].array for name in ("true_range_m", "los")})
    else:
        ap = ap_indices(ranges["ap"], site)
        xy_m = (
            np.full((len(ap), 2), np.nan)
            if recording.truth is None
            else truth_at(recording.truth, ranges["time_s"])
        )
        known = (ap >= 0) & ~np.isnan(xy_m[:, 0])
        xy_m, ap_m = xy_m[known], site.ap_positions_m[ap[known]]
        los = pd.array([None] * len(xy_m), "boolean")
        if site.floor and site.floor.walls:
            walls = plan.solid(site.floor.model_copy(update={"obstacles": ()}))
            shapely.prepare(walls)
            los = pd.array(
                ~shapely.intersects(walls, shapely.linestrings(np.stack([xy_m, ap_m[:, :2]], 1))), "boolean"
            )
        true_range_m = np.hypot(np.hypot(*(xy_m - ap_m[:, :2]).T), z_m - ap_m[:, 2])
        table = ranges[known].assign(true_range_m=true_range_m, los=los)
    return table.assign(error_m=table["range_m"] - table["true_range_m"])
