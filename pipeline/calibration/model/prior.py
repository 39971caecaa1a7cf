"""The prior that all reviewers share, and its empirical Bayes update."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from pipeline.calibration.model.standardization import Standardizer

# Weak hyperpriors, which matter only with few reviewers: each variance starts at its value
# below and keeps it as one observation, and a feature's effect is about 0.2 per standard deviation.
BIAS_VARIANCE, SCALE_VARIANCE, NOISE_VARIANCE, NOISE_SHAPE = 0.3, 0.1, 0.5, 4.0
EFFECT_PRECISION = 25.0


@dataclass(frozen=True)
class Prior:
    bias: np.ndarray  # coefficients of the expected bias
    log_noise: np.ndarray  # coefficients of the log of the expected noise variance
    bias_variance: float = BIAS_VARIANCE  # both in units of the reviewer's noise variance
    scale_variance: float = SCALE_VARIANCE
    noise_shape: float = NOISE_SHAPE  # the prior on noise has the weight of twice this many reviews

    @classmethod
    def create_initial(cls, standardizer: Standardizer) -> Self:
        rows = len(standardizer.feature_means) + 1
        return cls(np.zeros(rows), np.log(NOISE_VARIANCE) * np.eye(rows)[0])


@dataclass(frozen=True)
class AffineCorrection:
    """The model is identified by a typical reviewer with bias 0 and scale 1. This restores that."""

    offset: float
    scale_factor: float
    offset_variance: float
    scale_factor_variance: float


def update_prior(
    prior: Prior, slopes: np.ndarray, curvatures: np.ndarray, totals: np.ndarray
) -> tuple[Prior, AffineCorrection]:
    """Increase the marginal likelihood: Fisher scoring for means, MacKay's update for variances."""
    (bias_squares, biases), (scale_squares, scales), (noise_residuals, noises) = totals[:3]
    (scale_slope, scale_curvature), (bias_scatter, scale_scatter) = totals[3:]
    bias, covariance = _take_scoring_step(
        prior.bias, slopes[0] / prior.bias_variance, curvatures[0] / prior.bias_variance
    )
    log_noise, _ = _take_scoring_step(
        prior.log_noise, slopes[1] * prior.noise_shape, curvatures[1] * prior.noise_shape
    )
    scale_factor_variance = 1 / (scale_curvature / prior.scale_variance + EFFECT_PRECISION)
    scale_factor = np.exp(scale_slope / prior.scale_variance * scale_factor_variance)
    updated_prior = replace(
        prior,
        bias=np.r_[0, bias[1:]],
        log_noise=log_noise,
        bias_variance=(bias_squares + BIAS_VARIANCE) / (biases + 1),
        scale_variance=(scale_squares + SCALE_VARIANCE) / (scales + 1),
        noise_shape=max(1.0, (noises + 1) / (noise_residuals + 1 / NOISE_SHAPE)),
    )
    # Sandwich estimates, since real biases need not grow with noise as the prior has it.
    offset_variance = covariance[0, 0] * max(1, bias_scatter / prior.bias_variance / curvatures[0, 0, 0])
    scale_factor_variance *= max(1, scale_scatter / prior.scale_variance / max(scale_curvature, 1e-9))
    return updated_prior, AffineCorrection(bias[0], scale_factor, offset_variance, scale_factor_variance)


def _take_scoring_step(
    effects: np.ndarray, slope: np.ndarray, curvature: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    ridge = np.r_[1.0, np.full(len(effects) - 1, EFFECT_PRECISION)]
    covariance = np.linalg.inv(curvature + np.diag(ridge))
    return effects + np.clip(covariance @ (slope - ridge * effects), -1, 1), covariance
