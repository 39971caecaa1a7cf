"""PODIUM's MAX-DIVERSITY problem, with filters and quotas, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pipeline.common.errors import UsageError
from pipeline.panels.memberships import Memberships
from pipeline.panels.selection.quotas import Quotas

SAMPLE_STEP = 16


class InfeasiblePanelError(UsageError):
    """The constraints conflict. The message gives the smallest relaxation that is feasible."""


@dataclass(frozen=True)
class Problem:
    """Select `size` rows: all `fixed_members`, and the rest from `eligible`. The lower row wins a tie."""

    memberships: Memberships
    size: int
    primary_weights: np.ndarray  # each group's integer weight in the value
    secondary_weights: np.ndarray  # and in the tie-break value
    pool: np.ndarray  # mask of the people whom the panel represents
    eligible: np.ndarray  # the pool without the fixed members and those who declined
    fixed_members: list[int]
    quotas: Quotas
    households: np.ndarray | None = None  # a non-negative code per person; members' codes must differ

    @cached_property
    def weights(self) -> np.ndarray:
        """Lexicographic weights: one primary unit exceeds the sum of all secondary weights."""
        return self.primary_weights * (self.secondary_weights.sum() + 1) + self.secondary_weights

    @property
    def open_seat_count(self) -> int:
        return self.size - len(self.fixed_members)

    def check_swaps(self, members: list[int], rows: np.ndarray) -> np.ndarray:
        """Return a rows × members mask of the replacements that satisfy the quotas and the households."""
        allowed = self.quotas.check_class_swaps(members)[self.quotas.classes[rows]]
        if self.households is not None:
            is_housemate = self.households[rows][:, None] == self.households[members]
            allowed &= is_housemate | ~is_housemate.any(axis=1, keepdims=True)
        return allowed

    def compute_values(self, members: list[int]) -> tuple[int, int]:
        """Return the covered primary weight and the covered secondary weight."""
        covered = self.memberships.count_members(members) > 0
        return int(self.primary_weights[covered].sum()), int(self.secondary_weights[covered].sum())


def find_top_rows(scores: np.ndarray, count: int) -> np.ndarray:
    """Return the rows of the `count` highest scores above -inf, ascending. The lower row wins a tie."""
    if not count:
        return np.zeros(0, dtype=np.int64)
    if count >= len(scores):
        return np.flatnonzero(scores > -np.inf)
    if len(sample := scores[::SAMPLE_STEP]) >= SAMPLE_STEP * count:
        # The top rows score at least as much as those of a sample, which excludes most rows in one pass.
        is_candidate = scores >= np.partition(sample, -count)[-count]
        if 2 * np.count_nonzero(is_candidate) < len(scores):
            rows = np.flatnonzero(is_candidate)
            return rows.take(find_top_rows(scores.take(rows), count))
    threshold = np.partition(scores, -count)[-count]
    above = np.flatnonzero(scores > threshold)
    if threshold == -np.inf:
        return above
    return np.sort(np.concatenate([above, np.flatnonzero(scores == threshold)[: count - len(above)]]))
