"""The record of nightly runs: which dates they owe, and how the last run ended."""

import datetime as dt
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel, ValidationError

from pipeline.common.filesystem import write_atomically
from pipeline.config.workspace import Workspace
from pipeline.publications.reader import list_publications
from pipeline.publications.retention import select_expired_dates

STATE_FILE = "nights.json"


class RunOutcome(BaseModel):
    """It omits the error message, which may quote personal data."""

    date: dt.date
    finished_at: dt.datetime
    succeeded: bool
    error_code: str | None = None


class NightlyState(BaseModel):
    last_night: dt.date | None = None  # the newest date for which a nightly run has started
    owed_dates: set[dt.date] = set()
    last_run: RunOutcome | None = None


def read_nightly_state(workspace: Workspace) -> NightlyState:
    """A missing or damaged file gives the initial state, so it never blocks a run."""
    try:
        return NightlyState.model_validate_json((workspace.state / STATE_FILE).read_bytes())
    except FileNotFoundError, ValidationError:
        return NightlyState()


@contextmanager
def update_nightly_state(workspace: Workspace) -> Iterator[NightlyState]:
    with workspace.lock("nights"):
        state = read_nightly_state(workspace)
        yield state
        state.owed_dates = set(list_missing_dates(workspace, state))
        with write_atomically(workspace.state / STATE_FILE, durable=True) as path:
            path.write_text(state.model_dump_json(), encoding="utf-8")


def list_missing_dates(workspace: Workspace, state: NightlyState | None = None) -> list[dt.date]:
    """List the owed dates that are not published and that the retention policy would keep, oldest first."""
    owed_dates = (state or read_nightly_state(workspace)).owed_dates
    published_dates = {other.date for other in list_publications(workspace) if not other.is_future}
    expired_dates = select_expired_dates(owed_dates | published_dates, workspace.settings.report)
    return sorted(owed_dates - published_dates - expired_dates)
