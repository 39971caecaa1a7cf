"""Adds the query steps that cast a source's text columns and give each invalid row its rejection reason."""

import re
from collections.abc import Sequence
from contextlib import suppress
from html.entities import name2codepoint

from pipeline.config.sources import (
    SPREADSHEET_DATE_FORMAT,
    DatedSource,
    ItemLookupSource,
    ItemsSource,
    ReferenceSource,
    ReviewsSource,
    Source,
    UsersSource,
)
from pipeline.engine.queries import read_query
from pipeline.sources import vocabulary
from pipeline.sources.files.column_mapping import Layout
from pipeline.sources.files.detection import normalize_name
from pipeline.sources.files.scans import Scan

Parameters = dict[str, object]


def add_validation_steps(scan: Scan, source: Source, layout: Layout) -> Scan:
    """Extend `fields` with the steps `flagged`, `rated`, `dated` and finally `validated`."""
    has_scale = isinstance(source, ReviewsSource | ReferenceSource)
    flag_query = (
        "sources/flag_removed_rows" if has_removal_columns(source, layout) else "sources/flag_no_rows"
    )
    has_dates = isinstance(source, DatedSource)
    return (
        scan.add_step("flagged", read_query(flag_query))
        .add_step("rated", read_query("sources/parse_ratings") if has_scale else "from flagged")
        .add_step("dated", read_query("sources/parse_timestamps") if has_dates else "from rated")
        .add_step(
            "validated", read_query(f"sources/validate_{source.kind}"), **_build_parameters(source, layout)
        )
    )


def has_removal_columns(source: Source, layout: Layout) -> bool:
    return bool(source.filter or layout.get_source_names("deleted"))


def _build_parameters(source: Source, layout: Layout) -> Parameters:
    missing = [value.strip() for value in source.missing + layout.schema.missing]
    header_names = [layout.get_source_names(name)[:1] for name in source.required]
    parameters: Parameters = {
        "missing": missing,
        "missing_numbers": _parse_numbers(missing),
        "missing_labels": [*missing, *vocabulary.NULL_LABELS],
        "missing_dates": [*map(str.lower, missing), *vocabulary.NULL_DATES],
        "has_missing": bool(missing),
        "header": [name for names in header_names for name in names] if layout.header.line_count else [],
        "invalid_id_pattern": vocabulary.INVALID_ID_PATTERN,
        "has_filter": bool(source.filter),
        "accepted_values": [_expand_filter_values(values) for values in source.filter.values()],
        "true_values": vocabulary.TRUE_VALUES,
        "false_values": (*vocabulary.FALSE_VALUES, *vocabulary.NULL_DATES),
        "fraud_values": vocabulary.VERDICT_VALUES["fraud"],
        "genuine_values": vocabulary.VERDICT_VALUES["genuine"],
    }
    if isinstance(source, ReviewsSource | ReferenceSource) and source.scale:
        words = source.rating_values if isinstance(source, ReviewsSource) else {}
        parameters |= {
            "lowest": source.scale[0],
            "highest": source.scale[1],
            "has_rating_words": bool(words),
            "rating_words": [word.strip().lower() for word in words],
            "rating_numbers": list(words.values()),
        }
    if isinstance(source, DatedSource):
        is_spreadsheet = source.date_format == SPREADSHEET_DATE_FORMAT
        parameters |= {
            "has_day_numbers": is_spreadsheet,
            "has_date_format": bool(source.date_format) and not is_spreadsheet,
            "date_format": source.date_format if source.date_format and not is_spreadsheet else "%Y",
        }
    if isinstance(source, ItemLookupSource):
        parameters |= {"remove_id_prefix": source.remove_id_prefix, "add_id_prefix": source.add_id_prefix}
    match source:
        case ReviewsSource():
            placeholders = [value.strip() for value in source.anonymous or ()]
            parameters |= {"placeholders": placeholders, "has_placeholders": bool(placeholders)}
            parameters["has_text"] = layout.has_text
        case ReferenceSource():
            parameters["matches_titles"] = source.match == "title"
        case ItemsSource():
            parameters |= _build_item_parameters(source, layout)
        case UsersSource():
            attributes = layout.get_source_names("attributes")
            categorical = set(map(normalize_name, source.categorical))
            parameters |= {
                "attribute_names": attributes,
                "categorical": [name for name in attributes if normalize_name(name) in categorical],
                "codes": list(layout.schema.code_labels),
                "code_labels": list(layout.schema.code_labels.values()),
            }
    return parameters


def _build_item_parameters(source: ItemsSource, layout: Layout) -> Parameters:
    schema = layout.schema
    separator, unsplit = source.separator or schema.separator, source.unsplit + schema.unsplit
    unsplit_pattern = "|".join(map(re.escape, sorted(unsplit, key=len, reverse=True)))
    entities = name2codepoint | {"apos": ord("'")} if schema.has_html else {}
    return {
        "separator": separator,
        "has_unsplit": bool(unsplit),
        "category_pattern": rf"(?is)\s*({unsplit_pattern}|.*?)\s*(?:{re.escape(separator)}|$)",
        "path_separator": source.path_separator or "",
        "list_is_path": source.list_is_path or schema.list_is_path,
        "max_category_length": schema.max_category_length,
        "has_html": schema.has_html,
        "entities": [f"&{name};" for name in entities],
        "entity_code_points": list(entities.values()),
    }


def _parse_numbers(values: Sequence[str]) -> list[float]:
    numbers = []
    for value in values:
        with suppress(ValueError):
            numbers.append(float(value))
    return numbers


def _expand_filter_values(values: Sequence[str]) -> list[str]:
    """Lowercase the values. `true` also matches 1, as MySQL and SQLite store it, and `false` matches 0."""
    synonyms = {"true": vocabulary.TRUE_VALUES, "false": vocabulary.FALSE_VALUES}
    lowered = [value.strip().lower() for value in values]
    return [synonym for value in lowered for synonym in synonyms.get(value, (value,))]
