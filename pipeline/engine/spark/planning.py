"""Choices that Spark's planner cannot make, or would need a pass over the data for."""

import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq
from pyspark.sql import DataFrame, functions

from pipeline.engine.partitions import count_file_rows, list_row_groups

FINAL_KEY_ORDER = re.compile(r"^order by (?P<key>user_key|item_key)\s*\Z", re.MULTILINE)
# Spark estimates a table's size from its files, in which sorted keys take almost no space.
MAX_BROADCAST_ROWS, MAX_BROADCAST_BYTES = 2_000_000, 16 * 2**20
ROWS_PER_PARTITION = 1_000_000
# A job's results pass through the heaps of the executors and of the driver all at once.
MAX_JOB_RESULT_BYTES, MAX_TASKS_PER_CORE = 192 * 2**20, 8


def choose_job_size(result_bytes: int, core_count: int) -> int:
    """Return the number of tasks in one job, if each returns `result_bytes`."""
    return max(1, min(MAX_JOB_RESULT_BYTES // result_bytes, MAX_TASKS_PER_CORE * core_count))


def can_broadcast(files: Sequence[Path]) -> bool:
    size = sum(file.stat().st_size for file in files)
    return size <= MAX_BROADCAST_BYTES and count_file_rows(files) <= MAX_BROADCAST_ROWS


def sort_by_key(frame: DataFrame, key: str, inputs: Sequence[Sequence[Path]]) -> DataFrame:
    """Sort into equal ranges of the dense `key`. `order by` computes `frame` twice, to sample it first.

    `inputs` has the files of each table that `frame` reads.
    """
    keyed_files = [file for files in inputs if key in pq.read_schema(files[0]).names for file in files]
    max_key = max((group.last_key for group in list_row_groups(keyed_files, key)), default=0)
    core_count = frame.sparkSession.sparkContext.defaultParallelism
    partition_count = max(core_count, max(map(count_file_rows, inputs)) // ROWS_PER_PARTITION)
    keys_per_partition = max_key // partition_count + 1
    partition = functions.expr(f"cast({key} div {keys_per_partition} as int)")
    return frame.repartitionById(partition_count, partition).sortWithinPartitions(key)
