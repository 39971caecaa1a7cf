"""The ranking by calibrated score, and the items whose mean is furthest from it."""

from dataclasses import dataclass

from pipeline.engine.base import Engine
from pipeline.report.sections.source import open_staged_source
from pipeline.stages.context import StageContext
from pipeline.views.base import View
from pipeline.views.calibration import get_score_breakdowns
from pipeline.views.top import TopItems, TopQuery, rank_items

RANKING_SIZE, MISRATED_COUNT = 20, 10
# A single rating is always far from its item's score, so over- and under-rated items need this many.
MIN_REVIEWS = 10
MIN_DIFFERENCE = 0.005


class MisratedItem(View):
    item_id: str
    title: str | None
    n_reviewers: int
    mean_rating: float
    score: float
    score_low: float
    score_high: float
    reason: str


@dataclass(frozen=True)
class CalibrationSection:
    top: TopItems
    min_reviews: int
    over_rated: list[MisratedItem]
    under_rated: list[MisratedItem]


def build_context(context: StageContext) -> CalibrationSection:
    engine = context.engine
    min_reviews = min(MIN_REVIEWS, context.read_metadata("activity")["items"]["top_tenth_from"])
    with open_staged_source(context) as source:
        top = rank_items(source, TopQuery(per_page=RANKING_SIZE))
    return CalibrationSection(
        top=top,
        min_reviews=min_reviews,
        over_rated=_list_misrated_items(engine, -1, min_reviews),
        under_rated=_list_misrated_items(engine, 1, min_reviews),
    )


def _list_misrated_items(engine: Engine, sign: int, min_reviews: int) -> list[MisratedItem]:
    """Return the items with the largest `sign` × (score − mean), each with its largest step that way."""
    rows = engine.fetch_rows(
        "calibration/ranking", score=sign, mean=-sign, least=min_reviews, most=MISRATED_COUNT
    )
    rows = [row for row in rows if sign * (row["score"] - row["mean_rating"]) > MIN_DIFFERENCE]
    breakdowns = get_score_breakdowns(engine, [row["item_key"] for row in rows])
    return [
        MisratedItem(
            **row,
            reason=max(
                breakdowns[row["item_key"]].parts, key=lambda part: round(sign * part.change, 9)
            ).reason,
        )
        for row in rows
    ]
