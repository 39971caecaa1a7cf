"""Uploads published dates to an object store, and then switches `latest`."""

import json
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel

from pipeline.common.errors import UsageError
from pipeline.connections.object_store import SCHEME, open_object_store
from pipeline.publications.formats import FileChecksum
from pipeline.publications.paths import INDEX_PAGE, MANIFEST_FILE, SUMMARY_FILE
from pipeline.publications.reader import Publication

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

REGISTRY_NAME = "crowdcred-sink.json"
BINARY = "application/octet-stream"
LATEST_PAGE, LATEST_POINTER = f"latest/{INDEX_PAGE}", "latest.json"
# Internal tables hold every rating and user attribute, so they are never uploaded.
UPLOADED_PATTERNS = (INDEX_PAGE, "figures/*", "panels/*", "evaluation/*")


class Upload(BaseModel):
    names: set[str] = set()  # every object that may exist
    fingerprint: str | None = None  # None while the upload is incomplete


class Registry(BaseModel):
    """Lists the objects that crowdcred wrote, by date. No others are overwritten or deleted."""

    uploads: dict[str, Upload] = {}
    latest: Upload = Upload()


@dataclass(frozen=True)
class ObjectStoreSink:
    url: str
    key: str
    tables: Sequence[str] | None  # None selects all

    def sync_publications(self, publications: Sequence[Publication], *, prune: bool) -> None:
        local = {publication.date.isoformat(): publication for publication in publications}
        with open_object_store(self.url, key=self.key) as store:
            prefix = _Prefix(store, self.url.removeprefix(SCHEME).strip("/"), self.key)
            uploads = prefix.registry.uploads
            for date, publication in local.items():
                fingerprint = f"{_hash_contents(publication)} {self.tables}"
                prefix.replace_objects(
                    uploads.setdefault(date, Upload()), fingerprint, self._list_files(publication)
                )
            removed = uploads.keys() - local.keys() if prune else set()
            if (newest := max(uploads.keys() - removed, default=None)) in local:
                pointer = json.dumps({"date": newest}).encode()
                objects: dict[str, Path | bytes] = {LATEST_PAGE: local[newest].page, LATEST_POINTER: pointer}
                prefix.replace_objects(prefix.registry.latest, _hash_contents(local[newest]), objects)
            elif newest is None:
                prefix.replace_objects(prefix.registry.latest, "", {})
            for date in removed:
                prefix.replace_objects(uploads[date], "", {})
                del uploads[date]
                prefix.save_registry()

    def _list_files(self, publication: Publication) -> dict[str, Path | bytes]:
        """The summary is last, so its presence means that a new date is complete."""
        directory = publication.directory
        patterns = [*UPLOADED_PATTERNS, *(f"tables/{name}.parquet" for name in self.tables or ["*"])]
        files = [file for pattern in (*patterns, SUMMARY_FILE) for file in sorted(directory.glob(pattern))]
        return {file.relative_to(directory.parent).as_posix(): file for file in files if file.is_file()}


def _hash_contents(publication: Publication) -> str:
    """The manifest has the checksum of every file. A date of format 1 has only its summary."""
    name = MANIFEST_FILE if publication.format_version > 1 else SUMMARY_FILE
    return FileChecksum.from_file(publication.directory / name).sha256


class _Prefix:
    """The objects under one key prefix, and their registry."""

    def __init__(self, store: AbstractFileSystem, path: str, key: str) -> None:
        self._store, self._path, self._key = store, path, key
        try:
            self.registry = Registry.model_validate_json(store.cat_file(f"{path}/{REGISTRY_NAME}"))
        except FileNotFoundError:
            self.registry = Registry()

    def replace_objects(self, upload: Upload, fingerprint: str, objects: dict[str, Path | bytes]) -> None:
        """Write `objects` in order, and delete the others of `upload`."""
        if upload.fingerprint == fingerprint:
            return
        for name in objects.keys() - upload.names:
            if self._store.isfile(path := f"{self._path}/{name}"):
                raise UsageError(
                    f"{SCHEME}{path} exists, and crowdcred did not write it. Change `{self._key}`.",
                    code="foreign_object",
                    key=self._key,
                    path=path,
                )
        upload.names, upload.fingerprint = upload.names | objects.keys(), None
        self.save_registry()
        for name, content in objects.items():
            path, content_type = f"{self._path}/{name}", mimetypes.guess_file_type(name)[0] or BINARY
            if isinstance(content, Path):
                self._store.put_file(content, path, ContentType=content_type)
            else:
                self._store.pipe_file(path, content, ContentType=content_type)
        for name in upload.names - objects.keys():
            self._store.rm_file(f"{self._path}/{name}")
        upload.names, upload.fingerprint = set(objects), fingerprint
        self.save_registry()

    def save_registry(self) -> None:
        self._store.pipe_file(f"{self._path}/{REGISTRY_NAME}", self.registry.model_dump_json().encode())
