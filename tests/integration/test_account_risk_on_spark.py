import pandas as pd
import pytest

from pipeline.config.workspace import Workspace
from pipeline.fraud.stage import detect_fraud
from pipeline.stages.context import StageContext
from pipeline.workflows.graph import LOAD, SCORING
from tests.support.accounts import RUN_DATE, TEXT_AUTHORS, generate_honest_reviews, write_attacked_site
from tests.support.spark import SPARK_SETTINGS, needs_spark

pytestmark = [pytest.mark.spark, needs_spark]


def assess_site(directory, stages):
    with StageContext(Workspace.open(directory), RUN_DATE, directory / "run") as context:
        for stage in stages:
            stage(context)
        risks = pd.read_parquet(context.directory / "tables" / "reviewer_risk.parquet")
        return risks.set_index("user_id").sort_index(), context.read_metadata("account_risk")


def test_reviewer_risk_with_texts_and_a_model_is_the_same_on_spark(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.engine.spark.engine.MIN_CLUSTER_BYTES", 0)
    means = generate_honest_reviews().groupby("user_id").rating.mean().drop(TEXT_AUTHORS)[::4]
    write_attacked_site(
        tmp_path, [(user, None, "fraud" if mean > 8 else "genuine") for user, mean in means.items()]
    )
    expected, expected_summary = assess_site(tmp_path, (LOAD, *SCORING, detect_fraud))
    with (tmp_path / "crowdcred.toml").open("a") as settings:
        settings.write(SPARK_SETTINGS)

    actual, summary = assess_site(tmp_path, [detect_fraud])

    assert summary["model_status"] == "used"
    assert summary["n_suspects"] == expected_summary["n_suspects"]
    assert expected.is_suspect[TEXT_AUTHORS].all()
    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-9)
