"""Calibration through `crowdcred run` and `crowdcred explain`."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest

from pipeline.calibration.baselines import stage as scoreboard
from pipeline.calibration.stage import calibrate_scores
from pipeline.common.errors import RunError
from pipeline.config.workspace import Workspace
from pipeline.fraud.stage import detect_fraud
from pipeline.stages.context import StageContext
from pipeline.views.calibration import get_score_breakdowns
from pipeline.workflows.audit import audit_tables
from pipeline.workflows.graph import LOAD, SCORING
from tests.support.planted import generate_ratings, write_workspace

TRUTH = generate_ratings(1, 8_000, 6, 20)
TARGET = str(np.flatnonzero((TRUTH.sizes >= 30) & (TRUTH.sizes < 60))[0])
TITLE = "<script>$5 or $10</script> 映画"
HONEST = pd.DataFrame({"user_id": TRUTH.users, "item_id": TRUTH.items}).astype(str)
HONEST["rating"] = np.rint(TRUTH.ratings).clip(0, 10)
BRIGADE = pd.DataFrame({"user_id": [f"new{n}" for n in range(40)], "item_id": TARGET, "rating": 0.0})
IDS = np.arange(len(TRUTH.quality)).astype(str)
SOURCES = {
    "reviews": pd.concat([HONEST, BRIGADE], ignore_index=True),
    "items": pd.DataFrame({"item_id": IDS, "categories": TRUTH.category, "title": TITLE}),
    "reference": pd.DataFrame({"item_id": IDS, "score": TRUTH.quality.clip(0, 10)}),
}


def build_workspace(directory, **changed):
    return write_workspace(directory, (0, 10), **SOURCES | changed)


def run_calibration(directory):
    with StageContext(Workspace.open(directory), dt.date(2030, 1, 1), directory / "run") as run:
        for stage in (LOAD, *SCORING, detect_fraud, calibrate_scores, scoreboard.compare_baselines):
            stage(run)
    return run


def read_calibrated(run, name):
    rows = pd.read_parquet(run.directory / "tables" / f"calibrated_{name}.parquet")
    return rows.set_index(rows.columns[0]).sort_index()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with run_calibration(build_workspace(tmp_path_factory.mktemp("planted"))) as run:
        yield run


def test_the_reference_changes_no_item_score(run, tmp_path):
    without = run_calibration(build_workspace(tmp_path, reference=pd.DataFrame()))
    pd.testing.assert_frame_equal(
        read_calibrated(without, "items"), read_calibrated(run, "items"), rtol=0, atol=1e-9
    )
    assert {row["test"] for row in without.read_metadata("scoreboard")["rows"]} == {"held-out"}


def test_the_order_of_loading_changes_nothing(run, tmp_path):
    shuffled = SOURCES["reviews"].sample(frac=1, random_state=0)
    run_calibration(build_workspace(tmp_path, reviews=shuffled[:2000]))
    again = run_calibration(build_workspace(tmp_path, reviews=shuffled))
    for name in ("items", "reviewers"):
        pd.testing.assert_frame_equal(
            read_calibrated(again, name), read_calibrated(run, name), rtol=0, atol=1e-9
        )
    boards = (pd.DataFrame(each.read_metadata("scoreboard")["rows"]) for each in (run, again))
    pd.testing.assert_frame_equal(*boards, rtol=0, atol=1e-9)


def test_held_out_ratings_do_not_leak_into_the_scores(tmp_path):
    """With ratings of pure noise, no method can have an error below the noise."""
    noise = HONEST.assign(rating=np.random.default_rng(0).uniform(0, 10, len(HONEST)))
    rows = run_calibration(build_workspace(tmp_path, reviews=noise)).read_metadata("scoreboard")["rows"]
    errors = [row["value"] for row in rows if (row["test"], row["group_size"]) == ("held-out", "all")]
    assert min(errors) == pytest.approx(noise.rating.std(), rel=0.015)
    assert errors[0] > 1.02 * min(errors)


def test_large_data_is_tested_on_a_sample(run, tmp_path, monkeypatch):
    monkeypatch.setattr(scoreboard, "MAX_REFIT_REVIEWS", len(SOURCES["reviews"]) // 2)
    sampled, whole = (
        run_calibration(build_workspace(tmp_path)).read_metadata("scoreboard"),
        run.read_metadata("scoreboard"),
    )
    ratings = [
        max(row["n"] for row in board["rows"] if row["test"] == "held-out") for board in (sampled, whole)
    ]
    assert (sampled["folds_run"], whole["folds_run"]) == (1, 4)
    assert 1 / 16 < ratings[0] / ratings[1] < 1 / 5


def test_the_parts_add_up_and_leave_little_to_the_scale(run):
    items = run.engine.read_table("items").to_pandas().set_index("item_key")
    accounts = get_score_breakdowns(run.engine, items.index.tolist())
    parts = pd.DataFrame({key: {p.part: p.change for p in a.parts} for key, a in accounts.items()}).T
    scores = read_calibrated(run, "items").score[items.item_id].to_numpy()
    np.testing.assert_allclose(parts.loc[items.index].sum(axis=1), scores - items.mean_rating, atol=1e-9)
    assert parts.scale.abs().mean() < 0.2 * parts.abs().sum(axis=1).mean()
    assert items.item_id[parts.index[parts.brigades.abs() > 1e-9]].tolist() == [TARGET]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("items", lambda rows: rows.assign(score=np.nan)),
        ("items", lambda rows: rows.assign(score_high=11.0)),
        ("items", lambda rows: rows.assign(score_low=rows.score + 0.01)),
        ("items", lambda rows: rows[1:]),
        ("items", lambda rows: pd.concat([rows, rows[:1]])),
        ("reviewers", lambda rows: rows.assign(noise=0.0)),
        ("reviewers", lambda rows: rows.assign(expected_rss=np.inf)),
        ("reviewers", lambda rows: rows[1:]),
    ],
)
def test_the_audits_catch_damage(run, name, damage):
    file = run.directory / "tables" / f"calibrated_{name}.parquet"
    original = file.read_bytes()
    try:
        damage(pd.read_parquet(file)).to_parquet(file, index=False)
        with pytest.raises(RunError, match=f"calibrated_{name}"):
            audit_tables(run)
    finally:
        file.write_bytes(original)


def test_the_report_and_explain_show_a_brigade(cli, tmp_path):
    directory = build_workspace(tmp_path)
    assert cli("run", "--workspace", directory).status == 0
    page = (directory / "reports/latest/index.html").read_text(encoding="utf-8")
    flags = page[page.index('id="attention"') : page.index('id="findings"')]
    assert "1 open incident" in flags
    assert f">{TARGET}</span>" in flags
    assert "<script>$5" not in page
    assert "The calibrated score wins" in page
    assert "low ratings in incidents" in page[page.index("The most under-rated") :]
    assert len(pd.read_csv(directory / "reports/latest/figures/scoreboard.csv")) >= 16

    assert "Its 40 ratings" in cli("explain", "item", TARGET, "--workspace", directory).out
    assert "this account is suspect" in cli("explain", "reviewer", "new7", "--workspace", directory).out
    harshest = np.where(np.bincount(TRUTH.users) >= 20, TRUTH.bias, 0).argmin()
    assert ": harsh" in cli("explain", "reviewer", harshest, "--workspace", directory).out


def test_the_example_is_too_small_to_judge(cli, example):
    assert cli("run", "--workspace", example).status == 0
    page = (example / "reports/latest/index.html").read_text(encoding="utf-8")
    assert page[page.index("Scoreboard") : page.index("The best items")].count("Too little data") == 2
    item = json.loads(cli("explain", "item", "m1", "--json", "--workspace", example).out)
    distance = sum(part["change"] for part in item["calibration"]["parts"])
    assert item["mean_rating"] + distance == pytest.approx(item["calibration"]["score"])


@pytest.mark.parametrize("reviews", [HONEST[:1], HONEST.assign(rating=7.0)], ids=["one", "all equal"])
def test_bare_reviews_are_published(cli, tmp_path, reviews):
    """No categories, no reference and no dates."""
    directory = write_workspace(tmp_path, (0, 10), reviews=reviews)
    assert cli("run", "--workspace", directory).status == 0
    scores = pd.read_parquet(directory / "reports/latest/tables/calibrated_items.parquet").score
    np.testing.assert_allclose(scores, reviews.rating.iloc[0])
