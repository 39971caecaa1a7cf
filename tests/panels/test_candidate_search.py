"""The pruned searches return what scoring every row would."""

import numpy as np
import pytest

from pipeline.panels.candidate_search import DIGITS, CandidateSearch, ItemGroup
from pipeline.panels.selection.problem import SAMPLE_STEP, find_top_rows
from pipeline.scores.groups import compute_ediv

REVIEWER_COUNT, TOP_COUNT = 300, 3


def build_batch(vectors):
    user_keys, category_keys = vectors.nonzero()
    return {"user_key": user_keys, "category_key": category_keys, "expertise": vectors[vectors > 0]}


@pytest.mark.parametrize("seed", range(30))
def test_pruned_search_finds_the_reviewers_with_the_highest_ediv(seed):
    rng = np.random.default_rng(seed)
    category_count = rng.choice([2, 5, 40])
    vectors = rng.choice([0.3, 0.5, 1], (REVIEWER_COUNT, category_count))
    vectors *= rng.random(vectors.shape) < rng.uniform(0.05, 0.6, category_count)
    prior, excluded_keys = vectors.mean(axis=0), np.arange(0, REVIEWER_COUNT, 7)

    def compute_scores(sums):
        return compute_ediv(sums, prior).filled(0).round(DIGITS)

    groups = []
    for size in (0, 1, 4, 100):
        user_keys = np.sort(rng.choice(REVIEWER_COUNT, size, replace=False))
        sums = vectors[user_keys].sum(axis=0)
        groups.append(ItemGroup(user_keys, sums, compute_scores(sums[None])[0]))
    search = CandidateSearch(groups, excluded_keys, prior, TOP_COUNT)
    results = search.raise_thresholds(build_batch(vectors[:60])).score_batch(build_batch(vectors))

    for group, (user_keys, scores) in zip(groups, results, strict=True):
        all_scores = compute_scores(group.expertise + vectors)
        all_scores[np.r_[group.user_keys, excluded_keys]] = 0
        is_expected = (all_scores > group.threshold) & (all_scores >= np.sort(all_scores)[-TOP_COUNT])
        assert user_keys.tolist() == np.flatnonzero(is_expected).tolist()
        assert scores == pytest.approx(all_scores[is_expected], abs=2e-9)


@pytest.mark.parametrize("distinct_count", [1, 3, 50, 10**6])
@pytest.mark.parametrize("excluded_share", [0, 0.5, 0.9999])
def test_top_rows_of_a_sampled_array_match_a_stable_sort(distinct_count, excluded_share):
    rng = np.random.default_rng(distinct_count)
    scores = rng.integers(distinct_count, size=2 * TOP_COUNT * SAMPLE_STEP**2).astype(float)
    scores[rng.random(len(scores)) < excluded_share] = -np.inf
    expected = [row for row in np.argsort(-scores, kind="stable")[:TOP_COUNT] if scores[row] > -np.inf]
    assert find_top_rows(scores, TOP_COUNT).tolist() == sorted(expected)
