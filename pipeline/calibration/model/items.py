"""Each item's quality: the estimate from its ratings, shrunk towards a regression on its features."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csr_array

from pipeline.calibration.model.prior import EFFECT_PRECISION

# Weak hyperpriors: each variance starts here, and keeps this value as one observation.
QUALITY_VARIANCE, CATEGORY_VARIANCE = 0.2, 0.03
MAX_MODELED_REVIEW_COUNT = 50  # above this, the prior has little effect
MAX_Z_SCORE = 3.0  # features are clipped here, so that the regression never extrapolates far
MAX_LEVERAGE = 0.9
TAIL = 0.01
EPSILON = 1e-12
MAX_CATEGORIES = 2_000  # the regression is dense in these


@dataclass(frozen=True)
class ItemFeatures:
    """`numeric` is features × items, with an intercept as its first row. `categories` is one-hot."""

    numeric: np.ndarray
    categories: csr_array

    @classmethod
    def from_categories(cls, categories: csr_array, reviewed: np.ndarray) -> Self:
        sizes = categories.T @ reviewed.astype(float)
        size_cutoff = np.sort(sizes)[-MAX_CATEGORIES - 1] if len(sizes) > MAX_CATEGORIES else 0
        return cls(np.ones((1, len(reviewed))), categories[:, np.flatnonzero(sizes > size_cutoff)])

    def add_feature(self, feature: np.ndarray, reviewed: np.ndarray) -> Self:
        # The floor keeps rounding errors from becoming a feature when all items agree.
        row = (feature - feature[reviewed].mean()) / max(feature[reviewed].std(), 1e-3)
        return type(self)(np.vstack([self.numeric, row.clip(-MAX_Z_SCORE, MAX_Z_SCORE)]), self.categories)


@dataclass(frozen=True)
class ItemPosterior:
    mean: np.ndarray
    variance: np.ndarray
    prior_mean: np.ndarray  # predicted from the item's features
    prior_mean_variance: np.ndarray  # the variance of that prediction
    quality_variance: float = QUALITY_VARIANCE  # of items around their prior mean
    category_variance: float = CATEGORY_VARIANCE

    @classmethod
    def create_initial(cls, counts: np.ndarray, sums: np.ndarray) -> Self:
        """A Bayesian average."""
        variance = 1 / (counts + 1 / QUALITY_VARIANCE)
        return cls(variance * sums, variance, np.zeros_like(sums), np.zeros_like(sums))

    @cached_property
    def moments(self) -> np.ndarray:
        """A row per item: quality, its square, and its variance."""
        return np.column_stack([self.mean, self.mean**2, self.variance])

    def update_posterior(
        self, evidence: np.ndarray, information: np.ndarray, item_features: ItemFeatures
    ) -> Self:
        """`evidence` is `information` × the maximum-likelihood quality of each item."""
        prior_variance = self.quality_variance
        shrinkage = 1 / (1 + prior_variance * information)
        prior_mean, prior_mean_variance, category_variance = self._fit_prior_mean(
            evidence * shrinkage, information * shrinkage, item_features
        )
        residual = evidence - information * prior_mean
        for _ in range(3):
            variance = prior_variance / (1 + prior_variance * information)
            deviation = variance * residual
            prior_variance = (deviation @ deviation + QUALITY_VARIANCE) / (variance @ information + 1)
        variance = prior_variance / (1 + prior_variance * information)
        return type(self)(
            prior_mean + variance * residual,
            variance,
            prior_mean,
            prior_mean_variance,
            prior_variance,
            category_variance,
        )

    def compute_error_variance(self, counts: np.ndarray) -> np.ndarray:
        """Return the error variance of each quality, for its interval.

        The features predict a rarely reviewed item less well than a popular one, so the variance around
        the prior mean is refitted as a function of `counts`. The refit can only widen an interval.
        """
        shrinkage = self.variance / self.quality_variance  # the prior's share in each estimate
        rated = shrinkage < 1
        noise = self.variance[rated] / (1 - shrinkage[rated])
        squares = ((self.mean - self.prior_mean)[rated] / (1 - shrinkage[rated])) ** 2
        design = np.vstack(
            [np.ones(len(counts)), np.log(np.maximum(counts, 1)).clip(max=np.log(MAX_MODELED_REVIEW_COUNT))]
        )
        rated_design, coefficients, ridge = design[:, rated], np.zeros(2), np.diag([1.0, 10.0])
        for _ in range(6):  # Fisher scoring
            prior_variance = self.quality_variance * np.exp(coefficients @ rated_design)
            share = prior_variance / (prior_variance + noise)
            slope = rated_design @ (share * (squares / (prior_variance + noise) - 1)) - ridge @ coefficients
            coefficients += np.clip(
                np.linalg.solve((rated_design * share**2) @ rated_design.T + ridge, slope), -1, 1
            )
        prior_variance = self.quality_variance * np.exp(np.maximum(coefficients @ design, 0))
        return shrinkage**2 * (prior_variance + self.prior_mean_variance) + (1 - shrinkage) * self.variance

    def _fit_prior_mean(
        self, weighted: np.ndarray, weight: np.ndarray, item_features: ItemFeatures
    ) -> tuple[np.ndarray, np.ndarray, float]:
        numeric, categories = item_features.numeric, item_features.categories
        scaled, by_category = numeric * weight, categories.T.multiply(weight).tocsr()
        cross = by_category @ numeric.T
        gram = np.block([[scaled @ numeric.T, cross.T], [cross, (by_category @ categories).toarray()]])
        sizes = [1, len(numeric) - 1, categories.shape[1]]
        ridge = np.repeat([1.0, EFFECT_PRECISION, 1 / self.category_variance], sizes)
        gram[np.diag_indices_from(gram)] += ridge
        effects = cho_solve(cho_factor(gram), np.r_[numeric @ weighted, categories.T @ weighted])

        numeric_effects, category_effects = np.split(effects, [len(numeric)])
        numeric_covariance = np.linalg.inv(gram[: len(numeric), : len(numeric)])
        category_effect_variance = 1 / gram.diagonal()[len(numeric) :]
        prediction = numeric_effects @ numeric + categories @ category_effects
        variance = np.einsum("fi,fi->i", numeric_covariance @ numeric, numeric)
        variance += categories @ category_effect_variance
        effective_count = (1 - category_effect_variance / self.category_variance).sum()
        return (
            *_validate_prediction(prediction, variance, weighted, weight),
            (category_effects @ category_effects + CATEGORY_VARIANCE) / (effective_count + 1),
        )


def _validate_prediction(
    prediction: np.ndarray, variance: np.ndarray, weighted: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shrink the regression towards its mean, by how well it predicts items left out of it.

    `weighted` is `weight` × each item's own estimate. Returns the shrunk prediction and its variance.
    """
    center = weight @ prediction / (weight.sum() + EPSILON)
    leverage = np.minimum(weight * variance, MAX_LEVERAGE)
    left_out = (prediction - variance * weighted) / (1 - leverage) - center
    precision = weight @ left_out**2 + EPSILON
    slope = np.clip(left_out @ (weighted - weight * center) / precision, 0, 1)
    # James-Stein: a slope within its standard error of 0 is no evidence for the regression.
    slope = max(slope - 1 / (precision * slope + EPSILON), 0)
    # A prediction beyond those of nearly all the evidence is an extrapolation, which nothing validates.
    bounds = np.quantile(prediction, [TAIL, 1 - TAIL], weights=weight + EPSILON, method="inverted_cdf")
    deviation = prediction.clip(*bounds) - center
    return center + slope * deviation, variance + min(1 / precision, 0.25) * deviation**2
