"""Investigating, deciding and undoing in headless Chromium."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from pipeline.config.workspace import Workspace
from pipeline.moderation.log import VerdictLog
from pipeline.moderation.tokens import TokenStore
from pipeline.report import stage as report_stage
from tests.support.attacked_site import GROWING_TARGET, NEW_TARGET, SECOND_DATE, SOCK_IDS, TITLES
from tests.support.browser import click_link, download_text
from tests.support.web import parse_csv, publish_date, serve_workspace

pytestmark = pytest.mark.browser

TIMEOUT_SECONDS = 120
GROWING_TITLE, NEW_TITLE = TITLES[GROWING_TARGET], TITLES[NEW_TARGET]


@pytest.fixture
def sign_in(browser, moderated_site):
    """Returns a function that opens the queue in a new browser session, with a token of its own."""
    with serve_workspace(moderated_site) as url, ExitStack() as stack:

        def open_session(name, can_write=True, **options):
            token = TokenStore(Workspace.open(moderated_site)).create_token(name, can_write=can_write)
            page = stack.enter_context(browser.new_context(base_url=url, **options)).new_page()
            page.goto("/")
            page.get_by_label("Token").fill(token)
            click_button(page, "Sign in")
            return page

        yield open_session


def click_button(page, name, scope=None):
    with page.expect_navigation():
        (scope or page).get_by_role("button", name=name).first.click()


def press_and_wait(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def list_open_titles(page):
    page.goto("/")
    return sorted(page.locator(".incidents .name").all_inner_texts())


def test_moderator_follows_the_evidence_from_the_queue(sign_in):
    page = sign_in("ana")
    expect(page.locator(".incidents tr", has_text=NEW_TITLE).locator(".badge")).to_have_text("new")
    click_link(page, GROWING_TITLE)
    expect(page.get_by_role("img", name="with the incident marked").locator(".window").first).to_be_visible()
    expect(page.locator("#matching-texts blockquote").first).to_contain_text("<b id=injected>rubbish</b>")
    assert {row["user_id"] for row in parse_csv(download_text(page, "Export CSV"))} >= set(SOCK_IDS)

    click_link(page, "Read the flagged reviews")
    expect(page.locator(".reviews tbody .badge.open")).to_have_count(25)
    page.get_by_label("Flag").select_option("Not flagged")
    click_button(page, "Apply")
    expect(page.locator(".reviews tbody .badge")).to_have_count(0)
    page.go_back()
    click_link(page, SOCK_IDS[-1])
    expect(page.locator("#assessment")).to_contain_class("suspect")
    expect(page.locator(".reviews tbody")).to_contain_text(GROWING_TITLE)


def test_two_moderators_decide_and_undo_during_a_run(sign_in, moderated_site, monkeypatch):
    ana, ben = sign_in("ana"), sign_in("ben", java_script_enabled=False)
    has_paused, may_resume = threading.Event(), threading.Event()
    render_template = report_stage.render_template

    def pause_before_rendering(*arguments, **context):
        has_paused.set()
        assert may_resume.wait(TIMEOUT_SECONDS)
        return render_template(*arguments, **context)

    monkeypatch.setattr(report_stage, "render_template", pause_before_rendering)
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(publish_date, moderated_site, SECOND_DATE)
        try:
            assert has_paused.wait(TIMEOUT_SECONDS)  # the run holds its lock, and has read the verdicts
            click_link(ana, GROWING_TITLE)
            ana.get_by_label("Note on this incident").fill("Copied text <b id=injected>")
            click_button(ana, "Mark this incident as fraud")
            expect(ana.locator("#status")).to_have_text("fraud")

            # Ben's queue predates Ana's verdict. He is told that he replaced it, and undoes his own.
            click_button(ben, "as genuine", ben.locator(".incidents tr", has_text=GROWING_TITLE))
            expect(ben.locator("#notice")).to_contain_text("ana")
            click_button(ben, "Undo")
            assert list_open_titles(ben) == [NEW_TITLE]
        finally:
            may_resume.set()
        run.result()

    ana.reload()
    expect(ana.locator("#status")).to_have_text("fraud")
    expect(ana.locator(".decisions li")).to_contain_text(["Undone by ben", "Copied text <b id=injected>"])
    click_link(ben, "Verdicts")
    click_button(ben, "Undo")
    assert list_open_titles(ana) == [GROWING_TITLE, NEW_TITLE]
    decisions = VerdictLog(Workspace.open(moderated_site)).list_decisions()
    assert [(row.moderator, row.verdict, row.undone_by) for row in decisions] == [
        ("ben", "genuine", "ben"),
        ("ana", "fraud", "ben"),
    ]


def test_keyboard_decides_single_rows_and_selections(sign_in, moderated_site):
    page, log = sign_in("ana"), VerdictLog(Workspace.open(moderated_site))
    page.goto("/suspects")
    names = page.locator(".suspects .name")
    user_ids = names.all_inner_texts()
    page.keyboard.type("jj")
    press_and_wait(page, "g")
    expect(page.locator("[data-row]:focus .name")).to_have_text(user_ids[2])

    page.keyboard.type("xjxnfarm, eg from one IP\n")
    expect(page.locator("[data-selection-count]")).to_have_text("2 selected")
    press_and_wait(page, "f")
    assert names.all_inner_texts()[:2] == [user_ids[0], user_ids[4]]
    assert [(row.verdict, row.note, {s.user_id for s in row.subjects}) for row in log.list_decisions()] == [
        ("fraud", "farm, eg from one IP", set(user_ids[2:4])),
        ("genuine", "", {user_ids[1]}),
    ]
    press_and_wait(page, "u")
    assert names.all_inner_texts()[:3] == [user_ids[0], *user_ids[2:4]]

    page.get_by_label("Select all accounts").check()
    click_button(page, "Mark the selected accounts as fraud")
    assert len(log.list_decisions()[0].subjects) == 50


def test_reader_sees_every_page_on_a_phone_without_controls(sign_in):
    reader = sign_in("rita", can_write=False)
    moderator = sign_in("ana")
    incident_url = reader.locator(".incidents .name").first.get_attribute("href")
    urls = (
        "/",
        incident_url,
        "/incidents",
        "/suspects",
        "/top",
        "/verdicts",
        "/item?id=i0",
        "/reviewer?id=sock0",
    )
    for page in (reader, moderator):
        page.set_viewport_size({"width": 320, "height": 640})
    for url in urls:
        for page in (reader, moderator):
            assert page.goto(url).status == 200
            assert page.evaluate("document.body.scrollWidth") <= 320, url
            assert page.locator("#injected").count() == 0, url
        assert reader.locator("form[action^='/verdicts'][method=post]").count() == 0, url
    click_button(reader, "Sign out")
    expect(reader.get_by_label("Token")).to_be_visible()
