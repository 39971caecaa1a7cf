"""Changes to files between loads neither duplicate nor lose a review."""

import errno
import os
import random
import shutil
from pathlib import Path

import duckdb
import pytest

from pipeline.common.errors import RunError, UsageError
from pipeline.config.workspace import Workspace
from pipeline.warehouse import batches
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.segments import MAX_SMALL_SEGMENTS
from pipeline.warehouse.unload import revert_loads
from tests.support.workspaces import (
    assert_same_tables,
    generate_random_data,
    make_workspace,
    score_workspace,
    write_items,
    write_reviews,
)
from tests.warehouse.inspection import append_text, edit_settings, read_ratings, read_stored_table

A, B, C = ("ann", "x", 1, 1704100000), ("bob", "y", 2, 1704100001), ("cy", "z", 3, 1704100002)


@pytest.fixture
def file(tmp_path, load):
    make_workspace(tmp_path, [A, B])
    assert load() == [("reviews.csv", 2, 2, 0)]
    return tmp_path / "incoming" / "reviews.csv"


def test_unchanged_touched_renamed_and_copied_files_are_not_parsed(file, load, ratings, monkeypatch):
    monkeypatch.delattr(batches, "read_files")
    assert load() == []
    file.touch()
    assert load() == []
    shutil.copy(file.rename(file.with_name("renamed.csv")), file.with_name("copy.csv"))
    assert load() == []
    assert ratings() == {"x": 1, "y": 2}


def test_only_the_end_of_a_grown_file_is_read(file, load, ratings):
    append_text(file, "cy,z,3,1704100002\n")
    assert load() == [("reviews.csv", 1, 1, 0)]
    assert ratings() == {"x": 1, "y": 2, "z": 3}


def test_a_new_export_adds_only_what_is_new(tmp_path, file, load):
    write_reviews(tmp_path, "export.csv", [C, B, A, C])
    assert load() == [("export.csv", 4, 1, 3)]


def test_overwriting_or_deleting_a_file_loses_nothing(tmp_path, file, ratings):
    write_reviews(tmp_path, "reviews.csv", [C])
    assert ratings() == {"x": 1, "y": 2, "z": 3}
    file.unlink()
    assert ratings() == {"x": 1, "y": 2, "z": 3}


def test_edit_with_same_size_and_mtime_is_detected(file, ratings):
    before = file.stat()
    file.write_text(file.read_text().replace("x,1", "x,5"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ratings()["x"] == 5


def test_an_undated_rating_can_change_and_change_back(tmp_path, ratings):
    for rating in (3, 5, 3):
        make_workspace(tmp_path, [("ann", "x", rating, None)])
        assert ratings() == {"x": rating}


def test_a_new_export_does_not_undo_a_correction_from_another_file(tmp_path, file, ratings):
    write_reviews(tmp_path, "corrections.csv", [("ann", "x", 5, A[3])])
    assert ratings()["x"] == 5
    write_reviews(tmp_path, "reviews.csv", [C, A, B])
    assert ratings() == {"x": 5, "y": 2, "z": 3}


@pytest.mark.parametrize("cut", range(1, 22))
def test_partial_last_line_is_replaced_when_the_file_grows(tmp_path, file, load, cut):
    line = "cy,z12,3.5,1704100002\n"
    append_text(file, line[:cut])
    load()
    append_text(file, line[cut:])
    load()
    with duckdb.connect(tmp_path / "warehouse" / "warehouse.duckdb", read_only=True) as warehouse:
        stored = warehouse.sql("select rating, year(reviewed_at) from stored_reviews order by 1").fetchall()
        assert stored == [(1, 2024), (2, 2024), (3.5, 2024)]
        assert warehouse.sql("from rejects").fetchall() == []


def test_failed_load_changes_nothing(tmp_path, file, load, ratings):
    write_reviews(tmp_path, "good.csv", [C])
    write_reviews(tmp_path, "wrong.csv", [(f"u{n}", "x", 90, None) for n in range(20)])
    before = read_manifest_cache(tmp_path / "warehouse")
    with pytest.raises(RunError, match=r"wrong\.csv"):
        load()
    assert read_manifest_cache(tmp_path / "warehouse") == before
    (tmp_path / "incoming" / "wrong.csv").unlink()
    assert ratings() == {"x": 1, "y": 2, "z": 3}


def test_first_load_with_disjoint_ids_fails_until_fixed(tmp_path, load, ratings):
    make_workspace(tmp_path, [("ann", "007", 1, None)], {"7": "A"})
    with pytest.raises(RunError) as raised:
        load()
    assert (raised.value.code, raised.value.value) == ("disjoint_ids", ("007", "7"))
    write_items(tmp_path, {"007": "A"})
    assert ratings() == {"007": 1}


def test_empty_file_fails_only_the_first_load(tmp_path, load):
    make_workspace(tmp_path, [])
    with pytest.raises(RunError) as raised:
        load()
    assert raised.value.code == "empty_source"
    write_reviews(tmp_path, "monday.csv", [A])
    assert load() == [("monday.csv", 1, 1, 0), ("reviews.csv", 0, 0, 0)]


def test_missing_file_raises_usage_error(tmp_path, file, load):
    edit_settings(tmp_path, "incoming/*.csv", "reveiws.csv")
    with pytest.raises(UsageError) as raised:
        load()
    assert raised.value.path == "reveiws.csv"


def test_changed_settings_reload_the_files(tmp_path, file, load, ratings):
    append_text(file, "cy,z,3,1704100002\n")
    load()
    edit_settings(tmp_path, "scale", 'columns = { user_id = "item_id", item_id = "user_id" }\nscale')
    assert ratings() == {"ann": 1, "bob": 2, "cy": 3}
    assert load() == []


def test_reload_fails_when_a_file_is_missing(tmp_path, file, load, ratings):
    file.unlink()
    write_reviews(tmp_path, "tuesday.csv", [C])
    edit_settings(tmp_path, "scale", 'missing = ["1"]\nscale')
    with pytest.raises(UsageError) as raised:
        load()
    assert (raised.value.path, raised.value.value) == ("incoming/reviews.csv", 2)
    assert load(keep_old_readings=True) == [("tuesday.csv", 1, 1, 0)]
    assert ratings() == {"x": 1, "y": 2, "z": 3}


def test_a_catalogue_is_updated_by_item_and_keeps_delisted_ones(tmp_path):
    def get_main_categories():
        return score_workspace(tmp_path)["categories"].query("parent.isna()").category.tolist()

    make_workspace(tmp_path, [A, B], {"x": "A", "y": "B"})
    assert get_main_categories() == ["A", "B"]
    write_items(tmp_path, {"x": "C"})
    assert get_main_categories() == ["B", "C"]
    write_items(tmp_path, {"x": "A", "y": "B"})
    assert get_main_categories() == ["A", "B"]


def test_removed_section_is_ignored(tmp_path):
    make_workspace(tmp_path, [A], reference=[("x", 50)])
    assert score_workspace(tmp_path)["groups"].abs_error.tolist() == [2]
    make_workspace(tmp_path, [A])
    assert score_workspace(tmp_path)["groups"].abs_error.isna().all()


def test_overlapping_files_over_many_nights_equal_one_file(tmp_path, load):
    rows, items, reference = generate_random_data(3)
    expected = score_workspace(make_workspace(tmp_path / "once", rows, items, reference))
    make_workspace(tmp_path, rows[:5], items, reference)
    rng = random.Random(0)
    rng.shuffle(rows)
    for night, start in enumerate(range(0, len(rows), 30)):
        for part in range(20 if night == 3 else 1):
            write_reviews(tmp_path, f"{night}-{part}.csv", rows[start : start + 30] + rng.sample(rows, 5))
        assert all(read == accepted + duplicate for _, read, accepted, duplicate in load())
    assert_same_tables(score_workspace(tmp_path), expected)
    assert len(list(tmp_path.glob("warehouse/segments/stored_reviews-*"))) <= MAX_SMALL_SEGMENTS


def test_workspace_with_special_characters_can_be_moved(tmp_path):
    first = make_workspace(tmp_path / "it's [a] *=b", [A, B])
    expected = score_workspace(first)
    assert_same_tables(score_workspace(first.rename(tmp_path / "moved")), expected)


@pytest.mark.parametrize("name", ["reviews.csv", "longer.csv"])
def test_file_that_starts_like_an_unloaded_file_is_read_whole(tmp_path, file, ratings, name):
    revert_loads(Workspace.open(tmp_path), ["1"])
    write_reviews(tmp_path, name, [A, B, C])
    assert ratings() == {"x": 1, "y": 2, "z": 3}


def test_unloading_lines_appended_after_an_unterminated_line_retains_the_earlier_rows(tmp_path, file, load):
    append_text(file, "cy,z,3,1704100002")
    load()
    append_text(file, "\ndi,w,4,1704100003\n")
    load()
    revert_loads(Workspace.open(tmp_path), ["3"])
    assert read_ratings(tmp_path) == {"x": 1, "y": 2, "z": 3}


@pytest.mark.parametrize("export", [[B, A], [A, B]], ids=["reordered", "identical"])
def test_correction_survives_a_reexport_and_reloads(tmp_path, file, load, ratings, export):
    write_reviews(tmp_path, "z-export.csv", export)
    load()
    write_reviews(tmp_path, "fix.csv", [("ann", "x", 5, A[3])])
    load()
    write_reviews(tmp_path, "z-export.csv", [C, A, B])
    assert ratings() == {"x": 5, "y": 2, "z": 3}
    edit_settings(tmp_path, "[1, 5]", "[0, 5]")
    assert ratings() == {"x": 5, "y": 2, "z": 3}
    edit_settings(tmp_path, "scale", 'columns = { user_id = "item_id", item_id = "user_id" }\nscale')
    assert ratings() == {"ann": 5, "bob": 2, "cy": 3}


def test_reload_counts_unchanged_rows_as_accepted(tmp_path, file, load):
    edit_settings(tmp_path, "[1, 5]", "[0, 5]")
    assert load() == [("reviews.csv", 2, 2, 0)]


def test_superseded_ratings_are_counted_apart_from_duplicates(tmp_path):
    make_workspace(tmp_path, [("ann", "x", rating, None) for rating in (1, 1, 4, 5)])
    [load] = load_sources(Workspace.open(tmp_path))
    assert (load.accepted, load.duplicate, load.superseded) == (1, 1, 2)


@pytest.mark.parametrize("name", ["export.csv", "export-{night:02}.csv"])
def test_nightly_full_exports_grow_the_warehouse_linearly(tmp_path, load, name):
    rng, rows = random.Random(0), [(f"u{n}", "x", 1, A[3]) for n in range(520)]
    make_workspace(tmp_path, [])
    for night in range(8):
        rows[night * 7] = (*rows[night * 7][:2], 5, A[3])
        for n in range(20):
            rows.insert(rng.randrange(100, len(rows)), (f"new{night}-{n}", "x", 2, A[3]))
        write_reviews(
            tmp_path, name.format(night=night), rows + [(f"bad{n}", "x", 9, 0) for n in range(night // 2)]
        )
        load()
    assert len(read_stored_table(tmp_path, "stored_reviews")) == len(rows) + 7
    assert len(read_stored_table(tmp_path, "load_lineage")) <= 8 * (20 + 4)
    assert sorted(row["line"] for row in read_stored_table(tmp_path, "rejects")) == [682, 683, 684]


def test_nightly_load_skips_an_invalid_file_and_loads_the_others(tmp_path, file, load):
    write_reviews(tmp_path, "good.csv", [C])
    write_reviews(tmp_path, "bad.csv", [(f"private{n}", "w", 90, None) for n in range(20)])
    shutil.copy(file.with_name("bad.csv"), file.with_name("copy.csv"))
    assert load(skip_invalid_files=True) == [("good.csv", 1, 1, 0)]
    skipped = read_manifest_cache(tmp_path / "warehouse").skipped_files
    assert [record.path for record in skipped] == ["incoming/bad.csv", "incoming/copy.csv"]
    assert "private" not in skipped[0].message

    file.with_name("copy.csv").unlink()
    write_reviews(tmp_path, "bad.csv", [("di", "w", 4, None)])
    assert load(skip_invalid_files=True) == [("bad.csv", 1, 1, 0)]
    assert read_manifest_cache(tmp_path / "warehouse").skipped_files == []


def test_unreadable_file_fails_a_load_and_is_skipped_by_a_nightly_load(tmp_path, file, load, monkeypatch):
    def open_unless_denied(path, *args, original=Path.open, **kwargs):
        if path == file:  # a file mode would not stop root
            raise PermissionError(errno.EACCES, "Permission denied")
        return original(path, *args, **kwargs)

    write_reviews(tmp_path, "good.csv", [C])
    file.touch()
    monkeypatch.setattr(Path, "open", open_unless_denied)
    with pytest.raises(RunError) as raised:
        load()
    assert (raised.value.code, raised.value.path) == ("unreadable_file", "incoming/reviews.csv")
    assert load(skip_invalid_files=True) == [("good.csv", 1, 1, 0)]


def test_nightly_load_fails_if_no_file_was_ever_valid(tmp_path, load):
    make_workspace(tmp_path, [("ann", "x", 90, None)])
    with pytest.raises(RunError) as raised:
        load(skip_invalid_files=True)
    assert raised.value.path == "incoming/reviews.csv"
