"""Computes a distribution over plans that maximizes the smallest selection probability, and draws from it.

The linear relaxation bounds that probability. A decomposition of its solution usually attains the bound.
Otherwise column generation closes the gap.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, diags_array, hstack, vstack

from pipeline.panels.selection.lottery.decomposition import generate_plans
from pipeline.panels.selection.lottery.relaxation import compute_expected_seats
from pipeline.panels.selection.lottery.strata import Strata
from pipeline.panels.selection.problem import InfeasiblePanelError, Problem

TOLERANCE = 0.002  # the accepted relative gap between the smallest probability and its bound
MAX_FITTING_STEPS = 3_000
FITTING_BUDGET = 2 * 10**9  # steps × entries of the plans
MAX_PRICING_ROUNDS = 300
PRICING_BUDGET = 10**9  # rounds × strata³: the cost of a round grows with the cube of the strata
MAX_DRAW_ATTEMPTS = 100


@dataclass(frozen=True)
class Lottery:
    problem: Problem
    strata: Strata
    plans: csr_array  # plans × strata
    plan_probabilities: np.ndarray
    upper_bound: float  # on the smallest probability of the people who can be selected

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each person's selection probability."""
        probabilities = np.zeros(len(self.problem.eligible))
        by_stratum = (self.plan_probabilities @ self.plans / self.strata.sizes).clip(max=1)
        probabilities[self.strata.rows] = np.repeat(by_stratum, self.strata.sizes)
        probabilities[self.problem.fixed_members] = 1
        return probabilities

    def draw_members(self, seed: int) -> list[int]:
        """Draw a plan, and then each stratum's members uniformly. The fixed members come first."""
        rng = np.random.default_rng(seed)
        for _ in range(MAX_DRAW_ATTEMPTS):
            plan = self.plans[[rng.choice(len(self.plan_probabilities), p=self.plan_probabilities)]]
            if (members := self._fill_plan(plan, rng)) is not None:
                return self.problem.fixed_members + sorted(members)
        raise InfeasiblePanelError(
            f"{MAX_DRAW_ATTEMPTS} draws all needed two members with the same `one_per` value. "
            "Relax the quotas on small groups.",
            code="infeasible_households",
        )

    def _fill_plan(self, plan: csr_array, rng: np.random.Generator) -> list[int] | None:
        """Return None if the households leave a seat empty, which requires inexact strata."""
        households, sizes = self.problem.households, self.strata.sizes
        ends, members = np.cumsum(sizes), dict[int, int]()
        for index in rng.permutation(plan.nnz):
            stratum, required_count = plan.indices[index], len(members) + int(plan.data[index])
            for row in rng.permutation(self.strata.rows[ends[stratum] - sizes[stratum] : ends[stratum]]):
                members.setdefault(row if households is None else households[row], int(row))
                if len(members) == required_count:
                    break
            else:
                return None
        return list(members.values())


def build_lottery(problem: Problem) -> Lottery:
    """`problem` must be feasible and have an open seat. The result does not depend on a seed."""
    strata = Strata.from_problem(problem)
    selectable = np.ones(len(strata), dtype=bool)
    while True:
        expected_seats = compute_expected_seats(strata, selectable)
        plans = _cover_strata(strata, generate_plans(strata, expected_seats), selectable)
        covered = plans.sum(axis=0) > 0
        if (covered == selectable).all():
            break
        selectable = covered
    bound = (expected_seats / strata.sizes)[selectable].min()
    weights = _fit_weights(plans[:, selectable], expected_seats[selectable])
    round_count = min(MAX_PRICING_ROUNDS, PRICING_BUDGET // len(strata) ** 3)
    if round_count and (weights @ plans / strata.sizes)[selectable].min() < (1 - TOLERANCE) * bound:
        plans, weights, bound = _generate_columns(strata, plans, selectable, bound, round_count)
    return Lottery(problem, strata, plans, weights / weights.sum(), float(bound))


def _cover_strata(strata: Strata, plans: csr_array, selectable: np.ndarray) -> csr_array:
    """Add plans until every `selectable` stratum that any feasible plan contains is in one."""
    while (uncovered := selectable & (plans.sum(axis=0) == 0)).any():
        plan, _ = strata.find_best_plan(uncovered * 1.0)
        if not plan[uncovered].any():
            break
        plans = vstack([plans, csr_array(plan[None])], format="csr")
    return plans


def _fit_weights(plans: csr_array, expected_seats: np.ndarray) -> np.ndarray:
    """Fit the plans' weights to `expected_seats` by expectation-maximization, with momentum."""
    by_stratum, seat_count = plans.T.tocsr(), expected_seats.sum()
    weights, velocity = np.full(plans.shape[0], 1 / plans.shape[0]), 0.0
    step_count = min(MAX_FITTING_STEPS, FITTING_BUDGET // plans.nnz)
    for step in range(step_count):
        ratios = expected_seats / (by_stratum @ weights)
        if np.abs(ratios - 1).max() < (1e-9 if step * plans.nnz < FITTING_BUDGET // 100 else TOLERANCE / 4):
            break
        velocity = 0.9 * velocity + np.log((plans @ ratios / seat_count).clip(0.5, 2))
        weights = (weights * np.exp(velocity)).clip(min=1e-100)
        weights /= weights.sum()
    return weights


def _generate_columns(
    strata: Strata, plans: csr_array, selectable: np.ndarray, bound: float, round_count: int
) -> tuple[csr_array, np.ndarray, float]:
    """Alternate between the best weights for `plans`, and the plan that their dual values favor most."""
    unit = bound  # probabilities are measured relative to the bound, for the solver's tolerances
    scaling = diags_array(1 / (strata.sizes * unit)).tocsr()[selectable]
    for _ in range(round_count):
        probabilities = scaling @ plans.T
        weights, minimum, duals = _maximize_minimum(probabilities)
        if minimum * unit >= (1 - TOLERANCE) * bound:
            break
        plan, plan_bound = strata.find_best_plan(duals @ scaling)
        bound = min(bound, plan_bound * unit)
        if minimum * unit >= (1 - TOLERANCE) * bound:
            break
        plans = vstack([plans, csr_array(plan[None])], format="csr")
    weights = _minimize_maximum(probabilities, minimum, weights)
    used = np.flatnonzero(weights > 0)
    return plans[used], weights[used], bound


def _maximize_minimum(probabilities: csr_array) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the weights of the columns that maximize the smallest row, its value, and the rows' duals."""
    row_count, plan_count = probabilities.shape
    result = linprog(
        np.r_[np.zeros(plan_count), -1],
        A_ub=hstack([-probabilities, np.ones((row_count, 1))]),
        b_ub=np.zeros(row_count),
        A_eq=[np.r_[np.ones(plan_count), 0]],
        b_eq=[1],
        method="highs-ipm",
    )
    return result.x[:-1], result.x[-1], -result.ineqlin.marginals


def _minimize_maximum(probabilities: csr_array, minimum: float, fallback: np.ndarray) -> np.ndarray:
    """Among the weights that keep every row at `minimum`, return those with the smallest largest row."""
    row_count, plan_count = probabilities.shape
    result = linprog(
        np.r_[np.zeros(plan_count), 1],
        A_ub=hstack([vstack([-probabilities, probabilities]), np.repeat([[0], [-1]], row_count, axis=0)]),
        b_ub=np.repeat([-minimum * (1 - 1e-9), 0], row_count),
        A_eq=[np.r_[np.ones(plan_count), 0]],
        b_eq=[1],
        method="highs-ipm",
    )
    return result.x[:-1] if result.success else fallback
