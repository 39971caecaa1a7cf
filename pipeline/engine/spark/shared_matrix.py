"""A lookup matrix as files that every worker maps into memory, so that it never visits the driver."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.filesystem import write_atomically
from pipeline.engine.batches import Lookup

PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class SharedMatrix:
    directory: Path
    shape: tuple[int, int]

    def __getitem__(self, rows: np.ndarray, /) -> csr_array:
        return self._mapped[rows]

    @cached_property
    def _mapped(self) -> csr_array:
        return csr_array(
            tuple(np.load(self.directory / f"{part}.npy", mmap_mode="r") for part in PARTS), self.shape
        )


def write_shared_matrix(lookup: Lookup, shared: SharedMatrix, files: Sequence[Path]) -> None:
    matrix = lookup.load_matrix(files)
    shared.directory.mkdir(exist_ok=True)
    for part in PARTS:
        with write_atomically(shared.directory / f"{part}.npy") as path, path.open("wb") as file:
            np.save(file, getattr(matrix, part))
