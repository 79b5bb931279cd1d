"""What a terminal observes. The simulator, logs and live devices all give these same types."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from twin.aids import Aids, merge_aids
from twin.audio import Audio
from twin.errors import InputError, listing
from twin.ranges import range_table


@dataclass(frozen=True)
class Observations:
    """Everything that one terminal observed, on one clock. It holds no truth."""

    ranges: pd.DataFrame = field(default_factory=range_table)
    audio: Audio | None = None
    aids: Aids = field(default_factory=Aids)


def merge(parts: Sequence[Observations]) -> Observations:
    """Streams that share a clock, as one."""
    if len(parts) == 1:
        return parts[0]
    audios = [part.audio for part in parts if part.audio is not None]
    if len(audios) > 1:
        names = listing(audio.source for audio in audios)
        raise InputError(f"{names}: audio files do not share a clock, so give one at a time")
    return Observations(
        ranges=range_table(**pd.concat([part.ranges for part in parts])),
        audio=next(iter(audios), None),
        aids=merge_aids([part.aids for part in parts]),
    )
