"""Each reviewer's bias, scale and noise given the items' quality.

The prior is normal-inverse-gamma, so a reviewer's posterior has a closed form and no state is kept
between iterations. Ratings here are standardised: mean 0 and variance 1 over all reviews.
"""

import numpy as np

from pipeline.calibration.model.items import ItemPosterior
from pipeline.calibration.model.prior import Prior
from pipeline.calibration.model.standardization import Standardizer
from pipeline.scores.ratings import ReviewerBatch

# A rating at an end of the scale is censored. This is the variance of the unobserved part (that of
# a half-normal, for typical noise). Without it, a reviewer with only maximum ratings would have no noise.
CENSORED_VARIANCE = 0.25


class ReviewerPosterior:
    """A ridge regression per reviewer of their ratings on the items' quality."""

    def __init__(
        self, batch: ReviewerBatch, standardizer: Standardizer, prior: Prior, item_posterior: ItemPosterior
    ) -> None:
        ratings = standardizer.standardize_ratings(batch.ratings)
        self.batch, self.prior, self.design = batch, prior, standardizer.build_design_matrix(batch)
        n_items = len(item_posterior.mean)
        self.reviewed, self.rated = batch.build_matrix(n_items), batch.build_matrix(n_items, ratings)
        self.n = n = batch.counts
        q, qq, self.quality_variance_sum = np.ascontiguousarray((self.reviewed @ item_posterior.moments).T)
        r, rr, rq = (
            batch.sum_by_reviewer(ratings),
            batch.sum_by_reviewer(ratings * ratings),
            self.rated @ item_posterior.mean,
        )

        # The bias absorbs part of the qualities' variance; the rest adds to the regressor's variance.
        bias_precision = n + 1 / prior.bias_variance
        self.shape = prior.noise_shape + n / 2
        self.unabsorbed = (1 - 1 / bias_precision) * self.shape / (self.shape + 1)
        regressor_squares = qq + self.quality_variance_sum * self.unabsorbed
        scale_precision = regressor_squares + 1 / prior.scale_variance
        inverse = 1 / (bias_precision * scale_precision - q * q)
        self.var_bias, self.var_scale = scale_precision * inverse, bias_precision * inverse
        self.covariance = -q * inverse
        self.leverage = self.var_bias + (2 * q * self.covariance + qq * self.var_scale) / n

        expected_bias = prior.bias @ self.design
        residual_sum, residual_dot_quality = (
            r - expected_bias * n - q,
            rq - expected_bias * q - regressor_squares,
        )
        self.bias_residual = self.var_bias * residual_sum + self.covariance * residual_dot_quality
        self.scale_residual = self.covariance * residual_sum + self.var_scale * residual_dot_quality
        self.bias, self.scale = expected_bias + self.bias_residual, 1 + self.scale_residual

        squares = rr - expected_bias * r - rq - self.bias * residual_sum - self.scale * residual_dot_quality
        at_ends = batch.sum_by_reviewer(
            (batch.ratings == standardizer.scale[0]) | (batch.ratings == standardizer.scale[1])
        )
        self.expected_noise = np.exp(prior.log_noise @ self.design)
        squares = np.maximum(squares, n * standardizer.rounding_variance) + CENSORED_VARIANCE * at_ends
        self.precision = self.shape / (prior.noise_shape * self.expected_noise + squares / 2)

    def compute_item_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each reviewer's terms of the gradient and information of an item's quality.

        The first array is the coefficient of the reviewer's rating of the item.
        """
        weight = self.precision * self.scale
        offset = weight * self.bias + self.covariance
        curvature = weight * self.scale + self.var_scale * self.unabsorbed
        # Estimating the reviewer's bias, scale and noise uses up part of each rating's information.
        information_share = (1 - self.leverage) * self.shape / (self.shape + 1)
        information = (weight * self.scale + self.var_scale) * information_share
        return weight, np.column_stack([offset, curvature, information])

    def compute_prior_sums(self) -> list[np.ndarray]:
        """Return the sufficient statistics for `update_prior`."""
        prior, trust, design = self.prior, self.batch.trust, self.design
        weight = trust * self.precision
        # Means are weighted by the expected precision. The reviewer's own would favor generous reviewers
        # when ratings saturate at the top of the scale, because their censored ratings vary less.
        mean_weight = trust / self.expected_noise
        bias_known = 1 - self.var_bias / prior.bias_variance
        scale_known = 1 - self.var_scale / prior.scale_variance
        noise_known = self.n / 2 / (self.shape + 1)
        noise_residual = 1 - self.expected_noise * self.precision
        hidden_variance = (
            self.quality_variance_sum * self.scale**2
        )  # between-reviewer variance that is masked
        bias_squares = self.bias_residual**2 + hidden_variance * self.var_bias**2
        scale_squares = self.scale_residual**2 + hidden_variance / self.n * self.var_scale * scale_known
        totals = [
            [weight @ bias_squares, trust @ bias_known],
            [weight @ scale_squares, trust @ scale_known],
            [trust @ noise_residual**2, trust @ noise_known],
            [mean_weight @ self.scale_residual, mean_weight @ scale_known],
            [
                trust @ (residual / self.expected_noise) ** 2
                for residual in (self.bias_residual, self.scale_residual)
            ],
        ]
        slopes = [design @ (mean_weight * self.bias_residual), design @ (trust * noise_residual)]
        curvatures = [
            (design * known) @ design.T for known in (mean_weight * bias_known, trust * noise_known)
        ]
        return [np.array(slopes), np.array(curvatures), np.array(totals)]
