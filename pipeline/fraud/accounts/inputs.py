"""A date's tables as the arrays that the account assessment reads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.engine.arrow import Batch, convert_to_batch
from pipeline.engine.base import Engine
from pipeline.engine.batches import Batches
from pipeline.engine.memory import LIBRARY_BYTES, require_memory
from pipeline.engine.partitions import PARTITION_ROWS, RowGroup, list_row_groups
from pipeline.fraud.accounts.batches import AccountBatch, concatenate_columns
from pipeline.fraud.accounts.risk import IncidentMembers, Verdicts
from pipeline.fraud.accounts.texts import TextSignatures, sign_texts
from pipeline.fraud.base import Site
from pipeline.fraud.inputs import DATED_RATINGS, RATINGS
from pipeline.fraud.reviews import convert_to_days

MIN_RATING_SHARE = 0.005
BYTES_PER_TEXT = 80  # two copies of a signature, or one and its sort keys
MAX_TEXT_CHARACTERS = 256  # the beginning suffices to show copying
TEXT_BATCH_ROWS = 4096  # keeps the arrays over a batch's bytes in the CPU cache


@dataclass(frozen=True)
class EngineAccountSource:
    engine: Engine
    site: Site

    @property
    def item_ranks(self) -> np.ndarray:
        return self.site.item_ranks

    @property
    def is_anonymous(self) -> np.ndarray:
        return self.site.is_anonymous

    @property
    def rating_step(self) -> float:
        histogram = self.site.distribution.histogram
        gaps = np.diff(np.flatnonzero(histogram >= MIN_RATING_SHARE * histogram.sum()))
        return float(gaps.min()) / (len(histogram) - 1) if len(gaps) else 0.0

    def map_accounts[T](self, function: Callable[[AccountBatch], T]) -> Iterator[T]:
        # A batch may return sums for every item. Growing with the items keeps that cost linear.
        batches = replace(DATED_RATINGS, rows=max(PARTITION_ROWS, len(self.item_ranks)))
        return self._map_batches(function, batches)

    def map_ratings[T](self, function: Callable[[AccountBatch], T]) -> Iterator[T]:
        return self._map_batches(function, RATINGS)

    def _map_batches[T](self, function: Callable[[AccountBatch], T], batches: Batches) -> Iterator[T]:
        scale = self.site.distribution.scale
        return self.engine.map_batches(partial(_apply_to_accounts, function, scale), batches)


def read_text_signatures(engine: Engine) -> TextSignatures:
    no_keys = np.empty(0, np.int32)
    no_texts = sign_texts(no_keys, no_keys, np.empty(0), pa.nulls(0, pa.large_string()))
    if not engine.count_rows("texts"):
        return no_texts
    uncounted = convert_to_batch(engine.fetch_arrow("fraud/uncounted_texts"))["review_no"]
    row_groups = list_row_groups(engine.files["texts"], "user_key")
    if not engine.is_cluster:
        text_count = sum(row_group.rows for row_group in row_groups) - len(uncounted)
        require_memory(
            engine.settings, LIBRARY_BYTES + BYTES_PER_TEXT * text_count, f"{text_count:,} review texts"
        )
    sign = partial(_sign_row_group, uncounted=np.append(np.sort(uncounted), np.iinfo(np.int64).max))
    return concatenate_columns([no_texts, *chain.from_iterable(engine.map_tasks(sign, row_groups))])


def read_incident_members(engine: Engine) -> IncidentMembers:
    table = engine.fetch_arrow("fraud/account_incidents")
    numbers = convert_to_batch(table.drop_columns("kind"))
    kinds = np.array(table["kind"].to_pylist(), str)
    return IncidentMembers(
        numbers["user_key"], kinds, numbers["n_accounts"], numbers["n_items"], numbers["n_reviews"]
    )


def read_verdicts(engine: Engine) -> Verdicts:
    counts = convert_to_batch(engine.fetch_arrow("fraud/account_verdicts"))
    is_on_account = counts["n_account_verdicts"] > 0
    return Verdicts(
        user_keys=counts["user_key"],
        is_fraud=np.where(is_on_account, counts["n_account_fraud"], counts["n_fraud_reviews"]) > 0,
        is_on_account=is_on_account,
        fraud_review_count=counts["n_fraud_reviews"],
        genuine_review_count=counts["n_genuine_reviews"],
    )


def _apply_to_accounts[T](
    function: Callable[[AccountBatch], T], scale: tuple[float, float], batch: Batch
) -> T:
    ratings = (batch["rating"] - scale[0]) / (scale[1] - scale[0])
    is_dated = "reviewed_at" in batch
    days = convert_to_days(batch["reviewed_at"]) if is_dated else np.broadcast_to(np.nan, len(ratings))
    return function(AccountBatch.from_reviews(batch["user_key"], batch["item_key"], ratings, days))


def _sign_row_group(row_group: RowGroup, uncounted: np.ndarray) -> list[TextSignatures]:
    """Skip the review numbers in `uncounted`, which is ascending and ends above all of them."""
    table, parts = row_group.read_columns(), []
    numbers = convert_to_batch(table.select(["review_no"]))["review_no"]
    is_counted = uncounted.take(uncounted.searchsorted(numbers)) != numbers
    table = table if is_counted.all() else table.filter(is_counted)
    for start in range(0, len(table), TEXT_BATCH_ROWS):
        rows = table.slice(start, TEXT_BATCH_ROWS)
        keys = convert_to_batch(rows.drop_columns("text"))
        texts = pc.utf8_slice_codeunits(rows["text"], 0, MAX_TEXT_CHARACTERS)
        texts = texts.cast(pa.large_string()).combine_chunks()
        parts.append(
            sign_texts(keys["user_key"], keys["item_key"], convert_to_days(keys["reviewed_at"]), texts)
        )
    return parts
