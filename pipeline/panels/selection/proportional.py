"""Fills the seats that add no coverage so that each group's share approaches its share of the pool."""

import numpy as np

from pipeline.panels.selection.builder import PanelBuilder

CANDIDATE_COUNT = 3_000
SHARE_SAMPLE_SIZE = 30_000
TIE_BREAK_IMPORTANCE = 0.05


def fill_proportionally(builder: PanelBuilder) -> None:
    """Greedily minimize Σ (a group's seats − its expected seats)² over a seeded sample of the pool."""
    problem, memberships = builder.problem, builder.problem.memberships
    if not builder.open_seat_count:
        return
    importance = (problem.primary_weights > 0) + TIE_BREAK_IMPORTANCE * (problem.secondary_weights > 0)
    shares = memberships.take_rows(_sample_rows(problem.pool, SHARE_SAMPLE_SIZE)).mean(axis=0)
    while builder.open_seat_count:
        rows = _sample_rows(builder.available, CANDIDATE_COUNT)
        candidates, seat_counts = memberships.take_rows(rows), memberships.count_members(builder.members)
        while builder.open_seat_count and builder.available[rows].any():
            deficits = (len(builder.members) + 1) * shares - seat_counts
            gains = np.round(candidates @ (importance * (2 * deficits - 1)), 9)
            row = rows[np.where(builder.available[rows], gains, -np.inf).argmax()]
            if builder.try_add_member(row):
                seat_counts[memberships.get_groups(row)] += 1


def _sample_rows(mask: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(mask)
    return np.sort(np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False))
