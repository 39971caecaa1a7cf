import datetime as dt
import json
import shutil
import sqlite3
import sys
from contextlib import closing

import pandas as pd
import psycopg
import pytest

from pipeline.common.errors import RunError, TransientError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.connections import retries
from pipeline.sinks import database
from pipeline.workflows.run import run_date
from pipeline.workflows.sinks import sync_sinks
from tests.support.servers import PASSWORD, execute_sql, find_free_ports
from tests.support.workspaces import generate_random_data, make_workspace

pytestmark = pytest.mark.server

OLD_DATE, NEW_DATE = "2024-01-03", "2024-01-10"
UNUSUAL_IDS = ["Case", "case", 'quo"te,\\N', "'; drop table x; --", "映画🎬"]


@pytest.fixture(scope="module")
def published_root(tmp_path_factory):
    reviews, items, _ = generate_random_data(0, reviews=200)
    reviews += [("late", item_id, 4, "2024-01-09") for item_id in UNUSUAL_IDS]
    root = make_workspace(tmp_path_factory.mktemp("sinks"), reviews, items)
    for date in (OLD_DATE, NEW_DATE):
        run_date(Workspace.open(root), dt.date.fromisoformat(date))
    return root


@pytest.fixture
def configure(published_root, tmp_path, monkeypatch):
    """Returns a function that sets the sinks of a copy of the published workspace."""
    root = shutil.copytree(published_root, tmp_path / "workspace", symlinks=True)
    settings = (root / "crowdcred.toml").read_text()
    monkeypatch.setattr(retries, "FIRST_DELAY_SECONDS", 0.01)

    def set_sinks(*urls, extra=""):
        sections = "".join(f'[[sinks]]\nurl = "{url}"\n{extra}\n' for url in urls)
        (root / "crowdcred.toml").write_text(settings + sections)
        return Workspace.open(root)

    return set_sinks


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/site.db"
    return request.getfixturevalue(f"{request.param}_url")


def read_expected_scores(workspace, date):
    table = pd.read_parquet(workspace.reports / date / "tables" / "calibrated_items.parquet")
    return dict(zip(table.item_id, table.score, strict=True))


def read_scores(url, table="crowdcred_calibrated_items"):
    rows = execute_sql(url, f"select item_id, score from {table}")
    assert len(rows) == len(dict(rows))
    return dict(rows)


def hide_date(workspace, date):
    """Returns a function that restores the date."""
    hidden = (workspace.reports / date).rename(workspace.root / "hidden")
    return lambda: hidden.rename(workspace.reports / date)


def test_a_database_follows_the_newest_date_and_keeps_its_views(configure, url):
    workspace = configure(url)
    restore = hide_date(workspace, NEW_DATE)
    sync_sinks(workspace)
    execute_sql(url, "create view site_scores as select item_id, score from crowdcred_calibrated_items")
    assert read_scores(url, "site_scores") == read_expected_scores(workspace, OLD_DATE)

    restore()
    sync_sinks(workspace)
    expected = read_expected_scores(workspace, NEW_DATE)
    assert read_scores(url, "site_scores") == expected
    assert set(UNUSUAL_IDS) <= expected.keys()

    hide_date(workspace, NEW_DATE)
    sync_sinks(workspace)
    assert read_scores(url) == expected
    sync_sinks(workspace, prune=True)
    assert read_scores(url) == read_expected_scores(workspace, OLD_DATE)


def test_a_failure_after_the_first_table_changes_nothing(configure, url, monkeypatch):
    workspace = configure(url, extra='tables = ["calibrated_items", "reviewers"]')
    restore = hide_date(workspace, NEW_DATE)
    sync_sinks(workspace)
    restore()
    insert_rows, inserted = database.insert_rows, []

    def fail_second_insert(connection, table, file):
        if inserted:
            connection.exec_driver_sql("select * from no_such_table")
        inserted.append(insert_rows(connection, table, file))
        assert read_scores(url) == read_expected_scores(workspace, OLD_DATE)  # a concurrent reader

    monkeypatch.setattr(database, "insert_rows", fail_second_insert)
    with pytest.raises(RunError) as raised:
        sync_sinks(workspace)
    assert (raised.type, raised.value.code) == (RunError, "database_error")
    assert read_scores(url) == read_expected_scores(workspace, OLD_DATE)


@pytest.mark.parametrize("table", ["crowdcred_calibrated_items", "crowdcred_sink_tables"])
def test_a_foreign_table_is_not_touched(configure, url, table):
    execute_sql(url, f"create table {table} (x integer)", f"insert into {table} values (7)")
    with pytest.raises(UsageError) as raised:
        sync_sinks(configure(url), prune=True)
    assert (raised.value.code, raised.value.value) == ("foreign_table", table)
    assert execute_sql(url, f"select * from {table}") == [(7,)]


def test_a_missing_column_is_added_and_a_dropped_table_is_recreated(configure, url):
    workspace = configure(url)
    sync_sinks(workspace)
    for statement in ("alter table {} drop column score", "drop table {}"):
        execute_sql(url, statement.format("crowdcred_calibrated_items"))
        sync_sinks(workspace)
        assert read_scores(url) == read_expected_scores(workspace, NEW_DATE)


def test_a_dropped_connection_is_retried(configure, postgres_url, monkeypatch):
    insert_rows, attempts = database.insert_rows, []

    def drop_first_connection(connection, table, file):
        if not attempts:
            attempts.append(connection.exec_driver_sql("select pg_backend_pid()").scalar())
            execute_sql(postgres_url, f"select pg_terminate_backend({attempts[0]}, 5000)")
        insert_rows(connection, table, file)

    monkeypatch.setattr(database, "insert_rows", drop_first_connection)
    sync_sinks(workspace := configure(postgres_url))
    assert read_scores(postgres_url) == read_expected_scores(workspace, NEW_DATE)


def test_a_failed_sink_does_not_block_others_and_its_pruning_is_remembered(configure, tmp_path):
    workspace = configure("sqlite:///first/site.db", "sqlite:///second.db", extra='tables = ["reviewers"]')
    (workspace.root / "first").mkdir()
    sync_sinks(workspace)
    hide_date(workspace, NEW_DATE)
    (workspace.root / "first").rename(tmp_path / "offline")
    with pytest.raises(RunError) as raised:
        sync_sinks(workspace, prune=True)
    assert raised.value.key == "sinks.1.url"

    (tmp_path / "offline").rename(workspace.root / "first")
    sync_sinks(workspace, ["1"])
    for name in ("first/site.db", "second.db"):
        with closing(sqlite3.connect(workspace.root / name)) as connection:
            assert not connection.execute(
                "select 1 from crowdcred_reviewers where user_id = 'late'"
            ).fetchall()


@pytest.mark.parametrize("server", ["postgres", "mysql"])
def test_errors_are_classified_and_hide_the_password(configure, request, server, monkeypatch, caplog):
    url = request.getfixturevalue(f"{server}_url").replace(PASSWORD, "${SITE_PASSWORD}")
    port = url.rpartition(":")[2].partition("/")[0]
    monkeypatch.setenv("SITE_PASSWORD", "wrong@pass/word")
    for address, expected in (
        (url, RunError),
        (url.replace(port, str(find_free_ports(1)[0])), TransientError),
    ):
        with pytest.raises(RunError) as raised:
            sync_sinks(configure(address))
        assert raised.type is expected
        assert "wrong" not in f"{raised.value} {caplog.text}"
    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    sync_sinks(configure(url))


def test_an_airflow_connection_supplies_the_url(configure, postgres_url, monkeypatch, tmp_path):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path / "airflow"))
    monkeypatch.setenv("AIRFLOW_CONN_SITE", postgres_url)
    sync_sinks(workspace := configure("airflow://site"))
    assert read_scores(postgres_url) == read_expected_scores(workspace, NEW_DATE)


def test_a_missing_driver_names_its_extra(configure, monkeypatch):
    monkeypatch.setitem(sys.modules, psycopg.__name__, None)
    with pytest.raises(UsageError) as raised:
        sync_sinks(configure("postgresql://127.0.0.1:1/site"))
    assert (raised.value.code, raised.value.value) == ("missing_driver", "postgres")


def test_an_object_store_gets_reports_and_then_latest(configure, s3_server, s3_url):
    workspace = configure(s3_url)
    s3_server.pipe(f"{s3_url}/{NEW_DATE}/notes.txt", b"mine")
    restore = hide_date(workspace, NEW_DATE)
    sync_sinks(workspace)
    restore()

    def read_latest():
        return json.loads(s3_server.cat(f"{s3_url}/latest.json"))["date"]

    s3_server.pipe(f"{s3_url}/{NEW_DATE}/summary.json", b"blocks the upload")
    with pytest.raises(UsageError):
        sync_sinks(workspace)
    s3_server.rm_file(f"{s3_url}/{NEW_DATE}/summary.json")
    assert read_latest() == OLD_DATE

    sync_sinks(workspace)
    assert read_latest() == NEW_DATE
    for name in ("latest/index.html", f"{NEW_DATE}/tables/reviewers.parquet"):
        assert s3_server.cat(f"{s3_url}/{name}") == (workspace.reports / name).read_bytes()
    assert s3_server.info(f"{s3_url}/latest/index.html")["ContentType"] == "text/html"
    assert not [path for path in s3_server.find(s3_url) if "keyed" in path]

    hide_date(workspace, NEW_DATE)
    sync_sinks(workspace)
    assert read_latest() == NEW_DATE
    sync_sinks(workspace, prune=True)
    assert read_latest() == OLD_DATE
    assert [path.rpartition("/")[2] for path in s3_server.find(f"{s3_url}/{NEW_DATE}")] == ["notes.txt"]


def test_a_foreign_object_is_not_overwritten(configure, s3_server, s3_url):
    s3_server.pipe(f"{s3_url}/{OLD_DATE}/index.html", b"mine")
    with pytest.raises(UsageError) as raised:
        sync_sinks(configure(s3_url))
    assert raised.value.code == "foreign_object"
    assert s3_server.cat(f"{s3_url}/{OLD_DATE}/index.html") == b"mine"
