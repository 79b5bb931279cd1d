"""What a terminal observes. The simulator, logs and live devices all give these same types."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from twin.ranges import range_table


@dataclass(frozen=True)
class Observations:
    """Everything that one terminal observed, on one clock. It holds no truth."""

    ranges: pd.DataFrame = field(default_factory=range_table)


def merge(parts: Sequence[Observations]) -> Observations:
    """Streams that share a clock, as one."""
    if len(parts) == 1:
        return parts[0]
    return Observations(ranges=range_table(**pd.concat([part.ranges for part in parts])))
