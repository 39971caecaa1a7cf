"""Loads what is new in every source, in one transaction."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pipeline.common.errors import RunError, UsageError
from pipeline.common.logging import log
from pipeline.config.fingerprints import hash_parser_config
from pipeline.config.workspace import Workspace
from pipeline.engine.memory import DUCKDB_SHARE_WHEN_LOADING
from pipeline.schemas.datasets import LOOKUP_DATASETS
from pipeline.stages.context import StageContext
from pipeline.warehouse.authorship import attribute_rejects
from pipeline.warehouse.batches import LoadOptions, StagedBatch, read_batch
from pipeline.warehouse.deletions import date_pending_deletions, delete_absent_reviews, warn_of_absent_reviews
from pipeline.warehouse.file_changes import NewFile
from pipeline.warehouse.lookups import delete_absent_ids, store_lookup
from pipeline.warehouse.manifest import Load, Manifest, SnapshotMember, State, format_row_counts
from pipeline.warehouse.reviews import store_reviews
from pipeline.warehouse.segments import Warehouse, open_warehouse
from pipeline.warehouse.unload import count_exclusive_rows, drop_loads
from pipeline.warehouse.verdicts import store_moderator_verdicts
from pipeline.warehouse.versions import expire_replaced_texts


def load_sources(
    workspace: Workspace,
    *,
    as_of: dt.date | None = None,
    force_reload: bool = False,
    keep_old_readings: bool = False,
    confirm_deletions: bool = False,
    skip_invalid_files: bool = False,
) -> list[Load]:
    """Return the new loads. LoadOptions describes the parameters."""
    options = LoadOptions(as_of, force_reload, keep_old_readings, confirm_deletions, skip_invalid_files)
    sources = workspace.settings.sources
    with open_warehouse(workspace) as warehouse:
        warehouse.engine.set_memory_share(DUCKDB_SHARE_WHEN_LOADING)
        initial_state, load_count = repr(warehouse.manifest), len(warehouse.manifest.loads)
        if keep_old_readings:
            for load in warehouse.manifest.loads:
                if load.source in sources:
                    load.reading = hash_parser_config(sources[load.source])
        if as_of:
            date_pending_deletions(warehouse, as_of)
        expire_replaced_texts(warehouse)
        batches = warehouse.engine.run_concurrently(
            *(partial(read_batch, warehouse, source, options) for source in sources.values())
        )
        for batch in batches:
            with warehouse.engine.use_cursor(batch.cursor):
                _store_or_skip_batch(warehouse, batch)
        store_moderator_verdicts(warehouse)
        manifest = warehouse.manifest
        manifest.skipped_files = [skipped for batch in batches for skipped in batch.list_skipped_files()]
        if repr(manifest) != initial_state:
            warehouse.commit()
    loads = manifest.loads[load_count:]
    for name in dict.fromkeys(load.source for load in loads):
        log.info("  %s: %s", name, format_row_counts([load for load in loads if load.source == name]))
    for skipped in manifest.skipped_files:
        log.warning("  Skipped %s: %s", skipped.path, skipped.message)
    return loads


def load_stage(context: StageContext) -> None:
    load_sources(context.workspace, as_of=context.date)


def _store_or_skip_batch(warehouse: Warehouse, batch: StagedBatch) -> None:
    if not batch.can_skip:
        _store_batch(warehouse, batch)
    elif batch.changes.mode == "append" or not batch.skipped:
        try:
            with warehouse.open_savepoint():
                _store_batch(warehouse, batch)
        except RunError as error:
            if error.code not in ("too_many_deletions", "disjoint_ids"):
                raise
            batch.skip_files(
                [new_file.record.path for new_file in batch.changes.new] or [batch.location], error
            )

    kind = batch.source.kind
    if not any(
        load.accepted + load.duplicate + load.deleted
        for load in warehouse.manifest.loads
        if load.source == kind
    ):
        for skipped_error in batch.skipped.values():
            raise skipped_error
        message = f"[{kind}] {batch.location} has no rows to load. Check the path."
        raise RunError(message, code="empty_source", key=kind)


def _store_batch(warehouse: Warehouse, batch: StagedBatch) -> None:
    manifest, source = warehouse.manifest, batch.source
    superseded, gone = _select_superseded_loads(manifest, batch)
    batch.superseded_load_ids = [load.load_id for load in superseded]
    is_lookup = source.kind in LOOKUP_DATASETS
    if is_lookup:
        _supersede_loads(warehouse, batch, superseded, gone)

    loads = _create_loads(manifest, batch)
    if loads and is_lookup:
        store_lookup(warehouse, batch, loads)
    elif loads:
        store_reviews(warehouse, batch, loads)
    _store_rejects(warehouse, batch, loads)
    if not is_lookup:
        # Only now: the new loads contain the unchanged reviews, which so keep their precedence.
        _supersede_loads(warehouse, batch, superseded, gone)

    if batch.changes.mode == "snapshot":
        _delete_absent_rows(warehouse, batch, loads)
    elif batch.changes.mode == "append" and not is_lookup and not batch.is_reload:
        warn_of_absent_reviews(warehouse, batch, loads)
    _record_files(manifest, batch)


def _create_loads(manifest: Manifest, batch: StagedBatch) -> list[Load]:
    loads: list[Load] = []
    batch_id = len(manifest.loads) + 1
    for new_file, counts in zip(batch.changes.new, batch.row_counts, strict=True):
        record = new_file.record
        load = _add_load(manifest, batch, batch_id, record.path, record.checksum)
        load.read, load.rejected, load.unrated = counts.read, counts.rejected, counts.unrated
        if counts.skipped_bytes and new_file.previous_version:
            load.continued_load_id = new_file.previous_version.load_id
        record.load_id = load.load_id
        record.open_ended |= new_file.path.stat().st_size != record.size  # it grew during the read
        loads.append(load)
    load_ids = {load.checksum: load.load_id for load in loads}
    for record in batch.changes.copies:
        record.load_id = load_ids[record.checksum]
    return loads


def _add_load(manifest: Manifest, batch: StagedBatch, batch_id: int, path: str, checksum: str) -> Load:
    load = Load(
        load_id=len(manifest.loads) + 1,
        source=batch.source.kind,
        path=path,
        checksum=checksum,
        reading=hash_parser_config(batch.source),
        loaded_at=dt.datetime.now(dt.UTC).isoformat(timespec="seconds"),
        deletion_date=batch.options.as_of.isoformat() if batch.options.as_of else "",
        batch_id=batch_id,
    )
    manifest.loads.append(load)
    return load


def _store_rejects(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """A line that a re-export repeats is stored once, under the newest load."""
    if not any(load.rejected for load in loads):
        return
    manifest, source = warehouse.manifest, loads[0].source
    engine = warehouse.engine
    engine.materialize_locally("warehouse/new_rejects", first_load_id=loads[0].load_id)
    paths = {new_file.record.load_id: new_file.path for new_file in batch.changes.new}
    attribute_rejects(warehouse, "new_rejects", paths)
    engine.attach_table("stored", engine.files["attributed_rejects"])
    engine.materialize_locally(
        "warehouse/erasure/redacted_rejects", "redacted_rejects", **warehouse.erased_ids.query_parameters
    )
    warehouse.append_rows("rejects", "redacted_rejects")
    source_load_ids = [load.load_id for load in manifest.get_active_loads(source) if load.rejected]
    is_lookup_update = source in LOOKUP_DATASETS and source_load_ids[0] < loads[0].load_id
    if reexport_ids := [load.load_id for load in loads if load.is_reexport or is_lookup_update]:
        warehouse.rewrite_table(
            "rejects",
            "warehouse/deduplicated_rejects",
            source_load_ids=source_load_ids,
            reexport_ids=reexport_ids,
        )


def _select_superseded_loads(manifest: Manifest, batch: StagedBatch) -> tuple[list[Load], list[Load]]:
    """Return the loads that the batch replaces, and those of them whose files it cannot read again."""
    active = manifest.get_active_loads(batch.source.kind)
    new_files = batch.changes.new
    if not batch.is_reload:
        if batch.options.force_reload or batch.source.kind in LOOKUP_DATASETS:
            return [], []
        partial_ids = {
            new_file.previous_version.load_id
            for new_file in new_files
            if new_file.previous_version and _completes_last_line(new_file)
        } - {record.load_id for record in batch.changes.unchanged}
        return [load for load in active if load.load_id in partial_ids], []

    records = [record for new_file in new_files if (record := new_file.previous_version)]
    on_disk = manifest.expand_continued_loads(manifest.get_load(record.load_id) for record in records)
    on_disk_ids = {load.load_id for load in on_disk}
    if batch.changes.mode != "append" and batch.source.kind not in LOOKUP_DATASETS:
        # Earlier snapshots have the history of deleted reviews, and the new one deletes what it lacks.
        return [load for load in active if load.load_id in on_disk_ids], []
    gone = [load for load in active if load.load_id not in on_disk_ids]
    return active, gone if batch.changes.mode == "append" or not new_files else []


def _completes_last_line(new_file: NewFile) -> bool:
    """Whether the file's earlier load may have a truncated row."""
    previous = new_file.previous_version
    if not (previous and previous.open_ended):
        return False
    with new_file.path.open("rb") as file:
        file.seek(previous.size)
        return file.read(1) not in (b"\r", b"\n")


def _supersede_loads(warehouse: Warehouse, batch: StagedBatch, loads: list[Load], gone: list[Load]) -> None:
    if row_count := count_exclusive_rows(warehouse, gone):
        load_ids = " ".join(str(load.load_id) for load in gone)
        raise UsageError(
            f"The settings of [{batch.source.kind}] changed, but {row_count:,} rows read with the old "
            f"settings are from deleted or overwritten files, such as {gone[0].path}. Restore the "
            f"settings; or drop those rows with `crowdcred unload {load_ids}`; or apply "
            "the new settings to new files only with `crowdcred load --keep-old-readings`.",
            code="reload_would_lose_rows",
            path=gone[0].path,
            key=batch.source.kind,
            value=row_count,
        )
    drop_loads(warehouse, loads, State.SUPERSEDED)


def _delete_absent_rows(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """Delete what no current file of a snapshot source contains, if the files have changed."""
    manifest, kind = warehouse.manifest, batch.source.kind
    member_ids = sorted({record.load_id for record in batch.present_records})
    if member_ids and member_ids == [
        member.load_id for member in manifest.snapshot_members if member.source == kind
    ]:
        return
    manifest.snapshot_members = [member for member in manifest.snapshot_members if member.source != kind]
    manifest.snapshot_members += [SnapshotMember(kind, load_id) for load_id in member_ids]
    active = manifest.get_active_loads(kind)
    if active == loads:
        return
    members = []
    for member in map(manifest.get_load, member_ids):
        # A reverted file counts with the content that its path had before.
        earlier = [
            load
            for load in active
            if load.path == member.path and load.has_file and load.load_id < member.load_id
        ]
        members += [member] if member.state == State.LOADED else earlier[-1:]

    segments = list(manifest.segments)
    load = loads[-1] if loads else _add_load(manifest, batch, len(manifest.loads) + 1, batch.location, "")
    if kind in LOOKUP_DATASETS:
        delete_absent_ids(warehouse, batch, members, load)
    else:
        delete_absent_reviews(warehouse, batch, members, load)
    if not loads and manifest.segments == segments:
        manifest.loads.pop()


def _record_files(manifest: Manifest, batch: StagedBatch) -> None:
    # A lookup file that returns after another replaced its rows must be read again.
    has_changed = bool(batch.changes.new) or batch.changes.mode == "snapshot"
    records = {} if batch.source.kind in LOOKUP_DATASETS and has_changed else batch.known
    if batch.is_reload:
        records = {path: replace(record, stamp="", checksum="") for path, record in records.items()}
    records = records | {record.path: record for record in batch.present_records}
    if records != batch.known:
        others = [record for record in manifest.files if record.source != batch.source.kind]
        manifest.files = [*others, *records.values()]
