"""The features of the verdict model. Those that use verdicts leave out the account's own."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from pipeline.fraud.accounts.batches import SIDE_COUNT, AccountBatch, AccountSource
from pipeline.fraud.accounts.hashing import mix_bits
from pipeline.fraud.accounts.signals import Measurements

PERIOD_COUNT = 16  # a cohort is the reviews of one item in one period
SHRINKAGES = (2.0, 10.0)  # pseudo-counts of verdicts


@dataclass(frozen=True)
class Cohorts:
    """When each item was reviewed."""

    period_edges: np.ndarray  # in days
    counts: np.ndarray  # by cohort
    item_counts: np.ndarray
    item_means: np.ndarray
    item_times: np.ndarray  # the mean period of the item's reviews

    def find_groups(self, batch: AccountBatch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each review's item, token and cohort: three definitions of its co-reviewers."""
        return batch.items, batch.tokens, _find_cohorts(batch, self.period_edges)


@dataclass(frozen=True)
class VerdictTotals:
    """The verdicts of the reviewers in each item, token and cohort, minus the mean verdict."""

    keys: np.ndarray
    residuals: np.ndarray
    groups: list[np.ndarray]  # sorted, for each definition of co-reviewers
    sums: list[np.ndarray]
    counts: list[np.ndarray]

    @classmethod
    def from_accounts(cls, accounts: AccountBatch, residuals: np.ndarray, cohorts: Cohorts) -> Self:
        groups, sums, counts = [], [], []
        for review_groups in cohorts.find_groups(accounts):
            distinct, indices = np.unique(review_groups, return_inverse=True)
            groups.append(distinct)
            sums.append(np.bincount(indices, accounts.repeat_per_review(residuals)))
            counts.append(np.bincount(indices))
        return cls(accounts.keys, residuals, groups, sums, counts)


def fingerprint_accounts(source: AccountSource) -> np.ndarray:
    """Hash each account's reviews: a pseudo-random order that is independent of the keys."""
    return np.concatenate(list(source.map_accounts(partial(_hash_accounts, item_ranks=source.item_ranks))))


def count_cohorts(
    source: AccountSource, measurements: Measurements, selected_keys: np.ndarray
) -> tuple[Cohorts, AccountBatch]:
    """Count the cohorts, and collect the reviews of the selected accounts, in one pass."""
    activity, items = measurements.activity, measurements.items
    days = np.concatenate([activity.first_day, activity.last_day])
    days = days[~np.isnan(days)] if np.isfinite(measurements.horizon_day) else np.zeros(1)
    edges = np.quantile(days, np.arange(1, PERIOD_COUNT) / PERIOD_COUNT)
    counts, selected = np.zeros(PERIOD_COUNT * len(items.means), np.int32), []
    for cohorts, accounts in source.map_accounts(partial(_list_cohorts, edges=edges, keys=selected_keys)):
        np.add.at(counts, cohorts, np.int32(1))
        selected.append(accounts)
    period_sums = counts.reshape(-1, PERIOD_COUNT) @ np.arange(PERIOD_COUNT, dtype=np.int32)
    times = period_sums / np.maximum(items.review_counts, 1)
    return Cohorts(edges, counts, items.review_counts, items.means, times), AccountBatch.from_batches(
        selected
    )


def compute_review_features(batch: AccountBatch, cohorts: Cohorts, totals: VerdictTotals) -> np.ndarray:
    """Return the features that need the reviews: a row per feature, a column per account."""
    groups = cohorts.find_groups(batch)
    counts, item_means = batch.review_counts, cohorts.item_means.take(batch.items)
    popularity = np.log(cohorts.item_counts.take(batch.items))
    review_values = (
        batch.ratings,
        batch.ratings == 0,
        item_means,
        np.abs(batch.ratings - item_means),
        popularity,
        np.log(cohorts.counts.take(groups[-1])),
        groups[-1] % PERIOD_COUNT,
        cohorts.item_times.take(batch.items),
    )
    features = [batch.sum_by_reviewer(values) / counts for values in review_values]
    features += [batch.reduce_by_reviewer(np.minimum, popularity), np.log(counts)]

    positions = np.minimum(np.searchsorted(totals.keys, batch.keys), len(totals.keys) - 1)
    is_labelled = totals.keys[positions] == batch.keys
    own_counts = batch.repeat_per_review(is_labelled)
    own_residuals = batch.repeat_per_review(totals.residuals[positions] * is_labelled)
    for index, group_size in enumerate((1, SIDE_COUNT, PERIOD_COUNT)):
        rows = np.full(group_size * len(cohorts.item_counts), -1, np.int32)
        rows[totals.groups[index]] = np.arange(len(totals.groups[index]))
        rows = rows.take(groups[index])
        sums = np.append(totals.sums[index], 0).take(rows) - own_residuals
        verdict_counts = np.append(totals.counts[index], 0).take(rows) - own_counts
        for shrinkage, divisor in zip(SHRINKAGES, (counts, np.sqrt(counts)), strict=True):
            features.append(batch.sum_by_reviewer(sums / (verdict_counts + shrinkage)) / divisor)
    return np.array(features, np.float32)


def get_account_features(measurements: Measurements, indices: np.ndarray) -> np.ndarray:
    """Return the features that are already measured: a row per feature, a column per index."""
    comparison, similarity = measurements.comparison, measurements.similarity
    columns = (
        *measurements.z_scores.values(),
        similarity.cosine,
        similarity.association,
        comparison.squared_error,
        comparison.expected_squared_error,
    )
    return np.array([column[indices] for column in columns])


def _hash_accounts(batch: AccountBatch, item_ranks: np.ndarray) -> np.ndarray:
    hashes = item_ranks.take(batch.items).astype(np.uint64)
    for values in (batch.ratings, np.nan_to_num(batch.days)):
        hashes = mix_bits(mix_bits(hashes) + values.view(np.uint64))
    return batch.reduce_by_reviewer(np.add, hashes)


def _find_cohorts(batch: AccountBatch, edges: np.ndarray) -> np.ndarray:
    """Undated reviews fall in the first period."""
    periods = np.zeros(len(batch.items), np.int8)
    for edge in edges:
        periods += batch.days > edge
    return PERIOD_COUNT * batch.items + periods


def _list_cohorts(
    batch: AccountBatch, edges: np.ndarray, keys: np.ndarray
) -> tuple[np.ndarray, AccountBatch]:
    return _find_cohorts(batch, edges), batch.select_accounts(np.isin(batch.keys, keys))
