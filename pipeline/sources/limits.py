"""Limits on rejected rows and on categories. A file that exceeds one is not loaded."""

import re
from collections.abc import Sequence

import duckdb

from pipeline.config.sources import Source
from pipeline.engine.queries import read_query
from pipeline.sources.files.excel import UNCACHED_FORMULA
from pipeline.sources.files.streams import SourceFile
from pipeline.sources.vocabulary import NULL_MARKERS

MIN_REJECT_TOLERANCE = 5
MAX_CATEGORIES_PER_ITEM = 100

_NULL_PATTERN = "|".join(map(re.escape, NULL_MARKERS))
_IGNORE_DATES = 'ignore the column with columns = {{ timestamp = "" }}'
# Patterns for the reason and the rejected value, the setting to change, and the hint. The first match wins.
_HINTS = (
    ("", UNCACHED_FORMULA, None, "The formulas have no saved results: open and save the workbook"),
    ("missing user", "", "anonymous", 'If guests have no id, set anonymous = [""]'),
    ("rating|score", _NULL_PATTERN, "missing", 'If this value means unrated, set missing = ["{value}"]'),
    ("out of", ".*", "scale", "Make scale end at the maximum that the value states (init --scale)"),
    ("off the scale", r"-\d+|0|99+", "missing", "Correct scale, or for unrated set missing = [{value}]"),
    ("off the scale", ".*", "scale", "Correct scale (init --scale), or list codes for unrated in missing"),
    (
        "unreadable rating",
        r"\D{1,30}",
        "rating_values",
        'Give each word its number (init --rating-value "{value}=3"): rating_values = {{ "{value}" = 3 }}',
    ),
    ("unreadable (rating|score)", ".*", "columns", "Check the mapping (init --column) in columns"),
    ("date", r"\d{5}(\.\d+)?", "date_format", 'For day numbers, set date_format = "spreadsheet"'),
    ("date", r"[\d.]+e\+?\d+", "columns", f"These times are rounded: export them again, or {_IGNORE_DATES}"),
    ("date", r".*\bago\b.*|yesterday|today", "columns", f"Relative dates are unusable: {_IGNORE_DATES}"),
    ("date", r"\d\d?\D\d\d?\D\d+.*", "date_order", "Check date_order (init --date-order)"),
    (
        "date",
        ".*",
        "date_format",
        f'Set date_format to a strptime format such as "%y%m%d" (init --date-format), or {_IGNORE_DATES}',
    ),
    ("verdict", ".*", None, "Write each verdict as fraud or genuine"),
    ("number of fields", ".*", "delimiter", "Quote values that contain the delimiter, or check delimiter"),
    ("quote", ".*", "quoted", "Close the quotes, or set quoted = false"),
    ("", ".*", "max_rejected", "Fix the rows, or raise max_rejected"),
)


def exceeds_reject_limit(source: Source, rejected_count: int, row_count: int) -> bool:
    tolerance = max(MIN_REJECT_TOLERANCE, source.max_rejected * row_count)
    return rejected_count > 0 and (rejected_count == row_count or rejected_count > tolerance)


def validate_reject_count(
    connection: duckdb.DuckDBPyConnection,
    source: Source,
    file: SourceFile,
    file_no: int,
    rejected_count: int,
    row_count: int,
) -> None:
    """Raise RunError, with the most frequent reason, if the file has too many rejected rows."""
    if not exceeds_reject_limit(source, rejected_count, row_count):
        return
    query = read_query("sources/top_reject_reason")
    [(reason, count, line, raw, value)] = connection.execute(query, {"file_no": file_no}).fetchall()
    key, hint = next(
        (key, hint)
        for reason_pattern, value_pattern, key, hint in _HINTS
        if re.search(reason_pattern, reason) and re.fullmatch(value_pattern, value, re.IGNORECASE | re.DOTALL)
    )
    share = "all" if rejected_count == row_count else f"over {100 * source.max_rejected:g}%"
    error = file.build_error(
        "too_many_rejects",
        f"{rejected_count:,} of {row_count:,} rows were rejected ({share}), so the file was not loaded. "
        f"The commonest reason is {reason} ({count:,}), first on line {line}: {(value or raw)[:120]!r}. "
        + hint.format(value=value.replace("\\", "\\\\"))
        + (f", under [{source.kind}] in crowdcred.toml." if key else "."),
        key=key,
        value=reason,
    )
    error.line = line
    raise error


def validate_category_count(connection: duckdb.DuckDBPyConnection, files: Sequence[SourceFile]) -> None:
    query = read_query("sources/item_over_category_limit")
    for file_no, item_id, count in connection.execute(
        query, {"max_count": MAX_CATEGORIES_PER_ITEM}
    ).fetchall():
        message = (
            f"item {item_id[:80]!r} has {count:,} categories, and the limit is {MAX_CATEGORIES_PER_ITEM} "
            "(the number of category pairs is quadratic). Keep its main categories, or check columns and "
            "separator under [items] in crowdcred.toml."
        )
        raise files[file_no].build_error("too_many_categories", message, value=item_id)
