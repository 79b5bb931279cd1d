"""The materials that a site may name."""

import functools
import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from twin.errors import suggestion
from twin.io.documents import Model, read_yaml


class Material(Model):
    permittivity: float
    conductivity_s_m: float
    conductivity_exponent: float
    sheet_m: float | None = None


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
