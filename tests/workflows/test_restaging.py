"""When only the previous date has changed, a large date keeps its tables and gets a new report."""

import datetime as dt
import json
import logging

import pytest

from pipeline.config.workspace import Workspace
from pipeline.publications.integrity import verify_publication
from pipeline.publications.reader import Publication
from pipeline.workflows.graph import GROUPS
from pipeline.workflows.run import run_date
from tests.support.workspaces import generate_random_data, make_workspace

PREVIOUS_DATE, DATE = dt.date(2024, 1, 5), dt.date(2024, 1, 10)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.publications.writer.MAX_COMPACTED_REVIEWS", 0)
    workspace = Workspace.open(make_workspace(tmp_path, *generate_random_data(3, reviews=600)))
    run_date(workspace, DATE)
    return workspace


def publish_previous_date(workspace, caplog):
    """Return whether DATE was scored again."""
    with caplog.at_level(logging.INFO, "crowdcred"):
        run_date(workspace, PREVIOUS_DATE)
    assert not verify_publication(Publication(workspace, DATE))
    assert Publication(workspace, DATE).summary["changes"]["since"] == str(PREVIOUS_DATE)
    return f"{DATE} {GROUPS.name}" in caplog.text


def read_report(workspace):
    publication = Publication(workspace, DATE)
    summary = json.loads(json.dumps(publication.summary), parse_float=lambda text: round(float(text), 9))
    return summary, publication.page.read_text(), set(publication.manifest.files)


def test_restaged_date_equals_a_rebuilt_one(workspace, caplog):
    assert not publish_previous_date(workspace, caplog)
    restaged = read_report(workspace)
    run_date(workspace, DATE)
    assert restaged == read_report(workspace)


def test_damaged_date_is_rebuilt(workspace, caplog):
    Publication(workspace, DATE).get_table_path("expertise").write_bytes(b"damaged")
    assert publish_previous_date(workspace, caplog)
