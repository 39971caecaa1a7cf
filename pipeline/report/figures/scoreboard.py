"""The scoreboard: each method's gain on the plain mean, by group size."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.calibration.baselines.methods import BAYESIAN, CALIBRATED, PLAIN, WEIGHTED
from pipeline.report.figures.style import BLUE, GREY, ORANGE, format_compact

TESTS = {
    "reference": ("Against the reference", "gain in squared correlation", "items"),
    "held-out": ("Against held-out ratings", "fall in error, in rating points", "ratings"),
}
MARKER_STYLES = {WEIGHTED: (-0.2, GREY, "^"), BAYESIAN: (0.0, ORANGE, "s"), CALIBRATED: (0.2, BLUE, "o")}


def draw_scoreboard(data: pd.DataFrame) -> Axes:
    tests = data.groupby("test", sort=False)
    margins = {"left": 0.075, "right": 0.985, "top": 0.82, "bottom": 0.2, "wspace": 0.2}
    figure = Figure((10, 3.8))
    row = figure.subplots(1, len(tests), squeeze=False, gridspec_kw=margins)[0]
    for axes, (test, results) in zip(row, tests, strict=True):
        title, gain, unit = TESTS[str(test)]
        sizes = results[results.method == PLAIN]
        axes.axhline(0, color=GREY, linewidth=0.8, linestyle="--", label=PLAIN)
        for method, (offset, color, marker) in MARKER_STYLES.items():
            subset = results[results.method == method]
            x = [index + offset for index in range(len(subset))]
            axes.vlines(x, subset.gain - subset.gain_margin, subset.gain + subset.gain_margin, color=color)
            axes.plot(x, subset.gain, marker, color=color, markersize=5, label=method)
        labels = [
            f"{size}\n{format_compact(n)} {unit}" for size, n in zip(sizes.group_size, sizes.n, strict=True)
        ]
        axes.set_xticks(range(len(sizes)), labels, fontsize=8)
        axes.set(title=title, xlabel="reviews per item", ylabel=gain, xlim=(-0.5, len(sizes) - 0.5))
    figure.legend(*row[0].get_legend_handles_labels(), loc="upper center", ncols=4)
    return row[0]
