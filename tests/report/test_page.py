import json
import re

import pytest

from tests.support.workspaces import generate_random_data, make_workspace, write_csv

STEMS = ("score_entropy", "rss", "binned_error", "binned_error_small", "size_by_diversity")


@pytest.fixture
def report(cli):
    def publish_report(directory, date="2024-02-01"):
        result = cli("run", "--as-of", date, "--workspace", directory)
        assert (result.status, result.out) == (0, f"{directory}/reports/{date}/index.html\n"), result.err
        page = (directory / "reports" / date / "index.html").read_text()
        words = re.sub(r"<style>.*?</style>|<[^>]*>", " ", page, flags=re.DOTALL)
        assert not re.search(r"\b(nan|inf|None|NaN)\b", words)
        return page

    return publish_report


def test_example_report_has_five_figures_and_works_offline(example, report):
    page = report(example)
    directory = example / "reports" / "latest"
    for stem in STEMS:
        assert f'id="{stem}"' in page
        assert all(
            (directory / "figures" / f"{stem}.{kind}").stat().st_size for kind in ("png", "svg", "csv")
        )
    links = re.findall(r'(?:src|href)="([^"#]+)', page)
    assert all(link.startswith("data:") or (directory / link).exists() for link in links)
    assert "Too little data" in page and "Star Voyage" in page
    summary = json.loads((directory / "summary.json").read_text())
    assert (summary["counts"]["reviews"], summary["counts"]["items_without_category"]) == (14, 1)
    assert [len(load["checksum"]) for load in summary["inputs"]["loads"]] == [64] * 3


@pytest.mark.parametrize(
    ("reviews", "items", "reference", "expected_text"),
    [
        (1, {"i0": "AB"}, [("i0", 75)], "Too little data"),
        (1, None, None, "No item has a category"),
        (40, {f"i{n}": "A" for n in range(4)}, [("i0", 50), ("i1", 20)], "in\n1 category"),
        (40, {"i0": "AB", "i1": "B"}, None, "cannot stand in for them"),
        (40, {"i0": ""}, [("i0", 50)], "No item has a category"),
    ],
    ids=["one review", "nothing else", "one category", "no reference", "no categories"],
)
def test_report_renders_with_sparse_data(tmp_path, report, reviews, items, reference, expected_text):
    rows = [(f"u{n // 2}", f"i{n % 4}", 4 - n % 3, None) for n in range(reviews)]
    assert expected_text in report(make_workspace(tmp_path, rows, items, reference))
    assert (tmp_path / "reports" / "latest" / "figures" / "rss.png").exists() == bool(reference)


def test_run_fails_before_the_first_review(example, cli):
    result = cli("run", "--as-of", "2023-12-31", "--workspace", example)
    assert (result.status, "The first is from 2024-01-01" in result.err) == (1, True)
    assert not list(example.glob("reports/2*"))


def test_user_text_is_escaped(tmp_path, report, cli):
    names = ["<script>alert(1)</script>", "$5 or $10", "=1+1", "'); --", "../x", "映画", "[red]\x1b[2J"]
    rows = [
        (user, item, 1 + (u + i) % 5, None)
        for u, user in enumerate(names)
        for i, item in enumerate(names)
        if u != i
    ]
    make_workspace(
        tmp_path,
        rows,
        {item: names[i : i + 2] for i, item in enumerate(names)},
        [(item, 50) for item in names],
    )
    page = report(tmp_path)
    assert "<script>alert" not in page and "&lt;script&gt;alert" in page and "映画" in page
    for kind in ("reviewer", "item", "group"):
        for name in names:
            out = cli("explain", kind, name, "--workspace", tmp_path).out
            assert name.replace("\x1b", "�") in out and "\x1b" not in out


def test_report_lists_changes_and_bursts(tmp_path, report):
    rows, items, reference = generate_random_data(9, reviews=1500, days=4)
    rows += [(f"sock{n}", "i7", 1, "2024-01-04T12:00:00") for n in range(25)]
    make_workspace(tmp_path, rows, items | {"i7": "A"}, reference)
    write_csv(
        tmp_path / "incoming" / "bad.csv",
        ("user_id", "item_id", "rating"),
        [("u1", "i1", 4), ("u2", "i1", "x")],
    )
    assert "What changed" not in report(tmp_path, "2024-01-02")
    assert "No item received a burst" in report(tmp_path, "2024-01-03")
    page = report(tmp_path, "2024-01-04")
    assert "What changed since 2024-01-03" in page and "unreadable rating" in page

    changes = json.loads((tmp_path / "reports" / "latest" / "summary.json").read_text())["changes"]
    assert [(burst["item_id"], burst["n_low"] >= 25) for burst in changes["bursts"]] == [("i7", True)]
    assert changes["items"][0]["item_id"] == "i7"
    assert changes["fresh_reviews"] == len({row[:2] for row in rows if row[3] >= "2024-01-04"})
    index = (tmp_path / "reports" / "index.html").read_text()
    assert index.count("<polyline") == 5 and all(
        f'href="2024-01-0{day}/index.html"' in index for day in (2, 3, 4)
    )
