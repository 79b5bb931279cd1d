"""Observations together with what is known about them. Estimators see one only as a survey."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from twin.observations import Observations
from twin.site import Site


@dataclass(frozen=True)
class Recording:
    observations: Observations
    truth: pd.DataFrame | None = None  # time_s, x_m, y_m, and optionally z_m and region
    site: Site | None = None  # where the source says where the devices are
    height_m: float | None = None  # of the terminal above the floor
    source: str = "input"  # names it in messages
    simulated: bool = False
    links: pd.DataFrame | None = None  # simulated truth for each ranging attempt: true_range_m, los
    # Simulated truth for each sweep: time_s of the straight path, anchor, true_range_m, rate_m_s, loss_db, los
    sweeps: pd.DataFrame | None = None
    ssids: Mapping[str, str] = field(default_factory=dict)  # by MAC, where a log gives both
