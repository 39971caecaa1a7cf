"""The divergence behind diversity, expertise, EDiv and score entropy, for many distributions at once."""

import numpy as np

from pipeline.common.arrays import Runs

# What rounding can leave of a divergence that is 0.
ROUNDING = 1e-13


def compute_divergence(weights: np.ndarray, priors: np.ndarray | float, runs: Runs) -> np.ndarray:
    """Σ a ln(a / b) for each run of positive weights, with a the weights scaled to sum to 1.

    It is NaN for an empty run.
    """
    weights = weights.astype(float, copy=False)
    totals = runs.sum_values(weights)
    terms = weights / priors
    np.log(terms, out=terms)
    terms *= weights
    with np.errstate(divide="ignore", invalid="ignore"):
        divergences = runs.sum_values(terms) / totals - np.log(totals)
    divergences *= np.abs(divergences) >= ROUNDING
    return divergences


def compute_similarity(weights: np.ndarray, priors: np.ndarray, runs: Runs) -> np.ma.MaskedArray:
    """Return exp(-divergence), which is 1 if the weights match the priors (equations 8, 10 and 16).

    Empty runs are masked.
    """
    similarities = np.exp(-np.maximum(compute_divergence(weights, priors, runs), 0))
    return np.ma.masked_array(similarities, np.isnan(similarities))
