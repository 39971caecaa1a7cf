"""Joining a reference by rewritten ids or by title, and withholding findings if it does not belong."""

import json
import random

import pyarrow.parquet as pq
import pytest

from pipeline.warehouse.reference import find_reference_problem
from tests.support.workspaces import make_workspace

TITLES = [
    "Kite, The (1999)",
    "Amélie (Le Fabuleux Destin) (2001)",
    "Heat (1986)",
    "Heat (1995)",
    "Salt & Rope (1903)",
]
FILES = {
    "reviews.csv": "user_id,item_id,rating\n" + "".join(f"u,{n:07},{n}\n" for n in range(1, 6)),
    "items.csv": "item_id,title,genres\n"
    + "".join(f'{n:07},"{title}",SF\n' for n, title in enumerate(TITLES, 1)),
}


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        (
            "imdb_id,metascore\ntt0000001,0\ntt0000002,25\ntt0000004,75\ntt0000005,100\n",
            {"remove_id_prefix": "tt"},
        ),
        ("item_id,score\n1,0\n2,25\n4,75\n5,100\n", {"id_width": 7}),
        (
            "id,title,year,score\n0000005,The Kite,1999,0\n0000001,Amelie,2002,25\n0000002,HEAT,1995,75\n"
            "0000003,Salt and Rope,,100\n0000004,Other,2000,50\n",
            {"match": "title"},
        ),
        (
            "title,rating\nKite (1999),0\nAmélie,25\nHeat,50\nHeat (1995),75\nSalt & Rope,100\n",
            {"match": "title"},
        ),
    ],
    ids=["prefix", "padding", "ids of other items", "no ids"],
)
def test_reference_joins_the_right_items(init, cli, tmp_path, content, settings):
    assert settings.items() <= init(FILES | {"critics.csv": content})[0]["reference"].items()
    assert cli("score", "--workspace", tmp_path, "--out", tmp_path / "out").status == 0
    groups = pq.read_table(tmp_path / "out/groups.parquet").sort_by("item_id")
    assert groups["abs_error"].to_pylist() == [0, 0, None, 0, 0]


@pytest.mark.parametrize(
    "content", ["item_id,score\nx,50\n", "item_id,genres\nx,SF\n", "title,score\nUnknown,50\n"]
)
def test_init_fails_if_no_item_matches(try_init, tmp_path, content):
    files = FILES if "score" in content else {"reviews.csv": FILES["reviews.csv"]}
    assert try_init(files | {"other.csv": content}).error.code == "disjoint_ids"
    assert not (tmp_path / "crowdcred.toml").exists()


@pytest.mark.parametrize(
    ("item_count", "correlation", "titles", "has_problem"),
    [
        (1200, 0.02, (0, 0), True),
        (40, -0.6, (0, 0), True),
        (20, 0.0, (0, 0), False),
        (1200, 0.25, (0, 0), False),
        (20, 0.5, (20, 1), True),
        (500, 0.7, (500, 40), False),
        (3, None, (3, 0), False),
    ],
)
def test_find_reference_problem(item_count, correlation, titles, has_problem):
    assert bool(find_reference_problem(item_count, correlation, *titles)) is has_problem


def test_unrelated_reference_withholds_findings(cli, tmp_path):
    rng = random.Random(0)
    reviews = [
        (f"u{user}", f"i{item}", rng.randint(1, 5), "")
        for item in range(300)
        for user in rng.sample(range(40), 3)
    ]
    items = {f"i{item}": rng.sample("ABCD", 2) for item in range(300)}
    make_workspace(tmp_path, reviews, items, [(item_id, rng.randint(0, 100)) for item_id in items])
    result = cli("run", "--workspace", tmp_path)
    summary = json.loads((tmp_path / "reports/latest/summary.json").read_text())
    problem, findings = summary["reference_check"]["problem"], summary["findings"]
    assert problem in result.err and problem in (tmp_path / "reports/latest/index.html").read_text()
    assert (findings["ediv_error"]["verdict"], findings["credibility_rss"]["value"]) == ("withheld", None)
    assert findings["credibility_entropy"]["value"] is not None
