"""Draws a published figure again from its CSV file, for the Python API."""

from io import BytesIO
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from pipeline.report.figures.stage import FIGURES
from pipeline.report.figures.style import DPI, STYLE


def redraw_figure(directory: Path, stem: str) -> Figure:
    data = pd.read_csv(directory / f"{stem}.csv", keep_default_na=False, na_values=[""])
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = FIGURES[stem](data).get_figure(root=True)
        assert figure is not None
        figure.draw_without_rendering()  # ticks are created lazily, and must take this style

    def render_png() -> bytes:
        figure.savefig(buffer := BytesIO(), format="png", dpi=DPI)
        return buffer.getvalue()

    # A notebook displays a Figure by itself only after pyplot has selected a backend.
    vars(figure)["_repr_png_"] = render_png
    return figure
