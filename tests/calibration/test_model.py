"""The pure model, on synthetic ratings with a known truth."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.stats import spearmanr

from pipeline.calibration.model import items as item_prior
from pipeline.calibration.model.expected_rss import ReferenceTarget, compute_expected_rss
from pipeline.calibration.model.fit import fit_model
from pipeline.engine.cache import CachedBatches
from pipeline.scores.ratings import RatingDataset, ReviewerBatch
from tests.support.planted import SCALE, compute_coverage, compute_population_mean, generate_ratings


def encode_one_hot(category):
    return csr_array((np.ones(len(category)), (np.arange(len(category)), category)))


def compute_activity(users):
    return np.log(np.maximum(np.bincount(users), 1))[None]


def fit_columns(users, items, ratings, scale=SCALE, categories=None, reference=None, features=None):
    order, features = (
        np.argsort(users, kind="stable"),
        compute_activity(users) if features is None else features,
    )
    batch = ReviewerBatch.from_sorted_reviews(users[order], items[order], ratings[order], features)
    dataset = RatingDataset(CachedBatches([batch]), items.max() + 1)
    model = fit_model(dataset, scale, categories)
    posterior = model.compute_posterior(batch)
    reference_target = ReferenceTarget.from_model(
        model, np.full(dataset.n_items, np.nan) if reference is None else reference
    )
    rss = compute_expected_rss(model, posterior, reference_target)
    return model.get_item_columns() | model.get_reviewer_columns(posterior) | {"expected_rss": rss}


def fit_synthetic(truth, **options):
    return fit_columns(
        truth.users, truth.items, truth.ratings, categories=encode_one_hot(truth.category), **options
    )


def compute_rmse(estimate, truth):
    return np.sqrt(np.mean((estimate - truth) ** 2))


@pytest.fixture(scope="module")
def truth():
    return generate_ratings(0)


def test_the_size_of_a_block_changes_nothing(truth, monkeypatch):
    unbatched = fit_synthetic(truth)
    monkeypatch.setattr("pipeline.scores.ratings.BLOCK_SIZE", 777)
    for name, values in fit_synthetic(truth).items():
        np.testing.assert_allclose(values, unbatched[name], atol=1e-9, err_msg=name)


def test_recovers_quality_better_than_the_mean(truth):
    score, mean = fit_synthetic(truth)["score"], np.bincount(truth.items, truth.ratings) / truth.sizes
    assert compute_rmse(score, truth.quality) < 0.8 * compute_rmse(mean, truth.quality)
    assert compute_rmse(score[truth.sizes >= 50], truth.quality[truth.sizes >= 50]) < 0.12


@pytest.mark.parametrize(("name", "tolerance"), [("bias", 0.16), ("noise", 0.13), ("scale", 0.13)])
def test_recovers_active_reviewers(truth, name, tolerance):
    active = np.bincount(truth.users) >= 40
    actual, planted = fit_synthetic(truth)[name][active], getattr(truth, name)[active]
    assert compute_rmse(actual, planted) < tolerance
    assert abs(np.mean(actual - planted)) < 0.06  # three standard errors of the crowd's mean bias
    assert np.corrcoef(actual, planted)[0, 1] > 0.75


@pytest.mark.parametrize("per_user", [2, 10, 60])
def test_intervals_cover_small_and_large_groups_alike(per_user):
    """The largest groups share the error of the crowd's mean bias, so it takes many sets to judge them."""
    sizes, covered = [], []
    for seed in range(60):
        truth = generate_ratings(seed, 40_000, per_user, 60)
        actual = fit_synthetic(truth)
        sizes.append(truth.sizes)
        covered.append((actual["score_low"] <= truth.quality) & (truth.quality <= actual["score_high"]))
    shares = compute_coverage(np.concatenate(sizes), np.concatenate(covered))
    assert all(0.87 <= share <= 0.93 for share in shares.values()), shares


def test_who_picks_an_item_informs_its_score_and_small_groups_stay_covered():
    """Some reviewers seek out good items and some poor ones, which says most about popular items."""
    rng = np.random.default_rng(0)
    quality, counts = rng.normal(0, 0.7, 6000), np.ceil(rng.lognormal(4, 1, 600)).astype(int)
    appeal = rng.normal(0, 1.4, 6000) + rng.normal(size=(600, 1)) * quality + rng.gumbel(size=(600, 6000))
    coreview_feature = np.concatenate(
        [np.argpartition(-row, n)[:n] for row, n in zip(appeal, counts, strict=True)]
    )
    (picked, items), users = (
        np.unique(coreview_feature, return_inverse=True),
        np.repeat(np.arange(600), counts),
    )
    quality = 5 + quality[picked]
    actual = fit_columns(users, items, quality[items] + rng.normal(size=len(items)))
    shares = compute_coverage(
        np.bincount(items), (actual["score_low"] <= quality) & (quality <= actual["score_high"])
    )
    assert np.corrcoef(actual["prior_score"], quality)[0, 1] > 0.5
    assert min(shares["1-2"], shares["3-9"], shares["10-49"]) > 0.87


def test_shrinkage_follows_the_data(truth):
    """When items do not differ, a lone rating is not believed; when they differ greatly, it is."""
    single_review = truth.sizes == 1
    noise = np.random.default_rng(1).normal(size=len(truth.items))

    def compute_slope(spread):
        ratings = 5 + spread * (truth.quality[truth.items] - 5) + noise
        score = fit_columns(truth.users, truth.items, ratings)["score"]
        return np.polyfit(np.bincount(truth.items, ratings)[single_review], score[single_review], 1)[0]

    assert compute_slope(0) < 0.05
    assert compute_slope(3) > 0.8


def test_a_feature_that_predicts_noise_weights_new_reviewers(truth):
    low_history_accounts = np.bincount(truth.users) == 1
    blind, informed = fit_synthetic(truth), fit_synthetic(truth, features=np.log(truth.noise)[None])
    residuals = [
        compute_rmse(actual["noise"][low_history_accounts], truth.noise[low_history_accounts])
        for actual in (blind, informed)
    ]
    assert residuals[1] < residuals[0] / 2
    assert compute_rmse(informed["score"], truth.quality) < compute_rmse(blind["score"], truth.quality)


def test_saturated_ratings_are_not_treated_as_noiseless(truth):
    stars = np.rint(truth.ratings + truth.bias[truth.users]).clip(1, 5)
    assert (stars == 5).mean() > 0.55
    score = fit_columns(truth.users, truth.items, stars, (1, 5))["score"]
    mean = np.bincount(truth.items, stars) / truth.sizes
    assert np.corrcoef(score, truth.quality)[0, 1] > np.corrcoef(mean, truth.quality)[0, 1]


def test_expected_rss_without_a_reference_is_the_error_against_quality(truth):
    planted = truth.bias**2 + truth.noise**2 + (truth.scale - 1) ** 2 * truth.quality.var()
    actual, active = fit_synthetic(truth)["expected_rss"], np.bincount(truth.users) >= 20
    assert spearmanr(actual[active], planted[active]).statistic > 0.85
    assert actual[active].mean() == pytest.approx(planted[active].mean(), rel=0.05)
    assert actual.mean() == pytest.approx(planted.mean(), rel=0.15)


def test_expected_rss_follows_the_reference(truth):
    """Against critics who rate two points lower, the harsh reviewers are the accurate ones."""
    reference = np.where(np.arange(len(truth.quality)) % 3, np.nan, truth.quality - 2)
    actual, active = fit_synthetic(truth, reference=reference)["expected_rss"], np.bincount(truth.users) >= 20
    planted = (truth.bias + 2) ** 2 + truth.noise**2
    assert spearmanr(actual[active], planted[active]).statistic > 0.9
    assert actual[active].mean() == pytest.approx(planted[active].mean(), rel=0.05)


def test_keys_gaps_and_row_order_change_nothing(truth):
    rng = np.random.default_rng(2)
    user_key, item_key = (
        rng.permutation(2 * len(values))[: len(values)] for values in (truth.bias, truth.quality)
    )
    category = np.zeros(item_key.max() + 1, int)
    category[item_key] = truth.category
    rows = rng.permutation(len(truth.users))
    keys = user_key[truth.users[rows]], item_key[truth.items[rows]]
    shuffled = fit_columns(*keys, truth.ratings[rows], categories=encode_one_hot(category))
    for name, values in fit_synthetic(truth).items():
        if name != "user_key":
            indices = item_key if len(values) == len(item_key) else np.argsort(np.argsort(user_key))
            np.testing.assert_allclose(shuffled[name][indices], values, rtol=0, atol=1e-10, err_msg=name)


def test_batches_and_threads_change_nothing(truth):
    features = compute_activity(truth.users)
    unbatched = RatingDataset.from_reviews(truth.users, truth.items, truth.ratings, features)
    parts = [truth.users % 7 == part for part in range(7)]
    batches = [
        ReviewerBatch.from_sorted_reviews(truth.users[r], truth.items[r], truth.ratings[r], features)
        for r in parts
    ]
    batched = RatingDataset(CachedBatches(batches, threads=2), unbatched.n_items)
    np.testing.assert_allclose(
        fit_model(batched, SCALE).scores, fit_model(unbatched, SCALE).scores, rtol=0, atol=1e-10
    )


def test_the_units_of_the_scale_change_nothing(truth):
    stars = np.rint(truth.ratings).clip(3, 7)
    small = fit_columns(truth.users, truth.items, stars, (3, 7))
    large = fit_columns(truth.users, truth.items, 25 * (stars - 3), (0, 100))
    np.testing.assert_allclose(large["score_low"], 25 * (small["score_low"] - 3), atol=1e-8)
    np.testing.assert_allclose(large["noise"], 25 * small["noise"], atol=1e-8)


def test_only_the_largest_categories_enter_the_prior(monkeypatch):
    monkeypatch.setattr(item_prior, "MAX_CATEGORIES", 2)
    item_features = item_prior.ItemFeatures.from_categories(
        encode_one_hot(np.array([0, 1, 1, 1, 2, 2, 3, 3])), np.ones(8, bool)
    )
    assert item_features.categories.sum(axis=0).tolist() == [3]  # the two that tie for the last place both go


@pytest.mark.parametrize("rating", [1.0, 3.7, 5.0])
@pytest.mark.parametrize("reviews", [1, 600])
def test_equal_ratings_score_that_rating(rating, reviews):
    actual = fit_columns(np.arange(reviews) // 7, np.arange(reviews) % 50, np.full(reviews, rating), (1, 5))
    np.testing.assert_allclose(actual["score"], rating, atol=1e-9)
    np.testing.assert_allclose(actual["bias"], 0, atol=1e-9)


def test_a_single_review_is_no_certainty():
    actual = fit_columns(np.array([0]), np.array([0]), np.array([3.0]), (1, 5))
    assert actual["score_high"][0] - actual["score_low"][0] > 1


@settings(max_examples=150)
@given(st.dictionaries(st.tuples(st.integers(0, 12), st.integers(0, 6)), st.integers(1, 5), min_size=1))
def test_any_small_dataset_gets_finite_estimates(reviews):
    users, items = np.array(list(reviews)).T
    with np.errstate(all="raise"):
        actual = fit_columns(users, items, np.array(list(reviews.values()), float), (1, 5))
    assert all(np.isfinite(values).all() for values in actual.values())
    assert (
        np.diff(
            [[1] * len(actual["score"]), *(actual[n] for n in ("score_low", "score", "score_high"))], axis=0
        )
        >= 0
    ).all()
    assert actual["score_high"].max() <= 5
    assert actual["noise"].min() > 0
    assert np.abs(actual["bias"]).max() <= 4


def test_intervals_cover_the_population_mean_when_ratings_saturate():
    sizes, covered = [], []
    for seed in range(12):
        truth = generate_ratings(seed, 40_000, 10, 60)
        stars = np.rint(truth.ratings - 0.3).clip(1, 5)
        assert (stars == 5).mean() > 0.45
        actual = fit_columns(truth.users, truth.items, stars, (1, 5), encode_one_hot(truth.category))
        expected = compute_population_mean(truth, -0.3)
        sizes.append(truth.sizes)
        covered.append((actual["score_low"] <= expected) & (expected <= actual["score_high"]))
    shares = compute_coverage(np.concatenate(sizes), np.concatenate(covered))
    assert all(0.87 <= share <= 0.94 for share in shares.values()), shares


@pytest.mark.parametrize("seed", range(10))
def test_uninformative_features_do_not_move_the_prior_of_sparse_data(seed):
    rng = np.random.default_rng(seed)
    pairs = np.unique([rng.integers(0, 4000, 1000), (600 * rng.random(1000) ** 3).astype(int)], axis=1)
    users, items = (np.unique(keys, return_inverse=True)[1] for keys in pairs)
    stars = rng.choice([1.0, 2, 3, 4, 5], len(users), p=[0.05, 0.06, 0.15, 0.38, 0.36])
    assert np.abs(fit_columns(users, items, stars, (1, 5))["prior_score"] - stars.mean()).max() < 0.2


def test_one_vote_at_the_end_of_the_scale_has_an_interval():
    """Popularity predicts a low quality, so the prior of an item with one vote is an extrapolation."""
    rng = np.random.default_rng(0)
    sizes = np.r_[np.arange(40, 70), 1]
    items, users = np.repeat(np.arange(31), sizes), np.concatenate([np.arange(size) for size in sizes])
    stars = np.rint(4.5 - items / 12 + rng.normal(0, 0.6, len(items))).clip(1, 5)
    stars[-1] = 5
    actual = fit_columns(users, items, stars, (1, 5))
    assert actual["score_high"][-1] - actual["score_low"][-1] > 0.5
    assert actual["score_low"][-1] < actual["score_low"][0]


def test_items_are_distinguishable_only_if_they_differ(truth):
    noise = np.random.default_rng(0).normal(5, 1, len(truth.items))
    for ratings, expected in ((truth.ratings, True), (noise, False)):
        model = fit_model(RatingDataset.from_reviews(truth.users, truth.items, ratings), SCALE)
        assert model.has_distinguishable_items() is expected
