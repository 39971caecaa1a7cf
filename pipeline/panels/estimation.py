"""Estimates a crowd's mean rating of an item from the ratings of a few of its members.

A rating is mean + bias + scale · (quality − mean) + noise. The members' ratings give a normal posterior for
the quality, which predicts the rating of everyone else.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from pipeline.panels.selection.representative import RaterParameters

INTERVAL_LEVEL = 0.9


@dataclass(frozen=True)
class QualityPrior:
    """The distribution of the quality of a new item, in rating points."""

    scale: tuple[float, float]
    mean_rating: float
    slope_unit: float  # the factor by which RaterParameters multiplies each person's scale
    mean: float
    variance: float
    property_means: Mapping[str, float]  # by the avgRating property of each category

    def get_item_mean(self, item_properties: Iterable[str]) -> float:
        means = [self.property_means[name] for name in item_properties if name in self.property_means]
        return fmean(means) if means else self.mean


@dataclass(frozen=True)
class RatingEstimate:
    """The field names are the keys of `crowdcred estimate --json`."""

    estimate: float
    low: float  # a 90% interval
    high: float
    panel_mean: float  # uncorrected
    n_answers: int
    crowd_size: int


def estimate_crowd_means(
    raters: RaterParameters,
    prior: QualityPrior,
    item_properties: Iterable[str],
    panels: np.ndarray,
    ratings: np.ndarray,
) -> np.ndarray:
    """Return the estimate of the mean rating of all `raters`, and its interval, as 3 × panels.

    `panels` holds rows of `raters` and `ratings` their answers, both as panels × seats.
    """
    intercepts = prior.mean_rating + raters.bias_terms[0].astype(float)
    scales = raters.bias_terms[1].astype(float) / prior.slope_unit
    variances = np.maximum(raters.variance.astype(float), 1e-12)

    weights = (scales / variances)[panels]
    precision = 1 / prior.variance + (weights * scales[panels]).sum(axis=1)
    prior_term = (prior.get_item_mean(item_properties) - prior.mean_rating) / prior.variance
    quality = (prior_term + (weights * (ratings - intercepts[panels])).sum(axis=1)) / precision

    # The members' own ratings are known, so only the others are predicted.
    intercept, scale, noise = (x.sum() - x[panels].sum(axis=1) for x in (intercepts, scales, variances))
    total = ratings.sum(axis=1) + intercept + scale * quality
    margin = NormalDist().inv_cdf((1 + INTERVAL_LEVEL) / 2) * np.sqrt(scale**2 / precision + noise.clip(0))
    return (np.stack([total, total - margin, total + margin]) / len(scales)).clip(*prior.scale)
