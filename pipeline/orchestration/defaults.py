"""The arguments that both DAGs take from a workspace's settings, each time Airflow parses them."""

import datetime as dt
from typing import Any, TypedDict

from pipeline.common.errors import UsageError
from pipeline.config.settings import AirflowSettings
from pipeline.orchestration.deployments import Deployment


class DagArguments(TypedDict):
    description: str
    tags: set[str]
    catchup: bool
    max_active_runs: int
    default_args: dict[str, Any]


def read_dag_settings(deployment: Deployment, description: str) -> tuple[str, list[str], DagArguments]:
    """Return the cron schedule, the sinks' names and the DAG's arguments.

    With invalid settings, the DAG remains and shows the error, so that its next run fails visibly.
    """
    tags = {"crowdcred", deployment.name} - {""}
    try:
        all_settings = deployment.open_workspace().settings
        settings, sink_names = all_settings.airflow, list(all_settings.named_sinks)
    except (UsageError, OSError) as error:
        settings, sink_names = AirflowSettings(), []
        tags, description = tags | {"broken settings"}, str(error)
    return (
        settings.schedule,
        sink_names,
        DagArguments(
            description=description,
            tags=tags,
            catchup=False,  # the task `catch_up` publishes missed nights, from a single load
            max_active_runs=1,
            default_args={
                "owner": "crowdcred",
                "pool": deployment.pool,
                "weight_rule": "upstream",  # finish a date before starting the next
                "retries": settings.retries,
                "retry_delay": dt.timedelta(minutes=settings.retry_minutes),
                "execution_timeout": dt.timedelta(minutes=settings.timeout_minutes),
            },
        ),
    )
