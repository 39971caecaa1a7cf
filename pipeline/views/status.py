"""The status of a workspace. It is read without a lock, so it is available during a run."""

import datetime as dt
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.common.errors import UsageError
from pipeline.common.filesystem import write_atomically
from pipeline.config.fingerprints import hash_parser_config
from pipeline.config.schedule import DAY, get_scheduled_date, get_utc_date
from pipeline.config.workspace import Workspace
from pipeline.publications.nights import RunOutcome, list_missing_dates, read_nightly_state
from pipeline.publications.reader import list_publications
from pipeline.publications.staleness import find_stale_dates
from pipeline.sources.connectors.paths import PathConnector, is_remote_pattern
from pipeline.warehouse.manifest import Load, Manifest, SkippedFile, State
from pipeline.warehouse.manifest_cache import read_manifest_cache


@dataclass(frozen=True)
class WorkspaceStatus:
    """The field names are the keys of `crowdcred status --json`."""

    loads: list[Load]
    waiting: list[str]  # what the next load will read
    skipped_files: list[SkippedFile]
    published: list[dt.date]
    stale: dict[dt.date, list[str]]
    missing: list[dt.date]  # nights that were missed or failed
    future_dates: list[dt.date]
    future_reviews: int
    last_run: RunOutcome | None


@dataclass(frozen=True)
class HealthProblem:
    code: str
    message: str


def get_workspace_status(workspace: Workspace) -> WorkspaceStatus:
    manifest, publications = read_manifest_cache(workspace.warehouse), list_publications(workspace)
    return WorkspaceStatus(
        loads=[load for load in manifest.loads if load.state != State.SUPERSEDED],
        waiting=_list_pending_inputs(workspace, manifest),
        skipped_files=manifest.skipped_files,
        published=[publication.date for publication in publications],
        stale=find_stale_dates(publications, manifest),
        missing=list_missing_dates(workspace),
        future_dates=[publication.date for publication in publications if publication.is_future],
        future_reviews=count_future_reviews(workspace),
        last_run=read_nightly_state(workspace).last_run,
    )


def find_health_problems(workspace: Workspace, now: dt.datetime) -> list[HealthProblem]:
    """Report a failed last run, and a scheduled date that is `nightly.late_after_hours` overdue."""
    problems = []
    if (last_run := read_nightly_state(workspace).last_run) and not last_run.succeeded:
        time = f"{last_run.finished_at:%Y-%m-%d %H:%M} UTC"
        message = f"The run for {last_run.date} failed at {time} ({last_run.error_code})."
        problems.append(HealthProblem("failed", message))
    grace_period = dt.timedelta(hours=workspace.settings.nightly.late_after_hours)
    due_date = get_scheduled_date(workspace, now - grace_period)
    if not any(due_date <= publication.date <= now.date() for publication in list_publications(workspace)):
        problems.append(HealthProblem("late", f"{due_date} is overdue, and no later date is published."))
    return problems


def count_future_reviews(workspace: Workspace) -> int:
    """Count the stored reviews that are dated after today.

    Segments are immutable, so those without such reviews are remembered, which spares `status` PyArrow.
    """
    cache, checked_names = workspace.state / "past-segments.txt", []
    with suppress(OSError):
        checked_names = cache.read_text(encoding="utf-8").split()
    paths = read_manifest_cache(workspace.warehouse).get_segment_paths(workspace.warehouse, "stored_reviews")
    counts = {path.name: 0 if path.name in checked_names else _count_future_rows(path) for path in paths}
    if (past_names := [name for name, count in counts.items() if count == 0]) != checked_names:
        with suppress(OSError), write_atomically(cache) as temporary_path:
            temporary_path.write_text("\n".join(past_names), encoding="utf-8")
    return sum(filter(None, counts.values()))


def _count_future_rows(path: Path) -> int | None:
    """Return None if the segment was replaced by a concurrent load, or is damaged."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    tomorrow, row_count = dt.datetime.combine(get_utc_date() + DAY, dt.time()), 0
    try:
        file = pq.ParquetFile(path)
        column_index = file.schema.names.index("reviewed_at")
        for index in range(file.num_row_groups):
            statistics = file.metadata.row_group(index).column(column_index).statistics
            if not (statistics and statistics.has_min_max and statistics.max < tomorrow):
                rows = file.read_row_group(index, ["reviewed_at", "rating"])
                times = rows.drop_null()["reviewed_at"]  # a deletion has no rating
                row_count += pc.sum(pc.greater_equal(times, tomorrow), min_count=0).as_py()
    except OSError, pa.ArrowException:
        return None
    return row_count


def _list_pending_inputs(workspace: Workspace, manifest: Manifest) -> list[str]:
    pending_inputs = []
    for kind, source in workspace.settings.sources.items():
        records = manifest.get_file_records(kind)
        fingerprints = {record.path: record.stamp for record in records}
        if (loads := manifest.get_active_loads(kind)) and loads[-1].reading != hash_parser_config(source):
            pending_inputs.append(f"the changed settings of [{kind}]")
        if source.url or any(map(is_remote_pattern, source.path)):
            continue  # `status` makes no connection
        try:
            objects = (
                PathConnector(workspace.root, source, workspace.state).list_objects(fingerprints).objects
            )
        except UsageError as error:
            pending_inputs.append(str(error))
        else:
            pending_inputs += [
                file.name for file in objects if fingerprints.get(file.name) != file.fingerprint
            ]
    return pending_inputs
