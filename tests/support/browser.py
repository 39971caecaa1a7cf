"""Headless Chromium on the synthetic site: fixtures and page actions."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.web import serve_workspace


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            "The browser tests need `chromium` on PATH: apt-get install chromium"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def url(browser, site):
    with serve_workspace(site) as address:
        yield address


@pytest.fixture
def page(browser, url):
    with browser.new_context(base_url=url, viewport={"width": 1280, "height": 900}) as context:
        yield context.new_page()


def click_link(page, name):
    page.get_by_role("link", name=name, exact=True).first.click()
    page.wait_for_load_state()


def submit_search(page, words):
    page.get_by_role("searchbox").fill(words)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def list_members(page):
    return page.locator(".member").all_inner_texts()


def download_text(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return started.value.path().read_text(encoding="utf-8")
