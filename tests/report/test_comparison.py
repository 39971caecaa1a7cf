"""`crowdcred compare` on two synthetic workspaces."""

import json
import shutil

from tests.support.web import parse_csv


def test_table_has_each_workspaces_effects_and_scoreboard(cli, site, tmp_path):
    other = shutil.copytree(site, tmp_path / "=<b id=injected>", symlinks=True)
    shutil.rmtree(other / "reports" / "2024-01-10")
    for _ in range(2):  # a comparison replaces an earlier one
        assert cli("compare", site, other, "--out", tmp_path / "out").status == 0
    rows = parse_csv((tmp_path / "out" / "comparison.csv").read_text(encoding="utf-8-sig"))
    for name, directory in (
        (site.name, site / "reports/2024-01-10"),
        (f"'{other.name}", other / "reports/2024-01-05"),
    ):
        summary = json.loads((directory / "summary.json").read_text())
        expected = {("effect", key): finding["low"] for key, finding in summary["findings"].items()}
        expected |= {
            (x["test"], x["method"]): x["low"]
            for x in summary["scoreboard"]["rows"]
            if x["group_size"] == "all"
        }
        actual = {
            (x["section"], x["name"]): float(x["low"]) if x["low"] else None
            for x in rows
            if x["dataset"] == name
        }
        assert actual == expected
    page = (tmp_path / "out" / "index.html").read_text()
    assert "<circle" in page and "<b id=injected>" not in page


def test_unpublished_workspace_and_foreign_page_are_errors(cli, site, example, tmp_path):
    assert cli("compare", site, example, "--out", tmp_path).error.path == example
    (tmp_path / "index.html").write_text("mine")
    assert cli("compare", site, "--out", tmp_path).error.code == "foreign_file"
    assert (tmp_path / "index.html").read_text() == "mine"
