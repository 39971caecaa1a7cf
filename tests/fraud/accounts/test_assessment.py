import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.fraud.accounts.risk import NEGLIGIBLE_RISK, SUSPECT_RISK
from tests.support.accounts import (
    DAY_COUNT,
    FIRST_DAY,
    add_account,
    assess_reviews,
    generate_honest_reviews,
    get_consensus_ratings,
)


@pytest.fixture(scope="module")
def honest():
    return generate_honest_reviews()


@pytest.mark.parametrize("seed", range(4))
def test_independent_reviewers_are_neither_suspects_nor_discounted(seed):
    actual, summary = assess_reviews(generate_honest_reviews(seed))

    assert summary.n_suspects == 0
    assert (actual.independence == 1).mean() > 0.998
    assert actual.reasons.str.contains(r"\d").all()


def test_behaviour_alone_ranks_an_account_high_without_accusing_it(honest):
    reviews = add_account(
        honest, "importer", {f"i{item}": 1 + 9 * (item % 2) for item in range(300)}, FIRST_DAY
    )

    actual, _ = assess_reviews(reviews)

    assert actual.risk.rank(pct=True)["importer"] > 0.9
    assert actual.risk["importer"] < NEGLIGIBLE_RISK
    assert "300 reviews" in actual.reasons["importer"]


def test_new_account_is_less_suspect_than_an_abandoned_one(honest):
    reviews = add_account(honest, "new", {"i1": 7, "i2": 6}, FIRST_DAY + DAY_COUNT - 1)
    reviews = add_account(reviews, "abandoned", {"i1": 7, "i2": 6}, FIRST_DAY)

    risk = assess_reviews(reviews)[0].risk

    assert risk["new"] < risk["abandoned"]


def test_copier_of_item_means_is_a_suspect(honest):
    actual, summary = assess_reviews(add_account(honest, "copier", get_consensus_ratings(honest, 25)))

    assert summary.n_suspects == 1
    assert actual.risk["copier"] >= SUSPECT_RISK
    assert actual.independence["copier"] < 0.3
    assert actual.reasons["copier"].startswith("25 ratings")


def test_constant_rater_of_average_items_is_no_copier(honest):
    ratings = {item: 7 for item, rating in get_consensus_ratings(honest, 150).items() if rating == 7}

    assert assess_reviews(add_account(honest, "constant", ratings))[1].n_suspects == 0


def test_near_duplicate_accounts_count_as_about_one(honest):
    ratings = {f"i{item}": 2 + item % 8 for item in range(12)}
    reviews = add_account(add_account(honest, "first", ratings), "second", ratings)

    actual, summary = assess_reviews(reviews)

    assert summary.n_suspects == 2
    assert actual.independence[["first", "second"]].sum() == pytest.approx(1, abs=0.15)


def test_anonymous_reviewers_are_not_suspect_for_their_single_review(honest):
    rows = [
        (f"{prefix}{index}", f"i{index}", 7, FIRST_DAY)
        for prefix in ("anonymous:", "named")
        for index in range(200)
    ]
    actual, _ = assess_reviews(pd.concat([honest, pd.DataFrame(rows, columns=honest.columns)]))

    ranks = actual.risk.rank(pct=True)
    assert ranks.filter(like="anonymous:").median() < 0.6 < 0.8 < ranks.filter(like="named").median()
    assert not actual.reasons.filter(like="anonymous:").str.contains("day").any()


def test_account_verdicts_override_the_evidence(honest):
    reviews = add_account(honest, "copier", get_consensus_ratings(honest, 25))

    actual, _ = assess_reviews(reviews, {"copier": False, "u1": True})

    assert list(actual.risk[["copier", "u1"]]) == [0, 1]
    assert actual.independence["copier"] == 1


def test_result_is_independent_of_keys_and_batches():
    reviews = generate_honest_reviews(item_count=100)
    for member in range(6):
        reviews = add_account(reviews, f"clone{member}", {f"i{item}": 1 for item in range(7)})
    reviews.loc[::5, "day"] = np.nan

    expected, _ = assess_reviews(reviews)
    actual, _ = assess_reviews(reviews.sample(frac=1, random_state=0), batch_count=7)

    pd.testing.assert_frame_equal(actual, expected, rtol=0, atol=1e-9)


@settings(max_examples=40)
@given(
    st.lists(
        st.tuples(
            st.sampled_from("abcde"),
            st.sampled_from("uvwxyz"),
            st.sampled_from([1, 5.5, 10]),
            st.sampled_from([np.nan, -1000, 0, FIRST_DAY]),
        ),
        min_size=1,
        max_size=30,
        unique_by=lambda row: row[:2],
    )
)
@pytest.mark.filterwarnings("error")
def test_every_reviewer_of_a_tiny_site_has_a_valid_risk_and_reasons(rows):
    reviews = pd.DataFrame(rows, columns=["user_id", "item_id", "rating", "day"])

    actual, _ = assess_reviews(reviews)

    assert set(actual.index) == set(reviews.user_id)
    assert actual.risk.between(0, 1).all()
    assert actual.reasons.str.contains(r"\d").all()
