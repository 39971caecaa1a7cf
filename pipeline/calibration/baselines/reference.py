"""The reference test: how well each method's scores correlate with the reference scores."""

from collections.abc import Iterator

import numpy as np

from pipeline.calibration.baselines.comparison import EPSILON, Metric, Row, compare_methods


def compare_on_reference(scores: np.ndarray, sizes: np.ndarray, reference: np.ndarray) -> Iterator[Row]:
    """A column of `scores` per item with a reference."""
    return compare_methods(
        "reference", scores, sizes, lambda s, cases: compute_r_squared(s, reference[cases]), best=max
    )


def compute_r_squared(scores: np.ndarray, reference: np.ndarray) -> Metric:
    """Squared Pearson correlation. A negative correlation is no agreement, and counts as 0."""
    x, y, n = _standardize_rows(scores), _standardize_rows(reference), len(reference)
    correlation = (x * y).mean(axis=1, keepdims=True).clip(0, 1)
    influence = 2 * correlation * (x * y - correlation * (x * x + y * y) / 2) / n
    return Metric(correlation[:, 0] ** 2, influence, (np.arange(n),))


def _standardize_rows(values: np.ndarray) -> np.ndarray:
    deviation = values.std(axis=-1, keepdims=True)
    return (values - values.mean(axis=-1, keepdims=True)) / np.where(deviation > EPSILON, deviation, np.inf)
