"""Stores the reviews in `incoming`: assigns integer keys to ids, and drops duplicates."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pipeline.engine.arrow import Batch
from pipeline.engine.batches import Batches
from pipeline.schemas.datasets import STORED_TABLES
from pipeline.warehouse.batches import StagedBatch
from pipeline.warehouse.deletions import delete_earlier_reviews, get_deletion_time, validate_review_deletions
from pipeline.warehouse.lineage import LOAD_SPAN, record_lineage, select_contained_versions
from pipeline.warehouse.manifest import Load, State
from pipeline.warehouse.segments import Warehouse
from pipeline.warehouse.versions import append_versions, replace_edited_texts


def store_reviews(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """`loads` has one load for each new file of `batch`. Their row counts are completed here."""
    engine = warehouse.engine
    _stage_reviews(warehouse, loads)
    _select_accepted_reviews(warehouse, batch, loads)
    counts = engine.fetch_rows(
        "warehouse/row_counts", span=LOAD_SPAN, superseded_load_ids=[0, *batch.superseded_load_ids]
    )
    for row in counts:
        setattr(warehouse.manifest.get_load(row["load_id"]), row["outcome"], row["n_rows"])

    has_text = engine.fetch_rows("warehouse/has_text")[0]["has_text"]
    if has_text:
        engine.materialize_table("warehouse/new_texts", first_load_id=loads[0].load_id, span=LOAD_SPAN)
        warehouse.append_rows("stored_texts", "new_texts")
    has_conflicts = warehouse.count_rows("conflicting_pairs") > 0
    changes = append_versions(warehouse, "accepted_reviews")
    if has_conflicts and has_text:
        replace_edited_texts(warehouse)
    if batch.changes.mode == "changes":
        validate_review_deletions(warehouse, batch, loads[0], changes.n_removed)
    elif batch.changes.mode == "append" and has_conflicts and any(load.deleted for load in loads):
        delete_earlier_reviews(warehouse, loads)


def find_repeated_pairs(reviews: Batch) -> tuple[Batch]:
    """Return the pairs that occur twice in a batch of whole reviewers. Sorting is faster than grouping."""
    pairs = np.sort(reviews["user_key"].astype(np.int64) << 32 | reviews["item_key"])
    is_repeat = pairs[1:] == pairs[:-1]
    user_keys, item_keys = np.divmod(pairs[1:].compress(is_repeat), 2**32)
    return ({"user_key": user_keys.astype(np.int32), "item_key": item_keys.astype(np.int32)},)


def _stage_reviews(warehouse: Warehouse, loads: Sequence[Load]) -> None:
    """Materialize `staged_reviews`: the incoming rows with their keys, without those of erased reviewers."""
    engine, manifest, first_load_id = warehouse.engine, warehouse.manifest, loads[0].load_id
    [first_keys] = warehouse.fetch_local_rows("warehouse/next_keys")
    for kind in ("item", "user"):
        engine.materialize_table(f"warehouse/new_{kind}_ids")
        engine.number_rows(f"new_{kind}_ids", f"new_{kind}_keys", f"{kind}_key", first_keys[f"{kind}_key"])
    if manifest.erased:
        key = warehouse.erased_ids.key
        engine.write_rows("erased", "digest varchar", [(digest,) for digest in manifest.digests])
        for row in engine.fetch_rows(
            "warehouse/erasure/erased_row_counts", first_load_id=first_load_id, key=key
        ):
            manifest.get_load(row["load_id"]).erased = row["n_rows"]
        engine.materialize_table("warehouse/erasure/unerased_user_keys", into="new_user_keys", key=key)
    warehouse.append_rows("item_keys", "new_item_keys")
    warehouse.append_rows("user_keys", "new_user_keys")
    engine.materialize_table(
        "warehouse/staged_reviews",
        first_load_id=first_load_id,
        span=LOAD_SPAN,
        deletion_time=get_deletion_time(loads[0]),
    )


def _select_accepted_reviews(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """Divide `staged_reviews` into `duplicates` and `accepted_reviews`."""
    engine = warehouse.engine
    by_user = Batches("staged_reviews", "user_key", ["user_key", "item_key"])
    engine.transform_batches(
        find_repeated_pairs, by_user, {"staged_repeated_pairs": STORED_TABLES["repeated_pairs"]}
    )
    engine.attach_table("candidates", engine.files["staged_reviews"])
    duplicate_files = []
    if warehouse.count_rows("stored_reviews"):
        engine.materialize_table("warehouse/exact_duplicates")
        duplicate_files += _remove_candidates(warehouse, "exact_duplicates")
    engine.materialize_table("warehouse/conflicting_pairs")
    if warehouse.count_rows("conflicting_pairs"):
        _select_unchanged_rows(warehouse, batch, loads)
        deletion_time = get_deletion_time(loads[0])
        engine.materialize_table(
            "warehouse/duplicates", "other_duplicates", span=LOAD_SPAN, deletion_time=deletion_time
        )
        duplicate_files += _remove_candidates(warehouse, "other_duplicates")
    engine.attach_table("accepted_reviews", engine.files["candidates"])
    if duplicate_files:
        engine.attach_table("duplicates", duplicate_files)
        record_lineage(warehouse, loads)
    else:
        engine.write_rows("duplicates", "review_no bigint, original_no bigint, outcome varchar")


def _remove_candidates(warehouse: Warehouse, table: str) -> list[Path]:
    """Remove the rows of `table` from `candidates`, and return its files if it has any rows."""
    if not warehouse.count_rows(table):
        return []
    warehouse.engine.attach_table("duplicates", warehouse.engine.files[table])
    warehouse.engine.materialize_table("warehouse/without_duplicates", into="candidates")
    return warehouse.engine.files[table]


def _select_unchanged_rows(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """Materialize `unchanged_rows`: those that repeat their own file, and so must not undo a correction."""
    manifest = warehouse.manifest
    earlier_loads = [load for load in manifest.get_active_loads("reviews") if load.load_id < loads[0].load_id]
    groups = {}
    for load, new_file in zip(loads, batch.changes.new, strict=True):
        linked_loads = [manifest.get_load(record.load_id) for record in batch.get_earlier_records(new_file)]
        groups[load.load_id] = [earlier for earlier in earlier_loads if earlier.path == load.path] + [
            linked for linked in linked_loads if linked.state == State.LOADED
        ]
    has_candidates = warehouse.count_rows("repeated_pairs") or warehouse.count_rows("staged_repeated_pairs")
    if batch.changes.mode != "changes" and has_candidates and any(groups.values()):
        select_contained_versions(warehouse, groups)
        warehouse.engine.materialize_locally(
            "warehouse/unchanged_rows",
            span=LOAD_SPAN,
            deletion_time=get_deletion_time(loads[0]),
            is_reload=batch.is_reload,
        )
    else:
        warehouse.engine.write_rows("unchanged_rows", "review_no bigint, original_no bigint")
