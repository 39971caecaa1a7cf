"""The `scoreboard` stage. Writes figure_scoreboard, with a row per test, group size and method."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from pipeline.calibration.baselines.comparison import Row
from pipeline.calibration.baselines.holdout import HoldoutErrors, compare_on_holdout, compute_holdout_errors
from pipeline.calibration.baselines.methods import BaselineMeans
from pipeline.calibration.baselines.reference import compare_on_reference
from pipeline.calibration.inputs import REVIEWS, read_categories, read_reviewer_features
from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.cache import CachedBatches
from pipeline.engine.queries import get_digest_bound
from pipeline.fraud.inputs import read_weights
from pipeline.scores.ratings import RatingDataset, ReviewerBatch
from pipeline.stages.context import StageContext

FOLDS = 4
# The total over all folds. Larger data runs fewer folds, and then one fold on a sample.
MAX_REFIT_REVIEWS = 1_000_000
COLUMNS = (
    "test varchar, group_size varchar, n bigint, method varchar, value double, low double, high double, "
    "gain double, gain_margin double, against_calibrated varchar, prior_weight int"
)


def compare_baselines(context: StageContext) -> None:
    engine = context.engine
    reviews = engine.count_rows("reviews")
    share, folds = min(1.0, MAX_REFIT_REVIEWS / reviews), int(np.clip(MAX_REFIT_REVIEWS // reviews, 1, FOLDS))
    rows = [*_compare_on_reference(engine), *compare_on_holdout(list(_run_folds(context, share, folds)))]
    engine.write_rows("figure_scoreboard", COLUMNS, [list(row.values()) for row in rows])
    context.write_metadata(
        "scoreboard", {"share_sampled": share, "folds_run": folds, "folds": FOLDS, "rows": rows}
    )


def _compare_on_reference(engine: Engine) -> Iterator[Row]:
    items = convert_to_batch(engine.fetch_arrow("calibration/referenced_items"))
    [overall] = engine.fetch_rows("calibration/overall_mean")
    means = BaselineMeans(items["n_reviewers"], items["mean_rating"], items["weighted_mean"])
    scores = np.vstack([means.stack_baselines(overall["mean_rating"]), items["score"]])
    return compare_on_reference(scores, means.counts, items["reference"])


def _run_folds(context: StageContext, share: float, folds: int) -> Iterator[HoldoutErrors]:
    engine = context.engine
    below = get_digest_bound(share)
    sample = convert_to_batch(engine.fetch_arrow("calibration/sampled_reviewers", below=below, folds=FOLDS))
    features = read_reviewer_features(engine)
    user_folds = np.full(features.shape[1], -1, np.int8)
    user_folds[sample["user_key"]] = sample["fold"]
    sampled_batches = engine.map_batches(partial(_select_sampled_reviews, user_folds=user_folds), REVIEWS)
    users, items, ratings = map(np.concatenate, zip(*sampled_batches, strict=True))
    if not len(users):
        return
    # Dense keys, so that the arrays scale with the sample and not with the catalogue.
    item_keys, dense_items = np.unique(items, return_inverse=True)
    categories, weights = read_categories(engine)[item_keys], read_weights(engine)

    def select_batch(rows: np.ndarray) -> ReviewerBatch:
        batch = ReviewerBatch.from_sorted_reviews(users[rows], items[rows], ratings[rows], features)
        return replace(weights.apply(batch), items=dense_items[rows].astype(np.int32))

    fold = user_folds[users]
    batches = {fold_index: select_batch(fold == fold_index) for fold_index in np.unique(fold)}
    for fold_index, holdout in batches.items():
        others = [batch for batch in batches.values() if batch is not holdout]
        if fold_index < folds and others:
            training = RatingDataset(CachedBatches(others, engine.threads), len(item_keys))
            yield compute_holdout_errors(training, holdout, context.settings.reviews.scale, categories)


def _select_sampled_reviews(reviews: Batch, user_folds: np.ndarray) -> list[np.ndarray]:
    rows = np.flatnonzero(user_folds[reviews["user_key"]] >= 0)
    return [column[rows] for column in reviews.values()]
