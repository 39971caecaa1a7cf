"""Records how a run ended, for `crowdcred status --check`, and sends its alert."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pipeline.config.workspace import Workspace
from pipeline.publications.nights import RunOutcome, update_nightly_state
from pipeline.workflows.alerts import send_failure_alert, send_success_alert


@contextmanager
def track_outcome(workspace: Workspace, date: dt.date) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        report_failure(workspace, date, error)
        raise
    report_success(workspace, date)


def report_success(workspace: Workspace, date: dt.date) -> None:
    _record_outcome(workspace, date, error_code=None)
    send_success_alert(workspace, date)


def report_failure(workspace: Workspace, date: dt.date, error: Exception) -> None:
    """Called once for each failed run. Under Airflow, that is after the last retry."""
    with suppress(OSError):  # a full disk must not hide `error`
        _record_outcome(workspace, date, getattr(error, "code", None) or type(error).__name__)
    send_failure_alert(workspace, date, error)


def _record_outcome(workspace: Workspace, date: dt.date, error_code: str | None) -> None:
    """A run for a date before the last night says nothing about that night, so it is not recorded."""
    with update_nightly_state(workspace) as state:
        if date >= (state.last_night or date):
            state.last_run = RunOutcome(
                date=date,
                finished_at=dt.datetime.now(dt.UTC),
                succeeded=not error_code,
                error_code=error_code,
            )
