"""Joins the reference scores to the reviewed items, and checks that both describe the same items."""

import math
from typing import TypedDict

from pipeline.common.logging import log
from pipeline.config.sources import ReferenceSource
from pipeline.stages.context import StageContext

MIN_COMPARED_TITLES = 5
MIN_TITLE_AGREEMENT = 0.5
# A reference is unrelated if its correlation with the mean ratings is below the first value, and the upper
# end of the 95% interval is below the second. Critics' scores of films correlate at 0.4 to 0.8.
MIN_CORRELATION, CONFIRMING_CORRELATION = 0.1, 0.3
MIN_ITEM_COUNT = 30


class ReferenceCheck(TypedDict):
    """`reference_check` in summary.json. `problem` is the reason why findings are withheld, or null."""

    n_items: int
    correlation: float | None
    n_titles_compared: int
    n_titles_agreeing: int
    problem: str | None


def select_reference_scores(context: StageContext) -> tuple[int, int]:
    """Create the table `reference`. Return the numbers of titles that were compared and that agree."""
    engine, source = context.engine, context.settings.reference
    low, high = context.settings.reviews.scale
    if not isinstance(source, ReferenceSource):
        engine.materialize_table("warehouse/snapshot/reference", low=low, high=high)
        return 0, 0
    engine.materialize_locally("warehouse/snapshot/reference_titles")
    has_titles, title_counts = bool(engine.count_rows("reference_titles")), (0, 0)
    if has_titles:
        engine.materialize_locally("warehouse/snapshot/catalogue_titles")
        engine.materialize_locally("sources/title_matches")
        [row] = engine.fetch_rows("sources/profile_title_matches")
        title_counts = row["n_compared"], row["n_agreeing"]
    query = "reference_by_title" if has_titles and source.match == "title" else "reference"
    engine.materialize_table(f"warehouse/snapshot/{query}", into="reference", low=low, high=high)
    for table in ("reference_titles", *(("catalogue_titles", "title_matches") if has_titles else ())):
        engine.drop_table(table)
    return title_counts


def check_reference(context: StageContext, title_counts: tuple[int, int]) -> None:
    """Record whether the reference belongs to `items`, and warn if it does not."""
    item_count, correlation = 0, None
    if source := context.settings.reference:
        [row] = context.engine.fetch_rows("warehouse/snapshot/reference_agreement")
        item_count, correlation = row["n_items"], row["correlation"]
    problem = find_reference_problem(item_count, correlation, *title_counts)
    if problem:
        log.warning("  Warning: %s The findings that need the reference are withheld.", problem)
    elif source and source.match == "title" and not item_count:
        log.warning("  Warning: no title in [reference] matches the title of a reviewed item in [items].")
    check = ReferenceCheck(
        n_items=item_count,
        correlation=correlation,
        n_titles_compared=title_counts[0],
        n_titles_agreeing=title_counts[1],
        problem=problem,
    )
    context.write_metadata("reference_check", check)


def find_reference_problem(
    item_count: int, correlation: float | None, compared_count: int, agreeing_count: int
) -> str | None:
    lower_bound, upper_bound = -1.0, 1.0
    if correlation is not None and item_count >= MIN_ITEM_COUNT:
        z, margin = math.atanh(max(-0.999, min(0.999, correlation))), 1.96 / math.sqrt(item_count - 3)
        lower_bound, upper_bound = math.tanh(z - margin), math.tanh(z + margin)
    titles_differ = (
        compared_count >= MIN_COMPARED_TITLES and agreeing_count < MIN_TITLE_AGREEMENT * compared_count
    )
    if titles_differ and lower_bound < CONFIRMING_CORRELATION:  # translated titles differ, but scores agree
        return (
            f"The reference's ids seem to mean other items: only {agreeing_count:,} of {compared_count:,} "
            'titles agree with those of the catalogue. Set match = "title" under [reference].'
        )
    if correlation is not None and correlation < MIN_CORRELATION and upper_bound < CONFIRMING_CORRELATION:
        return (
            f"The reference does not agree with the mean ratings (correlation {correlation:z.2f} over "
            f"{item_count:,} items). Check that its ids mean the same items, and that higher is better."
        )
    return None
