"""The evidence of one incident."""

import datetime as dt
from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from pipeline.common.errors import NotFoundError
from pipeline.moderation.models import Subject, Verdict
from pipeline.views.base import View
from pipeline.views.incidents import Incident, IncidentItem, IncidentQuery, list_incidents
from pipeline.views.matching_texts import TextMatch, group_matching_texts
from pipeline.views.pagination import Listing, QueryRow, SortedQuery, bind_query
from pipeline.views.rating_charts import (
    RatingDistribution,
    RatingSelection,
    RatingTimeline,
    get_rating_distribution,
    get_rating_timeline,
)
from pipeline.views.review_texts import read_review_texts
from pipeline.views.source import ViewSource

MAX_SHARED_ITEMS = 10
MAX_COMPARED_TEXTS = 200
MIN_DETAIL_MARGIN = dt.timedelta(hours=12)


class AccountQuery(SortedQuery):
    per_page: int = Field(25, ge=1, le=1000)
    sort: Literal["risk", "flagged_at", "flagged_rating", "age_days", "n_earlier_reviews", "n_reviews"] = (
        "risk"
    )


class AccountSummary(View):
    """Over all accounts of an incident. Only the risk is known for undated reviews."""

    new_share: float | None  # without an earlier review
    median_age_days: float | None
    median_earlier_reviews: float | None
    median_risk: float


class IncidentAccount(View):
    """`age_days` and `n_earlier_reviews` are as of the account's first flagged review."""

    user_id: str
    flagged_at: dt.datetime | None
    flagged_rating: float
    n_flagged: int
    first_review_at: dt.datetime | None
    age_days: float | None
    n_earlier_reviews: int | None
    n_reviews: int
    risk: float
    is_suspect: bool
    verdict: Verdict | None
    summary: AccountSummary = Field(exclude=True)

    @property
    def subject(self) -> Subject:
        return Subject.for_reviewer(self.user_id)


class SharedItem(View):
    item_id: str
    title: str | None
    n_accounts: int
    population_share: float  # of all reviewers, the share that rated it
    accounts_mean_rating: float
    other_mean_rating: float | None


class IncidentEvidence(View):
    incident: Incident
    items: list[IncidentItem]
    distribution: RatingDistribution
    timeline: RatingTimeline | None
    detail_timeline: RatingTimeline | None  # around the incident, if that is a small part of the timeline
    shared_items: list[SharedItem]
    n_texts: int  # among the latest MAX_COMPARED_TEXTS reviews
    matching_texts: list[TextMatch]


def find_incident_items(source: ViewSource, incident_id: str) -> list[IncidentItem]:
    if rows := source.tables.fetch_rows("views/incident_items", incident_id=incident_id):
        return [IncidentItem(**row) for row in rows]
    raise NotFoundError(
        f"There is no incident {incident_id!r} on {source.publication.date}. "
        "`crowdcred queue` lists the open ones.",
        code="incident_not_found",
        value=incident_id,
    )


def explain_incident(source: ViewSource, incident_id: str, item_id: str | None = None) -> IncidentEvidence:
    """The charts show `item_id`, by default the item whose score the incident affects most."""
    items = find_incident_items(source, incident_id)
    if not (item := next((item for item in items if item_id in (None, item.item_id)), None)):
        raise NotFoundError(
            f"The incident {incident_id!r} has no item {item_id!r}.", code="item_not_found", value=item_id
        )
    listing = list_incidents(source, IncidentQuery(), incident_id=incident_id, item_key=item.item_key)
    selection = RatingSelection(item_key=item.item_key, incident_id=incident_id)
    distribution = get_rating_distribution(source, selection)
    timeline = get_rating_timeline(
        source, selection, distribution.first_review_at, distribution.last_review_at
    )
    shared_items = source.tables.fetch_rows(
        "views/incident_shared_items", incident_id=incident_id, row_limit=MAX_SHARED_ITEMS
    )
    reviews = source.tables.fetch_rows(
        "views/incident_review_keys", incident_id=incident_id, row_limit=MAX_COMPARED_TEXTS
    )
    texts = read_review_texts(source, reviews)
    return IncidentEvidence(
        incident=listing.get_page().rows[0],
        items=items,
        distribution=distribution,
        timeline=timeline,
        detail_timeline=timeline and _get_detail_timeline(source, selection, item, timeline),
        shared_items=[SharedItem(**row) for row in shared_items],
        n_texts=sum(map(bool, texts)),
        matching_texts=group_matching_texts([review["user_id"] for review in reviews], texts),
    )


def list_incident_accounts(
    source: ViewSource, incident_id: str, query: AccountQuery
) -> Listing[IncidentAccount]:
    params = {"incident_id": incident_id, "sort": query.sort, "sign": query.sign}
    return Listing(
        bind_query(source.tables, "views/incident_accounts", params),
        IncidentAccount,
        partial(_complete_accounts, source),
    )


def _complete_accounts(source: ViewSource, rows: Sequence[QueryRow]) -> list[QueryRow]:
    return [
        {
            **row,
            "summary": row,
            "verdict": source.get_verdict(Subject.for_reviewer(row["user_id"]), row["verdict"]),
        }
        for row in rows
    ]


def _get_detail_timeline(
    source: ViewSource, selection: RatingSelection, item: IncidentItem, timeline: RatingTimeline
) -> RatingTimeline | None:
    if not (item.start_time and item.end_time):
        return None
    margin = max(2 * (item.end_time - item.start_time), MIN_DETAIL_MARGIN)
    if item.start_time.time() == item.end_time.time() == dt.time():
        margin = max(margin, dt.timedelta(days=14))
    first, last = max(item.start_time - margin, timeline.start), min(item.end_time + margin, timeline.end)
    if 3 * (last - first) > timeline.end - timeline.start:
        return None
    return get_rating_timeline(source, selection, first, last)
