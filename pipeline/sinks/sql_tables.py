"""Creates SQL tables for published Parquet files, and inserts their rows."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import sqlalchemy as sa
from pyarrow import csv
from sqlalchemy.dialects import mysql
from sqlalchemy.schema import CreateColumn

from pipeline.schemas.published import TABLES

BATCH_ROWS = 50_000
# InnoDB indexes at most 3,072 bytes, at 4 per character.
MYSQL_MAX_ID_LENGTH = 768


def define_table(name: str, published_name: str, schema: pa.Schema) -> sa.Table:
    """Define the table `name`, with an index on each id column of the published table's key."""
    [spec] = (spec for spec in TABLES if spec.name == published_name)
    indexed = {column for column in spec.key if column.endswith("_id")}
    columns = (
        sa.Column(field.name, _convert_type(field.type, field.name in indexed), index=field.name in indexed)
        for field in schema
    )
    return sa.Table(name, sa.MetaData(), *columns, mysql_engine="InnoDB", mysql_charset="utf8mb4")


def create_table(connection: sa.Connection, table: sa.Table) -> None:
    """Create `table`, or add the columns that a later release has added to it."""
    table.create(connection, checkfirst=True)
    existing = {column["name"] for column in sa.inspect(connection).get_columns(table.name)}
    for column in table.columns:
        if column.name not in existing:
            definition = CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"alter table {_quote_name(connection, table.name)} add {definition}")


def insert_rows(connection: sa.Connection, table: sa.Table, file: Path) -> None:
    with pq.ParquetFile(file) as parquet:
        for batch in parquet.iter_batches(BATCH_ROWS):
            if connection.dialect.name == "postgresql":
                _copy_batch(connection, table, batch)
            else:
                connection.execute(table.insert(), batch.to_pylist())


def _copy_batch(connection: sa.Connection, table: sa.Table, batch: pa.RecordBatch) -> None:
    """COPY is many times faster than INSERT. PostgreSQL's text cannot hold U+0000."""
    columns = [
        pc.replace_substring(column, "\0", "\ufffd") if pa.types.is_string(column.type) else column
        for column in batch.columns
    ]
    buffer = pa.BufferOutputStream()
    csv.write_csv(pa.table(columns, batch.schema.names), buffer, csv.WriteOptions(include_header=False))
    names = ", ".join(_quote_name(connection, name) for name in batch.schema.names)
    statement = f"copy {_quote_name(connection, table.name)} ({names}) from stdin (format csv)"
    with connection.connection.cursor().copy(statement) as copy:
        copy.write(memoryview(buffer.getvalue()))


def _quote_name(connection: sa.Connection, name: str) -> str:
    return connection.dialect.identifier_preparer.quote(name)


def _convert_type(arrow_type: pa.DataType, is_indexed: bool) -> sa.types.TypeEngine:
    if pa.types.is_integer(arrow_type):
        return sa.BigInteger()
    if pa.types.is_floating(arrow_type):
        return sa.Double()
    if pa.types.is_boolean(arrow_type):
        return sa.Boolean()
    if pa.types.is_timestamp(arrow_type):
        return sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
    if pa.types.is_date(arrow_type):
        return sa.Date()
    id_type = mysql.VARCHAR(MYSQL_MAX_ID_LENGTH, collation="utf8mb4_bin")  # ids are case-sensitive
    return sa.Text().with_variant(id_type if is_indexed else mysql.MEDIUMTEXT(), "mysql")
