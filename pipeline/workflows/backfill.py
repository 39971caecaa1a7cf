"""Publishes many dates from one load. Up-to-date dates are skipped, so repeating a backfill resumes it."""

import datetime as dt
import time
from collections.abc import Iterator, Sequence
from itertools import batched, count, islice, takewhile
from typing import Literal

from dateutil.relativedelta import relativedelta

from pipeline.common.errors import UsageError
from pipeline.common.logging import log
from pipeline.config.schedule import validate_date
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import list_missing_dates
from pipeline.publications.reader import list_publications
from pipeline.publications.retention import select_expired_dates
from pipeline.publications.staleness import find_stale_dates
from pipeline.sinks.filesystem import validate_ownership
from pipeline.stages.context import StageContext
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.graph import PUBLICATION, SCORING
from pipeline.workflows.publish import prune_dates
from pipeline.workflows.run import acquire_run_lock, run_stages, unpublish_empty_date
from pipeline.workflows.worker_pool import BackfillWorkerPool

type Step = Literal["day", "week", "month"]
STEPS = {"day": relativedelta(days=1), "week": relativedelta(weeks=1), "month": relativedelta(months=1)}
MAX_DATES = 1_000  # below Airflow's default limit of 1,024 mapped tasks
LOCK_HANDOVER_SECONDS = 0.1  # lets a run that polls the lock acquire it between two batches


def build_date_range(first: dt.date, last: dt.date, every: Step) -> list[dt.date]:
    """Return `first`, each step after it, and `last`."""
    if first > last:
        raise UsageError(
            f"The range starts on {first}, after its end, {last}. Swap the two.", code="reversed_range"
        )
    validate_date(last)
    steps = takewhile(lambda date: date < last, (first + STEPS[every] * index for index in count()))
    dates = [*islice(steps, MAX_DATES), last]
    if len(dates) > MAX_DATES:
        raise UsageError(
            f"A backfill takes at most {MAX_DATES:,} dates. Shorten the range or use a larger step.",
            code="too_many_dates",
        )
    return dates


def plan_backfill(
    workspace: Workspace, dates: Sequence[dt.date] | None, force: bool = False, max_dates: int = MAX_DATES
) -> list[dt.date]:
    """Load, and return those of `dates` that must be published. None means all stale and missing dates."""
    with acquire_run_lock(workspace) as staging_directory:
        validate_ownership(workspace)
        # After a nightly run has skipped a file, that file must not block the repair of stale dates.
        has_skipped_files = bool(read_manifest_cache(workspace.warehouse).skipped_files)
        last_date = dates[-1] if dates else None
        load_sources(
            workspace, as_of=get_newest_date(workspace, last_date), skip_invalid_files=has_skipped_files
        )
        prune_dates(workspace)  # also repairs an index that an interrupted run left out of date
        if dates and all(publication.date > dates[-1] for publication in list_publications(workspace)):
            # Raises EmptySnapshotError if the whole range precedes the first review.
            run_stages(StageContext(workspace, dates[-1], staging_directory), SCORING[:1])
    due_dates = select_due_dates(workspace, dates, force)
    if len(due_dates) > max_dates:
        log.warning("Taking the newest %d of %d dates. Repeat the backfill after.", max_dates, len(due_dates))
    due_dates = due_dates[-max_dates:]
    validate_ownership(workspace, due_dates)
    log.info("Dates to publish: %d.", len(due_dates))
    return due_dates


def get_newest_date(workspace: Workspace, date: dt.date | None) -> dt.date | None:
    """Return the later of `date` and the newest published date. A load dates its deletions with it."""
    published_dates = [other.date for other in list_publications(workspace) if not other.is_future]
    return max(filter(None, [date, *published_dates]), default=None)


def select_due_dates(
    workspace: Workspace, dates: Sequence[dt.date] | None = None, force: bool = False
) -> list[dt.date]:
    """Return those of `dates` that are unpublished or stale, or all with `force`, oldest first."""
    publications = [other for other in list_publications(workspace) if not other.is_future]
    published_dates = {publication.date for publication in publications}
    requested_dates = {*published_dates, *list_missing_dates(workspace)} if dates is None else set(dates)
    expired_dates = select_expired_dates(published_dates | requested_dates, workspace.settings.report)
    if expired_count := len(requested_dates & expired_dates):
        log.warning("Skipping %d dates that the retention policy under [report] would prune.", expired_count)
    stale_dates = find_stale_dates(publications, read_manifest_cache(workspace.warehouse))
    current_dates = set() if force else published_dates - stale_dates.keys()
    return sorted(requested_dates - expired_dates - current_dates)


def publish_dates(workspace: Workspace, dates: Sequence[dt.date]) -> Iterator[dt.date]:
    """Prepare `dates` in parallel, publish them in order, and yield each that has reviews."""
    with BackfillWorkerPool(workspace, len(dates)) as pool:
        for batch_dates in batched(dates, pool.dates_per_batch, strict=False):
            with acquire_run_lock(workspace) as staging_directory:
                contexts = [
                    StageContext(workspace, date, staging_directory / str(date)) for date in batch_dates
                ]
                for context, has_reviews in zip(contexts, pool.prepare_dates(contexts), strict=True):
                    if has_reviews:
                        run_stages(context, PUBLICATION)
                        yield context.date
                    else:
                        unpublish_empty_date(workspace, context.date)
            time.sleep(LOCK_HANDOVER_SECONDS)
