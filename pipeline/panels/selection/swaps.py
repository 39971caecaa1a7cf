"""Swaps of one member for one non-member, which improve a panel and rank replacements."""

import numpy as np

from pipeline.panels.selection.problem import Problem

TABU_TENURE = 7  # a person who leaves or takes a seat is locked for about this many swaps


class SwapTable:
    """The gain of each candidate in each seat, updated incrementally.

    A group affects a swap only if it is uncovered or covered by exactly one seat.
    """

    def __init__(self, problem: Problem, members: list[int], rows: np.ndarray) -> None:
        self.members, self.rows = list(members), np.union1d(rows, members)
        matrix = problem.memberships.take_rows(self.rows)
        groups = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) * problem.weights)
        self._weights = problem.weights[groups]
        self._incidence = matrix[:, groups].astype(np.int8).T.toarray(order="C")  # groups × rows
        self.member_indices = np.searchsorted(self.rows, members)
        panel = self._incidence[:, self.member_indices]
        self._counts, self._seat_sums = panel.sum(axis=1), panel @ np.arange(len(members))
        # [s, r]: row r's weight in the groups that only seat s covers. The last s holds the uncovered groups.
        self._overlaps = np.zeros((len(members) + 1, len(self.rows)))
        for chunk in np.array_split(np.arange(len(groups)), 1 + len(groups) // 200):
            self._accumulate_overlaps(chunk, 1)

    def compute_gains(self) -> np.ndarray:
        """Return the rows × seats change in covered weight."""
        losses = self._overlaps[np.arange(len(self.members)), self.member_indices]
        return (self._overlaps[:-1] + self._overlaps[-1] - losses[:, None]).T

    def apply_swap(self, index: int, seat: int) -> None:
        change = self._incidence[:, index] - self._incidence[:, self.member_indices[seat]]
        changed_groups = np.flatnonzero(change)
        self._accumulate_overlaps(changed_groups, -1)
        self._counts += change
        self._seat_sums += change * np.int64(seat)
        self._accumulate_overlaps(changed_groups, 1)
        self.member_indices[seat], self.members[seat] = index, int(self.rows[index])

    def _accumulate_overlaps(self, groups: np.ndarray, sign: int) -> None:
        groups = groups[self._counts[groups] <= 1]
        covering_seats = np.where(self._counts[groups], self._seat_sums[groups], len(self.members))
        seats = np.flatnonzero(np.bincount(covering_seats))
        seat_weights = (seats[:, None] == covering_seats) * (sign * self._weights[groups])
        self._overlaps[seats] += seat_weights @ self._incidence[groups]


def run_tabu_search(problem: Problem, members: list[int], rows: np.ndarray, step_count: int) -> list[int]:
    """Apply the best swap among `rows` at each step, even a negative one, and return the best panel seen."""
    table, best_members, gain_over_best = SwapTable(problem, members, rows), members, 0.0
    row_locked_until, seat_locked_until = np.zeros(len(table.rows)), np.zeros(len(members))
    for step in range(step_count):
        gains = table.compute_gains()
        gains[table.member_indices] = gains[:, : len(problem.fixed_members)] = -np.inf
        if len(problem.quotas) or problem.households is not None:
            gains[~problem.check_swaps(table.members, table.rows)] = -np.inf
        if gain_over_best + gains.max() <= 0:  # only a new best overrides the tabu list
            gains[row_locked_until > step] = gains[:, seat_locked_until > step] = -np.inf
        seat, index = divmod(int(gains.T.argmax()), len(table.rows))
        if gains[index, seat] == -np.inf:
            break
        row_locked_until[table.member_indices[seat]] = step + TABU_TENURE
        seat_locked_until[seat] = step + min(TABU_TENURE, 1 + problem.open_seat_count // 4)
        table.apply_swap(index, seat)
        gain_over_best += gains[index, seat]
        if gain_over_best > 0:
            best_members, gain_over_best = list(table.members), 0.0
    return best_members
