"""Erases reviewers from everything that crowdcred has written."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.alerts.history import AlertHistory
from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.config.mentions import Mention, find_mentions
from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.publications.locations import list_earlier_report_directories
from pipeline.publications.reader import Publication, list_publications
from pipeline.publications.staleness import ANOTHER_WAREHOUSE, UNREADABLE, find_stale_dates
from pipeline.sinks import filesystem
from pipeline.warehouse.erasure import ERASURE, erase_reviewers
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.workflows.publish import unpublish_dates, update_index
from pipeline.workflows.run import acquire_run_lock, rebuild_date
from pipeline.workflows.sinks import sync_sinks


@dataclass(frozen=True)
class ErasureResult:
    review_count: int
    verdict_count: int
    date_count: int
    mentions: list[Mention]  # in the user's own configuration
    skipped_directories: list[Path]  # earlier report directories that hold another warehouse's dates
    sink_error: CrowdcredError | None  # the next sync completes the erasure in that sink


def forget_reviewers(
    workspace: Workspace, user_ids: Iterable[str], *, allow_unknown: bool = False
) -> ErasureResult:
    """Erase `user_ids` and republish every date. Repeating the call completes an interrupted erasure."""
    user_ids = list(dict.fromkeys(user_id.strip() for user_id in user_ids))
    if not (user_ids and all(user_ids)):
        raise UsageError("An id to erase is empty.", code="empty_id")
    with acquire_run_lock(workspace):
        directories, skipped_directories = _select_report_directories(workspace)
        for directory in directories:
            target = _override_report_directory(workspace, directory)
            filesystem.validate_ownership(
                target, [publication.date for publication in list_publications(target)]
            )

        mentions, verdict_log = find_mentions(workspace, user_ids), VerdictLog(workspace)
        known_ids = {mention.user_id for mention in mentions if mention.is_reference}
        known_ids |= {verdict.user_id for verdict in verdict_log.read_verdicts()}
        review_count = erase_reviewers(workspace, user_ids, user_ids if allow_unknown else known_ids)

        workspace = workspace.exclude_erased_ids()
        targets = [_override_report_directory(workspace, directory) for directory in directories]
        publications = [publication for target in targets for publication in _withhold_publications(target)]
        verdict_count = verdict_log.erase_reviewers(user_ids)
        AlertHistory(workspace).erase_reviewers(user_ids)
        shutil.rmtree(workspace.cursor_indexes, ignore_errors=True)
        for publication in publications:
            _rebuild_publication(publication)
        # A moderator may have decided on one of them just before the dates were withheld.
        verdict_count += verdict_log.erase_reviewers(user_ids)
        for target in filter(list_publications, targets):
            update_index(target)
        sink_error = _prune_sinks(workspace)
    return ErasureResult(
        review_count, verdict_count, len(publications), mentions, skipped_directories, sink_error
    )


def _prune_sinks(workspace: Workspace) -> CrowdcredError | None:
    try:
        sync_sinks(workspace, prune=True)
    except CrowdcredError as error:
        return error
    return None


def _select_report_directories(workspace: Workspace) -> tuple[list[Path], list[Path]]:
    """Return the directories to rewrite, starting with the current one, and those to leave unchanged."""
    identity = read_manifest_cache(workspace.warehouse).identity
    selected = [workspace.reports]
    skipped: list[Path] = []
    for directory in list_earlier_report_directories(workspace):
        publications = list_publications(_override_report_directory(workspace, directory))
        identities = {other.overview.warehouse_identity for other in publications if other.is_readable}
        (selected if identities <= {identity} else skipped).append(directory)
    return selected, skipped


def _override_report_directory(workspace: Workspace, directory: Path) -> Workspace:
    """Retention and the sinks apply only to the current directory."""
    if directory == workspace.reports:
        return workspace
    if directory.is_relative_to(workspace.root):
        directory = directory.relative_to(workspace.root)
    retention = dict.fromkeys(("keep_dates", "keep_weeks", "keep_months"))
    report = workspace.settings.report.model_copy(update={"folder": str(directory), **retention})
    return replace(workspace, settings=workspace.settings.model_copy(update={"report": report, "sinks": ()}))


def _withhold_publications(workspace: Workspace) -> list[Publication]:
    """Mark the dates that predate the erasure, so that they are not served, and delete unfinished work."""
    publications = list_publications(workspace)
    stale_dates = find_stale_dates(publications, read_manifest_cache(workspace.warehouse))
    for publication in publications:
        if {ERASURE, ANOTHER_WAREHOUSE, UNREADABLE} & set(stale_dates.get(publication.date, ())):
            publication.withheld.touch()
    filesystem.remove_staging(workspace)
    filesystem.remove_evaluation(workspace)
    return [publication for publication in publications if publication.withheld.exists()]


def _rebuild_publication(publication: Publication) -> None:
    workspace = publication.workspace
    if not publication.withheld.exists():  # retention has removed it meanwhile
        return
    if publication.is_future:
        unpublish_dates(workspace, [publication])
        return
    with acquire_run_lock(workspace) as staging_directory:
        rebuild_date(workspace, publication.date, staging_directory)
