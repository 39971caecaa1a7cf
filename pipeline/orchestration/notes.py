"""Writes the note that Airflow's UI shows on a run, with a link to the report."""

import datetime as dt
import re
from collections.abc import Iterable
from urllib.parse import urlsplit

from airflow.sdk import get_current_context
from airflow.sdk.configuration import conf

from pipeline.common.logging import log
from pipeline.orchestration.deployments import Deployment
from pipeline.orchestration.timetable import URL_PREFIX

MAX_NOTE_LENGTH = 1_000  # of the column in Airflow's database
MAX_LINE_LENGTH = 400


def write_run_note(deployment: Deployment, date: dt.date | None, lines: Iterable[str]) -> None:
    """Link to the report of `date`, or to the index. `lines` are plain text, most important first."""
    base_path = urlsplit(conf.get("api", "base_url", fallback=None) or "").path.rstrip("/")
    url = f"{base_path}{URL_PREFIX}/{deployment.nightly_dag_id}"
    lines = list(lines)
    for line in lines:
        log.info("%s", line)
    link = f"[Report of {date}]({url}/{date}/index.html)" if date else f"[All dates]({url}/index.html)"
    # One paragraph, because the UI shows only the first line until the note is opened.
    note = f"{link} ·"
    for line in map(_escape_markdown, lines):
        if len(note) + len(line) < MAX_NOTE_LENGTH:
            note += f" {line}"
    get_current_context()["ti"].update_dagrun_note(note)


def _escape_markdown(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>&~|@$]|:(?=/)|(?<=www)\.)", r"\\\1", " ".join(text.split()))
    return escaped if len(escaped) <= MAX_LINE_LENGTH else f"{escaped[:MAX_LINE_LENGTH]} …"
