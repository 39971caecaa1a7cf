"""The engine on Spark. Tables stay Parquet files in the workspace, which every worker must see."""

import pickle
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from py4j.protocol import Py4JError
from pyspark import RDD
from pyspark.errors import PySparkException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from pipeline.common.errors import CrowdcredError, RunError
from pipeline.engine.batches import Batches, Lookup, Matrix, load_partition
from pipeline.engine.cache import CachedBatches, Sums, accumulate_sums
from pipeline.engine.local import LocalEngine
from pipeline.engine.partitions import ROW_GROUP_SIZE
from pipeline.engine.queries import find_identifiers, read_query
from pipeline.engine.spark.dialect import translate_query
from pipeline.engine.spark.planning import FINAL_KEY_ORDER, can_broadcast, choose_job_size, sort_by_key
from pipeline.engine.spark.session import extract_error_cause, get_spark_session
from pipeline.engine.spark.shared_matrix import SharedMatrix, write_shared_matrix

FIRST_JOB_TASKS = 4  # their results show how many fit in one job
MAX_TASKS_PER_SLICE = 32  # Spark caches a slice whole or not at all
# Planning and scheduling a job takes about a second, in which the driver finishes a smaller step.
MIN_CLUSTER_BYTES = 32 * 2**20
# A query with a small result writes nothing, so the driver is the faster one up to this multiple.
FETCH_SIZE_FACTOR = 16
# Tables derived from these are built on the workers at any size, so a small trial run tests the cluster.
REVIEW_TABLES = {"stored_reviews", "incoming"}


class SparkEngine(LocalEngine):
    is_cluster = True

    @property
    def spark(self) -> SparkSession:
        return get_spark_session(self.settings)

    @property
    def core_count(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def materialize_table(self, name: str, into: str | None = None, **params: Any) -> None:
        tables = find_identifiers(read_query(name))
        if not (tables & REVIEW_TABLES or self._needs_workers(tables)):
            return self.materialize_locally(name, into, **params)
        with self._replace_table(into or name.rpartition("/")[2]) as directory:
            self._write_parts(name, params, directory)

    def export_table(self, name: str, file: Path, **params: Any) -> None:
        """All workers compute the rows, and one concatenates their files."""
        if not self._needs_workers(find_identifiers(read_query(name))):
            return self.export_locally(name, file, **params)
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=self.directory) as temporary:
            (directory := Path(temporary)).chmod(self.directory.stat().st_mode)
            self._write_parts(name, params, directory)
            [merged] = self.map_tasks(_concatenate_parts, [directory])
            shutil.move(merged, file)

    def fetch_sql(self, sql: str, **params: Any) -> pa.Table:
        if not self._needs_workers(find_identifiers(sql), FETCH_SIZE_FACTOR):
            return super().fetch_sql(sql, **params)
        with _translate_errors():
            return self._create_frame(sql, params).toArrow()

    def fetch_rows(self, name: str, **params: Any) -> list[dict[str, Any]]:
        if not self._needs_workers(find_identifiers(read_query(name)), FETCH_SIZE_FACTOR):
            return super().fetch_rows(name, **params)
        with _translate_errors():
            return [row.asDict() for row in self._create_frame(read_query(name), params).collect()]

    def map_tasks[S, T](self, function: Callable[[S], T], tasks: Sequence[S]) -> Iterator[T]:
        if self._is_small_date:
            yield from super().map_tasks(function, tasks)
            return
        start, job_size = 0, min(self.core_count, FIRST_JOB_TASKS)
        while start < len(tasks):
            with _translate_errors():
                job = self._parallelize_tasks(tasks[start : start + job_size])
                payloads = job.map(partial(_run_task, function)).collect()
            start += job_size
            job_size = choose_job_size(max(map(len, payloads)), self.core_count)
            for result in map(pickle.loads, payloads):
                if isinstance(result, CrowdcredError):
                    raise result
                yield result

    def cache_batches[T](self, function: Callable[..., T], batches: Batches) -> CachedBatches[T]:
        if self._is_small_date:
            return super().cache_batches(function, batches)
        return _CachedRDD(
            self._parallelize_tasks(self._list_partitions(batches)).map(
                partial(load_partition, function, batches)
            )
        )

    @property
    def _is_small_date(self) -> bool:
        return "reviews" in self.files and not self._needs_workers({"reviews"})

    def _needs_workers(self, tables: set[str], size_factor: int = 1) -> bool:
        files = (file for table in tables & self.files.keys() for file in self.files[table])
        return sum(file.stat().st_size for file in files) >= size_factor * MIN_CLUSTER_BYTES

    def _count_workers(self, table: str) -> int:
        return self.threads if self._is_small_date or not self._needs_workers({table}) else self.core_count

    def _write_parts(self, name: str, params: dict[str, Any], directory: Path) -> None:
        sql = read_query(name)
        with _translate_errors():
            if order := FINAL_KEY_ORDER.search(sql):
                frame = self._create_frame(sql[: order.start()], params)
                tables = find_identifiers(sql) & self.files.keys()
                frame = sort_by_key(frame, order["key"], [self.files[table] for table in tables])
            else:
                frame = self._create_frame(sql, params)
            frame.write.parquet(f"file://{directory}", mode="append")

    def _parallelize_tasks[S](self, tasks: Sequence[S]) -> RDD[S]:
        """A Spark task takes 0.2 s to start, so each runs several of `tasks`."""
        slices_per_core = ceil(len(tasks) / (MAX_TASKS_PER_SLICE * self.core_count))
        return self.spark.sparkContext.parallelize(tasks, min(len(tasks), slices_per_core * self.core_count))

    def _load_matrix(self, lookup: Lookup | None) -> Matrix | None:
        if lookup is None or self._is_small_date:
            return super()._load_matrix(lookup)
        shared = SharedMatrix(self.directory / f".{lookup.table}-matrix", lookup.shape)
        list(self.map_tasks(partial(write_shared_matrix, lookup, shared), [self.files[lookup.table]]))
        return shared

    def _create_frame(self, sql: str, params: dict[str, Any]) -> DataFrame:
        sql, tables = translate_query(sql, params)
        for table in tables & self.files.keys():
            files = self.files[table]
            schema = from_arrow_schema(pq.read_schema(files[0]), prefer_timestamp_ntz=True)
            paths = ["file://" + re.sub(r"[][{}*?\\]", r"\\\g<0>", str(file)) for file in files]
            frame = self.spark.read.schema(schema).parquet(*paths)
            (frame.hint("broadcast") if can_broadcast(files) else frame).createOrReplaceTempView(table)
        return self.spark.sql(sql)


class _CachedRDD[S](CachedBatches[S]):
    """Spark computes a lost worker's batches again from the files."""

    def __init__(self, batches: RDD[S]) -> None:
        self._cached = batches.cache()

    def map_batches[T](self, function: Callable[[S], T]) -> CachedBatches[T]:
        return _CachedRDD(self._cached.map(function))

    def sum_batches(self, function: Callable[[S], Sums]) -> list[np.ndarray]:
        with _translate_errors():
            return list(self._cached.map(function).treeReduce(accumulate_sums))


def _concatenate_parts(directory: Path) -> Path:
    parts, merged = sorted(directory.glob("*.parquet")), directory / "merged"
    with pq.ParquetWriter(merged, pq.read_schema(parts[0]).remove_metadata(), store_schema=False) as writer:
        for part in parts:
            for batch in pq.ParquetFile(part).iter_batches(ROW_GROUP_SIZE):
                writer.write_batch(batch)
    return merged


def _run_task[S, T](function: Callable[[S], T], task: S) -> bytes:
    """Pickle the result. An expected error is a result too, because a retry would not help."""
    try:
        return pickle.dumps(function(task))
    except CrowdcredError as error:
        return pickle.dumps(error)


@contextmanager
def _translate_errors() -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException) as error:
        raise RunError(
            f"A Spark job failed, and nothing was published: {extract_error_cause(error)}"
        ) from error
