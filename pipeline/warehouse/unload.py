"""Reverts or supersedes loads: deletes the rows that no other load contains."""

from collections.abc import Sequence

from pipeline.common.errors import UsageError
from pipeline.config.workspace import Workspace
from pipeline.schemas.datasets import LOOKUP_DATASETS
from pipeline.warehouse.lineage import DERIVED_POSITION, LOAD_SPAN, select_reviews
from pipeline.warehouse.lookups import rewrite_lookup
from pipeline.warehouse.manifest import Load, Manifest, SnapshotMember, State
from pipeline.warehouse.segments import Warehouse, open_warehouse
from pipeline.warehouse.versions import delete_versions, measure_changes


def revert_loads(workspace: Workspace, names: Sequence[str]) -> list[Load]:
    """Revert the loads with these ids or paths. Their files are skipped until they change."""
    with open_warehouse(workspace.override_engine(name="duckdb")) as warehouse:
        active = [load for load in warehouse.manifest.loads if load.state == State.LOADED]
        for name in set(names) - {name for load in active for name in (str(load.load_id), load.path)}:
            message = f"No load has the number or path {name!r}. `crowdcred status` lists them."
            raise UsageError(message, code="unknown_load", value=name)
        loads = [load for load in active if str(load.load_id) in names or load.path in names]
        for source in dict.fromkeys(load.source for load in loads):
            source_loads = [load for load in loads if load.source == source]
            drop_loads(warehouse, source_loads, State.REVERTED)
            _invalidate_snapshot(warehouse.manifest, source_loads)
        warehouse.commit()
    return loads


def drop_loads(warehouse: Warehouse, loads: Sequence[Load], state: State) -> None:
    """Delete the rows that only these loads of one source contain, and set the loads' state."""
    if not loads:
        return
    load_ids = [load.load_id for load in loads]
    if spec := LOOKUP_DATASETS.get(loads[0].source):
        rewrite_lookup(warehouse, spec, "warehouse/lookup_without_loads", load_ids=load_ids)
    else:
        # Derived versions follow from a whole batch, so reverting any of its loads removes them.
        batch_ids = {load.batch_id for load in loads if state == State.REVERTED}
        derived_load_ids = [load.load_id for load in warehouse.manifest.loads if load.batch_id in batch_ids]
        _select_orphaned_reviews(warehouse, loads, derived_load_ids)
        delete_versions(warehouse, "orphaned_reviews", f"reviews {state}")
    if any(load.rejected for load in loads):
        warehouse.rewrite_table("rejects", "warehouse/without_loads", load_ids=load_ids)
    for load in loads:
        load.state = state.value


def count_exclusive_rows(warehouse: Warehouse, loads: Sequence[Load]) -> int:
    """Count the current rows that only these loads of one source contain."""
    if not loads:
        return 0
    if spec := LOOKUP_DATASETS.get(loads[0].source):
        warehouse.engine.attach_table("stored", warehouse.get_segment_paths(spec.table))
        load_ids = [load.load_id for load in loads]
        return warehouse.fetch_local_rows("warehouse/exclusive_row_count", load_ids=load_ids)[0]["n_rows"]
    _select_orphaned_reviews(warehouse, loads, [])
    return measure_changes(warehouse, "orphaned_reviews").n_changed


def _select_orphaned_reviews(
    warehouse: Warehouse, loads: Sequence[Load], derived_load_ids: list[int]
) -> None:
    load_ids = {load.load_id for load in loads}
    others = [load for load in warehouse.manifest.get_active_loads("reviews") if load.load_id not in load_ids]
    select_reviews(warehouse, others, "absent_versions", is_contained=False)
    warehouse.engine.materialize_locally(
        "warehouse/orphaned_reviews",
        span=LOAD_SPAN,
        derived_position=DERIVED_POSITION,
        derived_load_ids=derived_load_ids,
    )


def _invalidate_snapshot(manifest: Manifest, loads: Sequence[Load]) -> None:
    """If a later snapshot replaced these loads, make the next load delete its absent rows again."""
    source = loads[0].source
    last_batch_id = max(load.batch_id for load in manifest.loads if load.source == source)
    if not any(
        load.batch_id == last_batch_id or SnapshotMember(source, load.load_id) in manifest.snapshot_members
        for load in loads
    ):
        manifest.snapshot_members = [
            member for member in manifest.snapshot_members if member.source != source
        ]
