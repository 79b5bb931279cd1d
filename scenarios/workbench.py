"""A scenario that is being edited, with an error map that follows each edit."""

import itertools
from collections.abc import Sequence
from typing import Any, Literal

import shapely

from scenarios.link_paths import LinkPaths, explain_link
from scenarios.planning.error_map import ErrorMap
from scenarios.planning.places import with_floor
from scenarios.planning.plan import Plan, plan
from scenarios.planning.slots import with_slots
from scenarios.scenario import Scenario
from twin.io.documents import validate
from twin.plan import indoors
from twin.site import AccessPoint, Anchor, Device, Floor, Site

_MAPS_KEPT = 4  # so that undoing a change to the walls costs nothing
_BELOW_CEILING_M = 0.2


def outline_of(level: Site) -> shapely.Geometry:
    """The floor's area, to which a map may be cut."""
    return indoors(with_floor(level))


class Workbench:
    """Set `scenario` after each edit. Only a changed building or terminal is traced afresh."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._maps: list[tuple[object, ErrorMap]] = []
        self._mapped: Scenario | None = None

    @property
    def level(self) -> Site:
        return self.scenario.site.on_floor(self.scenario.floor)

    @property
    def _terminal(self) -> dict[str, Any]:
        """The first that is carried, as `ErrorMap` and `plan` take it."""
        walk = next((each for each in self.scenario.walkers if each.device), self.scenario.walkers[0])
        return {
            "device": walk.device if "device" in walk.model_fields_set else None,
            "height_m": walk.height_m,
        }

    def error_map(self, moved: Device | None = None) -> ErrorMap:
        """With `moved` in place of the device of its kind and id, as during a drag."""
        if self._mapped is not self.scenario:
            self._choose_map()
        found = self._maps[0][1]
        found.site = level = self._level
        found.set_devices(
            [moved if moved and (type(moved), moved.id) == (type(d), d.id) else d for d in level.devices]
        )
        return found

    def _choose_map(self) -> None:
        """Puts the scenario's first. The outline counts, since devices may stretch it where walls are open."""
        level = with_floor(self.level)
        key = (level.floors, level.air, level.calibration, self._terminal, outline_of(level).normalize())
        found = next((each for known, each in self._maps if known == key), None)
        found = found or ErrorMap(level, **self._terminal)
        self._maps = [(key, found), *(pair for pair in self._maps if pair[1] is not found)][:_MAPS_KEPT]
        self._mapped, self._level = self.scenario, level

    def with_device(self, kind: Literal["ap", "anchor"], place_m: Sequence[float]) -> Site:
        """The site with one more device under the ceiling at [x, y], last in its list and with a free id.

        An anchor gets a quiet slot, for which the frame may grow.
        """
        site, floor = self.scenario.site, self.level.floor or Floor()
        used, prefix = {each.id.lower() for each in site.devices}, "ap" if kind == "ap" else "a"
        fields = {
            "id": next(name for n in itertools.count(1) if (name := f"{prefix}{n}") not in used),
            "position": (*place_m, round(floor.elevation_m + floor.height_m - _BELOW_CEILING_M, 3)),
        }
        if kind == "ap":
            more: dict[str, Any] = {
                "access_points": (*site.access_points, validate(AccessPoint, fields, kind))
            }
        else:
            slotted = self._with_slot(validate(Anchor, fields, kind))
            more = {"anchors": (*site.anchors, slotted.anchors[-1]), "frame_s": slotted.frame_s}
        return validate(Site, dict(site) | more, site.name)

    def _with_slot(self, anchor: Anchor) -> Site:
        error_map = self.error_map()
        error_map.set_devices([*error_map.site.devices, anchor])
        site = error_map.site
        return with_slots(site, len(site.anchors) - 1, error_map.shares().heard[len(site.access_points) :])

    def explain(self, device: Device, place_m: Sequence[float]) -> LinkPaths:
        return explain_link(self.level, device, place_m, **self._terminal)

    def plan(self, **brief_fields: Any) -> Plan:
        """`indoortwin.plan` for this floor and terminal. It shares nothing, so it may run in another thread."""
        return plan(self.scenario.site, floor=self.scenario.floor, **self._terminal, **brief_fields)
