"""A site from a table of device positions, and the reverse."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from twin import plan
from twin.errors import InputError
from twin.io.documents import validate
from twin.io.files import PathLike
from twin.io.tables import Table, read_table, tidy_name
from twin.site import AccessPoint, Anchor, Site

_ID_COLUMNS = ("id", "ap", "name", "device", "ap_id", "ap_name", "device_id", "device_name", "label")
_SYNONYMS = {
    "easting": "x", "northing": "y", "height": "z", "easting_m": "x_m", "northing_m": "y_m", "height_m": "z_m",
    "bssid": "mac", "mac_address": "mac",
}  # fmt: skip
_KINDS = dict.fromkeys(("", "ap", "access_point"), "access_points") | dict.fromkeys(
    ("anchor", "speaker"), "anchors"
)
_CLOSEST_M, _TALLEST_M = 0.1, 100.0  # beyond these, the numbers are in another unit
_AIM = ("aim_x_m", "aim_y_m", "aim_z_m")
_SWEEP = ("start_hz", "end_hz", "duration_s", "taper")


def site_of_aps(ids: list[str], positions_m: np.ndarray, source: PathLike) -> Site:
    access_points = [{"id": name, "position": at} for name, at in zip(ids, positions_m.tolist(), strict=True)]
    return validate(Site, {"access_points": access_points}, source)


def _read(path: PathLike) -> Table:
    table = read_table(path, [*_ID_COLUMNS, "x", "y", "z", "x_m", "y_m", "z_m", *_SYNONYMS])
    table = replace(
        table, cells=table.cells.rename(columns={a: b for a, b in _SYNONYMS.items() if not table.has(b)})
    )
    if (
        table.has("type")
        and not table.has("kind")
        and set(map(tidy_name, table.text("type"))) <= _KINDS.keys()
    ):
        table = replace(table, cells=table.cells.rename(columns={"type": "kind"}))
    if table.has("x") or table.has("x_m"):
        return table
    if table.has("lat") or table.has("latitude"):
        raise InputError(
            f"{path}: positions are needed as x_m and y_m on the plan, not as latitude and longitude"
        )
    if len(table.cells.columns) not in (3, 4):
        raise InputError(f"{path}: a list of devices needs the columns id, x_m, y_m and optionally z_m")
    return read_table(path, names=["id", "x", "y", "z"][: len(table.cells.columns)])


def _settings(table: Table) -> list[dict[str, Any]]:
    """For each row, the optional cells that are filled in."""
    columns: dict[str, Any] = {
        name: table.text(name).tolist() for name in ("kind", "mac", "ssid") if table.has(name)
    }
    columns |= {
        name: table.numbers(name).tolist()
        for name in ("offset_m", "offset_s", *_AIM, *_SWEEP)
        if table.has(name)
    }
    return [
        {name: cells[row] for name, cells in columns.items() if cells[row] != "" and pd.notna(cells[row])}
        for row in range(len(table.cells))
    ]


def _ids(table: Table) -> pd.Series:
    """From the column that is named so, else from the first, else numbered."""
    column = next((name for name in _ID_COLUMNS if table.has(name)), table.cells.columns[0])
    if column.partition("_")[0] in ("x", "y", "z"):
        return pd.Series([f"ap{n + 1}" for n in range(len(table.cells))], table.cells.index)
    ids = table.text(column)
    if (totals := ids.str.fullmatch("(grand )?total|sum|average", case=False)).any():
        raise InputError(f"{table.source}, {ids.index.name} {totals.idxmax()}: a row of totals is no device")
    return ids


def _positions_m(
    table: Table, default_z_m: float, scale: Callable[[tuple[float, float]], float]
) -> np.ndarray:
    x, y, z = (axis if table.has(axis) else f"{axis}_m" for axis in "xyz")
    plan_m = np.column_stack([table.numbers(axis, complete=True) for axis in (x, y)])
    factor = scale(tuple(np.ptp(plan_m, axis=0))) if table.has("x") else 1.0
    plan_m *= factor
    z_m = table.numbers(z) * (factor if z == "z" else 1) if table.has(z) else np.full(len(plan_m), np.nan)
    z_m[np.isnan(z_m)] = default_z_m
    if 0 < np.ptp(plan_m, axis=0).max() < _CLOSEST_M and (np.abs(plan_m) <= 180).all():
        raise InputError(
            f"{table.source}: all devices lie within {_CLOSEST_M} m: are these degrees, not metres?"
        )
    if z_m.min() > default_z_m + _TALLEST_M and z != "z_m" and factor == 1 and np.abs(plan_m).max() < 1e4:
        raise InputError(
            f"{table.source}: every device is over {_TALLEST_M:g} m up: name the columns' unit, as in x_cm or z_mm"
        )
    return np.column_stack([plan_m, z_m])


def read_device_list(
    path: PathLike, default_z_m: float, scale: Callable[[tuple[float, float]], float] = lambda _: 1.0
) -> Site:
    """Columns id, x_m, y_m and optionally the rest of `device_table`'s. The header may be left off.

    Where the unit is left off, `scale` gives metres for each unit from the list's width and depth.
    """
    table = _read(path)
    positions_m, ids = _positions_m(table, default_z_m, scale), _ids(table)
    devices: dict[str, list[dict[str, Any]]] = {"access_points": [], "anchors": []}
    for (line, name), position_m, cells in zip(
        ids.items(), positions_m.tolist(), _settings(table), strict=True
    ):
        kind = tidy_name(cells.pop("kind", ""))
        if kind not in _KINDS:
            raise InputError(f"{path}, {ids.index.name} {line}: kind '{kind}' is neither ap nor anchor")
        cells["aim"] = [cells.pop(axis) for axis in _AIM if axis in cells] or None
        cells["sweep"] = {key: cells.pop(key) for key in _SWEEP if key in cells}
        known = (Anchor if _KINDS[kind] == "anchors" else AccessPoint).model_fields
        settings = {key: value for key, value in cells.items() if key in known}
        devices[_KINDS[kind]].append({"id": name, "position": position_m, **settings})
    return validate(Site, devices, path)


def device_table(site: Site) -> pd.DataFrame:
    """A row for each device, with the floor and the room to find it in."""
    rows = []
    for device in site.devices:
        row: dict[str, Any] = {"id": device.id, "kind": "anchor" if isinstance(device, Anchor) else "ap"}
        row |= zip(("x_m", "y_m", "z_m"), device.position, strict=True)
        if floor := site.floor_of(device):
            level = site.model_copy(update={"floors": (floor,)})
            row |= {
                "floor": floor.name,
                "room": plan.region_names(level, np.array([device.position]))[0] or None,
            }
        if isinstance(device, Anchor):
            row |= {"offset_s": device.offset_s} | dict(zip(_AIM, device.aim or (), strict=False))
            row |= device.sweep.model_dump(include=set(_SWEEP))
        else:
            row |= device.model_dump(include={"mac", "ssid", "offset_m"})
        rows.append(row)
    return pd.DataFrame(rows).dropna(axis=1, how="all")
