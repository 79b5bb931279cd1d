"""The options of the estimators that use priors. The paper gives no values: see `benchmarks.calibrate_mapse`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from twin.io.documents import Model
from twin.prior_messages import MAX_PATHS
from twin.site import Lowercase

Coefficient = Annotated[float, Field(ge=0, le=100)]


class Settings(Model):
    scenes: Path | None = None  # a table of scenes, in place of the input's
    cameras: bool = True  # without them, priors come from the floor plan alone
    paths: int = Field(5, ge=1, le=MAX_PATHS)  # for each anchor, with the direct one
    peak: Annotated[Literal["first", "strongest"], Lowercase] = "first"  # of those in the windows
    window: float = Field(3.0, gt=0, le=100)  # η, for an anchor of weight 1
    top: float = Field(0.8, ge=0, le=1)  # MAP needs a posterior this high,
    entropy: float = Field(0.6, ge=0, le=10)  # and no more entropy than this, in nats
    bias: float = Field(-6.2, ge=-100, le=100)  # β0
    by_sight: Coefficient = 8.9  # β1
    by_risk: Coefficient = 0.0  # β2
    by_quality: Coefficient = 1.0  # β3
    by_pointing: Coefficient = 1.2
    risk_penalty: Coefficient = 1.0  # λ
    spreading: float = Field(1.0, ge=0, le=4)  # γ
