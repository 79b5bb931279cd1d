"""Audio files: WAV, FLAC, and whatever else libsndfile reads."""

import bisect
import contextlib
import functools
import io
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from twin.audio import BLOCK, FULL_SCALE, Audio
from twin.errors import InputError
from twin.io.files import PathLike, existing_file, staged_file

log = logging.getLogger(__name__)

MAX_RATE_HZ = 768_000
_LOUDEST = 1e10  # some programs store 32-bit steps as floating point
_NO_DATA, _LONGEST_HEADER = b"data\0\0\0\0", 8192
_HEADER_BYTES = 44
_MARKS = (b"RIFF", b"RIFX", b"RF64", b"riff", b"fLaC", b"OggS", b"FORM", b"caff", b"ID3")
_SUFFIXES = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".m4a", ".aac", ".aif", ".aiff")


def is_audio(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(8)
    return head.startswith(_MARKS) or head[4:] == b"ftyp" or path.suffix.lower() in _SUFFIXES


def holds_samples(path: Path) -> bool:
    """False for a WAV file that is missing, or that is no more than a header."""
    return path.exists() and path.stat().st_size > _HEADER_BYTES


class _Unfinished(io.FileIO):
    """A WAV file whose recorder died before it wrote the length. Read as if that said "up to the end"."""

    def readinto(self, buffer: Any) -> int:
        start, count = self.tell(), super().readinto(buffer) or 0
        for at in range(max(self._length_at - start, 0), min(self._length_at + 4 - start, count)):
            buffer[at : at + 1] = b"\xff"
        return count

    @functools.cached_property
    def _length_at(self) -> int:
        with Path(self.name).open("rb") as file:
            return file.read(_LONGEST_HEADER).find(_NO_DATA) + 4


@contextlib.contextmanager
def _opened(path: Path, unfinished: bool) -> Iterator[soundfile.SoundFile]:
    with (
        _Unfinished(path) if unfinished else contextlib.nullcontext(path) as file,
        soundfile.SoundFile(file) as sound,
    ):
        yield sound


def read_audio(path: PathLike, start_s: float = 0.0) -> Audio:
    """The samples are read when they are needed, so the file must stay. One that is cut short gives what it has."""
    source, path = str(path), existing_file(path).resolve()
    with path.open("rb") as file:
        head = file.read(_LONGEST_HEADER)
    unfinished = head.startswith(b"RIFF") and head.find(_NO_DATA) == head.find(b"data") > 0

    def decode(first: int, count: int) -> np.ndarray:
        with _opened(path, unfinished) as sound:
            sound.seek(first)
            return sound.read(count, dtype="float32", always_2d=True)

    def is_lost(sample: int) -> bool:
        with contextlib.suppress(soundfile.LibsndfileError):
            return not len(decode(sample, 1))
        return True

    def read(first: int, count: int) -> np.ndarray:
        try:
            samples = decode(min(first, length), max(min(count, length - first), 0))
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{source}: is damaged after {first / rate_hz:.1f} s ({error.error_string})"
            ) from error
        if not (sound := abs(samples) < _LOUDEST).all():
            at_s = (first + sound.all(axis=1).argmin()) / rate_hz
            raise InputError(
                f"{source}: the sample at {at_s:.3f} s is not a number, or is far over full scale"
            )
        return samples

    try:
        with _opened(path, unfinished) as sound:
            rate_hz, length = sound.samplerate, sound.frames
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{source}: cannot be read as audio ({error.error_string.rstrip('.')}). Record as WAV or FLAC: "
            "lossy codecs such as AAC remove the sweeps' band"
        ) from error
    if rate_hz > MAX_RATE_HZ:
        raise InputError(f"{source}: a sample rate of {rate_hz:,} Hz is over the limit of {MAX_RATE_HZ:,}")
    if length and is_lost(length - 1):
        length = bisect.bisect(range(min(length, 1 << 36)), False, key=is_lost)
        log.warning(
            "%s: was not finished or is cut short; its first %.1f s can be read", source, length / rate_hz
        )
    if not length:
        raise InputError(f"{source}: holds no samples")
    return Audio(rate_hz, length, read, start_s, source)


@contextlib.contextmanager
def staged_sound(path: PathLike) -> Iterator[Path]:
    """As `staged_file`, for libsndfile and netCDF, which do not say why a write failed."""
    with staged_file(path) as scratch:
        try:
            yield scratch
        except RuntimeError as error:
            raise InputError(f"{scratch.name}: could not be written. Is the disk full? ({error})") from error


def write_audio(audio: Audio, path: PathLike) -> None:
    """A 16-bit WAV file."""
    channels = audio.read(0, 1).shape[1]
    with (
        staged_sound(path) as scratch,
        soundfile.SoundFile(scratch, "w", audio.rate_hz, channels, "PCM_16", format="WAV") as file,
    ):
        for first in range(0, audio.length, BLOCK):
            steps = np.rint(audio.read(first, BLOCK) * FULL_SCALE)
            file.write(np.clip(steps, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16))
