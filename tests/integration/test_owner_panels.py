"""A restaurant owner builds, saves and evaluates panels in headless Chromium. The data is synthetic."""

import datetime as dt
import random
import re
import tomllib

import pytest
from playwright.sync_api import expect

from tests.support.browser import click_link, download_text, list_members, submit_search
from tests.support.web import parse_csv, publish_date, serve_workspace
from tests.support.workspaces import make_workspace, write_csv

pytestmark = pytest.mark.browser

CUISINES = ["Mexican", "Café", "Seafood", "Bar"]
BUDGETS = {f"u{index}": ("low", "medium", "medium", "high")[index % 4] for index in range(60)}


@pytest.fixture(scope="module")
def restaurants(tmp_path_factory):
    directory, rng = tmp_path_factory.mktemp("restaurants"), random.Random(0)
    reviews = [
        (user, f"r{item}", rng.randint(1, 5), "")
        for user in BUDGETS
        for item in rng.sample(range(16), rng.randint(2, 9))
    ]
    items = {f"r{item}": [CUISINES[item % 4]] for item in range(16)} | {
        "opening": ["Seafood"],
        "quiet": ["Bar"],
    }
    users = [
        (user, budget, "student", f"h{index // 2}") for index, (user, budget) in enumerate(BUDGETS.items())
    ]
    write_csv(directory / "users.csv", ("user_id", "budget", "activity", "home"), users)
    make_workspace(
        directory, [*reviews, ("u1", "quiet", 3, "")], items, extra='[users] # ours\npath = "users.csv"\n'
    )
    publish_date(directory, dt.date(2024, 1, 1))
    return directory


@pytest.fixture(scope="module")
def url(browser, restaurants):
    with serve_workspace(restaurants) as address:
        yield address


def press_button(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def test_unreviewed_item_is_found_and_gets_an_explained_panel(page):
    page.goto("/search")
    submit_search(page, "opening")
    page.get_by_role("link", name="Choose a panel for it").click()
    expect(page.locator("h1")).to_have_text("A panel for opening")
    expect(page.locator("#groups .list li").first).to_contain_text("Seafood")

    counts = [re.match(r"(\d+) of (\d+)", text) for text in page.locator(".share").all_inner_texts()]
    uncovered_count = sum(int(match[2]) - int(match[1]) for match in counts)
    expect(page.get_by_role("link", name=f"✗ Not covered {uncovered_count}")).to_be_visible()
    assert len(counts) == 2 and uncovered_count

    chips = page.locator("#members .chips a").all_inner_texts()
    assert len(chips) == len(set(chips)) > 8 and any(
        re.search(r"\([\d.]+ to [\d.]+\)$", chip) for chip in chips
    )
    text = download_text(page, "CSV")
    assert text.startswith("\ufeff") and "Café" in text
    assert parse_csv(text[1:])[0]["alone"].startswith(chips[0])

    click_link(page, "Representative")
    expect(page.locator("#objective")).to_contain_text("not a demographic sample")
    expect(page.locator("#summary")).to_contain_text(re.compile(r"Chosen from \d+ of 60"))
    click_link(page, "Start again")
    assert page.url.endswith("/panel?item=opening#controls")


def test_budgets_are_alternatives_in_one_chart_and_take_quotas(page):
    page.goto("/panel?q=budget")
    for name in ("budget low", "budget medium"):
        click_link(page, name)
        click_link(page, f"Must: {name}")
    assert {BUDGETS[member] for member in list_members(page)} == {"low", "medium"}
    expect(page.locator("#group tbody td:first-child")).to_have_text(["medium", "high", "low"])

    page.get_by_role("textbox", name="At least").fill("75%")
    page.get_by_label("At most", exact=True).fill("6")
    press_button(page, "Set quota")
    assert [BUDGETS[member] for member in list_members(page)].count("medium") == 6
    expect(page.get_by_role("textbox", name="At least")).to_have_value("75%")
    click_link(page, "Remove: Seats for budget medium: 75% to 6")
    assert "quotas" not in page.url

    page.goto("/panel?group=activity+student")
    expect(page.locator("#group tbody td:first-child")).to_have_text(["student"])


def test_lottery_matches_the_population_with_one_member_per_home(page):
    page.goto("/panel?size=20&group=budget+low")
    click_link(page, "Lottery")
    click_link(page, "Match the population: budget")
    page.get_by_label("At most one per").select_option("home")
    press_button(page, "Apply")
    first_draw = list_members(page)
    page.get_by_label("Seed").fill("42")
    press_button(page, "Draw")
    members = list_members(page)
    assert members != first_draw and len({int(member[1:]) // 2 for member in members}) == 20
    assert [BUDGETS[member] for member in members].count("medium") == 10
    expect(page.locator("#balance tr", has_text="budget low").locator("td")).to_contain_text(
        ["5", "25.0%", "25.0%"]
    )


def test_setting_the_size_keeps_the_kept_members(page):
    page.goto("/panel")
    click_link(page, f"Replace {list_members(page)[0]}")
    members = list_members(page)
    press_button(page, "Set")
    assert list_members(page) == members
    click_link(page, "12 seats")
    assert list_members(page)[:7] == members[:7]
    page.get_by_label("Size", exact=True).fill("3")
    press_button(page, "Set")
    assert list_members(page) == members[:3]


def test_a_phone_stays_at_the_control_that_was_used(page):
    page.set_viewport_size({"width": 375, "height": 667})
    page.goto("/panel?q=budget")
    click_link(page, "budget low")
    expect(page.locator("#group h2")).to_be_in_viewport()
    click_link(page, "Diversify: budget")
    expect(page.get_by_role("link", name="Diversify: budget", exact=True)).to_be_in_viewport()
    page.get_by_role("textbox", name="At least").fill("2")
    press_button(page, "Set quota")
    expect(page.get_by_role("textbox", name="At least")).to_be_in_viewport()
    click_link(page, f"Replace {list_members(page)[0]}")
    expect(page.locator("#members h2")).to_be_in_viewport()
    assert page.evaluate("scrollY") > 0 and page.evaluate("document.documentElement.scrollWidth") <= 375


def test_any_item_is_evaluated_on_request_or_says_why_not(page):
    page.goto("/evaluation")
    submit_search(page, "no such place")
    expect(page.get_by_role("status")).to_contain_text("No item matches")
    page.goto("/panel?item=r3")
    click_link(page, "see what panels said of it")
    expect(page.get_by_role("progressbar")).to_be_visible()
    expect(page.locator("#trial h2")).to_have_text("What the panels said of r3", timeout=120_000)
    expect(page.locator(".opinions")).to_have_count(2)
    for item, reason in (("quiet", "it has 1"), ("opening", "no reviews yet")):
        submit_search(page, item)
        page.locator("#trials .list a").first.click()
        expect(page.get_by_role("alert")).to_contain_text(reason, timeout=60_000)


def test_named_panels_are_saved_with_their_ranges(page, restaurants):
    for name, query in (
        ("fans", "item=opening&must=avgRating+Seafood:+high"),
        ("thrifty", "must=budget+low"),
    ):
        page.goto(f"/panel?{query}")
        members = list_members(page)
        page.get_by_label("Name", exact=True).fill(name)
        press_button(page, "Save")
        expect(page.locator("#saved")).to_contain_text(name)
        assert list_members(page) == members
    text = (restaurants / "crowdcred.toml").read_text()
    named = tomllib.loads(text)["panels"]["named"]
    assert "# ours" in text and named["thrifty"]["must"] == ["budget low"]
    assert re.fullmatch(r"avgRating Seafood: [\d.]+ to 5", named["fans"]["must"][0])

    click_link(page, "4 seats")
    press_button(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("thrifty")
    page.get_by_label("Replace a panel of that name").check()
    press_button(page, "Save")
    assert (
        tomllib.loads((restaurants / "crowdcred.toml").read_text())["panels"]["named"]["thrifty"]["size"] == 4
    )
    page.goto("/search")
    expect(page.locator("h3 a[href^='/panel']")).to_have_text(["everyone", "fans", "thrifty"])
