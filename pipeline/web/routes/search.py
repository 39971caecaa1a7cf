"""The search, and the list of published dates."""

import datetime as dt
from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from pipeline.publications.cache import ReadTransaction
from pipeline.views.search import SearchResults, search_publication
from pipeline.views.source import ViewSource
from pipeline.web.parameters import DateParameters, SearchParameters
from pipeline.web.responses import DatedResponse, read_date, read_view, render_view

router = APIRouter()


class DatesResponse(DatedResponse):
    dates: list[dt.date]
    counts: dict[str, int | float | None]


class SearchResponse(SearchResults, DatedResponse):
    pass


@router.get("/api/dates")
def get_dates(request: Request, parameters: Annotated[DateParameters, Query()]) -> DatesResponse:
    """The published dates, oldest first, and the counts of one."""

    def build_response(transaction: ReadTransaction) -> DatesResponse:
        dates = [version.date for version in transaction.versions]
        counts = transaction.publication.summary["counts"]
        return DatesResponse(date=transaction.date, dates=dates, counts=counts)

    return read_date(request, parameters, build_response)


@router.get("/api/search")
def get_search_results(request: Request, parameters: Annotated[SearchParameters, Query()]) -> SearchResponse:
    """The named panels that match, and the first items and reviewers."""

    def build_response(source: ViewSource) -> SearchResponse:
        return SearchResponse(date=source.publication.date, **dict(search_publication(source, parameters.q)))

    return read_view(request, parameters, build_response)


@router.get("/search", include_in_schema=False)
def show_search_results(request: Request, parameters: Annotated[SearchParameters, Query()]) -> HTMLResponse:
    return render_view(
        request, parameters, "search", lambda source: dict(search_publication(source, parameters.q))
    )
