"""Minimum and maximum seat counts. People who count towards the same quotas form a class."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Quotas:
    classes: np.ndarray  # of each person
    incidence: np.ndarray  # classes × quotas: 1 where the class counts towards the quota
    min_counts: np.ndarray
    max_counts: np.ndarray

    @classmethod
    def from_masks(cls, person_count: int, limits: list[tuple[np.ndarray, int, int]]) -> Self:
        """`limits` has each quota's mask of people, minimum and maximum."""
        classes, class_count = np.zeros(person_count, np.int32), 1
        for mask, _, _ in reversed(limits):
            codes = 2 * classes + mask
            present = np.zeros(2 * class_count, dtype=bool)
            present[codes] = True
            classes, class_count = (np.cumsum(present, dtype=np.int32) - 1).take(codes), int(present.sum())
        examples = np.zeros(class_count, np.int64)
        examples[classes] = np.arange(person_count)
        incidence = np.array([mask[examples] for mask, _, _ in limits], np.int64).reshape(-1, class_count).T
        min_counts, max_counts = np.array([limit[1:] for limit in limits], dtype=np.int64).reshape(-1, 2).T
        return cls(classes, incidence, min_counts, max_counts)

    def __len__(self) -> int:
        return len(self.min_counts)

    def count_by_class(self, rows: np.ndarray | list[int]) -> np.ndarray:
        """`rows` holds row indices or is a mask."""
        return np.bincount(self.classes[rows], minlength=len(self.incidence))

    def check_totals(self, totals: np.ndarray) -> np.ndarray:
        """Return whether seat totals, with the quotas on the last axis, are within the limits."""
        return np.asarray(((totals >= self.min_counts) & (totals <= self.max_counts)).all(axis=-1))

    def check_class_swaps(self, members: list[int]) -> np.ndarray:
        """Return a classes × members mask of the replacements that keep a feasible panel feasible."""
        entering = self.incidence.astype(np.float32)
        leaving = entering[self.classes[members]]
        totals = leaving.sum(axis=0)
        above_maximum = (entering * (totals >= self.max_counts)) @ (1 - leaving).T
        below_minimum = ((1 - entering) * (totals <= self.min_counts)) @ leaving.T
        return above_maximum + below_minimum == 0

    def find_closest_plan(
        self, size: int, lower: np.ndarray, upper: np.ndarray, costs: np.ndarray | int = 1
    ) -> np.ndarray:
        """Return seats per class, within `lower` and `upper`, that violate the limits at the lowest cost.

        `costs` is the cost of violating each quota by one seat.
        """
        if not len(self):
            return np.array([size])
        from scipy.optimize import Bounds, LinearConstraint, milp  # slow to import, and rarely needed

        class_count, slack = len(lower), np.eye(len(self))
        is_slack = np.arange(class_count + 2 * len(self)) >= class_count
        result = milp(
            np.r_[np.zeros(class_count), np.tile(np.broadcast_to(costs, len(self)), 2)],
            integrality=1,
            bounds=Bounds(
                np.r_[lower, np.zeros(2 * len(self))], np.r_[upper, np.full(2 * len(self), np.inf)]
            ),
            constraints=[
                LinearConstraint(~is_slack, size, size),
                LinearConstraint(np.hstack([self.incidence.T, slack, 0 * slack]), lb=self.min_counts),
                LinearConstraint(np.hstack([self.incidence.T, 0 * slack, -slack]), ub=self.max_counts),
            ],
        )
        return np.rint(result.x[:class_count]).astype(np.int64)

    def find_closest_size(self, size: int, lower: np.ndarray, upper: np.ndarray) -> int | None:
        """Return the panel size nearest to `size` at which the limits are feasible."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        sizes = []
        for direction, min_size, max_size in ((1, size, np.inf), (-1, 1, size)):
            result = milp(
                np.full(len(lower), direction),
                integrality=1,
                bounds=Bounds(lower, upper),
                constraints=[
                    LinearConstraint(np.ones(len(lower)), min_size, max_size),
                    LinearConstraint(self.incidence.T, self.min_counts, self.max_counts),
                ],
            )
            if result.success:
                sizes.append(round(result.x.sum()))
        return min(sizes, key=lambda candidate: abs(candidate - size), default=None)
