"""Expected errors. Interfaces show their message, without a traceback."""

from pathlib import Path


class CrowdcredError(Exception):
    """An error that the user can fix. The message gives the cause and the remedy.

    The fields are for programs and tests: `code` identifies the check that failed, `path` and `line`
    locate the input, `key` is the setting, option or column, and `value` is the rejected value.
    """

    exit_status = 1

    def __init__(
        self,
        message: str,
        *,
        code: str | None = None,
        path: Path | str | None = None,
        line: int | None = None,
        key: str | None = None,
        value: object = None,
    ) -> None:
        super().__init__(message)
        self.code, self.path, self.line, self.key, self.value = code, path, line, key, value


class RunError(CrowdcredError):
    """The data or the environment caused the run to fail."""


class TransientError(RunError):
    """A connection failed in a way that a retry can fix."""


class UsageError(CrowdcredError):
    """The arguments or the configuration are invalid."""

    exit_status = 2


class InsufficientMemoryError(UsageError):
    """A date's arrays exceed `engine.memory`."""


class EmptySnapshotError(RunError):
    """The date precedes the first review. A backfill skips it."""


class NotFoundError(UsageError):
    """No reviewer or item has the requested id."""


class AuditError(RunError):
    """A table violates a constraint. A retry would compute the same table."""
