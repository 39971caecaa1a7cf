"""`crowdcred panel` on a profiles file, and on a minimal workspace."""

import csv
import json

import pytest


@pytest.fixture
def panel(cli, table_1, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.json").write_text(json.dumps(table_1))
    return lambda *options: cli("panel", "--profiles", "people.json", *options)


def test_json_output(panel):
    actual = json.loads(panel("--size", 2, "--edge", 0.5, "--json").out)
    assert (sorted(actual["members"]), actual["value"], actual["upper_bound"]) == (["Alice", "Carol"], 18, 18)


def test_table_with_a_distribution(panel):
    text = panel("--size", 2, "--edge", 0.5, "--show", "avgRating Mexican").out
    assert "No panel can pass 18, so that is the best possible." in text
    assert ["high", "0.7", "to", "0.8", "60.0%", "50.0%"] in [line.split() for line in text.splitlines()]


def test_user_text_is_escaped_in_csv_and_terminal(panel, tmp_path):
    (tmp_path / "people.json").write_text(json.dumps({"=1+1": {"@[red]\x1b[2J": 1}, "日本": {}}))
    rows = list(csv.reader(panel("--csv").out.splitlines()))
    assert [rows[1][0], rows[1][4][:2], rows[2][0]] == ["'=1+1", "'@", "日本"]
    assert "@[red]" in panel().out and "\x1b" not in panel().out


def test_people_without_any_property_still_make_a_panel(panel, tmp_path):
    (tmp_path / "people.json").write_text('{"a": {}, "b": {}, "c": {}}')
    for objective in ("coverage", "representative"):
        actual = json.loads(panel("--size", 2, "--objective", objective, "--json").out)
        assert (actual["members"], actual["value"], actual["upper_bound"]) == (["a", "b"], 0, 0)


@pytest.mark.parametrize(
    ("options", "code", "key"),
    [
        (["--size", 0], "greater_than_equal", "size"),
        (["--size", 10**9], "less_than_equal", "size"),
        (["--must", "livesin tokio"], "unknown_group", None),
        (["--min", "livesIn"], "invalid_quota", None),
        (["--seated", "Zed"], "unknown_member", None),
        (["--for", "m1"], "profiles_without_items", "item"),
        (["--edge", 2], "less_than_equal", "edges"),
        (["--feedback", "nowhere.toml"], "unreadable_file", None),
        (["--feedback", "people.json"], "extra_forbidden", "Alice"),
        (["--seed", 1], "conflicting_options", None),
        (["--exact", 1, "--objective", "lottery"], "conflicting_options", None),
        (["--min", "livesIn=120%"], "int_parsing", "quotas.min"),
        (["--json", "--csv"], "conflicting_options", None),
        (["--size", 2, "--min", "livesIn Paris=2"], "infeasible_quotas", None),
    ],
)
def test_invalid_options_raise_usage_error(panel, options, code, key):
    result = panel(*options)
    assert (result.status, result.out, result.error.code, result.error.key) == (2, "", code, key)


def test_unknown_group_suggests_names(panel):
    assert "'livesIn Tokyo'" in panel("--must", "livesin tokio").err
    assert "low, high" in panel("--must", "avgRating Mexican: huge").err


@pytest.mark.parametrize(
    ("content", "code", "key"),
    [
        (b'{"a": {"age": 34}}', "less_than_equal", "a.age"),
        (b'{"a": {"age": NaN}}', "less_than_equal", "a.age"),
        (b'{"a": {"city": "Oslo"}}', "float_parsing", "a.city"),
        (b'{"a": {"x": 1},\n"b": ', "json_invalid", None),
        (b"[1, 2]", "dict_type", None),
        (b"{}", "no_profiles", None),
        (b"\xff\xfe{\x00", "invalid_encoding", None),
    ],
)
def test_invalid_profiles_raise_usage_error(panel, tmp_path, content, code, key):
    (tmp_path / "people.json").write_bytes(content)
    error = panel().error
    assert (error.exit_status, error.path.name, error.code, error.key) == (2, "people.json", code, key)


def test_a_workspace_of_one_review_and_no_catalogue(cli, tmp_path):
    (tmp_path / "crowdcred.toml").write_text('[reviews]\npath = "r.csv"\nscale = [1, 5]\n[panels.evaluation]')
    (tmp_path / "r.csv").write_text("user_id,item_id,rating\nann,film,3\n")
    assert cli("run", "--workspace", tmp_path).status == 0
    assert "The evaluation needs 5 items" in (tmp_path / "reports/latest/index.html").read_text()
    actual = json.loads(cli("panel", "--workspace", tmp_path, "--objective", "representative", "--json").out)
    assert (actual["members"], actual["value"], actual["expected_miss"]) == (["ann"], 1, 0)


def test_csv_cells_stay_text_under_any_delimiter(panel, tmp_path):
    (tmp_path / "people.json").write_text(json.dumps({"x;=1+1;": {'a\t@b; "-c': 1}, "y": {"d,+e": 1}}))
    text = panel("--csv").out
    for delimiter in ",;\t":
        cells = [cell.lstrip(' "') for line in text.splitlines() for cell in line.split(delimiter)]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_csv_lists_what_each_member_alone_brings(panel):
    rows = {
        row["user_id"]: row
        for row in csv.DictReader(panel("--size", 2, "--edge", 0.5, "--csv").out.splitlines())
    }
    assert rows["Carol"]["alone"].startswith("avgRating CheapEats: high (0.6 to 0.75); ")
    assert rows["Carol"]["n_alone"] == "4"


def test_lottery_prints_probabilities_and_weights(panel):
    options = ["--objective", "lottery", "--seed", 7, "--size", 2, "--min", "livesIn Tokyo=50%"]
    rows = list(csv.DictReader(panel(*options, "--csv").out.splitlines()))
    assert [float(row["probability"]) * float(row["weight"]) for row in rows] == pytest.approx([1, 1])
    assert json.loads(panel(*options, "--json").out)["lottery"]["min_probability"] == pytest.approx(1 / 3)
    assert "33.3%" in panel(*options).out
