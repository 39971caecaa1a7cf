"""The DAGs as Airflow parses them."""

import datetime as dt
import json
import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

from pipeline.workflows.backfill import STEPS
from pipeline.workflows.graph import UPSTREAM

pytestmark = pytest.mark.airflow

NIGHTLY, BACKFILL = "crowdcred_nightly", "crowdcred_backfill"
INTERVAL_HOURS = {"midnight": 24, "half past two": 24, "last minute": 24, "hourly": 1, "weekly": 168}
SETTINGS = {
    "midnight": "",
    "half past two": 'schedule = "30 2 * * *"\nretries = 4\nretry_minutes = 1\ntimeout_minutes = 10',
    "last minute": 'schedule = "59 23 * * *"',
    "hourly": 'schedule = "@hourly"',
    "weekly": 'schedule = "0 6 * * 1"',
    "unknown key": "retrys = 1",
    "invalid toml": "[",
    "invalid cron": 'schedule = "nightly"',
}


@pytest.fixture(scope="module")
def parsed(tmp_path_factory):
    root = tmp_path_factory.mktemp("dags")
    for name, settings in SETTINGS.items():
        (root / name).mkdir()
        text = f'[reviews]\npath = "reviews.csv"\nscale = [1, 5]\n[airflow]\n{settings}\n'
        (root / name / "crowdcred.toml").write_text(text)
    workspaces = [*(root / name for name in SETTINGS), root / "missing", ""]
    script = Path(__file__).parents[1] / "support/describe_dags.py"
    command = [sys.executable, "-P", script, root / "output.json", *workspaces]
    subprocess.run(command, env=os.environ | {"AIRFLOW_HOME": str(root / "home")}, check=True)
    return json.loads((root / "output.json").read_text())


def test_nightly_dag_has_a_task_per_stage_and_ends_in_one_task(parsed):
    upstream = parsed["midnight"]["dags"][NIGHTLY]["upstream"]
    assert {name: upstream[name] for name in UPSTREAM} == UPSTREAM
    assert set(upstream).difference(*upstream.values()) == {"finish"}  # it determines the run's state


def test_backfill_form_describes_every_field(parsed):
    form = parsed["midnight"]["dags"][BACKFILL]["form"]
    assert list(form) == ["from", "to", "every", "stale", "force"]
    assert form["every"]["schema"]["enum"] == list(STEPS)
    assert all(field["description"] for field in form.values())


def test_every_task_takes_the_settings(parsed):
    limits = {tuple(task) for dag in parsed["half past two"]["dags"].values() for task in dag["limits"]}
    assert limits == {("crowdcred", 4, 60, 600)}


@pytest.mark.parametrize("schedule", INTERVAL_HOURS)
def test_every_tick_publishes_the_day_just_ended(parsed, schedule):
    runs = parsed[schedule]["scheduled"]
    ticks = [dt.datetime.fromisoformat(run["run_after"]) for run in runs]
    assert ticks[0] <= dt.datetime.now(dt.UTC)  # the first start runs the last tick
    assert {later - tick for tick, later in pairwise(ticks)} == {dt.timedelta(hours=INTERVAL_HOURS[schedule])}
    assert len({run["run_id"] for run in runs}) == len(runs)
    for tick, run in zip(ticks, runs, strict=True):
        assert run["date"] == run["logical_date"][:10] == str(tick.date() - dt.timedelta(days=1))
        assert run["run_id"].startswith(f"scheduled__{run['date']}")
        assert dt.datetime.fromisoformat(run["logical_date"]).time() != dt.time()  # reserved for backfills


@pytest.mark.parametrize("schedule", INTERVAL_HOURS)
def test_backfill_create_gives_each_date_once_under_any_schedule(parsed, schedule):
    days = ["02-25", "02-26", "02-27", "02-28", "02-29", "03-01", "03-02"]
    runs = parsed[schedule]["backfill"]
    assert (
        [run["date"] for run in runs]
        == [run["run_after"][:10] for run in runs]
        == [f"2024-{d}" for d in days]
    )


def test_manual_run_publishes_the_form_date_or_an_ended_day(parsed):
    assert parsed["manual_dates"] == ["2024-03-09", "2024-03-09", "2024-01-15", "2024-01-16", "2024-03-10"]


@pytest.mark.parametrize(
    ("workspace", "expected_term"),
    [
        ("unknown key", "airflow.retrys"),
        ("invalid toml", "TOML"),
        ("invalid cron", "airflow.schedule"),
        ("missing", "crowdcred.toml"),
        ("", "CROWDCRED_WORKSPACE"),
    ],
)
def test_dags_remain_and_show_the_error_when_settings_are_invalid(parsed, workspace, expected_term):
    dags = parsed[workspace]["dags"]
    assert set(dags) == {NIGHTLY, BACKFILL}
    assert all(
        expected_term in dag["description"] and "broken settings" in dag["tags"] for dag in dags.values()
    )


def test_only_transient_errors_are_retried(parsed):
    assert parsed["retryable"] == ["full disk", "locked warehouse"]


def test_parsing_imports_no_numeric_library(parsed):
    assert not {"duckdb", "pandas", "pyarrow", "scipy", "matplotlib"} & set(parsed["modules"])
