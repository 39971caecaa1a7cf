"""The unattended run: it skips invalid files, and catches up on stale dates and missed nights."""

import datetime as dt
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import Path

from pipeline.common.errors import CrowdcredError, RunError
from pipeline.common.formatting import format_count
from pipeline.common.logging import log
from pipeline.config.schedule import list_scheduled_dates, validate_date
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import update_nightly_state
from pipeline.publications.reader import Publication, list_publications
from pipeline.sinks.filesystem import validate_ownership
from pipeline.stages.context import StageContext
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest import Load
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.backfill import get_newest_date, select_due_dates
from pipeline.workflows.graph import PUBLICATION
from pipeline.workflows.outcome import track_outcome
from pipeline.workflows.publish import update_index
from pipeline.workflows.run import (
    acquire_run_lock,
    rebuild_date,
    refresh_comparisons,
    run_stages,
    translate_errors,
    unpublish_empty_date,
    warn_of_future_reviews,
)
from pipeline.workflows.sinks import sync_sinks
from pipeline.workflows.worker_pool import prepare_date

# Bounds the disk space of prepared dates, and the work that a kill loses.
CATCH_UP_BATCH_SIZE = 20
# The time to publish a prepared date, relative to the time to prepare it.
PUBLICATION_TIME_RATIO = 0.3


def run_night(
    workspace: Workspace, date: dt.date, on_published: Callable[[Path], None] | None = None
) -> None:
    """Do the nightly DAG's work in one process. Raise RunError at the end if a file was skipped."""
    from pipeline.views.night import describe_night

    validate_date(date)
    with track_outcome(workspace, date):
        with acquire_run_lock(workspace) as staging_directory:
            start_night(workspace, date)
            rebuild_date(workspace, date, staging_directory)
        if on_published and (page := Publication(workspace, date).page).exists():
            on_published(page)
        try:
            sync_sinks(workspace)
        finally:  # an unreachable sink must not block catching up
            publish_overdue_dates(workspace)
        log.info("\n".join(describe_night(workspace, date)))
        validate_no_skipped_files(workspace)


def start_night(workspace: Workspace, date: dt.date, *, is_backfill: bool = False) -> list[Load]:
    """Record `date` and the nights missed before it as owed, then load every valid file."""
    validate_date(date)
    with acquire_run_lock(workspace):
        if not is_backfill:
            _record_night(workspace, date)
        validate_ownership(workspace, [date])
        loads = load_sources(workspace, skip_invalid_files=True, as_of=get_newest_date(workspace, date))
    warn_of_future_reviews(workspace)
    return loads


def publish_overdue_dates(workspace: Workspace) -> None:
    """Publish stale dates and missed nights, newest first, for about `nightly.catch_up_minutes`.

    A date that fails does not block the others. The first error is raised at the end.
    """
    due_dates = select_due_dates(workspace)
    deadline = time.monotonic() + 60 * workspace.settings.nightly.catch_up_minutes
    errors: list[CrowdcredError] = []
    for dates in batched(reversed(due_dates), CATCH_UP_BATCH_SIZE, strict=False):
        if time.monotonic() >= deadline or not _publish_batch(workspace, dates, deadline, errors):
            break
    for error in errors:
        log.error("%s", error)
    refresh_comparisons(workspace)
    with acquire_run_lock(workspace):
        with update_nightly_state(workspace):
            pass  # drops the owed dates that are now published
        update_index(workspace)
    if due_dates:
        sync_sinks(workspace)
    if errors:
        raise errors[0]


def validate_no_skipped_files(workspace: Workspace) -> None:
    if files := read_manifest_cache(workspace.warehouse).skipped_files:
        raise RunError(
            f"Data is missing, because {format_count(len(files), 'file')} failed to load. "
            f"{files[0].message} Each night retries a skipped file until it is fixed or removed.",
            code="skipped_files",
            path=files[0].path,
        )


def _record_night(workspace: Workspace, date: dt.date) -> None:
    earlier_dates = [other.date for other in list_publications(workspace) if other.date < date]
    with update_nightly_state(workspace) as state:
        previous_date = state.last_night or max(earlier_dates, default=date)
        if (date - previous_date).days - 1 > workspace.settings.nightly.catch_up_days:
            log.warning(
                "The gap since %s exceeds `nightly.catch_up_days`. Use a backfill to fill it.", previous_date
            )
        else:
            state.owed_dates |= set(list_scheduled_dates(workspace, previous_date, date))
        state.owed_dates.add(date)
        state.last_night = max(date, previous_date)


def _publish_batch(
    workspace: Workspace, dates: Sequence[dt.date], deadline: float, errors: list[CrowdcredError]
) -> bool:
    """Prepare `dates`, which run from the newest, until `deadline`. Return whether all were attempted.

    They are published from the oldest, so that each compares itself with its rebuilt predecessor.
    """
    with acquire_run_lock(workspace) as staging_directory:
        start_time, attempt_count, prepared = time.monotonic(), 0, []
        for date in dates:
            now = time.monotonic()
            if attempt_count and now + PUBLICATION_TIME_RATIO * (now - start_time) >= deadline:
                break
            attempt_count += 1
            context = StageContext(workspace, date, staging_directory / date.isoformat())
            with _collect_errors(errors):
                validate_ownership(workspace, [date])
                if prepare_date(context):
                    prepared.append(context)
                else:
                    unpublish_empty_date(workspace, date)
        for context in reversed(prepared):
            with _collect_errors(errors):
                run_stages(context, PUBLICATION)
    return attempt_count == len(dates)


@contextmanager
def _collect_errors(errors: list[CrowdcredError]) -> Iterator[None]:
    try:
        with translate_errors():
            yield
    except CrowdcredError as error:
        errors.append(error)
