import datetime as dt

import pyarrow.parquet as pq

from tests.support.workspaces import (
    generate_random_data,
    make_workspace,
    read_published_tables,
    score_workspace,
    write_csv,
    write_items,
    write_reviews,
)

A, B, C = ("ann", "x", 1, 1704100000), ("bob", "y", 2, 1704100001), ("cy", "z", 3, 1704100002)


def test_unloaded_file_is_skipped_until_forced(tmp_path, cli, load, ratings):
    make_workspace(tmp_path, [A])
    load()
    write_reviews(tmp_path, "wrong.csv", [B, ("ann", "x", 5, A[3] + 1)])
    assert ratings() == {"x": 5, "y": 2}
    assert cli("unload", "incoming/wrong.csv", "--workspace", tmp_path).status == 0
    assert ratings() == {"x": 1}
    load(force_reload=True)
    assert ratings() == {"x": 5, "y": 2}


def test_unload_retains_reviews_that_another_load_contains(tmp_path, cli, load, ratings):
    make_workspace(tmp_path, [A, B])
    load()
    write_reviews(tmp_path, "second.csv", [C, B])
    load()
    (tmp_path / "incoming" / "second.csv").unlink()
    cli("unload", 1, "--workspace", tmp_path)
    assert ratings() == {"y": 2, "z": 3}


def test_unload_restores_the_previous_catalogue(tmp_path, cli, load):
    make_workspace(tmp_path, [A], {"x": "A"})
    load()
    write_items(tmp_path, {"x": "W"})
    assert score_workspace(tmp_path)["expertise"].category.tolist() == ["W"]
    cli("unload", 3, "--workspace", tmp_path)
    assert score_workspace(tmp_path)["expertise"].category.tolist() == ["A"]


def test_unknown_loads_and_reviewers_are_refused(tmp_path, cli, load):
    make_workspace(tmp_path, [A])
    load()
    for command, code in (("unload", "unknown_load"), ("forget", "unknown_reviewer")):
        result = cli(command, "99", "--workspace", tmp_path)
        assert (result.status, result.error.code) == (2, code)


def test_an_erased_reviewer_is_gone_from_every_file_and_does_not_return(tmp_path, cli):
    name = "erase-me-please"
    rows, items, reference = generate_random_data(4, reviews=80)
    own = [(name, f"i{n}", 5, "2023-12-31") for n in range(30)] + [(name, "i1", "five", "2024-01-02")]
    make_workspace(tmp_path, rows + own, items, reference, extra='[users]\npath = "users.csv"')
    write_csv(tmp_path / "users.csv", ("user_id", "city"), [(name, f"{name}-town"), ("u1", "Oslo")])
    for date in ("2023-12-31", "2024-01-10"):
        assert cli("run", "--as-of", date, "--workspace", tmp_path).status == 0

    def list_mentions():
        files = [f for top in ("warehouse", "reports") for f in (tmp_path / top).rglob("*") if f.is_file()]
        texts = {f: pq.read_table(f).to_pylist() if f.suffix == ".parquet" else f.read_bytes() for f in files}
        return [file for file, text in texts.items() if name in str(text)]

    assert list_mentions()
    assert cli("forget", name, "--workspace", tmp_path).status == 0
    assert not list_mentions()
    assert not (tmp_path / "reports" / "2023-12-31").exists()

    write_reviews(tmp_path, "export.csv", [*own, ("new", "i1", 3, dt.date(2024, 1, 9))])
    write_csv(tmp_path / "users.csv", ("user_id", "city"), [(name, f"{name}-village")])
    assert "30 erased" in cli("run", "--as-of", "2024-01-10", "--workspace", tmp_path).err
    assert "new" in set(read_published_tables(tmp_path)["reviewers"].user_id)
    assert not list_mentions()
