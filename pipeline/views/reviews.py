"""The reviews of one item or one reviewer, with their text, weight, flags and verdict."""

import datetime as dt
from collections.abc import Sequence
from functools import partial
from typing import Literal

from pydantic import Field

from pipeline.moderation.models import Subject, Verdict
from pipeline.views.base import View
from pipeline.views.pagination import Listing, QueryRow, SortedQuery, bind_query
from pipeline.views.review_texts import read_review_texts
from pipeline.views.source import ViewSource


class ReviewQuery(SortedQuery):
    per_page: int = Field(25, ge=1, le=1000)
    flag: Literal["incident", "suspect", "none"] | None = None
    rating: float | None = Field(None, allow_inf_nan=False)
    sort: Literal["reviewed_at", "rating", "weight", "risk", "user_id"] = "reviewed_at"


class Review(View):
    user_id: str
    item_id: str
    title: str | None
    rating: float
    item_score: float
    reviewed_at: dt.datetime | None
    weight: float  # 1 unless an incident or a verdict discounts it
    risk: float | None  # of its account
    is_suspect: bool
    incident_id: str | None
    verdict: Verdict | None  # on the review, else on its account
    text: str | None

    @property
    def subject(self) -> Subject:
        return Subject.for_review(self.user_id, self.item_id)


def list_reviews(
    source: ViewSource, query: ReviewQuery, *, item_key: int | None = None, user_key: int | None = None
) -> Listing[Review]:
    params = {
        "item_key": item_key,
        "user_key": user_key,
        "rating": query.rating,
        "flag": query.flag,
        "sort": query.sort,
        "sign": query.sign,
    }
    return Listing(
        bind_query(source.tables, "views/reviews", params), Review, partial(_complete_reviews, source)
    )


def _complete_reviews(source: ViewSource, rows: Sequence[QueryRow]) -> list[QueryRow]:
    return [
        {**row, "text": text, "verdict": _get_current_verdict(source, row)}
        for row, text in zip(rows, read_review_texts(source, rows), strict=True)
    ]


def _get_current_verdict(source: ViewSource, row: QueryRow) -> Verdict | None:
    verdict, account_verdict = row["review_verdict"], row["account_verdict"]
    if source.pending_verdicts:
        if row["incident_id"]:
            verdict = source.get_verdict(Subject.for_incident(row["incident_id"]), verdict)
        review = Subject.for_review(row["user_id"], row["item_id"])
        verdict = source.get_verdict(review, verdict)
        account_verdict = source.get_verdict(Subject.for_reviewer(row["user_id"]), account_verdict)
    return verdict or account_verdict
