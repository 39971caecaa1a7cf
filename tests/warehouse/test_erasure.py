"""Which rows an erasure removes from the warehouse, and that later loads cannot restore them."""

import json
import shutil

import pytest

from pipeline.common.errors import NotFoundError, RunError
from pipeline.config.workspace import Workspace
from pipeline.warehouse.authorship import list_possible_authors
from pipeline.warehouse.erasure import erase_reviewers
from pipeline.warehouse.load import load_sources
from pipeline.warehouse.manifest_cache import read_manifest_cache
from pipeline.warehouse.rejects import read_rejected_rows
from tests.support.privacy import find_files_containing, hash_without_key

SETTINGS = '[reviews]\npath = "incoming/*"\nscale = [1, 5]\nmax_rejected = 1\n'
HEADER = "user_id,item_id,rating,text"
VALID_LINES = [f"{user},{item},4,fine" for user in (1, 2, 11) for item in (1, 2, 3)]


def load_lines(directory, name, lines, extra=""):
    (directory / "incoming").mkdir(exist_ok=True)
    (directory / "incoming" / name).write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    (directory / "crowdcred.toml").write_text(SETTINGS + extra)
    workspace = Workspace.open(directory)
    load_sources(workspace)
    return workspace


def read_rejected_lines(workspace):
    return {row["raw"] for row in read_rejected_rows(workspace)} - {None}


def test_erasure_removes_only_rejected_lines_of_that_reviewer(tmp_path):
    own = ["1,7,9,off the scale", "1,8", "1,9,4,one,field too many"]
    others = ["11,7,9,a longer id", "2,1,9,item 1", "2,1", "2,5,1,rated 1,with a comma"]
    (tmp_path / "items.csv").write_text("item_id,categories\n2,A\n3,A\n1,A,B,C\n")
    items = '[items]\npath = "items.csv"\nmax_rejected = 1\n'
    workspace = load_lines(tmp_path, "a.csv", [HEADER, *VALID_LINES, *own, *others], items)
    before = read_rejected_lines(workspace)
    assert before >= {*own, *others}
    (tmp_path / "incoming" / "a.csv").unlink()
    assert erase_reviewers(workspace, ["1"]) == 3
    assert read_rejected_lines(workspace) == before - set(own)


@pytest.mark.parametrize("user_id", ["auth0|77", "josé", 'a,"b";c', "x y:z"])
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rejected_text_is_erased_and_not_restored_by_next_export(tmp_path, user_id, suffix):
    def format_lines(last_item):
        records = [("77", str(item), 4, "fine") for item in range(last_item)]
        records += [("77", "x", 9, "keep"), (user_id, "x", 9, "private"), (user_id, "y", 4, "private")]
        if suffix == "jsonl":
            lines = [json.dumps(dict(zip(HEADER.split(","), record, strict=True))) for record in records]
            return [*lines[:-1], lines[-1][:-2]]
        lines = [",".join('"{}"'.format(str(v).replace('"', '""')) for v in record) for record in records]
        return [HEADER, *lines[:-1], lines[-1] + ",surplus"]

    workspace = load_lines(tmp_path, f"a.{suffix}", format_lines(20))
    assert find_files_containing(workspace.warehouse, "private")
    assert erase_reviewers(workspace, [user_id]) == 0  # they have only rejected rows
    load_lines(tmp_path, f"b.{suffix}", format_lines(21))
    assert not find_files_containing(workspace.warehouse, user_id, "private")
    assert all("keep" in line for line in read_rejected_lines(workspace)) and read_rejected_lines(workspace)


def test_shifted_id_is_recognized_in_later_column(tmp_path):
    valid = [f"fine,{item},ann,4" for item in range(9)]
    workspace = load_lines(
        tmp_path, "a.csv", ["text,item_id,user_id,rating", *valid, "a, b,1,bob,4", "bob,1,ann,4,x"]
    )
    erase_reviewers(workspace, ["bob"])
    assert read_rejected_lines(workspace) == {"bob,1,ann,4,x"}


@pytest.mark.parametrize(
    ("raw", "user_id"),
    [
        ("auth0|77,i1,9", "auth0|77"),
        ("7::ann::9", "ann"),
        ('{"u": "jos\\u00e9", "r', "josé"),
        ('{"u": 12}', "12"),
    ],
)
def test_every_field_is_possible_author_without_layout(raw, user_id):
    assert user_id in list_possible_authors(raw, None)


def test_unknown_id_erases_nobody(tmp_path):
    workspace = load_lines(tmp_path, "a.csv", [HEADER, *VALID_LINES])
    with pytest.raises(NotFoundError) as raised:
        erase_reviewers(workspace, ["1", "01"])
    assert raised.value.value == "01"
    assert erase_reviewers(workspace, ["1", "2"]) == 6
    assert erase_reviewers(workspace, ["1", "2"]) == 0


def test_digests_are_keyed_per_warehouse_and_need_their_key(tmp_path):
    digests = []
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        workspace = load_lines(tmp_path / name, "a.csv", [HEADER, *VALID_LINES])
        erase_reviewers(workspace, ["11"])
        digests += read_manifest_cache(workspace.warehouse).digests
    key_path = workspace.warehouse / "erasure.key"
    assert len(set(digests)) == 2 and not find_files_containing(tmp_path, hash_without_key("11"))
    assert find_files_containing(workspace.root, key_path.read_text()) == {"warehouse/erasure.key"}

    load_lines(workspace.root, "b.csv", [HEADER, "11,9,4,again", "2,9,4,new"])
    assert read_manifest_cache(workspace.warehouse).loads[-1].erased == 1
    key_path.unlink()
    with pytest.raises(RunError) as raised:
        load_lines(workspace.root, "c.csv", [HEADER, "11,8,4,again"])
    assert (raised.value.code, raised.value.path) == ("missing_erasure_key", key_path)


def test_erasure_reaches_quarantined_segments(tmp_path):
    workspace = load_lines(tmp_path, "a.csv", [HEADER, *VALID_LINES])
    backup = shutil.copytree(workspace.warehouse, tmp_path / "backup")
    load_lines(tmp_path, "b.csv", [HEADER, "carol-9,1,4,private", "carol-9,2,9,private", "dave,1,4,public"])
    shutil.copytree(backup, workspace.warehouse, dirs_exist_ok=True)
    erase_reviewers(workspace, ["carol-9"])
    assert not find_files_containing(workspace.warehouse, "carol-9", "private")
    assert find_files_containing(workspace.warehouse / "quarantine", "public")
