"""Erases reviewers' rows from the warehouse, and records their digests so that no load restores them."""

import datetime as dt
from collections.abc import Collection, Sequence

from pipeline.common.errors import NotFoundError
from pipeline.common.redaction import redact_ids
from pipeline.config.erasures import ensure_key, hash_id
from pipeline.config.workspace import Workspace
from pipeline.schemas.datasets import REVIEWER_TABLES, USER_ID_TABLES
from pipeline.warehouse.manifest import Erased
from pipeline.warehouse.quarantine import erase_from_quarantine, list_quarantined_ids
from pipeline.warehouse.segments import Warehouse, open_warehouse

ERASURE = "erased reviewer"


def erase_reviewers(workspace: Workspace, user_ids: Sequence[str], known_ids: Collection[str] = ()) -> int:
    """Delete the reviewers in one transaction, and return the number of deleted reviews.

    If an id is neither in the warehouse nor in `known_ids`, raise NotFoundError and change nothing.
    """
    with open_warehouse(workspace.override_engine(name="duckdb")) as warehouse:
        erased_ids = warehouse.erased_ids
        reviewers = warehouse.engine.fetch_rows("warehouse/erasure/reviewers_to_erase", user_ids=user_ids)
        unknown_ids = {row["user_id"] for row in reviewers if not row["is_stored"]} - set(known_ids)
        unknown_ids -= list_quarantined_ids(warehouse.directory, unknown_ids)
        if unknown := [
            user_id for user_id in user_ids if user_id in unknown_ids and user_id not in erased_ids
        ]:
            raise NotFoundError(
                f"The warehouse has no reviewer {', '.join(map(repr, unknown))}, so nothing was erased. "
                "Ids are text: 007 is not 7. --allow-unknown accepts such ids, and blocks their later rows.",
                code="unknown_reviewer",
                value=unknown[0],
            )
        user_keys = {row["user_id"]: row["user_key"] for row in reviewers}
        erase_from_quarantine(warehouse.directory, user_keys)
        if any(row["is_stored"] or row["user_id"] not in erased_ids for row in reviewers):
            _delete_rows(warehouse, user_keys)
            warehouse.commit()
    return sum(row["review_count"] for row in reviewers)


def _delete_rows(warehouse: Warehouse, user_keys: dict[str, int | None]) -> None:
    manifest, key = warehouse.manifest, ensure_key(warehouse.directory)
    digests = {hash_id(key, user_id) for user_id in user_keys} | set(manifest.digests)
    manifest.erased = [Erased(digest) for digest in sorted(digests)]
    if keys := [user_key for user_key in user_keys.values() if user_key is not None]:
        for table in REVIEWER_TABLES:
            warehouse.rewrite_table(table, "warehouse/erasure/without_user_keys", user_keys=keys)
    parameters = warehouse.erased_ids.query_parameters
    for table in USER_ID_TABLES:
        warehouse.rewrite_table(table, "warehouse/erasure/without_erased_ids", **parameters)
    warehouse.rewrite_table("rejects", "warehouse/erasure/redacted_rejects", **parameters)
    for skipped_file in manifest.skipped_files:
        skipped_file.message = redact_ids(skipped_file.message, user_keys)
    # Every date is affected: one may still show reviews whose load was reverted since.
    manifest.record_change(dt.date.min.isoformat(), ERASURE)
