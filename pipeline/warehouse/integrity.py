"""Checks the segments against the checksums in the manifest."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from isal import isal_zlib

from pipeline.common.errors import RunError
from pipeline.common.filesystem import get_file_fingerprint
from pipeline.warehouse.manifest import SEGMENT_DIRECTORY, Manifest
from pipeline.warehouse.manifest_cache import read_manifest_cache

CHUNK_BYTES = 2**20


def compute_segment_checksum(path: Path) -> str:
    """Return the size and the CRC-32, which is fast enough to check every segment in every run."""
    return _compute_cached_checksum(path, get_file_fingerprint(path))


def find_segment_errors(directory: Path, manifest: Manifest) -> list[RunError]:
    """Return an error for each segment that is missing or corrupt."""
    errors = []
    for segment in manifest.segments:
        path = directory / SEGMENT_DIRECTORY / segment.file
        if not path.exists():
            code, problem = "missing_segment", "is missing"
        elif not _is_intact(path, segment.checksum):
            code, problem = "corrupt_segment", "is corrupt: its content changed after it was written"
        else:
            continue
        message = (
            f"{path} {problem}. Restore that file, or all of {directory}, from a backup. Without one, move "
            "it elsewhere to load the sources again; that loses rows whose files are gone, and undoes "
            "erasures, so repeat every `crowdcred forget`."
        )
        errors.append(RunError(message, code=code, path=path))
    return errors


def read_verified_table(directory: Path, table: str, columns: Sequence[str]) -> tuple[Manifest, pa.Table]:
    """Read a small stored table without a lock. Retry if a concurrent commit replaces its segments."""
    while True:
        manifest = read_manifest_cache(directory)
        segments = [segment for segment in manifest.segments if segment.part_of == table]
        try:
            for error in find_segment_errors(directory, Manifest(segments=segments)):
                raise error
            parts = [
                pq.ParquetFile(path).read(columns) for path in manifest.get_segment_paths(directory, table)
            ]
            return manifest, pa.concat_tables(parts, promote_options="default")
        except RunError, FileNotFoundError:
            if read_manifest_cache(directory) == manifest:
                raise


def _is_intact(path: Path, checksum: str) -> bool:
    if checksum:
        return compute_segment_checksum(path) == checksum
    try:  # format 1 has no checksums
        with pq.ParquetFile(path) as file:
            deque(file.iter_batches(), maxlen=0)
    except pa.ArrowException, OSError:
        return False
    return True


@lru_cache(maxsize=1024)
def _compute_cached_checksum(path: Path, fingerprint: str) -> str:
    """`fingerprint` invalidates the cache, which serves a run that opens the warehouse several times."""
    crc = 0
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            crc = isal_zlib.crc32(chunk, crc)
        return f"{file.tell()}:{crc:08x}"
