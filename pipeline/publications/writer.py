"""Converts the staging directory of a finished run to the stored format of a published date."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.common.filesystem import link_file, sync_to_disk
from pipeline.engine.partitions import count_file_rows
from pipeline.publications.formats import FORMAT_VERSION, DateManifest, FileChecksum, SharedColumns
from pipeline.publications.paths import INTERNAL_TABLES, MANIFEST_FILE, PUBLISHED_TABLES
from pipeline.publications.shared_columns import ROW_GROUP_SIZE, read_parquet_files, remove_shared_columns

# Only stages read these. Hidden files are stage markers, or were left by a killed task.
TEMPORARY_PATTERNS = (
    ".*",
    "*/.*",
    "facts",
    "keyed/texts",
    "keyed/reviewer_expertise",
    "keyed/group_diversity",
    "keyed/figure_*",
    "keyed/item_sub_categories",
)
# These keep all their columns, because later dates read their files directly.
SNAPSHOT_TABLES = ("reviews", "users")
# A larger date is stored as the stages wrote it: restoring its tables would slow down every reader.
MAX_COMPACTED_REVIEWS = 500_000
MAX_COMPACTED_ROWS = 500_000
MIN_COMPRESSED_BYTES = 8_000
MAX_DICTIONARY_SIZE = 256


def write_date_directory(staging_directory: Path, output_directory: Path) -> None:
    """Create `output_directory` and sync it to disk. `staging_directory` is unchanged, for a retry."""

    def list_temporary_names(directory: str, names: list[str]) -> list[str]:
        parent = Path(directory).relative_to(staging_directory)
        return [name for name in names if any(fnmatch(parent / name, glob) for glob in TEMPORARY_PATTERNS)]

    shutil.copytree(staging_directory, output_directory, ignore=list_temporary_names, copy_function=link_file)
    review_count = count_file_rows(output_directory.glob(f"{INTERNAL_TABLES}/reviews/*.parquet"))
    shared_columns = _compact_tables(output_directory) if review_count <= MAX_COMPACTED_REVIEWS else {}
    files = sorted(path for path in output_directory.rglob("*") if path.is_file())
    names = [file.relative_to(output_directory).as_posix() for file in files]
    with ThreadPoolExecutor() as pool:
        checksums = dict(zip(names, pool.map(_sync_and_hash_file, files), strict=True))
    manifest = DateManifest(FORMAT_VERSION, checksums, shared_columns)
    (output_directory / MANIFEST_FILE).write_text(json.dumps(asdict(manifest)), encoding="utf-8")
    for path in [output_directory / MANIFEST_FILE, *output_directory.rglob("*/"), output_directory]:
        sync_to_disk(path)


def _sync_and_hash_file(file: Path) -> FileChecksum:
    sync_to_disk(file)
    return FileChecksum.from_file(file)


def _compact_tables(directory: Path) -> dict[str, SharedColumns]:
    """Recompress the small tables, and remove the columns that internal tables share with published ones."""
    published_tables = {}
    for file in sorted(directory.glob(f"{PUBLISHED_TABLES}/*.parquet")):
        if (table := _read_small_table([file])) is not None:
            published_tables[file.stem] = table
            _compress_files([file], table, is_internal=False)

    shared_columns = {}
    for table_directory in sorted(directory.glob(f"{INTERNAL_TABLES}/*/")):
        files = sorted(table_directory.glob("*.parquet"))
        if (table := _read_small_table(files)) is None:
            continue
        remainders = {
            name: remainder
            for name, published in published_tables.items()
            if table_directory.name not in SNAPSHOT_TABLES
            and (remainder := remove_shared_columns(table, published)) is not None
        }
        if remainders:
            name = min(remainders, key=lambda name: remainders[name].nbytes)
            shared_columns[table_directory.name] = SharedColumns(name, table.column_names)
            _replace_files(files, _encode_parquet(remainders[name], is_internal=True))
        else:
            _compress_files(files, table, is_internal=True)
    return shared_columns


def _read_small_table(files: list[Path]) -> pa.Table | None:
    return read_parquet_files(files) if 0 < count_file_rows(files) <= MAX_COMPACTED_ROWS else None


def _compress_files(files: list[Path], table: pa.Table, *, is_internal: bool) -> None:
    size = sum(file.stat().st_size for file in files)
    if (
        size >= MIN_COMPRESSED_BYTES
        and len(content := _encode_parquet(table, is_internal=is_internal)) < size
    ):
        _replace_files(files, content)


def _encode_parquet(table: pa.Table, *, is_internal: bool) -> pa.Buffer:
    """Only internal tables use delta encoding, which older Parquet readers lack."""
    dictionary_names = [
        field.name
        for field in table.schema
        if not (pa.types.is_nested(field.type) or pa.types.is_null(field.type))
        and pc.count_distinct(table[field.name]).as_py() <= MAX_DICTIONARY_SIZE
    ]
    integer_fields = [f for f in table.schema if pa.types.is_integer(f.type) or pa.types.is_timestamp(f.type)]
    encodings = {
        field.name: "DELTA_BINARY_PACKED"
        for field in integer_fields
        if is_internal and field.name not in dictionary_names
    }
    buffer = pa.BufferOutputStream()
    pq.write_table(
        table,
        buffer,
        ROW_GROUP_SIZE,
        compression="zstd",
        compression_level=7,
        use_dictionary=dictionary_names,
        column_encoding=encodings,
        store_schema=False,
    )
    return buffer.getvalue()


def _replace_files(files: list[Path], content: pa.Buffer) -> None:
    """The files are hard links into the staging directory, so they are unlinked and not overwritten."""
    mode = files[0].stat().st_mode
    for file in files:
        file.unlink()
    files[0].write_bytes(content)
    files[0].chmod(mode)
