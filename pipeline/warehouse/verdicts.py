"""Copies the moderators' log into the warehouse, and merges it with [verdicts] for a date."""

import datetime as dt

from pipeline.moderation.log import LoggedVerdict, VerdictLog
from pipeline.schemas.datasets import ID_SEPARATOR, MODERATOR_VERDICTS
from pipeline.stages.context import StageContext
from pipeline.warehouse.lookups import rewrite_lookup
from pipeline.warehouse.segments import Warehouse


def store_moderator_verdicts(warehouse: Warehouse) -> None:
    """Replace the copy of the log if it differs. That marks the affected dates as stale."""
    spec, erased_ids = MODERATOR_VERDICTS, warehouse.erased_ids
    verdicts = VerdictLog(warehouse.workspace).read_verdicts()
    rows = [_convert_to_row(verdict) for verdict in verdicts if verdict.user_id not in erased_ids]
    stored = warehouse.engine.read_table(spec.table).to_pylist() if warehouse.count_rows(spec.table) else []
    if set(rows) != {tuple(row.values()) for row in stored}:
        warehouse.engine.write_rows("staged", spec.columns, rows)
        rewrite_lookup(warehouse, spec, "warehouse/all_staged")


def select_verdicts(context: StageContext) -> None:
    """Write the snapshot's `verdicts`, and the revision of the log that it includes."""
    engine, revision = context.engine, 0
    if engine.count_rows("stored_verdicts") or engine.count_rows(MODERATOR_VERDICTS.table):
        engine.materialize_table("warehouse/snapshot/verdicts")
        revision = engine.fetch_rows("warehouse/snapshot/verdict_revision")[0]["revision"]
    else:
        engine.write_rows("verdicts", "user_key int, item_key int, is_fraud boolean")
    context.write_metadata("verdicts", {"revision": revision, "count": engine.count_rows("verdicts")})


def _convert_to_row(verdict: LoggedVerdict) -> tuple[object, ...]:
    """The columns of MODERATOR_VERDICTS. An undone decision is marked as replaced by its undo."""
    return (
        0,
        verdict.revision,
        None if verdict.verdict else verdict.revision,
        ID_SEPARATOR.join(filter(None, (verdict.user_id, verdict.item_id))),
        verdict.verdict == "fraud",
        dt.datetime.fromisoformat(verdict.timestamp).replace(tzinfo=None),
        verdict.incident_id is not None,
    )
