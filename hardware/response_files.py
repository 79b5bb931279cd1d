"""Impulse responses as WAV and SOFA files."""

from pathlib import Path

import numpy as np
import soundfile
from scipy.constants import zero_Celsius

from hardware.audio import staged_sound
from twin.acoustics.propagation import Propagation
from twin.errors import InputError
from twin.io.files import PathLike

_MOST_CHANNELS = 1024


def check_name(path: PathLike) -> None:
    if Path(path).suffix.lower() not in (".wav", ".sofa"):
        raise InputError(f"{path}: responses are written as .wav or .sofa")


def write_responses(
    path: PathLike, samples: np.ndarray, rate_hz: int, propagation: Propagation, receivers_m: np.ndarray
) -> None:
    """`samples` is [receiver, sample]. They are stored as floating point, so levels stay as they are."""
    check_name(path)
    is_wav = Path(path).suffix.lower() == ".wav"
    if is_wav and len(samples) > _MOST_CHANNELS:
        raise InputError(f"{path}: a WAV file holds at most {_MOST_CHANNELS:,} responses: write a .sofa file")
    with staged_sound(path) as scratch:
        if is_wav:
            soundfile.write(scratch, samples.T, rate_hz, "FLOAT", format="WAV")
        else:
            _write_sofa(scratch.with_suffix(".sofa"), samples, rate_hz, propagation, receivers_m)
            scratch.with_suffix(".sofa").replace(scratch)


def _write_sofa(
    path: Path, samples: np.ndarray, rate_hz: int, propagation: Propagation, receivers_m: np.ndarray
) -> None:
    """Each receiver is a measurement, made by a listener with one microphone."""
    import sofar

    sofa, room, floor = sofar.Sofa("SingleRoomSRIR"), propagation.room, propagation.floor
    sofa.GLOBAL_Title, sofa.GLOBAL_DatabaseName = "Simulated room impulse responses", "indoortwin"
    sofa.GLOBAL_RoomType, sofa.GLOBAL_RoomDescription = "reverberant", f"Floor '{floor.name}'"
    sofa.Data_IR, sofa.Data_SamplingRate, sofa.Data_Delay = (
        samples[:, None].astype(float),
        rate_hz,
        np.zeros((1, 1)),
    )
    sofa.ListenerPosition, sofa.SourcePosition = receivers_m, np.tile(propagation.source_m, (len(samples), 1))
    sofa.MeasurementDate, sofa.RoomTemperature = (
        np.zeros(len(samples)),
        propagation.air.temperature_c + zero_Celsius,
    )
    unused = ["RoomCornerA", "RoomCornerB", "RoomCorners", "RoomCorners_Type", "RoomCorners_Units"]
    unused += ["ReceiverDescriptions", "EmitterDescriptions"]
    if room is None:
        unused += ["RoomVolume", "RoomVolume_Units"]
    else:
        sofa.RoomVolume = room.volume_m3
    for name in unused:
        sofa.delete(name)
    sofar.write_sofa(path, sofa)
