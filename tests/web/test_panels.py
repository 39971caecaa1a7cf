"""The panel and evaluation routes."""

import json
import shutil
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.common.errors import UsageError
from pipeline.config.panels import NamedPanel, PanelSettings, Quota
from pipeline.config.workspace import Workspace
from pipeline.panels.serialization import format_toml
from pipeline.web.panel_parameters import PanelParameters
from pipeline.web.parameters import DateParameters
from pipeline.web.refinement import Refinement
from pipeline.web.urls import UrlBuilder
from pipeline.workflows.panels import save_named_panel
from tests.support.web import EARLIER, NEWEST, ODD_USER, create_client, parse_csv
from tests.support.workspaces import read_published_tables


def test_api_panel_equals_command_output(client, cli, site):
    query = "?name=fans&size=5&ignore=activity&declined=u1&quotas=1::avgRating B&quotas=:1:visitFreq C"
    options = [
        "--name",
        "fans",
        "--size",
        5,
        "--ignore",
        "activity",
        "--declined",
        "u1",
        "--max",
        "visitFreq C=1",
    ]
    command = ["panel", *options, "--workspace", site]
    assert client.get(f"/api/panel{query}").json()["panel"] == json.loads(cli(*command, "--json").out)
    assert client.get(f"/api/panel.csv{query}").content.decode("utf-8-sig") == cli(*command, "--csv").out


def test_an_id_is_no_formula_in_the_csv(client):
    rows = parse_csv(client.get("/api/panel.csv", params={"seated": ODD_USER}).content.decode("utf-8-sig"))
    assert rows[0]["user_id"] == f"'{ODD_USER}"


def test_pasted_snippets_give_their_panels_without_a_restart(writable_site):
    client, path = create_client(writable_site), writable_site / "crowdcred.toml"
    expected = {}
    for size in (3, 4):
        parameters = {"name": "fans", "size": size, "declined": ODD_USER}
        snippet = client.get("/api/panel.toml", params=parameters).text
        [name] = tomllib.loads(snippet)["panels"]["named"]
        expected[name] = client.get("/api/panel", params=parameters).json()
        path.write_text(path.read_text() + snippet, encoding="utf-8")
    assert {name: client.get(f"/api/panel?name={name}").json() for name in expected} == expected
    path.write_text("[half an edit")
    assert client.get(f"/api/panel?name={name}").json() == expected[name]


def test_saved_bucket_keeps_its_range_on_another_date(writable_site):
    client = create_client(writable_site)
    query = f"date={EARLIER}&must=activity:+low&size=100"
    response = client.post(f"/panel?{query}", data={"save_as": "few"}, headers={"Origin": "http://localhost"})
    assert response.status_code == 200
    [selector] = Workspace.open(writable_site).settings.panels.named["few"].must
    low, high = map(int, selector.removeprefix("activity: ").split(" to "))
    for date in (EARLIER, NEWEST):
        reviewers = read_published_tables(writable_site, date)["reviewers"]
        members = client.get(f"/api/panel?name=few&date={date}").json()["panel"]["members"]
        assert set(members) == set(reviewers.user_id[reviewers.n_reviews.between(low, high)])


@pytest.mark.parametrize(
    ("query", "name", "origin", "status"),
    [
        ("", "new", "http://other.example", 403),
        ("", "fans", "http://localhost", 422),
        ("", "Bad name]", "http://localhost", 422),
        ("must=nothing", "new", "http://localhost", 422),
    ],
)
def test_rejected_save_changes_nothing(client, site, query, name, origin, status):
    before = (site / "crowdcred.toml").read_bytes()
    response = client.post(f"/panel?{query}", data={"save_as": name}, headers={"Origin": origin})
    assert (response.status_code, (site / "crowdcred.toml").read_bytes()) == (status, before)


@pytest.mark.parametrize(
    "section",
    [
        "",
        "[panels]\nnamed = {}",
        "[panels]\nnamed = { a = { size = 2 } }",
        "[panels.named.a]\nsize = 2\n[report]",
    ],
)
def test_saving_keeps_the_rest_of_the_settings(tmp_path, section):
    path = tmp_path / "crowdcred.toml"
    path.write_text(f'# A comment\n[reviews]\npath = "r.csv"\nscale = [1, 5]\n{section}')
    path.chmod(0o640)
    workspace, panel = Workspace.open(tmp_path), NamedPanel(quotas=[Quota(group='é "x"', min="5%")])
    for name in ("a", "b", "a"):
        save_named_panel(workspace, name, panel, overwrite=True)
    assert Workspace.open(tmp_path).settings.panels.named == {"a": panel, "b": panel}
    assert path.read_text().startswith("# A comment") and path.stat().st_mode & 0o777 == 0o640
    with pytest.raises(UsageError) as raised:
        save_named_panel(workspace, "everyone", panel)
    assert raised.value.code == "panel_exists"


def test_evaluation_search_without_a_match_shows_no_other_item(client):
    page = client.get("/evaluation?q=zzz").text
    assert "No item matches" in page and 'class="opinions"' not in page
    assert client.get("/evaluation?item=zzz").status_code == 404


def test_an_edited_profiles_file_is_read_again(writable_site):
    client = create_client(writable_site)
    assert len(client.get("/api/panel?name=travellers").json()["panel"]["members"]) == 5
    (writable_site / "podium_profiles.json").write_text('{"Zoe": {"livesIn Oslo": 1}}')
    assert client.get("/api/panel?name=travellers").json()["panel"]["members"] == ["Zoe"]


names = st.text(min_size=1, max_size=8).filter(lambda text: text.isprintable() and text == text.strip())


lists = st.lists(names, max_size=2, unique=True)


named_panels = st.builds(
    NamedPanel,
    size=st.integers(1, 100),
    item=st.none() | names,
    must=lists,
    ignore=lists,
    seated=lists,
    quotas=st.lists(st.builds(Quota, group=names, max=st.none() | st.integers(0, 3)), max_size=1),
)


@given(start=named_panels, request_=named_panels)
def test_request_round_trips_through_url_and_toml(start, request_):
    refinement, query = Refinement("x", start, request_), {}
    for key, value in UrlBuilder("/panel", DateParameters()).list_fields(**refinement.parameters):
        query[key] = value if key in ("name", "size", "item") else [*query.get(key, []), value]
    assert (
        Refinement.from_parameters(PanelParameters(**query), PanelSettings(named={"x": start})) == refinement
    )
    assert PanelSettings(
        **tomllib.loads(format_toml(refinement.suggested_name, request_))["panels"]
    ).named == {refinement.suggested_name: request_}


def test_infeasible_panel_page_keeps_controls(client):
    page = client.get("/panel?must=activity&must_not=activity")
    assert page.status_code == 422 and "Nobody is eligible. Drop must not" in page.text
    assert 'href="/panel?must=activity#feedback" aria-label="Remove: Must not: activity"' in page.text


def test_date_without_evaluation_falls_back_on_command_result(writable_site):
    client, reports = create_client(writable_site), writable_site / "reports"
    assert client.get("/api/evaluation").json()["of_this_date"]
    shutil.copytree(reports / "latest" / "evaluation", reports / "evaluation")
    assert not client.get(f"/api/evaluation?date={EARLIER}").json()["of_this_date"]
    assert "no evaluation of its own" in client.get(f"/evaluation?date={EARLIER}").text
