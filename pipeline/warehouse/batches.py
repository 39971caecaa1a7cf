"""Reads what is new in one source into a batch, which load.py then stores."""

import datetime as dt
import re
from dataclasses import dataclass, field, replace

from duckdb import DuckDBPyConnection

from pipeline.common.errors import CrowdcredError
from pipeline.common.logging import log
from pipeline.config.fingerprints import hash_parser_config
from pipeline.config.sources import Source
from pipeline.sources.connectors.registry import create_connector
from pipeline.sources.files.reader import RowCounts, SourceFile
from pipeline.warehouse.file_changes import FileChanges, NewFile, compute_checksums, detect_file_changes
from pipeline.warehouse.ingestion import read_files
from pipeline.warehouse.manifest import FileRecord, Load, Manifest, SkippedFile, State
from pipeline.warehouse.segments import Warehouse


@dataclass(frozen=True)
class LoadOptions:
    as_of: dt.date | None = None  # the date being published, from which undated deletions count
    force_reload: bool = False  # also read the files that were loaded or reverted
    keep_old_readings: bool = False  # apply changed source settings to new files only
    confirm_deletions: bool = False  # ignore `max_deleted`
    skip_invalid_files: bool = False  # record an invalid file in the manifest, and load the others


@dataclass
class StagedBatch:
    """The new files of one source, read and not yet stored."""

    source: Source
    options: LoadOptions
    known: dict[str, FileRecord]  # by path, before this load
    changes: FileChanges
    cursor: DuckDBPyConnection  # has the temporary tables `incoming` and `incoming_rejects`
    is_reload: bool  # the parser config changed, so every file is read again
    row_counts: list[RowCounts] = field(default_factory=list)  # of each new file
    skipped: dict[str, CrowdcredError] = field(default_factory=dict)  # by path
    superseded_load_ids: list[int] = field(default_factory=list)  # the loads that this batch replaces

    @property
    def location(self) -> str:
        return ", ".join(self.source.path) or f"[{self.source.kind}]"

    @property
    def present_records(self) -> list[FileRecord]:
        """The source's current files. A skipped file has its record from before it became invalid."""
        skipped = [self.known[path] for path in self.skipped if path in self.known]
        new = [new_file.record for new_file in self.changes.new]
        return [*self.changes.unchanged, *self.changes.copies, *skipped, *new]

    @property
    def can_skip(self) -> bool:
        """A reload replaces all earlier loads, so it needs every file."""
        return self.options.skip_invalid_files and not self.is_reload

    def get_earlier_records(self, new_file: NewFile) -> list[FileRecord]:
        """Return the records of what the file contained before: under this path, or before it was renamed."""
        records = [self.known.get(new_file.record.path), new_file.previous_version]
        return [record for record in records if record]

    def skip_files(self, paths: list[str], error: CrowdcredError) -> None:
        """Remove files from the batch, with their copies."""
        changes = self.changes
        checksums = {new_file.record.checksum for new_file in changes.new if new_file.record.path in paths}
        paths = [*paths, *(record.path for record in changes.copies if record.checksum in checksums)]
        changes.new = [new_file for new_file in changes.new if new_file.record.path not in paths]
        changes.copies = [record for record in changes.copies if record.path not in paths]
        self.skipped |= dict.fromkeys(paths, error)

    def list_skipped_files(self) -> list[SkippedFile]:
        """The manifest is published, so the messages omit the quoted text of rows."""
        return [
            SkippedFile(self.source.kind, path, re.sub(r"""(line \d+): (["']).*\2""", r"\1", str(error)))
            for path, error in self.skipped.items()
        ]


def read_batch(warehouse: Warehouse, source: Source, options: LoadOptions) -> StagedBatch:
    manifest = warehouse.manifest
    records = manifest.get_file_records(source.kind)
    known = {record.path: record for record in records}
    loads = [load for load in manifest.loads if load.source == source.kind]
    is_reload = bool(loads) and loads[-1].reading != hash_parser_config(source)
    if is_reload or options.force_reload:
        records = [replace(record, stamp="", checksum="") for record in records]
    elif source.cursor and _is_cursor_reverted(manifest, source.kind):
        records = [replace(record, stamp="") for record in records]
    connector = create_connector(warehouse.workspace, source, warehouse.engine.directory / ".downloads")
    changes = detect_file_changes(connector, source, records)
    batch = StagedBatch(source, options, known, changes, warehouse.engine.create_cursor(), is_reload)
    for path, error in changes.unreadable.items():
        if not batch.can_skip:
            raise error
        other_paths = [new_file.record.path for new_file in changes.new if changes.mode != "append"]
        batch.skip_files([path, *other_paths], error)
    if is_reload:
        log.info("  %s: the settings changed, so its files are read again", source.kind)
    if is_reload or options.force_reload:
        _restore_load_order(batch, manifest)
    else:
        for new_file in changes.new:
            previous = new_file.previous_version
            if previous and manifest.get_load(previous.load_id).state != State.LOADED:
                new_file.previous_version = None  # its rows are no longer stored
    _read_new_files(warehouse, batch)
    return batch


def _read_new_files(warehouse: Warehouse, batch: StagedBatch) -> None:
    can_resume = batch.source.kind == "reviews" and not (batch.is_reload or batch.options.force_reload)
    while new_files := batch.changes.new:
        files = [
            SourceFile(new_file.path, new_file.record.path, _get_loaded_size(new_file) if can_resume else 0)
            for new_file in new_files
        ]
        try:
            batch.row_counts = read_files(warehouse.engine, batch.cursor, batch.source, files)
            return
        except CrowdcredError as error:
            paths = [file.name for file in files]
            if not batch.can_skip or str(error.path) not in paths:
                raise
            batch.skip_files([str(error.path)] if batch.changes.mode == "append" else paths, error)


def _get_loaded_size(new_file: NewFile) -> int:
    previous = new_file.previous_version
    return previous.size if previous and not previous.open_ended else 0


def _restore_load_order(batch: StagedBatch, manifest: Manifest) -> None:
    """Match the files with their earlier loads, and sort them so that corrections keep their precedence."""
    by_checksum = {record.checksum: record for record in batch.known.values()}
    for new_file in batch.changes.new:
        record = batch.known.get(new_file.record.path)
        has_grown = (
            record and record.size < new_file.record.size and _has_prefix(batch.source, new_file, record)
        )
        new_file.previous_version = record if has_grown else by_checksum.get(new_file.record.checksum)

    def get_precedence(new_file: NewFile) -> int:
        if not new_file.previous_version:
            return len(manifest.loads) + 1
        load = manifest.get_load(new_file.previous_version.load_id)
        return _find_original_load(manifest, load).load_id

    batch.changes.new.sort(key=get_precedence)


def _find_original_load(manifest: Manifest, load: Load) -> Load:
    """Return the last load of the same path, up to `load`, that did not mostly repeat stored rows."""
    history = [earlier for earlier in manifest.loads[: load.load_id] if earlier.path == load.path]
    return next((earlier for earlier in reversed(history) if not earlier.is_reexport), history[0])


def _has_prefix(source: Source, new_file: NewFile, record: FileRecord) -> bool:
    _, _, checksums = compute_checksums(new_file.path, record.path, source, [record.size])
    return checksums[0] == record.checksum


def _is_cursor_reverted(manifest: Manifest, kind: str) -> bool:
    """Whether a load since the last full read was reverted, which puts the cursor ahead of the data."""
    first_id = max(
        (member.load_id for member in manifest.snapshot_members if member.source == kind), default=1
    )
    return any(
        load.source == kind and load.state == State.REVERTED for load in manifest.loads[first_id - 1 :]
    )
