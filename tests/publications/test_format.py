"""The stored format of a date: versions, checksums and shared columns."""

import datetime as dt
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.engine.catalog import Catalog
from pipeline.publications.integrity import find_foreign_file, verify_publication
from pipeline.publications.reader import get_publication
from pipeline.publications.shared_columns import remove_shared_columns, restore_shared_columns
from pipeline.publications.writer import write_date_directory
from pipeline.workflows.publish import update_index


@pytest.fixture
def publication(released_workspace):
    """The newest date converted to the current format. The original is in `original` beside it."""
    workspace = Workspace.open(released_workspace)
    directory = get_publication(workspace).directory
    write_date_directory(directory.rename(directory.with_name("original")), directory)
    return get_publication(workspace)


def test_released_dates_are_reported_as_stale(released_workspace, cli):
    stale_dates = json.loads(cli("status", "--json", "--workspace", released_workspace).out)["stale"]
    assert stale_dates == {"2024-01-08": ["older format"], "2024-01-10": ["older format"]}


def test_internal_tables_are_restored_exactly(publication):
    assert {"expertise_scores", "reviewer_calibration"} <= publication.manifest.shared_columns.keys()
    original_directory = publication.directory.with_name("original") / "keyed"
    with publication.open() as actual, Catalog(original_directory, actual.settings) as expected:
        assert all(actual.read_table(table).equals(expected.read_table(table)) for table in actual.files)


@given(
    st.lists(st.tuples(st.none() | st.integers(0, 3), st.floats(allow_nan=False)), min_size=1), st.randoms()
)
def test_shared_columns_survive_any_row_order(tmp_path_factory, rows, random):
    def build_table(rows):
        return pa.table(
            {"count": pa.array([row[0] for row in rows], pa.int64()), "score": [r[1] for r in rows]}
        )

    internal = build_table(rows).append_column("key", pa.array(range(len(rows))))
    published = build_table(random.sample(rows, len(rows)))
    paths = [tmp_path_factory.getbasetemp() / name for name in ("internal", "published", "restored")]
    pq.write_table(remove_shared_columns(internal, published), paths[0])
    pq.write_table(published, paths[1])
    restore_shared_columns(paths[:1], paths[1], internal.column_names, paths[2])
    assert pq.ParquetFile(paths[2]).read().equals(internal)
    assert remove_shared_columns(internal, build_table([(9, 0.0), *rows[1:]])) is None


def test_verify_finds_changed_and_missing_files(publication):
    assert verify_publication(publication) == [] and find_foreign_file(publication) is None
    table = publication.get_table_path("groups")
    content = bytearray(table.read_bytes())
    content[100] ^= 1
    table.write_bytes(content)
    publication.page.unlink()
    assert {error.path for error in verify_publication(publication)} == {table, publication.page}


def test_verify_reads_the_tables_of_format_1(released_workspace):
    publication = get_publication(Workspace.open(released_workspace))
    assert verify_publication(publication) == []
    (path,) = publication.list_internal_files("reviews")
    path.write_bytes(path.read_bytes()[:50])
    assert [(error.code, error.path) for error in verify_publication(publication)] == [
        ("damaged_publication", path)
    ]


def test_newer_format_is_neither_read_nor_replaced(publication, cli):
    (publication.directory / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(RunError) as raised:
        get_publication(publication.workspace).open()
    error = cli("run", "--as-of", publication.date, "--workspace", publication.workspace.root).error
    assert raised.value.code == error.code == "newer_format"


def test_damaged_summary_blocks_neither_status_nor_the_index(publication, cli):
    (publication.directory / "summary.json").write_text("")
    update_index(publication.workspace)
    status = json.loads(cli("status", "--json", "--workspace", publication.workspace.root).out)
    assert status["stale"][str(publication.date)] == ["unreadable"]


def test_future_date_is_refused_everywhere(example, cli):
    tomorrow = dt.datetime.now(dt.UTC).date() + dt.timedelta(days=2)
    for arguments in (
        ["run", "--as-of"],
        ["nightly", "--as-of"],
        ["score", "--out", example / "out", "--as-of"],
        ["backfill", "--from", tomorrow - dt.timedelta(days=5), "--to"],
    ):
        error = cli(*arguments, tomorrow, "--workspace", example).error
        assert (error.exit_status, error.code, error.value) == (2, "future_date", tomorrow)


def test_published_future_date_is_repaired_and_prunes_no_real_date(released_workspace, cli):
    reports = released_workspace / "reports"
    shutil.copytree(reports / "2024-01-10", reports / "2204-02-01")
    (reports / "latest").unlink()
    (reports / "latest").symlink_to("2204-02-01")
    with (released_workspace / "crowdcred.toml").open("a") as settings:
        settings.write("[report]\nkeep_dates = 1\n")
    assert get_publication(Workspace.open(released_workspace)).date == dt.date(2024, 1, 10)
    assert cli("backfill", "--stale", "--workspace", released_workspace).status == 0
    assert (
        [path.name for path in reports.glob("2*")] == ["2024-01-10"] == [(reports / "latest").readlink().name]
    )
