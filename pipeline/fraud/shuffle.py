"""An external sort of the reviews by item and time, through files that every worker can read.

Item counts are known, so each partition is a range of item keys. This takes a quarter of the CPU time of
`order by` into Parquet, and later passes need not decode the files.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pipeline.fraud.reviews import Reviews, compute_cumulative_sum

PARTITION_ROWS = 250_000
RECORD = np.dtype([("users", np.int32), ("items", np.int32), ("ratings", float), ("days", float)])


@dataclass(frozen=True)
class Chunk:
    """One batch's records in a file. Those of partition k are offsets[k]:offsets[k + 1]."""

    file: Path
    offsets: np.ndarray

    def read_partition(self, index: int) -> np.ndarray:
        start, stop = self.offsets[index : index + 2]
        return np.fromfile(self.file, RECORD, stop - start, offset=start * RECORD.itemsize)


def assign_partitions(item_counts: np.ndarray, min_reviews: int) -> tuple[np.ndarray, int]:
    """Return each item's partition, and their number. Items below `min_reviews` get that number as index."""
    is_included = item_counts >= min_reviews
    starts = compute_cumulative_sum(item_counts[is_included].astype(np.int64))[:-1]
    used, indices = np.unique_inverse(starts // PARTITION_ROWS)
    partitions = np.full(len(item_counts), len(used), np.min_scalar_type(len(used)))
    partitions[is_included] = indices
    return partitions, len(used)


def write_chunk(reviews: Reviews, partitions: np.ndarray, partition_count: int, directory: Path) -> Chunk:
    indices = partitions.take(reviews.items)
    order = indices.argsort(kind="stable")  # a radix sort
    offsets = indices.take(order).searchsorted(np.arange(partition_count + 1, dtype=indices.dtype))
    records = np.empty(offsets[-1], RECORD)
    for name in RECORD.names or ():
        records[name] = getattr(reviews, name).take(order[: len(records)])
    file = directory / f"chunk-{reviews.users[0]}"
    records.tofile(file)
    return Chunk(file, offsets)


def sort_partition(index: int, chunks: Sequence[Chunk], directory: Path) -> Path:
    records = np.concatenate([chunk.read_partition(index).view("V24") for chunk in chunks]).view(RECORD)
    order = np.fmin(records["days"], np.inf).argsort()  # NaN would disable the vectorised sort
    items = records["items"].take(order)
    items -= items.min()
    records = records.take(order.take(items.astype(np.min_scalar_type(items.max())).argsort(kind="stable")))
    with (directory / f"partition-{index}").open("wb") as file:
        for name in RECORD.names or ():
            np.save(file, np.ascontiguousarray(records[name]))
    return Path(file.name)


def apply_to_partition[T](function: Callable[[Reviews], T], path: Path) -> T:
    with path.open("rb") as file:
        return function(Reviews(*(np.load(file) for _ in RECORD.names or ())))
