"""Finds the reviewers who would raise a group's EDiv most. A linear bound excludes nearly all the others.

For the group's summed expertise x with the reviewer's added, the prior shares p, and any shares q,

    divergence(x, p) = Σ x ln(q / p) / Σ x + divergence(x, q) ≥ Σ x ln(q / p) / Σ x.

The bound is tight for q near x, and one sparse product evaluates it for all reviewers and groups.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from pipeline.common.arrays import Runs
from pipeline.engine.arrow import Batch

DIGITS = 9
BOUND_MARGIN = 1e-8  # exceeds the rounding to DIGITS


@dataclass(frozen=True)
class ItemGroup:
    user_keys: np.ndarray  # ascending
    expertise: np.ndarray  # summed over the reviewers, by main category
    threshold: float  # only a reviewer who gives a higher EDiv is a candidate


@dataclass(frozen=True)
class CandidateSearch:
    groups: list[ItemGroup]
    excluded_keys: np.ndarray  # ascending
    prior: np.ndarray  # the mean expertise, by main category
    count: int  # of reviewers to find for each group

    def raise_thresholds(self, batch: Batch) -> Self:
        """Return a search that skips the reviewers whom `count` reviewers of `batch` surpass."""
        groups = [
            replace(group, threshold=max(group.threshold, scores.min() - BOUND_MARGIN))
            if len(scores) >= self.count
            else group
            for group, (_, scores) in zip(self.groups, self.score_batch(batch), strict=True)
        ]
        return replace(self, groups=groups)

    def score_batch(self, batch: Batch) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return each group's top user keys and scores, from the expertise rows of whole reviewers."""
        by_user = Runs.from_keys(batch["user_key"])
        user_keys = batch["user_key"].take(by_user.starts)
        entries = (batch["expertise"], batch["category_key"], by_user.edges.astype(np.int32))
        vectors = csr_array(entries, (len(by_user), len(self.prior)))
        slopes, limits = self._bound_terms
        is_possible = (vectors @ slopes <= limits).T
        results = []
        for group, rows in zip(self.groups, map(np.flatnonzero, is_possible), strict=True):
            keys = user_keys.take(rows)
            scores = self._compute_scores(group, vectors[rows]) if len(rows) else np.empty(0)
            is_excluded = _find_in_sorted(keys, group.user_keys) | _find_in_sorted(keys, self.excluded_keys)
            is_kept = (scores > group.threshold) & ~is_excluded
            results.append(self.keep_top_scores(keys[is_kept], scores[is_kept]))
        return results

    def keep_top_scores(self, user_keys: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Keep the `count` highest scores and their ties."""
        if len(scores) <= self.count:
            return user_keys, scores
        is_kept = scores >= np.partition(scores, -self.count)[-self.count]
        return user_keys[is_kept], scores[is_kept]

    @cached_property
    def _bound_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """A reviewer's vector v can exceed the threshold of group k only if v @ slopes[:, k] <= limits[k]."""
        shares = self.prior / self.prior.sum()
        expertise = np.array([group.expertise for group in self.groups])
        thresholds = np.array([group.threshold for group in self.groups])
        expected = expertise + 0.5 * shares / shares.max()  # about what the best reviewers add
        slopes = np.log(expected / expected.sum(axis=1, keepdims=True) / shares)
        slopes += np.log(np.maximum(thresholds - BOUND_MARGIN, 1e-300))[:, None]
        return np.ascontiguousarray(slopes.T), -(slopes * expertise).sum(axis=1)

    def _compute_scores(self, group: ItemGroup, vectors: csr_array) -> np.ndarray:
        """The EDiv with each of `vectors` added. A reviewer changes only their categories' terms."""
        before, categories, added = group.expertise, vectors.indices, vectors.data
        after, by_user = before.take(categories) + added, Runs(vectors.indptr)
        terms = after * np.log(after / self.prior.take(categories))
        terms -= (earlier_terms := xlogy(before, before / self.prior)).take(categories)
        totals = before.sum() + by_user.sum_values(added)
        sums = earlier_terms.sum() + by_user.sum_values(terms)
        return np.round(totals * np.exp(-sums / totals) / self.prior.sum(), DIGITS)


def _find_in_sorted(keys: np.ndarray, sorted_keys: np.ndarray) -> np.ndarray:
    """Return a mask of the `keys` that are in `sorted_keys`."""
    return sorted_keys.searchsorted(keys) != sorted_keys.searchsorted(keys, "right")
