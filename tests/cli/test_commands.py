import json
import shutil
import subprocess
import sys

import pytest

from pipeline.config.workspace import Workspace
from pipeline.workflows.run import run_date
from tests.conftest import EXAMPLE
from tests.support.workspaces import LATE_DATE


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    directory = shutil.copytree(EXAMPLE, tmp_path_factory.mktemp("published") / "example")
    run_date(Workspace.open(directory), LATE_DATE)
    return directory


@pytest.fixture
def explain(cli, published):
    return lambda *arguments: json.loads(cli("explain", *arguments, "--json", "--workspace", published).out)


def test_explain_reviewer_gives_shares_beside_the_prior(explain):
    found = explain("reviewer", "sf_fan")
    assert (found["rank"], found["categories"][0]) == (
        3,
        pytest.approx(
            {"category": "SF", "n_reviews": 2, "share": 2 / 3, "prior": 0.4, "expertise": 0.565685425}
        ),
    )


def test_explain_item_names_the_lacking_expertise(explain):
    assert [row["category"] for row in explain("item", "m7")["categories"] if row["lacking"]] == ["Adventure"]


def test_an_items_reviewers_as_a_group_score_as_the_item(explain):
    group = explain("group", "once", "broad", "sf_fan", "once")
    assert (group["n_reviewers"], group["ediv"], group["vdiv"]) == pytest.approx(
        (3, 0.987597522, 0.552071396)
    )
    assert (explain("group", "stray")["ediv"], explain("group", "stray")["vdiv"]) == (None, 0)


@pytest.mark.parametrize(
    ("arguments", "status", "says"),
    [
        (["explain", "item", "voyage"], 2, "Did you mean 'm1' (Star Voyage)?"),
        (["explain", "reviewer", "nobody"], 2, "No reviewer 'nobody'"),
        (["explain", "group", "broad", "nobody"], 2, "'nobody'"),
        (["explain", "item", "m1", "--as-of", "2024-01-01"], 1, "Nothing is published for 2024-01-01"),
        (["run", "--as-of", "01/02/2024"], 2, "not a date such as"),
        (["backfill", "--from", "2024-01-01"], 2, "either --from and --to, or --stale"),
    ],
)
def test_a_mistake_gets_a_sentence(cli, published, arguments, status, says):
    outcome = cli(*arguments, "--workspace", published)
    assert (outcome.status, outcome.out, says in outcome.err) == (status, "", True), outcome.err


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("[items]", "[itms]", "Did you mean `items`?"),
        ("scale = [1, 5]", "scale = [1, 5]\ndelimeter = ';'", "Did you mean `delimiter`?"),
        ("scale = [1, 5]", "", "`reviews.scale` is required"),
        ("[1, 5]", "[5, 1]", "`reviews.scale`: give the lowest"),
        ("[1, 5]", "[1, 5", "not valid TOML"),
        ("[items]", "[engine]\nmemory = '1MB'\n[items]", "`engine.memory`"),
    ],
)
def test_bad_settings_are_named(cli, example, old, new, says):
    settings = example / "crowdcred.toml"
    settings.write_text(settings.read_text().replace(old, new))
    outcome = cli("status", "--workspace", example)
    assert (outcome.status, says in outcome.err) == (2, True), outcome.err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["status"], {"airflow", "duckdb", "numpy"}),
        (["score", "--out", "out"], {"airflow", "pandas", "matplotlib", "pyspark"}),
    ],
)
def test_commands_import_only_what_they_need(cli, example, arguments, unwanted):
    cli("run", "--workspace", example)
    command = [sys.executable, "-X", "importtime", "-m", "pipeline", *arguments]
    done = subprocess.run(command, cwd=example, capture_output=True, text=True, check=True)
    assert not unwanted & {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
