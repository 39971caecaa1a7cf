"""The fraud stage and its effect on calibration, on a synthetic workspace with attacks."""

import datetime as dt
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from pipeline.calibration.stage import calibrate_scores
from pipeline.config.workspace import Workspace
from pipeline.fraud import shuffle
from pipeline.fraud.inputs import open_review_source
from pipeline.fraud.reviews import Reviews
from pipeline.fraud.stage import detect_fraud
from pipeline.stages.context import StageContext
from pipeline.views.calibration import get_score_breakdowns
from pipeline.workflows.audit import audit_tables
from pipeline.workflows.graph import LOAD, SCORING
from tests.support.attacks import ATTACKS, Attack, AttackGenerator
from tests.support.fraud import DAY_COUNT, FIRST_DAY, SCALE, convert_to_frame, generate_site
from tests.support.planted import write_workspace

LAST_DATE = dt.date(2023, 12, 31)
GENERATOR = AttackGenerator(generate_site(2, 12_000), SCALE, seed=2)
BURST_ITEM, TREND_ITEM, *RING_ITEMS = GENERATOR.choose_targets(6, 50, 150)
TREND_DAY = FIRST_DAY + DAY_COUNT // 2
HONEST = GENERATOR.apply_lasting_change(np.array([TREND_ITEM]), TREND_DAY, -1.5)
BURST = GENERATOR.generate_attack(Attack(4, is_hijacked=True, is_under_way=True), np.array([BURST_ITEM]), -1)
RING = GENERATOR.generate_attack(ATTACKS["ring with 4 targets, 60 days"], np.array(RING_ITEMS), 1)
ATTACKED = Reviews.concatenate([HONEST, BURST, RING])
TABLES = ("calibrated_items", "calibrated_reviewers", "incidents", "incident_accounts")


@dataclass(frozen=True)
class Tables:
    items: pd.DataFrame
    reviewers: pd.DataFrame
    incidents: pd.DataFrame
    accounts: pd.DataFrame

    def get_item(self, key):
        return self.items.set_index("item_id").loc[str(key)]

    def get_incident(self, key):
        return self.incidents.set_index("item_id").loc[str(key)]

    def get_trust(self, keys):
        return self.reviewers.set_index("user_id").trust[keys.astype(str)]

    def list_accounts(self, key):
        return set(self.accounts.user_id[self.accounts.incident_id == self.get_incident(key).incident_id])


def take_snapshot(directory, reviews, date=LAST_DATE):
    write_workspace(directory, SCALE, reviews=convert_to_frame(reviews))
    context = StageContext(Workspace.open(directory), date, directory / f"run-{date}")
    for stage in (LOAD, *SCORING):
        stage(context)
    return context


def run_stages(context, verdicts=()):
    """`verdicts` are (user id, item id or None, is_fraud), written as the snapshot's table."""
    engine = context.engine
    user_keys, item_keys = (
        {int(row[f"{name}_id"]): row[f"{name}_key"] for row in engine.read_table(f"{name}s").to_pylist()}
        for name in ("user", "item")
    )
    rows = [(user_keys[user], item_keys.get(item), is_fraud) for user, item, is_fraud in verdicts]
    engine.write_rows("verdicts", "user_key int, item_key int, is_fraud boolean", rows)
    detect_fraud(context)
    calibrate_scores(context)
    frames = (pd.read_parquet(context.directory / "tables" / f"{name}.parquet") for name in TABLES)
    return Tables(*(frame.sort_values(list(frame.columns[:2]), ignore_index=True) for frame in frames))


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    with take_snapshot(tmp_path_factory.mktemp("attacked"), ATTACKED) as context:
        yield context


@pytest.fixture(scope="module")
def attacked(context):
    return run_stages(context)


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    with take_snapshot(tmp_path_factory.mktemp("honest"), HONEST) as context:
        return run_stages(context)


def compute_shift(tables, honest, key):
    after, before = tables.get_item(key), honest.get_item(key)
    return (after.score - before.score) / (after.mean_rating - before.mean_rating)


def test_incidents_list_the_attacks_and_nothing_else(attacked, honest):
    assert honest.incidents.empty and honest.accounts.empty
    expected = {str(BURST_ITEM): "burst"} | dict.fromkeys(map(str, RING_ITEMS), "ring")
    assert dict(zip(attacked.incidents.item_id, attacked.incidents.kind, strict=True)) == expected
    assert attacked.incidents.incident_id.nunique() == 2
    assert attacked.list_accounts(BURST_ITEM) == set(BURST.users.astype(str))
    assert (
        np.isin(np.unique(RING.users).astype(str), list(attacked.list_accounts(RING_ITEMS[0]))).mean() > 0.9
    )

    burst, times = attacked.get_incident(BURST_ITEM), convert_to_frame(BURST).timestamp.sort_values()
    assert (burst.start_time, burst.end_time) == (times.iloc[0], times.iloc[-1])
    assert (burst.first_seen, burst.status, burst.direction) == (times.iloc[4].date(), "open", "down")
    assert burst.n_accounts == attacked.get_item(BURST_ITEM).brigade_accounts == len(BURST)


@pytest.mark.parametrize("keys", [[BURST_ITEM], RING_ITEMS], ids=["burst", "ring"])
def test_scores_barely_move_and_intervals_widen(attacked, honest, keys):
    assert np.mean([abs(compute_shift(attacked, honest, key)) for key in keys]) <= 0.15
    for after, before in ((attacked.get_item(key), honest.get_item(key)) for key in keys):
        assert after.score_high - after.score_low > before.score_high - before.score_low


def test_trust_is_low_for_attackers_alone(attacked):
    assert attacked.get_trust(BURST.users).max() < 0.1
    assert attacked.get_trust(np.unique(RING.users)).median() < 0.1
    assert (attacked.get_trust(np.setdiff1d(HONEST.users, BURST.users)) == 1).mean() > 0.98


def test_explain_attributes_the_correction_to_the_incident(context):
    tables = run_stages(context)
    audit_tables(context)
    keys = {row["item_id"]: row["item_key"] for row in context.engine.read_table("items").to_pylist()}
    [breakdown] = get_score_breakdowns(context.engine, [keys[str(BURST_ITEM)]]).values()
    changes, item = {part.part: part.change for part in breakdown.parts}, tables.get_item(BURST_ITEM)
    assert sum(changes.values()) == pytest.approx(item.score - item.mean_rating)
    assert changes["brigades"] == pytest.approx(GENERATOR.means[BURST_ITEM] - item.mean_rating, abs=0.05)


def test_lasting_change_has_a_recent_score(attacked):
    item = attacked.get_item(TREND_ITEM)
    later = HONEST.ratings[(HONEST.items == TREND_ITEM) & (HONEST.days >= TREND_DAY)]
    assert attacked.items.recent_score.count() == attacked.items.trend_since.count() == 1
    assert abs(item.trend_since - dt.date(2023, 7, 2)).days < 15
    assert item.recent_score == pytest.approx(later.mean(), abs=0.25) and item.recent_score < item.score - 0.4


def test_reviews_with_a_fraud_verdict_make_no_trend(context):
    later = HONEST[(HONEST.items == TREND_ITEM) & (HONEST.days >= TREND_DAY)]
    verdicts = [(user, TREND_ITEM if user % 2 else None, True) for user in later.users]
    assert not run_stages(context, verdicts).items.recent_score.count()


@pytest.mark.parametrize("item", [None, BURST_ITEM], ids=["accounts", "reviews"])
def test_genuine_verdicts_restore_the_weight(context, attacked, honest, item):
    tables = run_stages(context, [(user, item, False) for user in BURST.users])
    incident, before = tables.get_incident(BURST_ITEM), attacked.get_incident(BURST_ITEM)
    assert (incident.incident_id, incident.status, incident.n_accounts) == (before.incident_id, "genuine", 0)
    assert not tables.list_accounts(BURST_ITEM) and tables.get_item(BURST_ITEM).brigade_accounts == 0
    assert tables.get_trust(BURST.users).median() == 1
    assert compute_shift(tables, honest, BURST_ITEM) > 0.5
    # The estimate made while the incident was open is close to the refitted score.
    assert before.score_with_incident == pytest.approx(tables.get_item(BURST_ITEM).score, abs=0.25)
    assert before.score_without_incident == pytest.approx(honest.get_item(BURST_ITEM).score, abs=0.1)


def test_fraud_verdicts_remove_the_weight_and_the_extra_width(context, attacked):
    tables = run_stages(context, [(user, BURST_ITEM, True) for user in BURST.users])
    incident = tables.get_incident(BURST_ITEM)
    assert (incident.status, incident.n_counted, incident.n_accounts) == ("fraud", 0, len(BURST))
    assert tables.get_item(BURST_ITEM).score_low > attacked.get_item(BURST_ITEM).score_low + 0.03


@pytest.mark.parametrize("is_fraud", [True, False])
@pytest.mark.parametrize(("new_count", "is_open"), [(4, False), (5, True)])
def test_decided_incident_reopens_only_with_new_accounts(context, new_count, is_open, is_fraud):
    tables = run_stages(context, [(user, BURST_ITEM, is_fraud) for user in BURST.users[new_count:]])
    assert tables.get_incident(BURST_ITEM).status == ("open" if is_open else ["genuine", "fraud"][is_fraud])
    if is_open and not is_fraud:
        assert tables.list_accounts(BURST_ITEM) == set(BURST.users[:new_count].astype(str))


def test_verdicts_apply_outside_incidents_and_a_review_overrides_its_account(context, attacked):
    item = next(key for key in np.flatnonzero(GENERATOR.counts == 6) if key not in RING.items)
    reviews = HONEST[HONEST.items == item]
    user = reviews.users[np.abs(reviews.ratings - reviews.ratings.mean()).argmax()]
    removed, one_review, restored = (
        run_stages(context, verdicts)
        for verdicts in (
            [(user, None, True)],
            [(user, item, True)],
            [(user, None, True), (user, item, False)],
        )
    )
    score = attacked.get_item(item).score
    change = removed.get_item(item).score - score
    assert abs(change) > 0.05 and removed.get_trust(np.array([user])).item() < 1e-5
    assert one_review.get_item(item).score - score == pytest.approx(change, abs=0.02)
    assert restored.get_item(item).score == pytest.approx(score, abs=0.02)


def test_site_with_only_fraud_has_finite_scores(context):
    run_stages(context, [(user, None, True) for user in np.unique(ATTACKED.users)])
    audit_tables(context)


def test_result_depends_on_the_reviews_up_to_the_date_alone(tmp_path, attacked):
    """The same tables come from later reviews being present, and from the attack arriving late."""
    date, is_early = LAST_DATE - dt.timedelta(days=2), ATTACKED.days < FIRST_DAY + DAY_COUNT - 2
    with take_snapshot(tmp_path / "whole", ATTACKED, date) as context:
        expected = run_stages(context)
    early = ATTACKED[is_early][np.random.default_rng(0).permutation(is_early.sum())]
    with take_snapshot(
        tmp_path / "late", early.exclude(BURST).exclude(RING), date - dt.timedelta(1)
    ) as context:
        assert run_stages(context).incidents.empty
    with take_snapshot(tmp_path / "late", early, date) as context:
        actual = run_stages(context)
    for name, frame in vars(expected).items():
        pd.testing.assert_frame_equal(getattr(actual, name), frame, rtol=0, atol=1e-9)
    growing, grown = expected.get_incident(BURST_ITEM), attacked.get_incident(BURST_ITEM)
    assert (growing.incident_id, growing.first_seen) == (grown.incident_id, grown.first_seen)
    assert growing.n_accounts < grown.n_accounts


def test_shuffle_sorts_whole_items_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(shuffle, "PARTITION_ROWS", 1000)
    reviews = replace(HONEST, days=np.where(HONEST.users % 7, HONEST.days, np.nan))
    with take_snapshot(tmp_path, reviews) as context:
        with open_review_source(context.engine, SCALE) as source:
            batches = list(source.map_items(lambda batch: batch))
        assert not list(context.engine.directory.glob(".shuffle*"))
    actual = Reviews.concatenate(batches)
    assert len(batches) > 5 and len(actual) == GENERATOR.counts[GENERATOR.counts >= 5].sum()
    assert sum(len(np.unique(batch.items)) for batch in batches) == len(np.unique(actual.items))
    assert np.array_equal(np.lexsort((actual.days, actual.items)), np.arange(len(actual)))
