import numpy as np
import pandas as pd
import pytest

from pipeline.fraud.accounts import similarity
from pipeline.fraud.accounts.signals import measure_accounts
from tests.support.accounts import FrameSource, add_account, generate_honest_reviews


def measure_similarity(reviews):
    source = FrameSource(reviews)
    return pd.DataFrame(vars(measure_accounts(source).similarity), source.user_ids)


def compute_nearest_cosines(reviews):
    """The reference: all pairs of the accounts that fit in a sketch."""
    tokens = pd.crosstab(reviews.user_id, [reviews.item_id, reviews.rating > 5.5])
    vectors = tokens * np.log((len(tokens) + 1) / tokens.sum())
    vectors = vectors[tokens.sum(axis=1) >= similarity.MIN_SHARED_TOKENS]
    unit_vectors = vectors.to_numpy() / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = unit_vectors @ unit_vectors.T
    np.fill_diagonal(cosines, 0)
    return pd.Series(cosines.max(axis=1), vectors.index)


@pytest.mark.parametrize("seed", range(3))
def test_cosine_never_exceeds_the_all_pairs_reference_and_reaches_it_for_close_pairs(seed):
    reviews = generate_honest_reviews(seed, user_count=800, item_count=120)
    reviews = reviews.groupby("user_id").head(similarity.SKETCH_SIZE)
    partial_copies = (
        reviews.groupby("user_id").filter(lambda rows: len(rows) >= 8).sample(frac=0.7, random_state=0)
    )
    reviews = pd.concat([reviews, partial_copies.assign(user_id="copy of " + partial_copies.user_id)])

    expected = compute_nearest_cosines(reviews)
    actual = measure_similarity(reviews).cosine[expected.index]

    assert (actual <= expected + 1e-6).all()
    assert np.isclose(actual, expected)[expected.index.str.startswith("copy")].mean() > 0.85


def test_accounts_that_share_most_ratings_are_coordinated_despite_filler_reviews():
    reviews, rng = generate_honest_reviews(), np.random.default_rng(1)
    for member in range(12):
        fillers = {f"i{item}": 7 for item in rng.choice(np.arange(20, 400), 3, replace=False)}
        reviews = add_account(reviews, f"ring{member}", {f"i{item}": 1 for item in range(10)} | fillers)

    actual = measure_similarity(reviews)

    is_member = actual.index.str.startswith("ring")
    assert (actual.coordination[is_member] > 0.6).all()
    assert (actual.shared_count[is_member] >= 10).all()
    assert (actual.coordination[~is_member] < 0.3).all()


def test_opposite_ratings_of_the_same_items_are_not_similar():
    reviews = generate_honest_reviews()
    for user_id, rating in (("fan", 10), ("critic", 1)):
        reviews = add_account(reviews, user_id, {f"rare{item}": rating for item in range(8)})

    assert (measure_similarity(reviews).cosine[["fan", "critic"]] == 0).all()


def test_one_item_shared_with_a_ring_gives_no_association():
    reviews = generate_honest_reviews()
    for member in range(20):
        reviews = add_account(reviews, f"ring{member}", {f"target{item}": 10 for item in range(8)})
    reviews = add_account(reviews, "bystander", {"target0": 10, "other1": 7, "other2": 4})

    association = measure_similarity(reviews).association

    assert association["bystander"] == pytest.approx(0)
    assert association["ring0"] > 0.5


def test_compared_pairs_are_linear_in_a_group_of_identical_accounts(monkeypatch):
    rows = [(f"clone{user}", f"i{item}", 10, np.nan) for user in range(2000) for item in range(6)]
    honest = generate_honest_reviews()
    reviews = pd.concat([honest, pd.DataFrame(rows, columns=honest.columns)])
    pair_counts, compare_pairs = [], similarity._compare_pairs
    monkeypatch.setattr(
        similarity,
        "_compare_pairs",
        lambda matrix, first, *rest: pair_counts.append(len(first)) or compare_pairs(matrix, first, *rest),
    )

    actual = measure_similarity(reviews)

    assert actual.cosine[actual.index.str.startswith("clone")].to_numpy() == pytest.approx(1)
    assert sum(pair_counts) <= similarity.CANDIDATES_PER_ACCOUNT * len(actual)


def test_chunks_and_partitions_do_not_change_the_result(monkeypatch):
    reviews = generate_honest_reviews(item_count=100)
    expected = measure_similarity(reviews)

    monkeypatch.setattr(similarity, "CHUNK_SIZE", 37)
    monkeypatch.setattr(similarity, "PARTITION_TOKENS", 100)

    pd.testing.assert_frame_equal(measure_similarity(reviews), expected)
