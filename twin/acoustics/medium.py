"""What surfaces and speakers do to sound."""

import math
from dataclasses import dataclass

import numpy as np

from twin.materials import materials
from twin.site import Floor

_MOST_LOSS_DB = 55.0  # flanking and leaks keep a real wall from doing better
_ORDINARY_SURFACE = "wood"  # scatters as a furnished room's surfaces do
_BEHIND_SPEAKER = 10 ** (-25 / 20)


@dataclass(frozen=True)
class Sound:
    """A medium for the path tracer, with a band at each of `frequencies_hz`."""

    frequencies_hz: tuple[float, ...]
    speed_m_s: float = 343.0
    absorption: float | None = None  # of every surface, in place of its material's
    scatters: bool = True
    transmits: bool = True
    body_gain: float = 0.03

    @property
    def wavelengths_m(self) -> np.ndarray:
        return self.speed_m_s / np.array(self.frequencies_hz)

    def absorbed(self, material: str) -> np.ndarray:
        if self.absorption is None:
            return materials()[material].absorption_at(self.frequencies_hz)
        return np.full(len(self.frequencies_hz), self.absorption)

    def scattered(self, material: str) -> np.ndarray:
        surface = materials()[material if self.absorption is None else _ORDINARY_SURFACE]
        return surface.scattering_at(self.frequencies_hz) * self.scatters

    def reflected(self, material: str) -> np.ndarray:
        """The amplitude in the mirror direction."""
        return np.sqrt((1 - self.absorbed(material)) * (1 - self.scattered(material)))

    def across_storeys(self, floor: Floor, storey: np.ndarray) -> np.ndarray:
        """[image, band]: what floor and ceiling leave of an image that lies so many storeys up."""
        ceilings = ((abs(storey) + (storey > 0)) // 2)[:, None]
        return self.reflected(floor.ceiling_material) ** ceilings * self.reflected(floor.floor_material) ** (
            abs(storey)[:, None] - ceilings
        )

    def coefficients(
        self, material: str, thickness_m: float, cosines: np.ndarray, horizontal: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """Averages over the angle of incidence. Transmission follows the mass law."""
        values = materials()[material]
        mass_kg_m2 = values.density_kg_m3 * min(thickness_m, 2 * (values.sheet_m or thickness_m))
        loss_db = 20 * np.log10(max(mass_kg_m2, 1e-3) * np.array(self.frequencies_hz)) - 47
        through = np.minimum(
            10 ** (-np.clip(loss_db, 0, _MOST_LOSS_DB) / 20), np.sqrt(self.absorbed(material))
        )
        return np.tile(self.reflected(material), (len(cosines), 1)), np.tile(
            through * self.transmits, (len(cosines), 1)
        )


def directivity(cosine: np.ndarray, beam_deg: float, frequencies_hz: np.ndarray) -> np.ndarray:
    """[direction, band]: a small piston's main lobe, which narrows with frequency, over a floor behind it."""
    sharpness = math.log(2) / (1 - math.cos(math.radians(beam_deg / 2))) * (frequencies_hz / 20_000) ** 2
    return np.maximum(np.exp(np.multiply.outer(cosine - 1, sharpness)), _BEHIND_SPEAKER)
