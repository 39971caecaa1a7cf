"""One Airflow that `crowdcred airflow` has started, on SQLite. The tests run in order."""

import datetime as dt
import re
import shutil
import signal
import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from pipeline.workflows.graph import STAGES
from tests.support.airflow import LaunchedAirflow, get_running_processes, wait_until
from tests.support.receivers import serve_webhook
from tests.support.workspaces import assert_same_tables, read_published_tables

pytestmark = pytest.mark.airflow

NIGHTLY, BACKFILL = "crowdcred_nightly", "crowdcred_backfill"
EXAMPLE = Path(__file__).parents[1] / "example"
DATES = ["2024-01-14", "2024-01-15"]

# The cluster policy of docs/airflow.md, with a file in place of a pager.
LOCAL_SETTINGS = """
from pathlib import Path

def alert(context):
    with Path(__file__).with_name("alerts").open("a") as file:
        print(context["ti"].run_id, context["exception"], file=file)

def task_policy(task):
    if task.task_id == "finish":
        task.on_failure_callback = [alert]
"""


@pytest.fixture(scope="module")
def airflow(tmp_path_factory):
    workspace = Path(shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("airflow") / "my workspace"))
    # The next tick is twelve hours away, so exactly one scheduled run is due.
    tick = (dt.datetime.now(dt.UTC) - dt.timedelta(hours=12)).replace(minute=30)
    instance = LaunchedAirflow(
        workspace, f'schedule = "30 {tick.hour} * * *"\nretries = 1\nretry_minutes = 0'
    )
    instance.scheduled_date = str(tick.date() - dt.timedelta(days=1))
    (instance.home / "config").mkdir(parents=True)
    (instance.home / "config" / "airflow_local_settings.py").write_text(LOCAL_SETTINGS)
    try:
        instance.start_instance()
        instance.log_in()
        yield instance
    finally:
        instance.stop_instance()


def test_scheduled_run_and_backfill_succeed_together(airflow, example, cli):
    backfill = airflow.trigger_run(BACKFILL, {"from": DATES[0], "to": DATES[-1]})
    (nightly,) = wait_until(lambda: airflow.list_runs(NIGHTLY, "scheduled"))
    assert (airflow.wait_for_run(nightly), airflow.wait_for_run(backfill)) == ("success", "success")
    tasks = airflow.list_tasks(nightly) + airflow.list_tasks(backfill)
    assert {(task["state"], task["try_number"]) for task in tasks} == {("success", 1)}
    assert airflow.list_mapped_dates(backfill) == DATES
    assert STAGES[1].description in str(airflow.read_task_log(nightly, STAGES[1].name))

    date = airflow.scheduled_date
    assert date in nightly["dag_run_id"] and (airflow.workspace / "reports/latest").resolve().name == date
    for published_date in (DATES[-1], date):
        cli("run", "--as-of", published_date, "--workspace", example)
        expected = read_published_tables(example, published_date)
        assert_same_tables(read_published_tables(airflow.workspace, published_date), expected)
    assert cli("status", "--check", "--workspace", airflow.workspace).status == 0
    events = airflow.call_api("assets/events")["asset_events"]
    assert {event["extra"]["date"] for event in events} == {*DATES, date}


def test_note_links_to_the_report_behind_the_login(airflow):
    (nightly,) = airflow.list_runs(NIGHTLY, "scheduled")
    url = re.search(r"\]\((.+?)\)", nightly["note"])[1]
    page = airflow.workspace / "reports" / airflow.scheduled_date / "index.html"
    assert airflow.send_request("GET", url, headers=airflow.headers).content == page.read_bytes()
    assert airflow.send_request("GET", url).status_code == 401
    internal_url = url.replace("index.html", "keyed/users/part-0.parquet")
    assert airflow.send_request("GET", internal_url, headers=airflow.headers).status_code == 404


def test_task_of_a_finished_run_can_be_cleared(airflow):
    (nightly,) = airflow.list_runs(NIGHTLY, "scheduled")
    directory = airflow.workspace / "reports" / airflow.scheduled_date
    shutil.rmtree(directory)
    airflow.clear_tasks(nightly, task_ids=["publish"], only_failed=False)
    assert airflow.wait_for_run(nightly) == "success" and (directory / "index.html").exists()


def test_backfill_create_before_the_first_review_gives_the_reason(airflow):
    options = ["--dag-id", NIGHTLY, "--from-date", "2023-12-31", "--to-date", "2023-12-31"]
    result = airflow.run_command("--", "backfill", "create", *options)
    assert result.returncode == 0, result.stderr
    (run,) = airflow.list_runs(NIGHTLY, "backfill")
    assert airflow.wait_for_run(run) == "success" and "2023-12-31" in run["dag_run_id"]
    assert {task["task_id"]: task["state"] for task in airflow.list_tasks(run)}["publish"] == "skipped"
    assert "2024-01-01" in airflow.get_note(run)  # the date of the first review


def test_expected_error_fails_at_once_and_ends_the_log(airflow):
    run = airflow.trigger_run(BACKFILL, {"from": "2023-12-01", "to": "2023-12-31"})
    assert airflow.wait_for_run(run) == "failed"
    assert [task["try_number"] for task in airflow.list_tasks(run) if task["task_id"] == "plan"] == [1]
    log_lines = [line for line in airflow.read_task_log(run, "plan") if not line["event"].startswith("::")]
    assert "2024-01-01" in log_lines[-1]["event"] and not any("error_detail" in line for line in log_lines)
    assert "2024-01-01" in airflow.get_note(run)
    alerts_file = airflow.home / "config" / "alerts"
    (alert,) = wait_until(lambda: alerts_file.exists() and alerts_file.read_text().splitlines())
    assert run["dag_run_id"] in alert and "2024-01-01" in alert


def test_failed_nightly_run_sends_one_alert_and_logs_no_url(airflow):
    airflow.wait_for_run(wait_until(lambda: airflow.list_runs(NIGHTLY, "scheduled"))[0])
    settings_file = airflow.workspace / "crowdcred.toml"
    settings = settings_file.read_text()
    with serve_webhook() as webhook:
        webhook.next_statuses = [503]
        alerts = f'[alerts]\nurls = ["{webhook.url}s3cret-path"]\n'
        settings_file.write_text(f'{settings}[users]\npath = "reference.csv"\n{alerts}')
        run = airflow.trigger_run(NIGHTLY, {"date": DATES[-1]})
        state = airflow.wait_for_run(run)
        settings_file.write_text(settings)
    [message] = webhook.messages
    assert (state, message["type"]) == ("failed", "failure") and DATES[-1] in message["message"]
    assert not any(b"s3cret-path" in path.read_bytes() for path in (airflow.home / "logs").rglob("*.log"))


def test_every_component_is_healthy_and_only_loopback_listens(airflow):
    assert {part["status"] for part in airflow.call_api("monitor/health").values()} == {"healthy"}
    addresses = set()
    for process in airflow.get_process_tree():
        with suppress(psutil.NoSuchProcess):
            addresses |= {
                tuple(socket.laddr) for socket in process.net_connections("inet") if not socket.raddr
            }
    assert addresses == {("127.0.0.1", airflow.port)}


def test_login_is_required_and_secrets_are_private(airflow):
    assert airflow.send_request("GET", "/api/v2/dags").status_code == 401
    assert airflow.send_request("GET", "/auth/token").status_code == 403
    credentials = {"username": "admin", "password": "admin"}
    assert airflow.send_request("POST", "/auth/token", json=credentials).status_code == 401
    modes = [(airflow.home / name).stat().st_mode for name in (".", "passwords.json", "airflow.cfg")]
    assert list(map(stat.S_IMODE, modes)) == [0o700, 0o600, 0o600]
    assert not (airflow.workspace / "other-airflow").exists()
    assert {dag["dag_id"] for dag in airflow.call_api("dags")["dags"]} == {NIGHTLY, BACKFILL}


def test_second_instance_is_rejected(airflow):
    result = airflow.run_command()
    assert result.returncode == 1 and f"process {airflow.process.pid}, {airflow.url}" in result.stderr


def test_sigterm_stops_every_process(airflow):
    processes = airflow.get_process_tree()
    airflow.process.send_signal(signal.SIGTERM)
    assert airflow.wait_for_exit()[0] == 0
    assert len(processes) >= 4 and not get_running_processes(processes)


def test_restart_prunes_history_and_a_dead_scheduler_stops_everything(airflow):
    with closing(sqlite3.connect(airflow.home / "airflow.db", autocommit=True)) as database:
        database.execute(
            "update dag_run set start_date = '2020-01-01 00:00:00.000000' where state = 'failed'"
        )
    airflow.start_instance()
    airflow.log_in()
    assert [run["state"] for run in airflow.list_runs(BACKFILL, "manual")] == ["success"]

    processes, launcher = airflow.get_process_tree(), psutil.Process(airflow.process.pid)
    next(child for child in launcher.children() if "scheduler" in " ".join(child.cmdline())).kill()
    exit_status, stderr = airflow.wait_for_exit()
    assert exit_status == 1 and "scheduler.log" in stderr and "Traceback" not in stderr
    assert not get_running_processes(processes)


def test_components_stop_when_the_launcher_is_killed(airflow):
    airflow.process = airflow.start_command()
    launcher = psutil.Process(airflow.process.pid)
    wait_until(lambda: len(launcher.children()) >= 2)
    processes = airflow.get_process_tree()
    airflow.process.kill()
    airflow.wait_for_exit()
    wait_until(lambda: not get_running_processes(processes))
