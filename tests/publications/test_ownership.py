"""crowdcred deletes or overwrites only the files that it wrote."""

import datetime as dt
import shutil

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.sinks import filesystem
from pipeline.workflows.publish import prune_dates, update_index

CONTENT = "the user's own file"


def write_own_file(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(CONTENT)
    return path


@pytest.mark.parametrize(
    ("name", "date"),
    [
        ("2024-01-10/notes.txt", "2024-01-10"),
        ("2024-01-10/tables/mine.parquet", "2024-01-10"),
        ("2024-01-10/panels/mine.csv", "2024-01-10"),
        ("2024-01-15/reviews.csv", "2024-01-15"),
        ("2024-01-15/summary.json", "2024-01-15"),
        ("2024-01-15", "2024-01-15"),
        ("index.html", "2024-01-15"),
        ("latest/notes.txt", "2024-01-15"),
    ],
)
def test_run_refuses_to_destroy_a_foreign_file(released_workspace, cli, name, date):
    (released_workspace / "reports/latest").unlink()
    path = write_own_file(released_workspace / "reports" / name)
    error = cli("run", "--as-of", date, "--workspace", released_workspace).error
    assert (error.code, error.path, path.read_text()) == ("foreign_file", path, CONTENT)


def test_retention_keeps_a_date_that_holds_a_foreign_file(released_workspace):
    with (released_workspace / "crowdcred.toml").open("a") as settings:
        settings.write("[report]\nkeep_dates = 1\n")
    path = write_own_file(released_workspace / "reports/2024-01-08/notes.txt")
    prune_dates(Workspace.open(released_workspace))
    assert path.read_text() == CONTENT
    path.unlink()
    prune_dates(Workspace.open(released_workspace))
    assert not path.parent.exists()


def test_only_own_evaluation_and_staging_files_are_removed(released_workspace):
    workspace = Workspace.open(released_workspace)
    paths = [
        write_own_file(workspace.reports / name) for name in ("evaluation/index.html", ".staging/mine/a")
    ]
    with pytest.raises(RunError) as raised:
        filesystem.validate_evaluation_ownership(workspace)
    filesystem.remove_evaluation(workspace)
    filesystem.remove_staging(workspace)
    assert raised.value.path == paths[0] and [path.read_text() for path in paths] == [CONTENT] * 2
    assert not (workspace.reports / "evaluation/evaluation.json").exists()


def test_latest_becomes_a_link_again_after_a_copy(released_workspace, tmp_path):
    copy = shutil.copytree(released_workspace, tmp_path / "copy")
    update_index(Workspace.open(copy))
    assert (copy / "reports/latest").readlink().name == "2024-01-10"


def test_score_replaces_its_own_output_only(example, cli):
    arguments = ["score", "--as-of", dt.date(2024, 1, 15), "--out", example / "out", "--workspace", example]
    assert [cli(*arguments).status for _ in range(2)] == [0, 0]
    path = example / "out/groups.parquet"
    pd.read_parquet(path).head(1).to_parquet(path)
    error = cli(*arguments).error
    assert (error.code, error.path, len(pd.read_parquet(path))) == ("foreign_file", path, 1)


def test_score_replaces_output_that_duckdb_wrote_for_0_1_0(example, cli):
    arguments = ["score", "--out", example / "out", "--workspace", example]
    cli(*arguments)
    path = example / "out/reviewers.parquet"
    duckdb.from_arrow(pq.read_table(path).slice(0, 1)).write_parquet(str(path))
    assert cli(*arguments).status == 0 and len(pd.read_parquet(path)) > 1
