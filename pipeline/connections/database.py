"""Connects to PostgreSQL, MySQL and SQLite, and keeps passwords out of errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote

from sqlalchemy import URL, Connection, NullPool, create_engine, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from pipeline.common.errors import RunError, TransientError, UsageError
from pipeline.config.environment import VARIABLE_PATTERN, expand_variables
from pipeline.connections.drivers import import_driver

DIALECTS = {
    "postgres": "postgresql",
    "postgresql": "postgresql",
    "mysql": "mysql",
    "mariadb": "mysql",
    "sqlite": "sqlite",
}
# The driver module of each dialect, and the extra that installs it.
DRIVERS = {"postgresql": ("psycopg", "postgres"), "mysql": ("pymysql", "mysql"), "sqlite": ("sqlite3", "")}
TIMEOUT_SECONDS = 20

# Connection exception, transaction rollback, insufficient resources, operator intervention.
TRANSIENT_SQLSTATE_CLASSES = ("08", "40", "53", "57")
# Too many connections, shutdown, lock timeout, deadlock, killed, cannot connect, gone away, lost.
TRANSIENT_MYSQL_CODES = {1040, 1053, 1205, 1213, 1927, 2002, 2003, 2006, 2013}
# There is no SQLSTATE for an error during connection, or in the middle of an Arrow stream.
DISCONNECT_LIBPQ_MESSAGES = ("terminating connection", "server closed", "connection to server", "SSL SYSCALL")
PERMANENT_LIBPQ_MESSAGES = ("authentication failed", "no password supplied", "does not exist", "pg_hba.conf")


@dataclass(frozen=True)
class DatabaseAddress:
    """A resolved database URL. `str()` omits credentials and query parameters."""

    url: URL  # its drivername is a key of DRIVERS
    key: str  # the setting that it came from

    @classmethod
    def from_setting(cls, text: str, *, root: Path, key: str) -> Self:
        """Resolve ${VARIABLES}, `airflow://CONNECTION_ID`, and SQLite paths relative to `root`."""
        try:
            url = _parse_url(text, key)
        except ArgumentError, ValueError:  # their messages can quote the password
            raise UsageError(
                f"`{key}` is not a database URL such as postgresql://user@host/database.",
                code="invalid_url",
                key=key,
            ) from None
        if (dialect := DIALECTS.get(url.get_backend_name())) is None:
            raise UsageError(
                f"`{key}` must start with postgresql://, mysql://, sqlite:/// or airflow://.",
                code="unsupported_database",
                key=key,
            )
        if not url.database:
            raise UsageError(f"`{key}` names no database after the host.", code="invalid_url", key=key)
        database = str(root / url.database) if dialect == "sqlite" else url.database
        return cls(url.set(drivername=dialect, database=database), key)

    @property
    def dialect(self) -> str:
        return self.url.drivername

    def __str__(self) -> str:
        return str(
            URL.create(self.dialect, host=self.url.host, port=self.url.port, database=self.url.database)
        )

    @contextmanager
    def open_connection(self) -> Iterator[Connection]:
        """Yield a SQLAlchemy connection, with errors translated. Uncommitted work is rolled back."""
        module, extra = DRIVERS[self.dialect]
        import_driver(module, extra=extra, key=self.key)
        is_sqlite = self.dialect == "sqlite"
        engine = create_engine(
            self.url if is_sqlite else self.url.set(drivername=f"{self.dialect}+{module}"),
            connect_args={"timeout" if is_sqlite else "connect_timeout": TIMEOUT_SECONDS},
            poolclass=NullPool,
            hide_parameters=True,
        )
        with self.translate_errors(engine.dialect.loaded_dbapi.Error), engine.connect() as connection:
            yield connection

    @contextmanager
    def translate_errors(self, *driver_errors: type[Exception]) -> Iterator[None]:
        """Convert SQLAlchemy's errors and `driver_errors` to TransientError or RunError."""
        error_types: tuple[type[Exception], ...] = (DBAPIError, *driver_errors)
        try:
            yield
        except error_types as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            message = str(cause).strip().partition("\n")[0].rstrip(".")
            for password in filter(None, [self.url.password, *self.url.normalized_query.get("password", ())]):
                message = message.replace(password, "***").replace(quote(password, safe=""), "***")
            error_type = TransientError if _is_transient(cause) else RunError
            raise error_type(f"{self}: {message}.", code="database_error", key=self.key) from None


def _parse_url(text: str, key: str) -> URL:
    if VARIABLE_PATTERN.fullmatch(text):
        text = expand_variables(text, key=key)
    else:  # a variable inside a URL holds a plain value, such as a password with "@"
        text = VARIABLE_PATTERN.sub(lambda match: quote(expand_variables(match[0], key=key), safe=":"), text)
    if not text.startswith("airflow://"):
        return make_url(text)

    from airflow.sdk import Connection as AirflowConnection
    from airflow.sdk.exceptions import AirflowNotFoundException

    connection_id = text.removeprefix("airflow://")
    try:
        connection = AirflowConnection.get(connection_id)
    except AirflowNotFoundException:
        raise UsageError(
            f"`{key}`: Airflow has no connection {connection_id!r}. Outside an Airflow task, "
            f"set AIRFLOW_CONN_{connection_id.upper()}.",
            code="unknown_connection",
            key=key,
            value=connection_id,
        ) from None
    return make_url(connection.get_uri())


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, sqlite3.Error):
        return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
    if error.args and isinstance(error.args[0], int):
        return error.args[0] in TRANSIENT_MYSQL_CODES
    if sqlstate := getattr(error, "sqlstate", None):
        return sqlstate.startswith(TRANSIENT_SQLSTATE_CLASSES)
    is_connection_error = type(error).__name__ == "OperationalError" or any(
        message in str(error) for message in DISCONNECT_LIBPQ_MESSAGES
    )
    return is_connection_error and not any(message in str(error) for message in PERMANENT_LIBPQ_MESSAGES)
