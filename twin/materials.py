"""The materials that a site may name."""

import functools
import re
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator

from twin.errors import suggestion
from twin.io.documents import Model, read_yaml

_ABSORPTION_HZ = (125, 250, 500, 1000, 2000, 4000, 8000, 16000, 22000)
_SCATTERING_HZ = (500, 22000)


class Material(Model):
    permittivity: float
    conductivity_s_m: float
    conductivity_exponent: float
    sheet_m: float | None = None
    density_kg_m3: float
    absorption: tuple[float, ...]
    scattering: tuple[float, float]

    def absorption_at(self, frequency_hz: ArrayLike) -> np.ndarray:
        """The share of sound energy that a reflection loses."""
        return np.interp(np.log(frequency_hz), np.log(_ABSORPTION_HZ), self.absorption)

    def scattering_at(self, frequency_hz: ArrayLike) -> np.ndarray:
        """The share of reflected sound energy that leaves the mirror direction."""
        return np.interp(np.log(frequency_hz), np.log(_SCATTERING_HZ), self.scattering)


@functools.cache
def materials() -> dict[str, Material]:
    table = read_yaml(Path(__file__).parent / "data" / "materials.yaml")
    return {name: Material(**values) for name, values in table.items()}


def _known(name: str) -> str:
    tidy = re.sub(r"[\s-]+", "_", name.strip().lower())
    if tidy not in materials():
        raise ValueError(f"unknown material '{name}': {suggestion(tidy, materials())}")
    return tidy


MaterialName = Annotated[str, AfterValidator(_known)]
