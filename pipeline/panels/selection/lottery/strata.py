"""Groups the eligible people into strata of interchangeable people, who get equal probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array, vstack

from pipeline.panels.selection.problem import Problem

MAX_STRATA = 5_000


@dataclass(frozen=True)
class Strata:
    """A plan is a seat count per stratum. It must satisfy the quotas and each block's capacity.

    Without households, a stratum is a quota class and its own block. With them, a block holds the
    households of one composition by class, its capacity is their number, and a stratum is a class within it.
    """

    rows: np.ndarray  # the eligible people, sorted by stratum
    sizes: np.ndarray
    incidence: np.ndarray  # strata × quotas
    min_counts: np.ndarray  # net of the fixed members
    max_counts: np.ndarray
    seat_count: int
    blocks: np.ndarray  # of each stratum, ascending
    capacities: np.ndarray  # of each block
    is_exact: bool  # False if there are too many compositions, so that only the draw enforces households

    @classmethod
    def from_problem(cls, problem: Problem) -> Self:
        quotas, rows = problem.quotas, np.flatnonzero(problem.eligible)
        classes, class_count = quotas.classes[rows].astype(np.int64), len(quotas.incidence)
        blocks, capacities, is_exact = classes, np.bincount(classes), True
        if problem.households is not None:
            compositions, household_counts = _classify_households(problem.households[rows], classes)
            is_exact = len(np.unique(compositions * class_count + classes)) <= MAX_STRATA
            if is_exact:
                blocks, capacities = compositions, household_counts
        keys = blocks * class_count + classes
        stratum_keys, sizes = np.unique(keys, return_counts=True)
        fixed_totals = quotas.count_by_class(problem.fixed_members) @ quotas.incidence
        return cls(
            rows[np.argsort(keys, kind="stable")],
            sizes,
            quotas.incidence[stratum_keys % class_count],
            quotas.min_counts - fixed_totals,
            quotas.max_counts - fixed_totals,
            problem.open_seat_count,
            stratum_keys // class_count,
            capacities,
            is_exact,
        )

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def constraint(self) -> LinearConstraint:
        """The seat count, the quotas, and the capacities that can bind."""
        indices = np.arange(len(self))
        by_block = csr_array((np.ones(len(self)), (self.blocks, indices)), (len(self.capacities), len(self)))
        can_bind = self.capacities < self.seat_count
        return LinearConstraint(
            vstack(
                [csr_array(np.vstack([np.ones(len(self)), self.incidence.T])), by_block[can_bind]]
            ).tocsr(),
            np.r_[self.seat_count, self.min_counts, np.full(can_bind.sum(), -np.inf)],
            np.r_[self.seat_count, self.max_counts, self.capacities[can_bind]],
        )

    def find_best_plan(self, values: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the plan that maximizes the sum of `values` over its seats, and a bound on that sum."""
        result = milp(
            -values,
            integrality=1,
            bounds=Bounds(0, self.capacities[self.blocks]),
            constraints=self.constraint,
            options={"presolve": False},
        )
        return np.rint(result.x), -result.mip_dual_bound


def _classify_households(households: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the composition of each person's household, and the number of households of each."""
    _, indices = np.unique(households, return_inverse=True)
    # A sum of random 64-bit integers identifies a multiset of classes.
    class_hashes = np.random.default_rng(0).integers(2**64, size=classes.max() + 1, dtype=np.uint64)
    hashes = np.zeros(indices.max() + 1, np.uint64)
    np.add.at(hashes, indices, class_hashes[classes])
    _, compositions, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return compositions[indices], counts
