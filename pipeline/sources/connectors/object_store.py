"""Lists and downloads the objects that match an s3:// pattern."""

import glob
import hashlib
from functools import partial
from pathlib import Path

from pipeline.connections.object_store import SCHEME, open_object_store
from pipeline.connections.retries import retry_transient_errors
from pipeline.sources.connectors.base import SourceObject


def list_remote_objects(pattern: str, download_directory: Path, *, key: str) -> list[SourceObject]:
    """An object's fingerprint is its ETag and size, so an unchanged object is not downloaded again."""

    def list_entries() -> dict[str, dict[str, object]]:
        with open_object_store(pattern, key=key) as store:
            return (store.glob if glob.has_magic(pattern) else store.find)(pattern, detail=True)

    return [
        SourceObject(
            SCHEME + path,
            f"{entry.get('ETag')}:{entry['size']}",
            partial(
                retry_transient_errors, partial(_download_object, SCHEME + path, download_directory, key)
            ),
        )
        for path, entry in sorted(retry_transient_errors(list_entries).items())
        if entry["type"] == "file" and (SCHEME + path == pattern or not _is_marker(path))
    ]


def _is_marker(path: str) -> bool:
    """Directory markers, and hidden files, which a local glob does not match either."""
    return path.endswith("/") or path.rpartition("/")[2].startswith(".")


def _download_object(url: str, directory: Path, key: str) -> Path:
    # An object's key may contain "..", so it is not used as a path.
    path = directory / hashlib.sha256(url.encode()).hexdigest()
    directory.mkdir(parents=True, exist_ok=True)
    with open_object_store(url, key=key) as store:
        store.get_file(url, str(path))
    return path
