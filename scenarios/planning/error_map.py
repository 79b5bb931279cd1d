"""The error to expect everywhere on a floor, kept up to date as devices move."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from estimators.contract import DEFAULT_HEIGHT_M
from scenarios.planning import bound
from scenarios.planning.links import RadioLinks, Share, SoundLinks
from scenarios.planning.places import Cells, with_floor
from twin.errors import InputError, suggestion
from twin.io.documents import validate
from twin.site import AccessPoint, Anchor, Device, Site
from twin.world.calibrated import calibrated_reality, calibrated_walk
from twin.world.profiles import Profile
from twin.world.reality import Reality
from twin.world.walkers import Walk

_ENOUGH = 3  # of one kind. Two anchors keep a track going, but cannot start one in the next room


@dataclass(frozen=True)
class Prediction:
    """For a terminal that is carried at walking pace and located by `tracker`."""

    cells: pd.DataFrame  # x_m, y_m, weight, p90_m, p90_one_lost_m, availability, gdop
    cell_m: float
    p50_m: float
    p90_m: float
    availability: float
    p90_without_m: dict[str, float]  # once that one device is lost

    @property
    def critical(self) -> str | None:
        """The device that would be missed most."""
        return max(self.p90_without_m, key=self.p90_without_m.__getitem__, default=None)


def _at_least(heard: np.ndarray, count: int) -> np.ndarray:
    """The chance that so many of the [device, cell] links are heard at once."""
    fewer = np.zeros((count, heard.shape[1]))
    fewer[0] = 1
    for chance in heard:
        fewer[1:] = fewer[1:] * (1 - chance) + fewer[:-1] * chance
        fewer[0] *= 1 - chance
    return np.clip(1 - fewer.sum(axis=0), 0, 1)


class ErrorMap:
    """Each device's share is traced once and kept, so a change to one device redoes that share alone."""

    def __init__(
        self,
        site: Site,
        floor: str | None = None,
        *,
        device: str | Profile | None = None,
        height_m: float = DEFAULT_HEIGHT_M,
        cells: int = 4000,
    ) -> None:
        self.site = with_floor(site.on_floor(floor))
        walk = validate(Walk, {"height_m": height_m} | ({"device": device} if device else {}), "the terminal")
        self.walk, self.reality = calibrated_walk(site, walk), calibrated_reality(site, Reality())
        self.cells = Cells.of(self.site, height_m, cells)
        self._shares: dict[Device, Share] = {}

    @functools.cached_property
    def radio(self) -> RadioLinks:
        assert self.walk.device is not None
        return RadioLinks(self.site, self.cells, self.walk.device, self.reality)

    @functools.cached_property
    def sound(self) -> SoundLinks:
        return SoundLinks(self.site, self.walk.microphone, self.reality)

    def set_devices(self, devices: Sequence[Device]) -> None:
        """Take another layout. Devices that are as they were cost nothing."""
        aps = tuple(each for each in devices if isinstance(each, AccessPoint))
        anchors = tuple(each for each in devices if isinstance(each, Anchor))
        self.site = self.site.model_copy(update={"access_points": aps, "anchors": anchors})
        self._shares = {each: self._shares[each] for each in devices if each in self._shares}

    def move(self, name: str, position_m: Sequence[float]) -> None:
        """To [x, y] at the same height, or to [x, y, z]. An anchor keeps facing the same point."""
        old = next((each for each in self.site.devices if each.id == name), None)
        if old is None:
            raise InputError(
                f"no device '{name}': {suggestion(name, [each.id for each in self.site.devices])}"
            )
        new = validate(type(old), dict(old) | {"position": [*position_m, old.position[2]][:3]}, name)
        self.set_devices([new if each is old else each for each in self.site.devices])

    def share(self, device: Device, cells: Cells) -> Share:
        if isinstance(device, Anchor):
            return self.sound.shares([device], cells)[0]
        assert isinstance(device, AccessPoint)
        return self.radio.share(device, cells)

    def shares(self) -> Share:
        """Every device's, stacked, with only those APs left in a cell that the terminal would range there."""
        devices, count = self.site.devices, len(self.site.access_points)
        for device in devices:
            if device not in self._shares:
                self._shares[device] = self.share(device, self.cells)
        shapes = ((-1, bound.ROWS, len(self.cells)), (-1, bound.ROWS, len(self.cells)), (-1, len(self.cells)))
        factor, direction, heard = (
            np.reshape([self._shares[each][part] for each in devices], shape)
            for part, shape in enumerate(shapes)
        )
        if count:
            factor[:count] *= np.sqrt(self.radio.pace(count))
        if count and count > (most := self.radio.profile.max_aps or count):
            distance_m = np.array(
                [np.linalg.norm(self.cells.position_m - ap_m, axis=1) for ap_m in self.site.ap_positions_m]
            )
            ranged = distance_m <= np.partition(distance_m, most - 1, axis=0)[most - 1]
            factor[:count] *= ranged[:, None]
            heard[:count] *= ranged
        return Share(factor, direction, heard)

    def _squared_m2(self, factor: np.ndarray) -> np.ndarray:
        return bound.squared_error_m2(bound.total_of(factor))

    def p90_m(self) -> float:
        return bound.p90_m(self._squared_m2(self.shares().factor), self.cells.weight)

    def predict(self) -> Prediction:
        (factor, direction, heard), weight = self.shares(), self.cells.weight
        squared_m2, without_m2 = self._squared_m2(factor), bound.without_each_m2(factor)
        aps, anchors = np.split(heard, [len(self.site.access_points)])
        availability = 1 - (1 - _at_least(aps, _ENOUGH)) * (1 - _at_least(anchors, _ENOUGH))
        table = {
            "x_m": self.cells.position_m[:, 0],
            "y_m": self.cells.position_m[:, 1],
            "weight": weight,
            "p90_m": bound.local_quantile_m(squared_m2, 0.9),
            "p90_one_lost_m": bound.local_quantile_m(np.vstack([without_m2, squared_m2]).max(axis=0), 0.9),
            "availability": availability,
            "gdop": bound.gdop(direction * (heard[:, None] > 0.5)),
        }
        return Prediction(
            pd.DataFrame(table),
            self.cells.size_m,
            bound.quantile_m(squared_m2, weight, 0.5),
            bound.p90_m(squared_m2, weight),
            float(weight @ availability),
            {
                device.id: bound.p90_m(each, weight)
                for device, each in zip(self.site.devices, without_m2, strict=True)
            },
        )
