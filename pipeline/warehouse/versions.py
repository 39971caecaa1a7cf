"""Adds and removes versions of reviews, and keeps the tables that depend on them consistent.

A review's key is its user, item and time, and its version with the highest `review_no` is current. A version
with a `deleted_at` is a deletion. A null rating or text hash means that the earlier value still applies.
"""

import datetime as dt
from dataclasses import dataclass

from pipeline.warehouse.segments import Warehouse

# The `deleted_at` of a deletion that was loaded while no date was being published. It affects no date yet.
PENDING_TIME = dt.datetime(9999, 12, 31)
# How long replaced text is retained, so that reverting the load restores it.
REPLACED_TEXT_RETENTION = dt.timedelta(days=7)


@dataclass(frozen=True)
class VersionChanges:
    """The effect of the versions in a table. Dates are the first that are affected, in ISO format."""

    edited_since: str | None
    deleted_since: str | None
    n_changed: int  # keys with another rating, text or deletion time
    n_removed: int  # pairs of user and item that no longer have a review


def append_versions(warehouse: Warehouse, table: str) -> VersionChanges:
    """Store the versions in `table`. `conflicting_pairs` must list their pairs that have other versions."""
    if not warehouse.count_rows(table):
        return VersionChanges(None, None, 0, 0)
    warehouse.append_rows("stored_reviews", table)
    if warehouse.count_rows("conflicting_pairs"):
        warehouse.engine.materialize_table("warehouse/new_repeated_pairs")
        warehouse.append_rows("repeated_pairs", "new_repeated_pairs")
    changes = measure_changes(warehouse, table)
    warehouse.manifest.record_change(changes.edited_since, "late reviews")
    warehouse.manifest.record_change(changes.deleted_since, "deleted reviews")
    return changes


def delete_versions(warehouse: Warehouse, table: str, cause: str) -> None:
    """Delete the versions in `table`, and restore the text that they replaced."""
    if not warehouse.count_rows(table):
        return
    changes = measure_changes(warehouse, table)
    since = min(filter(None, (changes.edited_since, changes.deleted_since)), default=None)
    warehouse.manifest.record_change(since, cause)
    for stored_table in ("stored_reviews", "stored_texts", "replaced_texts"):
        if warehouse.count_rows(stored_table):
            warehouse.rewrite_table(stored_table, "warehouse/without_changed_reviews")
    if warehouse.count_rows("replaced_texts"):
        warehouse.engine.materialize_locally("warehouse/outdated_texts")
        warehouse.engine.materialize_locally("warehouse/restored_texts")
        warehouse.append_rows("stored_texts", "restored_texts")
        _prune_replaced_texts(warehouse)


def measure_changes(warehouse: Warehouse, table: str) -> VersionChanges:
    """Compare the stored reviews with and without the versions in `table`, which must be stored."""
    warehouse.engine.attach_table("changed_reviews", warehouse.engine.files[table])
    [row] = warehouse.fetch_local_rows("warehouse/version_changes", pending_time=PENDING_TIME)
    return VersionChanges(**row)


def replace_edited_texts(warehouse: Warehouse) -> None:
    """Move text that a later version replaces from `stored_texts` to `replaced_texts`."""
    engine = warehouse.engine
    if not (warehouse.count_rows("stored_texts") or warehouse.count_rows("replaced_texts")):
        return
    engine.materialize_locally("warehouse/outdated_texts")
    engine.materialize_locally("warehouse/new_replaced_texts", now=_get_utc_time())
    if warehouse.count_rows("new_replaced_texts"):
        engine.attach_table("changed_reviews", engine.files["outdated_texts"])
        warehouse.rewrite_table("stored_texts", "warehouse/without_changed_reviews")
        warehouse.append_rows("replaced_texts", "new_replaced_texts")


def expire_replaced_texts(warehouse: Warehouse) -> None:
    if warehouse.count_rows("replaced_texts"):
        [row] = warehouse.fetch_local_rows("warehouse/oldest_replaced_text")
        if row["replaced_at"] < _get_utc_time() - REPLACED_TEXT_RETENTION:
            warehouse.engine.materialize_locally("warehouse/outdated_texts")
            _prune_replaced_texts(warehouse)


def _prune_replaced_texts(warehouse: Warehouse) -> None:
    cutoff = _get_utc_time() - REPLACED_TEXT_RETENTION
    warehouse.rewrite_table("replaced_texts", "warehouse/retained_texts", cutoff=cutoff)


def _get_utc_time() -> dt.datetime:
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)
