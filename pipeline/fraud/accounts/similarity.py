"""Each account's nearest other account, in time linear in the reviews.

An account's sketch is its rarest tokens, where a token is an (item, side of the scale). Two tokens that
are close in a sketch form a shingle. Sorting all shingles puts accounts that share one side by side, and
only those neighbours are compared.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from pipeline.common.arrays import find_run_starts
from pipeline.fraud.accounts.batches import SIDE_COUNT, AccountBatch
from pipeline.fraud.accounts.hashing import mix_bits

SKETCH_SIZE = 24
SHINGLE_DISTANCE = 2
MIN_SHARED_TOKENS = 3
CANDIDATES_PER_ACCOUNT = 2
CHUNK_SIZE = 16_384  # accounts, pairs or shingles
PARTITION_TOKENS, MAX_PARTITIONS = 2**24, 4  # bound the memory of the shingles
# Interests are correlated, so each shared token counts for less than independence implies. In nats.
TOKEN_DISCOUNT, MAX_TOKEN_EVIDENCE = 1.5, 7.0
FULL_EVIDENCE = 10.0
MIN_ASSOCIATION_SUM = 0.01  # a smaller association is taken as 0


@dataclass(frozen=True)
class Vocabulary:
    """Numbers the tokens from the rarest to the most common."""

    ranks: np.ndarray  # by token
    counts: np.ndarray  # by rank

    @classmethod
    def from_counts(cls, token_counts: np.ndarray, item_ranks: np.ndarray) -> Self:
        tokens = np.flatnonzero(token_counts)
        items, sides = np.divmod(tokens, SIDE_COUNT)
        tokens = tokens[np.argsort(token_counts[tokens] << 32 | SIDE_COUNT * item_ranks[items] + sides)]
        ranks = np.zeros(len(token_counts), np.int32)
        ranks[tokens] = np.arange(len(tokens))
        return cls(ranks, token_counts[tokens])


@dataclass(frozen=True)
class Sketches:
    sizes: np.ndarray  # per account; 0 below MIN_SHARED_TOKENS reviews
    tokens: np.ndarray  # ranks, ascending within each account


@dataclass(frozen=True)
class SketchMatrix:
    matrix: csr_array  # a row per account that has a sketch, a column per token rank
    accounts: np.ndarray  # the account index of each row


@dataclass(frozen=True)
class Similarity:
    """Per account."""

    cosine: np.ndarray  # with the nearest account, weighted by rarity
    shared_count: np.ndarray  # tokens shared with it
    coordination: np.ndarray  # the cosine, reduced to 0 where chance explains the overlap
    coreviewer_cosine: np.ndarray  # mean cosine of the other accounts with the same tokens
    # Their mean coordination, without the token where it is highest: one attacked item cannot raise it.
    association: np.ndarray


def build_sketches(batch: AccountBatch, vocabulary: Vocabulary) -> Sketches:
    counts = batch.review_counts
    entries = batch.repeat_per_review(np.arange(len(counts)) << 32)
    entries |= vocabulary.ranks.take(batch.tokens)
    entries.sort()
    sizes = np.where(counts >= MIN_SHARED_TOKENS, np.minimum(counts, SKETCH_SIZE), 0)
    is_kept = np.arange(len(entries), dtype=np.int32) < batch.repeat_per_review(batch.starts[:-1] + sizes)
    return Sketches(sizes.astype(np.int8), entries[is_kept].astype(np.int32))


def build_sketch_matrix(
    sketches: Sketches, vocabulary: Vocabulary, review_counts: np.ndarray
) -> SketchMatrix:
    accounts = np.flatnonzero(sketches.sizes).astype(np.int32)
    index_type = np.int32 if len(sketches.tokens) < 2**31 else np.int64
    offsets = np.cumulative_sum(sketches.sizes[accounts], dtype=index_type, include_initial=True)
    matrix = csr_array(
        (np.ones(len(sketches.tokens), bool), sketches.tokens, offsets),
        shape=(len(accounts), len(vocabulary.counts)),
    )
    order = _order_by_content(matrix, review_counts[accounts])
    return SketchMatrix(matrix[order], accounts[order])


def measure_similarity(
    sketches: SketchMatrix, vocabulary: Vocabulary, review_counts: np.ndarray
) -> Similarity:
    matrix, accounts = sketches.matrix, sketches.accounts
    result = Similarity(*np.zeros((5, len(review_counts)), np.float32))
    if len(accounts) < 2:
        return result
    weights = np.log((len(review_counts) + 1) / vocabulary.counts)
    norms = np.sqrt(_sum_rows(matrix, weights**2))
    first, second = _select_candidates(_find_neighbours(matrix, vocabulary), norms)
    surprises = np.log(review_counts.sum() / vocabulary.counts) - TOKEN_DISCOUNT
    products, shared_counts, evidence = _compare_pairs(matrix, first, second, weights**2, surprises)
    cosines = products / (norms[first] * norms[second])

    # Subtract the log of the number of ways to find such an overlap: any partner, any subsets.
    log_factorials = gammaln(np.arange(review_counts.max() + 1) + 1)
    evidence += log_factorials[shared_counts] - np.log(len(review_counts))
    for members in (first, second):
        counts = review_counts[accounts[members]]
        evidence -= log_factorials[counts] - log_factorials[counts - shared_counts]
    coordination = cosines * np.clip(evidence / FULL_EVIDENCE, 0, 1) * (shared_counts >= MIN_SHARED_TOKENS)

    cosines, coordination = cosines.astype(np.float32), coordination.astype(np.float32)
    for members in (accounts[first], accounts[second]):
        np.maximum.at(result.cosine, members, cosines)
        np.maximum.at(result.coordination, members, coordination)
    for members in (accounts[first], accounts[second]):
        is_nearest = (coordination == result.coordination[members]) & (coordination > 0)
        np.maximum.at(result.shared_count, members[is_nearest], shared_counts[is_nearest].astype(np.float32))
    result.coreviewer_cosine[accounts] = _average_coreviewers(matrix, result.cosine[accounts], vocabulary)
    result.association[accounts] = _measure_association(matrix, result.coordination[accounts], vocabulary)
    return result


def _split_rows(matrix: csr_array) -> Iterator[tuple[slice, csr_array]]:
    for start, stop in pairwise([*range(0, matrix.shape[0], CHUNK_SIZE), matrix.shape[0]]):
        offsets = matrix.indptr[start : stop + 1]
        entries = slice(offsets[0], offsets[-1])
        arrays = (matrix.data[entries], matrix.indices[entries], offsets - offsets[0])
        yield slice(start, stop), csr_array(arrays, shape=(stop - start, matrix.shape[1]))


def _sum_rows(matrix: csr_array, token_values: np.ndarray) -> np.ndarray:
    """`matrix @ token_values`, without converting all of the matrix to floats at once."""
    return np.concatenate([chunk @ token_values for _, chunk in _split_rows(matrix)])


def _order_by_content(matrix: csr_array, review_counts: np.ndarray) -> np.ndarray:
    """Order accounts by MinHash, so similar ones are close and no result depends on the user keys."""
    token_hashes = mix_bits(np.arange(1, matrix.shape[1] + 1, dtype=np.uint64))
    sort_keys = mix_bits(review_counts.astype(np.uint64) << 32)
    for rows, chunk in _split_rows(matrix):
        hashes, starts = token_hashes.take(chunk.indices), chunk.indptr[:-1]
        content_hash = (sort_keys[rows] + np.add.reduceat(hashes, starts)) >> 24
        sort_keys[rows] = np.minimum.reduceat(hashes, starts) << 40 | content_hash
    return np.argsort(sort_keys)


def _find_neighbours(matrix: csr_array, vocabulary: Vocabulary) -> np.ndarray:
    """Return `first << 32 | second` for each time that two rows are adjacent under a shingle."""
    row_mask = np.uint64((1 << matrix.shape[0].bit_length()) - 1)
    partition_count = min(1 + matrix.nnz // PARTITION_TOKENS, MAX_PARTITIONS)
    partitions = np.where(vocabulary.counts > 1, np.arange(matrix.shape[1]) % partition_count, -1)
    pairs = [np.empty(0, np.uint64)]
    for partition in range(partition_count):
        pairs += _pair_adjacent_rows(_sort_shingles(matrix, partitions == partition, row_mask), row_mask)
    return np.concatenate(pairs).view(np.int64)


def _pair_adjacent_rows(shingles: np.ndarray, row_mask: np.uint64) -> Iterator[np.ndarray]:
    for start in range(0, len(shingles), CHUNK_SIZE):
        entries = shingles[start : start + CHUNK_SIZE + 1]
        # The hashes are equal, and the rows differ.
        matches = np.flatnonzero((entries[1:] ^ entries[:-1]) - np.uint64(1) < row_mask)
        yield (entries[matches] & row_mask) << 32 | entries[matches + 1] & row_mask


def _sort_shingles(matrix: csr_array, is_first_token: np.ndarray, row_mask: np.uint64) -> np.ndarray:
    """Return the hashes of the shingles that start with a selected token, with the row in `row_mask`."""
    shingles, size = np.empty(SHINGLE_DISTANCE * matrix.nnz, np.uint64), 0  # unused pages take no memory
    for rows, chunk in _split_rows(matrix):
        row_indices = np.repeat(np.arange(rows.start, rows.stop, dtype=np.uint64), np.diff(chunk.indptr))
        is_selected, tokens = is_first_token.take(chunk.indices), chunk.indices.astype(np.uint64)
        for distance in range(1, SHINGLE_DISTANCE + 1):
            hashes = mix_bits(tokens[:-distance] << 32 | tokens[distance:])
            hashes &= ~row_mask
            hashes |= row_indices[distance:]
            hashes = hashes[(row_indices[:-distance] == row_indices[distance:]) & is_selected[:-distance]]
            shingles[size : size + len(hashes)] = hashes
            size += len(hashes)
    shingles[:size].sort()
    return shingles[:size]


def _select_candidates(neighbours: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep each row's pairs with the most shared shingles for their size."""
    neighbours.sort()
    starts = find_run_starts(neighbours)
    pairs = neighbours[starts]
    first, second = (pairs >> 32).astype(np.int32), pairs.astype(np.int32)
    estimates = (np.diff(starts, append=len(neighbours)) + 3) / (norms[first] * norms[second])
    # Positive floats order like their bits. The pair's index makes each priority unique.
    priorities = estimates.astype(np.float32).view(np.int32).astype(np.int64) << 32 | np.arange(len(pairs))
    for _ in range(CANDIDATES_PER_ACCOUNT):
        best = np.zeros(len(norms), np.int64)
        np.maximum.at(best, first, priorities)
        np.maximum.at(best, second, priorities)
        priorities[best[best > 0] & 0xFFFFFFFF] = 0
    return first[priorities == 0], second[priorities == 0]


def _compare_pairs(
    matrix: csr_array, first: np.ndarray, second: np.ndarray, weights: np.ndarray, surprises: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the tokens that each pair shares: the sum of `weights`, their count, and their evidence."""
    products, evidence = np.zeros((2, len(first)))
    shared_counts = np.zeros(len(first), np.int32)
    capped = np.minimum(surprises, MAX_TOKEN_EVIDENCE)
    for start in range(0, len(first), CHUNK_SIZE):
        pairs = slice(start, start + CHUNK_SIZE)
        shared = matrix[first[pairs]].multiply(matrix[second[pairs]])
        shared_counts[pairs] = counts = np.diff(shared.indptr)
        products[pairs], evidence[pairs] = shared @ weights, shared @ capped
        # The rarest token selects the partner, so it is not capped.
        rarest = shared.indices[shared.indptr[:-1][counts > 0]]
        evidence[pairs][counts > 0] += surprises[rarest] - capped[rarest]
    return products, shared_counts, evidence


def _average_tokens(
    matrix: csr_array, values: np.ndarray, vocabulary: Vocabulary
) -> tuple[np.ndarray, np.ndarray]:
    """Return each token's mean of a value per row, shrunk towards 0, and the weight of one row in it."""
    sums, weights = np.zeros(matrix.shape[1]), 1 / (vocabulary.counts + 1)
    nonzero = np.flatnonzero(values)
    for rows, chunk in _split_rows(matrix[nonzero]):
        np.add.at(sums, chunk.indices, np.repeat(values[nonzero[rows]].astype(float), np.diff(chunk.indptr)))
    return sums * weights, weights


def _average_coreviewers(matrix: csr_array, values: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Average over each row's tokens the other rows' mean value."""
    means, weights = _average_tokens(matrix, values, vocabulary)
    return (_sum_rows(matrix, means) - values * _sum_rows(matrix, weights)) / np.diff(matrix.indptr)


def _measure_association(matrix: csr_array, coordination: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    """Like _average_coreviewers, without each row's largest term."""
    means, weights = _average_tokens(matrix, coordination, vocabulary)
    association = np.zeros(len(coordination))
    affected = np.flatnonzero(_sum_rows(matrix, means) > MIN_ASSOCIATION_SUM)
    for rows, chunk in _split_rows(matrix[affected]):
        starts, sizes = chunk.indptr[:-1], np.diff(chunk.indptr)
        own_terms = np.repeat(coordination[affected[rows]], sizes) * weights.take(chunk.indices)
        terms = means.take(chunk.indices) - own_terms
        association[affected[rows]] = (
            np.add.reduceat(terms, starts) - np.maximum.reduceat(terms, starts)
        ) / sizes
    return association
