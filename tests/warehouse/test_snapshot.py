"""Stored tables are copied into the date as they are, but only where the query would give the same."""

import datetime as dt

import pytest

from pipeline.engine.catalog import Catalog
from pipeline.warehouse import snapshot
from tests.support.workspaces import (
    assert_same_tables,
    make_workspace,
    read_published_tables,
    score_workspace,
    write_reviews,
)

BOTH = {"reviews", "users"}
DATE = dt.date(2024, 1, 2)
ROWS = [("ann", "x", 1, None), ("bob", "x", 2, "2024-01-02T23:59:59"), ("ann", "y", 3, "2024-01-01")]


@pytest.fixture
def copied(tmp_path, monkeypatch):
    """A function that scores tmp_path both ways, and returns the tables that were copied."""
    copies, copy = [], Catalog.copy_table
    monkeypatch.setattr(Catalog, "copy_table", lambda *args, into: (copies.append(into), copy(*args, into)))

    def compare_snapshots():
        actual = score_workspace(tmp_path, DATE)
        monkeypatch.setattr(snapshot, "order_disjoint_files", lambda *_: [])
        assert_same_tables(actual, score_workspace(tmp_path, DATE))
        return set(copies) & BOTH

    return compare_snapshots


@pytest.mark.parametrize(
    ("extra_rows", "settings", "expected"),
    [
        ([], "", BOTH),
        ([ROWS[0]], "", BOTH),
        ([("ann", "z", 4, "2024-01-03T00:00:00")], "", {"users"}),
        ([("cy", "z", 4, "2024-01-03T00:00:00")], "", set()),
        ([("ann", "y", 5, "2024-01-02")], "", {"users"}),
        ([], '[reference]\nreviewers = ["bob"]\n', set()),
    ],
    ids=["all count", "a duplicate", "a later review", "a later reviewer", "rated again", "a critic"],
)
def test_first_load_is_copied_only_if_every_review_counts(tmp_path, copied, extra_rows, settings, expected):
    make_workspace(tmp_path, ROWS + extra_rows, extra=settings)
    assert copied() == expected


def test_users_are_not_copied_when_an_unloaded_reviewer_retains_a_key(tmp_path, cli, load, copied):
    make_workspace(tmp_path, ROWS)
    write_reviews(tmp_path, "wrong.csv", [("cy", "x", 5, None)])
    load()
    assert cli("unload", "incoming/wrong.csv", "--workspace", tmp_path).status == 0
    assert copied() == {"reviews"}


@pytest.mark.parametrize(("user_id", "expected"), [("cy", BOTH), ("ann", {"users"})])
def test_two_loads_are_copied_only_if_their_keys_are_in_order(tmp_path, load, copied, user_id, expected):
    make_workspace(tmp_path, ROWS)
    load()
    write_reviews(
        tmp_path,
        "later.csv",
        [(user_id, f"i{index}", 5, None) for index in range(50)] + [("di", "x", 1, None)],
    )
    assert copied() == expected


def test_copied_files_with_and_without_nulls_are_published(tmp_path, cli, load):
    make_workspace(tmp_path, ROWS)
    load()
    write_reviews(tmp_path, "later.csv", [("cy", "x", 5, "2024-01-01")])
    assert cli("run", "--workspace", tmp_path).status == 0
    assert read_published_tables(tmp_path)["reviewers"].n_reviews.tolist() == [2, 1, 1]
