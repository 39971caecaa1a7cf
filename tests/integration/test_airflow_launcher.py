"""`crowdcred airflow` up to the start of its components."""

import datetime as dt
import os
import signal
import socket
import sqlite3
import subprocess
import sys

import pytest
from sqlalchemy import create_engine, event

from pipeline.orchestration.launcher import cleanup
from pipeline.orchestration.launcher.entry import lock_before_savepoint
from pipeline.orchestration.launcher.supervisor import STOP_SIGNALS
from tests.support.airflow import LaunchedAirflow, get_running_processes, wait_until

pytestmark = pytest.mark.airflow


@pytest.fixture
def get_error(cli):
    """Runs the launcher in this process, and restores the signal handlers that it replaces."""
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    yield lambda instance, *arguments: cli("airflow", "--workspace", instance.workspace, *arguments).error
    for number, handler in handlers.items():
        signal.signal(number, handler)


def test_busy_port_is_reported(example, get_error):
    instance = LaunchedAirflow(example)
    with socket.create_server(("127.0.0.1", instance.port)):
        error = get_error(instance)
    assert (error.code, error.value) == ("port_unavailable", instance.port)


@pytest.mark.parametrize(
    ("setting", "expected_key"),
    [
        ('schedule = "nightly"', "airflow.schedule"),
        ('schedule = "0 0 30 2 *"', "airflow.schedule"),
        ('schedule = "0 0 * * * 30"', "airflow.schedule"),
        ('database = "mysql://me:secret@127.0.0.1/airflow"', "airflow.database"),
    ],
)
def test_invalid_settings_are_rejected_before_startup(example, get_error, setting, expected_key):
    error = get_error(LaunchedAirflow(example, setting))
    assert (error.exit_status, error.key) == (2, expected_key) and "secret" not in str(error)


def test_server_commands_are_rejected(example, get_error):
    assert get_error(LaunchedAirflow(example), "--", "standalone").code == "server_command"


@pytest.mark.parametrize("name", ["why?", "100%", "back\\slash"])
def test_unsupported_path_is_rejected(example, get_error, name):
    assert get_error(LaunchedAirflow(example.rename(example.with_name(name)))).code == "unsupported_path"


def test_unreachable_database_is_reported_without_its_password(example, get_error):
    pytest.importorskip("psycopg")
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        url = f"postgresql://me:secret@127.0.0.1:{closed_socket.getsockname()[1]}/airflow"
        error = get_error(LaunchedAirflow(example, f'database = "{url}"'))
    assert (error.code, error.key) == ("component_exited", "prepare")
    assert "secret" not in str(error) and "Traceback" not in str(error)


def test_no_process_outlives_ctrl_c_during_startup(example):
    instance = LaunchedAirflow(example)
    instance.process = instance.start_command()
    try:
        processes = wait_until(instance.get_process_tree)
        instance.process.send_signal(signal.SIGINT)
        assert instance.wait_for_exit()[0] == 0 and not get_running_processes(processes)
    finally:
        instance.stop_instance()


def test_old_task_logs_are_deleted_and_component_logs_rotated(tmp_path, monkeypatch):
    old, recent, component = (tmp_path / name for name in ("dag/old/1.log", "dag/new/1.log", "scheduler.log"))
    for file in (old, recent, component):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("a log line")
    os.utime(old, (0, 0))
    monkeypatch.setattr(cleanup, "MAX_COMPONENT_LOG_BYTES", 5)
    cleanup.prune_logs(tmp_path, dt.datetime.now(dt.UTC) - dt.timedelta(days=1))
    assert not old.parent.exists() and recent.exists()
    assert (component.read_text(), component.with_suffix(".log.1").read_text()) == ("", "a log line")


def test_command_line_does_not_import_airflow():
    modules = "sys, pipeline.cli.app, pipeline.orchestration.launcher.supervisor"
    assert not subprocess.run(
        [sys.executable, "-c", f"import {modules}; exit('airflow' in sys.modules)"]
    ).returncode


@pytest.mark.parametrize("is_guarded", [True, False])
def test_no_writer_intervenes_between_the_read_and_write_of_a_savepoint(tmp_path, is_guarded):
    scheduler = sqlite3.connect(tmp_path / "db", timeout=0, isolation_level=None)
    scheduler.executescript("pragma journal_mode = wal; create table runs (creator)")
    engine = create_engine(f"sqlite:///{tmp_path / 'db'}")
    if is_guarded:
        event.listen(engine, "savepoint", lock_before_savepoint)

    with engine.begin() as backfill, backfill.begin_nested():
        backfill.exec_driver_sql("select * from runs").all()
        with pytest.raises(Exception, match="database is locked"):
            scheduler.execute("insert into runs values ('scheduler')")
            backfill.exec_driver_sql("insert into runs values ('backfill')")
    assert scheduler.execute("select * from runs").fetchall() == ([] if is_guarded else [("scheduler",)])
