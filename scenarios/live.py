"""Attempts that come one by one, as fixes."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from estimators.contract import Estimator
from hardware.logs.lines import Attempt
from twin.errors import InputError
from twin.scans import Scan, Scans, epoch_offsets
from twin.site import Site
from twin.tracks import Fix


class LiveUpdate(NamedTuple):
    """What `record` and `replay` report for each epoch."""

    fix: Fix
    ranges_m: dict[str, float]  # by AP, less its calibrated offset; NaN for a failed attempt


def require_causal(estimator: Estimator) -> Estimator:
    if not estimator.is_causal():
        raise InputError(f"{type(estimator).__name__} looks ahead, so it cannot run online")
    estimator.reset()
    return estimator


def advance(estimator: Estimator, epoch: object) -> LiveUpdate:
    ids = estimator.site.ap_ids
    ranges_m = zip(epoch.ap.tolist(), epoch.range_m.tolist(), strict=True) if isinstance(epoch, Scan) else ()
    return LiveUpdate(estimator.update(epoch), {ids[ap]: range_m for ap, range_m in ranges_m})


def live_scans(attempts: Iterable[Attempt], site: Site) -> Iterator[Scan]:
    """The epochs that `Scans.of` would give, each as soon as the next attempt shows that it is over.

    No two attempts may share a time.
    """
    places = {ap.id: (index, ap.offset_m or 0.0) for index, ap in enumerate(site.access_points)}
    rows: list[tuple[int, float, float, float, float]] = []
    scans: list[Scan] = []
    for attempt in attempts:
        if attempt.ap in places:
            index, offset_m = places[attempt.ap]
            rows.append((index, attempt.range_m - offset_m, attempt.rssi_dbm, attempt.std_m, attempt.time_s))
            ap, range_m, rssi_dbm, std_m, time_s = map(np.array, zip(*rows, strict=True))
            offsets = epoch_offsets(time_s, ap, len(places))
            scans = list(Scans(offsets, ap, range_m, rssi_dbm, std_m, time_s, len(places)))
            del rows[: offsets[-2]]
            yield from scans[:-1]
    yield from scans[-1:]
