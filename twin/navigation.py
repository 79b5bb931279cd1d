"""Finding a way between two places, through doors and round furniture."""

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from twin import plan
from twin.errors import InputError
from twin.site import Site

CLEARANCE_M = 0.25
_TURN_M = 0.5


class Navigator:
    """Shortest paths over a triangulation of the walkable space, pulled taut and rounded at the turns."""

    def __init__(self, site: Site) -> None:
        self.space = plan.walkable(site, CLEARANCE_M)
        if self.space.is_empty:
            raise InputError(f"site '{site.name}' has no space to walk in")
        self._roomy = self.space.buffer(1e-6)
        self._tight = plan.walkable(site, CLEARANCE_M / 2)
        shapely.prepare([self._roomy, self._tight])
        spacing_m = max(1.0, self.space.length / 10_000)
        triangles = shapely.get_parts(
            shapely.constrained_delaunay_triangles(shapely.segmentize(self.space, spacing_m))
        )
        self._triangles, self._areas_m2 = shapely.STRtree(triangles), shapely.area(triangles)
        self._corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)
        midpoints = (self._corners[:, :3] + self._corners[:, 1:]).reshape(-1, 2) / 2
        self._nodes, sides = np.unique(midpoints, axis=0, return_inverse=True)
        self._sides = sides.reshape(-1, 3)
        a, b = self._sides.ravel(), np.roll(self._sides, 1, axis=1).ravel()
        lengths_m = np.hypot(*(self._nodes[a] - self._nodes[b]).T)
        self._graph = csr_array((lengths_m, (a, b)), shape=(len(self._nodes),) * 2)
        self._part = connected_components(self._graph, directed=False)[1][self._sides[:, 0]]

    def _triangle(self, point_m: np.ndarray) -> int:
        return int(self._triangles.nearest(shapely.Point(point_m)))

    def random_point(
        self,
        rng: np.random.Generator,
        reachable_from: np.ndarray | None = None,
        within: shapely.Geometry | None = None,
    ) -> np.ndarray | None:
        """Uniform over the space joined to `reachable_from`, or else over the largest joined space."""
        largest = np.bincount(self._part, self._areas_m2).argmax()
        weights = self._areas_m2 * (
            self._part == (largest if reachable_from is None else self._part[self._triangle(reachable_from)])
        )
        if within is not None:
            weights = weights * shapely.intersects(self._triangles.geometries, within)
        if not weights.any():
            return None
        chosen = self._corners[
            rng.choice(len(weights), 1 if within is None else 500, p=weights / weights.sum()), :3
        ]
        points_m = np.einsum("nk,nkd->nd", rng.dirichlet(np.ones(3), len(chosen)), chosen)
        if within is not None:
            points_m = points_m[shapely.intersects_xy(within, *points_m.T)]
        return points_m[0] if len(points_m) else None

    def is_clear(self, start_m: np.ndarray, end_m: np.ndarray) -> bool:
        return bool(self._roomy.covers(shapely.LineString([start_m, end_m])))

    def path(self, start_m: np.ndarray, end_m: np.ndarray) -> np.ndarray:
        """The corners of a walk, both ends included."""
        if self.is_clear(start_m, end_m):
            return np.array([start_m, end_m])
        first, last = self._triangle(start_m), self._triangle(end_m)
        if self._part[first] != self._part[last]:
            raise InputError(
                f"no way to walk from {np.round(start_m, 2).tolist()} to {np.round(end_m, 2).tolist()}"
            )
        _, previous, _ = dijkstra(
            self._graph, False, self._sides[last], return_predecessors=True, min_only=True
        )
        nodes = [self._sides[first, 0]]
        while previous[nodes[-1]] >= 0:
            nodes.append(previous[nodes[-1]])
        # An end that lies close to a wall first steps clear of it.
        on, off = (
            shapely.shortest_line(self._triangles.geometries[triangle], shapely.Point(point)).coords[0]
            for triangle, point in ((first, start_m), (last, end_m))
        )
        corners = self._pull_taut(np.array([start_m, on, *self._nodes[nodes], off, end_m]))
        for _ in range(2):
            corners = self._pull_taut(
                shapely.get_coordinates(shapely.LineString(corners[::-1]).segmentize(0.4))
            )
        return self._round_turns(self._round_turns(corners))

    def _pull_taut(self, corners: np.ndarray) -> np.ndarray:
        kept = [0]
        while kept[-1] < len(corners) - 1:
            ahead = corners[kept[-1] + 1 :]
            lines = shapely.linestrings(np.stack(np.broadcast_arrays(corners[kept[-1]], ahead), axis=1))
            kept.append(kept[-1] + 1 + np.flatnonzero(shapely.covers(self._roomy, lines)).max(initial=0))
        return corners[kept]

    def _round_turns(self, corners: np.ndarray) -> np.ndarray:
        rounded = [corners[0]]
        for before, corner, after in zip(corners, corners[1:], corners[2:], strict=False):
            cut = [
                corner + (end - corner) * min(0.3, _TURN_M / (np.hypot(*(end - corner)) + 1e-9))
                for end in (before, after)
            ]
            rounded += cut if self._tight.covers(shapely.LineString(cut)) else [corner]
        return np.array([*rounded, corners[-1]])
