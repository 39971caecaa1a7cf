"""The baseline item scores."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from pipeline.calibration.inputs import DIVERSITY
from pipeline.scores.ratings import RatingDataset, ReviewerBatch

PLAIN, WEIGHTED, BAYESIAN, CALIBRATED = METHODS = (
    "plain mean",
    "credibility-weighted mean",
    "Bayesian average",
    "calibrated score",
)
PRIOR_WEIGHTS = (2, 5, 10)  # the Bayesian average enters each test with the one that does best in it


@dataclass(frozen=True)
class BaselineMeans:
    """Indexed by item. An item without reviews has the mean of all ratings."""

    counts: np.ndarray
    plain: np.ndarray
    weighted: np.ndarray

    def stack_baselines(self, overall: float) -> np.ndarray:
        """A row per method: plain, weighted, then the Bayesian average with each prior weight."""
        weights = np.array(PRIOR_WEIGHTS)[:, None]
        bayesian = (self.counts * self.plain + weights * overall) / (self.counts + weights)
        return np.vstack([self.plain, self.weighted, bayesian])

    @property
    def overall(self) -> float:
        return float(np.average(self.plain, weights=self.counts))


def compute_baseline_means(dataset: RatingDataset) -> BaselineMeans:
    """Where none of an item's reviewers has any credibility, the weighted mean is the plain one."""
    (counts, weights), (sums, weighted_sums) = (
        total.T for total in dataset.sum_batches(partial(_sum_weighted_ratings, n_items=dataset.n_items))
    )
    plain = np.full(dataset.n_items, sums.sum() / counts.sum())
    np.divide(sums, counts, out=plain, where=counts > 0)
    weighted = np.divide(weighted_sums, weights, out=plain.copy(), where=weights > 0)
    return BaselineMeans(counts, plain, weighted)


def _sum_weighted_ratings(batch: ReviewerBatch, n_items: int) -> list[np.ndarray]:
    weights = np.column_stack([np.ones(len(batch.keys)), batch.counts * batch.features[DIVERSITY]])
    return [batch.build_matrix(n_items, values).T @ weights for values in (None, batch.ratings.astype(float))]
