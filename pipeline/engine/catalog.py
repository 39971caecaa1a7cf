"""A directory of Parquet tables, exposed to DuckDB as views. Sufficient for reading a published date."""

import glob
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import duckdb

from pipeline.common.filesystem import link_file
from pipeline.config.settings import EngineSettings
from pipeline.engine.memory import (
    DUCKDB_SHARE,
    get_duckdb_memory_limit,
    get_thread_limit,
    limit_to_available_memory,
)
from pipeline.engine.queries import find_identifiers, read_query

if TYPE_CHECKING:
    import pyarrow as pa

OFFLINE_CONFIG = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}


class Catalog:
    """Each table is a directory of Parquet files. Thread-safe. `Engine` documents the methods."""

    def __init__(self, directory: Path, settings: EngineSettings, spill: Path | None = None) -> None:
        self.directory = directory
        self.files: dict[str, list[Path]] = {}
        self._pending_views: set[str] = set()
        self._spill = tempfile.TemporaryDirectory(prefix=".spill-", dir=spill)
        self.connection = duckdb.connect(config={**OFFLINE_CONFIG, "temp_directory": self._spill.name})
        self.settings = settings = limit_to_available_memory(settings, self.connection)
        self._thread_state = threading.local()
        self._thread_state.connection = self.connection
        self._view_lock = threading.Lock()
        self.threads = min(
            settings.threads or count_available_cores(self.connection), get_thread_limit(settings)
        )
        self.set_memory_share(DUCKDB_SHARE)
        _disable_progress_bar(self.connection).execute(
            f"set threads = {self.threads}; set global timezone = 'UTC'"
        )
        for table in sorted(directory.glob("[!.]*/")):
            self.attach_table(table.name, sorted(table.glob("*.parquet")))
        self._get_connection(" ".join(self.files))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.connection.close()
        self._spill.cleanup()

    def set_memory_share(self, share: float) -> None:
        self.connection.execute(f"set memory_limit = '{get_duckdb_memory_limit(self.settings, share)}B'")

    def attach_table(self, table: str, files: Sequence[Path]) -> None:
        self.files[table] = list(files)
        self._pending_views.add(table)

    def fetch_rows(self, name: str, **params: Any) -> list[dict[str, Any]]:
        result = self._get_connection(read_query(name)).execute(read_query(name), params)
        columns = [column[0] for column in result.description]
        return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def fetch_arrow(self, name: str, **params: Any) -> pa.Table:
        return self.fetch_sql(read_query(name), **params)

    def fetch_sql(self, sql: str, **params: Any) -> pa.Table:
        return self._get_connection(sql).sql(sql, params=params).to_arrow_table()

    def read_table(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        return self._get_connection(table).table(table).select(*columns or ["*"]).to_arrow_table()

    def count_rows(self, table: str) -> int:
        return self._get_connection(table).table(table).count("*").fetchall()[0][0]

    def materialize_locally(self, name: str, into: str | None = None, **params: Any) -> None:
        with self._replace_table(into or name.rpartition("/")[2]) as directory:
            self._copy_to_file(read_query(name), params, directory / "part-0.parquet")

    def export_locally(self, name: str, file: Path, **params: Any) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        self._copy_to_file(read_query(name), params, file, version="v1")  # which every reader knows

    def write_table(self, table: str, data: pa.Table) -> None:
        import pyarrow.parquet as pq

        from pipeline.engine.partitions import ROW_GROUP_SIZE

        text_columns = [field.name for field in data.schema if field.type == "string"]
        with self._replace_table(table) as directory:
            pq.write_table(data, directory / "part-0.parquet", ROW_GROUP_SIZE, use_dictionary=text_columns)

    def write_rows(self, table: str, columns: str, rows: Sequence[Sequence[Any]] = ()) -> None:
        with self._replace_table(table) as directory:
            self._copy_to_file(*build_values_query(columns, rows), directory / "part-0.parquet")

    def copy_table(self, table: str, into: str) -> None:
        self._duplicate_table(table, into, shutil.copyfile)

    def link_table(self, table: str, into: str) -> None:
        self._duplicate_table(table, into, link_file)

    def drop_table(self, table: str) -> None:
        self._get_connection("").execute(f'drop view if exists "{table}"')
        self._pending_views.discard(table)
        del self.files[table]
        shutil.rmtree(self.directory / table, ignore_errors=True)

    def create_cursor(self) -> duckdb.DuckDBPyConnection:
        return _disable_progress_bar(self.connection.cursor())

    @contextmanager
    def use_cursor(self, connection: duckdb.DuckDBPyConnection) -> Iterator[None]:
        previous, self._thread_state.connection = self._get_connection(""), connection
        try:
            yield
        finally:
            self._thread_state.connection = previous
            connection.close()

    def _get_connection(self, sql: str) -> duckdb.DuckDBPyConnection:
        """Return this thread's connection, with views for the tables in `sql`.

        Views are created lazily, because creating one reads its files' footers.
        """
        if not hasattr(self._thread_state, "connection"):
            self._thread_state.connection = self.create_cursor()
        with self._view_lock:
            for table in self._pending_views & find_identifiers(sql):
                self._thread_state.connection.execute(build_view_sql(table, self.files[table]))
                self._pending_views.discard(table)
        return self._thread_state.connection

    def _duplicate_table(self, table: str, into: str, duplicate_file: Callable[[Path, Path], object]) -> None:
        with self._replace_table(into) as directory:
            width = len(str(len(self.files[table])))  # the names must sort like the indices
            for file_index, file in enumerate(self.files[table]):
                duplicate_file(file, directory / f"part-{file_index:0{width}}.parquet")

    def _copy_to_file(self, sql: str, params: dict[str, Any], file: Path, version: str = "v2") -> None:
        """Row order is kept only under `order by`: preserving it otherwise would serialize the threads."""
        options = f"parquet_version {version}, dictionary_size_limit 2000, write_bloom_filter false"
        options += ", row_group_size_bytes '8MB'"  # a thread holds a row group, and long ids make one large
        session = self._get_connection(sql)
        session.execute("set session preserve_insertion_order = false")
        try:
            session.execute(f"copy ({sql}) to {quote_literal(str(file))} (format parquet, {options})", params)
        finally:
            session.execute("set session preserve_insertion_order = true")

    @contextmanager
    def _replace_table(self, table: str) -> Iterator[Path]:
        """Yield a temporary directory that replaces `table` on success, so that stages are retryable."""
        temporary, final = self.directory / f".{table}", self.directory / table
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir(parents=True)
        yield temporary
        shutil.rmtree(final, ignore_errors=True)
        temporary.rename(final)
        self.attach_table(table, sorted(final.glob("*.parquet")))


def _disable_progress_bar(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets, it is off and locked
        connection.execute("set enable_progress_bar = false")
    return connection


def count_available_cores(connection: duckdb.DuckDBPyConnection) -> int:
    """DuckDB's default respects the cgroup quota, and the affinity mask respects `taskset`."""
    cores: int = connection.execute("select current_setting('threads')").fetchall()[0][0]
    return min(cores, len(os.sched_getaffinity(0))) if hasattr(os, "sched_getaffinity") else cores


def build_view_sql(table: str, files: Sequence[Path]) -> str:
    return f'create or replace view "{table}" as from {build_parquet_scan(files)}'


def build_parquet_scan(files: Sequence[Path]) -> str:
    """A view cannot take bound values, so the paths are quoted."""
    paths = ", ".join(quote_literal(glob.escape(str(file))) for file in files)
    return f"read_parquet([{paths}], hive_partitioning = false)"


def build_values_query(columns: str, rows: Sequence[Sequence[Any]]) -> tuple[str, dict[str, Any]]:
    """Return a query that selects `rows`, and its parameters: one list per column."""
    declared = [column.split() for column in columns.split(",")]
    values = {f"c{index}": [row[index] for row in rows] for index in range(len(declared))}
    selected = (
        f'unnest($c{index}::{sql_type}[]) as "{name}"' for index, (name, sql_type) in enumerate(declared)
    )
    return f"select {', '.join(selected)}", values


def quote_literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
