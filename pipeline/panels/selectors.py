"""Resolves the selectors of a request that go beyond names: ranges of values and crossed groups."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from pipeline.config.panels import SELECTOR_KEYS, PanelRequest
from pipeline.panels.buckets import Group
from pipeline.panels.population import Population

CONJUNCTION = re.compile(r"\s*&\s*")


def split_conjunction(population: Population, selector: str) -> list[str]:
    """Split "A & B" into its terms. A name may itself contain "&", so the longest known term wins."""
    if population.has_groups(selector):
        return [selector]
    separators = list(CONJUNCTION.finditer(selector))
    for separator in reversed(separators):
        if population.has_groups(term := selector[: separator.start()]):
            return [term, *split_conjunction(population, selector[separator.end() :])]
    unknown_term = selector[: separators[0].start()] if separators else selector
    raise population.create_unknown_group_error(unknown_term)


def build_selector_mask(population: Population, selector: str) -> np.ndarray:
    """Return a mask of the people who match every term of `selector`."""
    terms = split_conjunction(population, selector)
    return np.logical_and.reduce([population.build_mask(population.find_groups(term)) for term in terms])


def pin_ranges[Request: PanelRequest](population: Population, request: Request) -> Request:
    """Replace the bucket names in `request` by their ranges of values, which are the same on every date."""

    def pin_term(term: str) -> str:
        groups = [population.groups[index] for index in population.find_groups(term)]
        if population.parse_range(term) or not all(group.range for group in groups):
            return term
        name = groups[0].property
        if not term.startswith(f"{name}:") or any(group.property != name for group in groups):
            return term
        return population.properties[name].format_range_selector(groups[0].low, groups[-1].high)

    return _map_terms(population, request, pin_term)


def split_buckets_at_ranges(population: Population, request: PanelRequest) -> tuple[Population, PanelRequest]:
    """Split each bucket that a range of `request` covers in part, so that every range is a set of groups."""
    ranges = defaultdict(list)

    def collect_range(term: str) -> str:
        if parsed := population.parse_range(term):
            name, low, high = parsed
            groups = (population.groups[index] for index in population.property_groups[name])
            if any(group.low < low <= group.high or group.low <= high < group.high for group in groups):
                ranges[name].append((low, high))
        return term

    _map_terms(population, request, collect_range)
    if ranges:
        request = pin_ranges(population, request)  # the names of the split buckets cease to exist
    for name, bounds in ranges.items():
        population = _split_buckets(population, name, np.array(bounds))
    return population, request


def _split_buckets(population: Population, name: str, bounds: np.ndarray) -> Population:
    """`bounds` has the lowest and the highest score of each range. A property's groups are adjacent."""
    prop, indices, memberships = (
        population.properties[name],
        population.property_groups[name],
        population.memberships,
    )
    start, stop = indices[0], indices[-1] + 1
    old_groups = population.groups[start:stop]
    scores, score_indices, counts = np.unique(
        population.source.read_scores(name), return_inverse=True, return_counts=True
    )
    cuts = np.unique(
        np.r_[
            np.searchsorted(scores, [*(group.low for group in old_groups), *bounds[:, 0]]),
            np.searchsorted(scores, [*bounds[:, 1], np.inf], side="right"),
        ]
    )
    unsplit, new_groups = {(group.low, group.high): group for group in old_groups}, []
    for first, end in pairwise(cuts):
        low, high = float(scores[first]), float(scores[end - 1])
        selector, size = prop.format_range_selector(low, high), int(counts[first:end].sum())
        part = Group(selector, name, selector.removeprefix(f"{name}: "), low, high, "", size)
        new_groups.append(unsplit.get((low, high), part))
    groups = [*population.groups[:start], *new_groups, *population.groups[stop:]]
    entries = memberships.groups.astype(np.min_scalar_type(len(groups)))
    entries[memberships.groups >= stop] += len(new_groups) - len(old_groups)
    is_split = (memberships.groups >= start) & (memberships.groups < stop)
    entries[is_split] = start + np.searchsorted(cuts, score_indices, side="right") - 1
    return replace(
        population, groups=groups, memberships=replace(memberships, groups=entries, group_count=len(groups))
    )


def _map_terms[Request: PanelRequest](
    population: Population, request: Request, function: Callable[[str], str]
) -> Request:
    def map_selector(selector: str) -> str:
        return " & ".join(map(function, split_conjunction(population, selector)))

    changes = {key: tuple(map(map_selector, getattr(request, key))) for key in SELECTOR_KEYS}
    quotas = tuple(quota.model_copy(update={"group": map_selector(quota.group)}) for quota in request.quotas)
    return request.model_copy(update={**changes, "quotas": quotas})
