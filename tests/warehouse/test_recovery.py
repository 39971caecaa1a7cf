"""A damaged, restored or interrupted warehouse is detected, and no file is deleted without proof."""

import shutil
import subprocess
import sys

import duckdb
import pytest

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.warehouse import database, segments
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest import FORMAT_VERSION
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.verification import verify_warehouse
from tests.support.workspaces import make_workspace, write_reviews
from tests.warehouse.inspection import read_stored_table


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """Two loads whose files are gone, and the manifest as it was after the first in backup/."""
    directory = make_workspace(tmp_path_factory.mktemp("template"), [("ann", "x", 1, None)])
    load_sources(Workspace.open(directory))
    shutil.copytree(directory / "warehouse", directory / "backup")
    write_reviews(directory, "reviews.csv", [("bob", "y", 2, None)])
    load_sources(Workspace.open(directory))
    (directory / "incoming/reviews.csv").unlink()
    return directory


@pytest.fixture
def warehouse(tmp_path, template):
    shutil.copytree(template, tmp_path, dirs_exist_ok=True)
    return tmp_path / "warehouse"


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def list_errors(directory):
    return [(error.code, error.path.name) for error in verify_warehouse(Workspace.open(directory))]


def test_newer_format_is_rejected_and_unchanged(warehouse, load):
    with duckdb.connect(warehouse / "warehouse.duckdb") as connection:
        connection.execute("update format set version = version + 1")
    expected = read_files(warehouse / "segments")
    with pytest.raises(RunError) as raised:
        load()
    assert (raised.value.code, raised.value.value) == ("newer_format", FORMAT_VERSION + 1)
    assert read_files(warehouse / "segments") == expected


def test_lock_of_another_program_times_out_and_names_it(tmp_path, warehouse, load, cli, monkeypatch):
    monkeypatch.setattr(database, "LOCK_TIMEOUT_SECONDS", 0.5)
    script = (
        "import duckdb, sys; db = duckdb.connect(sys.argv[1], read_only=True); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, warehouse / "warehouse.duckdb"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(RunError) as raised:
            load()
        assert raised.value.code == "warehouse_locked"
        assert f"PID {process.pid}" in raised.value.value
        assert cli("status", "--workspace", tmp_path).status == 0
        process.communicate(b"\n")
    assert load() == []


def test_foreign_files_and_tables_are_left_alone(tmp_path, warehouse, load):
    paths = [warehouse / "segments" / name for name in ("notes.txt", "mine.parquet", "backup/old.parquet")]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    with duckdb.connect(warehouse / "warehouse.duckdb") as connection:
        connection.execute("create table mine as select 1")
    write_reviews(tmp_path, "new.csv", [("cy", "z", 3, None)])
    load()
    assert [path.read_text() for path in paths] == ["mine"] * 3
    assert list_errors(tmp_path) == []
    with duckdb.connect(warehouse / "warehouse.duckdb") as connection:  # the views follow a moved workspace
        assert connection.sql("select count(*) from mine, stored_reviews").fetchall() == [(3,)]
        assert (
            str(tmp_path)
            in connection.sql("select sql from duckdb_views where view_name = 'rejects'").fetchall()[0][0]
        )


@pytest.mark.parametrize("name", ["warehouse.duckdb", "ledger.json"])
@pytest.mark.parametrize("damage", ["older", "missing"])
def test_either_manifest_file_is_rebuilt_from_the_other(tmp_path, warehouse, ratings, name, damage):
    (warehouse / name).unlink()
    if damage == "older":
        shutil.copy(tmp_path / "backup" / name, warehouse)
    assert list_errors(tmp_path) == [("outdated_manifest", name)]
    assert ratings() == {"x": 1, "y": 2}
    assert list_errors(tmp_path) == []


def test_segments_of_later_loads_are_quarantined_after_a_restore(tmp_path, warehouse, ratings):
    expected = read_files(warehouse / "segments")
    shutil.copytree(tmp_path / "backup", warehouse, dirs_exist_ok=True)
    assert {code for code, _ in list_errors(tmp_path)} == {"orphaned_segment"}
    assert ratings() == {"x": 1}
    assert read_files(warehouse / "segments") | read_files(warehouse / "quarantine") == expected


@pytest.mark.parametrize(
    ("damage", "code"),
    [("flip", "corrupt_segment"), ("truncate", "corrupt_segment"), ("delete", "missing_segment")],
)
def test_damaged_segment_fails_before_anything_changes(tmp_path, warehouse, cli, damage, code):
    path = next(warehouse.glob("segments/stored_reviews-*"))
    content = bytearray(path.read_bytes())
    content[30] ^= 1
    path.write_bytes(content[:20] if damage == "truncate" else content)
    if damage == "delete":
        path.unlink()
    expected = read_files(warehouse / "segments")
    result = cli("run", "--workspace", tmp_path)
    assert (result.status, result.error.code, result.error.path) == (1, code, path)
    assert list_errors(tmp_path) == [(code, path.name)]
    assert read_files(warehouse / "segments") == expected


def test_status_reports_a_damaged_rejects_segment(tmp_path, warehouse, load, cli):
    write_reviews(tmp_path, "new.csv", [("cy", "z", 3, None), ("cy", "w", 9, None)])
    load()
    [path] = warehouse.glob("segments/rejects-*")
    path.write_bytes(b"")
    error = cli("status", "--workspace", tmp_path).error
    assert (error.code, error.path) == ("corrupt_segment", path)


@pytest.mark.parametrize("content", ["", "[]", '{"format_version": 2, "loads": [{}]}'])
def test_corrupt_cache_is_reported_by_readers_and_repaired_by_a_load(
    tmp_path, warehouse, cli, ratings, content
):
    (warehouse / "ledger.json").write_text(content)
    assert cli("status", "--workspace", tmp_path).error.code == "corrupt_manifest_cache"
    assert ratings() == {"x": 1, "y": 2}


@pytest.mark.parametrize("size", [0, 100, 20_000])
def test_truncated_database_is_reported(tmp_path, warehouse, load, size):
    path = warehouse / "warehouse.duckdb"
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(RunError) as raised:
        load()
    assert (raised.value.code, raised.value.path) == ("corrupt_database", path)


@pytest.mark.parametrize("step", ["compute_segment_checksum", "write_manifest_cache", "apply_journal"])
def test_interrupted_commit_is_completed_or_rolled_back(
    tmp_path, warehouse, load, ratings, monkeypatch, step
):
    def interrupt(*_):
        raise KeyboardInterrupt

    write_reviews(tmp_path, "new.csv", [("cy", "z", 3, None), ("ann", "x", 1, None)])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(segments, step, interrupt)
        load()
    assert list_errors(tmp_path) == []
    assert ratings() == {"x": 1, "y": 2, "z": 3}
    assert list_errors(tmp_path) == []
    assert not (warehouse / "quarantine").exists()


def test_verify_reports_damage_in_the_warehouse_and_in_a_date(released_workspace, cli):
    assert cli("verify", "--workspace", released_workspace).status == 0
    paths = [
        next(released_workspace.glob(pattern))
        for pattern in ("warehouse/segments/user_keys-*", "reports/2024-01-08/tables/groups.parquet")
    ]
    for path in paths:
        path.write_bytes(path.read_bytes()[:-10])
    result = cli("verify", "--workspace", released_workspace)
    assert (result.status, [error.path for error in result.error.value]) == (1, paths)


def test_format_1_is_migrated_without_its_source_files(released_workspace):
    directory, workspace = released_workspace, Workspace.open(released_workspace)
    before = read_manifest_cache(directory / "warehouse")
    expected = {table: read_stored_table(directory, table) for table in ("stored_reviews", "stored_texts")}
    assert (before.format_version, list_errors(directory)) == (1, [])

    assert load_sources(workspace) == []
    after = read_manifest_cache(directory / "warehouse")
    assert (after.format_version, after.identity, after.changes) == (
        FORMAT_VERSION,
        before.identity,
        before.changes,
    )
    assert list_errors(directory) == []
    for table, rows in expected.items():
        actual = {row["review_no"]: row for row in read_stored_table(directory, table)}
        assert len(actual) == len(rows)
        assert all(row.items() <= actual[row["review_no"]].items() for row in rows)
