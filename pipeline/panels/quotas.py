"""Translates a request's quotas and matched properties into seat limits, and checks their feasibility."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from math import ceil, floor, prod

import numpy as np

from pipeline.common.errors import UsageError
from pipeline.config.panels import MAX_SEATS, PanelRequest
from pipeline.panels.population import Population
from pipeline.panels.selection.problem import InfeasiblePanelError, Problem
from pipeline.panels.selection.quotas import Quotas
from pipeline.panels.selectors import build_selector_mask, split_conjunction

MAX_MATCHED_GROUPS = 200
MAX_QUOTA_CLASSES = 512  # the time to fill a panel seat by seat grows steeply above this
MAX_LOTTERY_CLASSES = 5_000
# Relaxing one seat of a quota costs more than relaxing every matched group.
QUOTA_VIOLATION_COST = 10_000


@dataclass(frozen=True)
class GroupLimit:
    name: str
    mask: np.ndarray
    min_count: int
    max_count: int | None
    scales_with_size: bool
    is_matched: bool = False  # it comes from `match`, and is relaxed if it is infeasible


def build_seat_limits(population: Population, request: PanelRequest, size: int) -> list[GroupLimit]:
    """Return a limit per quota, then one per matched group: its share of `size`, rounded down and up."""
    limits = [
        GroupLimit(
            quota.group,
            build_selector_mask(population, quota.group),
            ceil(_count_seats(quota.min, size)),
            None if quota.max is None else floor(_count_seats(quota.max, size)),
            isinstance(quota.min, str) or isinstance(quota.max, str),
        )
        for quota in request.quotas
    ]
    for selector in dict.fromkeys(request.match):
        remaining_count = MAX_MATCHED_GROUPS - len(limits) + len(request.quotas)
        for name, mask in _list_cells(population, selector, remaining_count):
            if seats := Fraction(int(mask.sum()) * size, len(population)):
                limits.append(GroupLimit(name, mask, floor(seats), ceil(seats), True, is_matched=True))
    return limits


def _count_seats(limit: int | str, size: int) -> Fraction:
    return Fraction(limit.removesuffix("%")) * size / 100 if isinstance(limit, str) else Fraction(limit)


def _list_cells(population: Population, selector: str, max_count: int) -> list[tuple[str, np.ndarray]]:
    """Cross the groups of the terms of `selector`. The people outside a term's groups are one more group."""
    term_groups = {term: population.find_groups(term) for term in split_conjunction(population, selector)}
    if (cell_count := prod(map(len, term_groups.values()))) > max_count:
        raise UsageError(
            f"`match` {selector!r} has {cell_count:,} groups, and at most {MAX_MATCHED_GROUPS} groups can be "
            "matched in all. Match properties with fewer values.",
            code="too_many_matched_groups",
            key="match",
            value=selector,
        )
    factors = []
    for term, groups in term_groups.items():
        masks = dict(
            zip((population.groups[i].name for i in groups), population.build_masks(groups), strict=True)
        )
        if (absent := ~population.build_mask(groups)).any():
            masks[f"{term}: absent"] = absent
        factors.append(masks.items())
    return [
        (" & ".join(name for name, _ in cell), np.logical_and.reduce([mask for _, mask in cell]))
        for cell in product(*factors)
    ]


def apply_seat_limits(
    problem: Problem, limits: list[GroupLimit], is_lottery: bool
) -> tuple[Problem, list[str]]:
    """Return `problem` with the limits, and notes on the matched groups that had to be relaxed."""
    if not limits:
        return problem, []
    quotas = Quotas.from_masks(
        len(problem.pool),
        [(x.mask, x.min_count, MAX_SEATS if x.max_count is None else x.max_count) for x in limits],
    )
    if len(quotas.incidence) > (max_classes := MAX_LOTTERY_CLASSES if is_lottery else MAX_QUOTA_CLASSES):
        raise UsageError(
            f"The groups of the quotas and matched properties intersect in {len(quotas.incidence):,} ways, "
            f"and the limit is {max_classes:,}. Constrain fewer properties"
            + ("." if is_lottery else f", or use the lottery, whose limit is {MAX_LOTTERY_CLASSES:,}."),
            code="too_many_quota_classes",
            value=len(quotas.incidence),
        )
    lower = quotas.count_by_class(problem.fixed_members)
    upper = lower + quotas.count_by_class(problem.eligible)
    costs = np.array([1 if limit.is_matched else QUOTA_VIOLATION_COST for limit in limits])
    totals = quotas.find_closest_plan(problem.size, lower, upper, costs) @ quotas.incidence
    changes, deviations = [], []
    for limit, total, max_count in zip(limits, totals, quotas.max_counts, strict=True):
        if limit.min_count <= total <= max_count:
            continue
        if limit.is_matched:
            deviations.append(
                f"{limit.name!r} may have {total} seats, not {total.clip(limit.min_count, max_count)}"
            )
        elif total < limit.min_count:
            changes.append(f"lower the minimum of {limit.name!r} from {limit.min_count} to {total}")
        if not limit.is_matched and total > max_count:
            changes.append(f"raise the maximum of {limit.name!r} from {max_count} to {total}")
    if changes:
        raise InfeasiblePanelError(
            f"No panel of {problem.size} satisfies these quotas. "
            f"The smallest change that works: {' and '.join(changes)}."
            + _suggest_size(quotas, limits, problem.size, lower, upper),
            code="infeasible_quotas",
        )
    relaxed = replace(
        quotas,
        min_counts=np.minimum(quotas.min_counts, totals),
        max_counts=np.maximum(quotas.max_counts, totals),
    )
    notes = [f"The population cannot be matched exactly: {'; '.join(deviations)}."] if deviations else []
    return replace(problem, quotas=relaxed), notes


def _suggest_size(
    quotas: Quotas, limits: list[GroupLimit], size: int, lower: np.ndarray, upper: np.ndarray
) -> str:
    if any(limit.scales_with_size for limit in limits):
        return ""
    closest = quotas.find_closest_size(size, lower, upper)
    return f" Or keep them, with a size of {closest}." if closest and closest <= MAX_SEATS else ""
