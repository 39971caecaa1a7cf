import pytest

from pipeline.config.workspace import Workspace
from pipeline.warehouse.load import load_sources
from tests.support.workspaces import make_workspace, score_workspace, write_csv, write_reviews


@pytest.mark.parametrize("path", ["exports", "exports/", "exports/**"])
def test_a_directory_is_read_recursively_and_equal_partitions_are_not_copies(tmp_path, path):
    for item_id in ("a", "b"):
        write_csv(
            tmp_path / "exports" / f"item_id={item_id}" / "part-0.csv", ("user_id", "rating"), [("u", 4)]
        )
    (tmp_path / "exports" / "_SUCCESS").write_text("done")
    (tmp_path / "crowdcred.toml").write_text(f'[reviews]\npath = "{path}"\nscale = [1, 5]\n')
    assert score_workspace(tmp_path)["groups"].item_id.tolist() == ["a", "b"]
    assert load_sources(Workspace.open(tmp_path)) == []


def test_a_file_that_returns_to_the_content_of_its_copy_is_loaded(tmp_path):
    make_workspace(tmp_path, [("u", "i", 1, None)])
    write_reviews(tmp_path, "copy.csv", [("u", "i", 1, None)])
    load_sources(workspace := Workspace.open(tmp_path))
    for rating in (5, 1):
        write_reviews(tmp_path, "reviews.csv", [("u", "i", rating, None)])
        assert [load.path for load in load_sources(workspace)] == ["incoming/reviews.csv"]


def test_init_joins_users_by_primary_key_and_not_by_email(cli, tmp_path):
    write_csv(tmp_path / "reviews.csv", ("user_id", "item_id", "rating"), [(1, "a", 1), (2, "a", 5)])
    write_csv(
        tmp_path / "users.csv", ("id", "email", "city"), [(1, "a@x.org", "Oslo"), (2, "b@x.org", "Rome")]
    )
    assert cli("init", tmp_path / "reviews.csv", tmp_path / "users.csv", "--workspace", tmp_path).status == 0
    users = Workspace.open(tmp_path).settings.users
    assert (users.columns, users.ignore) == ({"user_id": "id"}, ("email",))
