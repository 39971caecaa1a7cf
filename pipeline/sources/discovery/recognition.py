"""Determines which sources a file contains, from a preset's layout or from common column names."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pipeline.config.sources import FILENAME_COLUMN, SOURCE_KINDS
from pipeline.sources.discovery.options import InitOptions
from pipeline.sources.discovery.section import Section
from pipeline.sources.discovery.vocabulary import (
    AUTHOR_COLUMNS,
    COLUMN_NAMES,
    COLUMN_PREFIXES,
    DATE_PARTITION_KEYS,
    STATUS_COLUMNS,
)
from pipeline.sources.files.column_mapping import parse_path_columns
from pipeline.sources.files.detection import FileSample, Header, normalize_name
from pipeline.sources.files.encoding import UTF8
from pipeline.sources.files.presets import PRESETS, PresetSchema
from pipeline.sources.vocabulary import COLUMN_SYNONYMS

# The reader finds these columns without a mapping, or they are mapped only when needed.
_UNPROPOSED_COLUMNS = ("alias", "deleted", "review_id")


class ColumnMatcher:
    """Finds the column for each canonical name in one header and in the file's path."""

    def __init__(self, header: Header, file_name: str, options: InitOptions) -> None:
        self.header = header
        self.path_keys = [key for key in parse_path_columns(file_name) if key != FILENAME_COLUMN]
        self._columns = replace(header, names=(*header.names, *self.path_keys))
        self._given = {
            name: source_name
            for name, candidates in options.column.items()
            if (source_name := self._find_given(candidates)) is not None
        }

    def find_name(self, name: str, *fallbacks: str, excluded: Sequence[str | None] = ()) -> str | None:
        """Return the source name of the canonical column `name`."""
        if name in self._given:
            return self._given[name]
        names = [name, *COLUMN_SYNONYMS.get(name, ()), *COLUMN_NAMES.get(name, ())]
        if name in ("user_id", "item_id", "rating", "timestamp", "text"):
            names = [variant for each in names for variant in (each, *(p + each for p in COLUMN_PREFIXES))]
        if name == "timestamp":
            names = [each + suffix for each in names for suffix in ("gmt", "utc", "")]
            names += [key for key in DATE_PARTITION_KEYS if key in self.path_keys]
        unavailable = {*self._given.values(), *excluded}
        indices = [index for index, column in enumerate(self._columns.names) if column in unavailable]
        index = self._columns.find_column([*names, *fallbacks], indices)
        return None if index is None else self._columns.names[index]

    def list_other_date_columns(self) -> list[str]:
        names: list[str] = []
        while (name := self.find_name("timestamp", excluded=names)) and name not in names:
            names.append(name)
        return names[1:]

    def _find_given(self, candidates: Sequence[str]) -> str | None:
        special_names = [name for name in candidates if name in ("", FILENAME_COLUMN)]
        index = self._columns.find_column(name for name in candidates if name not in special_names)
        return next(iter(special_names), None) if index is None else self._columns.names[index]


def recognize_file(sample: FileSample, options: InitOptions) -> list[Section]:
    """Return a section for each source in the file."""
    headers = list(sample.iterate_headers())
    sections = _recognize_given_header(sample, headers, options)
    sections = (
        sections
        or _recognize_preset(sample, headers, options)
        or _recognize_headers(sample, headers, options)
    )
    is_detected = sample.encoding not in ("", UTF8, "utf-16")
    for section in sections:
        if encoding := options.get_encoding(sample.file.path):
            section.settings["encoding"] = encoding
        elif is_detected and not section.schema.encoding:
            section.settings["encoding"] = sample.encoding
    return sections


def is_author_column(name: str) -> bool:
    return normalize_name(name) in map(normalize_name, AUTHOR_COLUMNS)


def _recognize_headers(sample: FileSample, headers: Sequence[Header], options: InitOptions) -> list[Section]:
    """Use the first header that matches in each sheet, and in each array of a JSON envelope."""
    by_table: dict[tuple[str, str], list[Section]] = {}
    for header in headers:
        if not by_table.get(table := (header.sheet, header.records)):
            by_table[table] = list(_match_columns(sample, ColumnMatcher(header, sample.file.name, options)))
    if any(section.kind == "reviews" for section in by_table.get(("", ""), ())):
        return by_table["", ""]  # the arrays are fields of a review
    return [section for sections in by_table.values() for section in sections]


def _recognize_given_header(
    sample: FileSample, headers: Sequence[Header], options: InitOptions
) -> list[Section]:
    """Apply --header to a file whose first row has that many fields and is not a header."""
    first_rows = [header for header in headers if header.line_count == 1]
    if not options.header or _recognize_headers(sample, first_rows, options):
        return []
    for names in options.header:
        for row in (row for row in first_rows if len(row.names) == len(names)):
            sections = _recognize_headers(sample, [replace(row, names=tuple(names))], options)
            for section in sections:
                section.settings |= {"header": names} | (
                    {"delimiter": row.delimiter} if row.delimiter else {}
                )
            return sections
    return []


def _recognize_preset(sample: FileSample, headers: Sequence[Header], options: InitOptions) -> list[Section]:
    column_names = {name for header in headers for name in header.names}
    for preset, schemas_by_kind in PRESETS.items():
        sections = []
        for kind, schemas in schemas_by_kind.items():
            if schema := next(
                (schema for schema in schemas if _matches_schema(sample, headers, schema)), None
            ):
                sections.append(Section(kind, [sample.file], {"format": preset}, schema))
                for name in SOURCE_KINDS[kind].required + SOURCE_KINDS[kind].optional:
                    for source_name in column_names.intersection(options.column.get(name, ())):
                        sections[-1].map_column(name, source_name)
        if sections:
            return sections
    return []


def _matches_schema(sample: FileSample, headers: Sequence[Header], schema: PresetSchema) -> bool:
    if schema.header:
        rows = [line.strip("\n").split(schema.delimiter) for line in sample.lines if line.strip()]
        records = [
            dict(zip(schema.header, row, strict=True)) for row in rows if len(row) == len(schema.header)
        ]
        records = [
            record
            for record in records
            if record[schema.header[0]].isdigit() and re.fullmatch(r"[\d.]+", record.get("rating", "0"))
        ]
        if not records or len(records) < 0.9 * len(rows):
            return False
        return all(re.fullmatch(schema.item_id_pattern, record.get("item_id", "1")) for record in records)
    if sample.format not in schema.file_formats:
        return False
    names = {source_name for name, source_name in schema.columns.items() if source_name and name != "text"}
    names |= {*schema.time_parts, *schema.distinctive_columns}
    return any(
        names <= set(header.names) for header in headers if schema.delimiter in (None, header.delimiter)
    )


def _match_columns(sample: FileSample, matcher: ColumnMatcher) -> Iterator[Section]:
    """A file of reviews may also be the catalogue, and a catalogue may also have reference scores."""
    find_name = matcher.find_name

    def build_section(kind: str, **overrides: str | None) -> Iterator[Section]:
        source = SOURCE_KINDS[kind]
        names = (name for name in source.required + source.optional if name not in _UNPROPOSED_COLUMNS)
        columns = {name: find_name(name) for name in names} | overrides
        if any(columns[name] is None for name in source.required):
            return
        section = Section(kind, [sample.file])
        for key, value in (("sheet", matcher.header.sheet), ("records", matcher.header.records)):
            section.settings |= {key: value} if value else {}
        for name, column in columns.items():
            if column is not None and (
                normalize_name(column) != normalize_name(name) or column in matcher.path_keys
            ):
                section.map_column(name, column)
        yield section

    user, item = find_name("user_id") or None, find_name("item_id")
    has_rating = find_name("rating") is not None
    if user and item and is_author_column(user) and not has_rating:
        user = None
    if user is not None and find_name("verdict") is not None and not has_rating:
        yield from build_section("verdicts")
    elif user is not None and item is not None and has_rating:
        for section in build_section("reviews"):
            section.other_date_columns = matcher.list_other_date_columns()
            if (index := matcher.header.find_column(STATUS_COLUMNS)) is not None:
                status = matcher.header.names[index]
                section.warnings.append(
                    f'Rows of any {status} count. To select some, add filter = {{ {status} = ["..."] }}.'
                )
            yield section
        # Here `title` is the review's headline, and `name` may be the reviewer's.
        title = find_name(
            "title", excluded=[n for n in matcher.header.names if n.lower() in ("title", "name")]
        )
        categories = find_name("categories", excluded=["tags"]) or ("" if title and title != item else None)
        yield from build_section("items", title=title or "", categories=categories)
    elif user is not None and item is None and not has_rating and find_name("categories") is None:
        # Reviews refer to a table of users by its primary key, not by e-mail address.
        primary_key = find_name("id") if "mail" in user.lower() else None
        yield from build_section("users", user_id=primary_key or user)
    elif item is None and "user" in sample.file.path.stem.lower() and not has_rating:
        yield from build_section("users", user_id=find_name("user_id", "id"))
    elif item is None and find_name("parent") is not None:
        yield from build_section("hierarchy")
    elif user is None or not has_rating or find_name("categories") is not None:
        title = find_name("title")
        item = (find_name("item_id", "id", excluded=[title]) or item) if item in (None, title) else item
        items = list(build_section("items", item_id=item))
        # In a catalogue, `rating` is usually the mean of the reviews, which is not a reference.
        score = find_name("score") if items or user else find_name("score", "rating")
        if item is None and title is not None and find_name("text") is None:
            for section in build_section("reference", item_id="", score=score):
                section.settings["match"] = "title"
                yield section
        references = list(build_section("reference", item_id=item, score=score))
        if not items and not references and title is not None and user is None:
            items = list(build_section("items", item_id=item, categories=""))
        yield from items + references
