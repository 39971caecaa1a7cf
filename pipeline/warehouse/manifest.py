"""The record of what was loaded, from which files, and which dates each change affected.

Field names are stored in warehouse.duckdb and ledger.json. A field that a later format adds has a
default, so that a reader can use an older manifest without migrating it.
"""

import datetime as dt
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.formatting import format_count

FORMAT_VERSION = 2
SEGMENT_DIRECTORY = "segments"
# Every row that is read has exactly one of these outcomes. The first three are shown even if zero.
ROW_OUTCOMES = ("accepted", "duplicate", "rejected", "superseded", "deleted", "unrated", "erased")


class State(StrEnum):
    LOADED = "loaded"
    REVERTED = "taken back"
    SUPERSEDED = "read again"  # by a later load: the settings changed, or the last line was partial


@dataclass
class Load:
    """One read of one file."""

    load_id: int
    source: str
    path: str
    checksum: str
    reading: str  # the hash of the parser config
    loaded_at: str
    state: str = State.LOADED.value
    read: int = 0
    accepted: int = 0
    duplicate: int = 0
    rejected: int = 0
    unrated: int = 0
    erased: int = 0
    superseded: int = 0  # rows that a later line of the file replaces with another rating
    deleted: int = 0  # rows that are marked as deleted, or that fail the filter
    absent: int = 0  # stored reviews or ids that were deleted because the snapshot lacks them
    deletion_date: str = ""  # of deletions without a time of their own; empty until a date is published
    batch_id: int = 0  # the first load of the same source and transaction
    series_id: int = 0  # loads with similar content share one, and with it their lineage rows
    continued_load_id: int = 0  # if only the end of a grown file was read: the load of its beginning

    @property
    def has_file(self) -> bool:
        """False for a load that only deleted the rows that a snapshot lacks."""
        return bool(self.checksum)

    @property
    def is_reexport(self) -> bool:
        """Whether most of the file's valid rows were already stored."""
        return self.duplicate > self.accepted


@dataclass
class FileRecord:
    """The state of a path at the last load."""

    source: str
    path: str
    size: int
    stamp: str  # the file fingerprint
    checksum: str
    open_ended: bool  # the last line is unterminated, so its row may be partial
    load_id: int


@dataclass
class Change:
    """Dates from `since` on that were published before this revision are stale."""

    revision: int
    since: str
    cause: str


@dataclass
class Segment:
    """An immutable Parquet file that holds rows of the table `part_of`."""

    part_of: str
    file: str
    checksum: str = ""  # empty in format 1


@dataclass
class Erased:
    """A reviewer whose rows later loads must drop, identified by a keyed hash of the id."""

    digest: str


@dataclass
class SkippedFile:
    """An invalid file that the last load did not read."""

    source: str
    path: str
    message: str


@dataclass
class SnapshotMember:
    """A load whose file was in a snapshot source when its absent rows were last deleted."""

    source: str
    load_id: int


@dataclass
class Manifest:
    loads: list[Load] = field(default_factory=list)  # loads[n].load_id == n + 1
    files: list[FileRecord] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    segments: list[Segment] = field(default_factory=list)
    erased: list[Erased] = field(default_factory=list)
    skipped_files: list[SkippedFile] = field(default_factory=list)
    snapshot_members: list[SnapshotMember] = field(default_factory=list)
    format_version: int = FORMAT_VERSION
    generation: int = 0  # the number of commits; 0 in format 1

    @property
    def identity(self) -> str:
        """Distinguishes this warehouse from one that was removed and loaded again."""
        return f"{self.loads[0].loaded_at} {self.loads[0].checksum}" if self.loads else ""

    @property
    def revision(self) -> int:
        return len(self.changes)

    @property
    def digests(self) -> list[str]:
        return [erased.digest for erased in self.erased]

    def get_load(self, load_id: int) -> Load:
        return self.loads[load_id - 1]

    def get_active_loads(self, source: str) -> list[Load]:
        return [load for load in self.loads if load.source == source and load.state == State.LOADED]

    def expand_continued_loads(self, loads: Iterable[Load]) -> list[Load]:
        """Add the loads that read the beginning of these loads' files."""
        expanded: dict[int, Load] = {}
        for load in loads:
            load_id = load.load_id
            while load_id and load_id not in expanded:
                expanded[load_id] = self.get_load(load_id)
                load_id = expanded[load_id].continued_load_id
        return list(expanded.values())

    def get_file_records(self, source: str) -> list[FileRecord]:
        return [record for record in self.files if record.source == source]

    def get_segment_paths(self, warehouse_directory: Path, table: str) -> list[Path]:
        directory = warehouse_directory / SEGMENT_DIRECTORY
        return [directory / segment.file for segment in self.segments if segment.part_of == table]

    def record_change(self, since: str | None, cause: str) -> None:
        """`since` is the first date that the change affects, or None if it affects none."""
        if since is not None:
            self.changes.append(Change(self.revision + 1, since, cause))

    def get_change_causes(self, revision: int, date: dt.date) -> list[str]:
        """Return the causes of the changes after `revision` that affect `date`."""
        return sorted(
            {change.cause for change in self.changes[revision:] if change.since <= date.isoformat()}
        )


MANIFEST_TABLES: dict[str, type] = {
    "loads": Load,
    "files": FileRecord,
    "changes": Change,
    "segments": Segment,
    "erased": Erased,
    "skipped_files": SkippedFile,
    "snapshot_members": SnapshotMember,
}


def format_row_counts(loads: Sequence[Load]) -> str:
    """Return text such as "2 files, 15 rows read = 14 accepted + 1 duplicate + 0 rejected"."""
    totals = {name: sum(getattr(load, name) for load in loads) for name in ("read", "absent", *ROW_OUTCOMES)}
    terms = [f"{totals[name]:,} {name}" for name in ROW_OUTCOMES if totals[name] or name in ROW_OUTCOMES[:3]]
    files, rows = (
        format_count(sum(load.has_file for load in loads), "file"),
        format_count(totals["read"], "row"),
    )
    absent = f"; {totals['absent']:,} absent from the snapshot and deleted" if totals["absent"] else ""
    return f"{files}, {rows} read = {' + '.join(terms)}{absent}"


def validate_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise RunError(
            f"The warehouse has format {version}, and this crowdcred reads formats up to {FORMAT_VERSION}. "
            "Upgrade crowdcred. Nothing was changed.",
            code="newer_format",
            value=version,
        )
