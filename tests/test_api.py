"""The Python API gives the tables of the command."""

import datetime as dt
import gc
import json
import tempfile

import duckdb
import pandas as pd
import pyarrow as pa
import pytest

from pipeline.api import Analysis, analyze, open_analysis, published_tables, score
from pipeline.common.errors import NotFoundError, RunError, UsageError
from pipeline.schemas.published import TABLES
from tests.support.web import ODD_ITEM, ODD_USER


@pytest.fixture
def frames(example):
    return {name: pd.read_csv(example / f"{name}.csv") for name in ("reviews", "items", "reference")}


def assert_contains_columns(table, expected, keys):
    table = table.sort_values(keys, ignore_index=True)[expected.columns]
    pd.testing.assert_frame_equal(
        table, expected.sort_values(keys, ignore_index=True), check_dtype=False, atol=1e-7
    )


@pytest.mark.parametrize("input_type", ["pandas", "typed pandas", "arrow", "duckdb", "paths"])
def test_every_form_gives_the_expected_tables(example, frames, input_type):
    if input_type == "typed pandas":
        timestamps = pd.to_datetime(frames["reviews"]["timestamp"], unit="s", utc=True).dt.tz_convert(
            "Asia/Tokyo"
        )
        frames["reviews"] = frames["reviews"].assign(timestamp=timestamps).astype({"user_id": "category"})
        frames["items"] = (
            frames["items"]
            .assign(categories=lambda items: items["categories"].str.split("|"))
            .set_index("item_id")
        )
    elif input_type == "arrow":
        frames = {name: pa.table(frame) for name, frame in frames.items()}
    elif input_type == "duckdb":
        frames = {name: duckdb.from_df(frame) for name, frame in frames.items()}
    elif input_type == "paths":
        frames = {name: example / f"{name}.csv" for name in frames}
    scores = score(**frames, scale=(1, 5), reference_scale=(0, 100))
    for name, keys in {
        "reviewers": ["user_id"],
        "expertise": ["user_id", "category"],
        "groups": ["item_id"],
    }.items():
        assert_contains_columns(
            getattr(scores, name), pd.read_csv(example / "expected" / f"{name}.csv"), keys
        )
    assert scores.loads.set_index("source")["read"].to_dict() == {"reviews": 15, "items": 8, "reference": 4}


def test_date_and_settings(frames):
    reviews = frames["reviews"].rename(columns={"rating": "stars"})
    settings = {"reviews": {"columns": {"rating": "stars"}}, "reference": {"reviewers": ["broad"]}}
    scores = score(reviews, frames["items"], scale=(1, 5), as_of=dt.date(2024, 1, 8), settings=settings)
    # sf_fan gave 2 and 5 where the named reviewer gave 4 and 3.
    assert scores.reviewers[["user_id", "n_reviews", "rss"]].to_numpy().tolist() == [["sf_fan", 2, 4.0]]


def test_rejected_rows_are_returned_with_a_warning():
    reviews = pd.DataFrame(
        {"user_id": [7, "007", 10**20, None], "item_id": [1.0, 1.0, 2.0, None], "rating": 4}
    )
    items = pd.DataFrame({"item_id": [1, 2], "categories": [["SF", "War"], "SF"]})
    with pytest.warns(UserWarning, match="Rows rejected: 1"):
        scores = score(reviews, items, scale=(1, 5))
    assert set(scores.reviewers["user_id"]) == {"7", "007", str(10**20)}
    assert scores.rejects[["path", "line", "reason"]].to_numpy().tolist() == [
        ["reviews", 4, "missing user id"]
    ]
    assert scores.categories.query("parent.isna()").set_index("category")["n_items"].to_dict() == {
        "SF": 2,
        "War": 1,
    }


@pytest.mark.parametrize(
    ("arguments", "error_type"),
    [
        ({"scale": (6, 9)}, RunError),
        ({"as_of": "soon"}, UsageError),
        ({"settings": {"scores": {"alhpa": 2}}}, UsageError),
        ({"items": pd.DataFrame({"id": [1]})}, UsageError),
        ({"items": [1, 2]}, TypeError),
        ({"reviews": pd.DataFrame(columns=["user_id", "item_id", "rating"])}, RunError),
    ],
)
def test_invalid_arguments_raise(frames, arguments, error_type):
    with pytest.raises(error_type):
        score(**{"reviews": frames["reviews"], "scale": (1, 5)} | arguments)


def test_published_tables(cli, example):
    assert cli("run", "--workspace", example, "--as-of", "2024-02-01").status == 0
    tables = published_tables(example, "2024-02-01")
    assert_contains_columns(
        tables["reviewers"], pd.read_csv(example / "expected" / "reviewers.csv"), ["user_id"]
    )


def test_movielens_placeholder_is_no_category():
    reviews = pd.DataFrame({"userId": 1, "movieId": [1, 2], "rating": 4})
    items = pd.DataFrame({"movieId": [1, 2], "genres": ["Drama", "(no genres listed)"]})
    settings = {
        "reviews": {"columns": {"user_id": "userId", "item_id": "movieId"}},
        "items": {"columns": {"item_id": "movieId", "categories": "genres"}},
    }
    categories = score(reviews, items, scale=(0.5, 5), settings=settings).categories
    assert list(categories.query("parent.isna()").category) == ["Drama"]


def test_analysis_has_every_table_of_the_command(site, cli):
    with open_analysis(site) as analysis:
        assert set(analysis.tables) == {spec.name for spec in TABLES} <= set(dir(analysis))
        assert set(analysis.tables) == set(Analysis.__annotations__)
        assert list(analysis.findings.name) == list(analysis.summary["findings"])
        panel = analysis.select_panel(5, objective="lottery", seed=3, must="avgRating A", match="activity")
        options = [
            "--size",
            5,
            "--objective",
            "lottery",
            "--seed",
            3,
            "--must",
            "avgRating A",
            "--match",
            "activity",
        ]
        assert (
            panel.members == json.loads(cli("panel", *options, "--json", "--workspace", site).out)["members"]
        )
        assert panel.balance_table.seats.sum() == len(panel.to_frame()) == 5
        assert all(analysis.plot(stem)._repr_png_().startswith(b"\x89PNG") for stem in analysis.figure_names)

        results = [analysis, analysis.explain_item(ODD_ITEM), analysis.explain_reviewer(ODD_USER)]
        results += [analysis.explain_group([ODD_USER, "u1"]), analysis.select_panel(seated=ODD_USER)]
        for html in (result._repr_html_() for result in results):
            assert "<table" in html and "<b id=" not in html
        with pytest.raises(NotFoundError):
            analysis.plot("pie")
    assert not hasattr(analysis, "reviews_of_mine") and len(analysis.reviewers)
    with pytest.raises(UsageError) as raised:
        analysis.explain_item("i1")
    assert raised.value.code == "analysis_closed"


def test_analyze_deletes_its_workspace_when_collected(frames, example, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    analysis = analyze(**frames, scale=(1, 5), reference_scale=(0, 100))
    assert_contains_columns(
        analysis.reviewers, pd.read_csv(example / "expected" / "reviewers.csv"), ["user_id"]
    )
    assert len(analysis.reviewer_risk) == len(analysis.reviewers) and list(scratch.iterdir())
    assert len(analysis.select_panel(size=2).members) == 2
    del analysis
    gc.collect()
    assert list(scratch.iterdir()) == []
