"""The connector for `url`: extracts a table or a query to a Parquet file.

With a `cursor`, it fetches the rows at or above the last watermark, and compares a checksum of the other
rows with the cursor index. A difference means a hard deletion or a late commit, and causes a full read.
"""

import hashlib
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.config.sources import Source, UsersSource
from pipeline.config.workspace import Workspace
from pipeline.connections.database import DatabaseAddress
from pipeline.connections.retries import retry_transient_errors
from pipeline.engine.catalog import OFFLINE_CONFIG
from pipeline.sources.connectors.base import Listing, LoadMode, SourceObject
from pipeline.sources.connectors.cursor_index import (
    KEY_HASH,
    VERSION_HASH,
    VERSION_HASH_MASK,
    CursorIndex,
    CursorState,
)
from pipeline.sources.connectors.database_readers import DatabaseReader, open_reader
from pipeline.sources.files.column_mapping import detect_layout
from pipeline.sources.files.streams import SourceFile

# The canonical columns whose rows a changed row replaces.
KEY_COLUMNS = ("user_id", "item_id", "category")
INDEX_MEMORY_LIMIT = "256MB"
OPTIONS = {"use_dictionary": False, "write_statistics": False}


class DatabaseConnector:
    def __init__(self, workspace: Workspace, source: Source, download_directory: Path) -> None:
        self._source = source
        self._address = DatabaseAddress.from_setting(
            str(source.url), root=workspace.root, key=f"{source.kind}.url"
        )
        self._name = f"{self._address.dialect}:{source.table or f'{source.kind} query'}"
        self._index_directory = workspace.cursor_indexes / source.kind
        self._file = download_directory / f"{source.kind}.parquet"

    def list_objects(self, stored_fingerprints: Mapping[str, str]) -> Listing:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        state = CursorState.parse_fingerprint(stored_fingerprints.get(self._name, ""))
        fingerprint, mode = retry_transient_errors(partial(self._extract_rows, state))
        source_object = SourceObject(self._name, fingerprint, lambda: self._file)
        return Listing([source_object], "append" if self._source.mode == "append" else mode)

    def _extract_rows(self, state: CursorState | None) -> tuple[str, LoadMode]:
        source = self._source
        with open_reader(self._address) as reader:
            relation = build_relation_sql(reader, source.table, source.query)
            schema = read_schema(reader, relation)
            names, key_names = self._select_columns(schema)
            columns = [build_selection_sql(reader, schema.field(name)) for name in names]
            if not source.cursor:
                write_rows(reader, f"select {', '.join(columns)} from {relation}", self._file)
                return uuid.uuid4().hex, "snapshot"
            if source.cursor not in schema.names:
                raise UsageError(
                    f"[{source.kind}] cursor: {self._name} has no column {source.cursor!r}. "
                    f"Its columns are {', '.join(schema.names)}.",
                    code="missing_column",
                    key=f"{source.kind}.cursor",
                    value=source.cursor,
                )
            config = {"memory_limit": INDEX_MEMORY_LIMIT, "temp_directory": str(self._file.parent)}
            with duckdb.connect(config={**OFFLINE_CONFIG, **config}) as connection:
                index = CursorIndex(self._index_directory, connection)
                return self._extract_by_cursor(reader, relation, columns, key_names, index, state)

    def _extract_by_cursor(
        self,
        reader: DatabaseReader,
        relation: str,
        columns: Sequence[str],
        key_names: Sequence[str],
        index: CursorIndex,
        state: CursorState | None,
    ) -> tuple[str, LoadMode]:
        cursor, keys = reader.quote_name(str(self._source.cursor)), [*map(reader.quote_name, key_names)]
        version_hash = f"({reader.build_hash_sql([*keys, cursor])} & {VERSION_HASH_MASK})"
        hashes = f"{reader.build_hash_sql(keys)} as {KEY_HASH}, {version_hash} as {VERSION_HASH}"
        select = f"select {', '.join(columns)}, {hashes} from {relation}"
        query_hash = hashlib.sha256(f"{self._address} {select}".encode()).hexdigest()[:16]
        index.delete_others(state.index_name if state else None)
        hashes_file = self._file.with_suffix(".hashes")

        previous_name = None
        if state and state.query_hash == query_hash:
            is_changed = f"{cursor} >= {state.watermark}"
            write_rows(reader, f"{select} where {is_changed}", self._file, hashes_file)
            totals = f"concat(count(*), ' ', coalesce(sum({version_hash}), 0))"
            actual = fetch_text(reader, f"select {totals} from {relation} where ({is_changed}) is not true")
            if tuple(map(int, actual.split())) == index.sum_unchanged(state.index_name, hashes_file):
                previous_name = state.index_name
            else:
                log.info("  %s has hard deletions or late commits, so all of it is read", self._name)
        if not previous_name:
            write_rows(reader, select, self._file, hashes_file)
        watermark = fetch_text(reader, f"select {reader.build_literal_sql(f'max({cursor})')} from {relation}")
        state = CursorState(
            query_hash=query_hash,
            watermark=watermark,
            index_name=index.write_index(hashes_file, previous_name),
        )
        return state.model_dump_json(), "changes" if previous_name else "snapshot"

    def _select_columns(self, schema: pa.Schema) -> tuple[list[str], list[str]]:
        """Return the columns that the source's settings use, and those of them that form the key."""
        pq.write_table(pa.table({name: [""] for name in schema.names}), self._file)
        layout = detect_layout(SourceFile(self._file, self._name), self._source)
        assert layout is not None
        mapped = {name for canonical, _ in layout.mapping for name in layout.get_source_names(canonical)}
        if isinstance(self._source, UsersSource):
            mapped |= set(schema.names) - set(self._source.ignore)
        keys = [name for canonical in KEY_COLUMNS for name in layout.get_source_names(canonical)]
        return [name for name in schema.names if name in mapped], keys or layout.get_source_names("title")


def build_relation_sql(reader: DatabaseReader, table: str | None, query: str | None = None) -> str:
    if table:
        return ".".join(map(reader.quote_name, table.split(".")))
    return f"(\n{str(query).strip().rstrip(';')}\n) as source_query"


def build_selection_sql(reader: DatabaseReader, field: pa.Field) -> str:
    return f"{reader.build_column_sql(field)} as {reader.quote_name(field.name)}"


def read_schema(reader: DatabaseReader, relation: str) -> pa.Schema:
    return reader.stream_batches(f"select * from {relation} limit 0").read_all().schema


def fetch_text(reader: DatabaseReader, sql: str) -> str:
    return reader.stream_batches(sql).read_all()[0][0].as_py()


def write_rows(reader: DatabaseReader, sql: str, path: Path, hashes_path: Path | None = None) -> None:
    """Write the result of `sql` to `path`. With `hashes_path`, its last two columns go there instead."""
    batches = reader.stream_batches(sql)
    names = batches.schema.names
    outputs = {path: names[:-2], hashes_path: names[-2:]} if hashes_path else {path: names}
    with ExitStack() as stack:
        writers = [
            stack.enter_context(
                pq.ParquetWriter(file, pa.schema(map(batches.schema.field, columns)), **OPTIONS)
            )
            for file, columns in outputs.items()
        ]
        for batch in batches:
            for writer in writers:
                writer.write_batch(batch.select(writer.schema.names))
