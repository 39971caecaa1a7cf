"""Reads the files of one source into `incoming` (the valid rows) and `incoming_rejects`."""

import json
import math
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from pipeline.common.logging import log
from pipeline.config.sources import ReviewsSource, Source
from pipeline.engine.queries import read_query
from pipeline.sources.files.column_mapping import Layout, build_minimal_layout, detect_layout
from pipeline.sources.files.group_reader import FileGroupReader, RowCounts
from pipeline.sources.files.streams import SourceFile
from pipeline.sources.limits import validate_category_count
from pipeline.sources.placeholders import find_placeholders

__all__ = ["RowCounts", "SourceFile", "read_source"]

# Peak memory per byte of CSV, while the reviews are keyed and sorted.
MEMORY_PER_BYTE = 4
TYPICAL_COMPRESSION_RATIO = 3
MIN_ROW_BYTES = 30  # as CSV; a dictionary-encoded row is far smaller
_REJECT_COLUMNS = "file_no int, line bigint, reason text, raw text, user_id text, value text"

FileGroup = tuple[Layout, dict[int, SourceFile]]


def read_source(
    connection: duckdb.DuckDBPyConnection,
    source: Source,
    files: Sequence[SourceFile],
    scratch_directory: Path,
    memory_limit: float = math.inf,
    *,
    is_profiling: bool = False,
) -> list[RowCounts]:
    """Create the temporary `incoming` and `incoming_rejects`, and return each file's counts.

    sql/sources/incoming_<kind>.sql defines `incoming`. The connection must use UTC and preserve insertion
    order. Rows that would exceed `memory_limit` are written to Parquet in `scratch_directory`, which is
    faster than spilling them in every query. `is_profiling` disables the limits and the warnings.
    """
    groups = _group_by_layout(source, files)
    should_spill = MEMORY_PER_BYTE * sum(_estimate_text_bytes(*group) for group in groups) > memory_limit
    _drop_previous_tables(connection)
    connection.execute(f"create temp table incoming_rejects ({_REJECT_COLUMNS})")
    counts: dict[int, RowCounts] = {}
    readers: list[FileGroupReader] = []
    scratch_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=scratch_directory) as name:
        directory = Path(name)
        (directory / "empty").touch()  # gives `incoming` its columns if every file is empty
        empty_group = (build_minimal_layout(source), {0: SourceFile(directory / "empty", "")})
        for layout, group_files in groups or [empty_group]:
            table = f"incoming_part_{len(readers)}"
            spill_path = scratch_directory / f"{source.kind}-{table}.parquet" if should_spill else None
            readers.append(
                FileGroupReader(connection, source, layout, group_files, table, directory, spill_path)
            )
            counts |= readers[-1].read_rows(enforce_limits=not is_profiling)
    rows = " union all by name ".join(reader.accepted_rows for reader in readers)
    if isinstance(source, ReviewsSource) and source.anonymous:
        connection.execute(f"create temp view incoming_placeholder_rows as {rows}")
        rows = read_query("sources/assign_anonymous_ids")
    connection.execute(f"create temp view incoming_rows as {rows}")
    connection.execute(f"create temp view incoming as {read_query(f'sources/incoming_{source.kind}')}")
    if source.kind == "items" and not is_profiling:
        validate_category_count(connection, files)
    if isinstance(source, ReviewsSource) and not is_profiling:
        _warn_about_reviews(connection, source, groups, sum(count.read for count in counts.values()))
    return [counts.get(file_no, RowCounts()) for file_no in range(len(files))]


def _warn_about_reviews(
    connection: duckdb.DuckDBPyConnection, source: ReviewsSource, groups: Sequence[FileGroup], row_count: int
) -> None:
    """Report likely misreads. They are not corrected unasked, because that would change stored ids."""
    for layout, files in groups:
        if not layout.get_source_names("timestamp"):
            name = next(iter(files.values())).name
            log.info("  %s has no timestamp column, so its reviews count on every date", name)
    for (value,) in connection.execute(read_query("sources/formula_id")).fetchall():
        log.warning("  Warning: the id %r is a formula. Set unwrap_formulas = true under [reviews].", value)
    for placeholder in find_placeholders(connection, row_count) if source.anonymous != () else ():
        log.warning(
            "  Warning: user_id %r has %s ratings of %s items, and looks like a placeholder. Only its last "
            "rating of each item counts. To count each row as an anonymous reviewer, set anonymous = %s "
            "under [reviews]; anonymous = [] silences this warning.",
            placeholder.user_id,
            f"{placeholder.row_count:,}",
            f"{placeholder.item_count:,}",
            json.dumps([*(source.anonymous or ()), placeholder.user_id], ensure_ascii=False),
        )


def _drop_previous_tables(connection: duckdb.DuckDBPyConnection) -> None:
    for view in ("incoming", "incoming_rows", "incoming_placeholder_rows"):
        connection.execute(f"drop view if exists temp.{view}")
    query = "select table_name from duckdb_tables() where temporary and table_name similar to ?"
    for (table,) in connection.execute(query, [r"incoming_(part_\d+.*|rejects|dates)"]).fetchall():
        connection.execute(f"drop table temp.{table}")


def _estimate_text_bytes(layout: Layout, files: dict[int, SourceFile]) -> int:
    if layout.file_format == "parquet" and not layout.is_gzipped:
        footers = [pq.read_metadata(file.path) for file in files.values()]
        groups = [footer.row_group(index) for footer in footers for index in range(footer.num_row_groups)]
        return sum(max(group.total_byte_size, MIN_ROW_BYTES * group.num_rows) for group in groups)
    size = sum(file.path.stat().st_size - file.skip_bytes for file in files.values())
    return size * TYPICAL_COMPRESSION_RATIO if layout.is_gzipped else size


def _group_by_layout(source: Source, files: Sequence[SourceFile]) -> list[FileGroup]:
    """Group the files that one query can read. Empty files are omitted."""
    groups: dict[tuple[Layout, bool], dict[int, SourceFile]] = defaultdict(dict)
    for file_no, file in enumerate(files):
        if layout := detect_layout(file, source):
            is_resumed = file.skip_bytes > 0 and layout.is_seekable
            groups[layout, is_resumed][file_no] = file if is_resumed else replace(file, skip_bytes=0)
    return [(layout, group_files) for (layout, _), group_files in groups.items()]
