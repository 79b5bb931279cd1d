"""A microphone, written to a WAV file that is whole after every block."""

import logging
import queue
import time
import wave
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

import numpy as np

from hardware.live.clock import Clock, Offset
from twin.acoustics.sweeps import check_rate
from twin.errors import InputError, listing, require
from twin.site import Site

log = logging.getLogger(__name__)

_BLOCK_S = 0.05
_SILENT_S = 3.0
_MOST_SAMPLES = 2**31 - 2**20  # a WAV file ends at 4 GB


class Microphone:
    """Its samples set the recording's clock, and the first is at time zero."""

    def __init__(self, device: str | int, rate_hz: int, site: Site) -> None:
        check_rate(site.anchors, rate_hz, "the microphone")
        self.name, self.rate_hz, self.samples = f"microphone '{device}'", rate_hz, 0
        self._blocks: queue.SimpleQueue[tuple[np.ndarray, float, float, bool]] = queue.SimpleQueue()
        try:
            sounddevice = require("sounddevice", "live")
        except OSError as error:
            raise InputError(f"{self.name}: {error}; install PortAudio (libportaudio2 on Debian)") from error
        self._failure: type[Exception] = sounddevice.PortAudioError
        try:
            self._stream = sounddevice.InputStream(
                device=None if device == "default" else int(device) if str(device).isdecimal() else device,
                samplerate=rate_hz,
                blocksize=round(_BLOCK_S * rate_hz),
                channels=1,
                dtype="int16",
                latency="high",
                callback=self._on_block,
            )
        except (ValueError, self._failure) as error:
            inputs = [each["name"] for each in sounddevice.query_devices() if each["max_input_channels"]]
            raise InputError(
                f"{self.name}: cannot record ({error}); this computer has {listing(inputs)}"
            ) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stream.close()

    def _on_block(self, samples: np.ndarray, _: int, times: Any, status: Any) -> None:
        self._blocks.put(
            (samples[:, 0].copy(), time.monotonic(), times.inputBufferAdcTime, status.input_overflow)
        )

    def run(self, path: Path, clock: Clock, emit: Callable[[np.ndarray], None]) -> None:
        """Until the clock stops."""
        offset, next_adc_s = Offset(), 0.0
        try:
            self._stream.start()
        except self._failure as error:
            raise InputError(f"{self.name}: cannot record ({error})") from error
        with path.open("wb", buffering=0) as file, wave.open(file, "wb") as wav:
            wav.setparams((1, 2, self.rate_hz, 0, "NONE", ""))
            while clock.running and self.samples < _MOST_SAMPLES:
                try:
                    block, arrived_s, adc_s, overflowed = self._blocks.get(timeout=_SILENT_S)
                except queue.Empty:
                    raise InputError(f"{self.name}: gave no samples for {_SILENT_S:.0f} s") from None
                block_s = len(block) / self.rate_hz
                if overflowed and self.samples:
                    # Not every sound system gives the converter's time, and the host's is rougher.
                    late_s = arrived_s - offset.value_s - self.samples / self.rate_hz - block_s
                    block = self._after_gap(block, adc_s - next_adc_s if adc_s else late_s)
                next_adc_s = adc_s + block_s
                wav.writeframes(block.tobytes())
                self.samples += len(block)
                offset.update(self.samples / self.rate_hz, arrived_s)
                clock.set(time.monotonic() - offset.value_s)
                emit(block)
        if clock.running:
            raise InputError(f"{path}: has reached the 4 GB that a WAV file can hold")

    def _after_gap(self, block: np.ndarray, lost_s: float) -> np.ndarray:
        """Silence stands for lost samples, so that later sweeps keep their times."""
        log.warning("%s: lost about %.0f ms, because the computer was busy", self.name, 1000 * max(lost_s, 0))
        return np.pad(block, (round(min(max(lost_s, 0), 60) * self.rate_hz), 0))
