"""One version of a published date. Publishing the date again creates a new version and deletes this one."""

import datetime as dt
import threading
import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from pipeline.common.filesystem import get_file_fingerprint
from pipeline.engine.batches import Batches
from pipeline.engine.local import LocalEngine
from pipeline.engine.memory import DUCKDB_SHARE, get_duckdb_memory_limit
from pipeline.publications.paths import INTERNAL_TABLES, SUMMARY_FILE
from pipeline.publications.reader import Publication

# The tables that lookups scan, and the key that they are sorted by in memory.
IN_MEMORY_TABLES = {
    **dict.fromkeys(("users", "reviewer_scores", "reviewer_calibration", "account_risk"), "user_key"),
    **dict.fromkeys(
        ("items", "item_calibration", "group_scores", "item_categories", "item_labels"), "item_key"
    ),
    **dict.fromkeys(("reviews", "incidents", "incident_reviews", "review_weights"), "item_key"),
}
BYTES_PER_REVIEW, BYTES_PER_REVIEWER = 26, 250
MAX_MEMORY_SHARE = 0.7  # of DuckDB's limit; queries need the rest
# These aggregate all reviews of an item into a few rows. Their results are kept if they were slow.
CACHED_QUERIES = ("calibration/score_parts", "views/rating_counts", "views/rating_timeline")
MIN_CACHED_SECONDS, MAX_CACHED_RESULTS = 0.02, 2_000
# Up to this many reviews, the tables are loaded when a date is opened.
MAX_IN_MEMORY_REVIEWS = 3_000_000


class StaleReadError(Exception):
    """The version was replaced or deleted during a read."""


def find_file_fingerprint(path: Path) -> str | None:
    """Return None if `path` does not exist."""
    try:
        return get_file_fingerprint(path)
    except FileNotFoundError:
        return None


@dataclass(frozen=True)
class PublicationVersion:
    date: dt.date
    fingerprint: str | None  # None if the date is deleted, or awaits an erasure
    publication: Publication = field(compare=False)

    @classmethod
    def from_publication(cls, publication: Publication) -> PublicationVersion:
        fingerprint = find_file_fingerprint(publication.directory / SUMMARY_FILE)
        return cls(publication.date, None if publication.withheld.exists() else fingerprint, publication)

    @property
    def is_current(self) -> bool:
        return self == self.from_publication(self.publication)

    def validate_read[T](self, data: T) -> T:
        """A version is never restored, so `data` that was read before this check belongs to it."""
        if not self.is_current:
            raise StaleReadError
        return data


class PublicationReader(LocalEngine):
    """The internal tables of one version, shared between requests.

    Each read is validated before its use: another version's keys would index SciPy's arrays out of bounds.
    """

    def __init__(self, version: PublicationVersion) -> None:
        self.publication, self._validate_read = version.publication, version.validate_read
        super().__init__(
            self.publication.directory / INTERNAL_TABLES, self.publication.workspace.settings.engine
        )
        self.publication.attach_tables(self)
        self._validate_read(None)
        self._values: dict[Hashable, Any] = {}
        self._slow_results: dict[tuple[str, str], list[dict[str, Any]]] = {}
        self._value_locks: dict[Hashable, threading.Lock] = {}
        self.is_small = self.count_rows("reviews") <= MAX_IN_MEMORY_REVIEWS
        if self.is_small:
            self.load_tables()

    def __del__(self) -> None:
        """Requests may still be reading when the cache evicts a reader, so the last of them closes it."""
        if hasattr(self, "connection"):
            self.close()

    def load_tables(self) -> None:
        """Copy IN_MEMORY_TABLES into memory once, if they fit. Other queries read the files meanwhile."""
        self.get_or_load("in_memory_tables", self._copy_tables)

    def _copy_tables(self) -> None:
        size = BYTES_PER_REVIEW * self.count_rows("reviews") + BYTES_PER_REVIEWER * self.count_rows("users")
        if size > MAX_MEMORY_SHARE * get_duckdb_memory_limit(self.settings, DUCKDB_SHARE):
            return
        for table, key in IN_MEMORY_TABLES.items():
            connection = self._get_connection(table)
            connection.execute(f"create or replace table cached_{table} as from {table} order by {key}")
            self._validate_read(None)
            connection.execute(f"create or replace view {table} as from cached_{table}")

    def get_or_load[T](self, key: Hashable, load_value: Callable[[], T]) -> T:
        """Call `load_value` once per `key`, and keep the result for the lifetime of this version."""
        with self._value_locks.setdefault(key, threading.Lock()):
            if key not in self._values:
                self._values[key] = load_value()
            return self._values[key]

    def fetch_rows(self, name: str, **params: Any) -> list[dict[str, Any]]:
        if name not in CACHED_QUERIES:
            return self._validate_read(super().fetch_rows(name, **params))
        key, start = (name, repr(params)), time.perf_counter()
        if (rows := self._slow_results.get(key)) is None:
            rows = self._validate_read(super().fetch_rows(name, **params))
            if (
                time.perf_counter() - start > MIN_CACHED_SECONDS
                and len(self._slow_results) < MAX_CACHED_RESULTS
            ):
                self._slow_results[key] = rows
        return rows

    def fetch_arrow(self, name: str, **params: Any) -> pa.Table:
        return self._validate_read(super().fetch_arrow(name, **params))

    def read_table(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        return self._validate_read(super().read_table(table, columns))

    def map_batches[T](self, function: Callable[..., T], batches: Batches) -> Iterator[T]:
        if self.is_small and batches.table == "expertise_scores" and not batches.lookup:
            cached = self.get_or_load(repr(batches), lambda: list(self._map_files(lambda x: x, batches)))
            return self.map_tasks(function, cached)
        return self._map_files(function, batches)

    def _map_files[T](self, function: Callable[..., T], batches: Batches) -> Iterator[T]:
        return super().map_batches(lambda *batch: function(*self._validate_read(batch)), batches)
