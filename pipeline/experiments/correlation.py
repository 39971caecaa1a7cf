"""Rank correlations, raw or with a third quantity held fixed, with bootstrap intervals."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

RESAMPLES = 1_000
BLOCKS = 500


@dataclass(frozen=True)
class Correlation:
    value: float
    low: float
    high: float


def compute_ranks(values: np.ndarray) -> np.ndarray:
    """Centred mid-ranks. Values equal to 10 decimals tie, since sums differ in their last digits."""
    _, index, ties = np.unique(np.round(values, 10), return_inverse=True, return_counts=True)
    return ((np.cumsum(ties) - ties / 2) / len(values) - 0.5)[index]


def compute_rank_correlation(
    x: np.ndarray, y: np.ndarray, control: np.ndarray | None = None
) -> Correlation | None:
    """Spearman's correlation of ranks, or the partial one given `fixed`. None if nothing varies.

    The rows must be in random order. The 95% interval resamples blocks of them, which is as
    good as resampling rows and costs the same at any size.
    """
    columns = np.array([np.ones(len(x)), x, y, *([] if control is None or not control.any() else [control])])
    starts = np.unique(np.arange(BLOCKS) * len(x) // BLOCKS)
    moments = np.add.reduceat(columns[:, None] * columns[None], starts, axis=-1)
    value, *resampled = _compute_correlations(moments @ _draw_resample_weights(len(starts)))
    if np.isnan(value) or np.isnan(resampled).mean() > 0.05:
        return None
    low, high = np.nanquantile(resampled, [0.025, 0.975])
    return Correlation(float(value), float(low), float(high))


@lru_cache(maxsize=4)
def _draw_resample_weights(blocks: int) -> np.ndarray:
    """A column for the data as it is, then one for each resample."""
    drawn = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), drawn]).T


def _compute_correlations(moments: np.ndarray) -> np.ndarray:
    """From the sums of products of (1, x, y[, fixed]): sweep out the 1 and the fixed column."""
    tiny = 1e-12 * moments[0, 0]
    with np.errstate(all="ignore"):
        for controlled in (0, *range(3, len(moments))):
            swept = moments[:, controlled, None] * moments[None, controlled] / moments[controlled, controlled]
            moments = moments - np.where(moments[controlled, controlled] > tiny, swept, 0)
        varies = (moments[1, 1] > tiny) & (moments[2, 2] > tiny)
        return np.where(varies, moments[1, 2] / np.sqrt(moments[1, 1] * moments[2, 2]), np.nan)
