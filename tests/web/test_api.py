"""The API against the command line and the published tables."""

import html
import json
import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.publications import versions
from pipeline.views.item_list import ItemQuery
from pipeline.views.reviewer_list import ReviewerQuery
from tests.support.web import EARLIER, NEWEST, ODD_ITEM, ODD_USER, create_client, publish_date
from tests.support.workspaces import make_workspace, read_published_tables


@pytest.mark.parametrize(("kind", "subject_id"), [("reviewer", ODD_USER), ("item", ODD_ITEM)])
@pytest.mark.parametrize("date", [EARLIER, NEWEST])
def test_lookup_equals_explain_json(client, cli, site, kind, subject_id, date):
    def parse_rounded_json(text):
        return json.loads(text, parse_float=lambda number: round(float(number), 9))

    actual = parse_rounded_json(client.get(f"/api/{kind}", params={"id": subject_id, "date": str(date)}).text)
    assert (actual.pop("date"), actual.pop("history")[-1]["date"]) == (str(date), str(date))
    assert actual == parse_rounded_json(
        cli("explain", kind, subject_id, "--json", "--as-of", date, "--workspace", site).out
    )


def test_pages_are_equal_from_memory_and_from_files(client, site, monkeypatch):
    urls = ("/item?id=i1", "/reviewer?id=u1", "/?q=1", "/panel?item=i1")
    from_memory = [client.get(url).text for url in urls]
    monkeypatch.setattr(versions, "MAX_IN_MEMORY_REVIEWS", 0)
    from_files = create_client(site)
    assert [from_files.get(url).text for url in urls] == from_memory


def test_history_equals_published_scores(client, site):
    reviewer, item = client.get("/api/reviewer?id=u1").json(), client.get("/api/item?id=i1").json()
    for date, reviewer_entry, item_entry in zip(
        (EARLIER, NEWEST), reviewer["history"], item["history"], strict=True
    ):
        tables = {
            name: table.set_index(table.columns[0])
            for name, table in read_published_tables(site, date).items()
        }
        assert reviewer_entry["credibility"] == tables["reviewers"].credibility["u1"]
        assert reviewer_entry["bias"] == tables["calibrated_reviewers"].bias["u1"]
        assert item_entry["ediv"] == tables["groups"].ediv["i1"]
        assert item_entry["score"] == tables["calibrated_items"].score["i1"]


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize(
    ("table", "key", "published", "listing"),
    [("reviewers", "user_id", "reviewers", ReviewerQuery), ("items", "item_id", "groups", ItemQuery)],
)
def test_each_sort_returns_every_row_once_in_order(client, site, table, key, published, listing, order):
    all_ids = sorted(read_published_tables(site)[published][key])
    for sort in get_args(listing.model_fields["sort"].annotation):
        parameters = {"sort": sort, "order": order, "per_page": len(all_ids) // 2 + 1}
        pages = [
            client.get(f"/api/{table}", params=parameters | {"page": page}).json()[table] for page in (1, 2)
        ]
        assert (pages[1]["total"], pages[1]["pages"]) == (len(all_ids), 2)
        rows = pages[0]["rows"] + pages[1]["rows"]
        assert sorted(row[key] for row in rows) == all_ids
        values = [round(row[sort], 7) if isinstance(row[sort], float) else row[sort] for row in rows]
        expected = sorted((value for value in values if value is not None), reverse=order == "desc")
        assert values == expected + [None] * (len(values) - len(expected)), sort


def test_search_requires_every_word_and_puts_exact_id_first(client):
    def list_matches(words):
        results = client.get("/api/search", params={"q": words}).json()
        return (
            [panel["name"] for panel in results["panels"]],
            [row["item_id"] for row in results["items"]["rows"]],
            [row["user_id"] for row in results["reviewers"]["rows"]],
        )

    assert list_matches("podium TABLE") == (["travellers"], [], [])
    assert list_matches("AMELIE 100%_") == list_matches("%_") == ([], [ODD_ITEM], [])
    assert list_matches("u7")[2][0] == "u7" and len(list_matches("u7")[2]) > 1
    assert list_matches("amelie nothing") == list_matches("' or 1=1 --") == ([], [], [])
    items = client.get("/api/items").json()["items"]["rows"]
    expected = [row for row in items if "A" in row["categories"] and row["title"].startswith("Film")]
    assert expected and client.get("/api/items?q=film+a").json()["items"]["rows"] == expected


@settings(max_examples=25)
@given(
    text=st.text(max_size=12), key=st.sampled_from(["q", "item", "must", "group", "seated", "quotas", "name"])
)
def test_arbitrary_text_causes_no_server_error(client, text, key):
    for path, parameter in (
        ("/panel", key),
        ("/", "q"),
        ("/top", "category"),
        ("/incident", "id"),
        ("/item", "id"),
        ("/reviewer", "id"),
    ):
        assert client.get(path, params={parameter: text}).status_code in (200, 404, 422)


def test_pages_render_with_one_review_and_no_catalogue(tmp_path):
    publish_date(make_workspace(tmp_path / "odd [1] *", [("u", "i", 3, "2024-01-01")]), NEWEST)
    client = create_client(tmp_path / "odd [1] *")
    for url in (
        "items",
        "reviewers",
        "top",
        "incidents",
        "suspects",
        "search",
        "item?id=i",
        "reviewer?id=u",
        "panel",
        "panel?item=i",
    ):
        assert (client.get(f"/{url}").status_code, client.get(f"/api/{url}").status_code) == (
            200,
            200,
        )
    assert "There is no evaluation yet" in client.get("/evaluation").text
    assert client.get("/api/evaluation").status_code == 404


def test_links_resolve(client):
    """One of each kind: by path and names of parameters."""
    links_by_pattern = {}
    for url in (
        "/",
        "/top",
        "/verdicts",
        "/items",
        "/reviewers",
        "/panel?name=fans",
        "/item?id=i1",
        "/evaluation",
    ):
        for link in re.findall(r'href="(/[^"#]*)', client.get(url).text):
            links_by_pattern[re.sub(r"=[^&]*", "", link)] = html.unescape(link)
    assert len(links_by_pattern) > 20
    assert [
        link for link in links_by_pattern.values() if client.get(link).status_code not in (200, 422)
    ] == []


def test_docs_list_every_api_path_and_parameter(client):
    manual = (Path(__file__).parents[2] / "docs" / "web.md").read_text(encoding="utf-8")
    paths = client.get("/api/openapi.json").json()["paths"]
    parameters = {
        parameter["name"]
        for path in paths.values()
        for parameter in path.get("get", {}).get("parameters", ())
    }
    assert "/api/panel" in paths and "must_not" in parameters
    assert [name for name in (*paths, *parameters) if f"`{name}`" not in manual] == []


def test_stale_date_is_marked(writable_site):
    client, settings_file = create_client(writable_site), writable_site / "crowdcred.toml"
    assert "backfill --stale" not in client.get("/").text
    settings_file.write_text(settings_file.read_text() + "[report]\nsmall_groups = 7\n")
    assert "backfill --stale" in client.get("/").text
