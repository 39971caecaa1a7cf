"""The commands of `crowdcred`."""

import datetime as dt
import socket
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from benchmarks.interfaces import Calls
from benchmarks.interfaces.subjects import Subjects
from benchmarks.measure import measure_command, measure_process
from pipeline.config.schedule import get_utc_date
from pipeline.config.workspace import Workspace


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response_only(200)
        self.end_headers()


def list_commands(workspace: Path, *commands: list[object]) -> Calls:
    for name, *options in commands:
        flags = [option for option in options if str(option).startswith("--")]
        yield " ".join(map(str, [name, *flags])), partial(measure_command, str(name), workspace, *options)


def list_reading_commands(workspace: Path, subjects: Subjects) -> Calls:
    high = Workspace.open(workspace).settings.reviews.scale[1]
    answers = workspace / "answers.txt"
    answers.write_text("user_id,rating\n" + "".join(f"{user_id},{high}\n" for user_id in subjects.user_ids))
    yield from list_commands(
        workspace,
        *([name] for name in ("status", "queue", "top", "verify", "panel", "evaluate")),
        ["explain reviewer", subjects.user_ids[0]],
        ["explain item", subjects.item_id],
        ["explain group", *subjects.user_ids],
        *([f"panel --objective {name}"] for name in ("representative", "precision", "lottery")),
        ["estimate", answers],
    )
    command = [sys.executable, "-m", "pipeline", "compare", workspace, "--out", workspace / "comparison"]
    yield "compare", partial(measure_process, *command)


def list_writing_commands(workspace: Path, subjects: Subjects) -> Calls:
    yesterday, settings = get_utc_date() - dt.timedelta(days=1), Workspace.open(workspace).settings
    yield from list_commands(
        workspace,
        ["verdict reviewer", subjects.user_ids[0], "genuine"],
        ["verdict review", *subjects.review, "fraud"],
        *(["verdict incident", incident_id, "fraud"] for incident_id in subjects.incident_ids),
        ["verdict undo", 5],  # the web routes made four decisions
        ["verdict list"],
        ["verdict export"],
        ["token create", "benchmark"],
        ["token list"],
        ["token revoke", "benchmark"],
        ["score", "--out", workspace / "out"],
        ["nightly"],
        ["unpublish", yesterday],
        ["backfill", "--from", yesterday, "--to", yesterday],
        ["unpublish", yesterday],
        ["forget", subjects.user_ids[-1]],
    )
    yield from _list_alert_commands(workspace)
    _append_settings(workspace, '[[sinks]]\nurl = "sqlite:///sink.db"')
    yield from list_commands(workspace, ["sync"], ["unload", 1])
    (directory := workspace / "initialized").mkdir()
    files = [workspace / source.path[0] for source in (settings.reviews, settings.items) if source]
    yield from list_commands(directory, ["init", *files, "--scale", *settings.reviews.scale])
    yield from _list_airflow_commands(workspace)


def _list_alert_commands(workspace: Path) -> Calls:
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        _append_settings(workspace, f'[alerts]\nurls = ["json://127.0.0.1:{server.server_port}/"]')
        yield from list_commands(workspace, ["alerts test"], ["alerts send"])
        server.shutdown()


def _list_airflow_commands(workspace: Path) -> Calls:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        _append_settings(workspace, f"[airflow]\nport = {listener.getsockname()[1]}")
    command = [sys.executable, "-m", "pipeline", "airflow", "--workspace", workspace]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as launcher:
        try:
            yield "airflow, until it is ready", partial(next, launcher.stdout)
        finally:
            launcher.terminate()
    yield "airflow -- dags list", partial(measure_process, *command, "--", "dags", "list")


def _append_settings(workspace: Path, section: str) -> None:
    with (workspace / "crowdcred.toml").open("a") as file:
        file.write(f"\n{section}\n")
