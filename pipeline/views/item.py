"""An item's scores and incidents, and the expertise that its reviewers lack."""

import datetime as dt

from pydantic import Field

from pipeline.common.errors import NotFoundError
from pipeline.common.formatting import format_count, format_number
from pipeline.engine.base import Engine
from pipeline.panels.recommendations import ReviewerRecommendation, recommend_reviewers, sum_expertise
from pipeline.views.base import View
from pipeline.views.calibration import ItemCalibration, get_item_calibration
from pipeline.views.category_shares import CategoryShare, compare_category_shares
from pipeline.views.incidents import Incident, IncidentQuery, list_incidents
from pipeline.views.source import ViewSource
from pipeline.views.text_search import get_item_index

MAX_SUGGESTIONS = 3


class ItemScores(View):
    item_key: int = Field(exclude=True)
    item_id: str
    title: str | None
    reference: float | None
    n_reviewers: int
    mean_rating: float
    ediv: float | None
    vdiv: float | None
    abs_error: float | None


class ItemTrend(View):
    """A lasting change in an item's ratings."""

    trend_since: dt.date
    recent_score: float
    n_before: int
    mean_before: float
    n_after: int
    mean_after: float

    @property
    def description(self) -> str:
        return (
            f"Its ratings changed around {self.trend_since}: "
            f"from a mean of {format_number(self.mean_before, 2)} in {self.n_before:,} reviews "
            f"to {format_number(self.mean_after, 2)} in {self.n_after:,}."
        )


class ItemSummary(ItemScores):
    calibration: ItemCalibration
    trend: ItemTrend | None
    incidents: list[Incident]

    @property
    def brigade_warnings(self) -> list[str]:
        """A date that predates fraud detection has brigades, but no incidents."""
        return [
            f"Possible brigade: {format_count(brigade.accounts, 'account')} with little history rated at the "
            f"{'top' if brigade.side > 0 else 'bottom'} of the scale. "
            f"Together they count as {format_number(brigade.counted, 1)}."
            for brigade in ([] if self.incidents else self.calibration.brigades)
        ]


class ItemAudience(View):
    categories: list[CategoryShare]
    whom_to_ask: list[ReviewerRecommendation]


class ItemView(ItemAudience, ItemSummary):
    pass


def explain_item(source: ViewSource, item_id: str) -> ItemView:
    summary = summarize_item(source, item_id)
    return ItemView(**dict(summary), **dict(get_item_audience(source.tables, summary.item_key)))


def summarize_item(source: ViewSource, item_id: str) -> ItemSummary:
    item = find_item(source.tables, item_id)
    trends = source.tables.fetch_rows("views/item_trend", item_key=item.item_key)
    return ItemSummary(
        **dict(item),
        calibration=get_item_calibration(source.tables, item.item_key),
        trend=ItemTrend(**trends[0]) if trends else None,
        incidents=list_incidents(source, IncidentQuery(), item_key=item.item_key).get_page().rows,
    )


def get_item_audience(tables: Engine, item_key: int) -> ItemAudience:
    expertise = sum_expertise(tables, [item_key])
    return ItemAudience(
        categories=compare_category_shares(tables, expertise[0]),
        whom_to_ask=recommend_reviewers(tables, [item_key], expertise=expertise)[0],
    )


def find_item(tables: Engine, item_id: str) -> ItemScores:
    if rows := tables.fetch_rows("views/item", item_id=item_id):
        return ItemScores(**rows[0])
    if rows := tables.fetch_rows("views/unreviewed_item", item_id=item_id):
        title = f" ({rows[0]['title']})" if rows[0]["title"] else ""
        message, code = f"The item {item_id!r}{title} has no review by this date.", "item_unreviewed"
    else:
        matches = get_item_index(tables).find_best_names(item_id, MAX_SUGGESTIONS)
        suggestions = " or ".join(f"{match.item_id!r} ({match.title})" for match in matches if match.title)
        hint = f"Did you mean {suggestions}?" if suggestions else "Ids are text: 007 is not 7."
        message, code = f"No item {item_id!r} has a review by this date. {hint}", "item_not_found"
    raise NotFoundError(message, code=code, value=item_id)
