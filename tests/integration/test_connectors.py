import datetime as dt
import json
import random
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from pipeline.common.errors import RunError, TransientError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.connections import retries
from pipeline.sources.connectors import database, object_store
from pipeline.warehouse.load import load_sources
from pipeline.workflows.run import run_date, score_date
from tests.support.servers import PASSWORD, execute_sql
from tests.support.workspaces import assert_same_tables, read_tables

pytestmark = pytest.mark.server

DATE = dt.date(2024, 3, 1)
CREATE_REVIEWS = """
    create table reviews (
        user_id varchar(40), item_id varchar(40), rating numeric(2, 1), created_at timestamp null,
        body text, status varchar(20), deleted_at timestamp null, version bigint, secret varchar(40)
    )
"""


@pytest.fixture(autouse=True)
def shorten_retry_delay(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_DELAY_SECONDS", 0.01)


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/site.db"
    return request.getfixturevalue(f"{request.param}_url")


class Site:
    """A review site's table. `version` increases with every change."""

    def __init__(self, url, row_count=60):
        self.url, self.version = url, 0
        execute_sql(url, CREATE_REVIEWS)
        self.insert_reviews(
            [(f"u{index % 23}", f"i{index % 7}", 1 + index % 5) for index in range(row_count)]
        )

    def insert_reviews(self, reviews, version=None):
        self.version += 1
        rows = ", ".join(
            f"('{user}', '{item}', {rating}, '2024-01-05 10:00:00', 'text', 'published', null, "
            f"{version or self.version}, 'hidden')"
            for user, item, rating in reviews
        )
        execute_sql(self.url, f"insert into reviews values {rows}")

    def update_reviews(self, assignment, condition):
        self.version += 1
        execute_sql(self.url, f"update reviews set {assignment}, version = {self.version} where {condition}")

    def get_means(self):
        condition = "deleted_at is null and status = 'published'"
        sql = f"select item_id, count(*), sum(rating) from reviews where {condition} group by item_id"
        return {
            item: (count, round(float(total) / count, 9)) for item, count, total in execute_sql(self.url, sql)
        }


def configure(directory, url, extra="", relation='table = "reviews"'):
    directory.mkdir(exist_ok=True)
    (directory / "crowdcred.toml").write_text(
        f'[reviews]\nurl = "{url}"\n{relation}\nscale = [1, 5]\nfilter = {{ status = "published" }}\n{extra}'
    )
    return Workspace.open(directory)


def compute_means(workspace):
    score_date(workspace, DATE, workspace.root / "out")
    groups = pd.read_parquet(workspace.root / "out" / "groups.parquet")
    return {row.item_id: (row.n_reviewers, round(row.mean_rating, 9)) for row in groups.itertuples()}


def count_rows_read(workspace):
    return sum(load.read for load in load_sources(workspace, as_of=DATE))


def test_a_query_is_mirrored_with_its_deletions(url, tmp_path):
    site = Site(url)
    workspace = configure(
        tmp_path / "w", url, relation="query = \"select * from reviews where user_id like 'u%';\""
    )
    assert compute_means(workspace) == site.get_means()
    assert count_rows_read(workspace) == 0
    execute_sql(
        url,
        "delete from reviews where user_id = 'u1'",
        "update reviews set rating = 2.5 where user_id = 'u2'",
    )
    assert compute_means(workspace) == site.get_means()


def test_a_cursor_misses_no_tie_late_commit_or_hard_deletion(url, tmp_path):
    site = Site(url)
    site.insert_reviews([("first", "i0", 5)])
    workspace = configure(tmp_path / "w", url, 'cursor = "version"')
    assert count_rows_read(workspace) == 61

    site.insert_reviews([("tie", "i0", 1)], version=site.version)
    site.update_reviews("rating = 4.5", "user_id = 'u3'")
    site.update_reviews("status = 'hidden'", "user_id = 'u4' and item_id = 'i4'")
    site.update_reviews("deleted_at = '2024-02-01 00:00:00'", "user_id = 'u5' and item_id = 'i5'")
    assert count_rows_read(workspace) == 7
    assert compute_means(workspace) == site.get_means()

    site.insert_reviews([("late", "i1", 1)], version=1)
    execute_sql(url, "delete from reviews where user_id = 'u6' and item_id = 'i6'")  # the count is unchanged
    assert compute_means(workspace) == site.get_means()

    for path in workspace.state.glob("cursors/*/*"):
        path.write_bytes(b"damaged")
    site.insert_reviews([("last", "i2", 1)])
    assert compute_means(workspace) == site.get_means()


def test_a_cursor_does_not_skip_the_rows_of_a_reverted_load(cli, tmp_path):
    site = Site(f"sqlite:///{tmp_path}/site.db")
    workspace = configure(tmp_path, "sqlite:///site.db", 'cursor = "version"')
    for user in ("a", "b", "c"):
        site.insert_reviews([(user, "i0", 5)])
        site.insert_reviews([(user, "i1", 5)])
        load_sources(workspace)
    assert cli("unload", 2, "--workspace", tmp_path).status == 0
    assert compute_means(workspace) == site.get_means()


def test_postgres_types_and_lookups_are_read(postgres_url, tmp_path):
    execute_sql(
        postgres_url,
        "create type state as enum ('published', 'hidden')",
        "create schema shop",
        "create table shop.reviews as select md5(n::text)::uuid as user_id, n / 3 as item_id, "
        "4.5::numeric as rating, "
        "'2024-01-05 23:30:00-05'::timestamptz as created_at, "
        "'published'::state as status, n = 1 as is_deleted, "
        "now() as updated_at, '{}'::jsonb as extra from generate_series(0, 5) as n",
        "create table items as select 0 as item_id, array['SF', 'Horror'] as categories",
        "create table people as select md5('0')::uuid as user_id, 'Oslo' as city, 1 as version",
    )
    lookups = f'[items]\nurl = "{postgres_url}"\ntable = "items"\n'
    lookups += (
        f'[users]\nurl = "{postgres_url}"\ntable = "people"\ncursor = "version"\nignore = ["version"]\n'
    )
    workspace = configure(
        tmp_path, postgres_url, f'cursor = "updated_at"\n{lookups}', 'table = "shop.reviews"'
    )
    run_date(workspace, dt.date(2024, 1, 6))
    tables = read_tables(workspace.reports / "latest" / "tables")
    assert tables["groups"].n_reviewers.tolist() == [2, 3]
    assert "cfcd2084-95d5-65ef-66e7-dff9f98764da" in set(tables["reviewers"].user_id)
    assert set(tables["expertise"].category) == {"SF", "Horror"}
    assert not tables["panel_groups"].property.str.contains("version|hash").any()
    for path in (path for path in tmp_path.rglob("*") if path.is_file() and path.suffix != ".toml"):
        assert PASSWORD.encode() not in path.read_bytes(), path


def test_the_transaction_is_read_only(postgres_url, tmp_path):
    Site(postgres_url)
    execute_sql(postgres_url, "create sequence counter")
    relation = "query = \"select *, nextval('counter') as review_id from reviews\""
    with pytest.raises(RunError) as raised:
        load_sources(configure(tmp_path, postgres_url, relation=relation))
    assert (raised.type, raised.value.code) == (RunError, "database_error")
    assert execute_sql(postgres_url, "select nextval('counter')") == [(1,)]


def test_a_connection_lost_in_the_middle_of_a_stream_is_transient(postgres_url, tmp_path):
    query = (
        "select n as user_id, 1 as item_id, 5 as rating, 'published' as status, case when n = 5000 "
        "then pg_terminate_backend(pg_backend_pid()) end as is_deleted from generate_series(1, 9999) as n"
    )
    with pytest.raises(TransientError):
        load_sources(configure(tmp_path, postgres_url, relation=f'query = "{query}"'))


@pytest.mark.parametrize(
    ("relation", "error_type", "code"),
    [
        ('table = "absent"', RunError, "database_error"),
        ('table = "reviews"\ncursor = "absent"', UsageError, "missing_column"),
        ('query = "select user_id from reviews"', UsageError, "missing_column"),
    ],
)
def test_a_wrong_name_is_a_permanent_error(url, tmp_path, relation, error_type, code):
    Site(url, row_count=1)
    with pytest.raises(error_type) as raised:
        load_sources(configure(tmp_path / "w", url, relation=relation))
    assert (raised.type, raised.value.code) == (error_type, code)
    assert PASSWORD not in str(raised.value)


def test_a_wrong_password_is_not_retried_or_shown(postgres_url, tmp_path):
    with pytest.raises(RunError) as raised:
        load_sources(configure(tmp_path, postgres_url.replace(PASSWORD, "guessed")))
    assert (raised.type, "guessed" in str(raised.value)) == (RunError, False)


def test_a_month_with_kills_and_dropped_connections_ends_like_a_fresh_run(
    postgres_url, tmp_path, monkeypatch
):
    site, rng = Site(postgres_url, row_count=150), random.Random(0)
    sink = f'[[sinks]]\nurl = "{postgres_url}"\nprefix = "{{}}"\n'
    workspace = configure(
        tmp_path / "nightly", postgres_url, 'cursor = "version"\n' + sink.format("nightly_")
    )
    write_rows, pending_drops = database.write_rows, []

    def drop_connection(reader, *arguments):
        if pending_drops and pending_drops.pop():
            pid = database.fetch_text(reader, "select pg_backend_pid()::text")
            execute_sql(postgres_url, f"select pg_terminate_backend({pid}, 5000)")
        write_rows(reader, *arguments)

    monkeypatch.setattr(database, "write_rows", drop_connection)
    for day in range(1, 31):
        date = dt.date(2024, 3, day)
        site.insert_reviews(
            [(f"new{day}-{index}", f"i{rng.randrange(7)}", rng.randint(1, 5)) for index in range(3)]
        )
        site.update_reviews(f"rating = {rng.randint(1, 5)}", f"user_id = 'u{rng.randrange(23)}'")
        pair = f"user_id = 'u{rng.randrange(23)}' and item_id = 'i{rng.randrange(7)}'"
        if day % 3 == 0:
            execute_sql(postgres_url, f"delete from reviews where {pair}")
        else:
            site.update_reviews(
                rng.choice([f"deleted_at = '{date}'", "deleted_at = null", "status = 'hidden'"]), pair
            )
        pending_drops[:] = [day % 4 == 0]
        if day % 10 == 7:
            command = [sys.executable, "-m", "pipeline", "run", "--as-of", str(date)]
            with subprocess.Popen(command, cwd=workspace.root, stderr=subprocess.PIPE) as process:
                process.stderr.readline()  # the load has started
                time.sleep(0.05 * day)
                process.send_signal(signal.SIGKILL)
        elif day % 15 == 0:
            run_date(workspace, date)
        else:
            load_sources(workspace, as_of=date)

    run_date(configure(tmp_path / "fresh", postgres_url, sink.format("fresh_")), date)

    def read_sink(prefix):
        names = ("calibrated_items", "reviewer_risk", "incidents")
        return {
            name: pd.DataFrame(execute_sql(postgres_url, f"select * from {prefix}{name} order by 1, 2"))
            for name in names
        }

    assert len(read_sink("nightly_")["calibrated_items"]) == 7
    assert_same_tables(read_sink("nightly_"), read_sink("fresh_"))


def test_init_proposes_the_tables_and_saves_no_password(cli, url, tmp_path, monkeypatch):
    site = Site(url)
    execute_sql(
        url,
        "create table products (item_id varchar(40), categories text, title text)",
        "insert into products values ('i0', 'SF|Horror', 'Zero'), ('i1', 'SF', 'One')",
        "create table migrations (name text)",
    )
    result = cli("init", url, "--workspace", tmp_path / "w")
    assert result.status == 0, result.err
    assert "migrations" in result.out
    assert PASSWORD not in result.out + (tmp_path / "w" / "crowdcred.toml").read_text()
    monkeypatch.setenv("CROWDCRED_DATABASE_PASSWORD", PASSWORD)
    workspace = Workspace.open(tmp_path / "w")
    assert {kind: source.table for kind, source in workspace.settings.sources.items()} == {
        "reviews": "reviews",
        "items": "products",
    }
    assert compute_means(workspace) == site.get_means()


def test_partitions_on_s3_are_downloaded_once(cli, s3_server, s3_url, tmp_path, monkeypatch):
    def write_partition(day, rating):
        rows = pd.DataFrame(
            {"user_id": [f"u{day}", "all"], "item_id": ["i", f"i{day}"], "rating": [rating, 5]}
        )
        s3_server.pipe(f"{s3_url}/dt=2024-01-0{day}/part-0.parquet", rows.to_parquet())
        s3_server.pipe(f"{s3_url}/dt=2024-01-0{day}/_SUCCESS", b"")

    write_partition(1, 1)
    write_partition(2, 3)
    result = cli("init", s3_url, "--scale", 1, 5, "--workspace", tmp_path)
    assert result.status == 0, result.err
    workspace = Workspace.open(tmp_path)
    assert compute_means(workspace)["i"] == (2, 2)

    download_object, downloads = object_store._download_object, []
    monkeypatch.setattr(
        object_store,
        "_download_object",
        lambda url, *rest: downloads.append(url) or download_object(url, *rest),
    )
    write_partition(3, 5)
    assert compute_means(workspace)["i"] == (3, 3)
    assert downloads == [f"{s3_url}/dt=2024-01-03/part-0.parquet"]
    assert json.loads(cli("status", "--json", "--workspace", tmp_path).out)["waiting"] == []

    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert cli("load", "--workspace", tmp_path).error.code == "object_store_error"
