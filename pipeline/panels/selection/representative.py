"""Panels whose mean rating of an unseen item is expected to be closest to the pool's.

A rating is bias + scale · quality + noise. For k members of a pool of n, with bias terms centered on
the pool's mean, k² times the expected squared error is

    |Σ members' bias terms|² + (1 − 2k/n) · Σ members' variances + (k/n)² · Σ the pool's variances.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.panels.selection.builder import PanelBuilder
from pipeline.panels.selection.problem import Problem, find_top_rows

CANDIDATE_COUNT = 500
MAX_SWAPS = 50


@dataclass(frozen=True)
class RaterParameters:
    """Each person's parameters in the rating model, in rating points."""

    bias_terms: np.ndarray  # 2 × people: the bias, and the scale times the standard deviation of quality
    variance: np.ndarray  # of a new rating around its prediction

    def take_rows(self, rows: np.ndarray) -> RaterParameters:
        return RaterParameters(self.bias_terms.take(rows, axis=1), self.variance.take(rows))


class ExpectedErrorObjective:
    """The expected error of a panel's mean rating against the mean of the problem's pool."""

    def __init__(self, problem: Problem, raters: RaterParameters) -> None:
        self.problem, self.raters = problem, raters
        self.pool_mean = raters.bias_terms.mean(axis=1, where=problem.pool, dtype=float, keepdims=True)
        sampling_fraction = problem.size / problem.pool.sum()
        self.noise_weight = 1 - 2 * sampling_fraction
        self.pool_noise = sampling_fraction**2 * raters.variance.sum(where=problem.pool, dtype=float)

    def compute_error(self, members: list[int]) -> float:
        """Return the root of the expected squared error."""
        squared_bias = (self._center_biases(members).sum(axis=1) ** 2).sum()
        squared_error = squared_bias + self._weigh_noise(members).sum() + self.pool_noise
        return round(float(np.sqrt(max(squared_error, 0))) / len(members), 6)

    def select_candidates(self, mask: np.ndarray) -> np.ndarray:
        """Return the lowest-error rows in each quadrant of the bias terms, so that biases can cancel."""
        rows = np.flatnonzero(mask)
        biases = self._center_biases(rows)
        scores = -np.round(self._weigh_noise(rows) + (biases**2).sum(axis=0) / self.problem.size, 9)
        quadrants = 2 * (biases[0] > 0).astype(np.int8) + (biases[1] > 0)
        count = CANDIDATE_COUNT + self.problem.size
        best = [find_top_rows(np.where(quadrants == index, scores, -np.inf), count) for index in range(4)]
        return rows[np.sort(np.concatenate(best))]

    def compute_swap_gains(self, members: list[int], rows: np.ndarray) -> np.ndarray:
        """Return the rows × members decrease in k² times the squared error."""
        leaving, entering = self._center_biases(members), self._center_biases(rows)
        total = leaving.sum(axis=1, keepdims=True)
        after = (((total - leaving)[:, None, :] + entering[:, :, None]) ** 2).sum(axis=0)
        gains = (total**2).sum() - after + self._weigh_noise(members) - self._weigh_noise(rows)[:, None]
        return np.round(gains, 9)

    def fill_panel(self, builder: PanelBuilder) -> list[int]:
        """Fill the open seats greedily, then swap among those seats while the error decreases."""
        fixed_count, rows = len(builder.members), np.zeros(0, dtype=np.int64)
        while builder.open_seat_count:
            if not builder.available[rows].any():
                rows = np.union1d(rows, self.select_candidates(builder.available))
            totals = self._center_biases(builder.members).sum(axis=1)[:, None] + self._center_biases(rows)
            costs = np.round(self._weigh_noise(rows) + (totals**2).sum(axis=0) / builder.open_seat_count, 9)
            builder.try_add_member(rows[np.where(builder.available[rows], costs, np.inf).argmin()])
        members = list(builder.members)
        for _ in range(MAX_SWAPS if len(rows) else 0):
            gains = self.compute_swap_gains(members, rows) * self.problem.check_swaps(members, rows)
            gains[np.isin(rows, members)] = gains[:, :fixed_count] = 0
            index, seat = np.unravel_index(gains.argmax(), gains.shape)
            if gains[index, seat] <= 0:
                break
            members[seat] = int(rows[index])
        return members

    def _center_biases(self, rows: np.ndarray | list[int]) -> np.ndarray:
        return self.raters.bias_terms[:, rows] - self.pool_mean

    def _weigh_noise(self, rows: np.ndarray | list[int]) -> np.ndarray:
        return self.noise_weight * self.raters.variance[rows].astype(float)
