"""The grid of places that the tracker reasons over."""

import numpy as np
import shapely

from twin import plan
from twin.jit import kernel
from twin.paths.tracer import Limits, Tracer
from twin.radio import Radio
from twin.site import Floor, Site

STRIP = 8  # columns come in multiples of this, for the vectorised likelihood
_MOST_AP_CELLS = 1_500_000
_MOST_CELLS = 400_000
_WALL_LEAK = 1e-3  # plans are wrong sometimes
_UNWALKABLE = 0.02
_MOST_LOSS_DB = 30.0


def _axes(site: Site) -> np.ndarray:
    """Rows are the grid's axes. They follow the site, so that turning the site turns the track exactly."""
    walls = site.floor.walls if site.floor else ()
    steps = [np.diff(wall.points, axis=0) for wall in walls] or [site.points_m() - site.points_m()[0]]
    steps_m = np.vstack([*steps, [1e-6, 0]])
    lengths_m = np.hypot(*steps_m.T)
    x, y = steps_m[np.argmax(lengths_m > lengths_m.max() * (1 - 1e-6))] / lengths_m.max()
    return np.array([[x, y], [-y, x]])


class Places:
    """Local coordinates are metres from the first cell's centre, along the grid's axes."""

    def __init__(self, site: Site, z_m: float, cell_m: float) -> None:
        self.axes = _axes(site)
        turned_m = site.points_m() @ self.axes.T
        enclosed = site.floor is not None and site.floor.footprint() is not None
        margin_m = 0.5 if enclosed else np.clip(0.3 * np.ptp(turned_m, axis=0).max(), 12, 30)
        size_m = np.ptp(turned_m, axis=0) + 2 * margin_m
        most_cells = min(_MOST_CELLS, _MOST_AP_CELLS / max(len(site.access_points), 1))
        self.cell_m = max(cell_m, float(np.sqrt(size_m.prod() / most_cells)))
        columns, rows = np.ceil(size_m / self.cell_m + 0.0123).astype(int)
        self.shape = (rows, -(-columns // STRIP) * STRIP)
        self._origin_m = turned_m.min(axis=0) - margin_m + 0.0123  # off the round numbers where walls lie
        self.centres_m = np.dstack(np.meshgrid(np.arange(self.shape[1]), np.arange(rows))) * self.cell_m
        self.ap_m = np.column_stack(
            [self.to_local(site.ap_positions_m[:, :2]), site.ap_positions_m[:, 2] - z_m]
        )
        dx, dy = (
            self.centres_m[..., i].astype(np.float32) - self.ap_m[:, i, None, None].astype(np.float32)
            for i in (0, 1)
        )
        self.distance_m = np.sqrt(dx**2 + dy**2 + (self.ap_m[:, 2, None, None] ** 2).astype(np.float32))
        self.loss_db = np.zeros_like(self.distance_m)
        self.walkable = np.ones(self.shape)
        self.outside_m = np.zeros(self.shape)  # beyond the APs, where no walls say what is indoors
        if not enclosed:
            hull = shapely.convex_hull(shapely.multipoints(self.to_local(site.points_m())))
            self.outside_m = shapely.distance(hull, shapely.points(self.centres_m))
        self.passable = np.ones(
            (2, *self.shape), np.float32
        )  # from each cell to the next column, and next row
        if site.floor is not None:
            self._read_plan(site, site.floor, z_m, enclosed)

    def to_local(self, xy_m: np.ndarray) -> np.ndarray:
        return xy_m @ self.axes.T - self._origin_m

    def to_site(self, local_m: np.ndarray) -> np.ndarray:
        return (local_m + self._origin_m) @ self.axes

    def ranges_from(self, ap: np.ndarray, local_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's distance from its AP, and that distance's gradient [row, 2]."""
        ap_m = self.ap_m[ap]
        away_m = local_m - ap_m[:, :2]
        distance_m = np.sqrt(away_m[:, 0] ** 2 + away_m[:, 1] ** 2 + ap_m[:, 2] ** 2 + 1e-12)
        return distance_m, away_m / distance_m[:, None]

    def _read_plan(self, site: Site, floor: Floor, z_m: float, enclosed: bool) -> None:
        xy_m = self.to_site(self.centres_m)
        tracer = Tracer(floor, Radio(), Limits(depth=0))
        receivers_m = np.column_stack([xy_m.reshape(-1, 2), np.full(xy_m.size // 2, z_m)])
        for index, ap in enumerate(site.access_points):
            gain = tracer.trace(ap.position, receivers_m).gain.reshape(self.shape)
            self.loss_db[index] = -20 * np.log10(np.maximum(gain, 10 ** (-_MOST_LOSS_DB / 20)))
        # A terminal can be held over a desk, so low furniture does not count.
        tall = tuple(each for each in floor.obstacles if each.height_m > z_m - floor.elevation_m)
        solid = plan.solid(floor.model_copy(update={"obstacles": tall}))
        shapely.prepare(solid)
        blocked = shapely.intersects_xy(solid, *np.moveaxis(xy_m, -1, 0))
        if enclosed:
            blocked |= ~shapely.intersects_xy(plan.indoors(site), *np.moveaxis(xy_m, -1, 0))
        self.walkable[blocked] = _UNWALKABLE
        for axis in (0, 1):
            steps = shapely.linestrings(np.stack([xy_m, xy_m + self.axes[axis] * self.cell_m], axis=-2))
            self.passable[axis][shapely.intersects(solid, steps)] = _WALL_LEAK

    def sample(self, layers: np.ndarray, ap: np.ndarray, local_m: np.ndarray) -> np.ndarray:
        """[layer, row] from [layer, AP, y, x], between cells bilinearly."""
        return _bilinear(layers, ap, local_m / self.cell_m)


@kernel
def _bilinear(layers: np.ndarray, ap: np.ndarray, cells: np.ndarray) -> np.ndarray:
    values = np.empty((len(layers), len(ap)))
    for row in range(len(ap)):
        x = min(max(cells[row, 0], 0.0), layers.shape[3] - 1.001)
        y = min(max(cells[row, 1], 0.0), layers.shape[2] - 1.001)
        a, i, j = ap[row], int(x), int(y)
        x, y = x - i, y - j
        for k in range(len(layers)):
            below = layers[k, a, j, i] * (1 - x) + layers[k, a, j, i + 1] * x
            values[k, row] = (
                below * (1 - y) + (layers[k, a, j + 1, i] * (1 - x) + layers[k, a, j + 1, i + 1] * x) * y
            )
    return values
