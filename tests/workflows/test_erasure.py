"""`crowdcred forget`, from the command to every byte of the workspace."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from pipeline.config.workspace import Workspace
from pipeline.publications.reader import get_publication
from pipeline.workflows.run import run_date
from tests.support.moderation import ATTACK_DATE, QUIET_DATE, append_settings, write_burst, write_quiet_site
from tests.support.privacy import find_files_containing, hash_without_key
from tests.support.workspaces import read_published_tables, write_csv

MEMBER, CRITIC, SHILL = "josé-member", "critic-4417", "shill-07"
PRIVATE_TEXTS = ("my home address", "Vladivostok", "their cousin")
SETTINGS = f"""
[users]
path = "users.csv"

[reference]
reviewers = ["{CRITIC}", "u1"]

[panels.named.board]
size = 3
seated = ["{MEMBER}", "u2"]

[panels.named.guests]
size = 2
profiles = "profiles.json"

[[sinks]]
url = "sqlite:///site.db"
tables = ["reviewers", "incident_accounts"]

[report]
"""


def write_personal_data(directory, name):
    rows = [
        (user, f"i{item}", 4, "2024-01-09", PRIVATE_TEXTS[0])
        for user in (MEMBER, CRITIC)
        for item in range(9)
    ]
    rows += [(MEMBER, "i11", 9, "2024-01-09", PRIVATE_TEXTS[0]), ("u3", name, 3, "2024-01-09", "fine")]
    write_csv(directory / "incoming" / name, ("user_id", "item_id", "rating", "timestamp", "text"), rows)
    write_csv(directory / "users.csv", ("user_id", "city"), [(MEMBER, PRIVATE_TEXTS[1]), ("u3", name)])


def test_no_byte_of_erased_reviewers_remains(cli, tmp_path):
    def run_command(*arguments):
        result = cli(*arguments, "--workspace", tmp_path)
        assert result.status == 0, result.err
        return result.out

    write_quiet_site(tmp_path, SETTINGS)
    write_burst(tmp_path)
    write_personal_data(tmp_path, "first.csv")
    profiles = {MEMBER: {"a": 1, "b": 1}, "guest": {"a": 1}, "other": {"b": 1}}
    (tmp_path / "profiles.json").write_text(json.dumps(profiles))
    run_command("run", "--as-of", QUIET_DATE)
    append_settings(tmp_path, 'folder = "public/reports"')
    run_command("run", "--as-of", ATTACK_DATE)
    tables_directory = tmp_path / "public"
    [incident_id] = read_published_tables(tables_directory)["incidents"].incident_id
    run_command("verdict", "incident", incident_id, "fraud", "--note", f"led by {SHILL}")
    run_command("verdict", "reviewer", MEMBER, "genuine", "--note", PRIVATE_TEXTS[2])
    run_command("load")
    traces = (MEMBER, CRITIC, SHILL, *PRIVATE_TEXTS, *map(hash_without_key, (MEMBER, CRITIC, SHILL)))
    locations = {path.partition("/")[0] for path in find_files_containing(tmp_path, *traces)}
    assert locations >= {"warehouse", "moderation", "reports", "public", "site.db"}

    output = run_command("forget", MEMBER, CRITIC, SHILL)
    assert all(
        name in output for name in ("reference.reviewers", "panels.named.board.seated", "profiles.json")
    )
    user_files = {"crowdcred.toml", "profiles.json", "users.csv", "incoming/first.csv", "incoming/shill.csv"}
    assert find_files_containing(tmp_path, *traces) == user_files
    assert (tmp_path / "reports" / str(QUIET_DATE) / "index.html").exists()
    members = json.loads((tmp_path / "public/reports/latest/panels/board.json").read_text())["members"]
    assert len(members) == 3 and "u2" in members
    assert list(read_published_tables(tables_directory)["incidents"].status) == ["fraud"]
    with closing(sqlite3.connect(tmp_path / "site.db")) as connection:
        assert connection.execute("select count(*) from crowdcred_incident_accounts").fetchone() == (29,)
    assert run_command("backfill", "--stale") == ""

    write_personal_data(tmp_path, "second.csv")
    run_command("run", "--as-of", ATTACK_DATE)
    assert find_files_containing(tmp_path, *traces) == user_files | {"incoming/second.csv"}


@pytest.fixture(scope="module")
def published_directory(tmp_path_factory):
    directory = write_quiet_site(
        tmp_path_factory.mktemp("erasure"), '[reference]\nreviewers = ["u1"] # u1 is a critic\n'
    )
    run_date(Workspace.open(directory), QUIET_DATE)
    return directory


@pytest.fixture
def directory(published_directory, tmp_path):
    return shutil.copytree(published_directory, tmp_path / "site", symlinks=True)


def test_forgetting_only_critic_leaves_working_workspace(cli, directory):
    result = cli("forget", "u1", "--workspace", directory)
    assert result.status == 0 and "reference.reviewers" in result.out and "comment on line" in result.out
    assert not get_publication(Workspace.open(directory)).withheld.exists()
    assert cli("run", "--as-of", ATTACK_DATE, "--workspace", directory).status == 0


def test_refusal_comes_before_any_change(cli, directory):
    assert cli("forget", "u2", "nobody", "--workspace", directory).error.code == "unknown_reviewer"
    assert cli("forget", " ", "--workspace", directory).error.code == "empty_id"
    (directory / "reports" / str(QUIET_DATE) / "notes.txt").write_text("a user's file")
    assert cli("forget", "u2", "--workspace", directory).error.code == "foreign_file"
    assert "u2" not in Workspace.open(directory).read_erased_ids()


def test_unknown_id_can_be_blocked_and_nested_workspace_is_untouched(cli, directory, published_directory):
    nested = shutil.copytree(published_directory, directory / "copy", symlinks=True)
    assert cli("forget", "u79", "later-9", "--allow-unknown", "--workspace", directory).status == 0
    assert "later-9" in Workspace.open(directory).read_erased_ids()
    assert find_files_containing(nested / "reports", "u79")


def test_released_workspace_keeps_its_erasure_and_reaches_unrecorded_reports(cli, released_workspace):
    directory = released_workspace
    [digest] = [
        row["digest"] for row in json.loads((directory / "warehouse/ledger.json").read_text())["erased"]
    ]
    user_id = max(read_published_tables(directory)["reviewers"].user_id, key=lambda text: (len(text), text))
    (directory / "reports").rename(directory / "old-reports")
    assert cli("forget", user_id, "--workspace", directory).status == 0
    assert not find_files_containing(directory, digest, f"'{user_id}'", f'"{user_id}"')
    assert len(Workspace.open(directory).read_erased_ids().digests) == 2
