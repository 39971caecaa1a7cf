"""The entry point of selection: from a population and a request to an explained panel."""

import numpy as np

from pipeline.common.errors import UsageError
from pipeline.config.panels import PanelRequest
from pipeline.panels.balance import compute_balance
from pipeline.panels.constraints import build_selection_problem
from pipeline.panels.models import GroupCover, LotterySummary, Panel, PanelMember, QuotaSeats
from pipeline.panels.population import Population
from pipeline.panels.quotas import GroupLimit
from pipeline.panels.selection import solve
from pipeline.panels.selection.problem import Problem
from pipeline.panels.selection.solve import Solution
from pipeline.panels.selectors import split_buckets_at_ranges

MAX_EXACT_POOL = 5_000
ROLES = ("diversify", "tie-break", "ignored")


def choose_panel(population: Population, request: PanelRequest, exact_seconds: float | None = None) -> Panel:
    """Raise UsageError for an unknown name, and its subclass InfeasiblePanelError for a conflict."""
    population, request = split_buckets_at_ranges(population, request)
    problem, limits, notes = build_selection_problem(population, request)
    if exact_seconds:
        _validate_exact_search(problem, request)
    raters, cover_first = population.raters, bool(request.diversify)
    if request.objective == "coverage":
        solution = solve.maximize_coverage(problem, exact_seconds)
    elif request.objective == "lottery":
        solution = solve.draw_lottery(problem, request.seed)
        if not solution.has_exact_probabilities:
            notes.append(
                f"The values of {request.one_per} combine with the quotas in too many ways to compute exact "
                "probabilities. The stated ones ignore that a member excludes others with the same value."
            )
    elif request.objective == "precision" and raters:
        solution = solve.maximize_information(problem, raters, cover_first)
    else:
        solution = solve.minimize_expected_error(problem, raters, cover_first)
        if raters is None:
            notes.append(
                "These profiles have no bias or noise, so the panel mirrors the groups' shares instead."
            )
    return _build_panel(population, request, problem, limits, solution, notes)


def _validate_exact_search(problem: Problem, request: PanelRequest) -> None:
    if request.objective != "coverage":
        raise UsageError("--exact applies only to the objective coverage.", code="conflicting_options")
    if problem.eligible.sum() > MAX_EXACT_POOL:
        raise UsageError(
            f"--exact accepts at most {MAX_EXACT_POOL:,} people, and {problem.eligible.sum():,} are "
            "eligible. Narrow the pool with --must, or rely on the upper bound.",
            code="pool_too_large",
        )


def _summarize_lottery(problem: Problem, solution: Solution, seed: int) -> LotterySummary | None:
    if solution.probabilities is None or solution.probability_bound is None:
        return None
    eligible, weights = solution.probabilities[problem.eligible], 1 / solution.probabilities[solution.members]
    positive = eligible[eligible > 0] if eligible.any() else np.ones(1)
    return LotterySummary(
        seed,
        float(positive.min()),
        float(positive.max()),
        max(solution.probability_bound, float(positive.min())),
        int((eligible == 0).sum()),
        float(weights.sum() ** 2 / (weights**2).sum()),
    )


def _build_panel(
    population: Population,
    request: PanelRequest,
    problem: Problem,
    limits: list[GroupLimit],
    solution: Solution,
    notes: list[str],
) -> Panel:
    probabilities = solution.probabilities
    members = list(map(population.get_id, solution.members))
    value, tie_break_value = problem.compute_values(solution.members)
    counts = problem.memberships.count_members(solution.members)
    roles = np.select([problem.primary_weights > 0, problem.secondary_weights > 0], [0, 1], 2)
    order = np.lexsort((-population.group_sizes, roles))
    ranks = np.argsort(order)
    covers = [
        GroupCover(
            group.name, group.property, group.bucket, group.range, group.low, group.size, ROLES[role], []
        )
        for group, role in zip(population.groups, roles.tolist(), strict=True)
    ]
    seats = []
    for row, member, replacements in zip(solution.members, members, solution.replacements, strict=True):
        group_ranks = ranks.take(problem.memberships.get_groups(row))
        groups = order.take(np.sort(group_ranks))
        for group in groups:
            covers[group].members.append(member)
        unique_groups = groups[(counts[groups] == 1) & (problem.weights[groups] > 0)]
        seats.append(
            PanelMember(
                user_id=member,
                groups=[covers[group].name for group in groups],
                alone=[covers[group].name for group in unique_groups],
                adds=int(problem.primary_weights[unique_groups].sum()),
                seated=row in problem.fixed_members,
                replacements=list(map(population.get_id, replacements)),
                tie_break_adds=int(problem.secondary_weights[unique_groups].sum()),
                probability=None if probabilities is None else float(probabilities[row]),
                weight=None if probabilities is None else float(1 / probabilities[row]),
            )
        )
    survey_weights = None if probabilities is None else 1 / probabilities[solution.members]
    needs_balance = request.objective != "coverage" or bool(request.match)
    return Panel(
        members=members,
        value=value,
        upper_bound=solution.upper_bound,
        certified_share=value / solution.upper_bound if solution.upper_bound else 1.0,
        optimal=solution.optimal,
        total_weight=int(problem.primary_weights.sum()),
        tie_break_value=tie_break_value,
        tie_break_weight=int(problem.secondary_weights.sum()),
        objective=request.objective,
        expected_miss=solution.expected_error,
        population=len(population),
        pool=int(problem.pool.sum()),
        notes=notes,
        quotas=[
            QuotaSeats(limit.name, limit.min_count, limit.max_count, int(limit.mask[solution.members].sum()))
            for limit in limits
            if not limit.is_matched
        ],
        seats=seats,
        groups=[covers[group] for group in order],
        excluded=len(population.excluded_rows),
        balance=compute_balance(population, solution.members, survey_weights, limits)
        if needs_balance
        else [],
        lottery=_summarize_lottery(problem, solution, request.seed),
    )
