"""Prefix sums over the dated ratings of a batch of items, for vectorised scans over time windows."""

import numpy as np

from pipeline.fraud.reviews import Reviews, compute_cumulative_sum, find_group_bounds

CELL_SIZE = 4  # a scan starts and ends windows at every 4th review
MAX_ATTACK_DAYS = 90  # a change that lasts longer is a trend
MIN_TREND_DAYS = 14  # a change that is more recent is never a trend


class Timelines:
    """Item k has the reviews bounds[k]:bounds[k + 1], and the cuts cut_bounds[k]:cut_bounds[k + 1].

    A cut is an index into `reviews` that does not separate equal timestamps, so the order of simultaneous
    reviews affects no result. An item's first and last cuts are its bounds.
    """

    def __init__(self, reviews: Reviews) -> None:
        is_undated = np.isnan(reviews.days)
        self.reviews = reviews = reviews[~is_undated] if is_undated.any() else reviews
        self.bounds = bounds = find_group_bounds(reviews.items)
        self.counts = np.diff(bounds)
        self.sums = compute_cumulative_sum(reviews.ratings)
        self.squares = compute_cumulative_sum(reviews.ratings**2)
        self.means = np.diff(self.sums[bounds]) / self.counts
        self.variances = np.maximum(np.diff(self.squares[bounds]) / self.counts - self.means**2, 1e-9)

        self.is_cut = np.ones(len(reviews) + 1, bool)
        self.is_cut[1:-1] = reviews.days[1:] != reviews.days[:-1]
        self.is_cut[bounds] = True
        cut_counts = -(-self.counts // CELL_SIZE) + 1
        self.cut_bounds = compute_cumulative_sum(cut_counts)
        self.cut_items = np.repeat(np.arange(len(cut_counts)), cut_counts)
        self.cut_offsets = np.arange(len(self.cut_items)) - self.cut_bounds[self.cut_items]
        self.cuts = bounds[self.cut_items] + CELL_SIZE * self.cut_offsets
        self.cuts[self.cut_bounds[1:] - 1] = bounds[1:]
        if len(tied := np.flatnonzero(~self.is_cut[self.cuts])):
            allowed = np.flatnonzero(self.is_cut)
            self.cuts[tied] = allowed[allowed.searchsorted(self.cuts[tied]) - 1]

    def compare_windows(
        self, items: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each window's mean minus that of its item's other ratings, and the permutation z-score."""
        sizes, counts = stops - starts, self.counts[items]
        excess = self.sums[stops] - self.sums[starts] - sizes * self.means[items]
        harmonic_size = np.maximum(sizes * (counts - sizes) / counts, 0.5)
        return excess / harmonic_size, excess / np.sqrt(harmonic_size * self.variances[items])


def select_best_per_group(groups: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the index of the highest score of each group; ties go to the lowest index."""
    order = np.lexsort((-scores.round(6), groups))
    return order[find_group_bounds(groups[order])[:-1]]
