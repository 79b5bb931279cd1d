"""What the receiver hears in one frame of the anchors' schedule."""

from typing import NamedTuple

import numpy as np

from twin.audio import Audio

CANDIDATES = 10


class Frame(NamedTuple):
    """Peaks are [anchor, candidate], earliest first and padded with NaN. Anchors are in the site's order.

    `arrival_s - slot_s[:, None]` is the flight time, plus the clock's offset, plus Doppler.
    """

    time_s: float  # about when the frame's last sweep ended
    slot_s: np.ndarray  # [anchor]: when it played, on the anchors' clock, whose zero is fixed within a `lock`
    arrival_s: np.ndarray  # of the sweep's start, on the recording's clock
    std_s: np.ndarray  # from noise, and from overlap with other paths
    snr_db: np.ndarray  # over the noise and reverberation just before the peak
    amplitude: np.ndarray  # a full-scale sweep gives 1
    first: np.ndarray  # [anchor]: the candidate taken for the first path, or −1 if the sweep was not heard
    lock: int = 0  # changes when the frame is found anew. A filter must then forget the clock
    offset_s: float = np.nan  # the receiver's own rough estimate: the recording's clock less the anchors'
    drift_ppm: float = np.nan  # how much faster the recording's clock runs; needs three anchors
    settled: bool = False  # whether every other way to match slots with anchors is ruled out
    late: bool = False  # held back while the frame was sought, so no live fix could have come from it
    audio: Audio | None = None  # the samples behind it, where the receiver keeps them
    # [anchor, candidate]: how much earlier than its peak a path came, going by the peak's rising edge
    lag_s: np.ndarray | float = 0.0

    @classmethod
    def silent(cls, time_s: float, anchors: int) -> Frame:
        nothing = np.full((anchors, CANDIDATES), np.nan)
        return cls(time_s, nothing[:, 0], nothing, nothing, nothing, nothing, np.full(anchors, -1))

    @property
    def heard(self) -> np.ndarray:
        return self.first >= 0

    @property
    def onset_s(self) -> np.ndarray:
        """As `arrival_s`, but freed of the pull of a ringing speaker or of an echo that follows at once."""
        return self.arrival_s - self.lag_s

    @property
    def strongest(self) -> np.ndarray:
        """[anchor]: the candidate with the highest amplitude."""
        return np.fmax(self.amplitude, 0).argmax(axis=1)

    def of(self, values: np.ndarray, candidate: np.ndarray) -> np.ndarray:
        """[anchor]: one candidate's value each, as in `of(arrival_s, first)`. NaN where none was heard."""
        return np.where(self.heard, values[np.arange(len(values)), candidate], np.nan)
