"""Review text, read from the warehouse's immutable segments without a lock.

Published dates hold no text, so an erasure or a deletion removes it from every date at once.
"""

import datetime as dt
import glob
from collections.abc import Sequence
from pathlib import Path

import duckdb

from pipeline.common.logging import log
from pipeline.engine.base import Engine
from pipeline.views.pagination import QueryRow
from pipeline.views.source import ViewSource
from pipeline.warehouse.manifest_cache import read_manifest_cache

MAX_ATTEMPTS = 3
type ReviewKey = tuple[int, int, dt.datetime | None]


def read_review_texts(source: ViewSource, reviews: Sequence[QueryRow]) -> list[str | None]:
    """Return the text of each review, which has a `user_key`, an `item_key` and a `reviewed_at`."""
    keys = [_get_key(review) for review in reviews]
    directory, texts = source.publication.workspace.warehouse, {}
    for attempt in range(1, MAX_ATTEMPTS + 1):
        manifest = read_manifest_cache(directory)
        if not keys or manifest.identity != source.publication.overview.warehouse_identity:
            break  # another warehouse has other keys
        try:
            texts = _read_texts(source.tables, manifest.get_segment_paths(directory, "stored_texts"), keys)
            break
        except duckdb.IOException as error:  # a load replaced a segment meanwhile
            if attempt == MAX_ATTEMPTS:
                log.warning("Review text is not shown, because the warehouse cannot be read: %s", error)
    return [texts.get(key) for key in keys]


def _get_key(row: QueryRow) -> ReviewKey:
    return row["user_key"], row["item_key"], row["reviewed_at"]


def _read_texts(tables: Engine, files: list[Path], keys: list[ReviewKey]) -> dict[ReviewKey, str]:
    """Locate the rows by their keys first. One query would decompress all text."""
    patterns = [glob.escape(str(file)) for file in files]
    rows = tables.fetch_rows(
        "views/review_text_locations",
        files=patterns,
        user_keys=[key[0] for key in keys],
        item_keys=[key[1] for key in keys],
    )
    keys_by_file: dict[int, dict[int, ReviewKey]] = {}
    for row in rows:
        file_index, row_number = row["location"]
        keys_by_file.setdefault(file_index, {})[row_number] = _get_key(row)
    return {
        keys_by_row[row["file_row_number"]]: row["text"]
        for index, keys_by_row in keys_by_file.items()
        for row in tables.fetch_rows(
            "views/review_texts", file=patterns[index], row_numbers=list(keys_by_row)
        )
    }
