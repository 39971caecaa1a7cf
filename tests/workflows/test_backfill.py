import datetime as dt
import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from pipeline.common.errors import UsageError
from pipeline.config.workspace import Workspace
from pipeline.workflows.backfill import build_date_range, plan_backfill
from tests.support.workspaces import (
    assert_same_tables,
    generate_random_data,
    make_workspace,
    read_published_tables,
    write_items,
    write_reviews,
)


@pytest.mark.parametrize(
    ("first", "last", "every", "expected"),
    [
        ("2024-01-30", "2024-01-30", "day", ["01-30"]),
        ("2024-01-01", "2024-01-10", "week", ["01-01", "01-08", "01-10"]),
        ("2024-01-31", "2024-03-31", "month", ["01-31", "02-29", "03-31"]),
    ],
)
def test_a_range_has_both_ends(first, last, every, expected):
    dates = build_date_range(dt.date.fromisoformat(first), dt.date.fromisoformat(last), every)
    assert [date.isoformat()[5:] for date in dates] == expected


@pytest.mark.parametrize(("first", "last"), [(2025, 2024), (1024, 2024)])
def test_reversed_or_oversized_range_is_rejected(first, last):
    with pytest.raises(UsageError):
        build_date_range(dt.date(first, 1, 1), dt.date(last, 1, 1), "day")


def test_tables_are_independent_of_load_order_and_time(tmp_path, cli):
    rows, items, reference = generate_random_data(5, reviews=900)
    date = "2024-01-06"
    night = make_workspace(tmp_path / "night", [row for row in rows if row[3][:10] <= date], items, reference)
    cli("run", "--as-of", date, "--workspace", night)
    expected = read_published_tables(night, date)
    cli("run", "--as-of", date, "--workspace", night)
    assert_same_tables(read_published_tables(night, date), expected)

    new_review = ("a-newcomer", "a-new-item", 5, "2024-01-09")
    later = make_workspace(
        tmp_path / "later", [new_review], items | {"a-new-item": ["a", "Z"]}, [*reference, ("a-new-item", 9)]
    )
    for part in reversed(range(7)):
        write_reviews(later, f"part{part}.csv", rows[part::7])
        cli("load", "--workspace", later)
    assert cli("backfill", "--from", "2024-01-05", "--to", date, "--workspace", later).status == 0
    assert_same_tables(read_published_tables(later, date), expected)
    findings = [
        json.loads((w / "reports" / date / "summary.json").read_text())["findings"] for w in (night, later)
    ]
    assert findings[0] == findings[1]


def test_staleness_resuming_and_latest(tmp_path, cli):
    rows, items, reference = generate_random_data(6, reviews=60)
    make_workspace(tmp_path, [*rows, ("u1", "young", 4, "2024-01-02")], items | {"young": "A"}, reference)

    def run_backfill(*options):
        result = cli("backfill", *options, "--workspace", tmp_path)
        assert result.status == 0
        return [line.split("/")[-2][-2:] for line in result.out.splitlines()]

    def get_stale_dates():
        cli("load", "--workspace", tmp_path)
        return json.loads(cli("status", "--json", "--workspace", tmp_path).out)["stale"]

    cli("run", "--as-of", "2024-01-03", "--workspace", tmp_path)
    assert run_backfill("--from", "2023-12-31", "--to", "2024-01-03") == ["01", "02"]
    assert get_stale_dates() == {}
    assert (tmp_path / "reports" / "latest").resolve().name == "2024-01-03"

    write_reviews(tmp_path, "future.csv", [("u1", "i1", 1, "2024-01-04")])
    write_items(tmp_path, items | {"young": "A", "unreviewed": "B"})
    assert get_stale_dates() == {}

    write_reviews(tmp_path, "late.csv", [("late", "i1", 1, "2024-01-03T23:59:59")])
    assert "Not loaded yet: incoming/late.csv" in cli("status", "--workspace", tmp_path).out
    write_items(tmp_path, items | {"young": "B"})
    assert get_stale_dates() == {
        "2024-01-02": ["changed catalogue"],
        "2024-01-03": ["changed catalogue", "late reviews"],
    }
    assert run_backfill("--stale") == ["02", "03"]
    assert "late" in set(read_published_tables(tmp_path)["reviewers"].user_id)

    with (tmp_path / "crowdcred.toml").open("a") as settings:
        settings.write("[engine]\nthreads = 1\n")
    assert get_stale_dates() == {}
    with (tmp_path / "crowdcred.toml").open("a") as settings:
        settings.write("[scores]\nalpha = 2\n")
    assert list(get_stale_dates().values()) == [["changed settings"]] * 3


def test_old_dates_are_pruned_by_a_setting(example, cli):
    with (example / "crowdcred.toml").open("a") as settings:
        settings.write("[report]\nkeep_dates = 1\n")
    cli("run", "--as-of", "2024-01-03", "--workspace", example)
    result = cli("backfill", "--from", "2024-01-04", "--to", "2024-01-06", "--workspace", example)
    assert len(result.out.splitlines()) == 1
    assert [directory.name for directory in example.glob("reports/2*")] == ["2024-01-06"]
    assert "2024-01-03" not in (example / "reports" / "index.html").read_text()
    assert Path(cli("run", "--as-of", "2024-01-05", "--workspace", example).out.strip()).exists()


@pytest.mark.kill
def test_a_killed_backfill_leaves_no_process_and_resumes(tmp_path, cli):
    make_workspace(tmp_path, *generate_random_data(13, reviews=200), extra="[engine]\nthreads = 2\n")
    dates = ["backfill", "--from", "2024-01-01", "--to", "2024-01-06", "--workspace", tmp_path]
    with subprocess.Popen([sys.executable, "-m", "pipeline", *dates], stdout=subprocess.PIPE) as backfill:
        assert b"2024-01-01" in backfill.stdout.readline()
        workers = psutil.Process(backfill.pid).children()
        backfill.kill()
        assert len(workers) >= 2
        backfill.stdout.read()  # ends only when every process that inherited the pipe is gone

    resumed = cli(*dates).out
    assert "2024-01-01" not in resumed and "2024-01-06" in resumed
    assert "What changed since 2024-01-05" in (tmp_path / "reports" / "latest" / "index.html").read_text()
    worker_tables = read_published_tables(tmp_path, "2024-01-01")
    cli("run", "--as-of", "2024-01-01", "--workspace", tmp_path)
    assert_same_tables(read_published_tables(tmp_path, "2024-01-01"), worker_tables)


def test_stale_backfill_takes_the_newest_dates_up_to_the_limit(released_workspace):
    assert plan_backfill(Workspace.open(released_workspace), None, max_dates=1) == [dt.date(2024, 1, 10)]
