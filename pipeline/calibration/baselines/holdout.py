"""The holdout test: how well each method predicts the ratings of reviewers outside its training set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pipeline.calibration.baselines.comparison import EPSILON, Metric, Row, compare_methods
from pipeline.calibration.baselines.methods import compute_baseline_means
from pipeline.calibration.model.fit import fit_model
from pipeline.calibration.model.single_reviews import merge_single_review_accounts
from pipeline.scores.ratings import RatingDataset, ReviewerBatch, Scale


@dataclass(frozen=True)
class HoldoutErrors:
    """Per held-out rating: its user, item, the item's training size, and each method's squared error."""

    users: np.ndarray
    items: np.ndarray
    sizes: np.ndarray
    squares: np.ndarray

    def compute_rmse(self, squares: np.ndarray, cases: np.ndarray) -> Metric:
        """Errors are clustered by reviewer and by item."""
        means = squares.mean(axis=1, keepdims=True)
        influence = (squares - means) / (2 * len(cases) * np.sqrt(np.maximum(means, EPSILON)))
        return Metric(np.sqrt(means[:, 0]), influence, (self.users[cases], self.items[cases]))


def compare_on_holdout(folds: Sequence[HoldoutErrors]) -> Iterator[Row]:
    if folds:
        users, items, sizes, squares = (np.hstack([vars(f)[name] for f in folds]) for name in vars(folds[0]))
        residuals = HoldoutErrors(np.unique(users, return_inverse=True)[1], items, sizes, squares)
        yield from compare_methods(
            "held-out", residuals.squares, residuals.sizes, residuals.compute_rmse, best=min
        )


def compute_holdout_errors(
    training: RatingDataset, holdout: ReviewerBatch, scale: Scale, categories: csr_array
) -> HoldoutErrors:
    """Score items on `training`, and compare with the ratings of `holdout`.

    No item score can predict a new reviewer's bias, so each reviewer's mean residual is subtracted, for
    every method. This requires two or more ratings of scored items.
    """
    means = compute_baseline_means(training)
    scored = means.counts[holdout.items] > 0
    usable = scored & holdout.repeat_per_review(holdout.sum_by_reviewer(scored) >= 2)
    calibrated = means.plain  # without a usable rating, no score is read
    if usable.any():
        calibrated = fit_model(merge_single_review_accounts(training, scale), scale, categories).scores
    scores = np.vstack([means.stack_baselines(means.overall), calibrated])
    users, items = holdout.repeat_per_review(holdout.keys)[usable], holdout.items[usable]
    _, author, counts = np.unique(users, return_inverse=True, return_counts=True)
    residuals = holdout.ratings[usable] - scores[:, items]
    residuals -= np.array([(np.bincount(author, row) / counts)[author] for row in residuals])
    return HoldoutErrors(users, items, means.counts[items], residuals**2 * (counts / (counts - 1))[author])
