"""Streams the results of queries as Arrow, in one read-only transaction per reader."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from pipeline.common.errors import UsageError
from pipeline.connections.database import TIMEOUT_SECONDS, DatabaseAddress
from pipeline.connections.drivers import import_driver

BATCH_ROWS = 50_000


class DatabaseReader(Protocol):
    def stream_batches(self, sql: str) -> pa.RecordBatchReader: ...

    def quote_name(self, name: str) -> str: ...

    def build_column_sql(self, field: pa.Field) -> str:
        """Select `field` in a type that the Parquet reader accepts."""

    def build_hash_sql(self, columns: Sequence[str]) -> str:
        """Hash quoted `columns` to a 64-bit integer."""

    def build_literal_sql(self, expression: str) -> str:
        """Render the value of `expression` as a SQL literal."""

    def list_tables(self) -> list[str]: ...


@contextmanager
def open_reader(address: DatabaseAddress) -> Iterator[DatabaseReader]:
    if address.dialect == "postgresql":
        adbc = import_driver("adbc_driver_postgresql.dbapi", extra="postgres", key=address.key)
        url = address.url.update_query_dict({"connect_timeout": str(TIMEOUT_SECONDS), **address.url.query})
        with (
            # An error in the middle of a stream arrives through Arrow.
            address.translate_errors(adbc.Error, pa.ArrowException, OSError),
            adbc.connect(url.render_as_string(hide_password=False), autocommit=True) as connection,
            connection.cursor() as cursor,
        ):
            cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(2**23)})
            cursor.executescript("begin isolation level repeatable read, read only")
            yield PostgresReader(cursor)
        return
    if address.dialect == "sqlite" and not Path(path := str(address.url.database)).is_file():
        raise UsageError(f"`{address.key}`: there is no file {path}.", code="file_not_found", path=path)
    with address.open_connection() as connection:
        reader_type = SqliteReader if address.dialect == "sqlite" else MysqlReader
        yield reader_type(connection.connection.driver_connection)


class PostgresReader:
    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def stream_batches(self, sql: str) -> pa.RecordBatchReader:
        self._cursor.execute(sql)
        return self._cursor.fetch_record_batch()

    def quote_name(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    def build_column_sql(self, field: pa.Field) -> str:
        """ADBC returns uuid, numeric, enums and other types as opaque values."""
        is_list = pa.types.is_list(field.type)
        is_native = pa.types.is_primitive(field.type) or field.type == pa.string()
        return self.quote_name(field.name) + ("" if is_native else "::text[]" if is_list else "::text")

    def build_hash_sql(self, columns: Sequence[str]) -> str:
        return f"hash_record_extended(row({', '.join(columns)}), 0)"

    def build_literal_sql(self, expression: str) -> str:
        return f"quote_nullable({expression})"

    def list_tables(self) -> list[str]:
        sql = """
            select concat_ws('.', nullif(table_schema::text, current_schema()::text), table_name)
            from information_schema.tables where table_schema not in ('pg_catalog', 'information_schema')
        """
        return self.stream_batches(sql).read_all()[0].to_pylist()


class _TextReader:
    """For DB-API drivers. Values become text, since a SQLite column can mix types."""

    def __init__(self, cursor: Any) -> None:
        self._cursor = cursor

    def stream_batches(self, sql: str) -> pa.RecordBatchReader:
        self._cursor.execute(sql)
        schema = pa.schema([(column[0], pa.string()) for column in self._cursor.description])
        return pa.RecordBatchReader.from_batches(schema, self._fetch_batches(schema))

    def _fetch_batches(self, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        while rows := self._cursor.fetchmany(BATCH_ROWS):
            yield pa.record_batch(
                [[*map(_format_value, column)] for column in zip(*rows, strict=True)], schema
            )

    def quote_name(self, name: str) -> str:
        # SQLite accepts backticks too, and reads an unknown name in double quotes as a string.
        return "`" + name.replace("`", "``") + "`"

    def build_column_sql(self, field: pa.Field) -> str:
        return self.quote_name(field.name)

    def build_literal_sql(self, expression: str) -> str:
        return f"quote({expression})"


class MysqlReader(_TextReader):
    def __init__(self, connection: Any) -> None:
        from pymysql.cursors import SSCursor

        with closing(connection.cursor()) as cursor:
            cursor.execute("set time_zone = '+00:00', net_write_timeout = 600")
            cursor.execute("set session transaction isolation level repeatable read")
            cursor.execute("start transaction with consistent snapshot, read only")
        super().__init__(connection.cursor(SSCursor))

    def build_hash_sql(self, columns: Sequence[str]) -> str:
        text = ", ".join(f"hex(concat({column}))" for column in columns)  # columns can differ in collation
        return f"cast(conv(left(md5(concat_ws(',', {text})), 15), 16, 10) as signed)"

    def list_tables(self) -> list[str]:
        return self.stream_batches("show tables").read_all()[0].to_pylist()


class SqliteReader(_TextReader):
    def __init__(self, connection: Any) -> None:
        connection.create_function("crowdcred_hash", -1, _hash_values, deterministic=True)
        connection.text_factory = lambda value: value.decode(errors="replace")
        connection.execute("pragma query_only = on")
        connection.execute("begin")
        super().__init__(connection.cursor())

    def build_hash_sql(self, columns: Sequence[str]) -> str:
        return f"crowdcred_hash({', '.join(columns)})"

    def list_tables(self) -> list[str]:
        sql = "select name from sqlite_schema where type in ('table', 'view') and name not glob 'sqlite_*'"
        return self.stream_batches(sql).read_all()[0].to_pylist()


def _format_value(value: object) -> str | None:
    if isinstance(value, bytes):  # a BIT flag, or a binary id
        return str(value[0]) if len(value) == 1 else value.hex()
    return None if value is None else str(value)


def _hash_values(*values: object) -> int:
    return int.from_bytes(hashlib.blake2b(repr(values).encode(), digest_size=8).digest(), signed=True)
