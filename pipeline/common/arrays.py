"""Runs of equal keys in sorted arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Runs:
    """Divides an array. Run k is edges[k]:edges[k + 1], and may be empty.

    For runs of a few elements, `repeat` and `reduceat` are slower than going through `indices`.
    """

    edges: np.ndarray

    @classmethod
    def from_keys(cls, *keys: np.ndarray) -> Self:
        return cls(np.append(find_run_starts(*keys), len(keys[0])))

    @classmethod
    def from_sizes(cls, sizes: np.ndarray) -> Self:
        return cls(np.cumulative_sum(sizes, dtype=np.intp, include_initial=True))

    def __len__(self) -> int:
        return len(self.edges) - 1

    @property
    def starts(self) -> np.ndarray:
        return self.edges[:-1]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.edges)

    @cached_property
    def indices(self) -> np.ndarray:
        """The index of each element's run."""
        steps = np.bincount(self.edges[1:-1], minlength=self.edges[-1] + 1)[:-1]
        return steps.cumsum(out=steps)

    def sum_values(self, values: np.ndarray) -> np.ndarray:
        """Return each run's sum of `values`, as floats."""
        return np.bincount(self.indices, values, len(self)).astype(float, copy=False)

    def repeat_values(self, values: np.ndarray) -> np.ndarray:
        """Return each element's entry of `values`, which has one for each run."""
        return values.take(self.indices)


def find_run_starts(*keys: np.ndarray) -> np.ndarray:
    """Return the index at which each run of equal keys starts."""
    is_start = np.zeros(len(keys[0]), bool)
    is_start[:1] = True
    for key in keys:
        is_start[1:] |= key[1:] != key[:-1]
    return np.flatnonzero(is_start)


def find_run_positions(edges: np.ndarray, selection: np.ndarray) -> tuple[np.ndarray, Runs]:
    """Return the positions of the elements of the runs whose indices are in `selection`, as new runs."""
    firsts = edges.take(selection)
    runs = Runs.from_sizes(edges[1:].take(selection) - firsts)
    positions = runs.repeat_values(firsts - runs.starts)
    positions += np.arange(len(positions))
    return positions, runs


def take_runs(values: np.ndarray, edges: np.ndarray, selection: np.ndarray) -> tuple[np.ndarray, Runs]:
    """Concatenate the runs of `values` whose indices are in `selection`."""
    positions, runs = find_run_positions(edges, selection)
    return values.take(positions), runs
