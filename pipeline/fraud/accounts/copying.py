"""Accounts whose ratings follow the item means more closely than independent reviewers manage."""

import numpy as np
from scipy.special import fdtr, polygamma

from pipeline.fraud.accounts.behaviour import Comparison

MIN_COMPARED_REVIEWS = 6
MIN_REFERENCE_ACCOUNTS = 20
CONSTANT_RATER_STRENGTH = 0.35  # enough to disregard its accuracy, too little for a suspect
DEGREES_OF_FREEDOM_RANGE = (2.0, 10.0)
SURPRISE_RANGE = (3.0, 4.5)  # -log10(p) at which the strength leaves 0 and reaches 1


def measure_copying(comparison: Comparison, rating_step: float) -> np.ndarray:
    """Return a strength from 0 to 1 for each account.

    An independent account's ratio of squared error to item variance follows an F distribution. Its
    denominator describes how much reviewers differ in noise, and is fitted to the site's quartiles.
    """
    strength = np.zeros(len(comparison.compared_count), np.float32)
    accounts = np.flatnonzero(comparison.compared_count >= MIN_COMPARED_REVIEWS)
    if len(accounts) < MIN_REFERENCE_ACCOUNTS:
        return strength
    counts, errors = comparison.compared_count[accounts].astype(float), comparison.squared_error[accounts]
    rounding_error = max(rating_step**2 / 12, 1e-6)  # a smaller error is luck, even for a copier
    ratios = np.maximum(errors.astype(float), rounding_error) / comparison.expected_squared_error[accounts]

    # The upper quartiles, because copiers contaminate the lower ones.
    median, upper_quartile = np.quantile(np.log(ratios), [0.5, 0.75])
    sampling_variance = polygamma(1, np.median(counts) / 2)
    noise_variance = max(((upper_quartile - median) / 0.6745) ** 2 - sampling_variance, 1e-3)
    degrees_of_freedom = np.clip(2 / noise_variance + 1, *DEGREES_OF_FREEDOM_RANGE)
    ratios /= np.exp(median)

    is_tested = ratios < 0.5
    p_values = fdtr(counts[is_tested], degrees_of_freedom, ratios[is_tested])
    strength[accounts[is_tested]] = np.interp(-np.log10(p_values), SURPRISE_RANGE, (0, 1))
    # An account that gives every item the usual rating is close to the means without following them.
    strength[accounts[errors >= comparison.rating_variance[accounts] / 2]] *= CONSTANT_RATER_STRENGTH
    return strength
