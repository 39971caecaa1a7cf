"""A date's tables as the `ReviewSource` that detectors read."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.fraud.base import MIN_ACCOUNTS, ReviewSource, Site
from pipeline.fraud.distribution import Distribution
from pipeline.fraud.reviews import Reviews, convert_to_days, pack_review_keys
from pipeline.fraud.shuffle import Chunk, apply_to_partition, assign_partitions, sort_partition, write_chunk
from pipeline.fraud.weights import Weights

RATINGS = Batches("reviews", "user_key", ["user_key", "item_key", "rating"], rows=131_072)
DATED_RATINGS = replace(RATINGS, columns=[*RATINGS.columns, "reviewed_at"], rows=500_000)


@dataclass(frozen=True)
class _EngineSource:
    engine: Engine
    site: Site
    partition_files: Sequence[Path]

    def map_accounts[T](self, function: Callable[[Reviews], T]) -> Iterator[T]:
        return self.engine.map_batches(partial(_apply_to_batch, function), RATINGS)

    def map_items[T](self, function: Callable[[Reviews], T]) -> Iterator[T]:
        return self.engine.map_tasks(partial(apply_to_partition, function), self.partition_files)


@contextmanager
def open_review_source(engine: Engine, scale: tuple[float, float]) -> Iterator[ReviewSource]:
    """Sort a temporary copy of the reviews by item, and delete it on exit."""
    [sizes] = engine.fetch_rows("scores/key_counts")
    items = convert_to_batch(engine.fetch_arrow("fraud/item_statistics"))
    counts, means, ranks = (np.zeros(sizes["items"], dtype) for dtype in (np.int32, float, np.int32))
    counts[items["item_key"]] = items["n_reviewers"]
    means[items["item_key"]] = items["mean_rating"].round(9)  # parallel sums differ in the last digits
    ranks[items["item_key"]] = np.arange(len(items["item_key"]))
    is_anonymous = np.zeros(sizes["users"], bool)
    is_anonymous[convert_to_batch(engine.fetch_arrow("fraud/anonymous_users"))["user_key"]] = True

    partitions, partition_count = assign_partitions(counts, MIN_ACCOUNTS)
    with tempfile.TemporaryDirectory(prefix=".shuffle-", dir=engine.directory) as name:
        directory = Path(name)
        directory.chmod(engine.directory.stat().st_mode)  # Spark's workers may run as another user
        write = partial(
            write_chunk, partitions=partitions, partition_count=partition_count, directory=directory
        )
        scan = partial(_apply_to_batch, partial(_write_and_describe, write=write, scale=scale))
        chunks, distributions = zip(*engine.map_batches(scan, DATED_RATINGS), strict=True)
        sort = partial(sort_partition, chunks=chunks, directory=directory)
        files = list(engine.map_tasks(sort, range(partition_count)))
        for chunk in chunks:
            chunk.file.unlink()
        site = Site(Distribution.merge(distributions), counts, means, ranks, is_anonymous)
        yield _EngineSource(engine, site, files)


def read_weights(engine: Engine) -> Weights:
    accounts = convert_to_batch(engine.read_table("account_weights", ["user_key", "weight", "trust"]))
    reviews = convert_to_batch(engine.read_table("review_weights", ["user_key", "item_key", "weight"]))
    keys = pack_review_keys(reviews["user_key"], reviews["item_key"])
    account_order, review_order = accounts["user_key"].argsort(), keys.argsort()
    users, weights, trust = (column[account_order] for column in accounts.values())
    return Weights(users, weights, trust, keys[review_order], reviews["weight"][review_order])


def _write_and_describe(
    reviews: Reviews, write: Callable[[Reviews], Chunk], scale: tuple[float, float]
) -> tuple[Chunk, Distribution]:
    return write(reviews), Distribution.from_reviews(reviews, scale)


def _apply_to_batch[T](function: Callable[[Reviews], T], batch: Batch) -> T:
    ratings = batch["rating"]
    is_dated = "reviewed_at" in batch
    days = convert_to_days(batch["reviewed_at"]) if is_dated else np.broadcast_to(np.nan, len(ratings))
    return function(Reviews(batch["user_key"], batch["item_key"], ratings, days))
