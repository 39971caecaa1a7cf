"""Decomposes expected seats into many integral plans whose mean is close to them.

The seats of all plans are dealt out at once. Pairs of plans then exchange seats to approach the quotas, which
leaves the mean unchanged. The last violations are repaired by replacing seats, which moves the mean a little.
Each round processes all plans in one array operation.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from pipeline.panels.selection.lottery.strata import Strata

MIN_PLANS, PLANS_PER_STRATUM = 500, 4
MIN_APPEARANCES = 5  # of each stratum, so that reweighting the plans can set its probability
SEATS_TRIED, REPLACEMENTS_TRIED = 16, 128  # per plan and round
MAX_EXCHANGE_ROUNDS, MAX_REPLACEMENT_ROUNDS = 500, 60
MIN_PROGRESS = 0.01  # exchanges stop when a round lowers the penalty by less than this share
EPSILON = 1e-6


def generate_plans(strata: Strata, expected_seats: np.ndarray) -> csr_array:
    """Return feasible plans as a plans × strata matrix. It may be empty."""
    rng = np.random.default_rng(0)
    # Rounding the expected totals keeps a limit that binds on average binding in every plan.
    expected_totals = expected_seats @ strata.incidence
    strata = replace(
        strata,
        min_counts=np.where(
            expected_totals > strata.max_counts - EPSILON, strata.max_counts, strata.min_counts
        ),
        max_counts=np.where(
            expected_totals < strata.min_counts + EPSILON, strata.min_counts, strata.max_counts
        ),
    )
    seats = _deal_seats(strata, expected_seats, MIN_PLANS + PLANS_PER_STRATUM * len(strata), rng)
    repair, penalty = _PlanRepair(strata, seats, rng), np.inf
    for _ in range(MAX_EXCHANGE_ROUNDS):
        previous_penalty, penalty = penalty, repair.compute_penalties().sum()
        if penalty >= (1 - MIN_PROGRESS) * previous_penalty:
            break
        repair.exchange_seats()
    for _ in range(MAX_REPLACEMENT_ROUNDS):
        repair.replace_seats(expected_seats)
    return _count_seats(repair.seats[repair.compute_penalties() == 0], len(strata))


def _deal_seats(
    strata: Strata, expected_seats: np.ndarray, plan_count: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the stratum of each seat, as plans × seats. The plans respect the capacities."""
    amounts = np.where(expected_seats > 1e-12, np.maximum(expected_seats * plan_count, MIN_APPEARANCES), 0)
    ends = np.rint(np.cumsum(amounts) / amounts.sum() * plan_count * strata.seat_count).astype(np.int64)
    # Dealing round-robin in block order gives each plan an equal part of each block.
    seats = np.repeat(np.arange(len(strata), dtype=np.int32), np.diff(ends, prepend=0)).reshape(
        -1, plan_count
    )
    seats = seats.T.copy()
    block_counts = _count_seats(strata.blocks[seats], len(strata.capacities)).tocoo()
    overfull = block_counts.row[block_counts.data > strata.capacities[block_counts.col]]
    seats = np.delete(seats, overfull, axis=0)
    # Shuffle each column, so that the plans are independent. Only seats in blocks that are split between
    # two columns could collide, so those stay.
    blocks = strata.blocks[seats]
    is_split = np.isin(blocks, blocks[0, 1:]) & (strata.capacities[blocks] < strata.seat_count)
    for column in range(strata.seat_count):
        movable = np.flatnonzero(~is_split[:, column])
        seats[movable, column] = rng.permutation(seats[movable, column])
    return rng.permuted(seats, axis=1)


class _PlanRepair:
    """Lowers each plan's penalty, the sum of its squared quota violations."""

    def __init__(self, strata: Strata, seats: np.ndarray, rng: np.random.Generator) -> None:
        self.strata, self.seats, self._rng = strata, seats, rng
        self._incidence = strata.incidence.astype(np.float32)
        self._limits = strata.min_counts.astype(np.float32), strata.max_counts.astype(np.float32)
        self._totals = (_count_seats(seats, len(strata)) @ self._incidence).astype(np.float32)

    def compute_penalties(self) -> np.ndarray:
        return self._square_violations(self._totals).sum(axis=1)

    def exchange_seats(self) -> None:
        """Pair the plans at random, and apply each pair's best exchange."""
        left, right = self._rng.permutation(len(self.seats))[: len(self.seats) // 2 * 2].reshape(2, -1)
        left_columns, right_columns = self._sample_columns(), self._sample_columns()
        given, taken = self.seats[left][:, left_columns], self.seats[right][:, right_columns]
        costs = self._compute_costs(
            self._compute_step_costs(left, 1) + self._compute_step_costs(right, -1),
            self._compute_step_costs(left, -1) + self._compute_step_costs(right, 1),
            given,
            taken,
        )
        pairs, given_indices, taken_indices = _find_best_moves(costs)
        given, taken = given[pairs, given_indices], taken[pairs, taken_indices]
        fits = self._check_capacity(left[pairs], given, taken) & self._check_capacity(
            right[pairs], taken, given
        )
        self._assign_seats(left[pairs[fits]], left_columns[given_indices[fits]], taken[fits])
        self._assign_seats(right[pairs[fits]], right_columns[taken_indices[fits]], given[fits])

    def replace_seats(self, expected_seats: np.ndarray) -> None:
        """Apply each violating plan's best replacement from a sample of strata."""
        strata, plans, columns = self.strata, np.flatnonzero(self.compute_penalties()), self._sample_columns()
        given = self.seats[plans][:, columns]
        taken = self._rng.choice(len(strata), REPLACEMENTS_TRIED, p=expected_seats / expected_seats.sum())
        costs = self._compute_costs(
            self._compute_step_costs(plans, 1), self._compute_step_costs(plans, -1), given, taken[None]
        )
        # A block that is full on average must be full in every plan.
        is_full = (
            np.bincount(strata.blocks, expected_seats, len(strata.capacities)) > strata.capacities - EPSILON
        )
        costs[is_full[strata.blocks[given]]] = np.inf
        indices, given_indices, taken_indices = _find_best_moves(costs)
        plans, taken = plans[indices], taken[taken_indices]
        fits = self._check_capacity(plans, given[indices, given_indices], taken)
        self._assign_seats(plans[fits], columns[given_indices[fits]], taken[fits])

    def _compute_costs(
        self, gain_costs: np.ndarray, loss_costs: np.ndarray, given: np.ndarray, taken: np.ndarray
    ) -> np.ndarray:
        """Return the plans × given × taken change in penalty. A quota of both seats does not change."""
        given_quotas, taken_quotas = self._incidence[given], self._incidence[taken].transpose(0, 2, 1)
        costs = (gain_costs[:, None] - given_quotas * (gain_costs + loss_costs)[:, None]) @ taken_quotas
        costs += given_quotas @ loss_costs[:, :, None]
        costs[given[:, :, None] == taken[:, None, :]] = np.inf
        return costs

    def _compute_step_costs(self, plans: np.ndarray, step: int) -> np.ndarray:
        """Return the plans × quotas change in penalty if a quota's total changed by `step`."""
        return self._square_violations(self._totals[plans] + step) - self._square_violations(
            self._totals[plans]
        )

    def _square_violations(self, totals: np.ndarray) -> np.ndarray:
        return (totals - totals.clip(*self._limits)) ** 2

    def _check_capacity(self, plans: np.ndarray, leaving: np.ndarray, entering: np.ndarray) -> np.ndarray:
        blocks = self.strata.blocks
        counts = (blocks[self.seats[plans]] == blocks[entering, None]).sum(axis=1)
        return (counts < self.strata.capacities[blocks[entering]]) | (blocks[leaving] == blocks[entering])

    def _assign_seats(self, plans: np.ndarray, columns: np.ndarray, entering: np.ndarray) -> None:
        self._totals[plans] += self._incidence[entering] - self._incidence[self.seats[plans, columns]]
        self.seats[plans, columns] = entering

    def _sample_columns(self) -> np.ndarray:
        return self._rng.permutation(self.strata.seat_count)[:SEATS_TRIED]


def _find_best_moves(costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the indices of each plan's lowest cost, unless it is positive."""
    flat_costs = costs.reshape(-1, costs.shape[1] * costs.shape[2])
    best = flat_costs.argmin(axis=1)
    plans = np.flatnonzero(flat_costs[np.arange(len(best)), best] <= 0)
    given_indices, taken_indices = np.divmod(best[plans], costs.shape[2])
    return plans, given_indices, taken_indices


def _count_seats(seats: np.ndarray, column_count: int) -> csr_array:
    offsets = np.arange(len(seats) + 1) * seats.shape[1]
    counts = csr_array((np.ones(seats.size), seats.flatten(), offsets), (len(seats), column_count))
    counts.sum_duplicates()
    return counts
