"""The tasks of the nightly DAG. They import the pipeline when they run, so that parsing stays quick."""

import datetime as dt
import hashlib

from airflow.sdk import Asset, get_current_context

from pipeline.common.errors import CrowdcredError, RunError
from pipeline.orchestration.deployments import Deployment
from pipeline.orchestration.failures import handle_task_errors, list_tasks, read_task_error
from pipeline.orchestration.notes import write_run_note
from pipeline.orchestration.timetable import get_date_to_publish
from pipeline.workflows.graph import LOAD, SCORING, STAGES
from pipeline.workflows.sinks import sync_sinks


def load_inputs(deployment_name: str) -> str:
    """Return the row counts, for the run's note."""
    from pipeline.views.night import describe_loads
    from pipeline.workflows.nightly import start_night

    with handle_task_errors():
        workspace = Deployment(deployment_name).open_workspace()
        return describe_loads(start_night(workspace, _get_date(), is_backfill=_is_backfill()))


def run_stage(deployment_name: str, stage_name: str) -> None:
    from pipeline.workflows.resumable import run_single_stage

    run, deployment = get_current_context()["dag_run"], Deployment(deployment_name)
    run_key = hashlib.sha256(f"{run.dag_id}/{run.run_id}".encode()).hexdigest()[:12]
    stage = next(stage for stage in STAGES if stage.name == stage_name)
    with handle_task_errors(skip_empty_date=True):
        run_single_stage(deployment.open_workspace(), _get_date(), stage, run_key)
        if stage.name == "publish":
            describe_asset_event(deployment, _get_date())


def catch_up(deployment_name: str) -> None:
    """Airflow's own backfill has a run per date, so its runs only update the comparisons."""
    from pipeline.workflows.nightly import publish_overdue_dates
    from pipeline.workflows.run import refresh_comparisons

    with handle_task_errors():
        workspace = Deployment(deployment_name).open_workspace()
        if not _is_backfill():
            publish_overdue_dates(workspace)
        elif refresh_comparisons(workspace):
            sync_sinks(workspace)


def sync_sink(deployment_name: str, sink_name: str) -> None:
    with handle_task_errors():
        sync_sinks(Deployment(deployment_name).open_workspace(), [sink_name])


def finish_run(deployment_name: str) -> None:
    """Record the outcome and write the note. Fail if a task failed or a source file was skipped."""
    from pipeline.views.night import describe_night
    from pipeline.workflows.nightly import validate_no_skipped_files
    from pipeline.workflows.outcome import track_outcome

    deployment, date = Deployment(deployment_name), _get_date()
    task_instance = get_current_context()["ti"]
    is_published = ("publish", -1) in list_tasks("success")
    lines = [task_instance.xcom_pull(task_ids=LOAD.name)]
    with handle_task_errors():
        try:
            workspace = deployment.open_workspace()
            with track_outcome(workspace, date):
                if failed_tasks := list_tasks("failed"):
                    raise read_task_error(*failed_tasks[0])
                validate_no_skipped_files(workspace)
        except CrowdcredError as error:
            lines.insert(0, f"Failed for {date}: {error}")
            raise RunError(str(error), code="run_failed") from None
        finally:
            if (SCORING[0].name, -1) in list_tasks("skipped"):
                lines.insert(0, f"Nothing was published: {read_task_error(SCORING[0].name)}")
            if is_published:
                lines += describe_night(deployment.open_workspace(), date)
            write_run_note(deployment, date if is_published else None, filter(None, lines))


def describe_asset_event(deployment: Deployment, date: dt.date) -> None:
    from pipeline.publications.reader import Publication

    publication = Publication(deployment.open_workspace(), date)
    get_current_context()["outlet_events"][Asset(deployment.asset_name)].extra = {
        "date": date.isoformat(),
        "directory": str(publication.directory),
        "complete": not publication.skipped_files,
    }


def _get_date() -> dt.date:
    context = get_current_context()
    run = context["dag_run"]
    return get_date_to_publish(context["params"]["date"], run.logical_date, run.run_after)


def _is_backfill() -> bool:
    return get_current_context()["dag_run"].run_type == "backfill"
