"""Tests on 2 × 2 tables of counts."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, xlogy

MIN_MODE_SHARE = 0.8
PRIOR_COUNT = 2


class Proportion(NamedTuple):
    hits: float
    total: float

    @classmethod
    def from_mask(cls, is_hit: np.ndarray) -> Proportion:
        return cls(int(np.count_nonzero(is_hit)), len(is_hit))

    @property
    def misses(self) -> float:
        return self.total - self.hits

    @property
    def odds(self) -> float:
        """With Jeffreys' prior, so positive and finite."""
        return (self.hits + 0.5) / (self.misses + 0.5)

    def add_prior(self, share: float, count: float = PRIOR_COUNT) -> Proportion:
        """Replace half of Jeffreys' prior by `count` observations at the site-wide `share`."""
        return Proportion(self.hits + count * share - 0.25, self.total + count - 0.5)

    def exclude(self, subset: Proportion) -> Proportion:
        return Proportion(self.hits - subset.hits, self.total - subset.total)

    def test_excess(self, baseline: Proportion) -> float:
        """Return the log p-value of at least `hits`, if this sample and `baseline` share one rate."""
        return float(compute_log_tail(self.hits, self.misses, baseline.hits + 0.5, baseline.misses + 0.5))


def compute_log_tail(hits: ArrayLike, misses: ArrayLike, alpha: ArrayLike, beta: ArrayLike) -> np.ndarray:
    """Return ln P(at least `hits` of hits + misses) under a beta-binomial, or 0 if `hits` is no excess.

    The tail is approximated by a geometric series.
    """
    hits, misses, alpha, beta = (np.asarray(values, float) for values in (hits, misses, alpha, beta))
    ratio = misses * (hits + alpha) / ((hits + 1) * (np.maximum(misses - 1, 0) + beta))
    is_excess = (ratio < 1) & (hits * beta > misses * alpha)
    log_combinations = -np.log(hits + misses + 1) - betaln(hits + 1, misses + 1)
    log_mass = log_combinations + betaln(hits + alpha, misses + beta) - betaln(alpha, beta)
    return np.where(is_excess, np.minimum(log_mass - np.log1p(-ratio * is_excess), 0), 0)


def compute_log_likelihood_ratio(hits: np.ndarray, totals: np.ndarray, overall: Proportion) -> np.ndarray:
    """Return the gain in Bernoulli log-likelihood from giving a subset of `overall` its own, higher rate."""
    gain = (
        _compute_log_likelihood(hits, totals)
        + _compute_log_likelihood(overall.hits - hits, overall.total - totals)
        - _compute_log_likelihood(*overall)
    )
    return gain * (hits * overall.total > totals * overall.hits)


def _compute_log_likelihood(hits: np.ndarray | float, totals: np.ndarray | float) -> np.ndarray:
    return xlogy(hits, hits) + xlogy(totals - hits, totals - hits) - xlogy(totals, totals)


def is_uniform(ratings: np.ndarray) -> bool:
    """Return whether nearly all `ratings` are equal. Those after a real change in quality vary."""
    return bool(np.unique_counts(ratings).counts.max(initial=0) >= MIN_MODE_SHARE * len(ratings))
