"""The linear relaxation of the lottery: expected seats per stratum, ignoring that plans are integral."""

import numpy as np
from scipy.optimize import linprog
from scipy.sparse import csr_array, hstack, vstack

from pipeline.panels.selection.lottery.strata import Strata

MAX_LEVELS = 40


def compute_expected_seats(strata: Strata, selectable: np.ndarray) -> np.ndarray:
    """Maximize the smallest probability of the `selectable` strata, then the next smallest (leximin).

    Each linear program raises the probability of all free strata together. Those with a positive reduced
    cost cannot rise further, and are fixed.
    """
    constraint = strata.constraint
    has_lower_bound = np.isfinite(constraint.lb)
    matrix = vstack([constraint.A, -constraint.A[has_lower_bound]]).tocsc()
    limits = np.r_[constraint.ub, -constraint.lb[has_lower_bound]]
    equal_seats = strata.sizes * strata.seat_count / strata.sizes.sum()
    seats, free = np.zeros(len(strata)), np.flatnonzero(selectable)
    for _ in range(MAX_LEVELS):
        fixed_seats = seats.copy()
        fixed_seats[free] = 0
        columns = matrix[:, free]
        # The variables are the common level, and each free stratum's seats above it.
        result = linprog(
            np.r_[-1, np.zeros(len(free))],
            A_ub=hstack([csr_array((columns @ equal_seats[free])[:, None]), columns]),
            b_ub=limits - matrix @ fixed_seats,
            options={"presolve": False},
        )
        if not result.success:  # rounding errors of the earlier levels; their solution stands
            break
        seats[free] = result.x[0] * equal_seats[free] + result.x[1:]
        free = free[result.lower.marginals[1:] < 1e-9]
        if not len(free):
            break
    return np.maximum(seats, 0)
