"""The versioned format of a published date.

Format 1 has no manifest. Format 2 adds manifest.json, and stores columns that an internal table shares
with a published table only once.
"""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

FORMAT_VERSION = 2

FORMAT_1_FILES = (
    r"index\.html|summary\.json|evaluation/(index\.html|evaluation\.json)"
    r"|figures/(binned_error|binned_error_small|rss|score_entropy|scoreboard|size_by_diversity)\.(csv|png|svg)"
    r"|tables/(calibrated_items|calibrated_reviewers|categories|expertise|groups|panel_groups|reviewers)\.parquet"
    r"|keyed/\w+/(part-[\w.-]+\.parquet|_SUCCESS|\.(part-[\w.-]+|_SUCCESS)\.crc)"
)


@dataclass(frozen=True)
class FileChecksum:
    size: int
    sha256: str

    @classmethod
    def from_file(cls, path: Path) -> Self:
        with path.open("rb") as file:
            return cls(path.stat().st_size, hashlib.file_digest(file, "sha256").hexdigest())


@dataclass(frozen=True)
class SharedColumns:
    """An internal table has `columns`. Those that its file lacks are stored in `published_table`."""

    published_table: str
    columns: list[str]


@dataclass(frozen=True)
class DateManifest:
    """The contents of manifest.json. `files` is keyed by path relative to the date's directory."""

    format_version: int
    files: dict[str, FileChecksum] = field(default_factory=dict)
    shared_columns: dict[str, SharedColumns] = field(default_factory=dict)


def is_format_1_file(relative_path: str, panel_names: Iterable[str]) -> bool:
    """Format 1 does not list its files, but their names follow from the names of its panels."""
    panel_files = {f"panels/{name}.{suffix}" for name in panel_names for suffix in ("csv", "html", "json")}
    return relative_path in panel_files or bool(re.fullmatch(FORMAT_1_FILES, relative_path))
