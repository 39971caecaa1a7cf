"""What each account does, and what the other reviewers of its items do."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pipeline.fraud.accounts.batches import SIDE_COUNT, AccountBatch, AccountSource, concatenate_columns

PRIOR_REVIEWS = 2  # pseudo-count that shrinks a mean over few reviews to the site's mean
MIN_CONSENSUS_REVIEWS = 5  # an item with fewer reviews has no mean worth copying


@dataclass(frozen=True)
class Activity:
    """Per account, from its own reviews alone."""

    keys: np.ndarray
    review_count: np.ndarray
    extreme_count: np.ndarray
    first_day: np.ndarray  # NaN without a dated review
    last_day: np.ndarray


@dataclass(frozen=True)
class ItemStatistics:
    """The arrays are by item key, except `token_counts`."""

    token_counts: np.ndarray
    review_counts: np.ndarray
    means: np.ndarray
    variances: np.ndarray  # 0 below MIN_CONSENSUS_REVIEWS
    # Columns: the shrunk sums of the reviewers' traits, and the weight of one reviewer in them.
    trait_means: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Per account, relative to the other reviewers of its items."""

    coreviewer_extremeness: np.ndarray
    coreviewer_pace: np.ndarray
    own_weight: np.ndarray  # of the account itself in those two means, until exclude_own_traits
    compared_count: np.ndarray  # reviews that can show copying
    squared_error: np.ndarray  # their mean squared distance from the other reviewers' mean
    expected_squared_error: np.ndarray  # the mean variance of those items
    rating_variance: np.ndarray


def summarize_activity(source: AccountSource) -> tuple[Activity, ItemStatistics]:
    item_count = len(source.item_ranks)
    token_counts = np.zeros(SIDE_COUNT * item_count, np.int64)
    parts, sums = [], np.zeros((4, item_count))
    for activity, batch_sums in source.map_accounts(partial(_summarize_batch, item_count=item_count)):
        parts.append(activity)
        for total, batch_sum in zip((token_counts, *sums), batch_sums, strict=True):
            total += batch_sum

    counts = token_counts.reshape(-1, SIDE_COUNT).sum(axis=1)
    means = sums[0] / np.maximum(counts, 1)
    variances = np.maximum(sums[1] - means * sums[0], 0) / np.maximum(counts - 1, 1)
    site_means = sums[2:].sum(axis=1, keepdims=True) / counts.sum()
    trait_sums = np.vstack([sums[2:] + PRIOR_REVIEWS * site_means, np.ones(item_count)])
    trait_means = np.ascontiguousarray((trait_sums / (counts - 1 + PRIOR_REVIEWS)).T)
    variances[counts < MIN_CONSENSUS_REVIEWS] = 0
    return concatenate_columns(parts), ItemStatistics(token_counts, counts, means, variances, trait_means)


def compare_with_coreviewers(batch: AccountBatch, items: ItemStatistics) -> Comparison:
    counts = batch.review_counts
    trait_means = (batch.build_matrix(len(items.means)) @ items.trait_means).T / counts

    variances = items.variances.take(batch.items)
    item_counts = items.review_counts.take(batch.items)
    leave_one_out = item_counts / np.maximum(item_counts - 1, 1)
    errors = np.square((batch.ratings - items.means.take(batch.items)) * leave_one_out)
    # Agreement at an end of the scale is censored: five stars for a five-star item shows no copying.
    is_compared = (variances > 1e-9) & ~(batch.is_extreme & (errors < variances))
    compared_count = batch.sum_by_reviewer(is_compared)
    divisor = np.maximum(compared_count, 1)
    mean_rating = batch.sum_by_reviewer(batch.ratings) / counts
    columns = (
        *trait_means,
        compared_count,
        batch.sum_by_reviewer(errors * is_compared) / divisor,
        batch.sum_by_reviewer(variances * is_compared) / divisor,
        np.maximum(batch.sum_by_reviewer(np.square(batch.ratings)) / counts - mean_rating**2, 0),
    )
    return Comparison(*(column.astype(np.float32) for column in columns))


def exclude_own_traits(comparison: Comparison, activity: Activity) -> Comparison:
    """Turn the means over all reviewers of an account's items into means over the others."""
    extremeness, pace = _compute_traits(activity)
    for own_trait, means in (
        (extremeness, comparison.coreviewer_extremeness),
        (pace, comparison.coreviewer_pace),
    ):
        own_trait *= comparison.own_weight
        np.subtract(means, own_trait, out=own_trait)
    return replace(
        comparison,
        coreviewer_extremeness=extremeness,
        coreviewer_pace=pace,
        own_weight=np.broadcast_to(np.float32(0), len(pace)),
    )


def compute_extremeness(activity: Activity) -> np.ndarray:
    """The share of ratings at an end of the scale, shrunk towards 0."""
    return np.divide(activity.extreme_count, activity.review_count + 1, dtype=np.float32)


def compute_pace(activity: Activity) -> np.ndarray:
    """The log of the reviews per day between the first and the last; NaN without dates."""
    pace = activity.last_day - activity.first_day + 1
    return np.log(np.divide(activity.review_count, pace, out=pace, dtype=np.float32), out=pace)


def _measure_activity(batch: AccountBatch) -> Activity:
    return Activity(
        batch.keys,
        batch.review_counts,
        batch.sum_by_reviewer(batch.is_extreme).astype(np.int32),
        batch.reduce_by_reviewer(np.fmin, batch.days).astype(np.float32),
        batch.reduce_by_reviewer(np.fmax, batch.days).astype(np.float32),
    )


def _compute_traits(activity: Activity) -> tuple[np.ndarray, np.ndarray]:
    return compute_extremeness(activity), np.nan_to_num(compute_pace(activity), copy=False)


def _summarize_batch(batch: AccountBatch, item_count: int) -> tuple[Activity, list[np.ndarray]]:
    activity = _measure_activity(batch)
    items = batch.items.astype(np.intp)
    values = [
        batch.ratings,
        np.square(batch.ratings),
        *map(batch.repeat_per_review, _compute_traits(activity)),
    ]
    token_counts = np.bincount(batch.tokens, minlength=SIDE_COUNT * item_count)
    return activity, [token_counts, *(np.bincount(items, value, item_count) for value in values)]
