"""Writes a table that is sorted by `user_key` to one Parquet file, with names in place of its keys.

Such a table can have as many rows as the reviews. Merging it with the names, one row group at a time, takes
a third of the time of a hash join in SQL, and constant memory.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.common.filesystem import write_atomically
from pipeline.engine.arrow import concatenate_tables, convert_to_arrow, convert_to_batch
from pipeline.engine.cache import map_in_threads
from pipeline.engine.partitions import RowGroup, list_row_groups

# For each column of names: the table that has it, and its key.
NAME_SOURCES = {"user_id": ("users", "user_key"), "category": ("main_categories", "category_key")}

type TableFiles = Mapping[str, Sequence[Path]]


def export_named_table(files: TableFiles, table: str, columns: Sequence[str], target: Path) -> None:
    """Write the `columns` of a stored table. `files` are those of the engine's tables."""
    readers = [group.read_columns for group in list_row_groups(files[table], "user_key")]
    read_empty_table = partial(pq.read_table, files[table][0])
    write_named_rows(files, readers or [read_empty_table], columns, target)


def write_named_rows(
    files: TableFiles, readers: Sequence[Callable[[], pa.Table]], columns: Sequence[str], target: Path
) -> None:
    """Write one row group for each of `readers`, of which there is at least one."""
    is_one_row_per_user = "category" not in columns
    lookups = {
        name: _NameLookup(files[table], key, name, is_one_row_per_user)
        for name, (table, key) in NAME_SOURCES.items()
        if name in columns
    }

    def attach_names(read_rows: Callable[[], pa.Table]) -> pa.Table:
        rows = read_rows()
        arrays = [lookups[name].encode_keys(rows) if name in lookups else rows[name] for name in columns]
        return pa.Table.from_arrays(arrays, list(columns))

    row_groups = map_in_threads(attach_names, readers, threads=1)
    first = next(row_groups)
    # Without Arrow's schema in the file, readers get plain text and not categoricals.
    options = {
        "store_schema": False,
        "use_dictionary": _select_dictionary_columns(first),
        # Only ids are clustered, so the statistics of other columns would exclude no row group.
        "write_statistics": ["user_id"] * is_one_row_per_user,
    }
    target.parent.mkdir(exist_ok=True)
    with write_atomically(target) as file, pq.ParquetWriter(file, first.schema, **options) as writer:
        writer.write_table(first)
        for rows in row_groups:
            writer.write_table(rows)


def _select_dictionary_columns(rows: pa.Table) -> list[str]:
    """Floating-point values rarely repeat, and neither do the names that are not dictionary-encoded."""
    return [
        field.name
        for field in rows.schema
        if not (pa.types.is_floating(field.type) or field.type == pa.string())
    ]


class _NameLookup:
    """A table that is sorted by its key, of which only a few row groups are in memory at a time."""

    def __init__(self, files: Sequence[Path], key: str, name: str, is_unique: bool) -> None:
        self._groups, self._key, self._name = list_row_groups(files, key), key, name
        self._is_unique = is_unique
        self._read = lru_cache(2)(RowGroup.read_columns)

    def encode_keys(self, rows: pa.Table) -> pa.Array | pa.ChunkedArray:
        """Return the names of the rows' keys: as text if the keys are unique, or else as a dictionary."""
        if not len(rows):
            return pa.nulls(0, pa.string())
        keys = convert_to_batch(rows.select([self._key]))[self._key]
        low, high = keys.min(), keys.max()
        overlapping = concatenate_tables(
            self._read(g) for g in self._groups if g.first_key <= high and g.last_key >= low
        )
        known = convert_to_batch(overlapping.select([self._key]))[self._key]
        start, stop = np.searchsorted(known, [low, high + 1])
        names = overlapping[self._name][start:stop]
        if self._is_unique and len(names) == len(keys):
            return names
        positions = np.zeros(high - low + 1, np.int32)
        positions[known[start:stop] - low] = np.arange(stop - start)
        indices = convert_to_arrow(positions.take(keys - low))
        return (
            names.take(indices)
            if self._is_unique
            else pa.DictionaryArray.from_arrays(indices, names.combine_chunks())
        )
