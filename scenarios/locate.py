"""From recordings to a track."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M, Estimator
from estimators.registry import make_estimator
from scenarios.convert import load_mapped
from scenarios.inputs import Input, as_list, load_recording, load_site, load_together
from twin.errors import InputError
from twin.io.files import PathLike, refuse_to_overwrite
from twin.ranges import ap_indices, check_ranges, renamed
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_at
from validation.track_files import POSITION, write_track

log = logging.getLogger(__name__)


def height_for(recording: Recording, height_m: float | None) -> float:
    height_m = next(each for each in (height_m, recording.height_m, DEFAULT_HEIGHT_M) if each is not None)
    if not 0 <= height_m <= 100:
        raise InputError(f"the terminal's height above the floor must be from 0 to 100 m, not {height_m}")
    return height_m


def named_for(recording: Recording, site: Site) -> Recording:
    """A log may name by MAC an AP that the site knows only by SSID."""
    if not recording.ssids:
        return recording
    ranges = renamed(recording.observations.ranges, recording.ssids, site)
    return replace(recording, observations=replace(recording.observations, ranges=ranges))


def site_for(recording: Recording, site: PathLike | Site | None, floor: str | None, height_m: float) -> Site:
    """One floor of the given site or of the recording's own. Unless named, the floor whose APs are heard most."""
    whole = recording.site if site is None else load_site(site, height_m)
    if whole is None:
        raise InputError(
            f"{recording.source}: does not say where the devices are, so a site is needed (--site)"
        )
    if floor is None and len(whole.floors) > 1:
        heard = named_for(recording, whole).observations.ranges.dropna(subset="range_m")
        ap = ap_indices(heard["ap"], whole)
        # Near APs count for more, since those on other floors may be heard as often.
        votes = np.bincount(
            ap[ap >= 0], 1 / np.maximum(heard["range_m"][ap >= 0], 3), len(whole.access_points)
        )
        on = [whole.floor_of(each) for each in whole.access_points]
        floor = max(
            whole.floors,
            key=lambda level: (
                votes[[each is level for each in on]].sum(),
                len(whole.on_floor(level.name).anchors),
            ),
        ).name
        log.info("%s: using floor '%s'; --floor chooses another", recording.source, floor)
    return whole.on_floor(floor)


def check_recording(recording: Recording, site: Site) -> None:
    if not recording.observations.ranges.empty:
        check_ranges(recording.observations.ranges, site, recording.source)


def load_survey(sources: Input | Sequence[Input], site: Site) -> list[Recording]:
    survey = [named_for(load_recording(source), site) for source in as_list(sources)]
    for recording in survey:
        check_recording(recording, site)
        heard = recording.observations.ranges.dropna(subset="range_m")
        if recording.truth is None or np.isnan(truth_at(recording.truth, heard["time_s"])).all():
            raise InputError(
                f"{recording.source}: a survey needs ranges with true positions (true_x_m, true_y_m)"
            )
    return survey


def prepare(
    kind: str | type[Estimator],
    site: Site,
    height_m: float,
    seed: int,
    survey: Sequence[Recording],
    **options: Any,
) -> Estimator:
    """An estimator that is ready to locate."""
    estimator = make_estimator(kind, site, height_m, seed, **options)
    if survey:
        estimator.fit(survey)
    elif estimator.needs_survey:
        name = kind if isinstance(kind, str) else kind.__name__
        raise InputError(f"estimator '{name}' needs a survey: a recording with true positions")
    return estimator


def estimate(estimator: Estimator, recording: Recording, online: bool = False) -> pd.DataFrame:
    track = (estimator.locate_online if online else estimator.locate)(recording.observations)
    if not isinstance(track, pd.DataFrame) or not set(POSITION) <= set(track):
        raise InputError(f"{type(estimator).__name__}.locate must return a table with {', '.join(POSITION)}")
    return track


def locate(
    inputs: Input | Sequence[Input],
    site: PathLike | Site | None = None,
    out: PathLike | None = None,
    *,
    estimator: str | type[Estimator] | Estimator = "tracker",
    survey: Input | Sequence[Input] = (),
    online: bool = False,
    height_m: float | None = None,
    floor: str | None = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    missing: Sequence[float] = (),
    **options: Any,
) -> pd.DataFrame:
    """A track with a row for each epoch. Several inputs must share a clock. `options` go to the estimator."""
    refuse_to_overwrite(out, site, *as_list(inputs), *as_list(survey))
    recording = load_together([load_mapped(source, columns, missing) for source in as_list(inputs)])
    if not isinstance(estimator, Estimator):
        height_m = height_for(recording, height_m)
        level = site_for(recording, site, floor, height_m)
        estimator = prepare(estimator, level, height_m, seed, load_survey(survey, level), **options)
    elif as_list(survey):
        estimator.fit(load_survey(survey, estimator.site))
    recording = named_for(recording, estimator.site)
    check_recording(recording, estimator.site)
    track = estimate(estimator, recording, online)
    if "status" in track:
        for reason, count in track["status"][track["x_m"].isna()].value_counts().items():
            log.warning("%d of %d epochs have %s", count, len(track), reason)
    if out is not None:
        write_track(track, out)
    return track
