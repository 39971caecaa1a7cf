"""A partial panel that accepts a member only if the constraints remain feasible."""

from typing import Protocol

import numpy as np

from pipeline.panels.selection.households import HouseholdPanelBuilder
from pipeline.panels.selection.problem import Problem

MAX_REPLANS = 20


class PanelBuilder(Protocol):
    problem: Problem
    members: list[int]
    available: np.ndarray  # mask of the people who may be tried

    @property
    def open_seat_count(self) -> int: ...

    def try_add_member(self, row: int) -> bool:
        """Add an available `row` and return True, or else mark it unavailable."""


def create_builder(problem: Problem) -> PanelBuilder:
    if problem.households is None:
        return QuotaPanelBuilder(problem)
    return HouseholdPanelBuilder(problem, problem.households)


class QuotaPanelBuilder:
    """Maintains a plan, the final seat count of each class, as proof that the panel can be completed."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.quotas = problem, problem.quotas
        self.members = list(problem.fixed_members)
        self.available = problem.eligible.copy()
        self._taken = self.quotas.count_by_class(self.members)
        self._supply = self._taken + self.quotas.count_by_class(self.available)
        self._plan = self.quotas.find_closest_plan(problem.size, self._taken, self._supply)
        self._replan_count = 0
        self._exclude_infeasible_classes()

    @property
    def open_seat_count(self) -> int:
        return self.problem.size - len(self.members)

    def try_add_member(self, row: int) -> bool:
        """Add an available `row`, or else mark its whole class unavailable."""
        quota_class = self.quotas.classes[row]
        if self._plan[quota_class] == self._taken[quota_class] and not self._try_extend_plan(quota_class):
            self.available &= self.quotas.classes != quota_class
            return False
        self.members.append(int(row))
        self.available[row] = False
        self._taken[quota_class] += 1
        self._exclude_infeasible_classes()
        return True

    def _try_extend_plan(self, quota_class: int) -> bool:
        quotas, incidence = self.quotas, self.quotas.incidence
        unfilled = np.flatnonzero(self._plan > self._taken)
        donors = unfilled[
            quotas.check_totals(self._plan @ incidence + incidence[quota_class] - incidence[unfilled])
        ]
        if len(donors):
            self._plan[donors[0]] -= 1
            self._plan[quota_class] += 1
            return True
        if self._replan_count == MAX_REPLANS:
            return False
        self._replan_count += 1
        lower = self._taken + (np.arange(len(self._taken)) == quota_class)
        plan = quotas.find_closest_plan(self.problem.size, lower, self._supply)
        if not quotas.check_totals(plan @ incidence):
            return False
        self._plan = plan
        return True

    def _exclude_infeasible_classes(self) -> None:
        """Exclude the classes that would exceed a maximum, or leave too few seats for a minimum."""
        if not len(quotas := self.quotas):
            return
        totals = self._taken @ quotas.incidence + quotas.incidence
        violated = (totals > quotas.max_counts) | (totals + self.open_seat_count - 1 < quotas.min_counts)
        if self.open_seat_count and violated.any():
            self.available &= ~violated.any(axis=1)[quotas.classes]
