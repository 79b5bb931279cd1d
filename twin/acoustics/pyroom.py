"""pyroomacoustics as the source of image sources, for one closed room without furniture."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from twin.acoustics.medium import Sound
from twin.acoustics.rooms import Room
from twin.errors import InputError
from twin.paths.tracer import Paths
from twin.site import Floor

_MOST_CANDIDATES = 3e6  # it tries every sequence of walls
_NUDGE_M = 2e-3


def _images(
    outline: shapely.Polygon, height_m: float, order: int, source_m: np.ndarray, receivers_m: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Positions [image, 3], orders, and which are seen [receiver, image]."""
    import pyroomacoustics

    # Near the origin, because it computes in single precision.
    low_m = np.r_[outline.bounds[:2], 0.0]
    corners_m = shapely.get_coordinates(outline.exterior)[:-1] - low_m[:2]
    if outline.area > (1 - 1e-9) * outline.envelope.area:
        room = pyroomacoustics.ShoeBox([*corners_m.max(axis=0), height_m], max_order=order)
    elif (len(corners_m) + 1.0) ** order > _MOST_CANDIDATES:
        raise InputError(
            f"pyroomacoustics would take too long at order {order} in a room of {len(corners_m)} walls: "
            "lower the order, or use the indoortwin engine"
        )
    else:
        room = pyroomacoustics.Room.from_corners(corners_m.T, max_order=order)
        room.extrude(height_m)
    room.add_source(source_m - low_m)
    room.add_microphone_array((receivers_m - low_m).T)
    room.image_source_model()
    source = room.sources[0]
    return source.images.T + low_m, source.orders.astype(np.int64), np.asarray(room.visibility[0], bool)


def image_paths(
    floor: Floor, room: Room | None, medium: Sound, order: int, source_m: np.ndarray, receivers_m: np.ndarray
) -> Paths:
    """Receivers outside the source's room get no paths. All its walls reflect as their mean does."""
    outline = shapely.orient_polygons(room.outline.simplify(1e-6)) if room else shapely.Polygon()
    if room is None or outline.interiors or not shapely.contains_xy(outline, *source_m[:2]):
        raise InputError(
            f"the pyroomacoustics engine needs a closed room without pillars round {source_m.round(2).tolist()}"
        )
    source_m, receivers_m = (each - [0, 0, floor.elevation_m] for each in (source_m, receivers_m))
    source_m[2] = np.clip(source_m[2], 1e-4, floor.height_m - 1e-4)
    inside = shapely.contains_xy(outline, *receivers_m[:, :2].T)
    listeners_m = np.where(inside[:, None], receivers_m, source_m + np.array([1e-3, 0, 0]))
    images_m, orders, seen = _images(outline, floor.height_m, order, source_m, listeners_m)
    # It does not say which walls made an image. How the image follows a nudged source tells how it is turned.
    nudge_m = np.array([_NUDGE_M, 0, 0]) * (
        1 if shapely.contains_xy(outline, source_m[0] + _NUDGE_M, source_m[1]) else -1
    )
    nudged_m = _images(outline, floor.height_m, order, source_m + nudge_m, listeners_m)[0]
    moved_m = (nudged_m[KDTree(nudged_m).query(images_m)[1]] - images_m) / nudge_m[0]
    turn = np.exp(1j * np.arctan2(moved_m[:, 1], moved_m[:, 0]))

    receiver, image = np.nonzero(seen & inside[:, None])
    towards_m = images_m[image] - receivers_m[receiver]
    length_m = np.linalg.norm(towards_m, axis=1)
    arrival = towards_m / np.maximum(length_m, 1e-9)[:, None]
    storey = np.floor(images_m[image, 2] / floor.height_m).astype(np.int64)
    walls = orders[image] - abs(storey)
    leaving = -(arrival[:, 0] + 1j * arrival[:, 1]) / turn[image]
    gain = _wall_gain(floor, room, medium) ** walls[:, None] * medium.across_storeys(floor, storey)
    return Paths(
        offsets=np.searchsorted(receiver, np.arange(len(receivers_m) + 1)),
        length_m=length_m,
        gain=gain,
        departure=np.column_stack(
            [leaving.real, leaving.imag * (-1.0) ** walls, -arrival[:, 2] * (-1.0) ** storey]
        ),
        arrival=arrival,
        reflections=orders[image],
        transmissions=np.zeros_like(image),
        diffracted=np.zeros(len(image), bool),
        route=np.where(walls > 0, image + 1, 0),
        bounces=np.where(storey % 2, storey, -storey),
    )


def _wall_gain(floor: Floor, room: Room, medium: Sound) -> np.ndarray:
    areas_m2 = dict(room.areas_m2)
    for material in (floor.floor_material, floor.ceiling_material):
        areas_m2[material] -= room.outline.area
    energy = [medium.reflected(material) ** 2 for material in areas_m2]
    return np.sqrt(np.average(energy, axis=0, weights=np.maximum([*areas_m2.values()], 1e-9)))
