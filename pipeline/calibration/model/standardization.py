"""Standardizes ratings and reviewer features, so that the hyperpriors suit any rating scale."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from pipeline.scores.ratings import RatingDataset, ReviewerBatch, Scale

GRID = 1000  # ratings closer than this share of the scale count as one value
MIN_DEVIATION = 1e-3  # for constant values


@dataclass(frozen=True)
class Standardizer:
    """The mean and standard deviation, over all reviews, of the ratings and of each reviewer feature."""

    scale: Scale
    mean: float
    deviation: float
    rounding_variance: float  # of the rating step; the lower bound of any reviewer's noise
    feature_means: np.ndarray
    feature_deviations: np.ndarray

    @classmethod
    def from_dataset(cls, dataset: RatingDataset, scale: Scale) -> Self:
        width = scale[1] - scale[0]
        histogram, reviews, first, second = dataset.sum_batches(partial(_sum_moments, scale=scale))
        means = first / reviews
        deviations = np.sqrt(np.maximum(second / reviews - means**2, MIN_DEVIATION**2))
        # One uniform pseudo-rating, so that a few equal ratings have a positive variance.
        deviations[0] = np.sqrt((reviews[0] * deviations[0] ** 2 + 1 / 12) / (reviews[0] + 1))
        step = min(np.diff(np.flatnonzero(histogram)), default=1) / GRID
        mean, rounding = scale[0] + width * means[0], (step / deviations[0]) ** 2 / 12
        return cls(scale, mean, width * deviations[0], rounding, means[1:], deviations[1:])

    def standardize_ratings(self, ratings: np.ndarray) -> np.ndarray:
        standardized = np.subtract(ratings, self.mean, dtype=float)
        standardized *= 1 / self.deviation
        return standardized

    def unstandardize_ratings(self, standardized: np.ndarray) -> np.ndarray:
        """Convert to the rating scale, and clip to it."""
        return np.clip(self.mean + self.deviation * standardized, *self.scale)

    def build_design_matrix(self, batch: ReviewerBatch) -> np.ndarray:
        """Return a row of ones, followed by the standardized features."""
        design = np.ones((len(batch.features) + 1, len(batch.keys)))
        np.subtract(batch.features, self.feature_means[:, None], out=design[1:])
        design[1:] *= 1 / self.feature_deviations[:, None]
        return design


def _sum_moments(batch: ReviewerBatch, scale: Scale) -> list[np.ndarray]:
    fractions = np.subtract(batch.ratings, scale[0], dtype=float) / (scale[1] - scale[0])
    weight = batch.trust * batch.counts
    return [
        np.bincount(np.rint(GRID * fractions).astype(np.intp), minlength=GRID + 1),
        weight.sum(keepdims=True),
        np.r_[batch.trust @ batch.sum_by_reviewer(fractions), batch.features @ weight],
        np.r_[batch.trust @ batch.sum_by_reviewer(fractions**2), batch.features**2 @ weight],
    ]
