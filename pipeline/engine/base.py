"""The interface through which stages read and write tables. DuckDB and Spark both implement it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

import duckdb
import pyarrow as pa

from pipeline.config.settings import EngineSettings
from pipeline.engine.batches import Batches
from pipeline.engine.cache import CachedBatches


class Engine(Protocol):
    """A directory of Parquet tables, with SQL and batch functions over them.

    `name` is a file of sql/ without its suffix, and `params` are bound to its placeholders.
    Functions that are passed to an engine must be picklable.
    """

    directory: Path
    files: dict[str, list[Path]]
    connection: duckdb.DuckDBPyConnection  # on the driver
    settings: EngineSettings
    threads: int
    is_cluster: bool

    def fetch_rows(self, name: str, **params: Any) -> list[dict[str, Any]]:
        """Run a query with a small result."""

    def fetch_arrow(self, name: str, **params: Any) -> pa.Table:
        """Run a query whose result fits in the driver's memory."""

    def fetch_sql(self, sql: str, **params: Any) -> pa.Table:
        """Like fetch_arrow, for generated SQL."""

    def materialize_table(self, name: str, into: str | None = None, **params: Any) -> None:
        """Store a query's result as the table `into`, by default named after the SQL file."""

    def materialize_locally(self, name: str, into: str | None = None, **params: Any) -> None:
        """Like materialize_table, but always with DuckDB on the driver."""

    def export_table(self, name: str, file: Path, **params: Any) -> None:
        """Write a query's result to one Parquet file."""

    def read_table(self, table: str, columns: Sequence[str] | None = None) -> pa.Table: ...

    def count_rows(self, table: str) -> int: ...

    def write_table(self, table: str, data: pa.Table) -> None: ...

    def write_rows(self, table: str, columns: str, rows: Sequence[Sequence[Any]] = ()) -> None:
        """Store a small table. `columns` is a SQL column list, such as "id integer, name varchar"."""

    def attach_table(self, table: str, files: Sequence[Path]) -> None:
        """Register existing Parquet files as a table, without copying them."""

    def copy_table(self, table: str, into: str) -> None: ...

    def link_table(self, table: str, into: str) -> None:
        """Like copy_table, with hard links: for a table that is not published."""

    def number_rows(self, table: str, into: str, key: str, first_key: int) -> None:
        """Store `table` with a new first column `key`, which counts its rows from `first_key`."""

    def drop_table(self, table: str) -> None: ...

    def run_concurrently[T](self, *jobs: Callable[[], T]) -> list[T]:
        """Run independent jobs on the driver, and return their results in order."""

    def run_task[T](self, function: Callable[[], T], table: str) -> T:
        """Call `function`, which reads `table`, on one worker."""

    def map_tasks[S, T](self, function: Callable[[S], T], tasks: Sequence[S]) -> Iterator[T]:
        """Apply `function` to each task on the workers, and yield the results in order."""

    def map_batches[T](self, function: Callable[..., T], batches: Batches) -> Iterator[T]:
        """Yield the result for each batch in key order. Results should be much smaller than batches."""

    def transform_batches(self, function: Callable[..., Any], batches: Batches, into: dict[str, str]) -> None:
        """Store the output of `function`, which returns one batch per table of `into`.

        `into` maps each table to its SQL column list, which is used when the input is empty.
        """

    def cache_batches[T](self, function: Callable[..., T], batches: Batches) -> CachedBatches[T]:
        """Keep the result for each batch in the workers' memory, for repeated passes."""

    def enforce_memory_limit(self) -> None:
        """Call before allocating a date's arrays: reduces `threads`, or raises InsufficientMemoryError."""

    def count_stage_slots(self) -> int:
        """Return how many stages may run at the same time."""

    def get_stage_memory_share(self, stage_name: str) -> float:
        """Return the share of the available memory that a stage needs."""

    def set_memory_share(self, share: float) -> None:
        """Set the share of `engine.memory` above which the driver's DuckDB spills to disk."""

    def create_cursor(self) -> duckdb.DuckDBPyConnection:
        """Open a DuckDB connection on the driver, with its own temporary tables."""

    def use_cursor(self, connection: duckdb.DuckDBPyConnection) -> AbstractContextManager[None]:
        """Run this thread's local queries on `connection`, and close it on exit."""

    def close(self) -> None: ...
