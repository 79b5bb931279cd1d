"""Arrivals against the truth about each simulated sweep."""

import numpy as np
import pandas as pd

from twin.acoustics.air import sound_speed_m_s
from twin.acoustics.sweeps import doppler_s
from twin.site import Site

_SAME_SWEEP_S = 0.05


def sweep_errors(arrivals: pd.DataFrame, sweeps: pd.DataFrame, site: Site) -> pd.DataFrame:
    """`sweeps` with `error_m`, NaN if unheard, and `doppler_m`: the shift from motion, which the error leaves out."""
    heard = arrivals[["time_s", "anchor"]].assign(heard_s=arrivals["time_s"]).astype({"anchor": object})
    table = pd.merge_asof(
        sweeps.astype({"anchor": object}),
        heard,
        "time_s",
        by="anchor",
        direction="nearest",
        tolerance=_SAME_SWEEP_S,
    )
    lead_s = {anchor.id: doppler_s(anchor.sweep) + anchor.sweep.duration_s / 2 for anchor in site.anchors}
    doppler_m = table["rate_m_s"] * np.array([lead_s[name] for name in table["anchor"]])
    late_m = (table.pop("heard_s") - table["time_s"]) * sound_speed_m_s(site.air)
    return table.assign(doppler_m=doppler_m, error_m=late_m - doppler_m)
