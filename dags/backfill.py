"""Publishes a range of dates, or the stale ones, from one load. Trigger it again to resume.

Give either **From** and **To**, or switch on **Stale**. A run publishes at most 1,000 dates.
"""

from airflow.sdk import DAG, Asset, Param, task

from pipeline.orchestration import backfill_tasks, nightly_tasks
from pipeline.orchestration.defaults import read_dag_settings
from pipeline.orchestration.deployments import list_deployments

FORM = {
    "from": Param(
        None,
        type=["null", "string"],
        format="date",
        title="From",
        description="The first date of the range. Dates before the first review are skipped.",
    ),
    "to": Param(
        None,
        type=["null", "string"],
        format="date",
        title="To",
        description="The last date, today (UTC) at the latest. It is published even if it is not on a step.",
    ),
    "every": Param(
        "day",
        type="string",
        enum=["day", "week", "month"],
        title="Every",
        description="The step between the dates of the range, counted from the first.",
    ),
    "stale": Param(
        False,
        type="boolean",
        title="Stale",
        description="Publish the stale dates and the missed nights instead. Leave From and To empty.",
    ),
    "force": Param(
        False,
        type="boolean",
        title="Force",
        description="Also recompute dates that are up to date. With Stale, that is every published date.",
    ),
}

for deployment in list_deployments():
    _, sink_names, arguments = read_dag_settings(deployment, "Publish a range of dates, or the stale ones.")
    arguments["default_args"]["priority_weight"] = 0  # a nightly run goes first, between two dates
    with DAG(deployment.backfill_dag_id, schedule=None, params=FORM, doc_md=__doc__, **arguments):
        dates = task(task_id="plan")(backfill_tasks.plan_dates)(deployment.name)
        create_task = task(
            task_id="publish",
            map_index_template="{{ task.op_kwargs.date }}",
            outlets=[Asset(deployment.asset_name)],
        )
        publish = create_task(backfill_tasks.publish_date).partial(deployment_name=deployment.name)
        finish = task(task_id="finish", trigger_rule="all_done")(backfill_tasks.finish_run)(deployment.name)
        published = publish.expand(date=dates)
        published >> finish
        for name in sink_names:
            create_task = task(task_id=f"sink_{name}", trigger_rule="all_done")
            published >> create_task(nightly_tasks.sync_sink)(deployment.name, name) >> finish
