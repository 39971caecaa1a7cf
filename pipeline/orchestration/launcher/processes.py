"""The launcher's child processes and their descendants, tracked so that none outlives it."""

import os
import subprocess
import time
from contextlib import suppress
from typing import Self

import psutil

from pipeline.common.errors import RunError
from pipeline.orchestration.launcher.home import AirflowHome

SHUTDOWN_TIMEOUT_SECONDS = 15
LOG_TAIL_BYTES, LOG_TAIL_LINES = 4096, 8


class ProcessGroup:
    def __init__(self, home: AirflowHome) -> None:
        self.home = home
        self.children: dict[str, subprocess.Popen[bytes]] = {}
        self._process_trees: dict[str, set[psutil.Process]] = {}

    def start_process(self, name: str, module: str, *arguments: str) -> subprocess.Popen[bytes]:
        """Each child leads a session, so Ctrl-C reaches only the launcher, which stops them in order."""
        with self.home.get_log_path(name).open("ab") as log_file:
            self.children[name] = process = subprocess.Popen(
                self.home.build_command(module, *arguments),
                cwd=self.home.directory,
                env=self.home.build_environment() | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.PIPE,
                stdout=log_file,
                stderr=log_file,
                start_new_session=True,
            )
        self._process_trees[name] = {psutil.Process(process.pid)}
        return process

    def create_exit_error(self, name: str) -> RunError:
        log_path, exit_status = self.home.get_log_path(name), self.children[name].returncode
        with log_path.open("rb") as file:
            file.seek(max(log_path.stat().st_size - LOG_TAIL_BYTES, 0))
            lines = file.read().decode(errors="replace").splitlines()[-LOG_TAIL_LINES:]
        cause = f"was killed by signal {-exit_status}" if exit_status < 0 else f"exited with {exit_status}"
        return RunError(
            "\n  ".join([f"Airflow's {name} {cause}. The end of {log_path}:", *lines]),
            code="component_exited",
            path=log_path,
            key=name,
            value=exit_status,
        )

    def release_process(self, name: str) -> None:
        """Stop tracking a child that has exited, because its process id may be reused."""
        self.children.pop(name).communicate()
        del self._process_trees[name]

    def track_descendants(self) -> None:
        """Record the descendants now: once a parent has died, its children cannot be traced."""
        for name, process_tree in self._process_trees.items():
            running = set(filter(_is_running, process_tree))
            self._process_trees[name] = running.copy()
            for process in running:
                with suppress(psutil.NoSuchProcess):
                    if process.parent() not in running:
                        self._process_trees[name].update(process.children(recursive=True))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Stop the children in reverse order, because a task reports its end to the API server."""
        for name, child in reversed(self.children.items()):
            self.track_descendants()
            if child.poll() is None:
                child.terminate()
                self._wait_for_exit(name, SHUTDOWN_TIMEOUT_SECONDS)
            self._process_trees[name] |= _list_session_members(child.pid)
            for send_signal in (psutil.Process.terminate, psutil.Process.kill):
                for process in self._process_trees[name]:
                    with suppress(psutil.NoSuchProcess):
                        send_signal(process)
                self._wait_for_exit(name, SHUTDOWN_TIMEOUT_SECONDS / 3)
            child.communicate()

    def _wait_for_exit(self, name: str, timeout_seconds: float) -> None:
        deadline = time.monotonic() + timeout_seconds
        while self._process_trees[name] and time.monotonic() < deadline:
            time.sleep(0.1)
            self.track_descendants()


def _list_session_members(session_id: int) -> set[psutil.Process]:
    """This finds the processes that were started and orphaned between two calls of `track_descendants`."""
    members = set()
    for process in psutil.process_iter():
        with suppress(OSError):
            if os.getsid(process.pid) == session_id:
                members.add(process)
    return members


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
