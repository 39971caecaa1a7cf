import datetime as dt
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.common.errors import AuditError
from pipeline.config.workspace import Workspace
from pipeline.scores import reviewers
from pipeline.stages.context import StageContext
from pipeline.workflows.graph import AUDIT, LOAD, SCORING, STAGES
from pipeline.workflows.run import run_stages
from tests.conftest import EXAMPLE
from tests.support.workspaces import assert_same_tables, read_published_tables

DATE = dt.date(2024, 2, 1)


@pytest.fixture(scope="module")
def valid_context(tmp_path_factory):
    directory = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("audits") / "example")
    context = StageContext(Workspace.open(directory), DATE, directory / "run")
    run_stages(context, (LOAD, *SCORING, AUDIT))
    return context


@pytest.mark.parametrize(
    ("file", "column", "value", "audit"),
    [
        ("tables/reviewers.parquet", "diversity", 1.01, "reviewers"),
        ("tables/reviewers.parquet", "rss", float("nan"), "reviewers"),
        ("tables/reviewers.parquet", "user_id", "same", "reviewers.key"),
        ("tables/expertise.parquet", "expertise", None, "expertise"),
        ("tables/expertise.parquet", "n_reviews", 9, "groups.totals"),
        ("tables/groups.parquet", "vdiv", float("inf"), "groups"),
        ("tables/groups.parquet", "item_id", "same", "groups.key"),
        ("tables/categories.parquet", "prior", 0.9, "categories.priors"),
        ("keyed/reviews/part-0.parquet", "rating", 6.0, "reviews"),
        ("keyed/loads/part-0.parquet", "n_read", 99, "loads"),
    ],
)
def test_each_audit_detects_its_violation(valid_context, tmp_path, file, column, value, audit):
    context = StageContext(
        valid_context.workspace, DATE, shutil.copytree(valid_context.directory, tmp_path / "run")
    )
    table = pq.read_table(context.directory / file)
    corrupted = pa.array([value] * len(table), table[column].type)
    pq.write_table(
        table.set_column(table.column_names.index(column), column, corrupted), context.directory / file
    )
    with pytest.raises(AuditError) as raised:
        run_stages(context, [AUDIT])
    assert raised.value.key == audit


def test_what_a_killed_task_left_is_not_published(example):
    context = StageContext(Workspace.open(example), DATE, example / "reports" / ".staging" / "run")
    run_stages(context, STAGES[:-1])
    (context.directory / "tables" / ".half.partial").touch()
    run_stages(context, STAGES[-1:])
    assert not list((example / "reports" / str(DATE)).rglob(".*"))


def test_a_failed_audit_publishes_nothing(example, cli, monkeypatch):
    cli("run", "--as-of", DATE, "--workspace", example)
    before = read_published_tables(example)
    monkeypatch.setattr(reviewers, "compute_score_entropy", lambda _, by_user: by_user.sizes + 9.0)
    result = cli("run", "--as-of", DATE, "--workspace", example)
    assert (result.status, type(result.error)) == (1, AuditError)
    assert_same_tables(read_published_tables(example), before)
