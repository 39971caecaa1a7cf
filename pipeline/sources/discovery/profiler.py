"""Reads a proposed section's files with the loader's own reader, and queries the result."""

from pathlib import Path
from typing import Any

import duckdb

from pipeline.common.formatting import format_count
from pipeline.engine.queries import read_query
from pipeline.sources.discovery.section import Section
from pipeline.sources.files.reader import RowCounts, read_source
from pipeline.sources.limits import exceeds_reject_limit

UNBOUNDED_SCALE = (-1e300, 1e300)


class SourceProfiler:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, scratch_directory: Path, section: Section
    ) -> None:
        self.connection, self.scratch_directory, self.section = connection, scratch_directory, section
        self.counts: list[RowCounts] = []
        self.scale = UNBOUNDED_SCALE  # replaces the section's scale, so that outliers can be counted
        self._last_read: object = None

    @property
    def row_count(self) -> int:
        return sum(counts.read for counts in self.counts)

    def read_rows(self, **overrides: object) -> None:
        """Fill `incoming` and `incoming_rejects` under the current settings, unless they are unchanged."""
        if self.section.kind in ("reviews", "reference"):
            overrides["scale"] = self.scale
        source = self.section.build_source(**overrides)
        if source != self._last_read:
            self._last_read = None
            self.counts = read_source(
                self.connection, source, self.section.files, self.scratch_directory, is_profiling=True
            )
            self._last_read = source

    def validate_rows(self) -> None:
        """Read the files exactly as a load would, so that `init` raises the errors that `run` would."""
        section = self.section
        self.counts = read_source(
            self.connection, section.build_source(), section.files, self.scratch_directory
        )
        self._last_read = None
        if not self.connection.execute("from incoming limit 1").fetchall():
            raise section.files[0].build_error("no_rows", f"there are no rows to load as [{section.kind}].")
        section.summary.insert(0, format_count(self.row_count, "row"))
        for reason, count in self.run_query("rejects"):
            section.warnings.append(f"{format_count(count, 'row')} will be rejected: {reason}.")

    def run_query(self, name: str, **parameters: object) -> list[Any]:
        return self.connection.execute(read_query(f"sources/profile_{name}"), parameters).fetchall()

    def count_rejected_values(self, *reasons: str) -> dict[str, int]:
        """Return the most frequent values that were rejected for one of `reasons`."""
        return dict(self.run_query("rejected_values", reasons=list(reasons)))

    def exceeds_limit(self, reason: str) -> bool:
        """Return whether the rows rejected for `reason` exceed the reject limit in some file."""
        source = self.section.build_source(**{"scale": self.scale} if self.section.kind == "reviews" else {})
        by_file = self.run_query("file_rejects", reason=reason)
        return any(
            exceeds_reject_limit(source, count, self.counts[file_no].read) for file_no, count in by_file
        )
