"""The reviews in batches of complete reviewers. Each pass over them is a pure function of one batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from pipeline.engine.cache import CachedBatches, accumulate_sums

Scale = tuple[float, float]
BLOCK_SIZE = 65_536


@dataclass(frozen=True)
class GroupedReviews:
    """Reviewers with all their reviews. Those of reviewer k are at starts[k]:starts[k + 1]."""

    keys: np.ndarray
    starts: np.ndarray
    items: np.ndarray
    ratings: np.ndarray

    def build_matrix(self, n_items: int, values: np.ndarray | None = None) -> csr_array:
        """Return a reviewers × items matrix of `values` (one per review), by default ones."""
        values = np.ones(len(self.items)) if values is None else values
        return csr_array((values, self.items, self.starts), shape=(len(self.keys), n_items))

    def sum_by_reviewer(self, values: np.ndarray) -> np.ndarray:
        """Sum `values`, one per review. A sparse product is faster than `reduceat` over short runs."""
        column = (values.astype(float, copy=False), np.zeros(len(values), np.int32), self.starts)
        return csr_array(column, shape=(len(self.keys), 1)) @ np.ones(1)

    def repeat_per_review(self, values: np.ndarray) -> np.ndarray:
        """Repeat `values`, one per reviewer, for each of their reviews."""
        return np.repeat(values, np.diff(self.starts))


@dataclass(frozen=True)
class ReviewerBatch(GroupedReviews):
    """The input of the rating model."""

    features: np.ndarray  # features × reviewers; independent of the rating values
    trust: np.ndarray  # each reviewer's weight in the priors: 1, or less for a suspected account
    # The reviews whose weight in their item's score is not 1. Blocks omit them.
    discounted_rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    discounted_weights: np.ndarray = field(default_factory=lambda: np.empty(0))

    @classmethod
    def from_sorted_reviews(
        cls, users: np.ndarray, items: np.ndarray, ratings: np.ndarray, features: np.ndarray
    ) -> Self:
        """Build a batch from reviews sorted by user. `features` has a column for every user key."""
        starts = np.flatnonzero(np.r_[True, users[1:] != users[:-1], True]).astype(np.int32)
        keys = users[starts[:-1]]
        trust = np.broadcast_to(1.0, len(keys))
        return cls(
            keys,
            starts,
            items.astype(np.int32),
            _downcast_ratings(ratings),
            features.take(keys, axis=1),
            trust,
        )

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self.starts).astype(float)

    def iterate_blocks(self) -> Iterator[Self]:
        """Yield BLOCK_SIZE reviewers at a time, so that per-reviewer arrays stay in the CPU cache."""
        for first in range(0, len(self.keys), BLOCK_SIZE):
            block, starts = slice(first, first + BLOCK_SIZE), self.starts[first : first + BLOCK_SIZE + 1]
            reviews = slice(starts[0], starts[-1])
            items, ratings = self.items[reviews], self.ratings[reviews]
            yield type(self)(
                self.keys[block],
                starts - starts[0],
                items,
                ratings,
                self.features[:, block],
                self.trust[block],
            )

    def build_weighted_matrix(self, n_items: int, values: np.ndarray | None = None) -> csr_array:
        """Like build_matrix, with each value multiplied by its review's weight. Overwrites `values`."""
        matrix = self.build_matrix(n_items, values)
        matrix.data[self.discounted_rows] *= self.discounted_weights
        return matrix


@dataclass(frozen=True)
class RatingDataset:
    batches: CachedBatches[ReviewerBatch]
    n_items: int  # exceeds every item key; a key may have no review
    driver_batches: CachedBatches[ReviewerBatch] | None = None  # further batches, held by the driver

    @classmethod
    def from_reviews(
        cls, users: np.ndarray, items: np.ndarray, ratings: np.ndarray, features: np.ndarray | None = None
    ) -> Self:
        """Build a single-batch dataset from reviews in any order."""
        order = np.argsort(users, kind="stable")
        features = np.empty((0, users.max() + 1)) if features is None else features
        batch = ReviewerBatch.from_sorted_reviews(users[order], items[order], ratings[order], features)
        return cls(CachedBatches([batch]), int(items.max()) + 1)

    def sum_batches(self, function: Callable[[ReviewerBatch], Sequence[np.ndarray]]) -> list[np.ndarray]:
        """Sum the arrays that `function` returns for each batch."""
        sums = self.batches.sum_batches(function)
        if self.driver_batches:
            accumulate_sums(sums, self.driver_batches.sum_batches(function))
        return sums


def _downcast_ratings(ratings: np.ndarray) -> np.ndarray:
    """Copy `ratings` to the smallest dtype that represents them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        return next(downcast for dtype in "bfd" if np.array_equal(downcast := ratings.astype(dtype), ratings))
