"""Compares methods on the same cases, with 95% intervals from each case's influence on the result.

That is the delta method. It needs no random draws, so the order of the rows cannot matter.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from pipeline.calibration.baselines.methods import BAYESIAN, CALIBRATED, METHODS, PRIOR_WEIGHTS

SIZES = {"all": (1, np.inf), "1–2": (1, 2), "3–9": (3, 9), "10–49": (10, 49), "50+": (50, np.inf)}
MIN_CLUSTERS = 20  # fewer independent cases give no interval worth showing
EPSILON = 1e-9

Row = dict[str, Any]


@dataclass(frozen=True)
class Metric:
    """A value per method. `influence` is methods × cases; `clusters` label dependent cases."""

    values: np.ndarray
    influence: np.ndarray
    clusters: tuple[np.ndarray, ...]

    @property
    def cluster_count(self) -> int:
        return min(int(np.count_nonzero(np.bincount(labels))) for labels in self.clusters)

    def compute_margins(self, *contrasts: np.ndarray) -> list[np.ndarray]:
        """Return the interval's half-width for each row of each contrast over the methods."""
        sums = (np.array([np.bincount(labels, row) for row in self.influence]) for labels in self.clusters)
        covariance = np.sum([by_cluster @ by_cluster.T for by_cluster in sums], axis=0)
        t_quantile = stdtrit(self.cluster_count - 1, 0.975)
        return [t_quantile * np.sqrt(np.maximum((c @ covariance * c).sum(axis=1), 0)) for c in contrasts]


def compare_methods(
    test: str,
    scores: np.ndarray,
    sizes: np.ndarray,
    measure: Callable[..., Metric],
    *,
    best: Callable[..., Any],
) -> Iterator[Row]:
    """Yield a row per group size and method. `scores` has the baselines' rows, then the model's.

    `measure(scores, cases)` evaluates a subset of the cases, and `best` is min or max.
    """
    if len(sizes) < MIN_CLUSTERS:
        return
    candidate_values = measure(scores[2:-1], np.arange(len(sizes))).values.round(9).tolist()
    choice = candidate_values.index(best(candidate_values))
    scores = scores[[0, 1, 2 + choice, -1]]
    for size, (min_size, max_size) in SIZES.items():
        cases = np.flatnonzero((sizes >= min_size) & (sizes <= max_size))
        if (
            len(cases) >= MIN_CLUSTERS
            and (result := measure(scores[:, cases], cases)).cluster_count >= MIN_CLUSTERS
        ):
            for row in _build_rows(result, sign=best(-1, 1)):
                weight = PRIOR_WEIGHTS[choice] if row["method"] == BAYESIAN else None
                yield {"test": test, "group_size": size, "n": len(cases), **row, "prior_weight": weight}


def _build_rows(result: Metric, sign: int) -> Iterator[Row]:
    identity = np.eye(len(METHODS))
    margins, from_plain, from_calibrated = result.compute_margins(
        identity, identity - identity[0], identity - identity[-1]
    )
    for index, method in enumerate(METHODS):
        value = result.values[index]
        advantage = sign * (value - result.values[-1])
        if method == CALIBRATED:
            verdict = None
        elif abs(advantage) <= from_calibrated[index] + EPSILON:
            verdict = "level"
        else:
            verdict = "better" if advantage > 0 else "worse"
        yield {
            "method": method,
            "value": float(value),
            "low": float(max(value - margins[index], 0)),
            "high": float(min(value + margins[index], 1 if sign > 0 else np.inf)),
            "gain": float(sign * (value - result.values[0])),
            "gain_margin": float(from_plain[index]),
            "against_calibrated": verdict,
        }
