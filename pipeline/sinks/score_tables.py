"""The output directory of `crowdcred score`."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.common.errors import UsageError
from pipeline.common.filesystem import write_atomically
from pipeline.config.workspace import Workspace
from pipeline.publications.reader import list_publications
from pipeline.sinks.filesystem import create_foreign_file_error

WRITERS = ("DuckDB", "parquet-cpp-arrow")


def write_score_tables(workspace: Workspace, tables: Sequence[Path], output_directory: Path) -> list[Path]:
    """Move `tables` to `output_directory`. Nothing is written if one would replace a foreign file."""
    resolved_directory = output_directory.resolve()
    if any(resolved_directory.is_relative_to(other.directory) for other in list_publications(workspace)):
        raise UsageError(
            f"--out: {output_directory} is inside a published date. Choose another directory.",
            code="output_in_publication",
            path=output_directory,
            key="--out",
        )
    targets = {table: output_directory / table.name for table in tables}
    for table, target in targets.items():
        if target.exists(follow_symlinks=False) and not _is_earlier_output(target, table):
            raise create_foreign_file_error(target, "give another --out")
    for table, target in targets.items():
        with write_atomically(target) as path:
            shutil.move(table, path)
    return list(targets.values())


def _is_earlier_output(existing: Path, new: Path) -> bool:
    """An earlier output has this table's columns, and one of our writers. Data frames add metadata."""
    try:
        old_metadata, new_metadata = pq.read_metadata(existing), pq.read_metadata(new)
    except OSError, pa.ArrowException:
        return False
    return (
        (old_metadata.created_by or "").startswith(WRITERS)
        and old_metadata.schema.names == new_metadata.schema.names
        and old_metadata.metadata == new_metadata.metadata
    )
