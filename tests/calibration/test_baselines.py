import numpy as np
import pytest
from scipy.sparse import csr_array

from pipeline.calibration.baselines.holdout import HoldoutErrors, compare_on_holdout, compute_holdout_errors
from pipeline.calibration.baselines.methods import compute_baseline_means
from pipeline.calibration.baselines.reference import compare_on_reference, compute_r_squared
from pipeline.engine.cache import CachedBatches
from pipeline.report.sections.scoreboard import summarize_comparison
from pipeline.scores.ratings import RatingDataset, ReviewerBatch
from tests.support.planted import SCALE, generate_ratings


def judge_methods(noises, items=400, seed=0):
    """The verdict on methods that miss the reference by so much: plain, weighted, Bayesian, ours."""
    rng = np.random.default_rng(seed)
    reference = rng.normal(size=items)
    scores = np.array([reference + noise * rng.normal(size=items) for noise in noises])
    return summarize_comparison(
        list(compare_on_reference(scores[[0, 1, 2, 2, 2, 3]], np.full(items, 5), reference))
    )


@pytest.mark.parametrize(
    ("noises", "answer"),
    [
        ((1, 1, 1, 0.5), "The calibrated score wins"),
        ((0.5, 1, 1, 1), "The plain mean wins"),
        ((1, 0.5, 1, 1), "The credibility-weighted mean wins"),
        ((1, 1, 0.3, 0.6), "The Bayesian average wins"),
        ((2, 2, 1, 1), "No clear winner"),
        ((0, 0, 0, 0), "No clear winner"),
    ],
)
def test_the_verdict_names_the_winner(noises, answer):
    verdict = judge_methods(noises)
    assert verdict.answer == answer
    assert [size.methods[0].group_size for size in verdict.sizes] == ["all", "3–9"]


def test_a_simpler_method_that_wins_at_one_size_is_named():
    rng = np.random.default_rng(0)
    reference, sizes = rng.normal(size=1000), np.repeat([1, 100], [900, 100])
    simple, calibrated = (
        reference + noise * rng.normal(size=1000) for noise in (np.where(sizes == 1, 2, 0.1), 0.7)
    )
    verdict = summarize_comparison(
        list(compare_on_reference(np.array([simple] * 5 + [calibrated]), sizes, reference))
    )
    assert verdict.answer == "The calibrated score wins"
    assert verdict.sentences[1:] == ["For items with 50+ reviews, the plain mean does better."]


def test_few_items_give_no_verdict():
    assert judge_methods((1, 1, 1, 0.1), items=19) is None


def test_opposite_or_constant_scores_have_no_agreement():
    reference = np.arange(30.0)
    assert compute_r_squared(
        np.array([-reference, np.ones(30), reference]), reference
    ).values == pytest.approx([0, 0, 1])


def test_reference_intervals_cover_the_true_correlation():
    rows = [judge_methods((1, 1, 1, 1), seed=seed).sizes[0].methods[0] for seed in range(300)]
    assert 0.91 < np.mean([row.low < 0.5 < row.high for row in rows]) < 0.98


def test_held_out_intervals_allow_for_reviewers_who_differ():
    rng, users = np.random.default_rng(0), np.repeat(np.arange(100), 20)
    covered = []
    for _ in range(200):
        squares = np.repeat(rng.uniform(0, 2, 100), 20) * rng.normal(size=2000) ** 2
        row = next(
            compare_on_holdout(
                [HoldoutErrors(users, rng.integers(0, 500, 2000), users + 1, np.tile(squares, (6, 1)))]
            )
        )
        covered.append(row["low"] < 1 < row["high"])
    assert 0.92 < np.mean(covered) < 0.995


def test_the_simple_methods_by_hand():
    users, items, ratings = np.array([[0, 0, 1, 2], [0, 1, 0, 2], [5, 3, 2, 2]])
    means = compute_baseline_means(
        RatingDataset.from_reviews(users, items, ratings * 1.0, np.array([[0, 0, 0], [1, 0.5, 0]]))
    )
    plain, weighted, bayesian = means.stack_baselines(means.overall)[:3]
    assert plain.tolist() == [3.5, 3, 2]
    assert weighted == pytest.approx([(2 * 5 + 0.5 * 2) / 2.5, 3, 2])
    assert bayesian == pytest.approx([(7 + 6) / 4, (3 + 6) / 3, (2 + 6) / 3])


def test_a_held_out_reviewers_level_is_no_error():
    truth = generate_ratings(0, 20_000)
    features, holdout = np.ones((2, len(truth.bias))), truth.users % 4 == 0

    def select_batch(rows, ratings):
        return ReviewerBatch.from_sorted_reviews(
            truth.users[rows], truth.items[rows], ratings[rows], features
        )

    training = RatingDataset(CachedBatches([select_batch(~holdout, truth.ratings)]), len(truth.quality))
    as_is, shifted = (
        compute_holdout_errors(
            training, select_batch(holdout, ratings), SCALE, csr_array((training.n_items, 0))
        )
        for ratings in (truth.ratings, truth.ratings + truth.users % 3)
    )
    np.testing.assert_allclose(shifted.squares, as_is.squares, atol=1e-9)
    assert (as_is.sizes == np.bincount(truth.items[~holdout])[as_is.items]).all()
    assert as_is.squares[-1].mean() < as_is.squares[:-1].mean(axis=1).min()
