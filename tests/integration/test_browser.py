"""The pages in headless Chromium."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.browser import click_link, list_members, submit_search
from tests.support.web import ODD_ITEM, ODD_TITLE, ODD_USER, serve_workspace

pytestmark = pytest.mark.browser

PAGES = [
    "/",
    "/?q=film",
    "/items",
    "/reviewers",
    "/panel?name=fans",
    "/panel?must=activity&must_not=activity",
    f"/panel?{urlencode({'item': ODD_ITEM, 'seated': ODD_USER, 'q': '<b id=injected>'})}",
    f"/item?{urlencode({'id': ODD_ITEM})}",
    f"/reviewer?{urlencode({'id': ODD_USER})}",
    f"/reviewer?{urlencode({'id': '<b id=injected>'})}",
    "/evaluation",
]


def test_pages_fit_a_phone_escape_text_and_load_only_their_script(page):
    page.set_viewport_size({"width": 320, "height": 640})
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    for path in PAGES:
        assert page.goto(path).status < 500
        assert page.evaluate("document.body.scrollWidth") <= 320, path
        assert page.locator("#injected, script:not([src])").count() == 0, path
        assert page.locator("h1").count() == 1, path
    assert len([url for url in requests if not url.endswith("/static/shortcuts.js")]) == len(PAGES)


def test_links_encode_special_characters(page):
    page.goto("/")
    submit_search(page, "amelie")
    click_link(page, ODD_TITLE)
    expect(page.locator("h1")).to_have_text(f"{ODD_TITLE} {ODD_ITEM}")
    click_link(page, "Reviewers")
    click_link(page, "Reviews")
    click_link(page, ODD_USER)
    expect(page.locator("h1")).to_have_text(f"Reviewer {ODD_USER}")
    expect(page.get_by_role("img", name="Credibility over the published dates")).to_be_visible()


def test_shared_token_signs_in(page, site):
    with serve_workspace(site, shared_token="a-token-for-this-test") as url:
        assert page.goto(url).status == 401
        page.get_by_label("Token").fill("a-token-for-this-test")
        page.get_by_role("button").click()
        click_link(page, "everyone")
        assert len(list_members(page)) == 8 and "token" not in page.url
        page.close()
