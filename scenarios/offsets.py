"""Each AP's range offset, measured at a known distance and stored in the site."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from scenarios.convert import with_unnamed_as
from scenarios.inputs import Input, as_list, load_recording, load_site
from scenarios.locate import height_for, named_for, site_for
from twin.errors import InputError, listing, suggestion
from twin.io.documents import validate
from twin.io.files import PathLike, refuse_to_overwrite
from twin.ranges import ap_indices
from twin.recording import Recording
from twin.site import Site
from twin.tracks import truth_at

log = logging.getLogger(__name__)

MIN_RANGES = 3
_TRIM = 0.25  # from each end


def _errors(
    recording: Recording, site: Site, distance_m: float | None, ap: str | None, height_m: float | None
) -> pd.DataFrame:
    """For each range that counts: its AP's index, the range, and how much too long it is."""
    recording = named_for(recording, site)
    ranges = (with_unnamed_as(recording, ap) if ap else recording).observations.ranges.dropna(
        subset="range_m"
    )
    index = ap_indices(ranges["ap"], site)
    counts = index == site.ap_ids.index(ap) if ap else index >= 0
    if not counts.any():
        raise InputError(
            f"{recording.source}: has no range to {ap or 'an AP of the site'}; "
            f"it names {listing(ranges['ap'].unique())}"
        )
    ranges, index = ranges[counts], index[counts]
    if distance_m is not None:
        if len(heard := np.unique(index)) > 1:
            names = listing(site.ap_ids[each] for each in heard)
            raise InputError(
                f"{recording.source}: has ranges to {names}; say which was at that distance (--ap)"
            )
        true_m = np.full(len(ranges), distance_m)
    elif recording.truth is None:
        raise InputError(f"{recording.source}: has no marked points, so the distance is needed (--distance)")
    else:
        height_m = height_for(recording, height_m)
        z_m = np.full(len(ranges), site_for(recording, site, None, height_m).elevation_m + height_m)
        place_m = np.column_stack([truth_at(recording.truth, ranges["time_s"]), z_m])
        true_m = np.linalg.norm(place_m - site.ap_positions_m[index], axis=1)
    return pd.DataFrame(
        {"ap": index, "range_m": ranges["range_m"], "error_m": ranges["range_m"] - true_m}
    ).dropna()


def _offset(name: str, rows: pd.DataFrame) -> dict[str, object]:
    if (rows["range_m"] == 0).mean() > _TRIM:
        raise InputError(
            f"{name}: {(rows['range_m'] == 0).sum()} of {len(rows)} ranges are zero, because the board prints no "
            "negative mean. Measure from further away, or build it with the per-frame table"
        )
    offset_m = round(float(stats.trim_mean(rows["error_m"], _TRIM)), 3)
    spread_m = stats.median_abs_deviation(rows["error_m"], scale="normal")
    return {"ap": name, "ranges": len(rows), "offset_m": offset_m, "spread_m": spread_m}


def calibrate_offsets(
    inputs: Input | Sequence[Input],
    site: PathLike | Site,
    out: PathLike | None = None,
    *,
    distance_m: float | None = None,
    ap: str | None = None,
    height_m: float | None = None,
) -> tuple[Site, pd.DataFrame]:
    """The site with `offset_m` for each AP that was ranged, and a table of those offsets.

    Each input ranges one AP from `distance_m`. Without a distance, the inputs' marked points give it.
    """
    refuse_to_overwrite(out, site, *as_list(inputs))
    site = load_site(site)
    if ap is not None and ap not in site.ap_ids:
        raise InputError(f"site '{site.name}' has no AP '{ap}': {suggestion(ap, site.ap_ids)}")
    if distance_m is not None and not 0 <= distance_m <= 1000:
        raise InputError(f"the distance must be from 0 to 1,000 m, not {distance_m}")
    errors = pd.concat(
        [_errors(load_recording(each), site, distance_m, ap, height_m) for each in as_list(inputs)]
    )
    groups = {site.ap_ids[index]: rows for index, rows in errors.groupby("ap")}
    few = [name for name, rows in groups.items() if len(rows) < MIN_RANGES]
    if len(few) == len(groups):
        raise InputError(f"no AP has the {MIN_RANGES} ranges at a known distance that an offset needs")
    if few:
        log.warning("%s: under %d ranges, so no offset", listing(few), MIN_RANGES)
    table = pd.DataFrame([_offset(name, rows) for name, rows in groups.items() if name not in few])
    offsets_m = dict(zip(table["ap"], table["offset_m"].tolist(), strict=True))
    aps = [
        each.model_dump() | {"offset_m": offsets_m.get(each.id, each.offset_m)} for each in site.access_points
    ]
    site = validate(Site, dict(site) | {"access_points": aps}, "the offsets")
    if out is not None:
        site.save(out)
    return site, table
