"""Verdicts from the commands and from [verdicts], through to the snapshot and the scores."""

import csv
import datetime as dt
import json
import shutil
import threading

import pytest

from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.publications.reader import get_publication
from pipeline.stages.context import StageContext
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.snapshot import take_snapshot
from pipeline.workflows.run import run_date
from tests.support.moderation import ATTACK_DATE, QUIET_DATE, append_settings, write_burst, write_quiet_site
from tests.support.workspaces import read_published_tables, write_csv, write_reviews


@pytest.fixture(scope="module")
def published_directory(tmp_path_factory):
    directory = write_quiet_site(tmp_path_factory.mktemp("verdicts"))
    write_burst(directory)
    write_reviews(directory, "odd.csv", [("=1+1", item, 4, "2024-01-02") for item in ("i1", "i2")])
    run_date(Workspace.open(directory), ATTACK_DATE)
    return directory


@pytest.fixture
def directory(published_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(published_directory, tmp_path / "site", symlinks=True))
    return tmp_path / "site"


@pytest.fixture
def incident_id(published_directory):
    return read_published_tables(published_directory)["incidents"].incident_id.item()


def load_snapshot_verdicts(directory, date=ATTACK_DATE):
    """Return is_fraud by user_id and item_id."""
    workspace = Workspace.open(directory)
    load_sources(workspace)
    with StageContext(workspace, date, directory.parent / "snapshot") as context:
        take_snapshot(context)
        verdicts, users, items = (
            context.engine.read_table(name).to_pylist() for name in ("verdicts", "users", "items")
        )
    user_ids = {row["user_key"]: row["user_id"] for row in users}
    item_ids = {row["item_key"]: row["item_id"] for row in items}
    return {(user_ids[row["user_key"]], item_ids.get(row["item_key"])): row["is_fraud"] for row in verdicts}


def test_verdict_applies_from_next_run_until_undone(cli, directory, incident_id):
    def run_and_read_incident():
        assert cli("run", "--as-of", ATTACK_DATE).status == 0
        revision = get_publication(Workspace.open(directory)).summary["verdicts"]["revision"]
        assert VerdictLog(Workspace.open(directory)).get_pending_verdicts(revision) == {}
        tables = read_published_tables(directory)
        return tables["incidents"].status.item(), tables["calibrated_items"].set_index("item_id").score["i0"]

    assert cli("verdict", "incident", incident_id, "genuine").status == 0
    status, score_if_genuine = run_and_read_incident()
    assert status == "genuine"
    assert cli("verdict", "undo", 1).status == 0
    status, score_if_open = run_and_read_incident()
    assert status == "open" and score_if_open > score_if_genuine + 0.1


def test_review_beats_account_which_beats_incident(cli, directory, incident_id):
    cli("verdict", "review", "shill-00", "i0", "fraud")
    cli("verdict", "reviewer", "shill-00", "shill-01", "genuine")
    cli("verdict", "review", "shill-02", "i0", "genuine")
    cli("verdict", "incident", incident_id, "fraud")
    expected = {(f"shill-{index:02}", "i0"): index != 2 for index in range(30) if index != 1}
    assert load_snapshot_verdicts(directory) == expected | {
        ("shill-00", None): False,
        ("shill-01", None): False,
    }


def test_verdict_makes_dates_stale_from_first_review_of_account(cli, directory):
    workspace = Workspace.open(directory)
    revision = read_manifest_cache(workspace.warehouse).revision
    cli("verdict", "reviewer", "shill-03", "fraud")
    assert load_snapshot_verdicts(directory, QUIET_DATE) == {}
    manifest = read_manifest_cache(workspace.warehouse)
    assert [bool(manifest.get_change_causes(revision, dt.date(2024, 4, day))) for day in (4, 5)] == [
        False,
        True,
    ]
    load_sources(workspace)
    assert read_manifest_cache(workspace.warehouse) == manifest


def test_verdict_is_recorded_while_run_holds_locks(cli, directory):
    workspace, is_locked, is_done = Workspace.open(directory), threading.Event(), threading.Event()

    def hold_locks():
        with workspace.lock(), workspace.lock("warehouse"):
            is_locked.set()
            is_done.wait(60)

    thread = threading.Thread(target=hold_locks)
    thread.start()
    is_locked.wait()
    result = cli("verdict", "reviewer", "u1", "fraud", "--moderator", "dana", "--note", "paid")
    assert thread.is_alive() and result.status == 0
    is_done.set()
    thread.join()
    [decision] = json.loads(cli("verdict", "list", "--json").out)
    assert (decision["moderator"], decision["note"]) == ("dana", "paid") and "dana" in cli(
        "verdict", "list"
    ).out


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (("incident", "nothing"), "incident_not_found"),
        (("reviewer", "u1", "nobody"), "reviewer_not_found"),
        (("review", "shill-00", "i0", "i1"), "review_not_found"),
        (("reviewer", "u1", "--note", "x" * 2001), "note_too_long"),
    ],
)
def test_invalid_decision_records_nothing(cli, directory, arguments, code):
    result = cli("verdict", *arguments, "fraud")
    assert (result.status, result.error.code) == (2, code)
    assert json.loads(cli("verdict", "list", "--json").out) == []


def test_export_loads_as_source_with_same_effect(cli, directory, incident_id):
    cli("verdict", "reviewer", "=1+1", "shill-01", "genuine", "--note", "@SUM(A1)\nsecond line")
    cli("verdict", "incident", incident_id, "fraud")
    cli("verdict", "reviewer", "u1", "fraud")
    cli("verdict", "undo", 3)
    expected, export = load_snapshot_verdicts(directory), cli("verdict", "export").out
    assert not any(cell.startswith(("=", "@")) for row in csv.reader(export.splitlines(True)) for cell in row)
    shutil.rmtree(directory / "moderation")
    (directory / "labels.csv").write_text(export)
    append_settings(directory, '[verdicts]\npath = "labels.csv"')
    assert load_snapshot_verdicts(directory) == expected and len(expected) == 31


def test_source_rows_accumulate_and_yield_to_moderators(cli, directory):
    append_settings(directory, '[verdicts]\npath = "labels/*.csv"')
    header = ("user_id", "item_id", "verdict")
    write_csv(
        directory / "labels/1.csv",
        header,
        [("=1+1", "i1", "fraud"), ("u1", "", "fraud"), ("new", "", "fraud")],
    )
    load_sources(Workspace.open(directory))
    (directory / "labels/1.csv").unlink()
    cli("verdict", "reviewer", "u2", "genuine")
    write_csv(
        directory / "labels/2.csv",
        header,
        [("=1+1", "i2", "genuine"), ("u1", "", "genuine"), ("u2", "", "fraud")],
    )
    write_reviews(directory, "late.csv", [("new", "i1", 3, "2024-01-02")])
    assert load_snapshot_verdicts(directory) == {
        ("=1+1", "i1"): True,
        ("=1+1", "i2"): False,
        ("u1", None): False,
        ("u2", None): False,
        ("new", None): True,
    }
