"""An upper bound on the value of any panel, by Lagrangian relaxation.

A fraction of each group's weight is assigned to its people as their dual value. A panel's value is at most
the unassigned weight plus the `size` largest dual values. This holds for any fractions, so they are
optimized on a few candidates and then evaluated on everyone.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.panels.selection.problem import Problem, find_top_rows

MIN_ROUNDS, MAX_ROUNDS = 2, 8
CONVERGENCE_TOLERANCE = 0.001  # relative gap between the bounds on the candidates and on everyone
STEP_COUNT = 40
CANDIDATES_PER_ROUND = 500


@dataclass(frozen=True)
class DualVariables:
    fractions: np.ndarray  # of each group's weight
    multipliers: np.ndarray  # of each quota's minimum, then of each maximum


def compute_upper_bound(problem: Problem, members: list[int]) -> tuple[int, np.ndarray]:
    """Return the bound on the primary value, and each person's dual value: high for likely members."""
    relaxation = _Relaxation(problem)
    value, _ = problem.compute_values(members)
    counts, multipliers = problem.memberships.count_members(members), np.zeros(2 * len(problem.quotas))
    bound = int(problem.primary_weights.sum())
    if not (problem.memberships.take_rows(members) @ (problem.primary_weights * (counts == 1))).all():
        # A redundant member suggests that coverage is saturated. Assigning only uncovered groups proves it.
        bound = min(bound, relaxation.evaluate_bound(DualVariables((counts == 0) * 1.0, multipliers))[0])
    duals = DualVariables(np.where(counts > 3, 1e-5, 0.5**counts), multipliers)
    rows, estimated_bound = np.array(members[len(problem.fixed_members) :], dtype=np.int64), 0.0
    for round_index in range(MAX_ROUNDS + 1):
        round_bound, dual_values = relaxation.evaluate_bound(duals)
        bound = min(bound, round_bound)
        converged = round_index >= MIN_ROUNDS and round_bound <= estimated_bound * (1 + CONVERGENCE_TOLERANCE)
        if bound <= value or round_index == MAX_ROUNDS or converged:
            break
        rows = np.union1d(rows, find_top_rows(dual_values, CANDIDATES_PER_ROUND + 2 * problem.size))
        duals, estimated_bound = relaxation.optimize_duals(
            duals, rows, step_size=0.3 * 0.7**round_index, seat_value=value / problem.size
        )
    return bound, dual_values


class _Relaxation:
    """Each quota is two constraints of the form: `incidence` summed over the open seats ≥ `required`."""

    def __init__(self, problem: Problem) -> None:
        quotas, fixed_members, self.problem = problem.quotas, problem.fixed_members, problem
        is_covered = problem.memberships.count_members(fixed_members) > 0
        self.weights = np.where(is_covered, 0.0, problem.primary_weights)
        self.incidence = np.hstack([quotas.incidence, -quotas.incidence])
        fixed_totals = quotas.count_by_class(fixed_members) @ self.incidence
        self.required = np.r_[quotas.min_counts, -quotas.max_counts] - fixed_totals

    def evaluate_bound(self, duals: DualVariables) -> tuple[int, np.ndarray]:
        problem = self.problem
        dual_values = problem.memberships.sum_weights(duals.fractions * self.weights)
        if duals.multipliers.any():
            dual_values += (self.incidence @ duals.multipliers)[problem.quotas.classes]
        dual_values[~problem.eligible] = -np.inf
        bound = self._sum_terms(duals, dual_values[find_top_rows(dual_values, problem.open_seat_count)])
        return int(bound * (1 + 1e-12) + 1e-6), dual_values  # values are integers; the margin covers rounding

    def optimize_duals(
        self, duals: DualVariables, rows: np.ndarray, step_size: float, seat_value: float
    ) -> tuple[DualVariables, float]:
        """Take subgradient steps: a group's fraction falls while several top candidates belong to it."""
        candidates = self.problem.memberships.take_rows(rows)
        by_group, incidence = candidates.T, self.incidence[self.problem.quotas.classes[rows]]
        best_duals, best_bound, excess = duals, np.inf, np.zeros(len(self.weights))
        strides, direction = np.full(len(self.required), seat_value / 10), np.zeros(len(self.required))
        for step in np.linspace(step_size, 0, STEP_COUNT, endpoint=False):
            dual_values = candidates @ (duals.fractions * self.weights) + incidence @ duals.multipliers
            selected = np.zeros(len(rows))
            selected[find_top_rows(dual_values, self.problem.open_seat_count)] = 1
            if (bound := self._sum_terms(duals, dual_values * selected)) < best_bound:
                best_duals, best_bound = duals, bound
            excess = (excess + by_group @ selected - 1) / 2
            # A multiplier has no natural scale, so its stride grows until it overshoots.
            previous_direction, direction = direction, np.sign(self.required - selected @ incidence)
            reversed_direction = previous_direction * direction < 0
            strides *= np.where(duals.multipliers > 0, np.where(reversed_direction, 0.6, 1.2), 1)
            duals = DualVariables(
                np.clip(duals.fractions * np.exp(-step * np.minimum(excess, 2)), 1e-7, 1),
                np.maximum(duals.multipliers + step * strides * direction, 0),
            )
        return best_duals, best_bound

    def _sum_terms(self, duals: DualVariables, dual_values: np.ndarray) -> float:
        unassigned = self.problem.primary_weights.sum() - (duals.fractions * self.weights).sum()
        return unassigned + dual_values.sum() - (duals.multipliers * self.required).sum()
