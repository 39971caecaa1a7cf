"""The append-only log of verdicts. It takes no workspace lock, so a run never delays a moderator."""

import datetime as dt
import sqlite3
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pipeline.common.errors import NotFoundError, UsageError
from pipeline.common.redaction import redact_ids
from pipeline.common.sqlite import SqliteStore
from pipeline.config.workspace import Workspace
from pipeline.engine.queries import read_query
from pipeline.moderation.models import Decision, Subject, Verdict

MAX_NOTE_LENGTH = 2_000
MAX_ENTRY_ID = 2**63 - 1
MIGRATIONS = [
    [
        """create table entries (
            entry_id integer primary key autoincrement,
            verdict text check (verdict in ('fraud', 'genuine')),
            undone_entry_id integer unique references entries,
            moderator text not null,
            note text not null,
            created_at text not null,
            check ((verdict is null) != (undone_entry_id is null))
        )""",
        """create table subjects (
            entry_id integer not null references entries,
            kind text not null,
            incident_id text,
            user_id text,
            item_id text
        )""",
        """create table incident_reviews (
            entry_id integer not null references entries,
            incident_id text not null,
            user_id text not null,
            item_id text not null
        )""",
        "create index subjects_by_entry on subjects (entry_id)",
        "create index subjects_by_id on subjects (user_id, incident_id, item_id)",
        """create view decisions as
        select
            decision.entry_id as decision_id, decision.verdict, decision.moderator, decision.note,
            decision.created_at as decided_at, undo.moderator as undone_by, undo.created_at as undone_at,
            coalesce(undo.entry_id, decision.entry_id) as revision
        from entries as decision
        left join entries as undo on undo.undone_entry_id = decision.entry_id
        where decision.verdict is not null""",
    ]
]


class IncidentReview(NamedTuple):
    incident_id: str
    user_id: str
    item_id: str


class LoggedVerdict(NamedTuple):
    """A decision as it applies to one account, or to one review if `item_id` is set."""

    user_id: str
    item_id: str | None
    verdict: Verdict | None  # None once the decision is undone
    timestamp: str
    incident_id: str | None
    moderator: str
    note: str
    decision_id: int
    revision: int


class VerdictLog:
    """An entry is a decision or the undo of one. A revision is the id of the last entry at some time."""

    def __init__(self, workspace: Workspace) -> None:
        path = workspace.moderation / "verdicts.sqlite"
        self.store = SqliteStore(path, MIGRATIONS, workspace.settings.privacy.group)

    def append_decision(
        self,
        subjects: Sequence[Subject],
        verdict: Verdict,
        moderator: str,
        note: str = "",
        incident_reviews: Iterable[IncidentReview] = (),
    ) -> Decision:
        """`incident_reviews` are the reviews that the incidents among `subjects` contain."""
        if len(note) > MAX_NOTE_LENGTH:
            raise UsageError(
                f"The note has {len(note):,} characters, and the limit is {MAX_NOTE_LENGTH:,}. Shorten it.",
                code="note_too_long",
                key="note",
            )
        with self.store.begin_write() as connection:
            entry_id = _insert_entry(connection, moderator, note, verdict=verdict)
            connection.executemany(
                "insert into subjects values (:entry_id, :kind, :incident_id, :user_id, :item_id)",
                ({"entry_id": entry_id, **subject.model_dump()} for subject in subjects),
            )
            connection.executemany(
                "insert into incident_reviews values (?, ?, ?, ?)",
                ((entry_id, *review) for review in incident_reviews),
            )
            return _read_decision(connection, entry_id)

    def append_undo(self, decision_id: int, moderator: str) -> Decision:
        """Each subject returns to its previous verdict, if it has one."""
        with self.store.begin_write() as connection:
            if undone_by := _read_decision(connection, decision_id).undone_by:
                raise UsageError(
                    f"{undone_by} has already undone decision {decision_id}. Record a new verdict instead.",
                    code="already_undone",
                    value=decision_id,
                )
            _insert_entry(connection, moderator, "", undone_entry_id=decision_id)
            return _read_decision(connection, decision_id)

    def list_decisions(
        self, subject: Subject | None = None, limit: int | None = 50, offset: int = 0
    ) -> list[Decision]:
        """Return the decisions on `subject`, or on anything, newest first. Undone ones are included."""
        with self.store.begin_read() as connection:
            if subject:
                rows = connection.execute(read_query("moderation/subject_decisions"), subject.model_dump())
            else:
                rows = connection.execute("select decision_id from decisions order by decision_id desc")
            page = rows.fetchall()[offset:][:limit]
            return [_read_decision(connection, row["decision_id"]) for row in page]

    def get_decision(self, decision_id: int) -> Decision:
        with self.store.begin_read() as connection:
            return _read_decision(connection, decision_id)

    def count_decisions(self) -> int:
        with self.store.begin_read() as connection:
            return connection.execute("select count(*) from decisions").fetchone()[0]

    def get_current_decisions(self, subjects: Iterable[Subject]) -> dict[Subject, Decision]:
        """Return the latest decision that is not undone, for each subject that has one."""
        with self.store.begin_read() as connection:
            rows = {subject: row for subject in subjects if (row := _find_current_row(connection, subject))}
            decision_ids = {row["decision_id"] for row in rows.values()}
            decisions = {decision_id: _read_decision(connection, decision_id) for decision_id in decision_ids}
        return {subject: decisions[row["decision_id"]] for subject, row in rows.items()}

    def get_pending_verdicts(self, revision: int) -> dict[Subject, Verdict | None]:
        """Return the current verdict, or None, of each subject with an entry after `revision`."""
        with self.store.begin_read() as connection:
            rows = connection.execute(read_query("moderation/changed_subjects"), {"revision": revision})
            return {
                subject: current["verdict"] if (current := _find_current_row(connection, subject)) else None
                for subject in [Subject(**row) for row in rows]
            }

    def read_verdicts(self) -> list[LoggedVerdict]:
        with self.store.begin_read() as connection:
            return [LoggedVerdict(*row) for row in connection.execute(read_query("moderation/verdicts"))]

    def erase_reviewers(self, user_ids: Sequence[str]) -> int:
        """Delete their verdicts and the notes about them alone, and redact their ids in other notes.

        This is the only operation that changes existing entries. Returns the number of deleted verdicts.
        """
        if not self.store.path.exists():
            return 0
        parameters = [(user_id,) for user_id in user_ids]
        with self.store.begin_write() as connection:
            deleted_count = sum(
                connection.executemany(f"delete from {table} where user_id = ?", parameters).rowcount
                for table in ("subjects", "incident_reviews")
            )
            connection.execute(
                "update entries set note = '' where entry_id not in (select entry_id from subjects)"
            )
            connection.create_function("redact_ids", 1, lambda note: redact_ids(note, user_ids))
            connection.execute("update entries set note = redact_ids(note) where note != ''")
        self.store.vacuum_file()
        return deleted_count


def _insert_entry(
    connection: sqlite3.Connection,
    moderator: str,
    note: str,
    verdict: Verdict | None = None,
    undone_entry_id: int | None = None,
) -> int:
    values = (verdict, undone_entry_id, moderator, note, dt.datetime.now(dt.UTC).isoformat())
    return connection.execute("insert into entries values (null, ?, ?, ?, ?, ?)", values).lastrowid or 0


def _find_current_row(connection: sqlite3.Connection, subject: Subject) -> sqlite3.Row | None:
    rows = connection.execute(read_query("moderation/subject_decisions"), subject.model_dump())
    return next((row for row in rows if row["undone_at"] is None), None)


def _read_decision(connection: sqlite3.Connection, decision_id: int) -> Decision:
    parameters = {"decision_id": decision_id if 0 < decision_id <= MAX_ENTRY_ID else None}
    if not (row := connection.execute(read_query("moderation/decision"), parameters).fetchone()):
        raise NotFoundError(
            f"There is no decision {decision_id}. `crowdcred verdict list` shows the ids.",
            code="decision_not_found",
            value=decision_id,
        )
    subjects = connection.execute(read_query("moderation/decision_subjects"), parameters)
    return Decision(**row, subjects=tuple(Subject(**subject) for subject in subjects))
