"""Detects a file's format from its first bytes, and lists the candidates for its header."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Literal

from pipeline.common.errors import RunError
from pipeline.sources.files.encoding import resolve_encoding
from pipeline.sources.files.excel import list_sheets, read_sheet_rows
from pipeline.sources.files.json_records import KeyPath, collect_key_paths, find_record_arrays, read_records
from pipeline.sources.files.streams import MAX_LINE_BYTES, SourceFile, is_gzipped, open_bytes, read_blocks

if TYPE_CHECKING:
    import pyarrow as pa

# "json_objects" is one or more objects that span several lines, or one very long line.
FileFormat = Literal["delimited", "json_lines", "json_array", "json_objects", "parquet", "xlsx"]

DELIMITERS = (",", ";", "\t", "|", "::")
HEAD_BYTES = 200_000
MAX_HEADER_ROW = 50
SAMPLED_RECORDS = 1000
_UNSUPPORTED_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"BZh9": "a bzip2 archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"SQLite format": "a SQLite database, which is read through url and table",
    b"%PDF": "a PDF document",
}
# RecBole's column types, and the wrapper objects of MongoDB exports and Apple's review feed.
_NAME_DECORATION = re.compile(r":(token|float)(_seq)?$|(\.\$\w+)+$|\.label$|\bim:")

csv.field_size_limit(4 * MAX_LINE_BYTES)  # so that the check of MAX_LINE_BYTES fails first


@dataclass(frozen=True)
class Header:
    """The column names of a file, and where they were found."""

    names: tuple[str, ...]
    line_count: int = 0  # including the lines above the header
    delimiter: str = ""
    sheet: str = ""
    records: str = ""  # the path of the array in a JSON envelope
    key_paths: tuple[KeyPath, ...] = ()  # JSON and Parquet; nested fields have dotted names
    types: tuple[str, ...] = ()  # Parquet

    def find_column(self, names: Iterable[str], excluded: Collection[int] = ()) -> int | None:
        """Return the index of the first of `names` that occurs, ignoring case and punctuation."""
        for name in names:
            for target, candidates in ((name, self.names), (normalize_name(name), self._normalized_names)):
                if target in candidates and candidates.index(target) not in excluded:
                    return candidates.index(target)
        return None

    @cached_property
    def _normalized_names(self) -> tuple[str, ...]:
        return tuple(map(normalize_name, self.names))


@lru_cache(maxsize=4096)
def normalize_name(name: str) -> str:
    """Map `User ID`, `userId`, `user.id` and `user_id:token` to one name."""
    return "".join(filter(str.isalnum, _NAME_DECORATION.sub("", name.casefold()))) or name


class FileSample:
    """The format, the encoding and the first lines of a file."""

    def __init__(self, file: SourceFile, encoding: str | None = None) -> None:
        self.file = file
        with open_bytes(file) as stream:
            head = stream.read(HEAD_BYTES)
        self.is_gzipped = is_gzipped(file)
        self.format: FileFormat = "parquet" if head.startswith(b"PAR1") else "xlsx"
        self.encoding = ""
        self.lines: list[str] = []
        self.is_blank = False
        if head.startswith((b"PAR1", b"PK\x03\x04")):
            return
        for magic_bytes, description in _UNSUPPORTED_FORMATS.items():
            if head.startswith(magic_bytes):
                message = f"this is {description}. A file must be CSV, JSON, Parquet or xlsx."
                raise file.build_error("unsupported_format", message)
        if not encoding and b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff")):
            self._validate_text(head.decode("latin-1"))
        self.encoding = resolve_encoding(file, head, encoding)
        text = head.decode(self.encoding, errors="ignore").lstrip()
        self._validate_text(text)
        self.is_blank = not text and len(head) < HEAD_BYTES
        self.format = _detect_text_format(text)
        if self.format == "delimited":
            with closing(read_blocks(file, self.encoding)) as blocks:
                self.lines = [line + "\n" for line in next(blocks, "").split("\n", MAX_HEADER_ROW)[:-1]]

    def iterate_headers(
        self,
        delimiter: str | None = None,
        quoted: bool = True,
        sheet: str | None = None,
        records: str | None = None,
        record_limit: int | None = SAMPLED_RECORDS,
    ) -> Iterator[Header]:
        """Yield the candidates from the top down. JSON keys come from the first `record_limit` records."""
        if self.format == "delimited":
            for index in range(len(self.lines)):
                # Any sentence splits at spaces, so they count only in a first line without other delimiters.
                is_spaced = index == 0 and not any(other in self.lines[0] for other in DELIMITERS)
                for candidate in [delimiter] if delimiter else (*DELIMITERS, *" " * is_spaced):
                    yield self._parse_row(index, candidate, quoted)
        elif self.format == "xlsx":
            for name in [sheet] if sheet else list_sheets(self.file):
                for line, cells in enumerate(islice(read_sheet_rows(self.file, name), MAX_HEADER_ROW), 1):
                    yield Header(tuple(map(str.strip, cells)), line, sheet=name)
        elif self.format == "parquet":
            yield self._read_parquet_header()
        elif records:
            yield self._read_json_header(records, record_limit)
        else:
            yield from self._iterate_json_headers(record_limit)

    def read_values(self, header: Header, row_count: int) -> list[list[str]]:
        """Return the first rows under `header` as text, for messages."""
        if self.format == "delimited":
            indices = range(header.line_count, len(self.lines))[:row_count]
            return [list(self._parse_row(index, header.delimiter, True).names) for index in indices]
        if self.format == "xlsx":
            rows = read_sheet_rows(self.file, header.sheet)
            return list(islice(rows, header.line_count, header.line_count + row_count))
        if self.format == "parquet":
            import pyarrow.parquet as pq

            with open_bytes(self.file) as stream:
                batches = islice(pq.ParquetFile(stream).iter_batches(row_count), 1)
                records: Iterable[object] = [row for batch in batches for row in batch.to_pylist()]
        else:
            records = islice(self._read_json_records(header.records), row_count)
        return [[_get_nested_text(record, path) for path in header.key_paths] for record in records]

    def _validate_text(self, text: str) -> None:
        if text.count("\0") > len(text) / 10:
            raise self.file.build_encoding_error(
                "not_text", "the file is binary or UTF-16", None, "utf-16-le"
            )
        if re.match(r"[\[\s]*\{\s*u?'", text):
            message = (
                "these are Python dicts, not JSON (the quotes are single). "
                "Convert each line with json.dumps(ast.literal_eval(line))."
            )
            raise self.file.build_error("python_literals", message, line=1)

    def _parse_row(self, index: int, delimiter: str, quoted: bool) -> Header:
        line = self.lines[index]
        cells, line_count = line.split(None if delimiter == " " else delimiter), 1
        if quoted and len(delimiter) == 1 and '"' in line:
            rows = csv.reader(self.lines[index:], delimiter=delimiter, skipinitialspace=True)
            cells, line_count = next(rows), rows.line_num
        return Header(tuple(map(str.strip, cells)), index + line_count, delimiter)

    def _read_parquet_header(self) -> Header:
        import pyarrow as pa
        import pyarrow.parquet as pq

        with open_bytes(self.file) as stream:
            try:
                schema = pq.read_schema(stream)
            except pa.ArrowException, OSError:
                message = "the Parquet file is truncated or damaged. Export it again."
                raise self.file.build_error("damaged_parquet", message) from None
        if "file_index" in map(str.lower, schema.names):
            message = "DuckDB reserves the column name file_index. Rename the column."
            raise self.file.build_error("reserved_column", message, key="file_index")
        leaves = list(_iterate_leaf_fields(schema, ()))
        paths, types = tuple(path for path, _ in leaves), tuple(type_name for _, type_name in leaves)
        return Header(tuple(map(".".join, paths)), key_paths=paths, types=types)

    def _iterate_json_headers(self, record_limit: int | None) -> Iterator[Header]:
        top_level_error = None
        try:
            yield self._read_json_header("", record_limit)
        except RunError as error:  # an envelope may exceed the size limit of a record
            top_level_error = error
        paths = find_record_arrays(self.file, self.encoding)
        if top_level_error and not paths:
            raise top_level_error
        yield from (self._read_json_header(path, record_limit) for path in paths)

    def _read_json_header(self, records: str, record_limit: int | None) -> Header:
        paths = tuple(collect_key_paths(islice(self._read_json_records(records), record_limit)))
        return Header(tuple(map(".".join, paths)), records=records, key_paths=paths)

    def _read_json_records(self, records: str) -> Iterator[object]:
        if records or self.format != "json_lines":
            prefix = get_record_prefix(self.format, records)
            yield from (record for _, record in read_records(self.file, self.encoding, prefix))
            return
        for block in read_blocks(self.file, self.encoding):
            yield from filter(None, map(_parse_json_object, block.split("\n")))


def get_record_prefix(file_format: FileFormat, records: str) -> str:
    """Return the ijson prefix of a file's records."""
    keys = ["item"] if file_format == "json_array" else []
    return ".".join([*keys, records, "item"] if records else keys)


def _detect_text_format(text: str) -> FileFormat:
    if re.match(r"\[\s*(\{|\]\s*$)", text):
        return "json_array"
    lines = re.split(r"[\r\n]+", text, maxsplit=3)[:3]
    # The first line may be truncated, or a comment.
    if not lines[0].rstrip().endswith(("[", "{")) and any(map(_parse_json_object, lines)):
        return "json_lines"
    return "json_objects" if text.startswith("{") else "delimited"


def _parse_json_object(line: str) -> dict[str, object] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(line), dict):
            return value
    return None


def _iterate_leaf_fields(fields: Iterable[pa.Field], parent: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    for field in fields:
        if str(field.type).startswith("struct<"):
            yield from _iterate_leaf_fields(field.type, (*parent, field.name))
        else:
            yield (*parent, field.name), str(field.type)


def _get_nested_text(value: object, path: KeyPath) -> str:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return "" if value is None else str(value)
