"""An anchor's model of its surroundings: planes that reflect, and boxes that stand in the way."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from twin.aids import AID_COLUMNS, BOX_COLUMNS
from twin.errors import InputError, listing
from twin.io.files import PathLike
from twin.io.tables import read_table, tidy_name
from twin.materials import materials

# A box is a row of BOX_COLUMNS. Its width lies along its axis and its depth along its normal.
CENTRE, NORMAL, AXIS = slice(0, 3), slice(3, 6), slice(6, 9)
WIDTH, HEIGHT, DEPTH, AREA = 9, 10, 11, 12
UP = np.array([0.0, 0.0, 1.0])


class SceneModel(NamedTuple):
    planes: np.ndarray  # boxes of no depth that face the anchor; the area is what it sees of each
    materials: tuple[str, ...]  # of each plane
    occluders: np.ndarray
    quality: float = 1.0  # of the images, from 0 to 1


def box(
    centre_m: ArrayLike, normal: ArrayLike, axis: ArrayLike, size_m: ArrayLike, area_m2: float = 0.0
) -> np.ndarray:
    """`size_m` is the width, the height and the depth."""
    return np.concatenate([centre_m, normal, axis, size_m, [area_m2]])


def boxes(rows: Iterable[np.ndarray]) -> np.ndarray:
    return np.array(list(rows), float).reshape(-1, len(BOX_COLUMNS))


def upright_box(
    start_m: np.ndarray, end_m: np.ndarray, bottom_m: float, top_m: float, depth_m: float
) -> np.ndarray:
    """Along a line on the plan. It faces left."""
    width_m = np.hypot(*(end_m - start_m))
    x, y = (end_m - start_m) / width_m
    centre_m = [*(start_m + end_m) / 2, (bottom_m + top_m) / 2]
    return box(centre_m, [-y, x, 0], [x, y, 0], [width_m, top_m - bottom_m, depth_m])


def scene_table(scenes: Iterable[tuple[float, str, SceneModel]]) -> pd.DataFrame:
    """From (time_s, anchor, scene)."""
    rows = [
        (time_s, anchor, scene.quality, kind, material, *row)
        for time_s, anchor, scene in scenes
        for kind, names, parts in (
            ("plane", scene.materials, scene.planes),
            ("occluder", [""] * len(scene.occluders), scene.occluders),
        )
        for material, row in zip(names, parts.tolist(), strict=True)
    ]
    return pd.DataFrame(rows, columns=AID_COLUMNS["scenes"]).sort_values(
        "time_s", kind="stable", ignore_index=True
    )


def read_scenes(path: PathLike) -> pd.DataFrame:
    """A table as `scene_table` gives it, from CSV or Parquet."""
    table, words = read_table(path, AID_COLUMNS["scenes"]), ("anchor", "kind", "material")
    table.require(*AID_COLUMNS["scenes"])
    scenes = pd.DataFrame(
        {
            name: table.text(name) if name in words else table.numbers(name, complete=True)
            for name in AID_COLUMNS["scenes"]
        }
    )
    scenes["kind"], scenes["material"] = scenes["kind"].str.lower(), scenes["material"].map(tidy_name)
    _check(scenes, str(path))
    return scenes


def _check(scenes: pd.DataFrame, source: str) -> None:
    numbers = scenes[["time_s", "quality", *BOX_COLUMNS]].apply(pd.to_numeric, errors="coerce")
    rows, plane = numbers[list(BOX_COLUMNS)].to_numpy(float), scenes["kind"] == "plane"
    lengths = np.array([np.linalg.norm(rows[:, part], axis=1) for part in (NORMAL, AXIS)])
    for bad, cause in (
        (~(abs(numbers) < 1e10).all(axis=1), "a number is missing or too large"),
        (~plane & (scenes["kind"] != "occluder"), "kind is neither plane nor occluder"),
        (
            plane & ~scenes["material"].isin(list(materials())),
            f"material is none of {listing(materials(), 24)}",
        ),
        (~numbers["quality"].between(0, 1), "quality is not from 0 to 1"),
        ((abs(lengths - 1) > 0.02).any(axis=0), "the normal or the axis is not a unit vector"),
        ((rows[:, WIDTH:] < 0).any(axis=1), "a size is negative"),
    ):
        if bad.any():
            raise InputError(f"{source}, {scenes.index.name or 'row'} {scenes.index[bad.argmax()]}: {cause}")


def scenes_of(table: pd.DataFrame) -> list[tuple[float, str, SceneModel]]:
    """In time order."""
    _check(table, "the scenes")
    rows, quality = table[list(BOX_COLUMNS)].to_numpy(float), table["quality"].to_numpy(float)
    names, is_plane = table["material"].to_numpy(object), (table["kind"] == "plane").to_numpy()
    scenes = []
    for (time_s, anchor), index in sorted(table.groupby(["time_s", "anchor"]).indices.items()):
        plane, occluder = index[is_plane[index]], index[~is_plane[index]]
        scenes.append(
            (time_s, anchor, SceneModel(rows[plane], tuple(names[plane]), rows[occluder], quality[index[0]]))
        )
    return scenes
