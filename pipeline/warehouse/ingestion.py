"""Reads new files into `incoming`. On a cluster, each worker runs the same reader on splits of them."""

import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from duckdb import DuckDBPyConnection

from pipeline.common.errors import CrowdcredError
from pipeline.common.filesystem import write_atomically
from pipeline.common.logging import log
from pipeline.config.settings import EngineSettings
from pipeline.config.sources import Source
from pipeline.engine.base import Engine
from pipeline.engine.catalog import Catalog
from pipeline.engine.memory import DUCKDB_SHARE_WHEN_LOADING, get_duckdb_memory_limit
from pipeline.sources.files.reader import RowCounts, SourceFile, read_source
from pipeline.warehouse.splits import SPLIT_SPAN, Split, split_file

ID_TABLES = ("incoming_user_ids", "incoming_item_ids")  # an id may occur several times


def read_files(
    engine: Engine, cursor: DuckDBPyConnection, source: Source, files: Sequence[SourceFile]
) -> list[RowCounts]:
    """Create `incoming`, `incoming_rejects` and ID_TABLES for the queries of `engine.use_cursor(cursor)`."""
    if not (engine.is_cluster and source.kind == "reviews"):
        memory_limit = get_duckdb_memory_limit(engine.settings, DUCKDB_SHARE_WHEN_LOADING)
        row_counts = read_source(cursor, source, files, engine.directory, memory_limit)
        for table in ID_TABLES:
            cursor.execute(f"create or replace temp view {table} as from incoming")
        return row_counts
    directory = Path(tempfile.mkdtemp(prefix=".ingestion-", dir=engine.directory))
    directory.chmod(engine.directory.stat().st_mode)  # the workers write to it
    splits = [split for index, file in enumerate(files) for split in split_file(index, file, source)]
    counts = _read_splits(engine, source, directory, splits)
    malformed = [Split(index, file) for index, file in enumerate(files) if counts[index] is None]
    for split in malformed:
        log.info("  %s has malformed rows, so one worker reads all of it", split.file.name)
        for path in directory.glob(f"*-{split.file_index}-*.parquet"):
            path.unlink()
    counts |= _read_splits(engine, source, directory, malformed)
    for table in ("incoming", "incoming_rejects", *ID_TABLES):
        engine.attach_table(table, sorted(directory.glob(f"{table}-*.parquet")))
    return [file_counts for file_counts in counts.values() if file_counts]


def _read_splits(
    engine: Engine, source: Source, directory: Path, splits: list[Split]
) -> dict[int, RowCounts | None]:
    """Return each file's counts, or None if its line numbers and validation need the whole file."""
    by_file: dict[int, list[tuple[Split, RowCounts | None]]] = {}
    task = partial(_read_split, source, engine.settings.model_copy(update={"threads": 1}), directory)
    for split, counts in zip(splits, engine.map_tasks(task, splits), strict=True):
        by_file.setdefault(split.file_index, []).append((split, counts))
    return {index: _sum_counts(results, source) for index, results in by_file.items()}


def _sum_counts(results: Sequence[tuple[Split, RowCounts | None]], source: Source) -> RowCounts | None:
    first_split, counts = results[0][0], [split_counts for _, split_counts in results if split_counts]
    if len(counts) < len(results):
        return None
    if first_split.is_whole_file:
        return counts[0]
    read, rejected, unrated = (
        sum(getattr(split_counts, name) for split_counts in counts)
        for name in ("read", "rejected", "unrated")
    )
    reject_limit = source.max_rejected * read if first_split.row_groups else 0
    return (
        RowCounts(read, rejected, unrated, first_split.file.skip_bytes) if rejected <= reject_limit else None
    )


def _read_split(source: Source, settings: EngineSettings, directory: Path, split: Split) -> RowCounts | None:
    with tempfile.TemporaryDirectory() as scratch, Catalog(Path(scratch), settings) as catalog:
        file = split.extract_file(Path(scratch))
        try:
            split_source = source if split.is_whole_file else source.model_copy(update={"max_rejected": 1})
            [counts] = read_source(catalog.connection, split_source, [file], Path(scratch))
        except CrowdcredError:
            if split.is_whole_file:
                raise
            return None
        parameters = {
            "incoming": {"file_no": split.file_index, "row_offset": split.index * SPLIT_SPAN},
            "incoming_rejects": {"file_no": split.file_index, "row_offset": split.row_offset},
        }
        for table in (*parameters, *ID_TABLES):
            with write_atomically(directory / f"{table}-{split.file_index}-{split.index}.parquet") as path:
                catalog.export_locally(f"warehouse/split_{table}", path, **parameters.get(table, {}))
        return counts
