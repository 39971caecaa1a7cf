"""Reviews in batches of whole accounts. Every pass over them is a pure function of one batch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from pipeline.common.arrays import find_run_starts
from pipeline.scores.ratings import GroupedReviews

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

SIDE_COUNT = 3  # below, at and above the midpoint of the scale


@dataclass(frozen=True)
class AccountBatch(GroupedReviews):
    """`ratings` are scaled to 0..1."""

    days: np.ndarray  # since the epoch; NaN for an undated review

    @classmethod
    def from_reviews(
        cls, users: np.ndarray, items: np.ndarray, ratings: np.ndarray, days: np.ndarray
    ) -> Self:
        """Build a batch from reviews that are sorted by user."""
        starts = find_run_starts(users)
        return cls(users[starts], np.append(starts, len(users)).astype(np.int32), items, ratings, days)

    @cached_property
    def review_counts(self) -> np.ndarray:
        return np.diff(self.starts)

    @cached_property
    def tokens(self) -> np.ndarray:
        """Each review's (item, side of the scale), as one integer."""
        return SIDE_COUNT * self.items + (self.ratings >= 0.5) + (self.ratings > 0.5)

    @cached_property
    def is_extreme(self) -> np.ndarray:
        return (self.ratings == 0) | (self.ratings == 1)

    def reduce_by_reviewer(self, operation: np.ufunc, values: np.ndarray) -> np.ndarray:
        return operation.reduceat(values, self.starts[:-1])

    def select_accounts(self, is_selected: np.ndarray) -> Self:
        reviews = self.repeat_per_review(is_selected)
        users = np.repeat(self.keys[is_selected], self.review_counts[is_selected])
        return self.from_reviews(users, self.items[reviews], self.ratings[reviews], self.days[reviews])

    @classmethod
    def from_batches(cls, batches: Sequence[Self]) -> Self:
        reviews = [(b.repeat_per_review(b.keys), b.items, b.ratings, b.days) for b in batches]
        return cls.from_reviews(*map(np.concatenate, zip(*reviews, strict=True)))


class AccountSource(Protocol):
    """All reviews of a date. `function` must be picklable."""

    @property
    def item_ranks(self) -> np.ndarray:
        """By item key, the rank of `item_id`: a tie-break that is independent of the load order."""

    @property
    def is_anonymous(self) -> np.ndarray:
        """By user key."""

    @property
    def rating_step(self) -> float:
        """The smallest gap between two common ratings, as a share of the scale."""

    def map_accounts[T](self, function: Callable[[AccountBatch], T]) -> Iterator[T]:
        """Yield the result for each batch, in the order of the user keys."""

    def map_ratings[T](self, function: Callable[[AccountBatch], T]) -> Iterator[T]:
        """Like map_accounts, but faster: the batches may be small, and their `days` may be NaN."""


def concatenate_columns[T: DataclassInstance](parts: Sequence[T]) -> T:
    """Concatenate dataclasses whose fields are arrays."""
    names = [field.name for field in fields(parts[0])]
    return type(parts[0])(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))
