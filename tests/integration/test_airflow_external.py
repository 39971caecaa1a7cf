"""An Airflow that is set up as docs/airflow.md describes, on PostgreSQL, with two workspaces."""

import datetime as dt
import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.resources import files

import httpx
import psutil
import pytest

from pipeline.config.workspace import Workspace
from pipeline.views.status import get_workspace_status
from pipeline.workflows.run import run_date
from tests.support.airflow import AirflowClient, wait_until
from tests.support.servers import create_database, execute_sql
from tests.support.spark import HAS_SPARK, SPARK_SETTINGS, needs_spark
from tests.support.workspaces import assert_same_tables, make_workspace, read_published_tables, write_reviews

pytestmark = [pytest.mark.airflow, pytest.mark.server]

REVIEWS = [(f"u{index % 7}", f"i{index}", 1 + index % 5, f"2024-01-0{1 + index % 6}") for index in range(18)]
LATE_REVIEWS = [("late", "i1", 5, "2024-01-01")]
# The next tick is twelve hours away, so exactly one scheduled run is due.
TICK = (dt.datetime.now(dt.UTC) - dt.timedelta(hours=12)).replace(minute=30)
TONIGHT = TICK.date() - dt.timedelta(days=1)
MISSED_NIGHT, LAST_NIGHT = (TONIGHT - dt.timedelta(days=days) for days in (1, 2))
SETUP_COMMANDS = [
    "db migrate",
    "pools set crowdcred_shop 1 shop",
    "pools set crowdcred_films 1 films",
    "dags reserialize",
    "dags unpause crowdcred_nightly_shop",
    "dags unpause crowdcred_backfill_films",
]
# Airflow's command line, in one process, because each import of Airflow takes seconds.
SETUP_SCRIPT = """
import sys
from airflow.cli.cli_parser import get_parser
for command in sys.argv[1:]:
    arguments = get_parser().parse_args(command.split())
    arguments.func(arguments)
"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """On Spark, after downtime: one night is missed, and a late file and an invalid file have arrived."""
    settings = (
        f'[airflow]\nschedule = "30 {TICK.hour} * * *"\nretries = 0\n[[sinks]]\nurl = "sqlite:///site.db"\n'
    )
    workspace = Workspace.open(make_workspace(tmp_path_factory.mktemp("shop"), REVIEWS, extra=settings))
    run_date(workspace, LAST_NIGHT)
    with (workspace.root / "crowdcred.toml").open("a") as file:
        file.write(SPARK_SETTINGS * HAS_SPARK)
    write_reviews(workspace.root, "late.csv", LATE_REVIEWS)
    (workspace.root / "incoming/invalid.csv").write_text("unknown,columns\n1,2\n")
    return workspace


@pytest.fixture(scope="module")
def films(tmp_path_factory):
    return Workspace.open(
        make_workspace(tmp_path_factory.mktemp("films"), REVIEWS[:12], extra="[airflow]\nretries = 0\n")
    )


@pytest.fixture(scope="module")
def airflow(tmp_path_factory, postgres_server, shop, films):
    client = AirflowClient(tmp_path_factory.mktemp("airflow"))
    (client.home / "dags").mkdir()
    (client.home / "dags/crowdcred").symlink_to(str(files("pipeline.dags")))
    (client.home / "spark-events").mkdir()
    (client.home / "spark-defaults.conf").write_text(
        f"spark.eventLog.enabled true\nspark.eventLog.dir {client.home}/spark-events\n"
    )
    (client.home / "passwords.json").write_text(json.dumps({"admin": "test-password"}))
    database_url = create_database(postgres_server).replace("postgresql:", "postgresql+psycopg:")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")} | {
        "CROWDCRED_WORKSPACE_SHOP": str(shop.root),
        "CROWDCRED_WORKSPACE_FILMS": str(films.root),
        "SPARK_CONF_DIR": str(client.home),
        "no_proxy": "127.0.0.1",
        "AIRFLOW_HOME": str(client.home),
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(client.port),
        "AIRFLOW__API__BASE_URL": client.url,
        "AIRFLOW__API_AUTH__JWT_SECRET": "0" * 64,
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(client.home / "passwords.json"),
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_STORAGE_PATH": str(client.home / "bundles"),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": database_url,
        "AIRFLOW__SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": "0.3",
        "AIRFLOW__WORKERS__EXECUTION_API_TIMEOUT": "60",
    }
    processes = []

    def is_api_ready():
        assert processes[0].poll() is None
        with suppress(httpx.TransportError):
            return client.send_request("GET", "/execution/health").is_success

    with (client.home / "output.log").open("w") as log:
        options = {"env": environment, "cwd": client.home, "stdout": log, "stderr": log}
        subprocess.run([sys.executable, "-c", SETUP_SCRIPT, *SETUP_COMMANDS], check=True, **options)
        try:
            for arguments in (["api-server"], ["scheduler", "--skip-serve-logs"]):
                command = [sys.executable, "-m", "airflow", *arguments]
                processes.append(subprocess.Popen(command, **options))
                wait_until(is_api_ready)
            client.log_in()
            yield client
        finally:
            for process in processes:
                parent = psutil.Process(process.pid)
                for member in [parent, *parent.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                process.wait()


def test_each_workspace_has_its_own_dags(airflow):
    dag_ids = {dag["dag_id"] for dag in airflow.call_api("dags")["dags"]}
    assert dag_ids == {
        f"crowdcred_{kind}_{name}" for kind in ("nightly", "backfill") for name in ("shop", "films")
    }


def test_backfill_form_takes_month_stale_and_force(airflow, films):
    def run_backfill(**form):
        run = airflow.trigger_run("crowdcred_backfill_films", form)
        assert airflow.wait_for_run(run) == "success"
        return airflow.list_mapped_dates(run)

    assert run_backfill(**{"from": "2024-01-31", "to": "2024-02-29", "every": "month"}) == [
        "2024-01-31",
        "2024-02-29",
    ]
    write_reviews(films.root, "late.csv", [("late", "i1", 5, "2024-02-10")])
    assert run_backfill(stale=True) == ["2024-02-29"]
    assert run_backfill(**{"from": "2024-01-31", "to": "2024-01-31"}) == []
    assert run_backfill(**{"from": "2024-01-31", "to": "2024-01-31", "force": True}) == ["2024-01-31"]
    assert read_published_tables(films.root)["reviewers"].n_reviews.sum() == 13


def test_night_catches_up_and_fails_for_the_skipped_file(airflow, shop):
    (run,) = wait_until(lambda: airflow.list_runs("crowdcred_nightly_shop", "scheduled"))
    assert airflow.wait_for_run(run) == "failed"
    tasks = airflow.list_tasks(run)
    assert {task["task_id"] for task in tasks if task["state"] != "success"} == {"finish"}
    assert {task["try_number"] for task in tasks} == {1} and "sink_1" in {task["task_id"] for task in tasks}
    assert "incoming/invalid.csv" in airflow.get_note(run) and f"{TONIGHT}/index.html" in airflow.get_note(
        run
    )

    status = get_workspace_status(shop)
    assert (status.published, status.stale, status.missing) == ([LAST_NIGHT, MISSED_NIGHT, TONIGHT], {}, [])
    assert status.last_run.error_code == "skipped_files"
    assert "late" in set(read_published_tables(shop.root, LAST_NIGHT)["reviewers"].user_id)
    query = "select sum(n_reviewers) from crowdcred_calibrated_items"
    assert execute_sql(f"sqlite:///{shop.root}/site.db", query) == [(len(REVIEWS) + 1,)]


@needs_spark
def test_night_ran_on_spark_and_equals_duckdb(airflow, shop, tmp_path):
    (run,) = wait_until(lambda: airflow.list_runs("crowdcred_nightly_shop", "scheduled"))
    airflow.wait_for_run(run)
    run_date(Workspace.open(make_workspace(tmp_path, [*REVIEWS, *LATE_REVIEWS])), TONIGHT)
    assert_same_tables(read_published_tables(shop.root, TONIGHT), read_published_tables(tmp_path, TONIGHT))

    # `load`, `as_of` and `catch_up` each start an application. It removes its marker when it has stopped.
    events = airflow.home / "spark-events"
    assert len(list(events.iterdir())) == 3
    wait_until(lambda: not list(events.rglob("*.inprogress")))
