"""Reads a date's tables into the arrays that the model takes."""

from dataclasses import replace
from functools import partial
from operator import itemgetter

import numpy as np
from scipy.sparse import csr_array

from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.fraud.inputs import read_weights
from pipeline.fraud.weights import Weights
from pipeline.scores.ratings import RatingDataset, ReviewerBatch

ROWS = 500_000
REVIEWS = Batches("reviews", "user_key", ["user_key", "item_key", "rating"], ROWS)
ACTIVITY, DIVERSITY, EXPERTISE = range(3)


def read_reviewer_features(engine: Engine) -> np.ndarray:
    """For every user key: log n_u, diversity, and the mean expertise behind their reviews.

    The last two are 0 for a reviewer whose items have no category.
    """
    [size] = engine.fetch_rows("scores/key_counts")
    features = np.zeros((3, size["users"]))
    reviewers = Batches("reviewer_scores", "user_key", ["user_key", "n_reviews", "diversity"], ROWS)
    for keys, activity, diversity in engine.map_batches(_extract_activity_and_diversity, reviewers):
        features[ACTIVITY, keys], features[DIVERSITY, keys] = activity, diversity
    means = Batches("reviewer_expertise", "user_key", ["user_key", "mean_expertise"], ROWS)
    for keys, expertise in engine.map_batches(itemgetter(*means.columns), means):
        features[EXPERTISE, keys] = expertise
    return features


def read_ratings(engine: Engine, features: np.ndarray) -> RatingDataset:
    """Cache all reviews on the engine's workers, at 5 to 12 bytes each."""
    [size] = engine.fetch_rows("scores/key_counts")
    # A batch returns sums for every item. Growing with the items keeps that cost linear.
    batches = replace(REVIEWS, rows=max(ROWS, size["items"]))
    build = partial(build_reviewer_batch, features=features, weights=read_weights(engine))
    return RatingDataset(engine.cache_batches(build, batches), size["items"])


def read_categories(engine: Engine) -> csr_array:
    [size] = engine.fetch_rows("scores/key_counts")
    items, categories = convert_to_batch(
        engine.read_table("item_categories", ["item_key", "category_key"])
    ).values()
    return csr_array((np.ones(len(items)), (items, categories)), (size["items"], size["categories"]))


def build_reviewer_batch(reviews: Batch, features: np.ndarray, weights: Weights) -> ReviewerBatch:
    columns = (reviews["user_key"], reviews["item_key"], reviews["rating"])
    return weights.apply(ReviewerBatch.from_sorted_reviews(*columns, features=features))


def _extract_activity_and_diversity(scores: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return scores["user_key"], np.log(scores["n_reviews"]), np.nan_to_num(scores["diversity"])
