"""Publishes and unpublishes dates, and keeps `latest` and the index consistent with them."""

import datetime as dt
import time
from collections.abc import Sequence
from contextlib import suppress

from pipeline.common.errors import CrowdcredError, RunError
from pipeline.common.logging import log
from pipeline.common.permissions import restrict_access
from pipeline.config.workspace import Workspace
from pipeline.publications.integrity import find_foreign_file
from pipeline.publications.locations import record_report_directory
from pipeline.publications.paths import INTERNAL_TABLES, SUMMARY_FILE
from pipeline.publications.reader import Publication, list_publications
from pipeline.publications.retention import select_expired_dates
from pipeline.report.index import render_index
from pipeline.sinks import filesystem
from pipeline.stages.context import StageContext
from pipeline.workflows.sinks import sync_sinks


def publish_date(context: StageContext) -> None:
    """The last stage. It can be retried until it removes the staging directory."""
    context.close()
    publication = Publication(context.workspace, context.date)
    record_report_directory(context.workspace)
    filesystem.write_date(publication, context.directory)
    _restrict_internal_tables(publication)
    for directory in (context.workspace.moderation, context.workspace.cursor_indexes):
        restrict_access(directory, context.settings.privacy.group, recursive=True)
    prune_dates(context.workspace, exempt_date=context.date)
    filesystem.remove_directory(context.workspace, context.directory)
    log.info("Published %s", publication.page)


def prune_dates(workspace: Workspace, exempt_date: dt.date | None = None) -> None:
    """Unpublish the dates that have expired or were published prematurely, and update the index."""
    publications = list_publications(workspace)
    expired_dates = select_expired_dates(
        (other.date for other in publications if not other.is_future), workspace.settings.report
    )
    pruned = []
    for publication in publications:
        if publication.date in expired_dates - {exempt_date} or _is_premature(publication):
            try:
                if foreign_file := find_foreign_file(publication):
                    log.warning("Keeping %s: crowdcred did not write %s.", publication.date, foreign_file)
                    continue
            except RunError as error:
                log.warning("Keeping %s: %s", publication.date, error)
                continue
            if publication.is_future:
                log.warning("Unpublishing %s, which is in the future.", publication.date)
            pruned.append(publication)
    unpublish_dates(workspace, pruned)
    if any(publication.is_future for publication in pruned):
        prune_sinks(workspace)


def prune_sinks(workspace: Workspace) -> None:
    """Remove unpublished dates from the sinks. An unreachable sink is pruned at its next sync."""
    with suppress(CrowdcredError):
        sync_sinks(workspace, prune=True)


def unpublish_dates(workspace: Workspace, publications: Sequence[Publication]) -> None:
    """Delete `publications`, after `latest` and the index have stopped referring to them."""
    dates = {publication.date for publication in publications}
    filesystem.validate_ownership(workspace, dates)
    update_index(workspace, excluded_dates=dates)
    for publication in publications:
        filesystem.delete_date(publication)


def update_index(workspace: Workspace, excluded_dates: set[dt.date] | None = None) -> None:
    publications = [
        publication
        for publication in list_publications(workspace)
        if publication.date not in (excluded_dates or ()) and not publication.is_future
    ]
    latest = publications[-1] if publications else None
    filesystem.write_index(workspace, render_index(workspace, publications), latest)


def _restrict_internal_tables(new: Publication) -> None:
    """Also restrict the other dates that 0.1.0 wrote, or that have another `privacy.group`."""
    group, new_directory = new.workspace.settings.privacy.group, new.directory / INTERNAL_TABLES
    restrict_access(new_directory, group, recursive=True)
    expected = new_directory.stat()
    for publication in list_publications(new.workspace):
        actual = (publication.directory / INTERNAL_TABLES).stat()
        if actual.st_mode != expected.st_mode or (group and actual.st_gid != expected.st_gid):
            restrict_access(publication.directory / INTERNAL_TABLES, group, recursive=True)


def _is_premature(publication: Publication) -> bool:
    """If the clock is behind, real dates look like future ones, but so do their modification times."""
    return publication.is_future and (publication.directory / SUMMARY_FILE).stat().st_mtime <= time.time()
