"""Merges the accounts that have one review, so that fitting takes time in the items and not in the accounts.

Such an account's posterior depends only on its item, its rating and its features, and every sum of the fit
is linear in its weights. So the accounts that gave an item the same rating act as one with their total
weight.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.engine.cache import CachedBatches
from pipeline.scores.ratings import RatingDataset, ReviewerBatch, Scale

# Only ratings that are a whole number of steps above the bottom of the scale are merged.
RATING_STEP, LEVEL_COUNT = 0.5, 21


def merge_single_review_accounts(dataset: RatingDataset, scale: Scale, threads: int = 1) -> RatingDataset:
    """Return an equivalent dataset for `fit_model`. An account's features must depend only on its items."""
    [level_counts] = dataset.sum_batches(partial(_count_levels, low=scale[0]))
    levels = np.flatnonzero(level_counts)
    if level_counts.sum() <= 2 * dataset.n_items * len(levels):
        return dataset
    sum_cells = partial(_sum_cells, low=scale[0], levels=levels, n_items=dataset.n_items)
    trust, weights, item_counts, feature_sums = dataset.sum_batches(sum_cells)

    cells = np.flatnonzero(trust + weights)
    items, level_indices = np.divmod(cells, len(levels))
    positions = np.arange(len(cells), dtype=np.int32)
    ratings = scale[0] + RATING_STEP * levels[level_indices]
    features = feature_sums[:, items] / item_counts[items]
    merged = replace(
        ReviewerBatch.from_sorted_reviews(positions, items, ratings, features),
        trust=trust[cells],
        discounted_rows=positions,
        discounted_weights=weights[cells],
    )
    chunks = [_select_accounts(merged, positions % threads == index) for index in range(threads)]
    others = dataset.batches.map_batches(partial(_drop_mergeable, low=scale[0]))
    return RatingDataset(
        others, dataset.n_items, CachedBatches([chunk for chunk in chunks if len(chunk.keys)], threads)
    )


def _find_mergeable(batch: ReviewerBatch, low: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the accounts' indices and rating levels. The first account stays, so no batch becomes empty."""
    accounts = np.flatnonzero(np.diff(batch.starts)[1:] == 1) + 1
    ratings = batch.ratings.take(batch.starts.take(accounts))
    levels = np.subtract(ratings, low, dtype=float) / RATING_STEP
    is_level = (levels == np.rint(levels)) & (levels < LEVEL_COUNT)
    return accounts[is_level], levels[is_level].astype(np.intp)


def _count_levels(batch: ReviewerBatch, low: float) -> list[np.ndarray]:
    return [np.bincount(_find_mergeable(batch, low)[1], minlength=LEVEL_COUNT)]


def _sum_cells(batch: ReviewerBatch, low: float, levels: np.ndarray, n_items: int) -> list[np.ndarray]:
    accounts, account_levels = _find_mergeable(batch, low)
    rows = batch.starts[accounts]
    items = batch.items[rows].astype(np.intp)
    cells = items * len(levels) + np.searchsorted(levels, account_levels)
    weights = batch.build_weighted_matrix(n_items).data[rows]
    feature_sums = [np.bincount(items, feature[accounts], n_items) for feature in batch.features]
    return [
        *(
            np.bincount(cells, values, n_items * len(levels)).astype(float)
            for values in (batch.trust[accounts], weights)
        ),
        np.bincount(items, minlength=n_items),
        np.array(feature_sums, float).reshape(len(batch.features), n_items),
    ]


def _drop_mergeable(batch: ReviewerBatch, low: float) -> ReviewerBatch:
    is_kept = np.ones(len(batch.keys), bool)
    is_kept[_find_mergeable(batch, low)[0]] = False
    return _select_accounts(batch, is_kept)


def _select_accounts(batch: ReviewerBatch, is_selected: np.ndarray) -> ReviewerBatch:
    is_row_selected = batch.repeat_per_review(is_selected)
    is_discount_selected = is_row_selected[batch.discounted_rows]
    return ReviewerBatch(
        batch.keys[is_selected],
        np.r_[0, np.diff(batch.starts)[is_selected].cumsum()].astype(np.int32),
        batch.items[is_row_selected],
        batch.ratings[is_row_selected],
        batch.features[:, is_selected],
        batch.trust[is_selected],
        (is_row_selected.cumsum() - 1)[batch.discounted_rows[is_discount_selected]],
        batch.discounted_weights[is_discount_selected],
    )
