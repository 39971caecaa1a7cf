"""Between Arrow and NumPy without a copy. PyArrow's own conversions import pandas, which takes 0.5 s."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

Batch = dict[str, np.ndarray]


def convert_to_batch(table: pa.Table) -> Batch:
    """Numeric and timestamp columns as arrays. A null becomes NaN or NaT; integers may hold none."""
    return {name: _convert_to_numpy(table[name]) for name in table.column_names}


def convert_to_table(batch: Batch) -> pa.Table:
    """Numeric arrays as a table. The masked entries of a masked array become nulls."""
    return pa.Table.from_arrays([convert_to_arrow(values) for values in batch.values()], list(batch))


def concatenate_tables(tables: Iterable[pa.Table]) -> pa.Table:
    """The files of one table may differ in which columns they declare nullable."""
    return pa.concat_tables(tables, promote_options="default")


def _convert_to_numpy(column: pa.ChunkedArray) -> np.ndarray:
    is_numeric = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_numeric and not column.null_count:
        chunks = [np.from_dlpack(chunk) for chunk in column.chunks or [pa.nulls(0, column.type)]]
        return chunks[0] if len(chunks) == 1 else np.concatenate(chunks)
    return column.to_numpy()


def convert_to_arrow(values: np.ndarray) -> pa.Array:
    if values.dtype.kind not in "iuf":
        return pa.array(values)
    valid = None
    if isinstance(values, np.ma.MaskedArray):
        valid = pa.py_buffer(np.packbits(~np.ma.getmaskarray(values), bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])
