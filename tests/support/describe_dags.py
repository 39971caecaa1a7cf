"""Writes how Airflow parses the DAGs for each given workspace. It runs apart from pytest's process."""

import json
import os
import sys
from importlib.resources import files
from pathlib import Path

import pendulum
from airflow.dag_processing.dagbag import DagBag
from airflow.serialization.serialized_objects import DagSerialization
from airflow.timetables.base import TimeRestriction
from airflow.utils.types import DagRunType

from pipeline.common import errors
from pipeline.orchestration.deployments import WORKSPACE_VARIABLE, Deployment
from pipeline.orchestration.failures import is_retryable
from pipeline.orchestration.timetable import get_date_to_publish

ERRORS = {
    "invalid settings": errors.UsageError(""),
    "failed audit": errors.AuditError(""),
    "invalid file": errors.RunError("", path="reviews.csv"),
    "full disk": errors.RunError("", code="disk_full"),
    "locked warehouse": errors.RunError("", code="warehouse_locked", path="warehouse.duckdb"),
}


def describe_workspace(workspace):
    os.environ[WORKSPACE_VARIABLE] = workspace
    bag = DagBag(str(files("pipeline.dags")))
    assert not bag.import_errors, bag.import_errors
    # The scheduler sees the serialized DAG.
    nightly = DagSerialization.from_dict(DagSerialization.to_dict(bag.dags[Deployment().nightly_dag_id]))
    runs, restriction = [None], TimeRestriction(None, None, catchup=False)
    for _ in range(30):
        runs.append(nightly.timetable.next_dagrun_info_v2(last_dagrun_info=runs[-1], restriction=restriction))
    week = nightly.iter_dagrun_infos_between(pendulum.datetime(2024, 2, 25), pendulum.datetime(2024, 3, 2))
    return {
        "dags": {dag_id: describe_dag(dag) for dag_id, dag in bag.dags.items()},
        "scheduled": [describe_run(nightly, run) for run in runs[1:]],
        "backfill": [describe_run(nightly, run) for run in week],
    }


def describe_dag(dag):
    return {
        "description": dag.description,
        "tags": sorted(dag.tags),
        "form": {name: dag.params.get_param(name).dump() for name in dag.params},
        "upstream": {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks},
        "limits": [
            [task.pool, task.retries, task.retry_delay.seconds, task.execution_timeout.seconds]
            for task in dag.tasks
        ],
    }


def describe_run(dag, run):
    return {
        "run_after": run.run_after,
        "logical_date": run.logical_date,
        "date": get_date_to_publish(None, run.logical_date, run.run_after),
        "run_id": dag.timetable.generate_run_id(
            run_type=DagRunType.SCHEDULED, run_after=run.run_after, data_interval=run.data_interval
        ),
    }


output_file, *workspaces = sys.argv[1:]
description = {Path(workspace).name: describe_workspace(workspace) for workspace in workspaces}
description["retryable"] = [name for name, error in ERRORS.items() if is_retryable(error)]
description["modules"] = list(sys.modules)
now = pendulum.datetime(2024, 3, 10, 8)
description["manual_dates"] = [
    get_date_to_publish(None, None, now),
    get_date_to_publish(None, now, now),
    get_date_to_publish(None, pendulum.datetime(2024, 1, 15), now),
    get_date_to_publish(None, pendulum.parse("2024-01-15T23:00-05:00"), now),
    get_date_to_publish("2024-03-10", pendulum.datetime(2024, 1, 15), now),
]
Path(output_file).write_text(json.dumps(description, default=str))
