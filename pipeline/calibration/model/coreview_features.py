"""Item features from co-reviews: the other items that an item's reviewers chose predict its quality."""

from functools import partial

import numpy as np

from pipeline.scores.ratings import RatingDataset, ReviewerBatch

PSEUDO_COUNT = 2  # each mean is shrunk towards 0 by this many observations


def compute_coreview_features(dataset: RatingDataset, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """For each item, average over its reviewers the mean of `values` over their other items.

    `values` and the result have a row per item. The result is centered on the mean review.
    """
    values = values - np.average(values, axis=0, weights=counts)
    (sums,) = dataset.sum_batches(partial(_sum_coreview_terms, values=values))
    return (sums[:, 1:] - sums[:, :1] * values) / (counts + PSEUDO_COUNT)[:, None]


def _sum_coreview_terms(batch: ReviewerBatch, values: np.ndarray) -> list[np.ndarray]:
    reviewed, share = batch.build_matrix(len(values)), 1 / (batch.counts - 1 + PSEUDO_COUNT)
    terms = np.column_stack([share, share[:, None] * (reviewed @ values)])
    return [batch.build_weighted_matrix(len(values)).T @ terms]
