"""One suite for DuckDB and for a real Spark. All Spark tests share this file, and so one Java process."""

import datetime as dt
import json
import os
import shutil
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import replace

import pandas as pd
import pytest

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.engine.factory import create_engine
from pipeline.moderation.log import IncidentReview, VerdictLog
from pipeline.moderation.models import Subject
from pipeline.scores import group_stage
from pipeline.warehouse import splits
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.rejects import read_rejected_rows
from pipeline.warehouse.segments import attach_warehouse
from pipeline.workflows.run import run_date
from tests.fraud.test_stage import ATTACKED, BURST, BURST_ITEM, RING, run_stages, take_snapshot
from tests.scores.test_against_reference import assert_matches_reference
from tests.support.spark import SPARK_SETTINGS, needs_spark
from tests.support.workspaces import (
    REVIEW_COLUMNS,
    assert_same_tables,
    generate_random_data,
    make_workspace,
    read_published_tables,
    write_csv,
    write_reviews,
)
from tests.workflows.test_verdicts import load_snapshot_verdicts

pytestmark = pytest.mark.spark

both_engines = pytest.mark.parametrize(
    "engine", [pytest.param("", id="duckdb"), pytest.param(SPARK_SETTINGS, id="spark", marks=needs_spark)]
)


@both_engines
def test_scores_match_the_reference_with_a_hierarchy_and_large_groups(tmp_path, engine, monkeypatch):
    if engine:
        monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", 0)
    monkeypatch.setattr(group_stage, "LARGE_GROUP_SIZE", 12)
    rows, items, reference = generate_random_data(11)
    data = (
        [*rows, ("u1", "i1", 2, None), ("u1", "i39", 2, None)],
        items,
        reference,
        [("C", "A"), ("D", "A"), ("D", "B")],
    )
    directory = make_workspace(tmp_path / "it's [odd] {here}", *data, extra=engine)
    assert_matches_reference(directory, data, "2024-01-07")


@both_engines
def test_large_files_keep_their_rows_lines_and_accounting(tmp_path, engine, monkeypatch):
    monkeypatch.setattr(splits, "SPLIT_BYTES", 4_000)
    rows = [(f"u{n}", f"i{n % 7}", 1 + n % 5, 1704100000 + n) for n in range(2400)]
    make_workspace(tmp_path, rows[:600] + rows[:3], extra=engine)
    settings = tmp_path / "crowdcred.toml"
    settings.write_text(settings.read_text().replace("*.csv", "*"))
    write_reviews(tmp_path, "with_reject.csv", [*rows[600:1100], ("u", "i", 9, 0), *rows[1100:1200]])
    lines = [(*row, 'say "no",\nthen\n\ngo') for row in rows[1200:1600]]
    write_csv(tmp_path / "incoming" / "texts.csv", (*REVIEW_COLUMNS, "text"), lines)
    frame = pd.DataFrame([*rows[1600:2300], ("u", None, 1, 0), *rows[2300:]], columns=REVIEW_COLUMNS)
    frame.to_parquet(tmp_path / "incoming" / "lake.parquet", row_group_size=100)

    workspace = Workspace.open(tmp_path)
    assert [
        (load.path[9:], load.read, load.accepted, load.duplicate, load.rejected)
        for load in load_sources(workspace)
    ] == [
        ("lake.parquet", 801, 800, 0, 1),
        ("reviews.csv", 603, 600, 3, 0),
        ("texts.csv", 400, 400, 0, 0),
        ("with_reject.csv", 601, 600, 0, 1),
    ]
    assert [(row["line"], row["reason"]) for row in read_rejected_rows(workspace)] == [
        (502, "rating off the scale"),
        (701, "missing item id"),
    ]
    texts = pd.concat(map(pd.read_parquet, tmp_path.glob("warehouse/segments/stored_texts-*")))
    assert texts.text.tolist() == [lines[0][-1]] * 400

    write_reviews(tmp_path, "wrong.csv", [(user, item, 70, 0) for user, item, *_ in rows[:900]])
    with pytest.raises(RunError, match=r"wrong\.csv: 900 of 900 rows were rejected"):
        load_sources(workspace)


@needs_spark
@pytest.mark.parametrize("min_cluster_bytes", [0, 2**20], ids=["all on workers", "small steps on the driver"])
def test_a_published_date_is_the_same_on_spark(tmp_path, monkeypatch, min_cluster_bytes):
    """The night before ran on DuckDB, so this also changes the engine of a workspace."""
    monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", min_cluster_bytes)
    rows, items, reference = generate_random_data(12, reviews=1500)
    local = make_workspace(tmp_path / "duckdb", rows[:900], items, reference)
    run_date(Workspace.open(local), dt.date(2024, 1, 5))
    write_reviews(local, "tonight.csv", rows[800:])
    spark = shutil.copytree(local, tmp_path / "spark", symlinks=True)
    with (spark / "crowdcred.toml").open("a") as settings:
        settings.write(SPARK_SETTINGS)
    for directory in (local, spark):
        run_date(Workspace.open(directory), dt.date(2024, 1, 10))

    assert_same_tables(read_published_tables(spark), read_published_tables(local))
    for file in local.glob("reports/latest/figures/*.csv"):
        pd.testing.assert_frame_equal(
            pd.read_csv(spark / file.relative_to(local)), pd.read_csv(file), atol=1e-7
        )
    summaries = [
        json.loads(
            (directory / "reports/latest/summary.json").read_text(), parse_float=lambda x: round(float(x), 7)
        )
        | {"inputs": None}
        for directory in (local, spark)
    ]
    assert summaries[0] == summaries[1]


@needs_spark
def test_values_and_arithmetic_mean_the_same_in_both_dialects(tmp_path):
    from pipeline.engine.spark.dialect import translate_query

    sql = "select $text as text, 1.0 / 3 as third, 9007199254740993 // 1 as big, $when as moment, $x as x"
    values = {"text": "'); -- \\' \\n ${env:HOME} 映", "when": dt.datetime(2024, 1, 1, 12), "x": 0.1}
    settings = Workspace.open(make_workspace(tmp_path, [], extra=SPARK_SETTINGS)).settings.engine
    with create_engine(tmp_path / "tables", settings) as engine:
        expected = engine.connection.execute(sql, values).fetchone()
        assert tuple(engine.spark.sql(translate_query(sql, values)[0]).first()) == expected


@needs_spark
@pytest.mark.parametrize("fault", ["extra", "java", "master"])
def test_a_spark_that_cannot_start_raises_an_error_and_publishes_nothing(example, fault):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        master = f"spark://127.0.0.1:{unused.getsockname()[1]}"
        with (example / "crowdcred.toml").open("a") as settings:
            settings.write(f'[engine]\nname = "spark"\nmaster = "{master}"\n')
        hide = "import sys; sys.modules['pyspark'] = None; " if fault == "extra" else ""
        done = subprocess.run(
            [sys.executable, "-c", f"{hide}from pipeline.cli.app import main; main()", "run"],
            cwd=example,
            env=os.environ | ({"JAVA_HOME": str(example)} if fault == "java" else {}),
            capture_output=True,
            text=True,
            timeout=120,
        )
    expected_message = {
        "extra": "crowdcred[spark]",
        "java": "needs Java",
        "master": f"{master} is unreachable",
    }[fault]
    assert (done.returncode > 0, expected_message in done.stderr, "Traceback" in done.stderr) == (
        True,
        True,
        False,
    ), done.stderr
    assert not list(example.glob("reports/2*"))


@needs_spark
def test_incidents_and_weights_are_the_same_on_spark(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", 0)
    verdicts = [
        (BURST.users[0], None, False),
        (BURST.users[1], BURST_ITEM, True),
        (RING.users[0], None, True),
    ]
    with take_snapshot(tmp_path, ATTACKED) as context:
        expected = run_stages(context, verdicts)
    with (tmp_path / "crowdcred.toml").open("a") as settings:
        settings.write(SPARK_SETTINGS)
    with replace(context, workspace=Workspace.open(tmp_path)) as context:
        assert context.engine.is_cluster
        actual = run_stages(context, verdicts)
    assert expected.incidents.incident_id.nunique() == 2 and expected.items.recent_score.count() == 1
    assert_same_tables(vars(actual), vars(expected))


@both_engines
def test_edits_and_deletions_select_the_same_reviews(tmp_path, engine, monkeypatch):
    if engine:
        monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", 0)
    header = (*REVIEW_COLUMNS, "text", "deleted_at")
    rows = [(f"u{n}", f"i{n}", 1, "2024-01-01", "old", "") for n in range(5)]
    edits = [(*rows[0][:2], 2, "2024-01-01", "new", ""), (*rows[1][:5], "true"), (*rows[2][:5], "2024-01-20")]
    workspace = Workspace.open(make_workspace(tmp_path, [], extra=engine))
    write_csv(tmp_path / "incoming/reviews.csv", header, rows)
    load_sources(workspace.override_engine(name="duckdb"))
    write_csv(tmp_path / "incoming/reviews.csv", header, [*edits, rows[0], edits[0], *rows[3:]])
    [load] = load_sources(workspace, as_of=dt.date(2024, 1, 10))
    assert (load.accepted, load.duplicate, load.superseded, load.deleted) == (1, 2, 2, 2)

    with (
        closing(create_engine(tmp_path / "tables", workspace.settings.engine)) as tables,
        attach_warehouse(workspace, tables),
    ):
        tables.write_rows("critics", "user_id varchar")
        reviews = tables.fetch_rows(
            "warehouse/snapshot/reviews", until=dt.datetime(2024, 1, 11), is_critic=False
        )
    assert [(row["user_key"], row["rating"]) for row in reviews] == [(0, 2), (2, 1), (3, 1), (4, 1)]


@needs_spark
def test_snapshot_has_the_same_verdicts_on_spark(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", 0)
    rows = [(user_id, item_id, 3, "2024-01-01") for user_id in "abc" for item_id in "xy"]
    directory = make_workspace(
        tmp_path / "site", rows, extra=f'[verdicts]\npath = "labels.csv"\n{SPARK_SETTINGS}'
    )
    write_csv(
        directory / "labels.csv",
        ("user_id", "item_id", "verdict"),
        [("a", "", "genuine"), ("b", "y", "genuine")],
    )
    reviews = [IncidentReview("burst", user_id, "x") for user_id in "ac"]
    log = VerdictLog(Workspace.open(directory))
    log.append_decision([Subject.for_incident("burst")], "fraud", "dana", incident_reviews=reviews)
    assert load_snapshot_verdicts(directory) == {("a", None): False, ("b", "y"): False, ("c", "x"): True}


@needs_spark
def test_results_that_exceed_the_limit_together_are_collected_in_several_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.engine.spark.planning.MAX_JOB_RESULT_BYTES", 35_000)
    settings = Workspace.open(make_workspace(tmp_path, [], extra=SPARK_SETTINGS)).settings.engine
    sizes, job_sizes = list(range(10_000, 10_009)), []
    with create_engine(tmp_path / "tables", settings) as engine:
        parallelize = engine._parallelize_tasks
        engine._parallelize_tasks = lambda tasks: job_sizes.append(len(tasks)) or parallelize(tasks)
        assert list(map(len, engine.map_tasks(bytes, sizes))) == sizes
    assert job_sizes == [2, 3, 3, 1]
