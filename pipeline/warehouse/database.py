"""warehouse.duckdb: the format version, the manifest, and a view of each stored table."""

import json
import time
from dataclasses import fields
from pathlib import Path

import duckdb

from pipeline.common.errors import RunError
from pipeline.common.filesystem import write_atomically
from pipeline.common.logging import log
from pipeline.engine.base import Engine
from pipeline.engine.catalog import build_parquet_scan, build_view_sql, quote_literal
from pipeline.schemas.datasets import STORED_TABLES
from pipeline.warehouse.manifest import MANIFEST_TABLES, Manifest, validate_format_version

DATABASE_FILE = "warehouse.duckdb"
LOCK_TIMEOUT_SECONDS = 30
SQL_TYPES: dict[object, str] = {int: "bigint", str: "varchar", bool: "boolean"}
# Small blocks suit a small file, and more DuckDB releases can open the older storage format.
NEW_FILE_OPTIONS = "(block_size 16384, storage_version 'v1.2.0')"


class Database:
    """Attached to the engine's DuckDB, because starting another instance takes longer than a commit."""

    def __init__(self, directory: Path, engine: Engine) -> None:
        self.path = directory / DATABASE_FILE
        self._connection, self._cursor = engine.connection, engine.create_cursor()
        self._definitions: dict[str, str] = {}  # the stored content of each table and view, if known

    def read_manifest(self) -> Manifest | None:
        """Return None if the file does not exist."""
        if not self.path.exists():
            return None
        try:
            self._attach_file(self.path)
            [header] = self._fetch_rows("format")
            validate_format_version(header["version"])
            names = {name for (name,) in self._cursor.execute("show tables").fetchall()}
            tables = {
                name: [model(**row) for row in self._fetch_rows(name)]
                for name, model in MANIFEST_TABLES.items()
                if name in names
            }
        except (duckdb.IOException, duckdb.CatalogException, duckdb.SerializationException) as error:
            raise RunError(
                f"Cannot read {self.path} ({str(error).splitlines()[0]}). If it is corrupt, move it away "
                "and run `crowdcred load`, which rebuilds it from ledger.json.",
                code="corrupt_database",
                path=self.path,
            ) from None
        manifest = Manifest(
            **tables, format_version=header["version"], generation=header.get("generation", 0)
        )
        if header.get("directory") == str(self.path.parent):  # otherwise the views have outdated paths
            self._definitions = {
                name: definition
                for name, definition in self._build_definitions(manifest).items()
                if name in names
            }
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        """Store the manifest in one transaction. A new file is created atomically."""
        if self.path.exists():
            return self._write_tables(manifest)
        self.path.with_name(f"{DATABASE_FILE}.wal").unlink(missing_ok=True)  # of a lost file
        with write_atomically(self.path, durable=True) as path:
            self._attach_file(path, NEW_FILE_OPTIONS)
            self._write_tables(manifest)
            self._detach_file()
        self._attach_file(self.path)

    def vacuum_file(self) -> None:
        """Replace the file with a copy, so that no bytes of deleted rows remain."""
        with write_atomically(self.path, durable=True) as path:
            self._cursor.execute(
                f"attach {quote_literal(str(path))} as vacuumed {NEW_FILE_OPTIONS};"
                "copy from database warehouse to vacuumed; detach vacuumed"
            )
            self._detach_file()
        self._attach_file(self.path)

    def close(self) -> None:
        self._cursor.close()
        self._connection.execute("detach database if exists warehouse")

    def _fetch_rows(self, table: str) -> list[dict]:
        result = self._cursor.execute(f"from {table}")
        columns = [column[0] for column in result.description]
        return [dict(zip(columns, row, strict=True)) for row in result.fetchall()]

    def _build_definitions(self, manifest: Manifest) -> dict[str, str]:
        """Return the JSON rows of each manifest table, and the scan of each view."""
        tables = {name: json.dumps(getattr(manifest, name), default=vars) for name in MANIFEST_TABLES}
        paths = {table: manifest.get_segment_paths(self.path.parent, table) for table in STORED_TABLES}
        return tables | {table: build_parquet_scan(files) for table, files in paths.items()}

    def _write_tables(self, manifest: Manifest) -> None:
        definitions = self._build_definitions(manifest)
        self._cursor.begin()
        self._cursor.execute(
            "create or replace table format as select ? as version, ?::bigint as generation, ? as directory",
            [manifest.format_version, manifest.generation, str(self.path.parent)],
        )
        for name, definition in definitions.items():
            if definition == self._definitions.get(name):
                continue
            if model := MANIFEST_TABLES.get(name):
                schema = json.dumps([{field.name: SQL_TYPES[field.type] for field in fields(model)}])
                rows = f"unnest(from_json(?, {quote_literal(schema)}), recursive := true)"
                self._cursor.execute(f"create or replace table {name} as select {rows}", [definition])
            else:
                self._cursor.execute(build_view_sql(name, manifest.get_segment_paths(self.path.parent, name)))
        if not self._definitions:
            self._cursor.execute("drop view if exists holdings")  # of format 1
        self._cursor.commit()
        self._definitions = definitions

    def _detach_file(self) -> None:
        self._cursor.execute("checkpoint; use memory; detach warehouse")

    def _attach_file(self, path: Path, options: str = "") -> None:
        """crowdcred's processes are serialized by a lock, so only another program can hold the file."""
        deadline, is_logged = time.monotonic() + LOCK_TIMEOUT_SECONDS, False
        while True:
            try:
                self._cursor.execute(
                    f"attach {quote_literal(str(path))} as warehouse {options}; use warehouse"
                )
                return
            except duckdb.IOException as error:
                _, is_locked, holder = str(error).partition("Conflicting lock is held in ")
                if not is_locked:
                    raise
            holder = holder.partition(". See also")[0].partition(". However")[0]
            if time.monotonic() > deadline:
                raise RunError(
                    f"{path} is held by {holder}, which did not release it in {LOCK_TIMEOUT_SECONDS} s. "
                    "Close it there; the published Parquet tables can be read at any time.",
                    code="warehouse_locked",
                    path=path,
                    value=holder,
                )
            if not is_logged:
                log.warning("Waiting up to %d s for %s to close the warehouse.", LOCK_TIMEOUT_SECONDS, holder)
                is_logged = True
            time.sleep(0.2)
