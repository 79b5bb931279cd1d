"""What recordings have shown about one building. `calibrate` writes it into the site."""

from typing import Annotated, Any

from pydantic import Field

from twin.io.documents import Model

MAX_MAP_CELLS = 20_000
Share = Annotated[float, Field(ge=0, le=1)]
Spread = Annotated[float, Field(ge=0)]


class MeasuredMap(Model):
    """One AP's ranges where the survey went. It holds only while that AP stays at `position`."""

    position: tuple[float, float, float]
    # x_m, y_m, the range error less the AP's offset, its spread from scan to scan, and the share answered.
    cells: tuple[tuple[float, float, float, Spread, Share], ...] = Field(
        min_length=1, max_length=MAX_MAP_CELLS
    )


class Calibration(Model):
    source: str = ""
    reality: dict[str, Any] = Field(default_factory=dict)  # defaults for a scenario's `reality`
    device: dict[str, Any] = Field(default_factory=dict)  # the default terminal, as a device profile
    cell_m: float = Field(1.0, gt=0)
    maps: dict[str, MeasuredMap] = Field(default_factory=dict)  # by AP
