"""The tasks of the backfill DAG. They import the pipeline when they run, so that parsing stays quick."""

import datetime as dt

from airflow.sdk import get_current_context
from airflow.sdk.configuration import conf

from pipeline.common.errors import EmptySnapshotError, RunError, UsageError
from pipeline.common.formatting import format_count
from pipeline.orchestration.deployments import Deployment
from pipeline.orchestration.failures import handle_task_errors, list_tasks, read_task_error
from pipeline.orchestration.nightly_tasks import describe_asset_event
from pipeline.orchestration.notes import write_run_note
from pipeline.workflows.sinks import sync_sinks


def plan_dates(deployment_name: str) -> list[str]:
    from pipeline.workflows.backfill import MAX_DATES, build_date_range, plan_backfill

    form = get_current_context()["params"]
    first, last = (form[name] and dt.date.fromisoformat(form[name]) for name in ("from", "to"))
    with handle_task_errors():
        if (first or last) if form["stale"] else not (first and last):
            raise UsageError("Give either `from` and `to`, or `stale`.", code="conflicting_options")
        dates = None if form["stale"] else build_date_range(first, last, form["every"])
        max_dates = min(MAX_DATES, conf.getint("core", "max_map_length", fallback=MAX_DATES))
        due_dates = plan_backfill(
            Deployment(deployment_name).open_workspace(), dates, form["force"], max_dates
        )
    return [date.isoformat() for date in due_dates]


def publish_date(deployment_name: str, date: str) -> None:
    from pipeline.workflows.backfill import publish_dates

    deployment = Deployment(deployment_name)
    with handle_task_errors(skip_empty_date=True):
        if not list(publish_dates(deployment.open_workspace(), [dt.date.fromisoformat(date)])):
            raise EmptySnapshotError(f"There are no reviews up to {date}.")
        describe_asset_event(deployment, dt.date.fromisoformat(date))


def finish_run(deployment_name: str) -> None:
    """Update the comparisons of the following dates, and write the note. Fail if a task failed."""
    from pipeline.views.night import describe_overdue_dates
    from pipeline.workflows.run import refresh_comparisons

    deployment = Deployment(deployment_name)
    planned_dates = get_current_context()["ti"].xcom_pull(task_ids="plan") or []
    published_count = sum(task_id == "publish" for task_id, _ in list_tasks("success"))
    lines = [f"Published {published_count:,} of {format_count(len(planned_dates), 'missing or stale date')}."]
    if empty_count := sum(index >= 0 for _, index in list_tasks("skipped")):
        lines.append(f"Skipped {format_count(empty_count, 'date')} before the first review.")
    with handle_task_errors():
        try:
            if failed_tasks := list_tasks("failed"):
                task_id, index = failed_tasks[0]
                error = read_task_error(task_id, index)
                lines.insert(0, f"Failed{f' for {planned_dates[index]}' if index >= 0 else ''}: {error}")
                raise RunError(str(error), code="run_failed")
            workspace = deployment.open_workspace()
            if refresh_comparisons(workspace):
                sync_sinks(workspace)
            lines += describe_overdue_dates(workspace)
        finally:
            write_run_note(deployment, None, lines)
