"""The connector for `path`: files, directories, globs and object-store URLs."""

import glob
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from pipeline.common.errors import UsageError
from pipeline.common.filesystem import get_file_fingerprint
from pipeline.config.sources import Source
from pipeline.connections.object_store import SCHEME
from pipeline.sources.connectors.base import Listing, SourceObject

PARTIAL_FILE_SUFFIXES = (".tmp", ".part", ".partial", ".crdownload")
# Hadoop's marker files and work directories.
METADATA_NAMES = {"_SUCCESS", "_metadata", "_common_metadata", "_temporary"}


@dataclass(frozen=True)
class PathConnector:
    root: Path
    source: Source
    download_directory: Path

    def list_objects(self, stored_fingerprints: Mapping[str, str]) -> Listing:
        """A file that was loaded before may be missing."""
        objects: dict[str, SourceObject] = {}
        for pattern in self.source.path:
            matches = match_pattern(pattern, self.root, self.download_directory, f"{self.source.kind}.path")
            was_loaded = any(is_covered(name, pattern) for name in stored_fingerprints)
            if not (matches or glob.has_magic(pattern) or was_loaded):
                raise self._build_error(f"there is no file {pattern}", pattern)
            objects |= {match.name: match for match in matches}
        if not objects and not stored_fingerprints:
            raise self._build_error(f"no file matches {', '.join(self.source.path)}", self.source.path[0])
        return Listing(list(objects.values()), self.source.mode or "append")

    def _build_error(self, cause: str, pattern: str) -> UsageError:
        location = "" if is_remote_pattern(pattern) else f" in {self.root}"
        message = f"[{self.source.kind}] path: {cause}{location}."
        return UsageError(message, code="file_not_found", path=pattern)


def is_remote_pattern(pattern: str) -> bool:
    return pattern.startswith(SCHEME)


def is_covered(name: str, pattern: str) -> bool:
    """Whether the file `name` is `pattern`, is below it or matches it."""
    return PurePosixPath(name).is_relative_to(pattern) or PurePosixPath(name).full_match(pattern)


def match_pattern(pattern: str, root: Path, download_directory: Path, key: str) -> list[SourceObject]:
    """List a file, the files below a directory, or the matches of a glob, sorted by name."""
    if is_remote_pattern(pattern):
        from pipeline.sources.connectors.object_store import list_remote_objects

        objects = list_remote_objects(pattern, download_directory, key=key)
    else:
        objects = _list_local_files(pattern, root)
    return [match for match in objects if match.name == pattern or _is_data_file(match.name)]


def _list_local_files(pattern: str, root: Path) -> list[SourceObject]:
    if (root / pattern).is_file():
        names = [pattern]
    else:
        pattern = f"{glob.escape(pattern.rstrip('/'))}/**" if (root / pattern).is_dir() else pattern
        names = sorted(glob.glob(pattern, root_dir=root, recursive=True))  # noqa: PTH207
    return [
        SourceObject(name, get_file_fingerprint(root / name), partial(root.joinpath, name))
        for name in names
        if (root / name).is_file()
    ]


def _is_data_file(name: str) -> bool:
    path = PurePosixPath(name)
    is_temporary = path.suffix in PARTIAL_FILE_SUFFIXES or path.name.startswith("~$")
    return not is_temporary and METADATA_NAMES.isdisjoint(path.parts)
