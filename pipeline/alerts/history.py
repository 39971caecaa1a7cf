"""Which events have reached which destinations."""

import datetime as dt
from collections.abc import Iterable, Sequence

from pipeline.alerts.events import FailureEvent
from pipeline.common.redaction import redact_ids
from pipeline.common.sqlite import SqliteStore
from pipeline.config.workspace import Workspace

# Stands for every destination, including future ones, so that editing a URL repeats no old event.
ALL_DESTINATIONS = "*"
MIGRATIONS = [
    [
        "create table deliveries (event_key text, destination text, primary key (event_key, destination))",
        """create table failures (
            failure_id integer primary key autoincrement,
            date text not null,
            cause text not null,
            is_resolved integer not null default false
        )""",
        "create unique index unresolved_dates on failures (date) where not is_resolved",
    ]
]


class AlertHistory:
    def __init__(self, workspace: Workspace) -> None:
        path = workspace.moderation / "alerts.sqlite"
        self._store = SqliteStore(path, MIGRATIONS, workspace.settings.privacy.group)

    def record_failure(self, date: dt.date, cause: str) -> None:
        """Do nothing if `date` has already failed, and has not been published since."""
        with self._store.begin_write() as connection:
            connection.execute(
                "insert or ignore into failures (date, cause) values (?, ?)", (str(date), cause)
            )

    def resolve_failure(self, date: dt.date) -> None:
        with self._store.begin_write() as connection:
            connection.execute("update failures set is_resolved = true where date = ?", (str(date),))

    def list_failures(self) -> list[FailureEvent]:
        """Return all failures, newest first."""
        with self._store.begin_read() as connection:
            return [
                FailureEvent(f"failure {failure_id}", dt.date.fromisoformat(date), cause, bool(is_resolved))
                for failure_id, date, cause, is_resolved in connection.execute(
                    "select * from failures order by failure_id desc"
                )
            ]

    def get_delivered_keys(self, destination: str) -> set[str]:
        with self._store.begin_read() as connection:
            query = "select event_key from deliveries where destination in (?, ?)"
            return {key for [key] in connection.execute(query, (destination, ALL_DESTINATIONS))}

    def record_delivery(self, destination: str, event_keys: Iterable[str]) -> None:
        with self._store.begin_write() as connection:
            rows = [(key, destination) for key in event_keys]
            connection.executemany("insert or ignore into deliveries values (?, ?)", rows)

    def erase_reviewers(self, user_ids: Sequence[str]) -> None:
        """Redact the ids in the causes of failures, since an error message can quote a row."""
        if self._store.path.exists():
            with self._store.begin_write() as connection:
                connection.create_function("redact_ids", 1, lambda cause: redact_ids(cause, user_ids))
                connection.execute("update failures set cause = redact_ids(cause)")
            self._store.vacuum_file()
