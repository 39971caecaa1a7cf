"""Verdicts through the API and the forms."""

import pytest

from tests.support.attacked_site import GROWING_TARGET, NEW_TARGET, SECOND_DATE, SOCK_IDS, find_incident_id
from tests.support.web import create_client, parse_csv, publish_date

SOCK = {"kind": "reviewer", "user_id": SOCK_IDS[0]}
SOCK_FIELD = f'{{"kind":"reviewer","user_id":"{SOCK_IDS[0]}"}}'


@pytest.fixture
def moderator(moderated_site):
    return create_client(moderated_site)


def post_verdict(client, verdict, *subjects):
    response = client.post("/api/verdicts", json={"verdict": verdict, "subjects": subjects, "note": "=note"})
    assert response.status_code == 201, response.text
    return response.json()["decision_id"]


def post_undo(client, decision_id):
    return client.post("/api/verdicts/undo", json={"decision_id": decision_id})


def list_queue(client):
    queue = client.get("/api/queue?limit=1000").json()
    return {row["item_id"] for row in queue["incidents"]} | {row["user_id"] for row in queue["reviewers"]}


def get_review(client, user_id):
    return client.get("/api/reviewer/reviews", params={"id": user_id}).json()["reviews"]["rows"][0]


def test_verdict_shows_at_once_and_counts_from_the_next_run(moderator, moderated_site):
    incident = {"kind": "incident", "incident_id": find_incident_id(moderator, GROWING_TARGET)}
    decision_id = post_verdict(moderator, "genuine", incident)
    assert list_queue(moderator) & {GROWING_TARGET, NEW_TARGET, *SOCK_IDS} == {NEW_TARGET}
    review = get_review(moderator, SOCK_IDS[0])
    assert review["verdict"] == "genuine" and review["weight"] < 1

    publish_date(moderated_site, SECOND_DATE)
    review = get_review(moderator, SOCK_IDS[0])
    assert (review["verdict"], review["weight"]) == ("genuine", 1) and GROWING_TARGET not in list_queue(
        moderator
    )

    assert post_undo(moderator, decision_id).json()["undone_by"]
    assert GROWING_TARGET in list_queue(moderator) and get_review(moderator, SOCK_IDS[0])["verdict"] is None
    assert post_undo(moderator, decision_id).status_code == 422


def test_review_verdict_overrides_the_account_verdict_until_undone(moderator):
    post_verdict(moderator, "fraud", SOCK, {"kind": "reviewer", "user_id": "u0"})
    assert SOCK_IDS[0] not in list_queue(moderator)
    assert moderator.get("/api/reviewer?id=u0").json()["assessment"]["level"] == "fraud"
    assert {row["user_id"] for row in parse_csv(moderator.get("/api/reviewers.csv?flag=fraud").text)} == {
        "u0",
        SOCK_IDS[0],
    }
    decision_id = post_verdict(moderator, "genuine", SOCK | {"kind": "review", "item_id": GROWING_TARGET})
    assert get_review(moderator, SOCK_IDS[0])["verdict"] == "genuine"
    post_undo(moderator, decision_id)
    assert get_review(moderator, SOCK_IDS[0])["verdict"] == "fraud"
    assert [row["decision_id"] for row in moderator.get("/api/verdicts").json()["decisions"]["rows"]] == [
        2,
        1,
    ]
    assert {row["note"] for row in parse_csv(moderator.get("/api/verdicts.csv").text)} == {"'=note"}


def test_invalid_verdicts_record_nothing(moderator):
    for body, status in [
        ({"verdict": "fraud", "subjects": [SOCK, {"kind": "reviewer", "user_id": "nobody"}]}, 404),
        ({"verdict": "fraud", "subjects": [SOCK], "date": "2020-01-01"}, 404),
        ({"verdict": "fraud", "subjects": [{"kind": "review", "user_id": "u0"}]}, 422),
        ({"verdict": "fraud", "subjects": []}, 422),
        ({"verdict": "maybe", "subjects": [SOCK]}, 422),
        ({"verdict": "fraud", "subjects": [SOCK], "note": "x" * 3000}, 422),
        ([], 422),
    ]:
        response = moderator.post("/api/verdicts", json=body)
        assert (response.status_code, list(response.json())) == (status, ["error"]), body
    for fields in ({"verdict": "fraud"}, {"verdict": "fraud", "subject": "{"}, {"subject": SOCK_FIELD}):
        assert moderator.post("/verdicts", data=fields).status_code == 422
    assert moderator.post("/verdicts/undo", data={"decision_id": "x"}).status_code == 422
    assert post_undo(moderator, 10**30).status_code == 404
    assert moderator.get("/api/verdicts").json()["decisions"]["total"] == 0


@pytest.mark.parametrize(
    ("next_url", "expected"),
    [("/items?sort=score", "/items?sort=score&decision=1"), ("//example.test/", "/?decision=1")],
)
def test_form_returns_only_to_a_local_page(moderator, next_url, expected):
    response = moderator.post(
        "/verdicts", data={"fraud": SOCK_FIELD, "next": next_url}, follow_redirects=False
    )
    assert (response.status_code, response.headers["location"]) == (303, expected)


def test_forget_erases_text_and_verdicts_from_the_pages(moderator, moderated_site, cli):
    post_verdict(moderator, "fraud", {"kind": "reviewer", "user_id": "u0"})
    assert "A long review" in moderator.get("/item?id=i39&per_page=100").text
    assert cli("forget", "u0", "--workspace", moderated_site).status == 0
    assert "A long review" not in moderator.get("/item?id=i39&per_page=100").text
    assert "id=u0" not in moderator.get("/verdicts").text
