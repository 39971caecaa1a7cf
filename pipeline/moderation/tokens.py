"""Personal access tokens of the web app. Only their SHA-256 digests are stored."""

import datetime as dt
import hashlib
import re
import secrets

from pipeline.common.errors import NotFoundError, UsageError
from pipeline.common.sqlite import SqliteStore
from pipeline.config.base import StrictModel
from pipeline.config.workspace import Workspace

TOKEN_PREFIX = "crowdcred_"
NAME_PATTERN = re.compile(r"\w(?:[\w .@'-]{0,62}[\w.])?")
COLUMNS = "name, can_write, created_at, revoked_at"
MIGRATIONS = [
    [
        """create table tokens (
            digest text primary key,
            name text not null collate nocase,
            can_write integer not null,
            created_at text not null,
            revoked_at text
        )""",
        "create unique index active_names on tokens (name) where revoked_at is null",
    ]
]


class TokenRecord(StrictModel):
    name: str
    can_write: bool
    created_at: dt.datetime
    revoked_at: dt.datetime | None


class TokenStore:
    """Every method reads the file, so a running server sees a new or revoked token at once."""

    def __init__(self, workspace: Workspace) -> None:
        path = workspace.moderation / "tokens.sqlite"
        self._store = SqliteStore(path, MIGRATIONS, workspace.settings.privacy.group)

    def create_token(self, name: str, *, can_write: bool) -> str:
        """Return the new token, which cannot be read back."""
        if not NAME_PATTERN.fullmatch(name):
            raise UsageError(
                f"{name!r} is not a valid name. Use 1 to 64 letters, digits, spaces or any of . @ ' _ -",
                code="invalid_token_name",
                value=name,
            )
        token = TOKEN_PREFIX + secrets.token_urlsafe()
        with self._store.begin_write() as connection:
            values = (hash_token(token), name, can_write, _format_current_time())
            if not connection.execute(
                "insert or ignore into tokens values (?, ?, ?, ?, null)", values
            ).rowcount:
                raise UsageError(
                    f"{name!r} already has a token. Revoke it first with `crowdcred token revoke`.",
                    code="token_exists",
                    value=name,
                )
        return token

    def revoke_token(self, name: str) -> None:
        with self._store.begin_write() as connection:
            statement = "update tokens set revoked_at = ? where name = ? and revoked_at is null"
            if not connection.execute(statement, (_format_current_time(), name)).rowcount:
                raise NotFoundError(
                    f"{name!r} has no active token. `crowdcred token list` shows the names.",
                    code="token_not_found",
                    value=name,
                )

    def list_tokens(self) -> list[TokenRecord]:
        """Return the active and the revoked tokens, oldest first."""
        with self._store.begin_read() as connection:
            rows = connection.execute(f"select {COLUMNS} from tokens order by rowid")
            return [TokenRecord(**row) for row in rows]

    def find_active_token(self, digest: str) -> TokenRecord | None:
        with self._store.begin_read() as connection:
            query = f"select {COLUMNS} from tokens where digest = ? and revoked_at is null"
            row = connection.execute(query, (digest,)).fetchone()
        return TokenRecord(**row) if row else None


def hash_token(token: str) -> str:
    """Whitespace around a pasted token is ignored."""
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()


def _format_current_time() -> str:
    return dt.datetime.now(dt.UTC).isoformat(timespec="seconds")
