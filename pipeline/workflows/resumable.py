"""Runs one stage per process, as Airflow does. The stages of a run share a staging directory."""

import datetime as dt
import shutil

from pipeline.common.errors import EmptySnapshotError
from pipeline.common.logging import log
from pipeline.config.schedule import validate_date
from pipeline.config.workspace import Workspace
from pipeline.sinks import filesystem
from pipeline.stages.context import StageContext
from pipeline.stages.definition import Stage, find_ancestors
from pipeline.workflows.graph import STAGES
from pipeline.workflows.run import acquire_run_lock, run_stages, unpublish_empty_date

MARKER_DIRECTORY = ".completed"


def run_single_stage(workspace: Workspace, date: dt.date, stage: Stage, run_id: str) -> None:
    """Run `stage`, after any of its ancestors whose output is missing. The load is never repeated.

    The output is missing once the run has published, and after an erasure or a week without a retry.
    """
    validate_date(date)
    context = StageContext(workspace, date, workspace.staging / f"{date}-{run_id}")
    markers = context.directory / MARKER_DIRECTORY
    with acquire_run_lock(workspace):
        # Later stages may have dropped the inputs of a completed stage, so repeating one starts afresh.
        if (markers / stage.name).exists() or not markers.exists():
            shutil.rmtree(markers, ignore_errors=True)
            shutil.rmtree(context.directory, ignore_errors=True)
        ancestors = find_ancestors(STAGES)[stage.name]
        missing_stages = [
            other for other in STAGES[1:] if other.name in ancestors and not (markers / other.name).exists()
        ]
        if missing_stages:
            log.info("Recomputing the inputs of %s, which are no longer stored.", stage.name)
        for next_stage in [*missing_stages, stage]:
            try:
                run_stages(context, [next_stage])
            except EmptySnapshotError:
                filesystem.remove_directory(workspace, context.directory)
                unpublish_empty_date(workspace, date)
                raise
            if context.directory.exists():  # the last stage removes it
                markers.mkdir(exist_ok=True)
                (markers / next_stage.name).touch()
