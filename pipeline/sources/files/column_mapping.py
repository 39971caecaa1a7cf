"""Maps a file's columns to the canonical columns, using the source's settings and preset."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from urllib.parse import unquote

from pipeline.common.errors import CrowdcredError, UsageError
from pipeline.config.sources import FILENAME_COLUMN, ReviewsSource, Source, UsersSource
from pipeline.sources.files.detection import SAMPLED_RECORDS, FileFormat, FileSample, Header, normalize_name
from pipeline.sources.files.encoding import UTF8
from pipeline.sources.files.presets import DEFAULT_SCHEMA, PRESETS, PresetSchema
from pipeline.sources.files.streams import SourceFile
from pipeline.sources.vocabulary import COLUMN_SYNONYMS, DELETION_COLUMNS

ColumnMapping = dict[str, tuple[int, ...]]  # canonical name: the indices of its columns


@dataclass(frozen=True)
class Layout:
    """How to parse a file. Files with equal layouts are read by one query."""

    header: Header
    mapping: tuple[tuple[str, tuple[int, ...]], ...]
    path_columns: tuple[tuple[str, str], ...] = ()  # canonical name, and its key in parse_path_columns
    schema: PresetSchema = DEFAULT_SCHEMA
    file_format: FileFormat = "delimited"
    is_gzipped: bool = False
    encoding: str = UTF8
    quoted: bool = True
    has_text: bool = False  # the header has a text column, so an empty value is a redaction
    needs_whole_file: bool = False  # anonymous reviewers are numbered from the start of the file

    def get_source_names(self, canonical_name: str) -> list[str]:
        names = [self.header.names[index] for index in dict(self.mapping).get(canonical_name, ())]
        return names or [key for name, key in self.path_columns if name == canonical_name]

    @property
    def is_line_based(self) -> bool:
        return self.file_format in ("delimited", "json_lines") and not self.header.records

    @property
    def is_seekable(self) -> bool:
        """Whether reading can start at the byte offset of any line."""
        has_ascii_newlines = self.is_line_based and "\n".encode(self.encoding.removesuffix("-sig")) == b"\n"
        return has_ascii_newlines and not self.is_gzipped and not self.needs_whole_file


def detect_layout(file: SourceFile, source: Source) -> Layout | None:
    """Return the first layout that has every required column, or None if the file is empty."""
    schemas = PRESETS.get(source.format or "", {}).get(source.kind, [DEFAULT_SCHEMA])
    sample = FileSample(file, source.encoding or schemas[0].encoding)
    mismatches: list[tuple[list[str], Header]] = []
    for schema in schemas:
        for header in _iterate_headers(sample, source, schema):
            mapping = _map_columns(header, source, schema)
            path_columns = _map_path_columns(file, source, mapping)
            missing_columns = _list_missing_columns(header, source, schema, {*mapping, *path_columns})
            if not missing_columns:
                _validate_single_sheet(sample, source, schema, header)
                return _build_layout(sample, source, schema, header, mapping, path_columns)
            if any(header.names):
                mismatches.append((missing_columns, header))
    if mismatches:
        missing_columns, header = min(
            mismatches, key=lambda mismatch: (len(mismatch[0]), *rank_header(mismatch[1]))
        )
        raise _build_missing_column_error(file, source, missing_columns, header)
    if any(map(str.strip, sample.lines)) and (source.header or schemas[-1].header):
        message = (
            f"the rows do not have the columns that [{source.kind}] declares. "
            "Check format, header and delimiter in crowdcred.toml."
        )
        raise file.build_error("header_mismatch", message, UsageError, line=1)
    if sample.format == "delimited" and not sample.is_blank:
        message = f"there is no header in the first {len(sample.lines)} lines. Remove the empty rows."
        raise file.build_error("header_not_found", message)
    return None


def rank_header(header: Header) -> tuple[bool, bool, int]:
    """Return a sort key that puts the most plausible header first: an early row with many names."""
    name_count = sum(map(bool, header.names))
    return name_count < 2 or header.line_count > 10, header.delimiter == " ", -name_count


def build_minimal_layout(source: Source) -> Layout:
    """Return the layout of a headerless CSV file with only the required columns."""
    mapping = ((name, (index,)) for index, name in enumerate(source.required))
    return Layout(Header(source.required, delimiter=","), tuple(mapping))


def parse_path_columns(name: str) -> dict[str, str]:
    """Return the values that a path encodes: its `key=value` directories, and the file's stem."""
    path = PurePosixPath(name)
    partitions = (directory.partition("=") for directory in path.parts[:-1] if "=" in directory)
    stem = re.sub(r"(\.[A-Za-z]+)?(\.gz)?$", "", path.name, count=1)
    return {key: unquote(value) for key, _, value in partitions} | {FILENAME_COLUMN: stem}


def _iterate_headers(sample: FileSample, source: Source, schema: PresetSchema) -> Iterator[Header]:
    record_limit = None if source.kind == "users" else SAMPLED_RECORDS  # every key of a user is an attribute
    candidates = sample.iterate_headers(
        source.delimiter or schema.delimiter,
        _is_quoted(source, schema),
        source.sheet,
        source.records,
        record_limit,
    )
    names = source.header or schema.header
    if not names or sample.format not in ("delimited", "xlsx"):
        return candidates
    if schema.flag_names_file and (path := sample.file.path.with_name(schema.flag_names_file)).is_file():
        flags = [line.split("|")[0] for line in path.read_text("latin-1").splitlines() if line.strip()]
        names = (*names[: -len(schema.flags)], *flags)
    return (replace(row, names=names, line_count=0) for row in candidates if len(row.names) == len(names))


def _is_quoted(source: Source, schema: PresetSchema) -> bool:
    return schema.quoted if source.quoted is None else source.quoted


def _map_columns(header: Header, source: Source, schema: PresetSchema) -> ColumnMapping:
    mapping: ColumnMapping = {}
    for name, source_name in source.columns.items():
        if (
            source_name not in ("", FILENAME_COLUMN)
            and (index := header.find_column([source_name])) is not None
        ):
            mapping[name] = (index,)
    for name in source.all_columns:
        if name in source.columns or schema.columns.get(name) == "":
            continue
        used = [indices[0] for indices in mapping.values()]
        candidates = [schema.columns.get(name, name), name, *COLUMN_SYNONYMS.get(name, ())]
        if name == "deleted":
            matches = (header.find_column([candidate], used) for candidate in DELETION_COLUMNS)
            if indices := tuple(index for index in matches if index is not None):
                mapping[name] = indices
        elif (index := header.find_column(candidates, used)) is not None:
            mapping[name] = (index,)
    time_parts = [index for name in schema.time_parts if (index := header.find_column([name])) is not None]
    if time_parts and len(time_parts) == len(schema.time_parts) and "timestamp" not in source.columns:
        mapping["timestamp"] = tuple(time_parts)
    if schema.flags and header.delimiter:
        mapping["categories"] = tuple(range(len(schema.header) - len(schema.flags), len(header.names)))
    if schema.non_category_column and (index := header.find_column([schema.non_category_column])) is not None:
        mapping["non_categories"] = (index,)
    if source.filter:
        filter_indices = (header.find_column([name]) for name in source.filter)
        mapping["filter_values"] = tuple(index for index in filter_indices if index is not None)
    return mapping


def _map_path_columns(file: SourceFile, source: Source, mapping: ColumnMapping) -> dict[str, str]:
    """Map the required or configured columns that the path has and the header lacks."""
    keys = parse_path_columns(file.name)
    names = {name: name for name in source.required_columns} | source.columns
    return {name: key for name, key in names.items() if name not in mapping and key in keys}


def _list_missing_columns(
    header: Header, source: Source, schema: PresetSchema, mapped: set[str]
) -> list[str]:
    required = [name for name in source.required_columns if schema.columns.get(name) != ""]
    required += [name for name, source_name in source.columns.items() if source_name]
    missing_columns = [
        source.columns.get(name) or name for name in dict.fromkeys(required) if name not in mapped
    ]
    return missing_columns + [name for name in source.filter if header.find_column([name]) is None]


def _build_layout(
    sample: FileSample,
    source: Source,
    schema: PresetSchema,
    header: Header,
    mapping: ColumnMapping,
    path_columns: dict[str, str],
) -> Layout:
    has_placeholders = isinstance(source, ReviewsSource) and bool(source.anonymous)
    if not has_placeholders:
        mapping.pop("review_id", None)
    for name in (header.names[indices[0]] for indices in mapping.values()):
        if header.names.count(name) > 1:
            message = f'two columns are named "{name}". Rename one.'
            raise sample.file.build_error("duplicate_column", message, line=header.line_count, key=name)
    has_text = "text" in mapping
    if isinstance(source, UsersSource):
        ignored = {"", *map(normalize_name, source.ignore + schema.ignore)}
        used = {*mapping.get("user_id", ()), *mapping.get("deleted", ())}
        mapping["attributes"] = tuple(
            index
            for index, name in enumerate(header.names)
            if index not in used and normalize_name(name) not in ignored
        )
    elif sample.format.startswith("json"):
        header, mapping = _select_json_keys(header, source, schema, mapping)
    return Layout(
        header,
        tuple(mapping.items()),
        tuple(path_columns.items()),
        schema,
        sample.format,
        sample.is_gzipped,
        sample.encoding,
        quoted=_is_quoted(source, schema) and len(header.delimiter) == 1,
        has_text=has_text,
        needs_whole_file=has_placeholders and "review_id" not in mapping,
    )


def _select_json_keys(
    header: Header, source: Source, schema: PresetSchema, mapping: ColumnMapping
) -> tuple[Header, ColumnMapping]:
    """Keep only the mapped keys, and add the optional keys, which may first occur after the sample."""
    key_paths = {name: [header.key_paths[index] for index in indices] for name, indices in mapping.items()}
    for name in source.optional:
        if name not in (*mapping, *source.columns, "review_id"):
            keys = DELETION_COLUMNS if name == "deleted" else [schema.columns.get(name, name)]
            key_paths[name] = [(key,) for key in keys]
    selected = tuple(dict.fromkeys(path for paths in key_paths.values() for path in paths))
    mapping = {name: tuple(map(selected.index, paths)) for name, paths in key_paths.items()}
    return replace(header, names=tuple(map(".".join, selected)), key_paths=selected), mapping


def _validate_single_sheet(sample: FileSample, source: Source, schema: PresetSchema, chosen: Header) -> None:
    """Raise UsageError if a second sheet has the required columns, because its rows would be ignored."""
    for other in _iterate_headers(sample, source, schema) if chosen.sheet and not source.sheet else ():
        if other.sheet != chosen.sheet and {*source.required} <= _map_columns(other, source, schema).keys():
            message = (
                f'the sheets "{chosen.sheet}" and "{other.sheet}" both match [{source.kind}]. '
                "Set sheet in crowdcred.toml, or save each sheet as a separate file."
            )
            raise sample.file.build_error("ambiguous_sheet", message, UsageError, key="sheet")


def _build_missing_column_error(
    file: SourceFile, source: Source, missing_columns: list[str], header: Header
) -> CrowdcredError:
    names = [name for name in header.names if name]
    name = missing_columns[0] if missing_columns[0] in source.all_columns else source.required[0]
    message = (
        f"there is no column {' or '.join(missing_columns)}. "
        f"The columns found are {', '.join(repr(name[:40]) for name in names[:40])}. "
        f'Map them under [{source.kind}] in crowdcred.toml, as in columns = {{ {name} = "..." }}, '
        "or set format, delimiter or (for a file without one) header."
    )
    return file.build_error("missing_column", message, UsageError, key=missing_columns[0], value=names)
