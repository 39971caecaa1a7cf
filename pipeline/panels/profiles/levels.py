"""Derived scores, quantized to three decimals so that a histogram summarizes any number of people.

A level is a score times MAX_LEVEL. A matrix of levels is sparse, people × properties, with explicit zeros.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from pipeline.common.arrays import find_run_starts, take_runs
from pipeline.engine.arrow import Batch

MAX_LEVEL = 1_000
LEVEL_COUNT = MAX_LEVEL + 1


def quantize_scores(scores: np.ndarray) -> np.ndarray:
    """The small offset makes the rounding of an exact half independent of summation order."""
    return (scores * MAX_LEVEL + 0.500001).astype(np.int16)


def compute_category_levels(
    reviews: Batch, item_categories: csr_array, scale: tuple[float, float]
) -> csr_array:
    """Return avgRating of category c in column 2c, and visitFreq in column 2c + 1."""
    low, high = scale
    offsets = np.append(find_run_starts(reviews["user_key"]), len(reviews["user_key"])).astype(np.int32)
    categories, by_review = take_runs(item_categories.indices, item_categories.indptr, reviews["item_key"])
    # One complex sum gives the counts in the real part and the ratings in the imaginary part.
    values = by_review.repeat_values(1 + 1j * ((reviews["rating"] - low) / (high - low)))
    shape = (len(offsets) - 1, item_categories.shape[1])
    by_category = csr_array(
        (values, categories, by_review.edges.take(offsets).astype(np.int32)), shape
    ).tocsc()
    by_category.sum_duplicates()
    sums = by_category.tocsr()
    levels, columns = np.empty((sums.nnz, 2), np.int16), np.empty((sums.nnz, 2), np.int32)
    levels[:, 0] = quantize_scores(sums.data.imag / sums.data.real)
    levels[:, 1] = quantize_scores(sums.data.real / np.repeat(np.diff(offsets), np.diff(sums.indptr)))
    columns[:, 0] = 2 * sums.indices
    columns[:, 1] = columns[:, 0] + 1
    return csr_array((levels.ravel(), columns.ravel(), 2 * sums.indptr), (sums.shape[0], 2 * sums.shape[1]))


def encode_levels(levels: csr_array, property_offset: int = 0) -> np.ndarray:
    """Return one integer code for each entry's property and level."""
    return (levels.indices + property_offset) * LEVEL_COUNT + levels.data


def count_codes(levels: csr_array, property_offset: int = 0) -> tuple[np.ndarray, np.ndarray]:
    return np.unique(encode_levels(levels, property_offset), return_counts=True)


def merge_histograms(
    code_counts: Iterable[tuple[np.ndarray, np.ndarray]], property_count: int
) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """Yield the index, the distinct scores and their counts for each property that someone has."""
    totals = np.zeros(property_count * LEVEL_COUNT, np.int32)
    for codes, counts in code_counts:
        totals[codes] += counts
    for index, histogram in enumerate(totals.reshape(property_count, LEVEL_COUNT)):
        if len(levels := np.flatnonzero(histogram)):
            yield index, levels / MAX_LEVEL, histogram[levels].astype(np.int64)
