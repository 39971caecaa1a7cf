"""Runs the stages of one date, under the run lock."""

import datetime as dt
import errno
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pipeline.common.errors import CrowdcredError, EmptySnapshotError, RunError
from pipeline.common.filesystem import get_file_fingerprint
from pipeline.common.formatting import format_count
from pipeline.common.logging import log
from pipeline.config.schedule import validate_date
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import update_nightly_state
from pipeline.publications.paths import INDEX_PAGE
from pipeline.publications.reader import Publication, list_publications
from pipeline.publications.retention import select_expired_dates
from pipeline.publications.staleness import CHANGED_PREVIOUS_DATE, find_stale_dates
from pipeline.sinks import filesystem
from pipeline.stages.context import StageContext
from pipeline.stages.definition import Stage
from pipeline.stages.scheduler import run_in_parallel
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.graph import AUDIT, GROUPS, LOAD, PUBLICATION, SCORING, STAGES
from pipeline.workflows.outcome import track_outcome
from pipeline.workflows.restaging import can_restage, restage_publication
from pipeline.workflows.sinks import sync_sinks

# How long the staging directory of a failed Airflow run is kept for a retry.
TASK_STAGING_TIMEOUT_SECONDS = 7 * 86_400


def run_date(workspace: Workspace, date: dt.date, on_published: Callable[[Path], None] | None = None) -> None:
    """Load, score and publish `date`, call `on_published` with its report, and sync the sinks."""
    validate_date(date)
    with track_outcome(workspace, date), acquire_run_lock(workspace) as staging_directory:
        filesystem.validate_ownership(workspace, [date])
        context = StageContext(workspace, date, staging_directory / date.isoformat())
        _run_load_stage(context, STAGES)
        warn_of_future_reviews(workspace)
        try:
            run_stages(context, STAGES[1:])
        except EmptySnapshotError:
            unpublish_empty_date(workspace, date)
            raise
        if on_published:
            on_published(Publication(workspace, date).page)
        published_dates = [publication.date for publication in list_publications(workspace)]
        # Republishing the next date would prune an expired date before anyone has read it.
        if date not in select_expired_dates(published_dates, workspace.settings.report):
            refresh_comparisons(workspace)
        sync_sinks(workspace)


def score_date(workspace: Workspace, date: dt.date, output_directory: Path) -> list[Path]:
    """Load, score and audit `date`, and write the four score tables to `output_directory`."""
    from pipeline.sinks.score_tables import write_score_tables

    validate_date(date)
    with acquire_run_lock(workspace) as staging_directory:
        output_directory.mkdir(parents=True, exist_ok=True)
        context = StageContext(workspace, date, staging_directory / date.isoformat())
        _run_load_stage(context, SCORING)
        run_stages(context, (*SCORING, AUDIT))
        return write_score_tables(workspace, sorted(context.directory.glob("tables/*")), output_directory)


def rebuild_date(workspace: Workspace, date: dt.date, staging_directory: Path) -> None:
    """Publish `date` again without loading, or unpublish it if it has no reviews. Needs the run lock."""
    try:
        run_stages(StageContext(workspace, date, staging_directory / date.isoformat()), STAGES[1:])
    except EmptySnapshotError:
        unpublish_empty_date(workspace, date)


def unpublish_empty_date(workspace: Workspace, date: dt.date) -> None:
    from pipeline.workflows.publish import prune_sinks, unpublish_dates

    with update_nightly_state(workspace) as state:
        state.owed_dates.discard(date)
    if (publication := Publication(workspace, date)) in list_publications(workspace):
        log.warning("Unpublishing %s, which has no reviews left.", date)
        unpublish_dates(workspace, [publication])
        prune_sinks(workspace)


def refresh_comparisons(workspace: Workspace) -> list[dt.date]:
    """Republish and return the dates that are up to date except for their comparison with the previous date.

    Their data does not change, so this never cascades to the dates after them.
    """
    stale_dates = find_stale_dates(list_publications(workspace), read_manifest_cache(workspace.warehouse))
    dates = [date for date, causes in stale_dates.items() if causes == [CHANGED_PREVIOUS_DATE]]
    for date in dates:
        log.info("Republishing %s, because the date before it has changed.", date)
        with acquire_run_lock(workspace) as staging_directory:
            if can_restage(publication := Publication(workspace, date)):
                context = StageContext(workspace, date, staging_directory / date.isoformat())
                restage_publication(publication, context)
                run_stages(context, PUBLICATION)
            else:
                rebuild_date(workspace, date, staging_directory)
    return dates


def warn_of_future_reviews(workspace: Workspace) -> None:
    from pipeline.views.status import count_future_reviews

    if review_count := count_future_reviews(workspace):
        log.warning(
            "%s dated after today, and excluded from every date until then. Check the timestamps.",
            format_count(review_count, "review is", "reviews are"),
        )


def run_stages(context: StageContext, stages: Sequence[Stage]) -> None:
    """Run `stages` in order, except that those between `groups` and the publication may overlap.

    The publication stays in this thread, which holds the run lock.
    """
    split = stages.index(GROUPS) + 1 if GROUPS in stages else len(stages)
    overlapping = [stage for stage in stages[split:] if stage not in PUBLICATION]
    with context:
        for stage in stages[:split]:
            _run_stage(context, stage)
        if overlapping:
            _import_stages(overlapping)  # concurrent imports of one package can fail
            engine, run_stage = context.engine, partial(_run_stage, context)
            run_in_parallel(overlapping, run_stage, engine.count_stage_slots(), engine.get_stage_memory_share)
        for stage in stages[split + len(overlapping) :]:
            _run_stage(context, stage)


def _run_stage(context: StageContext, stage: Stage) -> None:
    log.info("%s %-14s %s", context.date, stage.name, stage.description)
    function, start_time = stage.import_function(), time.monotonic()
    if stage.single_worker and context.engine.is_cluster:
        local_context = replace(context, workspace=context.workspace.override_engine(name="duckdb"))
        list(context.engine.map_tasks(partial(run_stages, stages=[stage]), [local_context]))
    else:
        function(context)
    log.debug("  took %.2f s for %s", time.monotonic() - start_time, stage.name)


def _import_stages(stages: Iterable[Stage]) -> None:
    for stage in stages:
        stage.import_function()


@contextmanager
def acquire_run_lock(workspace: Workspace) -> Iterator[Path]:
    """Acquire the run lock and yield the path of an empty staging directory.

    If the warehouse changes meanwhile, the index is updated to mark the dates that have become stale.
    """
    staging_directory = workspace.staging / filesystem.COMMAND_STAGING_NAME
    with translate_errors(), workspace.lock(), _keep_index_current(workspace):
        filesystem.remove_staging(workspace, TASK_STAGING_TIMEOUT_SECONDS)
        try:
            yield staging_directory
        finally:
            shutil.rmtree(staging_directory, ignore_errors=True)


@contextmanager
def translate_errors() -> Iterator[None]:
    """Convert `OSError`, `MemoryError` and the corresponding DuckDB errors to `RunError`."""
    import duckdb

    try:
        yield
    except (duckdb.OutOfMemoryException, MemoryError) as error:
        cause = str(error).partition("\n")[0]
        raise RunError(
            f"Out of memory or spill space ({cause}). Raise `memory` under [engine].",
            code="out_of_memory",
            key="engine.memory",
        ) from error
    except (OSError, duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        is_disk_full = getattr(error, "errno", None) == errno.ENOSPC or "No space left" in str(error)
        hint = "Free some disk space" if is_disk_full else "Fix that"
        raise RunError(
            f"{str(error).rstrip('.')}. {hint} and run again; nothing is lost.",
            code="disk_full" if is_disk_full else "io_error",
        ) from error


@contextmanager
def _keep_index_current(workspace: Workspace) -> Iterator[None]:
    def get_versions() -> tuple[int, str] | None:
        with suppress(CrowdcredError, OSError):  # nothing is published, or the manifest awaits a repair
            index_fingerprint = get_file_fingerprint(workspace.reports / INDEX_PAGE)
            return read_manifest_cache(workspace.warehouse).revision, index_fingerprint
        return None

    before = get_versions()
    try:
        yield
    finally:
        if before and (after := get_versions()) and after[0] != before[0] and after[1] == before[1]:
            from pipeline.workflows.publish import update_index

            with suppress(CrowdcredError, OSError):  # the next publication reports these
                update_index(workspace)


def _run_load_stage(context: StageContext, next_stages: Iterable[Stage]) -> None:
    """Then import `next_stages` in the background: the small queries after the load leave a core idle."""
    run_stages(context, [LOAD])
    threading.Thread(target=_import_stages, args=[next_stages]).start()
