"""Small private SQLite databases, for state that is written while a run holds the warehouse."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from pipeline.common.errors import RunError
from pipeline.common.permissions import create_private_directory, restrict_access

LOCK_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class SqliteStore:
    """`migrations[n]` holds the statements that upgrade format `n` to `n + 1`."""

    path: Path
    migrations: Sequence[Sequence[str]]
    group: str | None = None

    @contextmanager
    def begin_read(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a read transaction. A missing file reads as empty, and is not created."""
        with self._begin_transaction(
            self.path if self.path.exists() else ":memory:", "deferred"
        ) as connection:
            yield connection

    @contextmanager
    def begin_write(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection in a write transaction, which is durable when the block ends."""
        create_private_directory(self.path.parent, self.group)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        restrict_access(self.path, self.group)  # SQLite gives its journal the same mode
        with self._begin_transaction(self.path, "immediate") as connection:
            yield connection

    def vacuum_file(self) -> None:
        """Rebuild the file, so that no page keeps bytes of a deleted row."""
        with self._open_connection(self.path) as connection:
            connection.execute("vacuum")

    @contextmanager
    def _begin_transaction(self, database: Path | str, mode: str) -> Iterator[sqlite3.Connection]:
        with self._open_connection(database) as connection:
            if self._read_version(connection) < len(self.migrations):
                self._apply_migrations(connection)
            connection.execute(f"begin {mode}")
            yield connection
            connection.execute("commit")

    @contextmanager
    def _open_connection(self, database: Path | str) -> Iterator[sqlite3.Connection]:
        try:
            with closing(
                sqlite3.connect(database, timeout=LOCK_TIMEOUT_SECONDS, autocommit=True)
            ) as connection:
                connection.row_factory = sqlite3.Row
                connection.executescript("pragma secure_delete = on; pragma synchronous = extra")
                yield connection
        except sqlite3.DatabaseError as error:
            is_corrupt = error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
            hint = "Restore it from a backup" if is_corrupt else "Check its permissions and the free space"
            raise RunError(
                f"Cannot use {self.path}: {error}. {hint}.",
                code="corrupt_database" if is_corrupt else "database_unavailable",
                path=self.path,
            ) from error

    def _read_version(self, connection: sqlite3.Connection) -> int:
        [version] = connection.execute("pragma user_version").fetchone()
        if version > len(self.migrations):
            raise RunError(
                f"{self.path} has format {version}, and this crowdcred reads formats up to "
                f"{len(self.migrations)}. Upgrade crowdcred.",
                code="unsupported_format",
                path=self.path,
                value=version,
            )
        return version

    def _apply_migrations(self, connection: sqlite3.Connection) -> None:
        connection.execute("begin immediate")
        for statements in self.migrations[self._read_version(connection) :]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"pragma user_version = {len(self.migrations)}")
        connection.execute("commit")
