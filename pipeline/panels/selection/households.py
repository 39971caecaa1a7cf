"""Finds and fills panels with at most one member per household."""

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.arrays import find_run_starts
from pipeline.panels.selection.problem import Problem


def build_household_matrix(households: np.ndarray) -> csr_array:
    """Return the households × people incidence matrix."""
    _, indices = np.unique(households, return_inverse=True)
    return csr_array((np.ones(len(indices)), (indices, np.arange(len(indices)))))


def find_completion(problem: Problem, households: np.ndarray) -> list[int] | None:
    """Return people for the open seats who satisfy the quotas and the households, or None if none do."""
    from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import, and rarely needed

    quotas, seat_count = problem.quotas, problem.open_seat_count
    if not seat_count:
        return []
    rows = np.flatnonzero(problem.eligible & ~np.isin(households, households[problem.fixed_members]))
    # Any `seat_count` different households of a class serve as well as all of them.
    keys = quotas.classes[rows].astype(np.int64) * (households.max() + 1) + households[rows]
    rows = rows[np.unique(keys, return_index=True)[1]]
    starts = find_run_starts(quotas.classes[rows])
    rows = rows[np.arange(len(rows)) - np.repeat(starts, np.diff(starts, append=len(rows))) < seat_count]
    fixed_totals = quotas.count_by_class(problem.fixed_members) @ quotas.incidence
    result = milp(
        np.zeros(len(rows)),
        integrality=1,
        bounds=Bounds(0, 1),
        constraints=[
            LinearConstraint(np.ones(len(rows)), seat_count, seat_count),
            LinearConstraint(build_household_matrix(households[rows]), ub=1),
            LinearConstraint(
                csr_array(quotas.incidence)[quotas.classes[rows]].T,
                quotas.min_counts - fixed_totals,
                quotas.max_counts - fixed_totals,
            ),
        ],
    )
    return rows[result.x > 0.5].tolist() if result.success else None


class HouseholdPanelBuilder:
    """Reserves a person for each open seat as proof that the panel can be completed.

    A person is available if they can replace a reserved one.
    """

    def __init__(self, problem: Problem, households: np.ndarray) -> None:
        self.problem, self._households = problem, households
        self.members = list(problem.fixed_members)
        self._reserved = find_completion(problem, households) or []
        self._unrepresented = problem.eligible & ~np.isin(households, households[self.members])
        self._update_availability()

    @property
    def open_seat_count(self) -> int:
        return len(self._reserved)

    def try_add_member(self, row: int) -> bool:
        household = self._households[row]
        is_housemate = self._households[self._reserved] == household
        replaceable = is_housemate if is_housemate.any() else self._allowed[self.problem.quotas.classes[row]]
        del self._reserved[replaceable.argmax()]
        self.members.append(int(row))
        self._unrepresented &= self._households != household
        self._update_availability()
        return True

    def _update_availability(self) -> None:
        quotas, households = self.problem.quotas, self._households
        self._allowed = quotas.check_class_swaps(self.members + self._reserved)[:, len(self.members) :]
        self.available = self._unrepresented & self._allowed.any(axis=1)[quotas.classes]
        seats = np.full(households.max() + 1, -1, np.int32)
        seats[households[self._reserved]] = np.arange(len(self._reserved))
        housemates = np.flatnonzero((seats >= 0)[households] & self.available)
        classes, household_seats = quotas.classes.take(housemates), seats.take(households.take(housemates))
        self.available[housemates] = self._allowed[classes, household_seats]
