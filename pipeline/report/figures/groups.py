"""Figures 3 to 5: the error of a group's mean, by its size and diversity."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pipeline.report.figures.style import BLUE, ORANGE, create_axes_row, format_compact

MEASURES = {"n_reviewers": "Group size", "ediv": "EDiv", "vdiv": "VDiv"}
ERROR = "mean absolute error"


def draw_binned_error(data: pd.DataFrame) -> Axes:
    row = create_axes_row(3, bottom=0.24)
    for axes, (measure, title) in zip(row, MEASURES.items(), strict=True):
        bins = data[data.measure == measure]
        _draw_bars(axes, bins, bins.bin.to_numpy(), 0.78, BLUE)
        digits = 0 if measure == "n_reviewers" else 3
        spans = zip(bins.x_min, bins.x_max, strict=True)
        axes.set_xticks(
            bins.bin, [_format_range(high, low, digits, "\nto ") for low, high in spans], fontsize=8
        )
        axes.set(title=f"{title} ({bins.n.sum():,} groups)", xlabel="fifths, highest first", xlim=(0.4, 5.6))
    row[0].set_ylabel(ERROR)
    return row[0]


def draw_size_by_diversity(data: pd.DataFrame) -> Axes:
    [axes] = create_axes_row(1, height=3.7, bottom=0.2)
    sizes = data.groupby(["size_min", "size_max"], as_index=False).n.sum()
    halves = (
        ("high", -0.2, BLUE, "", "EDiv above the bin's median"),
        ("low", 0.2, ORANGE, "//", "at or below it"),
    )
    for half, offset, color, hatch, label in halves:
        bins = data[data.half == half]
        _draw_bars(
            axes, bins, np.searchsorted(sizes.size_min, bins.size_min) + offset, 0.38, color, hatch, label
        )
    labels = [
        f"{_format_range(low, high, 0, '–')}\nn = {format_compact(n)}"
        for low, high, n in sizes.itertuples(index=False)
    ]
    axes.set_xticks(range(len(sizes)), labels, fontsize=8.5)
    axes.set(
        title=f"Size and diversity ({data.n.sum():,} groups)",
        xlabel="reviewers in the group",
        ylabel=ERROR,
    )
    axes.legend(loc="lower right", bbox_to_anchor=(1, 0.99), ncols=2)
    return axes


def _draw_bars(
    axes: Axes, bins: pd.DataFrame, x: np.ndarray, width: float, color: str, hatch: str = "", label: str = ""
) -> None:
    axes.bar(
        x, bins.mean_error, width, color=color, edgecolor="white", hatch=hatch, label=label if len(x) else ""
    )
    axes.vlines(x, bins.low, bins.high, color="#1b2229", linewidth=1.2)


def _format_range(first: float, last: float, digits: int, separator: str) -> str:
    ends = (f"{end:.{digits}f}" if digits else format_compact(end) for end in (first, last))
    return separator.join(dict.fromkeys(ends))
