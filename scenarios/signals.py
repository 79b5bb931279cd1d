"""The WAV files that a site's anchors play."""

from dataclasses import replace
from pathlib import Path

from hardware.audio import write_audio
from hardware.signals import anchor_loops
from scenarios.inputs import load_site
from scenarios.scenario import check_distinct, file_stem
from twin.audio import Audio
from twin.errors import InputError
from twin.io.files import PathLike, staged_folder
from twin.site import Site

ALL_ANCHORS = "all-anchors"
_MOST_CHANNELS = 1024  # libsndfile's limit


def signals(
    site: PathLike | Site,
    out: PathLike,
    *,
    rate_hz: int = 48_000,
    level_db: float = -6.0,
    seconds: float = 0.0,
    floor: str | None = None,
) -> dict[str, Path]:
    """Write ID.wav for each anchor, and all-anchors.wav with a channel for each. Gives the paths by id.

    A file holds the fewest whole frames that loop exactly and last `seconds`. `level_db` is the peak, below full scale.
    """
    site = load_site(site)
    site = site.on_floor(floor) if floor else site
    ids = [anchor.id for anchor in site.anchors]
    check_distinct("anchor", [*ids, ALL_ANCHORS])
    if len(ids) > _MOST_CHANNELS:
        raise InputError(f"{len(ids):,} anchors are over the limit of {_MOST_CHANNELS:,} channels")
    together = anchor_loops(site, rate_hz, level_db, seconds)

    def alone(channel: int) -> Audio:
        return replace(together, read=lambda first, count: together.read(first, count)[:, [channel]])

    audios = {name: alone(channel) for channel, name in enumerate(ids)} | {ALL_ANCHORS: together}
    with staged_folder(out) as folder:
        for name, audio in audios.items():
            write_audio(audio, folder / f"{file_stem(name)}.wav")
    return {name: Path(out, f"{file_stem(name)}.wav") for name in audios}
