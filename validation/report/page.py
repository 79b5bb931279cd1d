"""A page made of sections, with every picture inside the file."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from validation.report.style import styled


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None  # shown as it is; floats get three figures


def _data_uri(figure: Figure) -> str:
    picture = io.BytesIO()
    with styled():
        figure.savefig(
            picture, format="png", dpi=150, metadata={"Software": None}, pil_kwargs={"compress_level": 3}
        )
    return "data:image/png;base64," + base64.b64encode(picture.getvalue()).decode()


def _cell(value: object) -> str:
    if pd.isna(value):
        return "–"
    return (
        f"{value:.{3 if abs(value) < 1 else 2 if abs(value) < 100 else 0}f}"
        if isinstance(value, float)
        else str(value)
    )


def render_page(
    title: str, subtitle: str, badge: str, headlines: Mapping[str, str], sections: Sequence[Section]
) -> str:
    """`badge` says where the data came from, and `headlines` maps a label to a figure worth seeing first."""
    environment = jinja2.Environment(loader=jinja2.PackageLoader("validation.report"), autoescape=True)
    environment.filters |= {"data_uri": _data_uri, "cell": _cell}
    template = environment.get_template("page.html")
    return template.render(
        title=title, subtitle=subtitle, badge=badge, headlines=headlines, sections=sections
    )
