"""One solver per objective. Each returns the members, an upper bound and the replacements.

Work is limited by iteration counts, not by time, so the result is deterministic.
"""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.panels.selection.bound import compute_upper_bound
from pipeline.panels.selection.builder import create_builder
from pipeline.panels.selection.exact import solve_exactly
from pipeline.panels.selection.greedy import fill_greedily
from pipeline.panels.selection.precision import compute_information, fill_by_information
from pipeline.panels.selection.problem import Problem, find_top_rows
from pipeline.panels.selection.proportional import fill_proportionally
from pipeline.panels.selection.replacements import rank_replacements
from pipeline.panels.selection.representative import ExpectedErrorObjective, RaterParameters
from pipeline.panels.selection.swaps import SwapTable, run_tabu_search

CANDIDATE_COUNT = 800
SWAP_COUNT = 30
LARGE_GAP, EXTRA_SWAP_COUNT = 0.03, 300  # a panel this far below its bound gets a longer search
MAX_SWAP_EVALUATIONS = 50_000_000
MAX_EXACT_PEOPLE, MAX_EXACT_ENTRIES = 200, 800


@dataclass(frozen=True)
class Solution:
    members: list[int]  # the fixed members first
    upper_bound: int  # on the primary value
    optimal: bool  # proven for both values
    replacements: list[list[int]]  # for each member, best first
    expected_error: float | None = None
    probabilities: np.ndarray | None = None  # of every person, in a lottery
    probability_bound: float | None = None  # on the smallest of them
    has_exact_probabilities: bool = True


def maximize_coverage(problem: Problem, exact_seconds: float | None = None) -> Solution:
    """Run greedy selection and tabu search, then HiGHS if the pool is small or `exact_seconds` is set."""
    members = select_greedily(problem)
    bound, dual_values = compute_upper_bound(problem, members)
    rows = select_candidates(problem, members, dual_values)
    optimal = _is_optimal(problem, members, bound)
    if not optimal:
        improved = run_tabu_search(problem, members, rows, SWAP_COUNT)
        if problem.compute_values(improved)[0] < (1 - LARGE_GAP) * bound:
            step_count = min(EXTRA_SWAP_COUNT, len(rows), MAX_SWAP_EVALUATIONS // (len(rows) * problem.size))
            improved = run_tabu_search(problem, improved, rows, step_count)
        optimal = _is_optimal(problem, improved, bound)
        if not optimal and (exact_seconds or _is_small(problem)):
            exact_members, exact_bound, optimal = solve_exactly(problem, exact_seconds)
            improved = max(improved, exact_members, key=problem.compute_values)
            bound = int(min(bound, exact_bound))
        if improved != members:
            members = _refill_redundant_seats(problem, improved)
    table = SwapTable(problem, members, rows)
    replacements = rank_replacements(problem, members, table.rows, table.compute_gains())
    return Solution(members, bound, optimal, replacements)


def minimize_expected_error(problem: Problem, raters: RaterParameters | None, cover_first: bool) -> Solution:
    """Track the pool's mean rating, or its group shares if `raters` is None.

    With `cover_first`, the primary groups are covered before that.
    """
    builder = create_builder(problem)
    if cover_first:
        fill_greedily(builder, problem.primary_weights)
    if raters is None:
        fill_proportionally(builder)
        members, error = builder.members, None
        bound, dual_values = compute_upper_bound(problem, members)
        rows = select_candidates(problem, members, dual_values)
        gains = np.zeros((len(rows), len(members)))
    else:
        objective = ExpectedErrorObjective(problem, raters)
        members = objective.fill_panel(builder)
        bound, _ = compute_upper_bound(problem, members)
        rows = objective.select_candidates(problem.eligible)
        error, gains = objective.compute_error(members), objective.compute_swap_gains(members, rows)
    return Solution(members, bound, False, rank_replacements(problem, members, rows, gains), error)


def maximize_information(problem: Problem, raters: RaterParameters, cover_first: bool) -> Solution:
    """Select the most informative raters. With `cover_first`, the primary groups are covered before that."""
    builder, information = create_builder(problem), compute_information(raters)
    if cover_first:
        fill_greedily(builder, problem.primary_weights)
    fill_by_information(builder, information)
    members = builder.members
    rows = find_top_rows(np.where(problem.eligible, information, -np.inf), CANDIDATE_COUNT + problem.size)
    replacements = rank_replacements(problem, members, rows, information[rows, None] - information[members])
    return Solution(members, compute_upper_bound(problem, members)[0], False, replacements)


def draw_lottery(problem: Problem, seed: int) -> Solution:
    """Replacements are random too, from the member's quota class where possible."""
    from pipeline.panels.selection.lottery.maximin import build_lottery  # imports scipy.optimize

    if not problem.open_seat_count:
        probabilities = np.isin(np.arange(len(problem.pool)), problem.fixed_members) * 1.0
        return replace(maximize_coverage(problem), probabilities=probabilities, probability_bound=1.0)
    lottery, classes = build_lottery(problem), problem.quotas.classes
    members, rng = lottery.draw_members(seed), np.random.default_rng([seed, 1])
    rows = rng.permutation(np.flatnonzero(problem.eligible))[: 5 * CANDIDATE_COUNT]
    gains = rng.random((len(rows), len(members))) + (classes[rows][:, None] == classes[members])
    return Solution(
        members,
        compute_upper_bound(problem, members)[0],
        False,
        rank_replacements(problem, members, rows, gains),
        probabilities=lottery.probabilities,
        probability_bound=lottery.upper_bound,
        has_exact_probabilities=lottery.strata.is_exact,
    )


def select_greedily(problem: Problem) -> list[int]:
    builder = create_builder(problem)
    fill_greedily(builder, problem.weights)
    fill_proportionally(builder)
    return builder.members


def select_candidates(problem: Problem, members: list[int], dual_values: np.ndarray) -> np.ndarray:
    """Return the rows to try in swaps: the top rows by dual value, and by each weight level."""
    memberships, classes = problem.memberships, problem.quotas.classes
    scarcity = 0.5 ** np.minimum(memberships.count_members(members), 30)
    scores = [dual_values]
    for weights in (problem.primary_weights, problem.secondary_weights):
        if weights.any():
            scores.append(np.where(problem.eligible, memberships.sum_weights(weights * scarcity), -np.inf))
    rows = [find_top_rows(score, CANDIDATE_COUNT // len(scores) + problem.size) for score in scores]
    if len(problem.quotas):  # a tight quota allows swaps only within a class
        for quota_class in np.unique(classes[members])[:20]:
            class_rows = np.flatnonzero(classes == quota_class)
            rows.append(class_rows[find_top_rows(scores[-1][class_rows], 50)])
    return np.unique(np.concatenate(rows))


def _is_optimal(problem: Problem, members: list[int], bound: int) -> bool:
    if not problem.open_seat_count:
        return True
    if problem.compute_values(members)[0] < bound:
        return False
    if not problem.secondary_weights.any():
        return True
    uncovered = np.where(problem.memberships.count_members(members) > 0, 0.0, problem.weights)
    return not problem.memberships.sum_weights(uncovered)[problem.eligible].any()


def _is_small(problem: Problem) -> bool:
    if problem.eligible.sum() > MAX_EXACT_PEOPLE:
        return False
    return problem.memberships.take_rows(np.flatnonzero(problem.eligible)).nnz <= MAX_EXACT_ENTRIES


def _refill_redundant_seats(problem: Problem, members: list[int]) -> list[int]:
    """Remove the members who add no weight, and fill their seats proportionally."""
    counts = problem.memberships.count_members(members)
    essential: list[int] = []
    for row in reversed(members[len(problem.fixed_members) :]):
        groups = problem.memberships.get_groups(row)
        if problem.weights[groups][counts[groups] == 1].any():
            essential.insert(0, row)
        else:
            counts[groups] -= 1
    if len(essential) == problem.open_seat_count:
        return members
    eligible = problem.eligible.copy()
    eligible[essential] = False
    return select_greedily(
        replace(problem, fixed_members=problem.fixed_members + essential, eligible=eligible)
    )
