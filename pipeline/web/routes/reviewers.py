"""The list of reviewers, one reviewer, and their reviews."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pipeline.moderation.log import VerdictLog
from pipeline.publications.cache import ReadTransaction
from pipeline.views.categories import list_categories
from pipeline.views.history import ReviewerHistoryEntry, get_reviewer_history
from pipeline.views.pagination import Page
from pipeline.views.rating_charts import RatingSelection
from pipeline.views.reviewer import ReviewerView, explain_reviewer, find_reviewer
from pipeline.views.reviewer_list import ReviewerQuery, ReviewerRow, list_reviewers
from pipeline.views.source import ViewSource
from pipeline.web.downloads import CSV_ROUTE, stream_csv
from pipeline.web.lookups import explain_early_date
from pipeline.web.parameters import DateParameters, LookupParameters
from pipeline.web.responses import (
    DatedResponse,
    TemplateContext,
    create_source,
    read_date,
    read_view,
    render_page,
    render_view,
)
from pipeline.web.review_lists import (
    ReviewParameters,
    ReviewsResponse,
    build_reviews_response,
    export_reviews,
    read_reviews,
)

router = APIRouter()


class ReviewerListParameters(ReviewerQuery, DateParameters):
    pass


class ReviewerListResponse(DatedResponse):
    reviewers: Page[ReviewerRow]


class ReviewerResponse(ReviewerView, DatedResponse):
    history: list[ReviewerHistoryEntry]


@router.get("/reviewers", include_in_schema=False)
def show_reviewers(request: Request, parameters: Annotated[ReviewerListParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {"page": _get_page(source, parameters), "categories": list_categories(source.tables)}

    return render_view(request, parameters, "reviewers", build_context)


@router.get("/api/reviewers")
def get_reviewers(
    request: Request, parameters: Annotated[ReviewerListParameters, Query()]
) -> ReviewerListResponse:
    """A page of reviewers. `q` searches ids."""

    def build_response(source: ViewSource) -> ReviewerListResponse:
        return ReviewerListResponse(date=source.publication.date, reviewers=_get_page(source, parameters))

    return read_view(request, parameters, build_response)


@router.get("/api/reviewers.csv", **CSV_ROUTE)
def export_reviewers(request: Request, parameters: Annotated[ReviewerListParameters, Query()]) -> Response:
    return read_view(
        request, parameters, lambda source: stream_csv(list_reviewers(source, parameters), "reviewers.csv")
    )


@router.get("/reviewer", include_in_schema=False)
def show_reviewer(request: Request, parameters: Annotated[ReviewParameters, Query()]) -> HTMLResponse:
    def build_context(transaction: ReadTransaction) -> TemplateContext:
        source = create_source(transaction)
        with explain_early_date(request, source, lambda newest: _select_ratings(newest, parameters.id)):
            reviewer = _build_response(transaction, parameters.id)
        return {
            **dict(build_reviews_response(source, parameters, RatingSelection(user_key=reviewer.user_key))),
            "reviewer": reviewer,
            "decisions": VerdictLog(transaction.workspace).list_decisions(reviewer.subject),
            "scale": source.scale,
        }

    return render_page(request, parameters, "reviewer", build_context)


@router.get("/api/reviewer")
def get_reviewer(request: Request, parameters: Annotated[LookupParameters, Query()]) -> ReviewerResponse:
    """The output of `crowdcred explain reviewer`, with history."""
    return read_date(request, parameters, lambda transaction: _build_response(transaction, parameters.id))


@router.get("/api/reviewer/reviews")
def get_reviewer_reviews(
    request: Request, parameters: Annotated[ReviewParameters, Query()]
) -> ReviewsResponse:
    """A page of a reviewer's reviews, with the distribution and the timeline of all their ratings."""
    return read_reviews(request, parameters, _select_ratings)


@router.get("/api/reviewer/reviews.csv", **CSV_ROUTE)
def export_reviewer_reviews(request: Request, parameters: Annotated[ReviewParameters, Query()]) -> Response:
    return export_reviews(request, parameters, _select_ratings)


def _get_page(source: ViewSource, query: ReviewerQuery) -> Page[ReviewerRow]:
    return list_reviewers(source, query).get_page(query.page, query.per_page)


def _select_ratings(source: ViewSource, user_id: str) -> RatingSelection:
    return RatingSelection(user_key=find_reviewer(source.tables, user_id).user_key)


def _build_response(transaction: ReadTransaction, user_id: str) -> ReviewerResponse:
    reviewer = explain_reviewer(create_source(transaction), user_id)
    history = get_reviewer_history(transaction.tables, transaction.sample_history(), user_id)
    return ReviewerResponse(date=transaction.date, history=history, **dict(reviewer))
