"""Checks the warehouse for `crowdcred verify`, without repairing or migrating it."""

import tempfile
from contextlib import closing
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.engine.local import LocalEngine
from pipeline.warehouse.database import Database
from pipeline.warehouse.integrity import find_segment_errors
from pipeline.warehouse.manifest import Manifest
from pipeline.warehouse.manifest_cache import CACHE_FILE, read_manifest_cache
from pipeline.warehouse.recovery import JOURNAL_FILE, is_newer, list_orphaned_segments


def verify_warehouse(workspace: Workspace) -> list[RunError]:
    """Return an error for each damaged or inconsistent file."""
    directory, errors = workspace.warehouse, []
    with (
        workspace.lock("warehouse"),
        tempfile.TemporaryDirectory() as scratch,
        LocalEngine(Path(scratch), workspace.settings.engine) as engine,
        closing(Database(directory, engine)) as database,
    ):
        manifests: dict[Path, Manifest] = {}
        for path, read_manifest in (
            (database.path, database.read_manifest),
            (directory / CACHE_FILE, lambda: read_manifest_cache(directory)),
        ):
            try:
                manifests[path] = read_manifest() or Manifest()
            except RunError as error:
                errors.append(error)
        if not manifests:
            return errors

        stored, *others = manifests.values()
        newest = others[0] if others and is_newer(others[0], stored) else stored
        errors += find_segment_errors(directory, newest)
        if (directory / JOURNAL_FILE).exists():  # an interrupted commit, which the next load resolves
            return errors
        for path, manifest in manifests.items():
            if manifest != newest:
                state = "is out of date" if path.exists() else "is missing"
                message = f"{path} {state}. Run `crowdcred load`, which rewrites it."
                errors.append(RunError(message, code="outdated_manifest", path=path))
        for path in list_orphaned_segments(directory, newest):
            message = f"{path} is not in the manifest. Run `crowdcred load`, which quarantines it."
            errors.append(RunError(message, code="orphaned_segment", path=path))
    return errors
