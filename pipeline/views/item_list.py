"""The filtered and sorted list of items."""

import datetime as dt
from typing import Literal

import numpy as np

from pipeline.views.base import View
from pipeline.views.categories import find_category_key
from pipeline.views.pagination import Listing, ListQuery, bind_query
from pipeline.views.source import ViewSource
from pipeline.views.text_search import TITLE_MATCH, get_item_index


class ItemQuery(ListQuery):
    flag: Literal["open", "incident", "trend", "none"] | None = None
    sort: Literal[
        "title",
        "n_reviewers",
        "mean_rating",
        "score",
        "score_low",
        "score_margin",
        "incident_effect",
        "ediv",
        "vdiv",
        "abs_error",
    ] = "n_reviewers"


class ItemRow(View):
    item_id: str
    title: str | None
    categories: list[str]
    n_reviewers: int
    mean_rating: float
    score: float
    score_low: float
    score_high: float
    score_margin: float  # half the interval's width
    n_incidents: int
    n_open_incidents: int
    incident_effect: float | None  # the sum of its incidents' absolute effects on the score
    trend_since: dt.date | None
    ediv: float | None
    vdiv: float | None
    abs_error: float | None


def list_items(source: ViewSource, query: ItemQuery) -> Listing[ItemRow]:
    """Exact ids and titles come first. With the default sort, whole words then precede parts of words."""
    keys = ranks = np.empty(0, int)
    if text := query.q.strip():
        keys, ranks = get_item_index(source.tables).find_matches(text)
        if query.sort != ItemQuery.model_fields["sort"].default:
            ranks = np.minimum(ranks, TITLE_MATCH + 1)
    params = {
        **source.bind_pending_verdicts("incident"),
        "is_search": bool(text),
        # DuckDB binds one string much faster than a long list.
        "match_keys": " ".join(map(str, keys.tolist())) or None,
        "match_ranks": " ".join(map(str, ranks.tolist())) or None,
        "min_reviews": query.min_reviews,
        "category_key": find_category_key(source.tables, query.category),
        "flag": query.flag,
        "sort": query.sort,
        "sign": query.sign,
    }
    return Listing(bind_query(source.tables, "views/items", params), ItemRow)
