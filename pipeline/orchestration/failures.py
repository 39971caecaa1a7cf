"""Turns expected errors into task states: skipped, failed at once, or retried."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import structlog
from airflow.sdk import get_current_context
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException
from structlog.typing import EventDict

from pipeline.common.errors import AuditError, CrowdcredError, EmptySnapshotError, RunError, TransientError

ERROR_KEY = "error"
# An error about a file's content repeats until someone changes the file. These name a file and may pass.
TRANSIENT_FILE_ERROR_CODES = ("warehouse_locked",)
PERMANENT_ERROR_CODES = (
    "out_of_memory",
    "newer_format",
    "empty_source",
    "disjoint_ids",
    "too_many_deletions",
    "run_failed",
)


def is_retryable(error: CrowdcredError) -> bool:
    if isinstance(error, TransientError):
        return True
    if not isinstance(error, RunError) or isinstance(error, AuditError | EmptySnapshotError):
        return False
    if error.code in PERMANENT_ERROR_CODES:
        return False
    return not error.path or error.code in TRANSIENT_FILE_ERROR_CODES or isinstance(error.__cause__, OSError)


@contextmanager
def handle_task_errors(*, skip_empty_date: bool = False) -> Iterator[None]:
    """Record an expected error for the run's last task, and end the task's log with its message."""
    try:
        yield
    except CrowdcredError as error:
        get_current_context()["ti"].xcom_push(ERROR_KEY, {"code": error.code, "message": str(error)})
        if skip_empty_date and isinstance(error, EmptySnapshotError):
            raise AirflowSkipException(str(error)) from None
        # Loggers that are already in use hold this list, so it is changed in place.
        structlog.get_config()["processors"].insert(0, _replace_traceback)
        if is_retryable(error):
            raise
        raise AirflowFailException(str(error)) from error


def read_task_error(task_id: str, map_index: int = -1) -> RunError:
    """Return the error that a task of this run recorded. A crash, a timeout or a kill records none."""
    task_instance = get_current_context()["ti"]
    if error := task_instance.xcom_pull(task_ids=task_id, key=ERROR_KEY, map_indexes=map_index):
        return RunError(f"Task {task_id}: {error['message']}", code=error["code"])
    return RunError(f"Task {task_id} crashed, timed out or was killed. See its log.", code="task_died")


def list_tasks(state: str) -> list[tuple[str, int]]:
    """List the id and the map index of this run's tasks that are in `state`."""
    context = get_current_context()
    run = context["dag_run"]
    states = context["ti"].get_task_states(run.dag_id, run_ids=[run.run_id])[run.run_id]
    tasks = []
    for key in sorted(key for key in states if states[key] == state):
        task_id, _, index = key.rpartition("_")  # a mapped task's key ends in its index
        tasks.append((key, -1) if key in context["dag"].task_ids else (task_id, int(index)))
    return tasks


def _replace_traceback(_logger: object, _method: str, event: EventDict) -> EventDict:
    """Airflow logs each task failure with its traceback. For an expected error, log the message instead."""
    error = sys.exception()
    cause = error.__cause__ if isinstance(error, AirflowFailException) else error
    if isinstance(cause, CrowdcredError) and event.pop("exc_info", None):
        event["event"] = str(cause)
    return event
