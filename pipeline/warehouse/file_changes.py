"""Detects which of a source's files are new or changed, without parsing them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.config.sources import Source
from pipeline.sources.connectors.base import Connector, LoadMode
from pipeline.sources.files.column_mapping import parse_path_columns
from pipeline.warehouse.manifest import FileRecord

CHUNK_BYTES = 2**20


@dataclass
class NewFile:
    path: Path
    record: FileRecord
    previous_version: FileRecord | None  # a loaded file whose bytes are a prefix of this one


@dataclass
class FileChanges:
    unchanged: list[FileRecord] = field(default_factory=list)  # includes renamed files
    new: list[NewFile] = field(default_factory=list)
    copies: list[FileRecord] = field(default_factory=list)  # of a new file
    unreadable: dict[str, RunError] = field(default_factory=dict)  # by path
    mode: LoadMode = "append"


def detect_file_changes(connector: Connector, source: Source, known: Sequence[FileRecord]) -> FileChanges:
    """Compare the source's files with `known`. A record with an empty checksum matches no file."""
    by_path = {record.path: record for record in known}
    by_checksum = {record.checksum: record for record in known}
    known_sizes = sorted({record.size for record in known if record.size})
    listing = connector.list_objects({record.path: record.stamp for record in known})
    changes, new_checksums = FileChanges(mode=listing.mode), set()
    for source_object in listing.objects:
        name, fingerprint = source_object.name, source_object.fingerprint
        if (previous := by_path.get(name)) and previous.stamp == fingerprint:
            changes.unchanged.append(previous)
            continue
        path = source_object.fetch_file()
        try:
            size, has_partial_last_line, checksums = compute_checksums(path, name, source, known_sizes)
        except (PermissionError, FileNotFoundError) as error:
            message = f"Cannot read {name} ({error.strerror}). Make it readable, or remove it."
            changes.unreadable[name] = RunError(message, code="unreadable_file", path=name)
            continue
        record = FileRecord(source.kind, name, size, fingerprint, checksums.pop(), has_partial_last_line, 0)
        match = (
            previous
            if previous and previous.checksum == record.checksum
            else by_checksum.get(record.checksum)
        )
        # A file that returns to the content of an older load is a change, even if a copy of that remains.
        if match and not (previous and match.load_id < previous.load_id):
            changes.unchanged.append(replace(record, load_id=match.load_id))
        elif record.checksum in new_checksums:
            changes.copies.append(record)
        else:
            prefixes = [by_checksum[checksum] for checksum in checksums if checksum in by_checksum]
            changes.new.append(NewFile(path, record, prefixes[-1] if prefixes else None))
            new_checksums.add(record.checksum)
    return changes


def compute_checksums(
    path: Path, name: str, source: Source, prefix_sizes: Sequence[int]
) -> tuple[int, bool, list[str]]:
    """Return the size, whether the last line is unterminated, and the SHA-256 of each prefix and the file."""
    size = path.stat().st_size
    # Values in the path are content: two files with equal bytes can have different rows.
    used_keys = {*source.required_columns, *source.columns.values()}
    path_values = [f"{key}={value}/" for key, value in parse_path_columns(name).items() if key in used_keys]
    digest, checksums, last_byte = hashlib.sha256("".join(path_values).encode()), [], b"\n"
    with path.open("rb") as file:
        for stop in [*(prefix_size for prefix_size in prefix_sizes if prefix_size < size), size]:
            while chunk := file.read(min(CHUNK_BYTES, stop - file.tell())):
                digest.update(chunk)
                last_byte = chunk[-1:]
            checksums.append(digest.hexdigest())
    return size, last_byte != b"\n", checksums
