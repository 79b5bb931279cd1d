"""`ls`, `huber` and `wls`: a search on a grid, then Gauss-Newton (the first paper's Table 1)."""

import math
from collections.abc import Sequence

import numpy as np

from estimators.contract import DEFAULT_HEIGHT_M
from estimators.ftm.snapshot import SnapshotEstimator
from twin import plan
from twin.jit import fast_kernel, inlined
from twin.recording import Recording
from twin.site import Site

L2, HUBER, REWEIGHTED = 0, 1, 2
SCALE_M = 1.5
GRID_STEP_M = 0.75


@inlined
def _loss(size_m: float, loss: int) -> float:
    """What each rule minimises, for a residual's size. For REWEIGHTED the search uses Huber's."""
    capped_m = size_m if loss == L2 else min(size_m, SCALE_M)
    return capped_m * (size_m - 0.5 * capped_m)


@inlined
def _weight(size_m: float, loss: int) -> float:
    if loss == REWEIGHTED:
        return 1 / (1 + size_m / SCALE_M) ** 2
    return 1.0 if loss == L2 or size_m <= SCALE_M else SCALE_M / size_m


@inlined
def _cost(links: np.ndarray, count: int, x: float, y: float, slack_m: float, loss: int) -> float:
    """The cost at (x, y), or with `slack_m` a lower bound on it within that distance."""
    total = 0.0
    for i in range(count):
        distance_m = math.sqrt((x - links[0, i]) ** 2 + (y - links[1, i]) ** 2 + links[2, i])
        total += _loss(max(abs(links[3, i] - distance_m) - slack_m, 0.0), loss)
    return total


@inlined
def _search_grid(
    links: np.ndarray, count: int, box_m: np.ndarray, loss: int, stack: np.ndarray
) -> tuple[float, float]:
    """The best cell of the grid, by branch and bound on a quadtree, so that cost barely grows with area."""
    columns, rows = int((box_m[2] - box_m[0]) / GRID_STEP_M) + 1, int((box_m[3] - box_m[1]) / GRID_STEP_M) + 1
    side = 1
    while side < max(columns, rows):
        side *= 2
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = 0, 0, side, 0.0
    top, best, best_x, best_y = 1, np.inf, box_m[0], box_m[1]
    while top:
        top -= 1
        column, row, half, base = stack[top, 0], stack[top, 1], stack[top, 2] / 2, top
        if stack[top, 3] >= best or half < 1:
            continue
        for quarter in range(4):
            left, bottom = column + half * (quarter & 1), row + half * (quarter >> 1)
            if left >= columns or bottom >= rows:
                continue
            x, y = (
                box_m[0] + (left + (half - 1) / 2) * GRID_STEP_M,
                box_m[1] + (bottom + (half - 1) / 2) * GRID_STEP_M,
            )
            bound = _cost(links, count, x, y, (half - 1) * GRID_STEP_M * math.sqrt(0.5), loss)
            if bound < best and half == 1:
                best, best_x, best_y = bound, x, y
            elif bound < best:
                place = top  # the most promising quarter ends on top
                while place > base and stack[place - 1, 3] < bound:
                    for field in range(4):
                        stack[place, field] = stack[place - 1, field]
                    place -= 1
                stack[place, 0], stack[place, 1], stack[place, 2], stack[place, 3] = left, bottom, half, bound
                top += 1
    return best_x, best_y


@fast_kernel
def multilaterate(
    range_m: np.ndarray, ap_positions_m: np.ndarray, z_m: float, box_m: np.ndarray, loss: int
) -> tuple[np.ndarray, np.ndarray]:
    """Positions inside the box (x0, y0, x1, y1), and covariances, from ranges [epoch, AP]."""
    xy_m, covariance_m2 = np.empty((len(range_m), 2)), np.empty((len(range_m), 2, 2))
    links, stack = np.empty((4, len(ap_positions_m))), np.empty((128, 4))
    for epoch in range(len(range_m)):
        count = 0
        for ap in range(len(ap_positions_m)):
            if not np.isnan(range_m[epoch, ap]):
                links[0, count], links[1, count] = ap_positions_m[ap, 0], ap_positions_m[ap, 1]
                links[2, count], links[3, count] = (
                    (ap_positions_m[ap, 2] - z_m) ** 2 + 1e-18,
                    range_m[epoch, ap],
                )
                count += 1
        x, y = _search_grid(links, count, box_m, loss, stack)
        xx = xy = yy = squares = 0.0
        for _ in range(200):
            xx = yy = 1e-6  # keeps the system solvable when the APs lie in a line
            xy = gx = gy = squares = bend_xx = bend_xy = bend_yy = 0.0
            for i in range(count):
                dx, dy = x - links[0, i], y - links[1, i]
                distance_m = math.sqrt(dx * dx + dy * dy + links[2, i])
                ux, uy, residual_m = dx / distance_m, dy / distance_m, links[3, i] - distance_m
                weight = _weight(abs(residual_m), loss)
                xx, xy, yy = xx + weight * ux * ux, xy + weight * ux * uy, yy + weight * uy * uy
                gx, gy = gx + weight * ux * residual_m, gy + weight * uy * residual_m
                squares += weight * residual_m**2
                # The exact second derivative: the loss's own, and the circle's.
                across = -weight * residual_m / distance_m
                along = (weight if loss == L2 or abs(residual_m) <= SCALE_M else 0.0) - across
                bend_xx, bend_xy = bend_xx + along * ux * ux + across, bend_xy + along * ux * uy
                bend_yy += along * uy * uy + across
            # Reweighting crawls when many residuals are large, so take Newton's step where it is safe.
            if loss == REWEIGHTED or bend_xx <= 0 or bend_xx * bend_yy - bend_xy**2 < 1e-6:
                bend_xx, bend_xy, bend_yy = xx, xy, yy
            step_x = (bend_yy * gx - bend_xy * gy) / (bend_xx * bend_yy - bend_xy**2)
            step_y = (bend_xx * gy - bend_xy * gx) / (bend_xx * bend_yy - bend_xy**2)
            # Shorten a step that does not help.
            shrink = min(1.0, 2 * GRID_STEP_M / (abs(step_x) + abs(step_y) + 1e-30))
            before = _cost(links, count, x, y, 0.0, loss) if loss != REWEIGHTED else np.inf
            next_x, next_y = x, y
            for _ in range(8):
                next_x = min(max(x + shrink * step_x, box_m[0]), box_m[2])
                next_y = min(max(y + shrink * step_y, box_m[1]), box_m[3])
                if _cost(links, count, next_x, next_y, 0.0, loss) <= before:
                    break
                shrink /= 3
            moved_m, x, y = abs(next_x - x) + abs(next_y - y), next_x, next_y
            if moved_m < 1e-5:
                break
        scale = max(squares / max(count - 2, 1), 0.01) / (xx * yy - xy * xy)
        xy_m[epoch, 0], xy_m[epoch, 1] = x, y
        covariance_m2[epoch, 0, 0], covariance_m2[epoch, 1, 1] = yy * scale, xx * scale
        covariance_m2[epoch, 0, 1] = covariance_m2[epoch, 1, 0] = -xy * scale
    return xy_m, covariance_m2


class Multilateration(SnapshotEstimator):
    """With a survey, the median range error in it is taken off every range, as the common offset."""

    loss: int

    def __init__(self, site: Site, height_m: float = DEFAULT_HEIGHT_M, seed: int = 0) -> None:
        super().__init__(site, height_m, seed)
        self.box_m = np.array(plan.extent(site).bounds)
        self.common_offset_m = 0.0
        self.reset()

    def fit(self, survey: Sequence[Recording]) -> None:
        errors_m = []
        for scans, xy_m in map(self.surveyed_scans, survey):
            position_m = np.column_stack([xy_m, np.full(len(xy_m), self.z_m)])
            errors_m.append(
                scans.range_m - np.linalg.norm(position_m - self.ap_positions_m[scans.ap], axis=1)
            )
        self.common_offset_m = float(np.nanmedian(np.concatenate(errors_m)))

    def solve(self, range_m: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return multilaterate(
            range_m - self.common_offset_m, self.ap_positions_m, self.z_m, self.box_m, self.loss
        )


class LeastSquares(Multilateration):
    loss = L2


class Huber(Multilateration):
    loss = HUBER


class Reweighted(Multilateration):
    loss = REWEIGHTED
