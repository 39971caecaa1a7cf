"""A sparse boolean people × groups matrix that stores only column indices."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.arrays import take_runs

BLOCK_ENTRIES = 1 << 17


@dataclass(frozen=True)
class Memberships:
    """The person stored at index i belongs to `groups[offsets[i]:offsets[i + 1]]`.

    A SciPy matrix needs 12 bytes per entry. This needs 2, and converts one block at a time.
    """

    offsets: np.ndarray
    groups: np.ndarray
    group_count: int
    storage_indices: np.ndarray | None = None  # of each row, unless rows are stored in order

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def get_groups(self, row: int) -> np.ndarray:
        index = row if self.storage_indices is None else self.storage_indices[row]
        start, stop = self.offsets[index : index + 2]
        return self.groups[start:stop]

    def take_rows(self, rows: np.ndarray | list[int]) -> csr_array:
        indices = np.asarray(rows, np.int64) if self.storage_indices is None else self.storage_indices[rows]
        groups, runs = take_runs(self.groups, self.offsets, indices)
        return csr_array(
            (np.ones(len(groups)), groups.astype(np.int32), runs.edges.astype(np.int32)),
            shape=(len(rows), self.group_count),
        )

    def count_members(self, rows: np.ndarray | list[int]) -> np.ndarray:
        """Return the number of `rows` in each group."""
        return np.bincount(self.take_rows(rows).indices, minlength=self.group_count)

    def sum_weights(self, weights: np.ndarray) -> np.ndarray:
        """Return, for each row, the sum of its groups' `weights`."""
        sums = np.empty(len(self))
        for start, stop in self._block_ranges:
            offsets = self.offsets[start : stop + 1]
            columns = self.groups[offsets[0] : offsets[-1]].astype(np.int32, copy=False)
            block = csr_array(
                (self._ones[: len(columns)], columns, (offsets - offsets[0]).astype(np.int32)),
                shape=(stop - start, self.group_count),
            )
            sums[slice(start, stop) if self._rows is None else self._rows[start:stop]] = block @ weights
        return sums

    @cached_property
    def _rows(self) -> np.ndarray | None:
        """The inverse of `storage_indices`."""
        if self.storage_indices is None:
            return None
        rows = np.empty(len(self), np.int32)
        rows[self.storage_indices] = np.arange(len(self), dtype=np.int32)
        return rows

    @cached_property
    def _block_ranges(self) -> list[tuple[int, int]]:
        starts = np.searchsorted(self.offsets, np.arange(0, self.offsets[-1], BLOCK_ENTRIES))
        return list(pairwise(np.unique([0, *starts, len(self)]).tolist()))

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(BLOCK_ENTRIES + self.group_count)
