"""The style that all figures share, and their export."""

import re
from base64 import b64decode, b64encode
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from PIL import Image

BLUE, ORANGE, GREY = "#2b6a9b", "#c8610b", "#5b6570"
DPI = 130
EMBEDDED_PNG = re.compile(rb"(?<=data:image/png;base64,)[^\"]+")
STYLE = {
    "font.size": 9.5,
    "axes.titlesize": 10.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # disables automatic title placement
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "legend.frameon": False,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "crowdcred",
}


def create_axes_row(
    count: int, *, height: float = 3.4, bottom: float = 0.15, right: float = 0.985
) -> list[Axes]:
    """Axes in a row that share their y axis. The margins are fixed: a layout engine would draw twice."""
    margins = {"left": 0.065, "right": right, "top": 0.9, "bottom": bottom, "wspace": 0.08}
    return list(Figure((10, height)).subplots(1, count, sharey=True, squeeze=False, gridspec_kw=margins)[0])


def set_log_x_axis(axes: Axes, low: float, high: float) -> None:
    """A log axis over a range, with plain numbers."""
    axes.set_xscale("log")
    axes.set_xlim(low / 1.3, high * 1.3)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 50 * low else (1,), numticks=7))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: format_compact(x)))


def format_compact(value: float) -> str:
    """At most about five characters: 0.25, 1,200, 34k, 1.2M."""
    for size, unit in ((10**6, "M"), (10**3, "k")):
        if value >= max(size, 10_000):
            return f"{value / size:.3g}{unit}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def save_figure(
    directory: Path, stem: str, data: pd.DataFrame, draw_figure: Callable[[pd.DataFrame], Axes]
) -> None:
    """Write <stem>.png, .svg and .csv. `draw_figure` returns any of its axes."""
    directory.mkdir(parents=True, exist_ok=True)
    data.to_csv(directory / f"{stem}.csv", index=False, float_format="%.10g")
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        figure = draw_figure(data).get_figure(root=True)
        assert figure is not None
        png, svg = BytesIO(), BytesIO()
        figure.savefig(png, format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
        figure.savefig(svg, format="svg", dpi=DPI, metadata={"Date": None})
    (directory / f"{stem}.png").write_bytes(_convert_to_palette(png.getvalue()))
    (directory / f"{stem}.svg").write_bytes(
        EMBEDDED_PNG.sub(lambda match: b64encode(_convert_to_palette(b64decode(match[0]))), svg.getvalue())
    )


def _convert_to_palette(png: bytes) -> bytes:
    """256 colours suffice for a chart, and take a quarter of the space."""
    output = BytesIO()
    image = Image.open(BytesIO(png)).quantize(method=Image.Quantize.FASTOCTREE)
    # Quantization averages white with its neighbours, which would tint the background.
    image.putpalette([255 if level > 250 else level for level in image.getpalette("RGBA") or ()], "RGBA")
    image.save(output, "png", dpi=(DPI, DPI))
    return output.getvalue()
