"""Reviews as column arrays."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

MICROSECONDS_PER_DAY = 86_400e6


@dataclass(frozen=True)
class Reviews:
    """One element per review. `days` counts from 1970-01-01 UTC, and is NaN for an undated review."""

    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    days: np.ndarray

    @classmethod
    def concatenate(cls, parts: Iterable[Self]) -> Self:
        empty = (np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0), np.empty(0))
        columns = zip(empty, *((p.users, p.items, p.ratings, p.days) for p in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.users[rows], self.items[rows], self.ratings[rows], self.days[rows])

    @cached_property
    def keys(self) -> np.ndarray:
        return pack_review_keys(self.users, self.items)

    def exclude(self, other: Reviews) -> Self:
        """Return the reviews that are not in `other`. Fast if `other` has few of the items."""
        rows = np.flatnonzero(np.isin(self.items, other.items))
        rows = rows[np.isin(self[rows].keys, other.keys)]
        return self[np.delete(np.arange(len(self)), rows)] if len(rows) else self

    def select_item(self, item: int) -> Self:
        """Return the reviews of `item`. Requires rows sorted by item."""
        return self[slice(*self.items.searchsorted(np.array([item, item + 1], self.items.dtype)))]


def pack_review_keys(users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return one int64 per (user, item) pair, ordered by user and then by item."""
    return users.astype(np.int64) << 32 | items


def find_group_bounds(keys: np.ndarray) -> np.ndarray:
    """Return `bounds` such that the k-th run of equal `keys` is bounds[k]:bounds[k + 1]."""
    if not len(keys):
        return np.zeros(1, np.intp)
    return np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1], [True]]))


def compute_cumulative_sum(values: np.ndarray) -> np.ndarray:
    """Return `sums` such that values[a:b] adds up to sums[b] - sums[a]."""
    return np.cumulative_sum(values, include_initial=True)


def convert_to_days(timestamps: np.ndarray) -> np.ndarray:
    microseconds = timestamps.astype("datetime64[us]", copy=False)
    days = microseconds.view(np.int64) / MICROSECONDS_PER_DAY
    days[np.isnat(microseconds)] = np.nan
    return days


def convert_to_timestamps(days: np.ndarray) -> np.ndarray:
    return np.rint(days * MICROSECONDS_PER_DAY).astype("datetime64[us]")
