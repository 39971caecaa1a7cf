"""Splits a table that is sorted by a key into partitions, each for one thread or Spark task."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.engine.arrow import concatenate_tables, convert_to_batch

ROW_GROUP_SIZE = 122_880
PARTITION_ROWS = 500_000
MAX_KEY = 2**31 - 1


class RowGroup(NamedTuple):
    file: Path
    group_index: int
    rows: int
    first_key: int
    last_key: int

    def read_columns(self, columns: Sequence[str] | None = None) -> pa.Table:
        with pq.ParquetFile(self.file, metadata=_get_footer(self.file)) as file:
            return file.read_row_group(self.group_index, columns, use_threads=False)


@dataclass(frozen=True)
class Partition:
    """The rows of some row groups whose keys are in [start, stop)."""

    row_groups: Sequence[RowGroup]
    key: str
    start: int
    stop: int

    def iterate_batches(self, columns: Sequence[str] | None, rows: int) -> Iterator[pa.Table]:
        """Yield about `rows` rows at a time. All the partition's rows of a key are in one batch."""
        table = concatenate_tables(group.read_columns(columns) for group in self.row_groups).combine_chunks()
        keys = np.from_dlpack(table[self.key].chunk(0))
        first, last = np.searchsorted(keys, np.array([self.start, self.stop], keys.dtype))
        boundaries = np.searchsorted(keys, keys[first:last:rows]).tolist()
        for start, stop in pairwise(sorted({*boundaries, int(last)})):
            yield table.slice(start, stop - start)


def partition_table(
    files: Sequence[Path], key: str, workers: int, rows: int, whole_keys: bool = True
) -> list[Partition]:
    """Return disjoint partitions that cover the table. Without `whole_keys`, a key may span several."""
    groups = list_row_groups(files, key)
    if _have_overlap(groups):
        raise ValueError(f"{files[0].parent.name} is not sorted by {key}")
    if not whole_keys:
        return [Partition([group], key, 0, MAX_KEY) for group in groups]
    ends = np.cumsum([group.rows for group in groups], dtype=np.int64)
    total = int(ends[-1]) if groups else 0
    size = max(1, min(max(PARTITION_ROWS, rows), total // (4 * workers)))
    first_groups = np.searchsorted(ends, np.arange(0, total, size), side="right")
    edges = sorted({groups[index].first_key for index in first_groups} | {MAX_KEY})
    return [
        Partition([g for g in groups if g.last_key >= start and g.first_key < stop], key, start, stop)
        for start, stop in pairwise(edges)
    ]


def count_file_rows(files: Iterable[Path]) -> int:
    return sum(pq.read_metadata(file).num_rows for file in files)


def list_row_groups(files: Sequence[Path], key: str) -> list[RowGroup]:
    return [group for file in files for group in _iterate_row_groups(file, key)]


def order_disjoint_files(files: Sequence[Path], key: str) -> list[Path]:
    """Return the files with rows in the order of `key`, or none if the ranges of their row groups overlap."""
    groups = sorted(list_row_groups(files, key), key=lambda group: (group.first_key, group.last_key))
    return [] if _have_overlap(groups) else list(dict.fromkeys(group.file for group in groups))


def count_sorted_keys(files: Sequence[Path], key: str) -> int | None:
    """Return the number of distinct keys, or None if the table is not sorted by `key`."""
    count, last = 0, -1
    for group in list_row_groups(files, key):
        steps = np.diff(convert_to_batch(group.read_columns([key]))[key], prepend=np.int32(last))
        if steps.min() < 0:
            return None
        count, last = count + int(np.count_nonzero(steps)), group.last_key
    return count


def _have_overlap(groups: Sequence[RowGroup]) -> bool:
    return any(before.last_key > after.first_key for before, after in pairwise(groups))


def _iterate_row_groups(file: Path, key: str) -> Iterator[RowGroup]:
    metadata = _get_footer(file)
    for group_index in range(metadata.num_row_groups):
        group = metadata.row_group(group_index)
        if group.num_rows:
            columns = map(group.column, range(group.num_columns))
            keys = next(column for column in columns if column.path_in_schema == key).statistics
            yield RowGroup(file, group_index, group.num_rows, keys.min_raw, keys.max_raw)


def _get_footer(file: Path) -> pq.FileMetaData:
    """Cached, because a footer lists every row group: reading it for each would take quadratic time."""
    status = file.stat()
    return _read_footer(file, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(8)
def _read_footer(file: Path, *_version: int) -> pq.FileMetaData:
    return pq.read_metadata(file)
