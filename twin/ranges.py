"""The range table: a row for each ranging attempt."""

import logging
import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twin.errors import InputError, listing
from twin.site import Site

log = logging.getLogger(__name__)
_LEAST_REVISIT_S = 0.0005


def range_table(
    time_s: ArrayLike = (),
    ap: ArrayLike = (),
    range_m: ArrayLike = (),
    rssi_dbm: ArrayLike = np.nan,
    std_m: ArrayLike = np.nan,
    status: ArrayLike = "",
) -> pd.DataFrame:
    """In time order, with repeated rows dropped. A failed attempt has no range, and a status that says why."""
    numbers = {"time_s": time_s, "range_m": range_m, "rssi_dbm": rssi_dbm, "std_m": std_m}
    rows = np.shape(time_s)
    table = pd.DataFrame(
        {name: np.broadcast_to(np.asarray(cells, float), rows) for name, cells in numbers.items()}
    )
    table.insert(1, "ap", pd.Series(np.broadcast_to(np.asarray(ap, object), rows), dtype=str))
    table["status"] = pd.Series(np.broadcast_to(np.asarray(status, object), rows), dtype=str)
    table["status"] = table["status"].mask(
        table["status"] == "", np.where(table["range_m"].isna(), "failed", "ok")
    )
    table = table.sort_values("time_s", kind="stable")
    return table.drop_duplicates(["time_s", "ap", "range_m"], ignore_index=True)


def _exact(name: str) -> str:
    name = name.strip().lower()
    return re.sub(r"[:.-]", "", name) if re.fullmatch(r"([0-9a-f]{2}[:.-]?){6}", name) else name


def _loose(name: str) -> str:
    """'AP 01', 'ap1', '1' and a spreadsheet's '1.0' are the same."""
    number = re.fullmatch(r"(?:ap)?[\s_-]*0*(\d+)(?:\.0)?", _exact(name))
    return number[1] if number else _exact(name)


def ap_indices(names: pd.Series, site: Site) -> np.ndarray:
    """Each name's place among the site's APs, by id, MAC or SSID; −1 if it names none, or several."""
    lookups = []
    for key, fields in ((_exact, ["id"]), (_exact, ["mac", "ssid"]), (_loose, ["id"])):
        pairs = {
            (key(getattr(ap, field)), index)
            for index, ap in enumerate(site.access_points)
            for field in fields
            if getattr(ap, field)
        }
        uses = Counter(name for name, _ in pairs)
        lookups.append((key, {name: index for name, index in pairs if uses[name] == 1}))
    codes, distinct = pd.factorize(names)
    found = [
        next((known[key(name)] for key, known in lookups if key(name) in known), -1) for name in distinct
    ]
    return np.array(found, np.int64)[codes]


def renamed(ranges: pd.DataFrame, ssids: Mapping[str, str], site: Site) -> pd.DataFrame:
    """With each MAC that the site does not know replaced by its SSID."""
    by_ssid = ranges["ap"].map(ssids).fillna(ranges["ap"])
    return ranges.assign(ap=ranges["ap"].where(ap_indices(ranges["ap"], site) >= 0, by_ssid))


def check_ranges(ranges: pd.DataFrame, site: Site, source: str) -> None:
    """Refuse ranges that cannot belong to this site, and say how many rows will be skipped."""
    known = ap_indices(ranges["ap"], site) >= 0
    strangers = listing(ranges["ap"][~known].unique())
    if not known.any():
        raise InputError(
            f"{source}: no AP that the site knows; it names {strangers}, and the site has {listing(site.ap_ids)}"
        )
    if not known.all():
        log.warning("%s: skipped %d rows from unknown APs (%s)", source, (~known).sum(), strangers)
    range_m = ranges["range_m"][known]
    if range_m.isna().any():
        log.info(
            "%s: skipped %d of %d attempts with no range (empty or NaN)",
            source,
            range_m.isna().sum(),
            len(range_m),
        )
    span_m = float(np.hypot(*np.ptp(site.points_m(), axis=0)))
    if range_m.notna().any() and range_m.median() > 5 * span_m + 100:
        raise InputError(
            f"{source}: the median range is {range_m.median():,.0f} m, but the site spans {span_m:,.0f} m; "
            "if the ranges are in mm or cm, name the column range_mm or range_cm"
        )
    _check_pace(ranges[known], source)


def _check_pace(ranges: pd.DataFrame, source: str) -> None:
    """Times in the wrong unit show in how often an AP comes round."""
    step_s = ranges.groupby("ap", sort=False)["time_s"].diff()
    revisit_s = step_s[step_s > 0].median()
    if revisit_s < _LEAST_REVISIT_S:
        raise InputError(
            f"{source}: each AP is ranged every {revisit_s:.2g} s, under the limit of {_LEAST_REVISIT_S} s; "
            "if the times are a spreadsheet's day numbers, save them as dates"
        )
    if revisit_s > 60:
        log.warning(
            "%s: each AP is ranged only every %.0f s, so no fix can lean on the last; "
            "if the times are in ms, name the column time_ms",
            source,
            revisit_s,
        )
