"""Ranging devices, as data."""

import functools
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.constants import speed_of_light

from twin.errors import suggestion
from twin.io.documents import Model, read_yaml


@functools.cache
def bundled_profiles() -> dict[str, Any]:
    return read_yaml(Path(__file__).parent.parent / "data" / "profiles.yaml")


class Profile(Model):
    """Written as a bundled name, or as `like: NAME` and the fields that differ."""

    carrier_hz: float = Field(ge=1e9, le=1e11)
    bandwidth_hz: float = Field(ge=1e6, le=1e10)
    sharpening: float = Field(gt=0)  # how much finer than c / bandwidth its first-path detector resolves
    tx_power_dbm: float  # with both antennas' gains and losses
    sensitivity_dbm: float
    frame_noise_m: float = Field(ge=0)  # one frame's spread on a strong link
    noise_knee_dbm: float  # the RSSI at which thermal noise adds 1 m to it
    late_share: float = Field(0.0, ge=0, le=1)  # frames stamped one clock cycle late
    late_s: float = Field(0.0, ge=0)
    tick_ps: float = Field(ge=1)
    frames: int = Field(ge=2, le=256)  # in a session; the last one yields no measurement
    bursts: int = Field(ge=1, le=64)
    burst_period_s: float = Field(0.0, ge=0)
    frame_spacing_s: float = Field(ge=1e-4)
    start_delay_s: tuple[float, float]
    turnaround_s: float = Field(gt=0)
    timeout_s: float = Field(ge=1e-3)  # spent on a responder that does not answer
    scan_period_s: float = Field(ge=0)  # 0 starts each scan as soon as the last has ended
    max_aps: int | None = Field(None, ge=1)  # range only this many of the nearest APs in a scan

    @model_validator(mode="before")
    @classmethod
    def _from_bundled(cls, data: Any) -> Any:
        data = {"like": data} if isinstance(data, str) else data
        if not isinstance(data, dict) or "like" not in data:
            return data
        name = str(data["like"]).lower()
        if name not in bundled_profiles():
            raise ValueError(f"unknown device profile '{name}': {suggestion(name, bundled_profiles())}")
        return bundled_profiles()[name] | {key: value for key, value in data.items() if key != "like"}

    @model_validator(mode="after")
    def _timing_is_possible(self) -> Self:
        if not 0 <= self.start_delay_s[0] <= self.start_delay_s[1]:
            raise ValueError("start_delay_s must be [least, most], and not negative")
        if (np.diff(self.frame_offsets_s()) <= 0).any():
            raise ValueError("burst_period_s is shorter than a burst")
        return self

    @property
    def resolution_m(self) -> float:
        return speed_of_light / (self.bandwidth_hz * self.sharpening)

    def frame_offsets_s(self) -> np.ndarray:
        """When each measured frame leaves, counted from the first."""
        burst, place = np.divmod(np.arange(self.frames - 1), -(-self.frames // self.bursts))
        return burst * self.burst_period_s + place * self.frame_spacing_s
