"""A site from a table of AP positions."""

import numpy as np

from twin.errors import InputError
from twin.io.documents import validate
from twin.io.files import PathLike
from twin.io.tables import read_table
from twin.site import Site

_ID_COLUMNS = ("id", "ap", "name", "device")


def site_of_aps(ids: list[str], positions_m: np.ndarray, source: PathLike, **fields: list[str]) -> Site:
    access_points = [
        {"id": name, "position": position, **{key: cells[row] or None for key, cells in fields.items()}}
        for row, (name, position) in enumerate(zip(ids, positions_m.tolist(), strict=True))
    ]
    return validate(Site, {"access_points": access_points}, source)


def read_device_list(path: PathLike, default_z_m: float) -> Site:
    """Columns id, x_m, y_m and optionally z_m, mac and ssid. The unit may be left off, and so may the header."""
    table = read_table(path, [*_ID_COLUMNS, "x", "y", "z", "x_m", "y_m", "z_m"])
    if not (table.has("x") or table.has("x_m")):
        if len(table.cells.columns) not in (3, 4):
            raise InputError(f"{path}: a list of devices needs the columns id, x_m, y_m and optionally z_m")
        table = read_table(path, names=["id", "x", "y", "z"][: len(table.cells.columns)])
    axes = [axis if table.has(axis) else f"{axis}_m" for axis in "xyz"]
    z_m = (
        table.numbers(axes[2], complete=True)
        if table.has(axes[2])
        else np.full(len(table.cells), default_z_m)
    )
    positions_m = np.column_stack(
        [table.numbers(axes[0], complete=True), table.numbers(axes[1], complete=True), z_m]
    )
    ids = table.text(next((name for name in _ID_COLUMNS if table.has(name)), table.cells.columns[0]))
    fields = {name: table.text(name).tolist() for name in ("mac", "ssid") if table.has(name)}
    return site_of_aps(ids.tolist(), positions_m, path, **fields)
