"""Brings the warehouse directory to a consistent state after a crash, or after files were restored.

A segment is deleted only if the journal of a commit names it. Any other segment that the manifest does not
list is quarantined, and a file that is not named like a segment is never touched.
"""

import json
import re
from collections.abc import Collection
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.common.logging import log
from pipeline.warehouse.database import Database
from pipeline.warehouse.integrity import find_segment_errors
from pipeline.warehouse.manifest import SEGMENT_DIRECTORY, Manifest
from pipeline.warehouse.manifest_cache import CACHE_FILE, read_manifest_cache, write_manifest_cache

JOURNAL_FILE = ".journal.json"
QUARANTINE_DIRECTORY = "quarantine"
SEGMENT_NAME = re.compile(r"[a-z_]+-[0-9a-f]{32}\.parquet")
TEMPORARY_NAME = re.compile(r"\.[0-9a-f]{32}\.partial(\.wal)?")  # of an interrupted write_atomically


def recover_manifest(directory: Path, database: Database) -> Manifest:
    """Return the newest manifest whose segments are intact. Change no file until they are verified."""
    stored = database.read_manifest()
    try:
        cached = read_manifest_cache(directory)
    except RunError as error:
        if error.code != "corrupt_manifest_cache":
            raise
        if not stored:
            message = (
                f"{error.path} is corrupt, and {database.path} is missing. Restore {directory} from a backup."
            )
            raise RunError(message, code="missing_database", path=database.path) from None
        log.warning("%s is corrupt, so it is rewritten from %s.", error.path, database.path.name)
        cached = Manifest()

    is_database_outdated = bool(cached.segments) and (not stored or is_newer(cached, stored))
    manifest = cached if is_database_outdated else stored or Manifest()
    for segment_error in find_segment_errors(directory, manifest):
        raise segment_error
    if is_database_outdated:
        state = "older than" if stored else "missing beside"
        log.warning("%s is %s %s, so it is rebuilt from that file.", database.path, state, CACHE_FILE)
        database.write_manifest(manifest)
    elif stored and stored != cached:
        write_manifest_cache(directory, manifest)
    apply_journal(directory, manifest)
    for path in directory.glob(".*.partial*"):
        if TEMPORARY_NAME.fullmatch(path.name):
            path.unlink()
    _quarantine_segments(directory, manifest)
    return manifest


def is_newer(manifest: Manifest, other: Manifest) -> bool:
    """Format 1 has no generation, so its manifests compare by their loads and changes."""
    return (manifest.generation, len(manifest.loads), manifest.revision) > (
        other.generation,
        len(other.loads),
        other.revision,
    )


def write_journal(directory: Path, generation: int, segment_names: Collection[str]) -> None:
    """Record the segments that the commit of `generation` adds or removes, before it moves any."""
    with write_atomically(directory / JOURNAL_FILE, durable=True) as path:
        path.write_text(json.dumps({"generation": generation, "segments": sorted(segment_names)}))


def apply_journal(directory: Path, manifest: Manifest) -> None:
    """Delete the journal's segments that `manifest` does not list: this completes or rolls back a commit."""
    path = directory / JOURNAL_FILE
    try:
        journal = json.loads(path.read_bytes())
    except FileNotFoundError:
        return
    except ValueError:
        journal = None
    if journal and journal["generation"] in (manifest.generation, manifest.generation + 1):
        for segment_path in list_orphaned_segments(directory, manifest):
            if segment_path.name in journal["segments"]:
                segment_path.unlink()
    path.unlink()


def list_orphaned_segments(directory: Path, manifest: Manifest) -> list[Path]:
    listed = {segment.file for segment in manifest.segments}
    paths = (directory / SEGMENT_DIRECTORY).glob("*.parquet")
    return sorted(path for path in paths if path.name not in listed and SEGMENT_NAME.fullmatch(path.name))


def _quarantine_segments(directory: Path, manifest: Manifest) -> None:
    if paths := list_orphaned_segments(directory, manifest):
        (directory / QUARANTINE_DIRECTORY).mkdir(exist_ok=True)
        for path in paths:
            path.rename(directory / QUARANTINE_DIRECTORY / path.name)
        log.warning(
            "Moved %d segments that the manifest does not list to %s. After a restore from a backup, they "
            "may be the only copy of later loads, and later erasures are undone: repeat `crowdcred forget`.",
            len(paths),
            directory / QUARANTINE_DIRECTORY,
        )
