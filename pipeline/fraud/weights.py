"""The weights of accounts and reviews, as calibration applies them to a batch."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.common.arrays import find_run_positions
from pipeline.fraud.reviews import Reviews, pack_review_keys
from pipeline.scores.ratings import ReviewerBatch

MIN_WEIGHT = 1e-6  # in the fit, so that a site whose every review is fraud still has a mean


@dataclass(frozen=True)
class Weights:
    """The exceptions from weight 1. A review's own weight overrides that of its account."""

    users: np.ndarray  # ascending
    account_weights: np.ndarray
    trust: np.ndarray
    review_keys: np.ndarray  # of pack_review_keys, ascending
    review_weights: np.ndarray

    def apply(self, batch: ReviewerBatch) -> ReviewerBatch:
        """Return `batch` with weights. `trust` is at most the mean weight of the account's reviews."""
        account_weights, trust = np.ones(len(batch.keys)), np.ones(len(batch.keys))
        indices, matches = _match_keys(batch.keys, self.users)
        account_weights[indices], trust[indices] = self.account_weights[matches], self.trust[matches]

        # Few accounts have a weight or an override, and only their reviews are read.
        accounts = np.union1d(indices, _match_keys(batch.keys, self.review_keys >> 32)[0])
        rows, runs = find_run_positions(batch.starts, accounts)
        weights = runs.repeat_values(account_weights[accounts])
        keys = pack_review_keys(runs.repeat_values(batch.keys[accounts]), batch.items[rows])
        matches, indices = _match_keys(self.review_keys, keys)
        weights[indices] = self.review_weights[matches]

        trust[accounts] = np.minimum(trust[accounts], runs.sum_values(weights) / runs.sizes)
        return replace(
            batch,
            trust=np.maximum(trust, MIN_WEIGHT),
            discounted_rows=rows[weights < 1].astype(np.int32),
            discounted_weights=np.maximum(weights[weights < 1], MIN_WEIGHT),
        )

    def drop_discounted(self, reviews: Reviews) -> Reviews:
        """Return the `reviews` whose weight is at least one half."""
        is_discounted = np.isin(reviews.users, self.users[self.account_weights < 0.5])
        rows = np.flatnonzero(np.isin(reviews.items, (self.review_keys & 0xFFFFFFFF).astype(np.int32)))
        matches, indices = _match_keys(self.review_keys, reviews[rows].keys)
        is_discounted[rows[indices]] = self.review_weights[matches] < 0.5
        return reviews[~is_discounted] if is_discounted.any() else reviews


def _match_keys(sorted_keys: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices into `sorted_keys` and into `keys` of the values that occur in both."""
    if not len(sorted_keys):
        return np.empty(0, np.intp), np.empty(0, np.intp)
    candidates = np.flatnonzero((keys >= sorted_keys[0]) & (keys <= sorted_keys[-1]))
    indices = sorted_keys.searchsorted(keys[candidates])
    is_match = sorted_keys[indices] == keys[candidates]
    return indices[is_match], candidates[is_match]
