"""A microphone's recording, read in blocks so that its length costs no memory."""

import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

BLOCK = 1 << 17
FULL_SCALE = 32768


@dataclass(frozen=True, eq=False)
class Audio:
    rate_hz: int
    length: int  # in samples
    read: Callable[[int, int], np.ndarray]  # (first, count) gives float32 [sample, channel]; full scale is 1
    start_s: float = 0.0  # the time of the first sample, on the observations' clock
    source: str = "audio"  # names it in messages

    @classmethod
    def of(cls, samples: ArrayLike, rate_hz: int, start_s: float = 0.0) -> Audio:
        """From an array: [sample] or [sample, channel]."""
        array = np.asarray(samples, np.float32)
        array = array[:, None] if array.ndim == 1 else array
        return cls(rate_hz, len(array), lambda first, count: array[first : first + count], start_s)

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    def blocks(self, channel: int = 0, size: int = BLOCK) -> Iterator[np.ndarray]:
        for first in range(0, self.length, size):
            yield self.read(first, size)[:, channel]


def spool(blocks: Iterable[np.ndarray], rate_hz: int, start_s: float = 0.0) -> Audio:
    """Keep 16-bit blocks in a scratch file, which goes when the audio does."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    length = sum(file.write(block.data) for block in blocks) // 2

    def read(first: int, count: int) -> np.ndarray:
        file.seek(2 * first)
        return np.frombuffer(file.read(2 * count), np.int16)[:, None] * np.float32(1 / FULL_SCALE)

    weakref.finalize(read, file.close)
    return Audio(rate_hz, length, read, start_s)
