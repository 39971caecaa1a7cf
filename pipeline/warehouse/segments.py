"""The stored tables. A transaction stages new segments, which take effect once the manifest lists them."""

import copy
import shutil
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pipeline.common.filesystem import sync_to_disk
from pipeline.common.permissions import create_private_directory, restrict_access
from pipeline.config.erasures import ErasedIds
from pipeline.config.workspace import Workspace
from pipeline.engine.base import Engine
from pipeline.engine.factory import create_engine
from pipeline.engine.partitions import count_file_rows
from pipeline.schemas.datasets import STORED_TABLES
from pipeline.warehouse.database import Database
from pipeline.warehouse.integrity import compute_segment_checksum
from pipeline.warehouse.manifest import FORMAT_VERSION, SEGMENT_DIRECTORY, Manifest, Segment
from pipeline.warehouse.manifest_cache import write_manifest_cache
from pipeline.warehouse.migrations import migrate_warehouse
from pipeline.warehouse.recovery import apply_journal, recover_manifest, write_journal

MAX_SMALL_SEGMENTS = 16
SMALL_SEGMENT_BYTES = 2**24
SCRATCH_DIRECTORY = ".scratch"


class Warehouse:
    """One transaction. The engine sees every stored table by name, including uncommitted changes."""

    def __init__(self, workspace: Workspace, database: Database, engine: Engine) -> None:
        self.workspace, self.engine, self._database = workspace, engine, database
        self.directory = workspace.warehouse
        self._staging_directory = self.directory / SCRATCH_DIRECTORY / ".segments"
        self._staging_directory.mkdir(parents=True, exist_ok=True)
        self.manifest = recover_manifest(self.directory, database)
        self._committed_names = {segment.file for segment in self.manifest.segments}
        self.is_new = not self._committed_names
        for table, columns in STORED_TABLES.items():
            if not self.get_segment_paths(table):
                engine.write_rows("empty", columns)
                self._register_segments(table, "empty")
        self.attach_tables(engine)
        if self.manifest.format_version < FORMAT_VERSION:
            migrate_warehouse(self)
            self.commit()
            database.vacuum_file()
        elif not self.is_new and len(self.manifest.segments) > len(self._committed_names):
            self.commit()  # a table that this release adds

    @property
    def erased_ids(self) -> ErasedIds:
        return ErasedIds.from_digests(self.directory, self.manifest.digests)

    def attach_tables(self, engine: Engine) -> None:
        for table in STORED_TABLES:
            engine.attach_table(table, self.get_segment_paths(table))

    def get_segment_paths(self, table: str) -> list[Path]:
        """Return a table's segments, largest first: DuckDB plans joins by the size of the first file."""
        paths = [
            path if path.name in self._committed_names else self._staging_directory / path.name
            for path in self.manifest.get_segment_paths(self.directory, table)
        ]
        return sorted(paths, key=lambda path: -path.stat().st_size)

    def count_rows(self, table: str) -> int:
        """Count the rows of a stored or materialized table from its Parquet footers."""
        return count_file_rows(self.engine.files[table])

    def fetch_local_rows(self, query: str, **params: object) -> list[dict[str, Any]]:
        """Run a query with a small result in DuckDB, whatever the engine."""
        if not self.engine.is_cluster:
            return self.engine.fetch_rows(query, **params)
        self.engine.materialize_locally(query, "result", **params)
        return self.engine.read_table("result").to_pylist()

    def append_rows(self, table: str, source_table: str) -> None:
        """Move the files of `source_table` into a stored table. It remains readable under its own name."""
        if not self.count_rows(source_table):
            return
        if self.count_rows(table):
            self._register_segments(table, source_table)
            self._compact_segments(table)
        else:
            self.replace_table(table, source_table)

    def replace_table(self, table: str, source_table: str) -> None:
        self.manifest.segments = [segment for segment in self.manifest.segments if segment.part_of != table]
        self._register_segments(table, source_table)

    def rewrite_table(self, table: str, query: str, **params: object) -> None:
        """Replace a table with the result of `query`, in which the table is named `stored`."""
        self.engine.attach_table("stored", self.get_segment_paths(table))
        self.engine.materialize_locally(query, into="rewritten", **params)
        self.replace_table(table, "rewritten")

    @contextmanager
    def open_savepoint(self) -> Iterator[None]:
        """Roll back the block's changes if it raises."""
        saved = copy.deepcopy(self.manifest)
        try:
            yield
        except Exception:
            self.manifest = saved
            self.attach_tables(self.engine)
            raise

    def commit(self) -> None:
        manifest, segment_directory = self.manifest, self.directory / SEGMENT_DIRECTORY
        names = {segment.file for segment in manifest.segments}
        manifest.generation += 1
        write_journal(self.directory, manifest.generation, names ^ self._committed_names)
        segment_directory.mkdir(exist_ok=True)
        for segment in manifest.segments:
            path = segment_directory / segment.file
            if segment.file not in self._committed_names:
                sync_to_disk((self._staging_directory / segment.file).rename(path))
            segment.checksum = segment.checksum or compute_segment_checksum(path)
        sync_to_disk(segment_directory)
        self._database.write_manifest(manifest)
        write_manifest_cache(self.directory, manifest)
        apply_journal(self.directory, manifest)
        self._committed_names = names
        self.attach_tables(self.engine)

    def _register_segments(self, table: str, source_table: str) -> None:
        moved = {}
        for path in self.engine.files[source_table]:
            segment = Segment(table, f"{table}-{uuid.uuid4().hex}.parquet")
            moved[path] = path.rename(self._staging_directory / segment.file)
            self.manifest.segments.append(segment)
        for alias, paths in list(self.engine.files.items()):
            if moved.keys() & paths:
                self.engine.attach_table(alias, [moved.get(path, path) for path in paths])
        self.engine.attach_table(table, self.get_segment_paths(table))

    def _compact_segments(self, table: str) -> None:
        """Merge small segments, as every nightly load adds one that each query must open."""
        small = [path for path in self.get_segment_paths(table) if path.stat().st_size < SMALL_SEGMENT_BYTES]
        if len(small) > MAX_SMALL_SEGMENTS:
            self.engine.attach_table("stored", small)
            self.engine.materialize_locally("warehouse/compacted")
            names = {path.name for path in small}
            self.manifest.segments = [
                segment for segment in self.manifest.segments if segment.file not in names
            ]
            self._register_segments(table, "compacted")


@contextmanager
def open_warehouse(workspace: Workspace) -> Iterator[Warehouse]:
    """Lock, verify and migrate the warehouse. Uncommitted changes are discarded on exit."""
    scratch = workspace.warehouse / SCRATCH_DIRECTORY
    with workspace.lock("warehouse"):
        create_private_directory(workspace.warehouse, workspace.settings.privacy.group)
        shutil.rmtree(scratch, ignore_errors=True)
        try:
            with (
                closing(create_engine(scratch, workspace.settings.engine)) as engine,
                closing(Database(workspace.warehouse, engine)) as database,
            ):
                yield Warehouse(workspace, database, engine)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            restrict_access(workspace.warehouse, workspace.settings.privacy.group, recursive=True)


@contextmanager
def attach_warehouse(workspace: Workspace, engine: Engine) -> Iterator[Manifest]:
    """Lock and verify the warehouse, and let `engine` read the stored tables by name."""
    directory = workspace.warehouse
    with workspace.lock("warehouse"):
        with closing(Database(directory, engine)) as database:
            manifest = recover_manifest(directory, database)
        tables = {segment.part_of for segment in manifest.segments}
        if manifest.format_version < FORMAT_VERSION or STORED_TABLES.keys() - tables:
            with open_warehouse(workspace) as warehouse:
                if warehouse.is_new:
                    warehouse.commit()
                manifest = warehouse.manifest
        for table in STORED_TABLES:
            paths = manifest.get_segment_paths(directory, table)
            engine.attach_table(table, sorted(paths, key=lambda path: -path.stat().st_size))
        yield manifest
