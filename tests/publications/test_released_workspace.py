"""A workspace written by crowdcred 0.1.0 must open in every later version, without its source files."""

import json
import re

import pytest

from pipeline.api import published_tables
from tests.publications.build_released_workspace import RECORDED_COMMANDS
from tests.support.web import create_client
from tests.support.workspaces import read_published_tables, write_reviews

DATES = ["2024-01-08", "2024-01-10"]


def flatten_numbers(value, path=()):
    """Map the path of each number in a JSON value to that number."""
    if isinstance(value, dict | list):
        children = value.items() if isinstance(value, dict) else enumerate(value)
        return {k: v for key, child in children for k, v in flatten_numbers(child, (*path, key)).items()}
    return {path: value} if isinstance(value, int | float) else {}


@pytest.mark.parametrize("command", RECORDED_COMMANDS)
def test_commands_print_the_released_numbers(released_workspace, cli, command):
    expected = flatten_numbers(
        json.loads((released_workspace / "released_outputs.json").read_text())[command]
    )
    arguments = [*command.split(), "--workspace", released_workspace]
    assert cli(*arguments).status == 0
    actual = flatten_numbers(json.loads(cli(*arguments, "--json").out))
    for numbers in (expected, actual):  # 0.1.0 took the bias and reliability steps in the other order
        if (bias := numbers.pop(("calibration", "parts", 1, "change"), None)) is not None:
            numbers["calibration", "parts", 2, "change"] += bias
    assert expected and {path: actual.get(path) for path in expected} == pytest.approx(expected)


def test_panels_and_tables_open(released_workspace, cli):
    options = ["--json", "--workspace", released_workspace]
    for objective in ("coverage", "representative"):
        result = cli("panel", "--size", 3, "--objective", objective, *options)
        assert len(json.loads(result.out)["members"]) == 3
    assert cli("evaluate", "--size", 3, "--items", 5, *options).status == 0
    assert "u1" in set(published_tables(released_workspace, DATES[0])["reviewers"].user_id)


def test_every_page_opens(released_workspace):
    client = create_client(released_workspace)
    pages = ["reviewers?", "items?", "reviewer?id=u1&", "item?id=i1&", "panel?", "evaluation?"]
    urls = [f"/{prefix}{page}date={DATES[0]}" for page in pages for prefix in ("", "api/")]
    urls += ["/api/dates", "/api/search?q=u1", "/reports/", "/reports/evaluation/", "/reports/latest/", "/"]
    urls += re.findall(r'href="(/[^"#&]*)"', client.get("/").text)  # pages that later versions link to
    assert {url: client.get(url).status_code for url in urls} == dict.fromkeys(urls, 200)


def test_a_new_date_is_published_beside_the_released_ones(released_workspace, cli):
    expected = read_published_tables(released_workspace)["reviewers"]
    write_reviews(released_workspace, "returning.csv", [("erased-user", "i2", 5, "2024-01-11")])
    result = cli("run", "--as-of", "2024-01-11", "--workspace", released_workspace)
    assert result.status == 0, result.err

    actual = read_published_tables(released_workspace)["reviewers"]
    assert list(actual.user_id) == list(expected.user_id)  # the erasure and the unload still hold
    assert list(actual.credibility) == pytest.approx(list(expected.credibility), nan_ok=True)
    index = (released_workspace / "reports/index.html").read_text()
    assert all(f"{date}/index.html" in index for date in [*DATES, "2024-01-11"])
