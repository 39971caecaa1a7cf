"""A reviewer's expected squared error on items that they have yet to review."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pipeline.calibration.model.coreview_features import PSEUDO_COUNT
from pipeline.calibration.model.fit import RatingModel
from pipeline.calibration.model.reviewers import ReviewerPosterior


@dataclass(frozen=True)
class ReferenceTarget:
    """The values against which errors are measured, in standardized units.

    An item's target is its reference score, or else the reference score predicted from its quality.
    If no item has a reference score, the target is the quality.
    """

    target: np.ndarray
    known: np.ndarray  # where the target is a reference score
    mean: np.ndarray  # of quality and target, over all reviews
    covariance: np.ndarray
    slope: float  # of the log of an item's squared errors on its quality: ratings of poor items vary more

    @classmethod
    def from_model(cls, model: RatingModel, reference: np.ndarray) -> Self:
        """`reference` has a score or NaN for every item key."""
        standardizer, counts = model.standardizer, model.counts
        quality, reference = (
            standardizer.standardize_ratings(model.scores),
            standardizer.standardize_ratings(reference),
        )
        known = ~np.isnan(reference) & (counts > 0)
        # A ridge regression of the difference, so that a few reference scores have little effect.
        design = np.vstack([np.ones_like(quality), quality])
        known_design, difference = design[:, known], (reference - quality)[known]
        coefficients = np.linalg.solve(known_design @ known_design.T + np.eye(2), known_design @ difference)
        target = np.where(known, reference, quality + coefficients @ design)
        residual_variance = np.where(
            known, 0, ((difference - coefficients @ known_design) ** 2).sum() / (len(difference) + 1)
        )

        mean = np.average([quality, target], axis=1, weights=counts)
        covariance = np.cov(quality, target, aweights=counts, ddof=0)
        squares = np.maximum(model.squares - 2 * target * model.sums + counts * target**2, 0)
        slope = squares @ (quality - mean[0]) / (squares.sum() * covariance[0, 0] + 1)
        covariance[1, 1] += np.average(residual_variance, weights=counts)
        return cls(target, known, mean, covariance, slope)


def compute_expected_rss(
    model: RatingModel, posterior: ReviewerPosterior, reference_target: ReferenceTarget
) -> np.ndarray:
    """Return offset² + variance as the model implies them, updated with the observed errors."""
    batch, scale = posterior.batch, posterior.scale
    (qq, qt), (_, tt) = reference_target.covariance
    offset = posterior.bias + scale * reference_target.mean[0] - reference_target.mean[1]
    noise = (1 + posterior.var_bias + posterior.var_scale * qq) / posterior.precision
    spread = np.maximum(scale**2 * qq - 2 * scale * qt + tt, 0) + noise

    # The model's estimate has the weight of its noise prior, in reviews.
    # Squared errors are noisy, so observations get at most half the weight in the variance.
    known, prior_count = reference_target.known[batch.items], 2 * model.prior.noise_shape
    errors = (posterior.rated.data - reference_target.target[batch.items]) * known
    n, first, second = (
        batch.sum_by_reviewer(known),
        batch.sum_by_reviewer(errors),
        batch.sum_by_reviewer(errors**2),
    )
    offset = (first + prior_count * offset) / (n + prior_count)
    squares = np.maximum(second - 2 * offset * first + n * offset**2, 0)
    spread = (spread + (squares + prior_count * spread) / (n + prior_count)) / 2

    coreview_feature = posterior.reviewed @ model.item_posterior.mean - posterior.n * reference_target.mean[0]
    spread *= np.exp(np.clip(reference_target.slope * coreview_feature / (posterior.n + PSEUDO_COUNT), -1, 1))
    return model.standardizer.deviation**2 * (offset**2 + spread)
