"""Lists of incidents, with their current status and their change since the previous date."""

import datetime as dt
from typing import Literal

import pyarrow.parquet as pq
from pydantic import Field

from pipeline.common.formatting import format_count, format_number
from pipeline.moderation.models import Subject
from pipeline.publications.reader import find_previous_publication
from pipeline.views.base import View
from pipeline.views.categories import find_category_key
from pipeline.views.pagination import Listing, MinCount, SortedQuery, bind_query
from pipeline.views.source import ViewSource

IncidentStatus = Literal["open", "fraud", "genuine"]


class IncidentQuery(SortedQuery):
    status: Literal["all", "open", "fraud", "genuine"] = "all"
    category: str | None = None
    min_accounts: MinCount = 0
    sort: Literal["priority", "score_effect", "n_accounts", "start_time"] = "priority"


class IncidentItem(View):
    """What an incident did to one item."""

    item_key: int = Field(exclude=True)
    item_id: str
    title: str | None
    direction: str
    start_time: dt.datetime | None
    end_time: dt.datetime | None
    n_reviews: int
    n_undecided: int
    n_counted: float
    mean_rating: float
    other_mean_rating: float | None
    score_with_incident: float
    score_without_incident: float
    score_effect: float

    @property
    def period(self) -> str:
        start, end = self.start_time, self.end_time
        if not (start and end):
            return "undated"
        if end - start >= dt.timedelta(days=2) or start.time() == end.time() == dt.time():
            return " to ".join(dict.fromkeys(f"{time:%Y-%m-%d}" for time in (start, end)))
        end_format = "%H:%M" if start.date() == end.date() else "%m-%d %H:%M"
        return f"{start:%Y-%m-%d %H:%M} to {end:{end_format}}"

    @property
    def rating_summary(self) -> str:
        text = f"{format_count(self.n_reviews, 'rating')} with a mean of {format_number(self.mean_rating, 1)}"
        if self.other_mean_rating is None:
            return f"{text}, and no others"
        return f"{text}, against {format_number(self.other_mean_rating, 1)} from others"


class IncidentIdentity(View):
    incident_id: str


class Incident(IncidentItem, IncidentIdentity):
    """An incident with one of its items, by default the one whose score it affects most."""

    kind: str
    status: IncidentStatus
    change: Literal["new", "growing"] | None  # since the previous published date
    n_accounts: int
    previous_n_accounts: int | None
    first_seen: dt.date | None
    item_ids: list[str]
    evidence: str

    @property
    def subject(self) -> Subject:
        return Subject.for_incident(self.incident_id)


def list_incidents(
    source: ViewSource,
    query: IncidentQuery,
    *,
    incident_id: str | None = None,
    item_key: int | None = None,
    user_key: int | None = None,
) -> Listing[Incident]:
    """By priority, open incidents come first, the new and growing among them first, then larger effects."""
    previous_counts = _read_previous_counts(source)
    params = {
        **source.bind_pending_verdicts("incident"),
        "previous_ids": list(previous_counts),
        "previous_counts": list(previous_counts.values()),
        "incident_id": incident_id,
        "item_key": item_key,
        "user_key": user_key,
        "category_key": find_category_key(source.tables, query.category),
        "status": query.status,
        "min_accounts": query.min_accounts,
        "sort": query.sort,
        "sign": query.sign,
    }
    return Listing(bind_query(source.tables, "views/incidents", params), Incident)


def _read_previous_counts(source: ViewSource) -> dict[str, int]:
    """Return each incident's number of accounts on the previous published date."""
    previous = find_previous_publication(source.publication.workspace, source.publication.date)
    try:
        table = previous and pq.ParquetFile(previous.get_table_path("incidents")).read(
            ["incident_id", "n_accounts"]
        )
    except FileNotFoundError:  # that date predates fraud detection, or was just pruned
        return {}
    return dict(zip(*table.to_pydict().values(), strict=True)) if table else {}
