"""PODIUM's greedy algorithm: each seat goes to the person with the largest marginal gain."""

import numpy as np

from pipeline.panels.selection.builder import PanelBuilder
from pipeline.panels.selection.problem import find_top_rows

CANDIDATE_COUNT = 1_000
PRUNING_SIZES = (3, 12, 48)  # most entries are in the heavy groups, which are covered first


def fill_greedily(builder: PanelBuilder, weights: np.ndarray) -> None:
    """Add members until the panel is full or no marginal gain is positive.

    Gains never increase, so after a full pass only the top candidates need updating,
    until the best of them falls below the gain at which the others were cut off.
    """
    memberships = builder.problem.memberships
    uncovered = np.where(memberships.count_members(builder.members) > 0, 0.0, weights)
    while builder.open_seat_count and uncovered.any():
        gains = memberships.sum_weights(uncovered)
        gains[~builder.available] = -np.inf
        if gains.max() <= 0:
            return
        rows = find_top_rows(gains, CANDIDATE_COUNT)
        cutoff_gain = max(1, gains[rows].min()) if len(rows) == CANDIDATE_COUNT else 1
        candidates = memberships.take_rows(rows)
        while builder.open_seat_count:
            if len(builder.members) in PRUNING_SIZES:
                candidates.data = (uncovered > 0)[candidates.indices] * 1.0
                candidates.eliminate_zeros()
            gains = (candidates @ uncovered) * builder.available[rows]
            best = gains.argmax()
            if gains[best] < cutoff_gain:
                break
            if builder.try_add_member(rows[best]):
                uncovered[memberships.get_groups(rows[best])] = 0
