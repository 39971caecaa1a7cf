"""Unattended runs, and the comparison of a date with its predecessor."""

import datetime as dt
import json
import shutil

import pytest

from pipeline.common.errors import RunError
from pipeline.config.schedule import list_scheduled_dates
from pipeline.config.workspace import Workspace
from pipeline.views.status import find_health_problems
from pipeline.workflows.graph import STAGES
from pipeline.workflows.nightly import publish_overdue_dates, run_night
from pipeline.workflows.resumable import run_single_stage
from tests.support.workspaces import make_workspace, read_published_tables, write_reviews

REVIEWS = [(f"u{index % 7}", f"i{index}", 1 + index % 5, f"2024-01-0{1 + index % 6}") for index in range(18)]
LATE_REVIEWS = [(f"late{index}", "i1", 5, "2024-01-01") for index in range(3)]


@pytest.fixture(scope="module")
def first_night(tmp_path_factory):
    root = make_workspace(tmp_path_factory.mktemp("nightly"), REVIEWS)
    run_night(Workspace.open(root), dt.date(2024, 1, 2))
    return root


@pytest.fixture
def root(first_night, tmp_path):
    return shutil.copytree(first_night, tmp_path / "workspace", symlinks=True)


@pytest.fixture
def run_command(root, cli):
    return lambda *arguments: cli(*arguments, "--workspace", root)


@pytest.fixture
def get_status(run_command):
    return lambda: json.loads(run_command("status", "--json").out)


def read_changes(root, date):
    return json.loads((root / "reports" / date / "summary.json").read_text())["changes"]


def set_budget(root, minutes):
    path = root / "crowdcred.toml"
    path.write_text(path.read_text().partition("[nightly]")[0] + f"[nightly]\ncatch_up_minutes = {minutes}\n")


def test_catching_up_takes_the_newest_dates_within_the_budget(root, run_command, get_status):
    write_reviews(root, "late.csv", LATE_REVIEWS)
    set_budget(root, 0)
    assert run_command("nightly", "--as-of", "2024-01-04").status == 0
    status, changes = get_status(), read_changes(root, "2024-01-04")
    assert (status["stale"], status["missing"]) == ({"2024-01-02": ["late reviews"]}, ["2024-01-03"])
    assert (changes["fresh_reviews"], changes["late_reviews"], changes["growth"]["reviews"]) == (9, 3, 9)
    index = (root / "reports/index.html").read_text()
    assert "late reviews" in index and "2024-01-03" in index

    set_budget(root, 0.001)  # enough to start one date
    publish_overdue_dates(Workspace.open(root))
    assert (list(get_status()["stale"]), get_status()["missing"]) == (["2024-01-02"], [])

    set_budget(root, 30)
    publish_overdue_dates(Workspace.open(root))
    assert get_status()["stale"] == {}
    for date, previous_date in (("2024-01-03", "2024-01-02"), ("2024-01-04", "2024-01-03")):
        changes = read_changes(root, date)
        assert (changes["since"], changes["fresh_reviews"], changes["growth"]["reviews"]) == (
            previous_date,
            3,
            3,
        )


def test_comparison_follows_a_backfilled_or_unpublished_predecessor(root, run_command, get_status):
    run_command("backfill", "--from", "2024-01-01", "--to", "2024-01-01")
    assert read_changes(root, "2024-01-02")["since"] == "2024-01-01"
    assert run_command("unpublish", "2024-01-01", "2024-01-09").error.code == "not_published"
    assert run_command("unpublish", "2024-01-01").status == 0
    assert read_changes(root, "2024-01-02") is None
    assert (get_status()["published"], get_status()["stale"]) == (["2024-01-02"], {})


def test_invalid_file_is_skipped_and_the_night_fails(root, run_command, get_status):
    write_reviews(root, "valid.csv", LATE_REVIEWS)
    invalid_file = root / "incoming/invalid.csv"
    invalid_file.write_text("unknown,columns\n1,2\n")
    error = run_command("nightly", "--as-of", "2024-01-02").error
    assert (error.exit_status, error.code, error.path) == (1, "skipped_files", "incoming/invalid.csv")
    assert invalid_file.read_text() == "unknown,columns\n1,2\n"
    assert "late0" in set(read_published_tables(root)["reviewers"].user_id)
    for page in ("index.html", "latest/index.html"):
        assert "incoming/invalid.csv" in (root / "reports" / page).read_text()
    result = run_command("status", "--check", "--json")
    assert result.status == 1 and "failed" in {
        problem["code"] for problem in json.loads(result.out)["problems"]
    }

    invalid_file.unlink()
    run_command("load")
    assert get_status()["stale"] == {"2024-01-02": ["skipped files resolved"]}


def test_date_without_reviews_is_unpublished(root, run_command, get_status):
    write_reviews(root, "later.csv", [("u1", "i1", 3, "2024-02-01"), ("u1", "i2", 3, "2099-02-01")])
    run_command("load")
    assert get_status()["future_reviews"] == 1
    run_command("unload", "incoming/reviews.csv")
    assert "taken back" in (root / "reports/index.html").read_text()
    assert [run_command("backfill", "--stale").status for _ in range(2)] == [0, 0]
    assert run_command("nightly", "--as-of", "2024-01-04").status == 0
    assert (
        get_status()["published"] == get_status()["missing"] == []
        and not (root / "reports/latest").is_symlink()
    )


@pytest.mark.parametrize(
    ("time", "expected_codes"), [("2024-01-04 05:59Z", []), ("2024-01-04 06:01Z", ["late"])]
)
def test_night_is_late_after_the_grace_period(first_night, time, expected_codes):
    problems = find_health_problems(Workspace.open(first_night), dt.datetime.fromisoformat(time))
    assert [problem.code for problem in problems] == expected_codes


@pytest.mark.parametrize(
    ("schedule", "expected_days"), [("0 6 * * 1", [14, 7]), ("@hourly", list(range(15, 1, -1)))]
)
def test_missed_nights_follow_the_schedule(tmp_path, schedule, expected_days):
    workspace = Workspace.open(make_workspace(tmp_path, REVIEWS, extra=f'[airflow]\nschedule = "{schedule}"'))
    dates = list_scheduled_dates(workspace, dt.date(2024, 1, 1), dt.date(2024, 1, 16))
    assert [date.day for date in dates] == expected_days


def test_failed_publish_is_retried_without_recomputing(root, caplog):
    workspace, date = Workspace.open(root), dt.date(2024, 1, 3)
    stage = next(stage for stage in STAGES if stage.name == "publish")
    (root / "reports/2024-01-03").write_text("an obstacle")
    with pytest.raises(RunError):
        run_single_stage(workspace, date, stage, "run")
    (root / "reports/2024-01-03").unlink()
    caplog.clear()
    with caplog.at_level("INFO"):
        run_single_stage(workspace, date, stage, "run")
    assert stage.description in caplog.text and STAGES[1].description not in caplog.text
    assert (root / "reports/latest").readlink().name == "2024-01-03" and not list(workspace.staging.iterdir())
