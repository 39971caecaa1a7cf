"""Reviews, scores and attributes that are deleted or edited in the source are deleted or edited here."""

import datetime as dt
import logging

import pytest

from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.warehouse import versions
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.unload import revert_loads
from tests.support.workspaces import REVIEW_COLUMNS, make_workspace, score_workspace, write_csv, write_reviews
from tests.warehouse.inspection import edit_settings, read_ratings, read_stored_table

ROWS = [(f"u{n}", f"i{n}", 1 + n % 5, "2024-01-01") for n in range(20)]
ALL_RATINGS = {item_id: rating for _, item_id, rating, _ in ROWS}
DATE = dt.date(2024, 1, 10)


def write_export(directory, column, rows, name="reviews.csv"):
    write_csv(directory / "incoming" / name, (*REVIEW_COLUMNS, column), rows)


def list_deleted_items(directory, date=DATE):
    return sorted(ALL_RATINGS.keys() - read_ratings(directory, str(date)).keys())


def get_last_change(directory):
    change = read_manifest_cache(directory / "warehouse").changes[-1]
    return change.since, change.cause


def unload(directory, load_id):
    revert_loads(Workspace.open(directory), [str(load_id)])


@pytest.fixture
def appending(tmp_path, load):
    make_workspace(tmp_path, ROWS)
    load()
    return tmp_path


@pytest.fixture
def snapshot(tmp_path, load):
    make_workspace(tmp_path, ROWS, extra='mode = "snapshot"\n')
    load()
    return tmp_path


def test_deletion_counts_from_its_own_time(appending, load):
    write_export(appending, "deleted_at", [(*ROWS[0], "2024-01-05T12:00:00"), (*ROWS[1], "")], "changes.csv")
    load(as_of=DATE)
    assert list_deleted_items(appending, "2024-01-04") == []
    assert list_deleted_items(appending, "2024-01-05") == ["i0"]
    assert get_last_change(appending) == ("2024-01-05", "deleted reviews")
    unload(appending, 2)
    assert list_deleted_items(appending) == []


def test_flagged_deletion_counts_from_the_date_that_first_saw_it(appending, load):
    for offset, rows in enumerate((ROWS, ROWS[::-1])):
        write_export(appending, "is_deleted", [(*row, row is ROWS[0]) for row in rows])
        load(as_of=DATE + dt.timedelta(days=offset))
    assert list_deleted_items(appending, "2024-01-09") == []
    assert list_deleted_items(appending) == ["i0"]
    assert get_last_change(appending) == (str(DATE), "deleted reviews")


def test_deleting_an_edited_review_does_not_restore_the_earlier_version(appending, load):
    edit = ("u0", "i0", 5, "2024-01-02")
    write_reviews(appending, "1.csv", [edit])
    write_export(appending, "is_deleted", [(*edit, True), ("u1", "i1", 5, "2024-01-03", True)], "2.csv")
    load(as_of=DATE)
    assert list_deleted_items(appending) == ["i0", "i1"]
    assert read_ratings(appending, "2024-01-09")["i0"] == 5


def test_earlier_review_counts_if_the_deleting_file_lists_it(appending, load):
    write_export(appending, "is_deleted", [(*ROWS[0], False), ("u0", "i0", 5, "2024-01-02", True)])
    load(as_of=DATE)
    assert read_ratings(appending) == ALL_RATINGS


def test_filter_withdraws_a_review_and_ignores_an_unpublished_edit(tmp_path, load):
    make_workspace(tmp_path, [], extra='filter = { status = "published" }\n')
    write_export(tmp_path, "status", [(*row, "published") for row in ROWS])
    load()
    rows = [
        (*ROWS[0], "hidden"),
        ("u1", "i1", 5, "2024-01-02", "pending"),
        ("new", "j", 5, "2024-01-02", "pending"),
    ]
    write_export(tmp_path, "status", rows, "changes.csv")
    load(as_of=DATE)
    assert read_ratings(tmp_path, "2024-01-09") == ALL_RATINGS
    assert list_deleted_items(tmp_path) == ["i0"]
    assert get_last_change(tmp_path) == (str(DATE), "deleted reviews")


def test_absent_review_is_deleted_until_it_reappears(snapshot, load):
    write_reviews(snapshot, "reviews.csv", ROWS[2:])
    load(as_of=DATE)
    assert (list_deleted_items(snapshot, "2024-01-09"), list_deleted_items(snapshot)) == ([], ["i0", "i1"])
    assert get_last_change(snapshot) == (str(DATE), "deleted reviews")
    write_reviews(snapshot, "reviews.csv", ROWS[1:])
    load(as_of=DATE)
    assert list_deleted_items(snapshot) == ["i0"]


def test_unload_undoes_a_snapshot_while_its_file_remains(snapshot, load):
    write_reviews(snapshot, "reviews.csv", ROWS[2:])
    load(as_of=DATE)
    unload(snapshot, 2)
    assert load(as_of=DATE) == []
    assert list_deleted_items(snapshot) == []


def test_removing_a_file_of_a_snapshot_deletes_its_rows_and_corrections(snapshot, load):
    write_reviews(snapshot, "second.csv", [("u0", "i0", 5, "2024-01-01"), ("new", "j", 5, None)])
    load(as_of=DATE)
    (snapshot / "incoming/second.csv").unlink()
    load(as_of=DATE)
    assert read_ratings(snapshot) == ALL_RATINGS


@pytest.mark.parametrize("row_count", [0, 10])
def test_implausible_snapshot_is_refused_until_confirmed(snapshot, load, cli, row_count):
    write_reviews(snapshot, "reviews.csv", ROWS[:row_count])
    with pytest.raises(RunError) as raised:
        load(as_of=DATE)
    assert (raised.value.code, raised.value.value) == ("too_many_deletions", 20 - row_count)
    assert load(as_of=DATE, skip_invalid_files=True) == []
    assert [file.path for file in read_manifest_cache(snapshot / "warehouse").skipped_files] == [
        "incoming/reviews.csv"
    ]
    assert list_deleted_items(snapshot) == []

    assert cli("load", "--confirm-deletions", "--workspace", snapshot).status == 0
    assert list_deleted_items(snapshot) == []
    load(as_of=DATE)  # the first date that is published after the load
    assert list_deleted_items(snapshot, "2024-01-09") == []
    assert len(read_ratings(snapshot, str(DATE))) == row_count
    assert get_last_change(snapshot) == (str(DATE), "deleted reviews")


def test_snapshot_with_an_invalid_file_is_skipped_whole(snapshot, load):
    write_reviews(snapshot, "reviews.csv", [*ROWS[1:], ("new", "j", 5, None)])
    write_reviews(snapshot, "bad.csv", [("u", "i", 90, None)])
    assert load(as_of=DATE, skip_invalid_files=True) == []
    assert read_ratings(snapshot) == ALL_RATINGS
    assert len(read_manifest_cache(snapshot / "warehouse").skipped_files) == 2


def test_full_export_with_removed_rows_warns_and_snapshot_mode_then_deletes_them(appending, load, caplog):
    def list_warnings(rows):
        caplog.clear()
        write_reviews(appending, "reviews.csv", rows)
        load(as_of=DATE)
        return [record.args for record in caplog.records if record.levelno == logging.WARNING]

    assert list_warnings([("new", "j", 5, None), *ROWS]) == []
    assert list_warnings(ROWS[2:]) == [("incoming/reviews.csv", "3 reviews")]
    assert list_deleted_items(appending) == []
    edit_settings(appending, "scale", 'mode = "snapshot"\nscale')
    load(as_of=DATE)
    assert list_deleted_items(appending) == ["i0", "i1"]


def test_edited_and_redacted_text_replaces_the_old_text(tmp_path, load, monkeypatch):
    def read_texts(table="stored_texts"):
        return sorted(row["text"] for row in read_stored_table(tmp_path, table))

    make_workspace(tmp_path, [])
    write_export(tmp_path, "text", [(*ROWS[0], "first"), (*ROWS[1], "call 555"), (*ROWS[2], "kept")])
    load()
    write_export(tmp_path, "text", [(*ROWS[0], "edited"), (*ROWS[1], ""), (*ROWS[2], "kept")])
    write_reviews(tmp_path, "without-text.csv", [("u2", "i2", 5, "2024-01-01")])
    load()
    assert read_texts() == ["edited", "kept"]
    unload(tmp_path, 2)
    assert (read_texts(), read_texts("replaced_texts")) == (["call 555", "first", "kept"], [])

    load(force_reload=True)
    monkeypatch.setattr(versions, "REPLACED_TEXT_RETENTION", dt.timedelta(0))
    load()
    assert (read_texts(), read_texts("replaced_texts")) == (["edited", "kept"], [])


def test_blanked_reference_score_and_attribute_are_removed(tmp_path, load):
    make_workspace(tmp_path, ROWS, reference=[("i0", 50), ("i1", 50)], extra='[users]\npath = "users.csv"\n')
    write_csv(tmp_path / "users.csv", ("user_id", "city"), [("u0", "Oslo"), ("u1", "Rome")])
    load()
    write_csv(tmp_path / "reference.csv", ("item_id", "score"), [("i0", ""), ("i1", 50)])
    write_csv(tmp_path / "users.csv", ("user_id", "city"), [("u0", ""), ("u1", "Rome")])
    assert score_workspace(tmp_path)["groups"].dropna(subset="abs_error").item_id.tolist() == ["i1"]
    users = read_stored_table(tmp_path, "stored_users")
    assert [row["value"] for row in users if row["value"] and not row["replaced_by"]] == ["Rome"]


def test_lookup_snapshot_deletes_absent_ids_within_the_limit(tmp_path, load):
    def list_ids():
        return {
            row["id"] for row in read_stored_table(tmp_path, "stored_reference") if not row["replaced_by"]
        }

    scores = [(item_id, 50) for item_id in ALL_RATINGS]
    make_workspace(tmp_path, ROWS, reference=scores, extra='mode = "snapshot"\n')
    load()
    write_csv(tmp_path / "reference.csv", ("item_id", "score"), scores[:5])
    with pytest.raises(RunError) as raised:
        load()
    assert (raised.value.code, raised.value.value) == ("too_many_deletions", 15)
    write_csv(tmp_path / "reference.csv", ("item_id", "score"), scores[1:])
    load()
    assert ALL_RATINGS.keys() - list_ids() == {"i0"}
    unload(tmp_path, 3)
    assert list_ids() == ALL_RATINGS.keys()
