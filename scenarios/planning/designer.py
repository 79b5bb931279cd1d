"""A search over one floor's mounts, and the sites that it stands for."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from scenarios.planning import bound
from scenarios.planning.error_map import ErrorMap
from scenarios.planning.places import Cells
from scenarios.planning.search import Search
from scenarios.planning.slots import with_slots
from twin.errors import InputError
from twin.progress import steps
from twin.seeds import stream
from twin.site import AccessPoint, Anchor, Device

MAX_PLANNED = 400
_AIMS_KEPT = 3
_CURVE_POINTS = 8
_FEWEST = 3
_DENSEST_M2 = 4.0  # for each device


class Designer:
    """Adds devices to those that the map has. The map always shows the layout last looked at."""

    def __init__(
        self,
        error_map: ErrorMap,
        cells: Cells,
        mounts_m: np.ndarray,
        prices: dict[str, float],
        redundant: bool,
        seed: int,
        taken_ids: Sequence[str] = (),
    ) -> None:
        self.map, self._cells, self._prices, self._redundant = error_map, cells, prices, redundant
        self._start, self._rng = error_map.site, stream(seed, "layout")
        self._used = {name.lower() for name in (*taken_ids, *(each.id for each in self._start.devices))}
        self._candidates: list[Device] = []
        self._curve: dict[tuple[int, int], float] = {}
        factors, kinds = list[np.ndarray](), {}
        for kind in prices:
            taken = {
                device.position
                for device in (self._start.access_points if kind == "ap" else self._start.anchors)
            }
            first, free = len(factors), [at for at in map(tuple, mounts_m.tolist()) if at not in taken]
            if not free:
                raise InputError(
                    "there is nowhere to mount a device: check the mounts and the keep-out zones"
                )
            for position_m in steps(free, "Tracing mounts"):
                for device, factor in self._options(kind, position_m):
                    self._candidates.append(device)
                    factors.append(factor)
            kinds[kind] = slice(first, len(factors))
        fixed = np.array([error_map.share(each, cells).factor for each in self._start.devices], np.float32)
        positions_m = np.array([each.position for each in self._candidates])
        self._search = Search(
            np.array(factors),
            positions_m,
            kinds,
            fixed.reshape(-1, bound.ROWS, len(cells)),
            cells.weight,
            redundant,
        )

    def _options(self, kind: str, position_m: tuple[float, ...]) -> list[tuple[Device, np.ndarray]]:
        """What could hang on one mount. An anchor is offered with the few aims that reach most of the floor."""
        if kind == "ap":
            ap = AccessPoint(id="new", position=position_m)
            return [(ap, self.map.radio.share(ap, self._cells).factor)]
        aimed = self.map.sound.aims(position_m, self._cells)[:_AIMS_KEPT]
        return [(anchor, share.factor) for anchor, share in aimed]

    def _new_devices(self) -> Iterator[Device]:
        """Numbered from west to east, after those that are there."""
        for kind, prefix in ((AccessPoint, "ap"), (Anchor, "a")):
            names = (name for n in itertools.count(1) if (name := f"{prefix}{n}") not in self._used)
            chosen = [
                each for index in self._search.chosen if isinstance(each := self._candidates[index], kind)
            ]
            for device, name in zip(sorted(chosen, key=lambda each: each.position), names, strict=False):
                yield device.model_copy(update={"id": name})

    def look(self) -> float:
        """Put the search's layout on the map and on the curve. Gives the P90 that is being planned for."""
        self.map.site = self._start
        self.map.set_devices([*self._start.devices, *self._new_devices()])
        site, kept = self.map.site, len(self._start.anchors)
        factor, _, heard = self.map.shares()
        if len(site.anchors) > kept:
            self.map.site = with_slots(site, kept, heard[len(site.access_points) :])
        cases_m2 = (
            bound.without_each_m2(factor)
            if self._redundant and len(factor)
            else [bound.squared_error_m2(bound.total_of(factor))]
        )
        p90_m = max(bound.p90_m(each, self.map.cells.weight) for each in cases_m2)
        self._curve[len(site.access_points), len(site.anchors)] = p90_m
        return p90_m

    def curve(self) -> pd.DataFrame:
        """aps, anchors, cost and predicted p90_m of each layout that was looked at. Installed devices are free."""
        table = pd.DataFrame(
            [(*counts, p90_m) for counts, p90_m in self._curve.items()], columns=["aps", "anchors", "p90_m"]
        )
        cost = (table["aps"] - len(self._start.access_points)) * self._prices.get("ap", 0)
        table.insert(
            2, "cost", cost + (table["anchors"] - len(self._start.anchors)) * self._prices.get("anchor", 0)
        )
        return table[table["aps"] + table["anchors"] >= _FEWEST].sort_values("cost", ignore_index=True)

    def place(self, wanted: dict[str, int]) -> None:
        """Add so many of each kind. The curve goes on to half as many again."""
        total, search = sum(wanted.values()), self._search
        order = [
            kind
            for _, kind in sorted(
                ((n + 0.5) / count, kind) for kind, count in wanted.items() for n in range(2 * count)
            )
        ]
        marks = set(np.linspace(0, 1.5 * total, _CURVE_POINTS + 2).round().astype(int).tolist())
        best: list[int] = []
        for count, kind in enumerate(steps(order[: max(marks)], "Placing devices"), 1):
            if not search.add({kind: 1.0}):
                if count <= total:
                    raise InputError(f"there are mounts for only {count - 1} new devices, not {total}")
                break
            if count == total:
                search.shake(self._rng)
                best = list(search.chosen)
            elif count in marks:
                search.polish(1)
                self.look()
        search.chosen = best
        self.look()

    def _is_hopeless(self, p90_m: dict[int, float]) -> bool:
        """From the P90 so far for each number of devices. APs gain little once they crowd each other out."""
        count, area_m2 = max(p90_m), len(self._cells) * self._cells.size_m**2
        halved_m = min((p90_m[each] for each in p90_m if 0 < 2 * each <= count), default=np.inf)
        is_flat = (
            "anchor" not in self._prices and count >= 12 and 0.8 * halved_m < p90_m[count] < bound.LOST_M / 2
        )
        return is_flat or count >= min(MAX_PLANNED, max(area_m2 / _DENSEST_M2, 8))

    def meet(self, target_m: float) -> bool:
        """The fewest devices that are predicted to meet the target. False if it stays out of reach."""
        search, p90_m = self._search, {len(self._search.chosen): self.look()}
        for _ in steps(itertools.count(), "Placing devices"):
            count = len(search.chosen)
            if p90_m[count] <= target_m or self._is_hopeless(p90_m):
                break
            if not all(search.add(self._prices) for _ in range(1 + count // 10)):
                break
            search.polish(1)
            p90_m[len(search.chosen)] = self.look()
        search.shake(self._rng)
        if self.look() > target_m:
            return False
        while search.chosen:
            enough = list(search.chosen)
            search.drop()
            search.polish(2)
            if self.look() > target_m:
                search.chosen = enough
                break
        self.look()
        return True
