"""The panel and evaluation pages in headless Chromium."""

import tomllib

import pytest
from playwright.sync_api import expect

from tests.support.browser import click_link, download_text, list_members, submit_search
from tests.support.web import EARLIER, parse_csv

pytestmark = pytest.mark.browser


def test_search_refine_reload_and_download(page, client):
    groups = {group["name"]: group for group in client.get("/api/panel").json()["panel"]["groups"]}
    must = next(name for name in groups if name.startswith("activity: low"))
    page.goto("/")
    submit_search(page, "whole crowd")
    expect(page.get_by_role("article")).to_have_count(1)
    click_link(page, "everyone")
    initial_members = list_members(page)

    submit_search(page, "activity low")
    click_link(page, must)
    click_link(page, f"Must: {must}")
    with_must = list_members(page)
    assert len(with_must) == 8 and set(with_must) != set(initial_members)

    second_group = page.locator("#members .chips a").filter(has_not_text="activity").first
    must_not = second_group.inner_text().partition(" (")[0]
    second_group.click()
    click_link(page, f"Must not: {must_not}")
    refined = list_members(page)
    assert with_must[0] not in refined
    seats = client.get("/api/panel", params={"must": must, "must_not": must_not}).json()["panel"]["seats"]
    assert [seat["user_id"] for seat in seats] == refined
    assert all(must in seat["groups"] and must_not not in seat["groups"] for seat in seats)

    page.reload()
    assert list_members(page) == refined
    assert [row["user_id"] for row in parse_csv(download_text(page, "CSV")[1:])] == refined
    [named] = tomllib.loads(download_text(page, "TOML snippet"))["panels"]["named"].values()
    assert [named[key][0].partition(":")[0] for key in ("must", "must_not")] == [
        "activity",
        groups[must_not]["property"],
    ]

    page.get_by_role("link", name=f"Remove: Must not: {must_not}").click()
    assert list_members(page) == with_must


def test_the_papers_examples_by_clicking_alone(page):
    page.goto("/")
    click_link(page, "travellers")
    click_link(page, "2 seats")
    assert sorted(list_members(page)) == ["Alice", "Carol"]
    expect(page.locator("#summary")).to_contain_text("weight of 18 ")

    click_link(page, "avgRating Mexican: high")
    click_link(page, "Must: avgRating Mexican")
    click_link(page, "livesIn Tokyo")
    click_link(page, "Diversify: livesIn")
    assert sorted(list_members(page)) in (["Alice", "Bob"], ["Bob", "Eve"])
    for sentence in ("4 of 5 people", "weight of 3 ", "tie-break value is 14 "):
        expect(page.locator("#summary")).to_contain_text(sentence)


def test_replacing_a_member_keeps_the_others_until_the_next_refinement(page):
    page.goto("/panel?name=travellers&size=2")
    click_link(page, "Replace Carol")
    assert list_members(page) == ["Alice", "Bob"]
    click_link(page, "livesIn Tokyo")
    click_link(page, "Must not: livesIn Tokyo")
    assert sorted(list_members(page)) == ["Bob", "David"]


def test_the_size_box_and_the_date_keep_the_rest_of_the_address(page):
    page.goto("/panel?name=fans&must=&ignore=activity")
    page.get_by_label("Size", exact=True).fill("3")
    page.get_by_role("button", name="Set", exact=True).click()
    page.get_by_label("As of").select_option(str(EARLIER))
    page.get_by_role("button", name="Go").click()
    click_link(page, "Representative")
    assert page.url.endswith(
        f"?date={EARLIER}&name=fans&size=3&objective=representative&must=&ignore=activity#controls"
    )
    assert len(list_members(page)) == 3


def test_a_panel_is_refined_by_keyboard_alone(page):
    def activate_by_keyboard(name):
        for _ in range(120):
            page.keyboard.press("Tab")
            focused = page.locator(":focus")
            if focused.evaluate("e => e.ariaLabel || e.innerText") == name:
                assert focused.evaluate("e => getComputedStyle(e).outlineStyle") == "solid"
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {name}")

    page.goto("/")
    for name in (
        "Skip to the content",
        "travellers",
        "2 seats",
        "Groups",
        "livesIn Bali",
        "Must not: livesIn Bali",
    ):
        activate_by_keyboard(name)
    assert sorted(list_members(page)) == ["Alice", "Bob"]


def test_covered_groups_are_marked_by_more_than_colour(page):
    page.goto("/panel?name=travellers&size=2")
    expect(page.get_by_role("img", name="not covered")).to_have_text(["✗"] * 4)
    expect(page.get_by_role("img", name="covered", exact=True)).to_have_text(["✓"] * 10)
    click_link(page, "✗ Not covered 4")
    submit_search(page, "LIVES")
    expect(page.locator("#groups .list a")).to_have_text(["livesIn NYC", "livesIn Paris"])


def test_the_evaluation_sets_a_panels_reviews_beside_a_random_ones(page, client):
    trial = client.get("/api/evaluation").json()["evaluation"]["trials"][1]
    assert any(hearing["topics"] for hearing in trial["hearings"].values())
    page.goto("/evaluation")
    page.locator("#trials .list a").nth(1).click()
    click_link(page, "Most active")
    for index, method in enumerate(("most_active", "random")):
        pane, result = page.locator("#trial .panes > div").nth(index), trial["hearings"][method]
        expect(pane.locator(".opinions li")).to_contain_text(
            [opinion["text"] for opinion in result["opinions"]]
        )
        assert set(pane.locator(".chips li:not(.missed)").all_inner_texts()) == set(result["topics"])
