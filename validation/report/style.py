"""One look for every figure."""

from collections.abc import Iterable
from contextlib import AbstractContextManager

import matplotlib as mpl
from matplotlib.figure import Figure

INK, MUTED, FAINT = "#1c2430", "#66707d", "#e3e7ec"
PALETTE = [
    "#0b6bcb", "#e8710a", "#1a9663", "#c2378a", "#7a5bd1", "#b58b00", "#12a4b8",
    "#d23c3c", "#6b7f1f", "#8a5a3c", "#5d6f87", "#f08fb5", "#74b3f0", "#8ccf7e",
    "#f2b56b", "#b9a4ee", "#054a8f", "#8c1d4f",
]  # fmt: skip


def styled() -> AbstractContextManager[None]:
    """Draw inside this. It also keeps a $ in a user's text from being read as mathematics."""
    return mpl.rc_context(
        {
            "font.size": 9.5,
            "text.color": INK,
            "text.parse_math": False,
            "axes.edgecolor": MUTED,
            "axes.labelcolor": INK,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.titlesize": 10.5,
            "axes.titlelocation": "left",
            "axes.formatter.useoffset": False,
            "grid.color": FAINT,
            "xtick.color": MUTED,
            "ytick.color": MUTED,
            "legend.frameon": False,
            "lines.linewidth": 1.4,
        }
    )


def new_figure(width_in: float = 10.5, height_in: float = 3.6) -> Figure:
    return Figure(figsize=(width_in, height_in), layout="constrained")


def colours(names: Iterable[str]) -> dict[str, str]:
    return {name: PALETTE[index % len(PALETTE)] for index, name in enumerate(names)}
