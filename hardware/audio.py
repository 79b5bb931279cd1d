"""Audio files: WAV, FLAC, and whatever else libsndfile reads."""

from pathlib import Path

import numpy as np
import soundfile

from twin.audio import BLOCK, FULL_SCALE, Audio
from twin.errors import InputError
from twin.io.files import PathLike, existing_file, staged_file

MAX_RATE_HZ = 768_000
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


def read_audio(path: PathLike, start_s: float = 0.0) -> Audio:
    """The samples are read when they are needed, so the file must stay."""
    source, path = str(path), existing_file(path).resolve()

    def read(first: int, count: int) -> np.ndarray:
        try:
            samples = soundfile.read(path, count, first, dtype="float32", always_2d=True)[0]
        except soundfile.LibsndfileError as error:
            raise InputError(
                f"{source}: is damaged after {first / info.samplerate:.1f} s ({error.error_string})"
            ) from error
        if not np.isfinite(samples).all():
            at_s = (first + np.isfinite(samples).all(axis=1).argmin()) / info.samplerate
            raise InputError(f"{source}: the sample at {at_s:.3f} s is not a number")
        return samples

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise InputError(
            f"{source}: cannot be read as audio ({error.error_string.rstrip('.')}). Record as WAV or FLAC: "
            "lossy codecs such as AAC remove the sweeps' band"
        ) from error
    if not info.frames:
        raise InputError(f"{source}: holds no samples")
    if info.samplerate > MAX_RATE_HZ:
        raise InputError(
            f"{source}: a sample rate of {info.samplerate:,} Hz is over the limit of {MAX_RATE_HZ:,}"
        )
    return Audio(info.samplerate, info.frames, read, start_s, source)


def write_audio(audio: Audio, path: PathLike) -> None:
    """A 16-bit WAV file."""
    channels = audio.read(0, 1).shape[1]
    with (
        staged_file(path) as scratch,
        soundfile.SoundFile(scratch, "w", audio.rate_hz, channels, "PCM_16", format="WAV") as file,
    ):
        for first in range(0, audio.length, BLOCK):
            steps = np.rint(audio.read(first, BLOCK) * FULL_SCALE)
            file.write(np.clip(steps, -FULL_SCALE, FULL_SCALE - 1).astype(np.int16))
