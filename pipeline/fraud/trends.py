"""Trends: a lasting change in an item's ratings. A trend is reported, and discounts no review."""

from collections.abc import Callable
from functools import partial

import numpy as np

from pipeline.fraud.base import ReviewSource
from pipeline.fraud.distribution import Distribution
from pipeline.fraud.reviews import Reviews
from pipeline.fraud.timelines import CELL_SIZE, MIN_TREND_DAYS, Timelines, select_best_per_group

MIN_REVIEWS = 8  # on each side of the change
MIN_Z_SCORE = 4.2
MIN_GAP = 0.5  # between the means before and after, in standard deviations of all ratings

type Trends = dict[str, np.ndarray]  # columns, with one element per item


def detect_trends(source: ReviewSource, select_reviews: Callable[[Reviews], Reviews]) -> Trends:
    """Return the most significant change point of each item that has one, among the selected reviews."""
    distribution = source.site.distribution
    scan = partial(_scan_batch, distribution=distribution, select_reviews=select_reviews)
    batches = [scan(Reviews.concatenate([])), *(source.map_items(scan) if distribution.dated_count else ())]
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def _scan_batch(
    reviews: Reviews, distribution: Distribution, select_reviews: Callable[[Reviews], Reviews]
) -> Trends:
    timelines = Timelines(select_reviews(reviews))
    items, cuts = _select_changes(
        timelines, timelines.cut_items, timelines.cuts, distribution, 0.8 * MIN_Z_SCORE
    )
    # The scan tried every CELL_SIZE-th review; try those around each candidate too.
    offsets = np.arange(-CELL_SIZE, CELL_SIZE + 1)
    items, cuts = np.repeat(items, len(offsets)), (cuts[:, None] + offsets).ravel()
    is_cut = timelines.is_cut[cuts]
    items, cuts = _select_changes(timelines, items[is_cut], cuts[is_cut], distribution, MIN_Z_SCORE)

    starts, stops, sums = timelines.bounds[items], timelines.bounds[items + 1], timelines.sums
    return {
        "item_key": timelines.reviews.items[cuts],
        "day": timelines.reviews.days[cuts],
        "n_before": cuts - starts,
        "mean_before": (sums[cuts] - sums[starts]) / (cuts - starts),
        "n_after": stops - cuts,
        "mean_after": (sums[stops] - sums[cuts]) / (stops - cuts),
    }


def _select_changes(
    timelines: Timelines, items: np.ndarray, cuts: np.ndarray, distribution: Distribution, min_z_score: float
) -> tuple[np.ndarray, np.ndarray]:
    starts, stops, days = timelines.bounds[items], timelines.bounds[items + 1], timelines.reviews.days
    gaps, z_scores = timelines.compare_windows(items, cuts, stops)
    rows = np.flatnonzero(np.abs(z_scores) >= min_z_score)
    rows = rows[np.minimum(cuts[rows] - starts[rows], stops[rows] - cuts[rows]) >= MIN_REVIEWS]
    rows = rows[np.abs(gaps[rows]) >= MIN_GAP * distribution.deviation]
    # The last quarter of the later ratings must be written well after the change, and must confirm it.
    last_quarter = stops[rows] - (stops[rows] - cuts[rows]) // 4
    is_lasting = days[last_quarter] - days[cuts[rows]] >= 0.75 * MIN_TREND_DAYS
    allowed = np.flatnonzero(timelines.is_cut)
    last_quarter = allowed[allowed.searchsorted(last_quarter, "right") - 1]
    mean_before = (timelines.sums[cuts[rows]] - timelines.sums[starts[rows]]) / (cuts[rows] - starts[rows])
    mean_last = (timelines.sums[stops[rows]] - timelines.sums[last_quarter]) / (stops[rows] - last_quarter)
    rows = rows[is_lasting & ((mean_last - mean_before) / gaps[rows] >= 0.5)]
    best = rows[select_best_per_group(items[rows], np.abs(z_scores[rows]))]
    return items[best], cuts[best]
