import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from pipeline.fraud.accounts import learning
from pipeline.fraud.accounts.summary import MIN_VERDICTS_PER_CLASS
from tests.support.accounts import assess_reviews, generate_honest_reviews


@pytest.fixture(scope="module")
def reviews():
    """Paid accounts behave like the others, but half of their reviews go to 30 clients."""
    rng = np.random.default_rng(0)
    frame = generate_honest_reviews(user_count=1200)
    is_paid = frame.user_id.str[1:].astype(int) < 150
    is_redirected = is_paid & (rng.random(len(frame)) < 0.5)
    frame.loc[is_redirected, "item_id"] = [f"i{item}" for item in rng.integers(30, size=is_redirected.sum())]
    return frame.drop_duplicates(["user_id", "item_id"])


@pytest.fixture(scope="module")
def baseline(reviews):
    return assess_reviews(reviews)[0]


@pytest.fixture(scope="module")
def labels(baseline):
    return pd.Series(baseline.index.str[1:].astype(int) < 150, baseline.index)


def test_model_takes_over_and_finds_accounts_without_a_verdict(reviews, baseline, labels):
    known, unknown = labels[::2], labels[1::2]

    actual, summary = assess_reviews(reviews, known.to_dict())

    held_out_auc = roc_auc_score(unknown, actual.risk[unknown.index])
    assert summary.model_status == "used"
    assert held_out_auc > max(0.8, roc_auc_score(unknown, baseline.risk[unknown.index]) + 0.15)
    assert summary.model.auc == pytest.approx(held_out_auc, abs=0.07)
    assert summary.model.precision > 0.6
    assert summary.model.recall > 0.3


@pytest.mark.parametrize(
    ("fraud_count", "genuine_count"), [(100, 0), (0, 500), (3, 3), (MIN_VERDICTS_PER_CLASS - 1, 500)]
)
def test_few_or_one_sided_verdicts_change_no_other_account(
    reviews, baseline, labels, fraud_count, genuine_count
):
    known = pd.concat([labels[labels][:fraud_count], labels[~labels][:genuine_count]])

    actual, summary = assess_reviews(reviews, known.to_dict())

    assert summary.model_status == "too_few_verdicts"
    pd.testing.assert_frame_equal(actual.drop(known.index), baseline.drop(known.index))


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_verdicts_cross_validate_at_chance_and_are_not_used(reviews, baseline, seed):
    known = pd.Series(np.random.default_rng(seed).random(600) < 0.3, baseline.index[::2])

    actual, summary = assess_reviews(reviews, known.to_dict())

    assert summary.model.auc == pytest.approx(0.5, abs=0.12)  # label leakage would raise it
    assert summary.model_status == "not_better"
    pd.testing.assert_frame_equal(actual.drop(known.index), baseline.drop(known.index))


def test_fraud_heavy_verdicts_implicate_a_limited_number_of_accounts(reviews, baseline, labels):
    known = pd.concat([labels[labels][:80], labels[~labels][:40]])

    actual, summary = assess_reviews(reviews, known.to_dict())

    limit = baseline.risk.sum() + learning.MAX_ACCOUNTS_PER_FRAUD_VERDICT * 80
    assert summary.model_status == "used"
    assert actual.risk.drop(known.index).sum() <= limit


def test_model_is_independent_of_keys_and_batches(reviews, labels):
    expected, _ = assess_reviews(reviews, labels[::2].to_dict())

    actual, _ = assess_reviews(reviews.sample(frac=1, random_state=0), labels[::2].to_dict(), batch_count=5)

    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-7)


def test_training_uses_a_sample_of_very_many_verdicts(reviews, labels, monkeypatch):
    monkeypatch.setattr(learning, "MAX_TRAINING_ACCOUNTS", 400)

    actual, summary = assess_reviews(reviews, labels.to_dict())

    assert summary.model_status == "used"
    assert (actual.risk == labels).all()
