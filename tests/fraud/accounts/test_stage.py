"""The account assessment through a whole run, on a synthetic site."""

import json

import pandas as pd
import pyarrow.parquet as pq
import pytest

from pipeline.config.workspace import Workspace
from pipeline.fraud.accounts.summary import RiskSummary
from pipeline.workflows.run import run_date
from tests.support.accounts import DISMISSED_RING, RING, RUN_DATE, TEXT_AUTHORS, write_attacked_site

VERDICTS = [
    ("u1", None, "fraud"),
    (TEXT_AUTHORS[0], None, "genuine"),
    (TEXT_AUTHORS[1], "blender", "fraud"),
    *((user, f"i{item}", "genuine") for user in DISMISSED_RING for item in range(10, 17)),
]


@pytest.fixture(scope="module")
def publication(tmp_path_factory):
    directory = write_attacked_site(tmp_path_factory.mktemp("risk"), VERDICTS)
    run_date(Workspace.open(directory), RUN_DATE)
    return directory / "reports" / str(RUN_DATE)


def read_table(publication, name):
    return pd.read_parquet(publication / "tables" / f"{name}.parquet").set_index("user_id").sort_index()


def test_every_reviewer_has_a_risk_and_only_evidence_up_to_the_date_makes_suspects(publication):
    risks = read_table(publication, "reviewer_risk")
    summary = json.loads((publication / "summary.json").read_text())["account_risk"]

    assert risks.index.equals(read_table(publication, "reviewers").index)
    assert set(risks.index[risks.is_suspect]) == {"copier", "u1", *TEXT_AUTHORS[1:], *RING}
    assert RiskSummary.model_validate(summary).n_suspects == risks.is_suspect.sum()
    assert summary["model_status"] == "too_few_verdicts"


def test_reasons_give_the_numbers_of_the_evidence(publication):
    reasons = read_table(publication, "reviewer_risk").reasons

    assert "2 other accounts" in reasons[TEXT_AUTHORS[2]]
    assert "7 of its 7 items" in reasons[RING[0]]
    assert "40 ratings" in reasons["copier"]


def test_verdicts_decide_the_risk(publication):
    risks = read_table(publication, "reviewer_risk")

    assert risks.verdict.dropna().to_dict() == {"u1": "fraud", TEXT_AUTHORS[0]: "genuine"}
    assert list(risks.risk[["u1", TEXT_AUTHORS[0]]]) == [1, 0]
    assert (read_table(publication, "calibrated_reviewers").trust[DISMISSED_RING] == 1).all()


def test_colluders_and_copiers_are_not_presented_as_accurate_or_trustworthy(publication):
    ranks = read_table(publication, "calibrated_reviewers").rank(pct=True).loc[["copier", *RING]]

    assert (ranks.expected_rss > 0.9).all()
    assert (ranks.noise > 0.9).all()
    assert (ranks.trust < 0.02).all()


def test_no_review_text_is_published(publication):
    assert not any("text" in pq.read_schema(file).names for file in publication.rglob("*.parquet"))
