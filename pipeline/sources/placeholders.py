"""Finds the user ids in `incoming` that many people share, such as "A Google user" or a guest id of 0."""

from dataclasses import dataclass

import duckdb

from pipeline.engine.queries import read_query
from pipeline.sources.vocabulary import PLACEHOLDER_IDS, POSSIBLE_PLACEHOLDER_IDS

SAMPLE_ROWS = 50_000
MAX_CANDIDATES = 200
MIN_REPEATS = 5
MIN_REPEAT_SHARE = 0.001  # of all rows; below it, a placeholder is indistinguishable from an active reviewer


@dataclass(frozen=True)
class Placeholder:
    user_id: str
    row_count: int
    item_count: int


def find_placeholders(
    connection: duckdb.DuckDBPyConnection, row_count: int, *, is_exhaustive: bool = False
) -> list[Placeholder]:
    """Examine the most active ids of a sample. Reviews without such an id cost no second scan."""
    known_ids, possible_ids = list(PLACEHOLDER_IDS), list(POSSIBLE_PLACEHOLDER_IDS)
    sample_step = 1 if is_exhaustive else max(1, row_count // SAMPLE_ROWS)
    candidates = connection.execute(
        read_query("sources/placeholder_candidates"),
        {
            "step": sample_step,
            "names": known_ids + possible_ids,
            "min_count": MIN_REPEATS if sample_step == 1 else MIN_REPEAT_SHARE * SAMPLE_ROWS,
            "max_count": MAX_CANDIDATES,
        },
    ).fetchall()
    if not candidates:
        return []
    parameters = {
        "candidates": [user_id for (user_id,) in candidates],
        "known_ids": known_ids,
        "possible_ids": possible_ids,
        "min_repeats": max(MIN_REPEATS, MIN_REPEAT_SHARE * row_count),
    }
    return [
        Placeholder(*row)
        for row in connection.execute(read_query("sources/placeholders"), parameters).fetchall()
    ]
