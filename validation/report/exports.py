"""Figures and tables as files that go straight into a paper."""

from collections.abc import Iterable
from pathlib import Path

import matplotlib as mpl
import pandas as pd
from matplotlib.figure import Figure

from twin.io.files import write_text
from twin.io.tables import write_table
from validation.report.style import styled

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\n": " "}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "–": "--"}
)


def export_figure(figure: Figure, stem: Path) -> None:
    """SVG and PDF, without dates, and with the embedded TrueType fonts that publishers ask for."""
    with styled(), mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "indoortwin"}):
        figure.savefig(f"{stem}.svg", metadata={"Date": None})
        figure.set_layout_engine("none")  # laying it out is most of the cost, and once is enough
        figure.savefig(f"{stem}.pdf", metadata={"CreationDate": None})


def latex_table(table: pd.DataFrame) -> str:
    """A tabular for the booktabs package."""

    def line(cells: Iterable[object]) -> str:
        texts = (
            "–" if pd.isna(cell) else f"{cell:.3f}" if isinstance(cell, float) else str(cell)
            for cell in cells
        )
        return " & ".join(text.translate(_LATEX) for text in texts) + r" \\"

    head = [
        rf"\begin{{tabular}}{{l{'r' * (table.shape[1] - 1)}}}",
        r"\toprule",
        line(table.columns),
        r"\midrule",
    ]
    return "\n".join([*head, *map(line, table.itertuples(index=False)), r"\bottomrule", r"\end{tabular}", ""])


def export_table(data: pd.DataFrame, shown: pd.DataFrame, stem: Path) -> None:
    """The numbers in full as CSV, and the table that a reader sees as LaTeX."""
    write_table(data, f"{stem}.csv")
    write_text(f"{stem}.tex", latex_table(shown))
