"""The numbers of the paper's tables and figures, from SQL's bins."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

TREND_BINS = 10


def describe_activity(histogram: pd.DataFrame) -> dict[str, Any]:
    """A column of Table 1 or 2, from how many (`n`) have each `n_reviews`, ascending."""
    reviews, n = histogram.n_reviews.to_numpy(), histogram.n.to_numpy()
    total = int(n.sum())

    def get_order_statistic(index: int) -> int:
        return int(reviews[np.searchsorted(n.cumsum(), index, side="right")])

    return {
        "total": total,
        "only_1": int(n[reviews == 1].sum()),
        "under_10": int(n[reviews < 10].sum()),
        **{f"from_{threshold}": int(n[reviews >= threshold].sum()) for threshold in (10, 1000, 2000)},
        "mean": float(reviews @ n / total),
        "mode": int(reviews[n.argmax()]),
        "median": (get_order_statistic((total - 1) // 2) + get_order_statistic(total // 2)) / 2,
        "top_tenth_from": get_order_statistic(total * 9 // 10),
        "max": int(reviews[-1]),
    }


def add_intervals(bins: pd.DataFrame, mean: str = "mean_error") -> pd.DataFrame:
    """Replace `mean_square` by Student's 95% interval of a non-negative mean. A bin of one has none."""
    degrees_of_freedom = (bins.n - 1).where(bins.n > 1).astype(float)
    variance = (bins.mean_square - bins[mean] ** 2).clip(lower=0)
    margin = stdtrit(degrees_of_freedom, 0.975) * np.sqrt(variance / degrees_of_freedom)
    return bins.drop(columns="mean_square").assign(
        low=(bins[mean] - margin).clip(lower=0), high=bins[mean] + margin
    )


def compute_trend(cells: pd.DataFrame) -> pd.DataFrame:
    """Mean y in up to ten bins of about equal count along each measure, from the cells of a density."""
    columns = (
        cells.assign(x=cells.x * cells.n, y=cells.y * cells.n)
        .groupby(["measure", "x_cell"], as_index=False)[["x", "y", "n", "sum_of_squares"]]
        .sum()
    )
    counts = columns.groupby("measure").n
    columns["bin"] = TREND_BINS * (counts.cumsum() - columns.n) // counts.transform("sum")
    sums = columns.groupby(["measure", "bin"], as_index=False).sum()
    means = sums.assign(x=sums.x / sums.n, y=sums.y / sums.n, mean_square=sums.sum_of_squares / sums.n)
    return add_intervals(means[["measure", "x", "y", "n", "mean_square"]], mean="y")
