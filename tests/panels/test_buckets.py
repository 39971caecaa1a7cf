from itertools import combinations, pairwise

import numpy as np
import pytest

from pipeline.panels.buckets import (
    Property,
    cluster_scores,
    find_unused_edges,
    name_buckets,
    split_property,
)


def compute_squared_error(scores, counts, starts):
    parts = [np.repeat(scores[a:b], counts[a:b]) for a, b in pairwise([*starts, len(scores)])]
    return sum(part.var() * len(part) for part in parts)


@pytest.mark.parametrize("seed", range(20))
def test_k_means_finds_the_least_squared_error(seed):
    rng = np.random.default_rng(seed)
    scores, counts, k = np.sort(rng.random(9)), rng.integers(1, 30, 9), rng.integers(1, 6)
    minimum = min(
        compute_squared_error(scores, counts, [0, *cuts]) for cuts in combinations(range(1, 9), k - 1)
    )
    assert compute_squared_error(scores, counts, cluster_scores(scores, counts, k)) == pytest.approx(minimum)


def test_k_means_finds_planted_clusters_among_many_scores():
    rng = np.random.default_rng(0)
    scores = np.sort(
        np.r_[rng.normal(0.1, 0.01, 5000), rng.normal(0.5, 0.01, 37), rng.normal(0.9, 0.01, 800)]
    )
    assert cluster_scores(scores, np.ones(len(scores), int), 3) == [0, 5000, 5037]


@pytest.mark.parametrize(
    ("person_count", "distinct_count", "bucket_count"),
    [(1, 1, 1), (2, 2, 1), (3, 3, 2), (21, 21, 4), (900, 3, 3)],
)
def test_bucket_count_is_log_of_person_count_capped_by_distinct_scores(
    person_count, distinct_count, bucket_count
):
    groups = split_property(
        Property("p"),
        np.linspace(0.1, 0.9, distinct_count),
        np.full(distinct_count, person_count // distinct_count),
    )
    assert (len(groups), sum(group.size for group in groups)) == (bucket_count, person_count)


def test_bucket_names():
    assert name_buckets(2) == ["low", "high"]
    assert name_buckets(4) == ["low", "medium 1", "medium 2", "high"]
    assert all(len(set(name_buckets(count))) == count for count in range(1, 52))
    assert [g.name for g in split_property(Property("smokes"), np.array([0.0, 1.0]), np.array([5, 5]))] == [
        "smokes: no",
        "smokes: yes",
    ]


def test_ranges_use_property_units():
    [stars] = split_property(Property("avgRating", 1, 5), np.array([0.333, 0.75]), np.array([1, 1]))
    [reviews] = split_property(
        Property("activity", 1, 100, logarithmic=True), np.array([0.151, 1]), np.array([1, 1])
    )
    assert (stars.range, reviews.range) == ("2.33 to 4", "2 to 100")


def test_configured_edges_keep_bucket_names_and_longest_key_wins():
    edges = {"avg": (0.5,), "avg Thai": (0.7, 0.3)}
    scores, counts = np.array([0.3, 0.5, 0.7]), np.array([1, 2, 4])

    def get_sizes(name):
        return {group.bucket: group.size for group in split_property(Property(name), scores, counts, edges)}

    assert get_sizes("avg Thai") == {"medium": 3, "high": 4}
    assert get_sizes("avg Thailand") == {"low": 1, "high": 6}
    assert find_unused_edges(edges, split_property(Property("avg Thailand"), scores, counts)) == ["avg Thai"]
