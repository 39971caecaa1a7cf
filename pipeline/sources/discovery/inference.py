"""Infers the settings that only a source's rows can determine. Each step adds to the profiler's section."""

import re
from collections.abc import Callable

from pipeline.common.formatting import format_count
from pipeline.config.sources import SPREADSHEET_DATE_FORMAT, DateOrder
from pipeline.engine.queries import read_query
from pipeline.sources.dates import AmbiguousDateOrderError
from pipeline.sources.discovery.profiler import UNBOUNDED_SCALE, SourceProfiler
from pipeline.sources.discovery.scales import find_unrated_codes, infer_scale, match_rating_words
from pipeline.sources.discovery.section import format_setting
from pipeline.sources.discovery.vocabulary import CODE_COLUMN, COLUMN_NAMES, DATE_FORMATS, IDENTIFYING_COLUMN
from pipeline.sources.files.column_mapping import detect_layout
from pipeline.sources.files.detection import FileSample
from pipeline.sources.files.excel import UNCACHED_FORMULA
from pipeline.sources.placeholders import find_placeholders
from pipeline.sources.vocabulary import NULL_MARKERS

_MIN_SEPARATED_SHARE = 0.2
_MIN_PARSED_DATE_SHARE = 0.99
_MIN_UNIQUE_VALUES = 20


def infer_settings(profiler: SourceProfiler) -> None:
    for step in (_infer_dialect, *_STEPS[profiler.section.kind]):
        step(profiler)


def _infer_dialect(profiler: SourceProfiler) -> None:
    """Detect formula wrappers, and TSV files whose quotes are plain text, in the first lines."""
    section = profiler.section
    lines = FileSample(section.files[0], section.settings.get("encoding") or section.schema.encoding).lines
    if any(re.search(r'(^|[,;\t|])"?="[^,;\t|]*"', line) for line in lines):
        section.settings["unwrap_formulas"] = True
    rows = [line.rstrip("\n").split("\t") for line in lines if line.strip()]
    is_tsv = len({len(row) for row in rows}) == 1 and len(rows[0]) > 1 and section.schema.quoted
    if is_tsv and any(re.fullmatch(r'"(?!(""|[^"])*"$).*', cell) for row in rows for cell in row):
        section.settings["quoted"] = False


def _infer_date_order(profiler: SourceProfiler) -> None:
    """One file's dates may be ambiguous, while those of all the files together fit only one order."""
    try:
        profiler.read_rows()
        orders = list({counts.date_order for counts in profiler.counts if counts.date_order})
    except AmbiguousDateOrderError:
        reject_counts: dict[DateOrder, int] = {}
        for order in ("month-first", "day-first"):
            profiler.read_rows(date_order=order)
            reject_counts[order] = sum(counts.rejected for counts in profiler.counts)
        orders = [order for order, count in reject_counts.items() if count == min(reject_counts.values())]
        if len(orders) > 1 or len(profiler.section.files) == 1:
            raise
    if len(orders) == 1:
        profiler.section.settings["date_order"] = orders[0]


def _infer_rating_notation(profiler: SourceProfiler) -> None:
    """Infer the markers for unrated, the words of a verbal scale, and the maximum that "4/5" states."""
    section = profiler.section
    if section.kind == "reference":
        profiler.read_rows()
    values = profiler.count_rejected_values("missing rating", "unreadable rating", "unreadable score")
    if markers := [value for value in values if value.lower() in NULL_MARKERS]:
        section.extend_setting("missing", markers)
        row_count = format_count(sum(values[marker] for marker in markers), "row")
        section.warnings.append(f"{format_setting('missing', markers)} counts {row_count} as unrated.")
    words = [value for value in values if value not in markers]
    if (
        section.kind == "reviews"
        and "rating_values" not in section.settings
        and (scale := match_rating_words(words))
    ):
        section.settings["rating_values"] = scale
    for reason, _ in profiler.run_query("rejects"):
        if match := re.fullmatch(r"(?:rating|score) out of ([\d.]+)", reason):
            profiler.scale = (UNBOUNDED_SCALE[0], float(match[1]))
            break


def _infer_date_format(profiler: SourceProfiler) -> None:
    """Find a format for dates that would fail the load, or else leave the column out."""
    section = profiler.section
    if profiler.scale != UNBOUNDED_SCALE or "rating_values" in section.settings:
        _infer_date_order(profiler)  # a row's date is parsed only if its rating is valid
    if not profiler.exceeds_limit("unreadable date") or "date_format" in section.settings:
        return
    values = list(profiler.count_rejected_values("unreadable date"))
    fits = sorted(
        (year_count, index)
        for index, pattern in enumerate(DATE_FORMATS)
        for share, year_count in profiler.run_query("date_format", values=values, date_format=pattern)
        if share >= _MIN_PARSED_DATE_SHARE
    )
    if all(re.fullmatch(r"[2-7]\d{4}(\.\d+)?", value) for value in values):
        section.settings["date_format"] = SPREADSHEET_DATE_FORMAT
    elif len(fits) == 1 or (fits and fits[0][0] < fits[1][0]):  # the right format spans the fewest years
        section.settings["date_format"] = DATE_FORMATS[fits[0][1]]
    elif section.other_date_columns:
        section.map_column("timestamp", section.other_date_columns.pop(0))
        section.settings.pop("date_order", None)
        _infer_date_order(profiler)
        _infer_date_format(profiler)
        return
    else:
        section.map_column("timestamp", "")
        section.settings.pop("date_order", None)
        remedy = (
            "the formulas have no saved results; open and save the workbook"
            if values[0] == UNCACHED_FORMULA
            else "--date-format states their format"
        )
        section.warnings.append(
            f"The date column is left out: values such as {values[0][:40]!r} are unusable ({remedy})."
        )
        return
    setting = format_setting("date_format", section.settings["date_format"])
    section.warnings.append(f"{setting} is a guess from {values[0]!r}.")


def _infer_scale(profiler: SourceProfiler) -> None:
    section, is_reviews = profiler.section, profiler.section.kind == "reviews"
    settings, option = section.settings, "--scale" if is_reviews else "--reference-scale"
    profiler.read_rows()
    counts = dict(profiler.run_query("ratings" if is_reviews else "scores"))
    if not counts:  # validate_rows reports the cause
        settings.setdefault("scale", (1, 5))
        return
    preset_scale = section.schema.scale
    is_preset_scale = preset_scale and preset_scale[0] <= min(counts) and max(counts) <= preset_scale[1]
    known_scale = settings.get("scale") or (preset_scale if is_preset_scale else None)
    if not settings.get("rating_values") and (codes := find_unrated_codes(counts, known_scale)):
        section.extend_setting("missing", codes)
        row_count = format_count(sum(counts.pop(code) for code in codes), "row")
        section.warnings.append(f"{format_setting('missing', codes)} counts {row_count} as unrated.")
    if "scale" in settings:
        return
    observed = f"values from {min(counts):g} to {max(counts):g}"
    section.summary.append(observed)
    word_values = set(settings.get("rating_values", {}).values())
    scale, is_certain = infer_scale(counts | dict.fromkeys(word_values - counts.keys(), 1), preset_scale)
    if profiler.scale != UNBOUNDED_SCALE:
        lowest = 0 if profiler.scale[1] not in (4, 5, 10) else min(1, *counts)
        scale, is_certain = (lowest if lowest in (0.5, 1) else 0, profiler.scale[1]), True
    elif len(word_values) > 1 and word_values.issuperset(counts):
        scale, is_certain = (min(word_values), max(word_values)), True
    settings["scale"] = scale
    if not is_certain:
        section.warnings.append(
            f"{format_setting('scale', scale)} is a guess from {observed} ({option} LOW HIGH states it)."
        )
    if is_reviews and 0 in counts and scale[1] >= 5 and scale != preset_scale:
        section.warnings.append(
            "0 is read as a rating. If it means unrated, add missing = [0] and raise the scale's start."
        )


def _infer_placeholders(profiler: SourceProfiler) -> None:
    section = profiler.section
    for placeholder in find_placeholders(profiler.connection, profiler.row_count, is_exhaustive=True):
        section.extend_setting("anonymous", [placeholder.user_id])
        section.warnings.append(
            f"user_id {placeholder.user_id!r} looks like a placeholder, with "
            f"{format_count(placeholder.row_count, 'rating')} of "
            f"{format_count(placeholder.item_count, 'item')}. Each counts as an anonymous reviewer."
        )
    if profiler.exceeds_limit("missing user id") and "" in profiler.count_rejected_values("missing user id"):
        section.extend_setting("anonymous", [""])
        section.warnings.append("Many rows have no user_id. Each counts as an anonymous reviewer.")
    if "anonymous" in section.settings:
        _infer_review_id(profiler)


def _infer_review_id(profiler: SourceProfiler) -> None:
    """With a review id, an anonymous review keeps its reviewer when it is edited."""
    section, columns = profiler.section, profiler.section.settings.get("columns", {})
    sample = FileSample(section.files[0], section.settings.get("encoding"))
    headers = sample.iterate_headers(
        sheet=section.settings.get("sheet"), records=section.settings.get("records")
    )
    for header in headers:
        index = header.find_column(["review_id", *COLUMN_NAMES["review_id"]])
        if index is not None and header.names[index] not in columns.values() and "review_id" not in columns:
            section.map_column("review_id", header.names[index])
            profiler.read_rows()
            if profiler.run_query("repeated_review_ids"):
                section.map_column("review_id", "")
            return


def _infer_separators(profiler: SourceProfiler) -> None:
    section = profiler.section
    profiler.read_rows()
    if "format" in section.settings:
        return
    layout = detect_layout(section.files[0], section.build_source())
    is_token_sequence = layout and any(
        name.endswith(":token_seq") for name in layout.get_source_names("categories")
    )
    for key, candidates in (("separator", ";, " if is_token_sequence else ";,"), ("path_separator", ">")):
        for separator in candidates:
            [(share, example)] = profiler.run_query(
                "labels", separator=separator, is_first_split=key == "separator"
            )
            if share and (share >= _MIN_SEPARATED_SHARE or separator == " "):
                section.settings[key] = separator
                section.warnings.append(f"{format_setting(key, separator)} is a guess from {example[:60]!r}.")
                break
    markers = [marker for (marker,) in profiler.run_query("null_labels", markers=list(NULL_MARKERS))]
    section.extend_setting("missing", markers)


def _infer_attributes(profiler: SourceProfiler) -> None:
    """Exclude the columns that identify a person, and mark the numbers that are codes."""
    section = profiler.section
    profiler.read_rows()
    section.extend_setting(
        "missing", [marker for (marker,) in profiler.run_query("null_markers", markers=list(NULL_MARKERS))]
    )
    profiler.read_rows()
    for name, is_numeric, distinct_count, value_count in profiler.run_query("attributes"):
        snake_case = re.sub(r"\W+|(?<=[a-z])(?=[A-Z])", "_", name.partition(":")[0]).lower()
        is_code = is_numeric and re.fullmatch(CODE_COLUMN, snake_case)
        is_unique = distinct_count >= max(_MIN_UNIQUE_VALUES, 0.9 * value_count) and (
            is_code or not is_numeric
        )
        if is_unique or re.fullmatch(IDENTIFYING_COLUMN, snake_case):
            section.extend_setting("ignore", [name])
        elif is_code:
            section.extend_setting("categorical", [name])


def _infer_formula_ids(profiler: SourceProfiler) -> None:
    if profiler.connection.execute(read_query("sources/formula_id")).fetchall():
        profiler.section.settings["unwrap_formulas"] = True


_STEPS: dict[str, tuple[Callable[[SourceProfiler], None], ...]] = {
    "reviews": (
        *(_infer_date_order, _infer_formula_ids, _infer_rating_notation),
        *(_infer_date_format, _infer_scale, _infer_placeholders),
    ),
    "items": (_infer_separators,),
    "reference": (_infer_rating_notation, _infer_scale),
    "hierarchy": (),
    "users": (_infer_attributes,),
    "verdicts": (_infer_date_order,),
}
