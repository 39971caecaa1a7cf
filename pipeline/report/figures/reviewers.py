"""Figures 1 and 2: quantity, diversity and credibility against score entropy and against RSS."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.ticker import FuncFormatter, NullLocator

from pipeline.report.figures.style import ORANGE, create_axes_row, format_compact, set_log_x_axis

MEASURES = {
    "n_reviews": ("Quantity", "reviews written (log scale)"),
    "diversity": ("Diversity", "Div"),
    "credibility": ("Credibility", "reviews × Div (log scale)"),
}
DENSITY = LinearSegmentedColormap.from_list("density", ["#a5c6e0", "#2b6a9b", "#08192b"])


def draw_score_entropy(data: pd.DataFrame) -> Axes:
    return _draw_scatter(data, "score entropy")[0]


def draw_rss(data: pd.DataFrame) -> Axes:
    row = _draw_scatter(data[data.layer == "reviewers"], "RSS against the reference (√ scale)")
    for axes, measure in zip(row, MEASURES, strict=True):
        bins = data[(data.layer == "trend") & (data.measure == measure)]
        axes.vlines(bins.x, bins.low, bins.high, color=ORANGE, linewidth=1.2)
        axes.plot(
            bins.x, bins.y, "o-", color=ORANGE, markersize=4, markeredgecolor="white", markeredgewidth=0.5
        )
    y_max = data.y.max() or 1
    row[0].set_yscale("function", functions=(lambda y: y.clip(0) ** 0.5, lambda root: root**2))
    row[0].set_ylim(0, y_max * 1.05)
    row[0].set_yticks(sorted({float(f"{y_max * (step / 5.5) ** 2:.1g}") for step in range(6)}))
    row[0].yaxis.set_major_formatter(FuncFormatter(lambda y, _: format_compact(y)))
    return row[0]


def _draw_scatter(cells: pd.DataFrame, outcome: str) -> list[Axes]:
    row = create_axes_row(3, right=0.905)
    norm = LogNorm(1, max(cells.n.max(), 10))
    for axes, (measure, (title, unit)) in zip(row, MEASURES.items(), strict=True):
        subset = cells[cells.measure == measure].sort_values("n", kind="stable")
        size = 28 if len(subset) < 100 else 7
        dots = axes.scatter(
            subset.x, subset.y, size, subset.n, cmap=DENSITY, norm=norm, linewidths=0, rasterized=True
        )
        axes.set(title=f"{title} ({subset.n.sum():,} reviewers)", xlabel=unit)
        if measure == "diversity":
            axes.set_xlim(-0.03, 1.03)
        elif len(subset):
            set_log_x_axis(axes, subset.x.min(), subset.x.max())
    row[0].set_ylabel(outcome)
    figure = row[0].figure
    bar = figure.colorbar(dots, figure.add_axes((0.915, 0.15, 0.01, 0.75)), label="reviewers per dot")
    bar.ax.yaxis.set_major_formatter(FuncFormatter(lambda n, _: format_compact(n)))
    bar.ax.yaxis.set_minor_locator(NullLocator())
    return row
