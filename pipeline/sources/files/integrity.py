"""Checks the files that DuckDB scans directly for the errors that it does not report.

DuckDB 2.0 ignores the gzip checksum. Its CSV reader also drops a last line without an error if that line
is too long or has the wrong number of fields, and extends into the last buffer.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from pipeline.sources.files.column_mapping import Layout
from pipeline.sources.files.streams import SourceFile, open_bytes

CHUNK_BYTES = 1_000_000
CSV_BUFFER_BYTES = 16 * CHUNK_BYTES
_MIN_LINES_IN_LAST_BUFFER = 100


@contextmanager
def verify_file_integrity(files: Iterable[SourceFile], layout: Layout) -> Iterator[Callable[[], bool]]:
    """Read `files` in a background thread. Yield a function that tells whether DuckDB's scan is complete."""
    cancelled = threading.Event()
    is_csv = layout.file_format == "delimited"

    def verify_file(file: SourceFile) -> bool:
        with open_bytes(file) as stream:
            while not cancelled.is_set() and len(chunk := stream.read(CHUNK_BYTES)) == CHUNK_BYTES:
                if is_csv and b"\n" not in chunk:
                    return False
            if cancelled.is_set() or not is_csv:
                return True
            buffer_count, last_buffer_bytes = divmod(stream.tell(), CSV_BUFFER_BYTES)
            has_small_last_buffer = buffer_count and last_buffer_bytes <= CHUNK_BYTES
            return not (has_small_last_buffer and chunk.count(b"\n") < _MIN_LINES_IN_LAST_BUFFER)

    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(all, map(verify_file, files if is_csv or layout.is_gzipped else ()))
        try:
            yield future.result
        finally:
            cancelled.set()
