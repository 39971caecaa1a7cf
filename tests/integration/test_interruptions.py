"""Real processes that are killed, run out of disk, or run concurrently. CROWDCRED_KILLS=50 kills more."""

import json
import os
import random
import resource
import shutil
import subprocess
import sys
import time

import duckdb
import pytest

from pipeline.sinks import filesystem
from pipeline.workflows.graph import STAGES
from tests.support.workspaces import (
    assert_same_tables,
    generate_random_data,
    make_workspace,
    read_published_tables,
    write_reviews,
)

pytestmark = pytest.mark.kill

DATE = "2024-01-10"
KILL_COUNT = int(os.environ.get("CROWDCRED_KILLS", 6))


def start_run(directory, **options):
    command = [sys.executable, "-m", "pipeline", "run", "--as-of", DATE, "--workspace", directory]
    environment = os.environ | {"CROWDCRED_TIMINGS": "1"}
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, env=environment, **options
    )


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A published workspace with a pending file, its tables before and after, and each stage's seconds."""
    rows, items, reference = generate_random_data(7, reviews=4000, users=500, items=100)
    before = make_workspace(tmp_path_factory.mktemp("night") / "before", rows[:2500], items, reference)
    start_run(before).communicate()
    write_reviews(before, "tonight.csv", rows[2000:])
    after = shutil.copytree(before, before.with_name("after"), symlinks=True)
    lines = start_run(after).communicate()[1].splitlines()
    seconds = {line.split()[-1]: float(line.split()[1]) for line in lines if line.startswith("  took")}
    return (
        before,
        read_published_tables(before),
        read_published_tables(after),
        seconds,
    )


@pytest.fixture
def directory(night, tmp_path):
    return shutil.copytree(night[0], tmp_path / "workspace", symlinks=True)


def assert_intact_and_recoverable(directory, night, cli):
    _, old, new, _ = night
    for report in (directory / "reports" / DATE, directory / "reports" / "latest"):
        reviews = json.loads((report / "summary.json").read_text())["counts"]["reviews"]
        assert_same_tables(
            read_published_tables(directory, report.name),
            old if reviews == old["groups"].n_reviewers.sum() else new,
        )
        assert f"{reviews:,} reviews" in (report / "index.html").read_text()
        assert len(list(report.glob("figures/*"))) == len(list(night[0].glob("reports/latest/figures/*")))
    assert (directory / "reports" / "index.html").read_text().endswith("</html>")
    assert cli("status", "--workspace", directory).status == 0
    assert cli("run", "--as-of", DATE, "--workspace", directory).status == 0
    assert_same_tables(read_published_tables(directory), new)
    assert not list(directory.glob("reports/.staging/*"))


@pytest.mark.parametrize("seed", range(KILL_COUNT))
def test_sigkill_leaves_complete_reports_and_the_next_run_succeeds(directory, night, cli, seed):
    rng = random.Random(seed)
    stage = ("load", rng.choice(STAGES[1:-1]).name, "publish")[seed % 3]
    with start_run(directory) as process:
        next(line for line in process.stderr if line.startswith(f"{DATE} {stage} "))
        time.sleep(rng.random() * night[3][stage])
        process.kill()
    assert_intact_and_recoverable(directory, night, cli)


@pytest.mark.parametrize("max_bytes", [2_000, 150_000])
def test_file_size_limit_fails_without_data_loss(directory, night, cli, max_bytes):
    process = start_run(
        directory, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
    )
    errors = process.communicate()[1]
    assert (process.returncode, "nothing is lost" in errors, "Traceback" in errors) == (1, True, False), (
        errors
    )
    assert_intact_and_recoverable(directory, night, cli)


def test_concurrent_runs_succeed_during_a_read(directory, night):
    with duckdb.connect() as reader:
        result = reader.execute(
            "from read_parquet(?)", [str(directory / "reports/latest/tables/groups.parquet")]
        )
        runs = [start_run(directory), start_run(directory)]
        errors = [run.communicate()[1] for run in runs]
        assert result.fetchall()
    assert [run.returncode for run in runs] == [0, 0], errors
    assert sum("Waiting for another run" in text for text in errors) == 1
    assert_same_tables(read_published_tables(directory), night[2])


def test_publishing_works_where_directories_cannot_be_exchanged(directory, night, cli, monkeypatch):
    monkeypatch.setattr(filesystem, "swap_directories", lambda *_: False)
    assert_intact_and_recoverable(directory, night, cli)
