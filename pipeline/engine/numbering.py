"""Numbers the rows of a table file by file. In SQL, Spark would move all rows to a single task."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.common.filesystem import write_atomically
from pipeline.engine.arrow import convert_to_arrow
from pipeline.engine.partitions import ROW_GROUP_SIZE


def write_numbered_file(key: str, directory: Path, task: tuple[Path, int]) -> None:
    """Copy the task's file to `directory`, with a first column `key` that counts from the task's number."""
    source, next_key = task
    options = {"use_dictionary": False, "column_encoding": {key: "DELTA_BINARY_PACKED"}}
    with pq.ParquetFile(source) as parquet, write_atomically(directory / source.name) as path:
        schema = parquet.schema_arrow.remove_metadata().insert(0, pa.field(key, pa.int32()))
        with pq.ParquetWriter(path, schema, store_schema=False, **options) as writer:
            for batch in parquet.iter_batches(ROW_GROUP_SIZE, use_threads=False):
                keys = np.arange(next_key, next_key + len(batch), dtype=np.int32)
                writer.write_batch(pa.record_batch([convert_to_arrow(keys), *batch.columns], schema))
                next_key += len(batch)
