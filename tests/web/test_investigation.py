"""The queue, the incident page, and the lists of reviews, on a site with two injected attacks."""

import json
import re
import shutil

import pandas as pd
import pytest

from pipeline.config.workspace import Workspace
from pipeline.views import review_texts
from tests.support.attacked_site import (
    CAMOUFLAGE_ITEMS,
    COPIED_TEXT,
    FIRST_DATE,
    GROWING_TARGET,
    NEW_TARGET,
    SECOND_DATE,
    SHILL_IDS,
    SOCK_IDS,
    find_incident_id,
)
from tests.support.web import create_client, parse_csv
from tests.support.workspaces import read_published_tables


@pytest.fixture(scope="module")
def tables(attacked_site):
    return read_published_tables(attacked_site)


@pytest.fixture(scope="module")
def source_reviews(attacked_site):
    return pd.read_csv(attacked_site / "incoming" / "reviews.csv", parse_dates=["timestamp"])


def test_queue_lists_new_and_growing_incidents_by_effect(attacked_client, cli, attacked_site, tables):
    queue = json.loads(cli("queue", "--json", "--workspace", attacked_site).out)
    incidents = {incident["item_id"]: incident for incident in queue["incidents"]}
    assert {item_id: row["change"] for item_id, row in incidents.items()} == {
        GROWING_TARGET: "growing",
        NEW_TARGET: "new",
    }
    assert incidents[GROWING_TARGET]["previous_n_accounts"] < incidents[GROWING_TARGET]["n_accounts"]
    for rows in (queue["incidents"], queue["reviewers"]):
        effects = [round(abs(row["score_effect"]), 7) for row in rows]
        assert effects == sorted(effects, reverse=True)
    suspects = tables["reviewer_risk"].query("is_suspect")
    assert {row["user_id"]: row["reasons"] for row in queue["reviewers"]} == dict(
        zip(suspects.user_id, suspects.reasons, strict=True)
    )
    response = attacked_client.get("/api/queue?limit=1000").json()
    assert response["incidents"] == queue["incidents"] and response["n_reviewers"] == len(suspects)


def test_run_and_report_lead_with_the_incidents(moderated_site, cli):
    result = cli("run", "--as-of", SECOND_DATE, "--workspace", moderated_site)
    page_path = moderated_site / "reports" / str(SECOND_DATE) / "index.html"
    assert result.out == f"{page_path}\n"
    page, client = page_path.read_text(), create_client(moderated_site)
    for item_id in (GROWING_TARGET, NEW_TARGET):
        incident_id = find_incident_id(client, item_id)
        assert incident_id in result.err and incident_id in cli("queue", "--workspace", moderated_site).out
        assert page.index(incident_id) < page.index('id="findings"')


def test_incident_has_its_window_accounts_and_matching_text(attacked_client, source_reviews):
    incident_id = find_incident_id(attacked_client, GROWING_TARGET)
    evidence = attacked_client.get("/api/incident", params={"id": incident_id, "per_page": 100}).json()
    accounts = {row["user_id"]: row for row in evidence["accounts"]["rows"]}
    assert accounts.keys() >= set(SOCK_IDS)
    assert {
        (accounts[user_id]["age_days"], accounts[user_id]["n_earlier_reviews"]) for user_id in SOCK_IDS
    } == {(0, 0)}
    assert evidence["account_summary"]["new_share"] == len(SOCK_IDS) / len(accounts)
    review_count = (source_reviews.item_id == GROWING_TARGET).sum()
    for bins in (evidence["timeline"]["bins"], evidence["distribution"]["bins"]):
        assert sum(row["n_reviews"] for row in bins) == review_count
        assert sum(row["n_flagged"] for row in bins) == len(accounts)
    assert sum(row["n_flagged"] for row in evidence["detail_timeline"]["bins"]) == len(accounts)
    assert evidence["incident"]["score_with_incident"] < evidence["incident"]["score_without_incident"] - 0.5
    match = evidence["matching_texts"][0]
    assert set(match["user_ids"]) == set(SOCK_IDS[:30]) and COPIED_TEXT in match["texts"]


def test_incident_has_shared_items_and_account_history(attacked_client, source_reviews):
    incident_id = find_incident_id(attacked_client, NEW_TARGET)
    evidence = attacked_client.get("/api/incident", params={"id": incident_id, "per_page": 100}).json()
    assert {row["item_id"] for row in evidence["shared_items"][:2]} == set(CAMOUFLAGE_ITEMS)
    account = next(row for row in evidence["accounts"]["rows"] if row["user_id"] == SHILL_IDS[0])
    times = source_reviews[source_reviews.user_id == SHILL_IDS[0]].timestamp
    assert (account["n_earlier_reviews"], account["n_reviews"]) == (2, 3)
    assert account["age_days"] == pytest.approx((times.max() - times.min()).total_seconds() / 86_400)


@pytest.mark.parametrize("sort", ["reviewed_at", "rating", "weight", "risk", "user_id"])
def test_item_reviews_are_sorted_and_paged_with_their_text(attacked_client, source_reviews, sort):
    expected = source_reviews[source_reviews.item_id == GROWING_TARGET]
    parameters = {"id": GROWING_TARGET, "sort": sort, "order": "asc", "per_page": len(expected) // 2 + 1}
    pages = [
        attacked_client.get("/api/item/reviews", params=parameters | {"page": page}).json() for page in (1, 2)
    ]
    rows = [row for page in pages for row in page["reviews"]["rows"]]
    assert sorted((row["user_id"], row["rating"], row["text"]) for row in rows) == sorted(
        zip(expected.user_id, expected.rating, expected.text, strict=True)
    )
    values = [round(row[sort], 7) if isinstance(row[sort], float) else row[sort] for row in rows]
    assert values == sorted(values)


def test_flag_filter_separates_discounted_reviews(attacked_client):
    def list_reviews(**filters):
        return parse_csv(
            attacked_client.get("/api/item/reviews.csv", params={"id": GROWING_TARGET, **filters}).text
        )

    flagged, others = list_reviews(flag="incident"), list_reviews(flag="none")
    assert {row["user_id"] for row in flagged} >= set(SOCK_IDS)
    assert max(float(row["weight"]) for row in flagged) < 0.5
    assert {float(row["weight"]) for row in others} == {1} and not any(row["incident_id"] for row in others)
    assert {float(row["rating"]) for row in list_reviews(rating=5)} == {5}


@pytest.mark.parametrize(
    ("user_id", "levels"),
    [(SOCK_IDS[0], {"suspect"}), ("cheerleader", {"uninformative"}), ("u0", {"reliable", "unknown"})],
)
def test_reviewer_page_opens_with_the_assessment(attacked_client, user_id, levels):
    assessment = attacked_client.get("/api/reviewer", params={"id": user_id}).json()["assessment"]
    assert assessment["level"] in levels and assessment["reasons"]
    assert assessment["typical"]["mode_share"] < 0.7
    page = attacked_client.get("/reviewer", params={"id": user_id}).text
    assert page.index(assessment["headline"]) < page.index("Credibility")


def test_reviewer_filters_match_the_published_tables(attacked_client, tables):
    def list_ids(**filters):
        return [
            row["user_id"]
            for row in parse_csv(attacked_client.get("/api/reviewers.csv", params=filters).text)
        ]

    suspects = set(tables["reviewer_risk"].query("is_suspect").user_id)
    active = set(tables["reviewers"].query("n_reviews >= 3").user_id)
    in_horror = set(tables["expertise"].query("category == 'Horror'").user_id)
    assert (
        set(list_ids(flag="suspect", min_reviews=3, category="horror"))
        == suspects & active & in_horror
        != set()
    )
    assert set(list_ids(flag="incident")) == set(tables["incident_accounts"].user_id)
    assert (
        set(list_ids(flag="none", category="", min_reviews="")) == set(tables["reviewers"].user_id) - suspects
    )
    for sort, order in (("credibility", "desc"), ("expected_rss", "asc")):
        assert not suspects & set(list_ids(sort=sort, order=order)[:200])


def test_item_and_incident_filters(attacked_client):
    def list_ids(resource, **filters):
        rows = attacked_client.get(f"/api/{resource}", params=filters).json()[resource]["rows"]
        return {row["item_id"] for row in rows}

    assert list_ids("items", flag="open") == list_ids("incidents") == {GROWING_TARGET, NEW_TARGET}
    assert (
        list_ids("items", flag="open", category="Comedy")
        == list_ids("incidents", category="Comedy")
        == {NEW_TARGET}
    )
    assert (
        list_ids("incidents", min_accounts=35)
        == list_ids("incidents", date=str(FIRST_DATE))
        == {GROWING_TARGET}
    )
    assert list_ids("items", per_page=100) - list_ids("items", min_reviews=2) == {"one-vote"}
    assert attacked_client.get("/api/items?category=Comdy").status_code == 404


@pytest.mark.parametrize(
    ("query", "expected_id"),
    [
        ("Wall-E", "i2"),
        ("walle", "i2"),
        ("spiderman", "i4"),
        ("spider man", "i4"),
        ("Ocean’s eleven", "i5"),
        ("oceans", "i5"),
        ("Ran", "i30"),
        ("the matrix", "i31"),
        ("matrix", "i31"),
        ("smorrebrod STRASSE", "i32"),
        ("i3", "i3"),
    ],
)
def test_search_ignores_punctuation_and_puts_exact_titles_first(attacked_client, query, expected_id):
    assert (
        attacked_client.get("/api/search", params={"q": query}).json()["items"]["rows"][0]["item_id"]
        == expected_id
    )


def test_top_orders_a_category_by_lower_bound(cli, attacked_site, tables):
    top = json.loads(cli("top", "--category", "comedy", "--json", "--workspace", attacked_site).out)
    rows = top["items"]["rows"]
    items = tables["calibrated_items"].set_index("item_id").loc[[row["item_id"] for row in rows]]
    assert top["is_ordered"] and len(rows) == top["items"]["total"] == 14
    assert items.score_low.is_monotonic_decreasing and items.index[0] != "one-vote" in items.index
    for rank, row in enumerate(rows, 1):
        assert row["best_rank"] == 1 + (items.score_low > row["score_high"]).sum() <= rank == row["rank"]
        assert row["worst_rank"] == (items.score_high >= row["score_low"]).sum() >= rank
    result = cli("top", "--category", "Comdy", "--workspace", attacked_site)
    assert (result.status, result.error.code, result.error.value) == (2, "category_not_found", "Comdy")


def test_top_does_not_rank_items_that_differ_only_by_chance(client):
    top = client.get("/api/top").json()
    assert not top["is_ordered"] and top["note"] in client.get("/top").text


def test_date_before_the_first_review_links_to_the_newest(attacked_client):
    for url in ("/item?id=one-vote", f"/reviewer?id={SOCK_IDS[-1]}"):
        response = attacked_client.get(f"{url}&date={FIRST_DATE}")
        assert response.status_code == 200 and f'href="{url}"' in response.text
        assert attacked_client.get(f"/api{url}&date={FIRST_DATE}").status_code == 404
    assert attacked_client.get(f"/item?id=unknown&date={FIRST_DATE}").status_code == 404


def test_item_without_reviews_is_found_and_offers_a_panel(attacked_client):
    assert 'href="/item?id=upcoming"' in attacked_client.get("/search?q=coming+soon").text
    response = attacked_client.get("/item?id=upcoming")
    assert response.status_code == 200 and 'href="/panel?item=upcoming"' in response.text


def test_served_report_links_to_the_app(attacked_client):
    assert attacked_client.get("/reports/latest").url.path == "/reports/latest/"
    page = attacked_client.get(f"/reports/{FIRST_DATE}").text
    urls = {url.partition("?")[0]: url.replace("&amp;", "&") for url in re.findall(r'href="(/[^"]*)"', page)}
    assert urls.keys() >= {"/", "/item", "/reviewer", "/incident"}
    assert all(f"date={FIRST_DATE}" in url and attacked_client.get(url).is_success for url in urls.values())


def test_pages_ignore_unknown_parameters_and_the_api_only_tracking_ones(attacked_client):
    for url in ("/?utm_source=x", "/items?ref=mail", "/panel?fbclid=1", "/api/items?utm_source=x"):
        assert attacked_client.get(url).status_code == 200
    assert attacked_client.get("/api/items?srot=score").status_code == 422


def test_text_is_read_without_a_lock_and_is_not_published(attacked_site, attacked_client):
    with Workspace.open(attacked_site).lock("warehouse"):
        assert "Worst film ever" in attacked_client.get(f"/reviewer?id={SOCK_IDS[0]}").text
    for path in (attacked_site / "reports").rglob("*.parquet"):
        assert "text" not in pd.read_parquet(path).columns


def test_text_is_read_again_if_a_load_replaces_a_segment(moderated_site, monkeypatch):
    client, read_manifest = create_client(moderated_site), review_texts.read_manifest_cache
    outdated = read_manifest(moderated_site / "warehouse")
    for segment in outdated.segments:
        segment.file += ".replaced"
    manifests = [outdated]
    monkeypatch.setattr(
        review_texts,
        "read_manifest_cache",
        lambda path: manifests.pop() if manifests else read_manifest(path),
    )
    url = f"/api/reviewer/reviews?id={SOCK_IDS[0]}"
    assert client.get(url).json()["reviews"]["rows"][0]["text"] == COPIED_TEXT and not manifests
    shutil.rmtree(moderated_site / "warehouse")
    assert client.get(url).json()["reviews"]["rows"][0]["text"] is None


def test_date_without_fraud_tables_still_opens(released_workspace, cli):
    client = create_client(released_workspace)
    item_id = client.get("/api/items").json()["items"]["rows"][0]["item_id"]
    user_id = client.get("/api/reviewers").json()["reviewers"]["rows"][0]["user_id"]
    for url in (
        "/",
        "/incidents",
        "/suspects",
        "/top",
        "/search",
        f"/item?id={item_id}",
        f"/reviewer?id={user_id}",
    ):
        assert client.get(url).status_code == 200, url
    assert not json.loads(cli("queue", "--json", "--workspace", released_workspace).out)["is_assessed"]
