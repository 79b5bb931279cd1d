"""Choosing among candidate devices: greedy growth, exchanges, and shaking out of local optima."""

from collections.abc import Sequence

import numpy as np

from scenarios.planning import bound
from twin.progress import steps

_CRITICAL = 2  # devices whose loss is tried in each cell while candidates are compared
_SHAKE_WORK = 6e8  # candidates times cells, in all
_MOST_SHAKES = 60


class Search:
    """Candidates are sorted by kind, and `kinds` holds each kind's slice of them."""

    def __init__(
        self,
        factors: np.ndarray,
        positions_m: np.ndarray,
        kinds: dict[str, slice],
        fixed: np.ndarray,
        weight: np.ndarray,
        redundant: bool = False,
    ) -> None:
        self.kinds, self.chosen = kinds, list[int]()
        self._factors, self._positions_m, self._fixed = factors, positions_m, fixed
        self._weight, self._redundant = weight, redundant
        self._radius_m = bound.LOST_M

    def kind_of(self, candidate: int) -> str:
        return next(kind for kind, part in self.kinds.items() if part.start <= candidate < part.stop)

    def _layout(self, chosen: Sequence[int]) -> np.ndarray:
        return np.concatenate([self._fixed, self._factors[list(chosen)]])

    def _squared_m2(self, chosen: Sequence[int]) -> np.ndarray:
        factors = self._layout(chosen)
        if self._redundant and len(factors):
            return bound.without_each_m2(factors).max(axis=0)
        return bound.squared_error_m2(bound.total_of(factors))

    def _cost(self, chosen: Sequence[int]) -> float:
        return bound.cost(self._squared_m2(chosen), self._weight, self._radius_m)

    def _refocus(self) -> None:
        """The cost counts fixes beyond the present P90, so to lower it is to lower the P90."""
        self._radius_m = bound.p90_m(self._squared_m2(self.chosen), self._weight)

    def _best(self, others: Sequence[int], kind: str) -> tuple[int, float]:
        """The best candidate to join `others`, on a mount that none of them uses, and the cost with it."""
        factors, part = self._layout(others), self.kinds[kind]
        total = bound.total_of(factors)
        bases, least_m2 = total[None], np.zeros(total.shape[1])
        if self._redundant and len(factors) > 3:  # fewer give no fix once one is lost, wherever they are
            critical = np.argsort(-bound.without_each_m2(factors), axis=0)[:_CRITICAL]
            bases = total - bound.products(np.take_along_axis(factors, critical[:, None], axis=0))
            least_m2 = bound.squared_error_m2(total)
        costs = np.empty(part.stop - part.start)
        bound.costs_with(
            np.ascontiguousarray(bases), least_m2, self._factors[part], self._weight, self._radius_m, costs
        )
        for other in others:
            if self.kind_of(other) == kind:
                costs[(self._positions_m[part] == self._positions_m[other]).all(axis=1)] = np.inf
        return part.start + int(costs.argmin()), float(costs.min())

    def add(self, prices: dict[str, float]) -> bool:
        """One more device, of the kind that gains most for its price. False if no mount is left."""
        self._refocus()
        before, offers = self._cost(self.chosen), {kind: self._best(self.chosen, kind) for kind in prices}
        kind = max(prices, key=lambda kind: (before - offers[kind][1]) / prices[kind])
        if np.isfinite(offers[kind][1]):
            self.chosen.append(offers[kind][0])
        return bool(np.isfinite(offers[kind][1]))

    def drop(self) -> None:
        """Take away the device that is missed least."""
        self.chosen = min(
            (self.chosen[:i] + self.chosen[i + 1 :] for i in range(len(self.chosen))), key=self._cost
        )

    def _exchange(self, chosen: list[int], places: Sequence[int]) -> bool:
        before = list(chosen)
        for place in places:
            chosen[place] = self._best(chosen[:place] + chosen[place + 1 :], self.kind_of(chosen[place]))[0]
        return chosen != before

    def polish(self, sweeps: int) -> None:
        """Move each device in turn to its best place, given the others."""
        for _ in range(sweeps):
            self._refocus()
            if not self._exchange(self.chosen, range(len(self.chosen))):
                break

    def shake(self, rng: np.random.Generator) -> None:
        """Throw one device elsewhere, let its old and new neighbours settle, and keep the result if it is better."""
        self.polish(4)
        count = len(self.chosen)
        shakes = min(int(_SHAKE_WORK / (16 * self._factors[:, 0].size)), _MOST_SHAKES) if count > 1 else 0
        for _ in steps(range(shakes), "Improving the layout"):
            trial, place = list(self.chosen), int(rng.integers(count))
            part = self.kinds[self.kind_of(trial[place])]
            ends_m = self._positions_m[[trial[place], thrown := int(rng.integers(part.start, part.stop))]]
            trial[place] = thrown
            apart_m = np.linalg.norm(self._positions_m[trial][:, None] - ends_m, axis=2).min(axis=1)
            near = [each for each in np.argsort(apart_m)[:8].tolist() if each != place]
            for _ in range(2):
                self._exchange(trial, [*near, place])
            if self._cost(trial) < self._cost(self.chosen):
                self.chosen = trial
                self._refocus()
        self.polish(2)
