"""Deletions that a load implies, their dates, and the limit on how many one load may make."""

import datetime as dt
from collections.abc import Sequence

from pipeline.common.errors import RunError
from pipeline.common.formatting import format_count
from pipeline.common.logging import log
from pipeline.warehouse.batches import StagedBatch
from pipeline.warehouse.lineage import DERIVED_POSITION, LOAD_SPAN, select_contained_versions, select_reviews
from pipeline.warehouse.manifest import Load, State
from pipeline.warehouse.segments import Warehouse
from pipeline.warehouse.versions import PENDING_TIME, VersionChanges, append_versions

# This many deletions are plausible in a source of any size, unless they empty it.
MIN_DELETION_TOLERANCE = 5


def get_deletion_time(load: Load) -> dt.datetime:
    """Return the `deleted_at` for the load's deletions that have no time of their own."""
    return dt.datetime.fromisoformat(load.deletion_date) if load.deletion_date else PENDING_TIME


def date_pending_deletions(warehouse: Warehouse, date: dt.date) -> None:
    """Assign `date` to the deletions that were loaded while no date was being published."""
    loads = [
        load for load in warehouse.manifest.loads if not load.deletion_date and (load.deleted or load.absent)
    ]
    for load in loads:
        load.deletion_date = date.isoformat()
    if any(load.source == "reviews" for load in loads):
        warehouse.rewrite_table(
            "stored_reviews",
            "warehouse/with_dated_deletions",
            pending_time=PENDING_TIME,
            deletion_time=get_deletion_time(loads[0]),
        )
        warehouse.manifest.record_change(date.isoformat(), "deleted reviews")


def delete_earlier_reviews(warehouse: Warehouse, loads: Sequence[Load]) -> None:
    """Extend each new deletion to the pair's earlier reviews, unless its file still lists them.

    Otherwise, deleting a review whose edit had a new timestamp would restore the review before the edit.
    """
    select_contained_versions(warehouse, {load.load_id: [load] for load in loads if load.deleted})
    _append_derived_versions(
        warehouse,
        "warehouse/earlier_review_deletions",
        loads[-1],
        first_load_id=loads[0].load_id,
        span=LOAD_SPAN,
    )


def delete_absent_reviews(
    warehouse: Warehouse, batch: StagedBatch, members: Sequence[Load], load: Load
) -> None:
    """Make the current reviews equal those that `members` contain, with versions derived for `load`."""
    select_reviews(warehouse, members, "absent_versions", is_contained=False)
    if warehouse.count_rows("absent_versions"):
        changes = _append_derived_versions(
            warehouse, "warehouse/snapshot_corrections", load, deletion_time=get_deletion_time(load)
        )
        load.absent = warehouse.fetch_local_rows("warehouse/derived_deletion_count")[0]["n_rows"]
        validate_review_deletions(warehouse, batch, load, changes.n_removed)


def validate_review_deletions(
    warehouse: Warehouse, batch: StagedBatch, load: Load, deleted_count: int
) -> None:
    if deleted_count and not batch.options.confirm_deletions:
        stored_count = _count_live_pairs(warehouse, "stored_reviews", end_load_id=load.batch_id)
        validate_deleted_share(batch, deleted_count, stored_count, "review")


def validate_deleted_share(batch: StagedBatch, deleted_count: int, stored_count: int, noun: str) -> None:
    """Raise RunError if an unconfirmed load deletes so much that the export may be truncated."""
    source, max_deleted = batch.source, batch.source.max_deleted
    limit = max(max_deleted * stored_count, min(MIN_DELETION_TOLERANCE, stored_count - 1))
    if deleted_count > limit and not batch.options.confirm_deletions:
        path = batch.changes.new[-1].record.path if batch.changes.new else batch.location
        raise RunError(
            f"[{source.kind}] {path} would delete {deleted_count:,} of {format_count(stored_count, noun)}, "
            f"which is over max_deleted = {max_deleted:g}, so it was not loaded. If it is empty "
            "or truncated, export it again. If the deletions are intended, run "
            "`crowdcred load --confirm-deletions`.",
            code="too_many_deletions",
            path=path,
            key="max_deleted",
            value=deleted_count,
        )


def warn_of_absent_reviews(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """Warn if an overwritten file looks like a full export from which reviews were removed."""
    for load, new_file in zip(loads, batch.changes.new, strict=True):
        record = batch.known.get(load.path)
        if not record or new_file.previous_version or not load.duplicate:
            continue
        previous = warehouse.manifest.get_load(record.load_id)
        previous_count = sum(
            part.accepted + part.duplicate for part in warehouse.manifest.expand_continued_loads([previous])
        )
        if (
            previous.state != State.LOADED
            or load.duplicate < previous_count / 2
            or load.duplicate == previous_count
        ):
            continue
        select_reviews(warehouse, [previous], "previous_versions", is_contained=True)
        warehouse.engine.materialize_locally("warehouse/absent_pair_versions")
        if absent_count := _count_live_pairs(
            warehouse, "absent_pair_versions", end_load_id=loads[-1].load_id + 1
        ):
            log.warning(
                "  %s looks like a full export that no longer has %s. They still count, because files only "
                'append. To delete absent reviews, set mode = "snapshot" under [reviews].',
                load.path,
                format_count(absent_count, "review"),
            )
            return


def _append_derived_versions(
    warehouse: Warehouse, query: str, load: Load, **params: object
) -> VersionChanges:
    first_no = load.load_id * LOAD_SPAN + DERIVED_POSITION
    warehouse.engine.materialize_locally(query, "derived_versions", first_no=first_no, **params)
    warehouse.engine.attach_table("conflicting_pairs", warehouse.engine.files["derived_versions"])
    return append_versions(warehouse, "derived_versions")


def _count_live_pairs(warehouse: Warehouse, table: str, end_load_id: int) -> int:
    """Count the undeleted reviews among the versions in `table` that loads before `end_load_id` stored."""
    warehouse.engine.attach_table("counted_versions", warehouse.engine.files[table])
    [row] = warehouse.fetch_local_rows("warehouse/live_pair_count", end_no=end_load_id * LOAD_SPAN)
    return row["n_rows"]
