"""Writes the newest date's tables to a database in one transaction.

Rows are deleted and inserted in place, so the site's views, grants and indexes remain, and concurrent
readers see either the previous date or the new one.
"""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import pyarrow.parquet as pq
import sqlalchemy as sa

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.connections.database import DatabaseAddress
from pipeline.publications.reader import Publication
from pipeline.sinks.sql_tables import create_table, define_table, insert_rows

# Lists the tables that crowdcred created, and the date that each holds.
REGISTRY = sa.Table(
    "crowdcred_sink_tables",
    sa.MetaData(),
    sa.Column("table_name", sa.String(64), primary_key=True),
    sa.Column("prefix", sa.String(30), nullable=False),
    sa.Column("as_of", sa.Date),
    mysql_engine="InnoDB",
)


@dataclass(frozen=True)
class DatabaseSink:
    address: DatabaseAddress
    tables: Sequence[str]
    prefix: str

    def sync_publications(self, publications: Sequence[Publication], *, prune: bool) -> None:
        newest = publications[-1] if publications else None
        files = {
            self.prefix + name: (name, newest.get_table_path(name))
            for name in self.tables
            if newest and newest.has_table(name)
        }
        tables = {
            target: define_table(target, name, pq.read_schema(file)) for target, (name, file) in files.items()
        }
        with self.address.open_connection() as connection:
            if self.address.dialect == "sqlite":  # so that free pages keep no row of an erased reviewer
                connection.exec_driver_sql("pragma secure_delete = on").close()
            self._create_tables(connection, list(tables.values()))
            # Locks the rows, which serializes concurrent writers.
            is_ours = REGISTRY.c.prefix == self.prefix
            connection.execute(REGISTRY.update().where(is_ours).values(prefix=self.prefix))
            entries = connection.execute(REGISTRY.select().where(is_ours)).all()
            current_date = max((entry.as_of for entry in entries if entry.as_of), default=dt.date.min)
            if newest and current_date > newest.date and not prune:
                log.warning(
                    "%s keeps its tables of %s, which is after %s.", self.address, current_date, newest.date
                )
                return
            for entry in entries:
                source = newest if entry.table_name in tables else None
                if source or prune:
                    if sa.inspect(connection).has_table(entry.table_name):
                        connection.execute(sa.table(entry.table_name).delete())
                    if source:
                        insert_rows(connection, tables[entry.table_name], files[entry.table_name][1])
                    update = REGISTRY.update().where(REGISTRY.c.table_name == entry.table_name)
                    connection.execute(update.values(as_of=source and source.date))
            connection.commit()

    def _create_tables(self, connection: sa.Connection, tables: Sequence[sa.Table]) -> None:
        """DDL precedes the data's transaction, because MySQL commits it implicitly."""
        inspector = sa.inspect(connection)
        registered: dict[str, str] = {}
        if inspector.has_table(REGISTRY.name):
            if {column["name"] for column in inspector.get_columns(REGISTRY.name)} != {*REGISTRY.c.keys()}:
                raise self._build_ownership_error(REGISTRY.name)
            registered = {entry.table_name: entry.prefix for entry in connection.execute(REGISTRY.select())}
        existing = {table.name for table in tables if inspector.has_table(table.name)}
        for name in sorted(existing):
            if registered.get(name) != self.prefix:
                raise self._build_ownership_error(name)

        REGISTRY.create(connection, checkfirst=True)
        for table in tables:
            if table.name not in existing:  # registered first, so that a kill leaves no unregistered table
                connection.execute(REGISTRY.delete().where(REGISTRY.c.table_name == table.name))
                connection.execute(REGISTRY.insert().values(table_name=table.name, prefix=self.prefix))
            create_table(connection, table)
        connection.commit()

    def _build_ownership_error(self, table_name: str) -> UsageError:
        return UsageError(
            f"{self.address} has a table {table_name} that this sink did not create, so nothing was "
            "written. Rename that table, or set another `prefix`.",
            code="foreign_table",
            key=self.address.key,
            value=table_name,
        )
