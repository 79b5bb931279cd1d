"""Which unit a drawing is in, judged by the sizes that buildings have."""

import math
import re
from collections.abc import Mapping

from twin.errors import suggestion
from twin.importers.drawing import Drawing

METRES = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254, "ft": 0.3048}
_NAMES = {"m": "metres", "mm": "millimetres", "cm": "centimetres", "in": "inches", "ft": "feet"}
_SPELLINGS = (
    {unit: unit for unit in METRES}
    | {name: unit for unit, name in _NAMES.items()}
    | {name.replace("re", "er"): unit for unit, name in _NAMES.items()}
    | {"inch": "in", "foot": "ft"}
)
# The usual range of each clue in metres, and the factor beyond it that counts as one unit of doubt.
_USUAL = {
    "span": (4.0, 400.0, 1.5),
    "door": (0.6, 1.25, 1.3),
    "wall": (0.07, 0.4, 1.9),
    "storey": (2.2, 7.0, 1.35),
}
_IMPLAUSIBLE = 3.0
_CLEAR_LEAD = 1.0


def _metres_in(drawing: Drawing, name: str) -> float:
    """A unit's name, or its length in metres."""
    tidy = name.strip().lower()
    if re.fullmatch(r"\d*\.?\d{1,12}", tidy) and float(tidy):
        return float(tidy)
    unit = _SPELLINGS.get(tidy) or _SPELLINGS.get(tidy + "s")
    if unit is None:
        raise drawing.error(f"unknown unit '{name}': {suggestion(name, METRES)}")
    return METRES[unit]


def _doubt(clues: Mapping[str, float], metres: float) -> float:
    total = 0.0
    for clue, size in clues.items():
        least_m, most_m, factor = _USUAL[clue]
        if size > 0:
            total += math.log(max(least_m / (size * metres), size * metres / most_m, 1), factor) ** 2
    return total


def choose_scale(
    drawing: Drawing, stated_m: float | None, size: tuple[float, float], **clues: float
) -> float:
    """Metres for each drawing unit. `stated_m` is the file's claim; `clues` are a door, wall or storey's size."""
    clues["span"] = max(size)
    if not 0 < clues["span"] < math.inf:
        raise drawing.error("the drawing has no extent, or holds a coordinate that is not a number")
    likely, second = sorted(METRES, key=lambda unit: _doubt(clues, METRES[unit]))[:2]
    least_doubt = _doubt(clues, METRES[likely])

    def reading(metres: float) -> str:
        name = next(
            (_NAMES[unit] for unit in METRES if math.isclose(METRES[unit], metres)), f"units of {metres:g} m"
        )
        door = f" with {clues['door'] * metres:.2g} m doors" if clues.get("door") else ""
        return f"in {name} it is {size[0] * metres:,.2f} × {size[1] * metres:,.2f} m{door}"

    given_m = _metres_in(drawing, drawing.options.units) if drawing.options.units else None
    claimed_m = given_m or stated_m
    if claimed_m and _doubt(clues, claimed_m) - least_doubt < _IMPLAUSIBLE and least_doubt < 4 * _IMPLAUSIBLE:
        return claimed_m
    advice = f"the likely unit is {_NAMES[likely]} (--units {likely}): {reading(METRES[likely])}"
    if given_m:
        if not 1 <= clues["span"] * given_m <= 5000:
            raise drawing.error(f"implausible size: {reading(given_m)}; {advice}")
        drawing.notes.warnings.append(f"implausible size: {reading(given_m)}; {advice}")
        return given_m
    problem = (
        f"the file's own unit is implausible: {reading(stated_m)}" if stated_m else "the file states no unit"
    )
    # With nothing else to go by, numbers that make sense as metres are metres.
    unclear = _doubt(clues, METRES[second]) - least_doubt < _CLEAR_LEAD and (stated_m or likely != "m")
    if unclear or least_doubt >= _IMPLAUSIBLE:
        if least_doubt >= _IMPLAUSIBLE and clues.get("door"):
            scaled = f"{0.9 / clues['door']:.4f}".rstrip("0").rstrip(".")
            raise drawing.error(
                f"{problem}, and no usual unit fits. If its doors are 0.9 m wide, it was drawn to scale "
                f"(--units {scaled}): {reading(0.9 / clues['door'])}"
            )
        raise drawing.error(f"{problem}; {advice}, but {reading(METRES[second])}. Choose with --units")
    (drawing.notes.warnings if stated_m else drawing.notes.assumed).append(
        f"{problem}; {advice}, and so it was read"
    )
    return METRES[likely]
