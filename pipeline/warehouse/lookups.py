"""Stores the lookup data sets, such as the catalogue. An id's new rows replace its old rows."""

from collections.abc import Sequence

from pipeline.common.errors import RunError
from pipeline.config.sources import ReferenceSource
from pipeline.schemas.datasets import LOOKUP_DATASETS, DatasetSpec
from pipeline.warehouse.batches import StagedBatch
from pipeline.warehouse.deletions import validate_deleted_share
from pipeline.warehouse.manifest import Load
from pipeline.warehouse.segments import Warehouse


def store_lookup(warehouse: Warehouse, batch: StagedBatch, loads: Sequence[Load]) -> None:
    """Upsert `incoming`. Rows of unchanged files are retained, because one id may span several files."""
    source, engine = batch.source, warehouse.engine
    spec, scale = LOOKUP_DATASETS[source.kind], {}
    if isinstance(source, ReferenceSource) and source.scale:
        scale = dict(zip(("low", "high"), source.scale, strict=True))
    engine.materialize_locally(
        f"warehouse/staged_{spec.name}", "staged", first_load_id=loads[0].load_id, **scale
    )
    if spec.id_column == "user_id" and warehouse.manifest.erased:
        engine.attach_table("stored", engine.files["staged"])
        engine.materialize_locally(
            "warehouse/erasure/without_erased_ids", "staged", **warehouse.erased_ids.query_parameters
        )
    for load in loads:
        load.accepted = load.read - load.rejected - load.unrated
    if warehouse.is_new:
        warehouse.replace_table(spec.table, "staged")
    else:
        present_ids = [record.load_id for record in batch.present_records if batch.changes.mode != "changes"]
        rewrite_lookup(warehouse, spec, "warehouse/upserted_lookup", present_load_ids=present_ids)
    if not (isinstance(batch.source, ReferenceSource) and batch.source.match == "title"):
        _validate_id_overlap(warehouse, spec)


def delete_absent_ids(warehouse: Warehouse, batch: StagedBatch, members: Sequence[Load], load: Load) -> None:
    """Mark the rows that `members` do not contain as replaced by `load`."""
    spec, member_ids = LOOKUP_DATASETS[batch.source.kind], [member.load_id for member in members]
    warehouse.engine.attach_table("stored", warehouse.get_segment_paths(spec.table))
    [counts] = warehouse.fetch_local_rows(
        "warehouse/absent_id_counts", member_ids=member_ids, batch_id=load.batch_id
    )
    if counts["n_absent_rows"]:
        load.absent = counts["n_absent_ids"]
        validate_deleted_share(batch, load.absent, counts["n_ids"], "id")
        rewrite_lookup(
            warehouse, spec, "warehouse/lookup_without_absent", member_ids=member_ids, load_id=load.load_id
        )


def rewrite_lookup(warehouse: Warehouse, spec: DatasetSpec, query: str, **params: object) -> None:
    """Rewrite a lookup table, and record the first date that the difference affects."""
    warehouse.rewrite_table(spec.table, query, **params)
    warehouse.engine.materialize_locally("warehouse/changed_ids")
    if warehouse.count_rows("changed_ids"):
        [row] = warehouse.engine.fetch_rows("warehouse/first_date_of_changed_ids", id_column=spec.id_column)
        warehouse.manifest.record_change(row["since"], spec.change_cause)


def _validate_id_overlap(warehouse: Warehouse, spec: DatasetSpec) -> None:
    """Raise RunError if no `item_id` of the data set occurs in the reviews."""
    if spec.id_column != "item_id":
        return
    warehouse.engine.attach_table("stored", warehouse.get_segment_paths(spec.table))
    for row in warehouse.engine.fetch_rows("warehouse/disjoint_ids"):
        raise RunError(
            f"No reviewed item is in [{spec.name}]: the reviews have ids such as {row['reviewed_id']!r}, and "
            f"[{spec.name}] has ids such as {row['listed_id']!r}. Check the id columns and leading zeros.",
            code="disjoint_ids",
            key=spec.name,
            value=(row["reviewed_id"], row["listed_id"]),
        )
