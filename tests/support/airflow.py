"""Real Airflow instances on free loopback ports, driven through their command lines and REST API."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

TIMEOUT_SECONDS = 1_200  # reached only if something hangs


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.5)
    return result


def get_running_processes(processes):
    running = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                running.append(process)
    return running


class AirflowClient:
    def __init__(self, home):
        self.home, self.port, self.headers = home, find_free_port(), {}
        self.url = f"http://127.0.0.1:{self.port}"

    def send_request(self, method, path, **options):
        return httpx.request(method, self.url + path, timeout=120, trust_env=False, **options)

    def log_in(self):
        password = json.loads((self.home / "passwords.json").read_text())["admin"]
        response = self.send_request("POST", "/auth/token", json={"username": "admin", "password": password})
        self.headers = {"Authorization": f"Bearer {response.json()['access_token']}"}

    def call_api(self, path, body=None, method=None):
        method = method or ("POST" if body else "GET")
        response = self.send_request(method, f"/api/v2/{path}", json=body, headers=self.headers)
        assert response.is_success, response.text
        return response.json()

    def trigger_run(self, dag_id, conf):
        return self.call_api(f"dags/{dag_id}/dagRuns", {"conf": conf, "logical_date": None})

    def list_runs(self, dag_id, run_type):
        return self.call_api(f"dags/{dag_id}/dagRuns?run_type={run_type}&order_by=logical_date")["dag_runs"]

    def wait_for_run(self, run):
        """Return the run's final state."""
        return wait_until(lambda: {self.call_api(_get_path(run))["state"]} & {"success", "failed"}).pop()

    def get_note(self, run):
        return self.call_api(_get_path(run))["note"]

    def list_tasks(self, run):
        return self.call_api(f"{_get_path(run)}/taskInstances?limit=100")["task_instances"]

    def list_mapped_dates(self, run):
        """List the dates of a backfill's tasks, in the order in which they started."""
        tasks = [task for task in self.list_tasks(run) if task["map_index"] >= 0]
        return [task["rendered_map_index"] for task in sorted(tasks, key=lambda task: task["start_date"])]

    def clear_tasks(self, run, **options):
        body = {"dry_run": False, "dag_run_id": run["dag_run_id"], **options}
        self.call_api(f"dags/{run['dag_id']}/clearTaskInstances", body)

    def read_task_log(self, run, task_id, try_number=1):
        return self.call_api(f"{_get_path(run)}/taskInstances/{task_id}/logs/{try_number}")["content"]


class LaunchedAirflow(AirflowClient):
    """The instance that `crowdcred airflow` starts."""

    def __init__(self, workspace, settings=""):
        super().__init__(workspace / ".crowdcred" / "airflow")
        self.workspace, self.process = workspace, None
        with (workspace / "crowdcred.toml").open("a") as file:
            file.write(f"\n[airflow]\nport = {self.port}\n{settings}\n")

    def start_command(self, *arguments):
        """No program is on PATH, and the environment is configured for another Airflow."""
        other_home = self.workspace / "other-airflow"
        environment = os.environ | {
            "PATH": str(other_home),
            "AIRFLOW_HOME": str(other_home),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{other_home}/airflow.db",
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(other_home),
            "CROWDCRED_WORKSPACE_OTHER": str(other_home),
        }
        command = [sys.executable, "-m", "pipeline", "airflow", "--workspace", self.workspace, *arguments]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True)

    def run_command(self, *arguments):
        process = self.start_command(*arguments)
        stdout, stderr = process.communicate(timeout=TIMEOUT_SECONDS)
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def start_instance(self):
        self.process = self.start_command()
        assert self.process.stdout.readline().strip() == self.url, self.process.stderr.read()

    def wait_for_exit(self):
        """Return the exit status and the standard error."""
        _, stderr = self.process.communicate(timeout=TIMEOUT_SECONDS)
        return self.process.returncode, stderr

    def stop_instance(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            self.wait_for_exit()

    def get_process_tree(self):
        return psutil.Process(self.process.pid).children(recursive=True)


def _get_path(run):
    return f"dags/{run['dag_id']}/dagRuns/{run['dag_run_id']}"
