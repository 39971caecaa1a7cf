"""The default engine: DuckDB for SQL, and a thread per core for batches."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from itertools import accumulate
from operator import call
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from pipeline.common.logging import track_progress
from pipeline.engine.batches import Batches, Lookup, Matrix, load_partition, map_partition, store_partition
from pipeline.engine.cache import CachedBatches, map_in_threads
from pipeline.engine.catalog import Catalog
from pipeline.engine.memory import (
    DatasetSizes,
    get_max_stage_count,
    get_max_thread_count,
    get_stage_memory_share,
)
from pipeline.engine.numbering import write_numbered_file
from pipeline.engine.partitions import Partition, partition_table


class LocalEngine(Catalog):
    """Implements `Engine`."""

    is_cluster = False

    def materialize_table(self, name: str, into: str | None = None, **params: Any) -> None:
        self.materialize_locally(name, into, **params)

    def export_table(self, name: str, file: Path, **params: Any) -> None:
        self.export_locally(name, file, **params)

    def run_concurrently[T](self, *jobs: Callable[[], T]) -> list[T]:
        """The first job runs in this thread, which owns the temporary tables and receives SIGINT."""
        with ThreadPoolExecutor(self.threads) as pool:
            others = [pool.submit(job) for job in jobs[1:]]
            return [job() for job in jobs[:1]] + [other.result() for other in others]

    def run_task[T](self, function: Callable[[], T], table: str) -> T:
        [result] = self._map_partitions(call, [function], table)
        return result

    def map_tasks[S, T](self, function: Callable[[S], T], tasks: Sequence[S]) -> Iterator[T]:
        return map_in_threads(function, tasks, self.threads)

    def map_batches[T](self, function: Callable[..., T], batches: Batches) -> Iterator[T]:
        partitions = self._list_partitions(batches)
        run_task = partial(map_partition, function, batches, self._load_matrix(batches.lookup))
        for results in self._map_partitions(run_task, partitions, batches.table):
            yield from results

    def transform_batches(self, function: Callable[..., Any], batches: Batches, into: dict[str, str]) -> None:
        partitions = self._list_partitions(batches)
        if not partitions:
            for table, columns in into.items():
                self.write_rows(table, columns)
            return
        with ExitStack() as stack:
            directories = [stack.enter_context(self._replace_table(table)) for table in into]
            run_task = partial(
                store_partition, function, batches, self._load_matrix(batches.lookup), directories
            )
            deque(self._map_partitions(run_task, list(enumerate(partitions)), batches.table), maxlen=0)

    def number_rows(self, table: str, into: str, key: str, first_key: int) -> None:
        files = self.files[table]
        first_keys = accumulate((pq.read_metadata(file).num_rows for file in files), initial=first_key)
        with self._replace_table(into) as directory:
            tasks = list(zip(files, first_keys, strict=False))
            deque(self._map_partitions(partial(write_numbered_file, key, directory), tasks, table), maxlen=0)

    def cache_batches[T](self, function: Callable[..., T], batches: Batches) -> CachedBatches[T]:
        return CachedBatches(
            list(self.map_tasks(partial(load_partition, function, batches), self._list_partitions(batches))),
            self.threads,
        )

    def enforce_memory_limit(self) -> None:
        if not self.is_cluster:
            self.threads = min(self.threads, get_max_thread_count(self.settings, self._sizes))

    def count_stage_slots(self) -> int:
        return 1 if self.is_cluster else min(self.threads, get_max_stage_count(self.settings, self._sizes))

    def get_stage_memory_share(self, stage_name: str) -> float:
        return get_stage_memory_share(self.settings, self._sizes, stage_name)

    @cached_property
    def _sizes(self) -> DatasetSizes:
        return DatasetSizes(**self.fetch_rows("scores/sizes")[0])

    def _count_workers(self, table: str) -> int:
        return self.threads

    def _map_partitions[S, T](
        self, function: Callable[[S], T], tasks: Sequence[S], table: str
    ) -> Iterator[T]:
        map_tasks = self.map_tasks if self._needs_workers({table}) else partial(LocalEngine.map_tasks, self)
        return track_progress(map_tasks(function, tasks), len(tasks), table)

    def _needs_workers(self, tables: set[str]) -> bool:
        """Whether a step that reads `tables` should run on the cluster, and not on the driver."""
        return False

    def _list_partitions(self, batches: Batches) -> list[Partition]:
        return partition_table(
            self.files[batches.table],
            batches.key,
            self._count_workers(batches.table),
            batches.rows,
            batches.whole_keys,
        )

    def _load_matrix(self, lookup: Lookup | None) -> Matrix | None:
        return lookup.load_matrix(self.files[lookup.table], self.threads) if lookup else None
