"""Makes the item ids of a catalogue or a reference match those of the reviews."""

import re
from collections import Counter
from collections.abc import Collection

from pipeline.engine.queries import read_query
from pipeline.sources.discovery.profiler import SourceProfiler
from pipeline.sources.discovery.section import format_setting

_MIN_MATCHED_SHARE = 0.5
_PREFIXED_NUMBER = re.compile(r"(\D*)(\d+)")


def fetch_item_ids(profiler: SourceProfiler) -> set[str]:
    return {item_id for (item_id,) in profiler.run_query("item_ids")}


def infer_id_rewrite(profiler: SourceProfiler, reviewed_ids: set[str]) -> None:
    """Add the prefix and padding settings that make most ids match, if few match as they are."""
    section = profiler.section
    profiler.read_rows()
    listed_ids = fetch_item_ids(profiler)
    match_count = len(listed_ids & reviewed_ids)
    if section.settings.get("match") == "title" or listed_ids <= reviewed_ids or reviewed_ids <= listed_ids:
        return
    (old_prefix, old_width), (new_prefix, new_width) = map(_describe_ids, (listed_ids, reviewed_ids))
    if old_prefix and new_prefix and old_prefix != new_prefix and not old_prefix.endswith(new_prefix):
        return  # p1 and u1 are unrelated
    numbers = (item_id.removeprefix(old_prefix) for item_id in listed_ids)
    rewritten_ids = {
        new_prefix + number.lstrip("0").zfill(new_width) for number in numbers if number.isdigit()
    }
    threshold = max(1.1 * match_count, _MIN_MATCHED_SHARE * min(len(listed_ids), len(reviewed_ids)))
    if len(rewritten_ids & reviewed_ids) < threshold:
        return
    settings = {"remove_id_prefix": old_prefix, "id_width": new_width, "add_id_prefix": new_prefix}
    if old_width == new_width:
        del settings["id_width"]
    settings = {key: value for key, value in settings.items() if value}
    section.settings |= settings
    listed = ", ".join(format_setting(key, value) for key, value in settings.items())
    section.warnings.append(f"Ids such as {min(listed_ids)!r} match those of the reviews only with {listed}.")


def infer_title_match(profiler: SourceProfiler, reviewed_ids: set[str]) -> None:
    """Join a reference by title if its ids match nothing, or mostly belong to other titles."""
    section = profiler.section
    profiler.read_rows()
    [(compared_count, agreeing_count, title_match_count)] = _compare_titles(profiler)
    is_disjoint = reviewed_ids.isdisjoint(fetch_item_ids(profiler))
    if section.settings.get("match") == "title" or not (
        is_disjoint or agreeing_count < _MIN_MATCHED_SHARE * compared_count
    ):
        return
    cause = "match no reviewed item" if is_disjoint else "have other titles than in the catalogue"
    if title_match_count > agreeing_count:
        section.settings = {
            key: value
            for key, value in section.settings.items()
            if not key.endswith(("id_prefix", "id_width"))
        }
        section.settings["match"] = "title"
        section.warnings.append(f"The ids {cause}, so items are matched by title and year.")
    elif not is_disjoint:
        section.warnings.append(
            f"The ids {cause}. If they mean other items, the report withholds its findings."
        )


def validate_id_overlap(profiler: SourceProfiler, reviewed_ids: set[str]) -> None:
    section, listed_ids = profiler.section, fetch_item_ids(profiler)
    if section.settings.get("match") == "title":
        if not _compare_titles(profiler)[0][2]:
            message = (
                "no title matches a reviewed item's title. Matching by title needs a catalogue with titles."
            )
            raise section.files[0].build_error("disjoint_ids", message, key=section.kind)
    elif reviewed_ids.isdisjoint(listed_ids):
        examples = min(reviewed_ids), min(listed_ids)
        message = (
            f"no reviewed item is in this file: the reviews have ids such as {examples[0]!r}, and the file "
            f"has ids such as {examples[1]!r}. Map its id column with --column item_id=COLUMN, or omit it."
        )
        raise section.files[0].build_error("disjoint_ids", message, key=section.kind, value=examples)


def _compare_titles(profiler: SourceProfiler) -> list[tuple[int, int, int]]:
    connection = profiler.connection
    connection.execute(
        "create or replace temp view reference_titles as select item_id as id, title from incoming"
    )
    connection.execute(f"create or replace temp table title_matches as {read_query('sources/title_matches')}")
    return profiler.run_query("title_matches")


def _describe_ids(ids: Collection[str]) -> tuple[str, int]:
    """Return the most frequent prefix of the numbers, and their zero-padded width, or 1."""
    parts = [match.groups() for item_id in ids if (match := _PREFIXED_NUMBER.fullmatch(item_id))]
    prefixes = Counter(prefix for prefix, _ in parts).most_common(1)
    widths = Counter(len(number) for _, number in parts if re.match(r"0\d", number)).most_common(1)
    return prefixes[0][0] if prefixes else "", widths[0][0] if widths else 1
