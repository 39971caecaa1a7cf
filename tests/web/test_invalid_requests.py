"""Invalid parameters, on the pages and in the API."""

import pytest


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("panel?size=many", 422, "`size`"),
        ("panel?size=0", 422, "`size`"),
        ("panel?size=101", 422, "at most 100 seats"),
        ("panel?objective=best", 422, "representative"),
        ("panel?must=avgRatin", 422, "Did you mean"),
        ("panel?" + "&".join(f"must={n}" for n in range(51)), 422, "at most 50"),
        ("panel?quotas=activity", 422, "MIN:MAX:GROUP"),
        ("panel?name=nobody", 404, "Its panels are"),
        ("panel?must=" + "x" * 40_000, 414, "32,768 bytes"),
        ("items?sort=reference", 422, "`sort`"),
        ("items?page=99", 404, "ends before page 99"),
        ("items?per_page=1001", 422, "`per_page`"),
        ("items?q=" + "x" * 201, 422, "200 characters"),
        ("items?date=yesterday", 422, "`date`"),
        ("items?date=2020-01-01", 404, "Nothing is published for"),
        ("item", 422, "`id`"),
        ("reviewer?id=nobody", 404, "No reviewer"),
        ("docs", 404, "no such page"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_invalid_request_gets_status_and_cause(client, url, status, cause):
    page, response = client.get(f"/{url}"), client.get(f"/api/{url}")
    assert (page.status_code, response.status_code) == (status, status)
    assert cause in page.text and cause in response.json()["error"]


def test_url_cannot_name_a_profiles_file(client):
    assert client.get("/api/panel?profiles=crowdcred.toml").status_code == 422
    assert client.get("/panel?profiles=crowdcred.toml").text == client.get("/panel").text
