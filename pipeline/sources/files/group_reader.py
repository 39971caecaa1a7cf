"""Reads the files of one layout into a temporary table.

Every row passes through the same validation query. DuckDB first scans the files directly, and stops at the
first invalid row. Only then are the files normalized, which gives each row a line number, and read again.
"""

import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path

import duckdb

from pipeline.config.sources import DatedSource, DateOrder, ReviewsSource, Source
from pipeline.engine.catalog import build_parquet_scan, quote_literal
from pipeline.engine.queries import read_query
from pipeline.sources.dates import detect_date_orders
from pipeline.sources.files.column_mapping import Layout
from pipeline.sources.files.integrity import verify_file_integrity
from pipeline.sources.files.normalization import normalize_file
from pipeline.sources.files.scans import Scan, build_direct_scan, build_normalized_scan, can_scan_directly
from pipeline.sources.files.streams import SourceFile, open_bytes
from pipeline.sources.limits import validate_reject_count
from pipeline.sources.validation import add_validation_steps, has_removal_columns
from pipeline.sources.vocabulary import MONTH_NAMES

_FAST_PARQUET_OPTIONS = "parquet_version v2, dictionary_size_limit 10, write_bloom_filter false"
_SCAN_ERRORS = (
    duckdb.InvalidInputException,
    duckdb.IOException,
    duckdb.ConversionException,
    duckdb.NotImplementedException,
)


@dataclass(frozen=True)
class RowCounts:
    """The result of reading one file: read = valid + rejected + unrated."""

    read: int = 0
    rejected: int = 0
    unrated: int = 0
    skipped_bytes: int = 0
    date_order: DateOrder | None = field(default=None, compare=False)


@dataclass
class FileGroupReader:
    connection: duckdb.DuckDBPyConnection
    source: Source
    layout: Layout
    files: dict[int, SourceFile]  # by file_no, the index in the load
    table: str
    scratch_directory: Path
    spill_path: Path | None  # a Parquet file that is used instead of the table
    _date_orders: dict[int, DateOrder] | None = None  # set once text dates have been parsed

    @property
    def accepted_rows(self) -> str:
        constants = "".join(f", {value} as {name}" for name, value in self._constant_columns.items())
        condition = "accepted or is_blank" if self.source.kind == "reference" else "accepted"
        return f"select *{constants} from ({self._rows}) where {condition}"

    @property
    def _rows(self) -> str:
        """A scan preserves the line order. A join does not, so its table stores `row_no`."""
        if self._date_orders is not None:
            return f"from {self.table}_dated"
        if self.spill_path:
            return f"select *, file_row_number as row_no from {build_parquet_scan([self.spill_path])}"
        return f"select *, rowid as row_no from {self.table}"

    @property
    def _constant_columns(self) -> dict[str, str]:
        """The columns of reviews that are not stored, because even nulls take as much memory as the ids."""
        if not isinstance(self.source, ReviewsSource):
            return {}
        columns = {} if self.layout.get_source_names("text") else {"text": "null::varchar"}
        if not self.source.anonymous:
            columns |= {"is_anonymous": "false", "review_id": "null::varchar"}
        if not has_removal_columns(self.source, self.layout):
            columns |= {"is_deleted": "false", "deleted_at": "null::timestamp", "is_filtered": "false"}
        return columns

    def read_rows(self, *, enforce_limits: bool) -> dict[int, RowCounts]:
        skipped_lines = dict.fromkeys(self.files, 0) if self._read_strict() else self._read_with_fallback()
        counts = {file_no: RowCounts(skipped_bytes=file.skip_bytes) for file_no, file in self.files.items()}
        for file_no, read, rejected, unrated in self._query_rows("sources/row_counts").fetchall():
            file = self.files[file_no]
            if enforce_limits:
                row_count = read + max(0, skipped_lines[file_no] - self.layout.header.line_count)
                validate_reject_count(self.connection, self.source, file, file_no, rejected, row_count)
            date_order = (self._date_orders or {}).get(file_no)
            counts[file_no] = RowCounts(read, rejected, unrated, file.skip_bytes, date_order)
        return counts

    def _read_strict(self) -> bool:
        """Return False if a file needs normalization or has an invalid row."""
        if not can_scan_directly(self.layout) or any(file.skip_bytes for file in self.files.values()):
            return False
        scan_errors = duckdb.Error if self.layout.file_format == "parquet" else _SCAN_ERRORS
        with verify_file_integrity(self.files.values(), self.layout) as is_valid:
            try:
                self._store_rows(self._build_direct_scan(), "sources/classify_rows_strictly")
            except scan_errors:
                return False
            return is_valid()

    def _read_with_fallback(self) -> dict[int, int]:
        """Return the number of lines that precede the rows read from each file."""
        files = list(self.files.values())
        if self.layout.file_format == "parquet":
            skipped_lines = [0] * len(files)
            self._store_parquet_rows()
        else:
            paths = [self.scratch_directory / f"{file_no}.txt" for file_no in self.files]
            skipped_lines = [
                normalize_file(f, self.layout, path) for f, path in zip(files, paths, strict=True)
            ]
            self._store_rows(
                build_normalized_scan(paths, files, self.layout, self.source), "sources/classify_rows"
            )
        if isinstance(self.source, DatedSource) and self._has_unparsed_dates():
            if self.source.date_order is None and any(file.skip_bytes for file in files):
                # Detecting the date order needs the whole file.
                self.files = {file_no: replace(file, skip_bytes=0) for file_no, file in self.files.items()}
                return self._read_with_fallback()
            self._parse_text_dates(self.source)
        self._query_rows(
            "sources/rejected_rows",
            "insert into incoming_rejects",
            skipped_lines=skipped_lines,
            file_nos=list(self.files),
        )
        return dict(zip(self.files, skipped_lines, strict=True))

    def _store_parquet_rows(self) -> None:
        try:
            self._store_rows(self._build_direct_scan(), "sources/classify_rows")
        except duckdb.OutOfMemoryException:
            raise
        except duckdb.Error as error:
            files = list(self.files.values())
            file = next((file for file in files if str(file.path) in str(error)), files[0])
            message = f"cannot read the Parquet file ({str(error).splitlines()[0]}). Export it again."
            raise file.build_error("damaged_parquet", message) from None

    def _store_rows(self, scan: Scan, classification_query: str) -> None:
        scan = add_validation_steps(scan, self.source, self.layout)
        scan = scan.add_step("classified", read_query(classification_query), file_nos=list(self.files))
        excluded = ", ".join(self._constant_columns)
        select = f"select * exclude ({excluded}) from classified" if excluded else "from classified"
        if self.spill_path:
            destination = f") to {quote_literal(str(self.spill_path))} ({_FAST_PARQUET_OPTIONS})"
            scan.execute_query(self.connection, select, "copy (", destination)
        else:
            self.connection.execute(f"drop table if exists temp.{self.table}")
            scan.execute_query(self.connection, select, f"create temp table {self.table} as")

    def _parse_text_dates(self, source: DatedSource) -> None:
        months = {name: month for month, names in MONTH_NAMES.items() for name in names}
        self._query_rows(
            "sources/parse_text_dates",
            "create temp table incoming_dates as",
            month_names=list(months),
            english_months=list(months.values()),
        )
        orders = detect_date_orders(self.connection, self.files, source)
        self._query_rows(
            "sources/apply_text_dates",
            f"create temp table {self.table}_dated as",
            day_first_files=[file_no for file_no, order in orders.items() if order == "day-first"],
            year_first_files=[file_no for file_no, order in orders.items() if order == "year-first"],
        )
        self.connection.execute(f"drop table incoming_dates; drop table if exists {self.table}")
        self._date_orders = orders

    def _has_unparsed_dates(self) -> bool:
        query = f"select 1 from ({self._rows}) where rejection_reason = 'unreadable date' limit 1"
        return bool(self.connection.execute(query).fetchall())

    def _query_rows(self, name: str, prefix: str = "", **parameters: object) -> duckdb.DuckDBPyConnection:
        return Scan({"file_rows": self._rows}, parameters).execute_query(
            self.connection, read_query(name), prefix
        )

    def _build_direct_scan(self) -> Scan:
        files = list(self.files.values())
        paths = [file.path for file in files]
        if self.layout.file_format == "parquet" and self.layout.is_gzipped:
            paths = [self.scratch_directory / f"{file_no}.parquet" for file_no in self.files]
            for file, path in zip(files, paths, strict=True):
                with open_bytes(file) as input_file, path.open("wb") as output_file:
                    shutil.copyfileobj(input_file, output_file)
        return build_direct_scan(paths, files, self.layout, self.source)
