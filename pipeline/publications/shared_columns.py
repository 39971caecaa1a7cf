"""Stores once the columns that an internal table shares with a published table.

The internal table keeps its other columns, and the index of each row in the published table.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.engine.arrow import concatenate_tables

ROW_INDEX_COLUMN = "published_row_index"
ROW_GROUP_SIZE = 122_880  # DuckDB's default; batches are partitioned by row group


def read_parquet_files(files: Sequence[Path]) -> pa.Table:
    return concatenate_tables(pq.ParquetFile(file).read() for file in files)


def remove_shared_columns(internal: pa.Table, published: pa.Table) -> pa.Table | None:
    """Return `internal` without the columns that `published` repeats, or None if their values differ."""
    types = dict(zip(published.column_names, published.schema.types, strict=True))
    names = [
        field.name
        for field in internal.schema
        if types.get(field.name) == field.type and not pa.types.is_nested(field.type)
    ]
    if not names or internal.num_rows != published.num_rows:
        return None
    row_indices = np.arange(internal.num_rows, dtype=np.int32)
    if not _has_equal_columns(internal, published, names):
        sort_keys = [(name, "ascending") for name in names]
        row_indices[pc.sort_indices(internal, sort_keys).to_numpy()] = pc.sort_indices(published, sort_keys)
        if not _has_equal_columns(internal, published.select(names).take(row_indices), names):
            return None
    return internal.drop_columns(names).append_column(ROW_INDEX_COLUMN, pa.array(row_indices))


def restore_shared_columns(
    internal_files: Sequence[Path], published_file: Path, columns: Sequence[str], output_file: Path
) -> None:
    """Invert `remove_shared_columns`, and write the table's `columns` to `output_file`."""
    table = read_parquet_files(internal_files)
    shared_names = [name for name in columns if name not in table.column_names]
    shared = pq.ParquetFile(published_file).read(shared_names).take(table[ROW_INDEX_COLUMN])
    restored = pa.table({name: (shared if name in shared_names else table)[name] for name in columns})
    pq.write_table(restored, output_file, ROW_GROUP_SIZE, compression="none", use_dictionary=False)


def _has_equal_columns(first: pa.Table, second: pa.Table, names: Sequence[str]) -> bool:
    return all(first[name].equals(second[name]) for name in names)
