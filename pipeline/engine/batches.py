"""Splits a table into batches for a pure function."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.common.filesystem import write_atomically
from pipeline.engine.arrow import Batch, convert_to_batch, convert_to_table
from pipeline.engine.cache import map_in_threads
from pipeline.engine.partitions import ROW_GROUP_SIZE, Partition, partition_table

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Matrix(Protocol):
    def __getitem__(self, rows: np.ndarray, /) -> csr_array: ...


@dataclass(frozen=True)
class Lookup:
    """A sparse matrix stored as (key, column, value) rows, sorted by key."""

    table: str
    key: str
    column: str
    value: str
    shape: tuple[int, int]

    def load_matrix(self, files: Sequence[Path], threads: int = 1) -> csr_array:
        from scipy.sparse import csr_array

        edges = np.cumsum([0, *(pq.read_metadata(file).num_rows for file in files)])
        columns, values = np.empty(edges[-1], np.int32), np.empty(edges[-1])
        starts: np.ndarray = np.zeros(self.shape[0] + 1, np.int32 if edges[-1] < 2**31 else np.int64)

        def fill_arrays(file_index: int) -> np.ndarray:
            with pq.ParquetFile(files[file_index]) as parquet:
                part = convert_to_batch(parquet.read([self.key, self.column, self.value], use_threads=False))
            part_slice = slice(edges[file_index], edges[file_index + 1])
            columns[part_slice], values[part_slice] = part[self.column], part[self.value]
            return part[self.key]

        for keys in map_in_threads(fill_arrays, range(len(files)), threads):
            if len(keys):
                starts[keys[0] + 1 : keys[-1] + 2] += np.bincount(keys - keys[0])
        return csr_array((values, columns, starts.cumsum(dtype=starts.dtype)), self.shape)


@dataclass(frozen=True)
class Batches:
    """Ranges of a table that is sorted by `key`, as arrays by column name.

    With `whole_keys`, a batch has all the rows of its keys. With a `lookup`, the function
    gets a second argument: the matrix's row for each row of the batch.
    """

    table: str
    key: str
    columns: Sequence[str]
    rows: int = 65_536
    whole_keys: bool = True
    lookup: Lookup | None = None


def map_partition[T](
    function: Callable[..., T], batches: Batches, matrix: Matrix | None, partition: Partition
) -> list[T]:
    results = []
    for batch in map(convert_to_batch, partition.iterate_batches(batches.columns, batches.rows)):
        rows = [matrix[batch[batches.lookup.key]]] if batches.lookup and matrix is not None else []
        results.append(function(batch, *rows))
    return results


def load_partition[T](function: Callable[..., T], batches: Batches, partition: Partition) -> T:
    """Apply `function` to the partition as a single batch."""
    [result] = map_partition(function, replace(batches, rows=2**31), None, partition)
    return result


def read_first_batch(files: Sequence[Path], batches: Batches) -> Batch:
    """Read a sample on the driver. The table must have rows."""
    [partition, *_] = partition_table(files, batches.key, 1, batches.rows)
    return convert_to_batch(next(partition.iterate_batches(batches.columns, batches.rows)))


def store_partition(
    function: Callable[..., Any],
    batches: Batches,
    matrix: Matrix | None,
    directories: Sequence[Path],
    indexed_partition: tuple[int, Partition],
) -> None:
    file_index, partition = indexed_partition
    outputs = zip(*map_partition(function, batches, matrix, partition), strict=True)
    for directory, results in zip(directories, outputs, strict=True):
        table = pa.concat_tables(map(convert_to_table, results))
        integers = [field.name for field in table.schema if pa.types.is_integer(field.type)]
        with write_atomically(directory / f"part-{file_index:06}.parquet") as file:
            pq.write_table(
                table,
                file,
                row_group_size=ROW_GROUP_SIZE,
                use_dictionary=False,
                column_encoding=dict.fromkeys(integers, "DELTA_BINARY_PACKED"),
                compression="none",
                write_statistics=integers,
            )
