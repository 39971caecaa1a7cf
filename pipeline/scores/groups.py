"""EDiv and VDiv, from the expertise vectors of groups' members. Nothing is dense in members × categories."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.arrays import Runs, find_run_starts
from pipeline.engine.arrow import Batch
from pipeline.scores.divergence import compute_similarity

# |v|² - 2 v·m + |m|² leaves a residue of about this size, relative to |m|², where v equals m.
ROUNDING = 1e-14


@dataclass(frozen=True)
class Members:
    """The expertise vectors of several groups, one group after the other."""

    vectors: csr_array
    starts: np.ndarray
    block_diagonal: csr_array  # each vector moved to its own group's columns

    @classmethod
    def from_vectors(cls, vectors: csr_array, starts: np.ndarray) -> Members:
        width = vectors.shape[1]
        entries = np.diff(vectors.indptr[starts], append=vectors.nnz)
        columns = np.repeat(np.arange(len(starts), dtype=np.int32) * np.int32(width), entries)
        columns += vectors.indices
        shape = (vectors.shape[0], len(starts) * width)
        return cls(vectors, starts, csr_array((vectors.data, columns, vectors.indptr), shape))

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.starts, append=self.vectors.shape[0])

    def sum_vectors(self) -> np.ndarray:
        """A group's vectors as one row, whose repeated columns add up when it is made dense."""
        vectors = self.vectors
        edges = np.append(vectors.indptr[self.starts], vectors.indptr[-1:])
        return csr_array(
            (vectors.data, vectors.indices, edges), (len(self.starts), vectors.shape[1])
        ).toarray()

    def sum_distances(self, means: np.ndarray) -> np.ndarray:
        """Σ |v - m| over each group, for its mean m."""
        vectors = self.vectors
        entries = np.arange(vectors.nnz, dtype=vectors.indptr.dtype)
        norms = (
            csr_array((vectors.data, entries, vectors.indptr), (vectors.shape[0], vectors.nnz)) @ vectors.data
        )
        mean_norms = np.repeat(np.einsum("gc,gc->g", means, means), self.sizes)
        squares = norms - 2 * (self.block_diagonal @ means.ravel()) + mean_norms
        squares[squares < ROUNDING * mean_norms] = 0
        return np.add.reduceat(np.sqrt(squares), self.starts)


def compute_ediv(means: np.ndarray, mean_expertise: np.ndarray) -> np.ma.MaskedArray:
    """Return the similarity of each group's mean vector to the population's (equations 11 to 16)."""
    is_positive = means > 0
    priors = np.broadcast_to(mean_expertise / mean_expertise.sum(), means.shape)
    return compute_similarity(
        means[is_positive], priors[is_positive], Runs.from_sizes(is_positive.sum(axis=1))
    )


def score_groups(batch: Batch, vectors: csr_array, mean_expertise: np.ndarray) -> tuple[Batch]:
    """EDiv and VDiv (equation 18) for a batch of whole groups."""
    members = Members.from_vectors(vectors, find_run_starts(batch["item_key"]))
    means = members.sum_vectors() / members.sizes[:, None]
    scores = {
        "item_key": batch["item_key"][members.starts],
        "ediv": compute_ediv(means, mean_expertise),
        "vdiv": members.sum_distances(means) / members.sizes,
    }
    return (scores,)


def sum_large_group_vectors(
    batch: Batch, vectors: csr_array, large_groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For a batch with parts of large groups, return their indices in `large_groups` and partial sums."""
    members = Members.from_vectors(vectors, find_run_starts(batch["item_key"]))
    return np.searchsorted(large_groups, batch["item_key"][members.starts]), members.sum_vectors()


def sum_large_group_distances(
    batch: Batch, vectors: csr_array, large_groups: np.ndarray, means: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    members = Members.from_vectors(vectors, find_run_starts(batch["item_key"]))
    indices = np.searchsorted(large_groups, batch["item_key"][members.starts])
    return indices, members.sum_distances(means[indices])
