"""Publishes the day just ended, in UTC, then catches up on stale dates and missed nights.

Each stage is a task. Clear any task to run it again. The run's note links to the report.
"""

from airflow.sdk import DAG, Asset, Param, task

from pipeline.orchestration import nightly_tasks
from pipeline.orchestration.defaults import read_dag_settings
from pipeline.orchestration.deployments import list_deployments
from pipeline.orchestration.timetable import DayJustEnded
from pipeline.workflows.graph import LOAD, STAGES, UPSTREAM

FORM = {
    "date": Param(
        None,
        type=["null", "string"],
        format="date",
        title="Date",
        description="The day to publish, today at the latest. "
        "If empty, the logical date if that day has ended, and otherwise yesterday.",
    )
}

for deployment in list_deployments():
    cron, sink_names, arguments = read_dag_settings(deployment, "Load, score and publish the day just ended.")
    with DAG(
        deployment.nightly_dag_id, schedule=DayJustEnded(cron), params=FORM, doc_md=__doc__, **arguments
    ):
        tasks = {
            LOAD.name: task(task_id=LOAD.name, doc_md=LOAD.description)(nightly_tasks.load_inputs)(
                deployment.name
            )
        }
        for stage in STAGES[1:]:
            outlets = [Asset(deployment.asset_name)] if stage.name == "publish" else []
            create_task = task(task_id=stage.name, doc_md=stage.description, outlets=outlets)
            tasks[stage.name] = create_task(nightly_tasks.run_stage)(deployment.name, stage.name)
            [tasks[name] for name in UPSTREAM[stage.name]] >> tasks[stage.name]
        catch_up = task(task_id="catch_up")(nightly_tasks.catch_up)(deployment.name)
        finish = task(task_id="finish", trigger_rule="all_done")(nightly_tasks.finish_run)(deployment.name)
        tasks[STAGES[-1].name] >> catch_up >> finish
        for name in sink_names:  # they go before `catch_up`, which may take long
            create_task = task(task_id=f"sink_{name}", priority_weight=2)
            tasks[STAGES[-1].name] >> create_task(nightly_tasks.sync_sink)(deployment.name, name) >> finish
