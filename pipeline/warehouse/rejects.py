"""The rejected rows, read without a lock."""

from typing import Any

from pipeline.config.workspace import Workspace
from pipeline.warehouse.manifest_cache import read_manifest_cache


def read_rejected_rows(workspace: Workspace, limit: int | None = None) -> list[dict[str, Any]]:
    """Return each row's path, line, reason and text, newest load first."""
    if not any(load.rejected for load in read_manifest_cache(workspace.warehouse).loads):
        return []
    from pipeline.warehouse.integrity import read_verified_table  # imports pyarrow

    manifest, rejects = read_verified_table(
        workspace.warehouse, "rejects", ["load_id", "line", "reason", "raw"]
    )
    newest = rejects.sort_by([("load_id", "descending"), ("line", "ascending")]).slice(0, limit)
    paths = {load.load_id: load.path for load in manifest.loads}
    return [{"path": paths[row["load_id"]], **row} for row in newest.to_pylist()]
