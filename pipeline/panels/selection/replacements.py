"""Ranks the replacements for a member who declines."""

import numpy as np

from pipeline.panels.selection.problem import Problem

REPLACEMENT_COUNT = 3


def rank_replacements(
    problem: Problem, members: list[int], rows: np.ndarray, gains: np.ndarray
) -> list[list[int]]:
    """Return each member's feasible replacements, by `gains` (rows × members) and then by similarity."""
    candidates, panel = problem.memberships.take_rows(rows), problem.memberships.take_rows(members)
    distances = np.diff(candidates.indptr)[:, None] - 2 * (candidates @ panel.T).toarray()
    allowed = problem.check_swaps(members, rows) & ~np.isin(rows, members)[:, None]
    ranking = np.lexsort((distances, -gains, ~allowed), axis=0)[:REPLACEMENT_COUNT]
    return [rows[best[allowed[best, seat]]].tolist() for seat, best in enumerate(ranking.T)]
