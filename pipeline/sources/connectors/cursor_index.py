"""The state of a source with a `cursor`: a watermark, and two hashes of every row that has been fetched.

The index is a cache. Without it, the next load reads the whole table.
"""

import glob
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import duckdb
from pydantic import BaseModel, ValidationError

KEY_HASH, VERSION_HASH = "crowdcred_key_hash", "crowdcred_version_hash"
# A version hash has 31 bits, so that a sum of them cannot overflow in any database.
VERSION_HASH_MASK = 2**31 - 1


class CursorState(BaseModel):
    """Stored as the fingerprint of the source's object, so it advances only when a load commits."""

    query_hash: str
    watermark: str  # the largest cursor value, as a SQL literal
    index_name: str

    @classmethod
    def parse_fingerprint(cls, fingerprint: str) -> Self | None:
        try:
            return cls.model_validate_json(fingerprint)
        except ValidationError:
            return None


@dataclass(frozen=True)
class CursorIndex:
    directory: Path
    connection: duckdb.DuckDBPyConnection

    def write_index(self, fetched_rows: Path, previous_name: str | None = None) -> str:
        """Write the previous index updated with `fetched_rows`, and return its name."""
        name = f"{uuid.uuid4().hex}.parquet"
        self.directory.mkdir(parents=True, exist_ok=True, mode=0o700)
        fetched = self._scan_hashes(fetched_rows)
        if previous_name:
            fetched = self._select_unchanged(previous_name, fetched_rows).union(fetched)
        fetched.write_parquet(str(self.directory / name), compression="uncompressed")
        return name

    def sum_unchanged(self, name: str, fetched_rows: Path) -> tuple[int, int] | None:
        """Return the count and checksum of the indexed rows whose keys are not in `fetched_rows`."""
        try:
            unchanged = self._select_unchanged(name, fetched_rows)
            return unchanged.aggregate(f"count(*), coalesce(sum({VERSION_HASH}), 0)").fetchall()[0]
        except duckdb.Error:  # the index is missing or damaged
            return None

    def delete_others(self, name: str | None) -> None:
        for path in self.directory.glob("*.parquet"):
            if path.name != name:
                path.unlink()

    def _select_unchanged(self, name: str, fetched_rows: Path) -> duckdb.DuckDBPyRelation:
        previous = self._scan_hashes(self.directory / name).set_alias("previous")
        return previous.join(self._scan_hashes(fetched_rows).set_alias("fetched"), KEY_HASH, how="anti")

    def _scan_hashes(self, path: Path) -> duckdb.DuckDBPyRelation:
        rows = self.connection.read_parquet(glob.escape(str(path)), hive_partitioning=False)
        return rows.select(f"{KEY_HASH}::bigint as {KEY_HASH}, {VERSION_HASH}::integer as {VERSION_HASH}")
