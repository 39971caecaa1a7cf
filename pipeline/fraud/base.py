"""The detector interface: a function from a `ReviewSource` to `Finding`s."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import partial
from typing import Protocol

import numpy as np

from pipeline.fraud.distribution import Distribution
from pipeline.fraud.reviews import Reviews

MIN_ACCOUNTS = 5  # the smallest group that is reported


class Kind(StrEnum):
    BURST = "burst"
    RING = "ring"
    BRIGADE = "brigade"


@dataclass(frozen=True)
class Finding:
    """Reviews that are not independent of each other."""

    kind: Kind
    reviews: Reviews
    weight: float  # the share of `reviews` that honest reviewers would explain
    log_p_value: float
    evidence: str  # one sentence for a moderator


@dataclass(frozen=True)
class Site:
    """Statistics over all reviews. Arrays are indexed by item key or user key."""

    distribution: Distribution
    item_counts: np.ndarray
    item_means: np.ndarray
    item_ranks: np.ndarray  # position in item_id order: a tie-break that is independent of the load order
    is_anonymous: np.ndarray


class ReviewSource(Protocol):
    """A date's reviews in batches. `function` must be picklable, and its result smaller than its batch."""

    @property
    def site(self) -> Site: ...

    def map_accounts[T](self, function: Callable[[Reviews], T]) -> Iterable[T]:
        """Apply `function` to batches of whole accounts, sorted by user. `days` may be all NaN."""

    def map_items[T](self, function: Callable[[Reviews], T]) -> Iterable[T]:
        """Apply `function` to batches of whole items, sorted by item and time, undated reviews last.

        Items with fewer than MIN_ACCOUNTS reviews may be omitted.
        """


type Detector = Callable[[ReviewSource], Iterable[Finding]]


def read_items(source: ReviewSource, items: np.ndarray) -> Reviews:
    """Return the reviews of `items`, sorted by item and time."""
    is_selected = np.zeros(len(source.site.item_counts), bool)
    is_selected[items] = True
    select = partial(_select_rows, column="items", is_selected=is_selected)
    return Reviews.concatenate(source.map_items(select) if len(items) else ())


def read_accounts(source: ReviewSource, users: np.ndarray) -> Reviews:
    """Return the reviews of `users`, sorted by user."""
    is_selected = np.zeros(len(source.site.is_anonymous), bool)
    is_selected[users] = True
    select = partial(_select_rows, column="users", is_selected=is_selected)
    return Reviews.concatenate(source.map_accounts(select) if len(users) else ())


def _select_rows(reviews: Reviews, column: str, is_selected: np.ndarray) -> Reviews:
    return reviews[np.flatnonzero(is_selected.take(getattr(reviews, column)))]
