"""Translates a request into a selection problem, or reports the smallest relaxation that is feasible."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations, islice

import numpy as np

from pipeline.common.errors import UsageError
from pipeline.config.panels import PanelRequest
from pipeline.config.sources import ANONYMOUS_PREFIX
from pipeline.panels.population import Population
from pipeline.panels.quotas import GroupLimit, apply_seat_limits, build_seat_limits
from pipeline.panels.selection.households import find_completion
from pipeline.panels.selection.problem import InfeasiblePanelError, Problem
from pipeline.panels.selection.quotas import Quotas
from pipeline.panels.selectors import build_selector_mask, split_conjunction

MAX_RELAXATIONS_TRIED = 300


@dataclass(frozen=True)
class Filter:
    label: str
    mask: np.ndarray


@dataclass(frozen=True)
class Pool:
    """The people whom a panel represents."""

    mask: np.ndarray
    filters: list[Filter]
    item_properties: list[str]
    notes: list[str]


def build_pool(population: Population, request: PanelRequest) -> Pool:
    """Except for coverage, a panel for an item represents those who have reviewed in its categories."""
    filters, notes = _build_filters(population, request), []
    names = [] if request.item is None else population.source.list_item_properties(request.item)
    item_properties = [name for name in names if name in population.property_groups]
    if request.item is not None and not item_properties:
        notes.append(
            f"The item {request.item!r} has no category with reviews, so it does not shape the panel."
        )
    elif item_properties and request.objective != "coverage":
        groups = [index for name in item_properties for index in population.property_groups[name]]
        filters.append(Filter(f"the item {request.item!r}", population.build_mask(groups)))
    mask = _apply_filters(filters, len(population))
    mask[population.excluded_rows] = False
    return Pool(mask, filters, item_properties, notes)


def build_selection_problem(
    population: Population, request: PanelRequest
) -> tuple[Problem, list[GroupLimit], list[str]]:
    """Return the problem, the seat limits, and notes on where it deviates from `request`."""
    pool, fixed_members = build_pool(population, request), _find_fixed_members(population, request)
    declined_rows = {user_id: population.find_row(user_id) for user_id in request.declined}
    notes = [
        *pool.notes,
        *(f"{key!r} declined, but has no profile." for key, row in declined_rows.items() if row is None),
        *(
            f"{population.get_id(row)!r} is seated as requested, but is suspected of fraud."
            for row in np.intersect1d(fixed_members, population.excluded_rows).astype(int)
        ),
    ]
    available = np.ones(len(population), dtype=bool)
    available[[row for row in declined_rows.values() if row is not None] + fixed_members] = False
    available[population.excluded_rows] = False
    households = None if request.one_per is None else population.read_households(request.one_per)
    if households is not None:
        _validate_fixed_households(population, households, fixed_members)
        available &= ~np.isin(households, households[fixed_members])
    eligible = pool.mask & available
    candidate_count = int(eligible.sum()) if households is None else len(np.unique(households[eligible]))
    size = min(request.size, len(fixed_members) + candidate_count)
    if size < request.size:
        required_count = request.size - len(fixed_members) if size else 1
        if eligible.sum() >= required_count:
            hint = f" Everyone else has the same {request.one_per} as a member."
        else:
            hint = _suggest_filters_to_drop(pool.filters, available, required_count)
        if not size:
            raise InfeasiblePanelError(
                f"Nobody is eligible.{hint or ' Everyone has declined or is excluded.'}",
                code="nobody_eligible",
            )
        notes.append(f"Only {size} of {request.size} seats can be filled: nobody else is eligible.{hint}")
    weights = _compute_weights(population, request, pool.item_properties)
    pool.mask[fixed_members] = True
    no_quotas, limits = Quotas.from_masks(len(population), []), build_seat_limits(population, request, size)
    problem = Problem(
        population.memberships, size, *weights, pool.mask, eligible, fixed_members, no_quotas, households
    )
    problem, quota_notes = apply_seat_limits(problem, limits, is_lottery=request.objective == "lottery")
    if limits and households is not None and find_completion(problem, households) is None:
        raise InfeasiblePanelError(
            f"No panel of {size} satisfies the quotas with at most one member per {request.one_per}. "
            "Relax the quotas, or drop `one_per`.",
            code="infeasible_households",
        )
    return problem, limits, notes + quota_notes


def _compute_weights(
    population: Population, request: PanelRequest, item_properties: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the primary and the secondary weight of each group."""

    def select_groups(selectors: Iterable[str]) -> np.ndarray:
        indices = [index for selector in selectors for index in population.find_groups(selector)]
        return np.isin(np.arange(len(population.groups)), indices)

    weights = population.group_sizes * ~select_groups(request.ignore)
    diversified = select_groups([*request.diversify, *item_properties])
    primary = weights * diversified
    secondary = weights * ~diversified * (select_groups(request.tie_break) if request.tie_break else 1)
    return (primary, secondary) if primary.any() else (secondary, primary)


def _find_fixed_members(population: Population, request: PanelRequest) -> list[int]:
    """`declined` takes precedence over `seated`."""
    rows = []
    for user_id in dict.fromkeys(request.seated):
        if (row := population.find_row(user_id)) is None or user_id.startswith(ANONYMOUS_PREFIX):
            raise UsageError(
                f"{user_id!r} is seated, but {'has no profile' if row is None else 'is anonymous'}. "
                "Check the id, or remove it.",
                code="unknown_member",
                value=user_id,
            )
        if user_id not in request.declined:
            rows.append(row)
    if len(rows) > request.size:
        raise InfeasiblePanelError(
            f"{len(rows)} people are seated in a panel of {request.size}. Raise the size to {len(rows)}.",
            code="too_many_seated",
            value=len(rows),
        )
    return rows


def _validate_fixed_households(population: Population, households: np.ndarray, rows: list[int]) -> None:
    first_rows: dict[int, int] = {}
    for row in rows:
        if (other := first_rows.setdefault(households[row], row)) != row:
            raise InfeasiblePanelError(
                f"{population.get_id(other)!r} and {population.get_id(row)!r} are both seated, but have the "
                "same `one_per` value. Remove one of them.",
                code="infeasible_households",
            )


def _build_filters(population: Population, request: PanelRequest) -> list[Filter]:
    """`must` selectors on the same properties are alternatives, as are the groups of one selector."""
    alternatives: dict[frozenset[str], list[str]] = {}
    for selector in request.must:
        properties = set()
        for term in split_conjunction(population, selector):
            properties |= {population.groups[index].property for index in population.find_groups(term)}
            properties |= {parsed[0]} if (parsed := population.parse_range(term)) else set()
        alternatives.setdefault(frozenset(properties), []).append(selector)
    return [
        Filter(
            f"must {' or '.join(map(repr, selectors))}",
            np.logical_or.reduce([build_selector_mask(population, selector) for selector in selectors]),
        )
        for selectors in alternatives.values()
    ] + [
        Filter(f"must not {selector!r}", ~build_selector_mask(population, selector))
        for selector in request.must_not
    ]


def _apply_filters(filters: Iterable[Filter], person_count: int) -> np.ndarray:
    mask = np.ones(person_count, dtype=bool)
    for condition in filters:
        mask &= condition.mask
    return mask


def _suggest_filters_to_drop(filters: list[Filter], available: np.ndarray, required_count: int) -> str:
    """Try the smallest subsets first, and fall back on all filters that the closest people fail."""
    if available.sum() < required_count:
        return ""
    failure_counts = np.asarray(sum(~condition.mask * np.uint8(1) for condition in filters))
    rows = np.flatnonzero(available)
    closest = rows[np.argsort(failure_counts[rows], kind="stable")[:required_count]]
    fallback = tuple(index for index, condition in enumerate(filters) if not condition.mask[closest].all())
    subsets = (each for size in range(1, len(fallback)) for each in combinations(range(len(filters)), size))
    for dropped in [*islice(subsets, MAX_RELAXATIONS_TRIED), fallback]:
        kept = (condition for index, condition in enumerate(filters) if index not in dropped)
        if (count := int((_apply_filters(kept, len(available)) & available).sum())) >= required_count:
            break
    return f" Drop {' and '.join(filters[index].label for index in dropped)} to choose among {count:,}."
