"""Sound on its own: impulse responses in a site, and arrivals in a recording."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from estimators.acoustic.arrivals import arrival_table, best_channel, receive
from hardware.response_files import check_name, write_responses
from scenarios.inputs import Input, load_recording, load_site
from scenarios.locate import height_for, site_for
from twin.acoustics.baseband import band_weights
from twin.acoustics.propagation import Acoustics
from twin.acoustics.responses import BANDS_HZ, MAX_DURATION_S, Renderer
from twin.errors import InputError, suggestion
from twin.io.documents import validate
from twin.io.files import PathLike, refuse_to_overwrite, write_text
from twin.io.tables import write_table
from twin.seeds import stream
from twin.site import Anchor, Floor, Site


@dataclass(frozen=True)
class Responses:
    """Time zero is the emission. A straight path of d metres is a pulse of height 1/d."""

    samples: np.ndarray  # [receiver, sample]
    rate_hz: int
    receivers_m: np.ndarray
    _renderer: Renderer = field(repr=False)

    def paths(self, frequency_hz: float = 19_000) -> pd.DataFrame:
        """The traced paths that carry any sound, each with its amplitude at one frequency and its image source."""
        propagation, tables, done = self._renderer.propagation, [], 0
        weights = band_weights(BANDS_HZ, np.array([frequency_hz]))[:, 0]
        for echoes in self._renderer.trace(self.receivers_m, propagation):
            paths, receiver = echoes.paths, echoes.paths.receiver + done
            image_m = self.receivers_m[receiver] + paths.arrival * paths.length_m[:, None]
            columns = {
                "receiver": receiver,
                "delay_s": paths.length_m / propagation.speed_m_s,
                "amplitude": echoes.amplitude @ weights,
            }
            columns |= {name: getattr(paths, name) for name in ("reflections", "transmissions", "diffracted")}
            tables.append(
                pd.DataFrame(
                    columns | dict(zip(("image_x_m", "image_y_m", "image_z_m"), image_m.T, strict=True))
                )
            )
            done += len(echoes.first_m)
        table = pd.concat(tables)
        return table[table["amplitude"] > 0].sort_values(["receiver", "delay_s"], ignore_index=True)

    def save(self, path: PathLike) -> None:
        """A .wav file with a channel for each receiver, or a .sofa file."""
        write_responses(path, self.samples, self.rate_hz, self._renderer.propagation, self.receivers_m)


def _points_m(what: str, points: ArrayLike) -> np.ndarray:
    try:
        points_m = np.array(points, float, ndmin=2)
    except TypeError, ValueError:
        points_m = np.empty(0)
    if points_m.ndim != 2 or points_m.shape[1] != 3 or not len(points_m) or not (abs(points_m) < 1e9).all():
        raise InputError(f"{what} must be given as three numbers x, y, z in metres")
    return points_m


def _speaker(site: Site, source: str | ArrayLike) -> Anchor:
    if not isinstance(source, str):
        return Anchor(id="source", position=tuple(_points_m("the source", source)[0].tolist()))
    if source not in site.anchor_ids:
        raise InputError(
            f"site '{site.name}' has no anchor '{source}': {suggestion(source, site.anchor_ids)}"
        )
    return site.anchors[site.anchor_ids.index(source)]


def impulse_responses(
    site: PathLike | Site,
    source: str | ArrayLike,
    receivers_m: ArrayLike,
    out: PathLike | None = None,
    *,
    rate_hz: int = 48_000,
    duration_s: float | None = None,
    seed: int = 0,
    **acoustics: Any,
) -> Responses:
    """From an anchor, named by its id, or from a point. `acoustics` are engine, order, diffuse and the like."""
    if out is not None:
        refuse_to_overwrite(out, site)
        check_name(out)
    if not 8_000 <= rate_hz <= 192_000:
        raise InputError(f"the sample rate must be from 8,000 to 192,000 Hz, not {rate_hz}")
    if duration_s is not None and not 0 < duration_s <= MAX_DURATION_S:
        raise InputError(f"the duration must be above 0 and at most {MAX_DURATION_S:.0f} s, not {duration_s}")
    site, receivers = load_site(site), _points_m("each receiver", receivers_m)
    speaker, options = _speaker(site, source), validate(Acoustics, acoustics, "the acoustic options")
    floor = (
        site.floor_of(speaker)
        if site.floors
        else Floor(height_m=max(3.0, speaker.position[2] + 0.2, receivers[:, 2].max()))
    )
    if floor is None:
        raise InputError(
            f"no floor of site '{site.name}' spans the source's height, z = {speaker.position[2]} m"
        )
    astray = abs(receivers[:, 2] - floor.elevation_m - floor.height_m / 2) > floor.height_m / 2 + 1e-6
    if astray.any():
        raise InputError(
            f"the receiver at {receivers[astray][0].tolist()} is not on the source's floor, '{floor.name}'"
        )
    renderer = Renderer(floor, site.air, speaker, options, int(rate_hz))
    responses = Responses(
        renderer.render(receivers, duration_s, stream(seed, "diffuse tail")),
        int(rate_hz),
        receivers,
        renderer,
    )
    if out is not None:
        responses.save(out)
    return responses


def arrivals(
    audio: Input,
    site: PathLike | Site | None = None,
    out: PathLike | None = None,
    *,
    candidates: bool = False,
    channel: int | None = None,
    height_m: float | None = None,
    floor: str | None = None,
    report: PathLike | None = None,
) -> pd.DataFrame:
    """A row for each sweep heard, or with `candidates` for each of its peaks. `report` names a page to write."""
    for path in (out, report):
        refuse_to_overwrite(path, audio, site)
    refuse_to_overwrite(report, out)
    recording = load_recording(audio)
    sound = recording.observations.audio
    if sound is None:
        raise InputError(f"{recording.source}: holds no audio")
    height_m = height_for(recording, height_m)
    level = site_for(recording, site, floor, height_m)
    channel = best_channel(sound, level, channel)
    table = arrival_table(receive(sound, level, height_m, channel=channel), level, candidates)
    if report is not None:
        from validation.report.sound_report import arrivals_report  # matplotlib is slow to import

        write_text(
            report, arrivals_report(recording, level, table[table["first"]] if candidates else table, channel)
        )
    if out is not None:
        write_table(table, out)
    return table
