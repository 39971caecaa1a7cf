"""Batches cached in memory between passes, and the thread pool that processes them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import reduce

import numpy as np

Sums = Sequence[np.ndarray]


class CachedBatches[S]:
    def __init__(self, batches: Sequence[S], threads: int = 1) -> None:
        self._batches, self._threads = batches, threads

    def map_batches[T](self, function: Callable[[S], T]) -> CachedBatches[T]:
        return CachedBatches(list(map_in_threads(function, self._batches, self._threads)), self._threads)

    def sum_batches(self, function: Callable[[S], Sums]) -> list[np.ndarray]:
        """Sum the arrays that `function` returns for each batch."""
        return list(reduce(accumulate_sums, map_in_threads(function, self._batches, self._threads)))


def accumulate_sums(totals: Sums, parts: Sums) -> Sums:
    for total, part in zip(totals, parts, strict=True):
        total += part
    return totals


def map_in_threads[S, T](function: Callable[[S], T], tasks: Iterable[S], threads: int) -> Iterator[T]:
    """Yield results in order. The bounded buffer limits how many wait in memory."""
    with ThreadPoolExecutor(threads) as pool:
        yield from pool.map(function, tasks, buffersize=threads + 1)
