"""Runs the workspace's Airflow until a stop signal arrives or a component exits."""

import json
import math
import os
import signal
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from pipeline.common.errors import RunError, UsageError
from pipeline.common.logging import log
from pipeline.config.schedule import validate_schedule
from pipeline.orchestration.launcher.home import HOST, USER, AirflowHome
from pipeline.orchestration.launcher.processes import ProcessGroup

# No task needs the triggerer, but without one the UI reports Airflow as unhealthy.
COMPONENTS = ("api-server", "dag-processor", "triggerer", "scheduler")
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
STARTUP_TIMEOUT_SECONDS = 600
CLEANUP_INTERVAL_SECONDS = 86_400


class ShutdownRequestedError(Exception):
    """One of STOP_SIGNALS has arrived."""


class Supervisor:
    def __init__(self, home: AirflowHome) -> None:
        self.home = home
        self._processes = ProcessGroup(home)
        self._stop_signal: int | None = None
        home.create_files()
        for stop_signal in STOP_SIGNALS:
            if stop_signal != signal.SIGHUP or signal.getsignal(stop_signal) != signal.SIG_IGN:  # nohup
                signal.signal(stop_signal, lambda number, _: setattr(self, "_stop_signal", number))

    def run_components(self, on_ready: Callable[[str], None]) -> None:
        """Call `on_ready` with the URL once every component is healthy, then block."""
        validate_schedule(self.home.workspace)
        with self._acquire_instance_lock(), self._processes:
            self._validate_port()
            try:
                self._prepare_database()
                self._start_components()
                log.info("Airflow is ready. Log in as %s; the password is in %s.", USER, self.home.passwords)
                on_ready(self.home.url)
                while True:
                    self._wait_until(lambda: False, CLEANUP_INTERVAL_SECONDS)
                    if error := self._run_module("cleanup"):
                        log.warning("%s", error)
            except ShutdownRequestedError:
                log.info("Stopping Airflow.")

    def execute_command(self, arguments: Sequence[str]) -> NoReturn:
        """Replace this process with Airflow's command line, configured for this instance."""
        if arguments[0] in (*COMPONENTS, "standalone"):  # some would listen on every interface
            raise UsageError(
                "To start Airflow's servers, run `crowdcred airflow` without a command.",
                code="server_command",
                value=arguments[0],
            )
        if not (self.home.directory / "prepared").exists():
            with self._processes:
                try:
                    self._prepare_database()
                except ShutdownRequestedError:
                    raise RunError("Stopped before Airflow's database was ready.", code="stopped") from None
        command = self.home.build_command("entry", *arguments)
        os.execve(command[0], command, self.home.build_environment())

    def _prepare_database(self) -> None:
        log.info("Preparing Airflow's database.")
        with FileLock(self.home.directory / "prepare.lock"):
            if error := self._run_module("prepare"):
                raise error
            (self.home.directory / "prepared").touch()

    def _run_module(self, module: str) -> RunError | None:
        process = self._processes.start_process(module, module)
        self._wait_until(lambda: process.poll() is not None)
        error = self._processes.create_exit_error(module) if process.returncode else None
        self._processes.release_process(module)
        return error

    def _start_components(self) -> None:
        log.info("Starting Airflow. Its logs are in %s.", self.home.log_directory)
        for name in ("api-server", "dag-processor"):
            self._processes.start_process(name, "component", name)
        # The execution API is built at its first request, and a task that has to wait for that fails.
        self._wait_for_startup(lambda: bool(self._get_json("/execution/health")))
        # Their log servers would listen on every interface. The API server reads the log files itself.
        for name in ("triggerer", "scheduler"):
            self._processes.start_process(name, "component", name, "--skip-serve-logs")
        self._wait_for_startup(self._is_healthy)

    def _wait_for_startup(self, condition: Callable[[], bool]) -> None:
        if not self._wait_until(condition, STARTUP_TIMEOUT_SECONDS):
            raise RunError(
                f"Airflow was not ready in {STARTUP_TIMEOUT_SECONDS} s. See {self.home.log_directory}.",
                code="startup_timeout",
            )

    def _wait_until(self, condition: Callable[[], bool], timeout_seconds: float = math.inf) -> bool:
        """Return False on timeout. Raise if a stop signal arrives or a component exits."""
        deadline = time.monotonic() + timeout_seconds
        while not condition():
            time.sleep(0.5)
            if self._stop_signal:
                raise ShutdownRequestedError
            self._processes.track_descendants()
            for name, process in self._processes.children.items():
                if name in COMPONENTS and process.poll() is not None:
                    raise self._processes.create_exit_error(name)
            if time.monotonic() > deadline:
                return False
        return True

    def _is_healthy(self) -> bool:
        health = self._get_json("/api/v2/monitor/health")
        names = ("scheduler", "dag_processor", "triggerer")
        return all(health.get(name, {}).get("status") == "healthy" for name in names)

    def _get_json(self, path: str) -> dict[str, Any]:
        """Return the API server's response, or an empty dictionary while it is down."""
        try:
            with closing(HTTPConnection(HOST, self.home.port, timeout=2)) as connection:
                connection.request("GET", path)
                return json.load(connection.getresponse())
        except OSError, HTTPException, ValueError:
            return {}

    def _validate_port(self) -> None:
        try:
            socket.create_server((HOST, self.home.port)).close()
        except OSError as error:
            raise RunError(
                f"Airflow cannot listen on port {self.home.port} ({os.strerror(error.errno or 0)}). "
                "Give another with --port, or as `port` under [airflow].",
                code="port_unavailable",
                value=self.home.port,
            ) from None

    @contextmanager
    def _acquire_instance_lock(self) -> Iterator[None]:
        owner_file = self.home.directory / "instance"
        owner_file.touch()
        try:
            lock = FileLock(self.home.directory / "instance.lock").acquire(blocking=False)
        except Timeout:
            raise RunError(
                f"Airflow is already running for this workspace ({owner_file.read_text()}). Stop it first.",
                code="already_running",
                value=owner_file.read_text(),
            ) from None
        with lock:
            owner_file.write_text(f"process {os.getpid()}, {self.home.url}")
            yield
