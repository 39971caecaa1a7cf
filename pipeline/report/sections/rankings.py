"""The most credible reviewers, and the popular items with the lowest EDiv."""

from dataclasses import dataclass

from pipeline.panels.recommendations import sum_expertise
from pipeline.stages.context import StageContext
from pipeline.views.base import View
from pipeline.views.category_shares import compare_category_shares
from pipeline.views.reviewer import ReviewerScores

MAX_LISTED_CATEGORIES = 3
MAX_NARROW_EDIV = 0.98  # above it, a group's expertise is practically everyone's


class NarrowItem(View):
    item_id: str
    title: str | None
    n_reviewers: int
    ediv: float
    mean_rating: float
    reference: float | None
    underrepresented: list[str]


@dataclass(frozen=True)
class RankingSection:
    reviewers: list[ReviewerScores]
    narrow_items: list[NarrowItem]


def build_context(context: StageContext) -> RankingSection:
    engine = context.engine
    rows = [row for row in engine.read_table("narrow_items").to_pylist() if row["ediv"] < MAX_NARROW_EDIV]
    sums = sum_expertise(engine, [row["item_key"] for row in rows]) if rows else ()
    items = []
    for row, expertise in zip(rows, sums, strict=True):
        categories = [share.category for share in compare_category_shares(engine, expertise) if share.lacking]
        items.append(NarrowItem(**row, underrepresented=categories[:MAX_LISTED_CATEGORIES]))
    reviewers = [ReviewerScores(**row) for row in engine.fetch_rows("report/most_credible")]
    return RankingSection(reviewers, items)
