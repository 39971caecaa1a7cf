"""Compares the composition of a panel with that of the population."""

import numpy as np

from pipeline.panels.models import BalanceRow
from pipeline.panels.population import Population
from pipeline.panels.quotas import GroupLimit

MAX_GROUPS_PER_PROPERTY = 25


def compute_balance(
    population: Population, members: list[int], weights: np.ndarray | None, limits: list[GroupLimit]
) -> list[BalanceRow]:
    """Return a row for each constrained group, then for the other groups of the users file and of activity.

    `weights` are the members' survey weights.
    """

    def build_row(name: str, constraint: str | None, person_count: int, mask: np.ndarray) -> BalanceRow:
        return BalanceRow(
            name,
            ranges.get(name, ""),
            constraint,
            int(mask.sum()),
            person_count / len(population),
            float(mask.mean()),
            None if weights is None else float(np.average(mask, weights=weights)),
        )

    ranges, rows = {group.name: group.range for group in population.groups}, {}
    for limit in limits:
        constraint = "match" if limit.is_matched else "quota"
        rows[limit.name] = build_row(limit.name, constraint, int(limit.mask.sum()), limit.mask[members])
    matrix = population.memberships.take_rows(members).tocsc()
    for name, indices in population.property_groups.items():
        if population.properties[name].is_demographic and len(indices) <= MAX_GROUPS_PER_PROPERTY:
            for index, column in zip(indices, matrix[:, indices].toarray().T, strict=True):
                group = population.groups[index]
                rows.setdefault(group.name, build_row(group.name, None, group.size, column > 0))
    return list(rows.values())
