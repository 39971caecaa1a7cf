"""Items ranked by the lower bound of their score's interval, so that few reviews cannot lead."""

import numpy as np
import pyarrow as pa

from pipeline.views.base import View
from pipeline.views.categories import find_category_key
from pipeline.views.item_list import ItemQuery, ItemRow, list_items
from pipeline.views.pagination import Listing, MinCount, Page, PageQuery
from pipeline.views.source import ViewSource

TOLERANCE = 1e-9


class TopQuery(PageQuery):
    category: str | None = None
    min_reviews: MinCount = 1


class TopItem(ItemRow):
    """The ranks allow for every other item whose interval overlaps this one's."""

    rank: int
    best_rank: int
    worst_rank: int

    @property
    def rank_range(self) -> str:
        return " to ".join(f"{rank:,}" for rank in dict.fromkeys((self.best_rank, self.worst_rank)))


class TopItems(View):
    category: str | None
    items: Page[TopItem]
    is_ordered: bool  # False if the intervals of all the page's items overlap
    note: str | None


def list_top_items(source: ViewSource, query: TopQuery) -> Listing[TopItem]:
    category_key = find_category_key(source.tables, query.category)
    intervals = source.tables.fetch_arrow(
        "views/item_intervals", category_key=category_key, min_reviews=query.min_reviews
    )
    lows, highs = (np.sort(intervals[column].to_numpy()) for column in ("score_low", "score_high"))

    items = list_items(
        source, ItemQuery(sort="score_low", category=query.category, min_reviews=query.min_reviews)
    )

    def fetch_ranked_items(limit: int | None, offset: int) -> pa.Table:
        if not len(table := items.fetch_table(limit, offset)):
            return table
        low, high = table["score_low"].to_numpy(), table["score_high"].to_numpy()
        return (
            table.append_column("rank", [1 + len(lows) - lows.searchsorted(low + TOLERANCE)])
            .append_column("best_rank", [1 + len(lows) - lows.searchsorted(high + TOLERANCE)])
            .append_column("worst_rank", [len(highs) - highs.searchsorted(low - TOLERANCE)])
        )

    return Listing(fetch_ranked_items, TopItem)


def rank_items(source: ViewSource, query: TopQuery) -> TopItems:
    page = list_top_items(source, query).get_page(query.page, query.per_page)
    rows = page.rows
    # The first row has the highest lower bound, so intervals that reach it all overlap each other.
    tied_count = next(
        (index for index, row in enumerate(rows) if row.score_high < rows[0].score_low - TOLERANCE), len(rows)
    )
    is_ordered = not 1 < tied_count == len(rows)
    if rows[1:] and not source.summary["calibration"].get("distinguishable", True):
        is_ordered = False
        note = "The items cannot be told apart: their ratings differ no more than chance explains."
    elif not is_ordered:
        note = f"These {tied_count:,} items cannot be told apart: all their intervals overlap."
    elif tied_count > 1:
        note = f"The first {tied_count:,} items cannot be told apart: their intervals overlap."
    else:
        note = None
    return TopItems(category=query.category, items=page, is_ordered=is_ordered, note=note)
