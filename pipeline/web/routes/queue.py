"""The home page: what awaits a verdict."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from pipeline.views.pagination import Page, PageQuery
from pipeline.views.queue import Queue, Suspect, get_queue, list_suspects
from pipeline.views.source import ViewSource
from pipeline.web.downloads import CSV_ROUTE, stream_csv
from pipeline.web.parameters import DateParameters, SearchParameters
from pipeline.web.responses import DatedResponse, TemplateContext, read_view, render_view
from pipeline.web.routes.search import show_search_results

HOME_PAGE_LIMIT = 10
router = APIRouter()


class QueueParameters(DateParameters):
    limit: int = Field(50, ge=1, le=1000, description="The length of each list.")


class SuspectParameters(PageQuery, DateParameters):
    pass


class QueueResponse(Queue, DatedResponse):
    pass


class SuspectsResponse(DatedResponse):
    reviewers: Page[Suspect]


@router.get("/", include_in_schema=False)
def show_queue(request: Request, parameters: Annotated[SearchParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {
            "queue": get_queue(source, HOME_PAGE_LIMIT),
            "overview": source.publication.overview,
            "pending_count": len(source.pending_verdicts),
            "panel_names": list(source.publication.workspace.settings.panels.named),
        }

    if parameters.q:
        return show_search_results(request, parameters)
    return render_view(request, parameters, "queue", build_context)


@router.get("/api/queue")
def get_queue_response(request: Request, parameters: Annotated[QueueParameters, Query()]) -> QueueResponse:
    """The output of `crowdcred queue`."""

    def build_response(source: ViewSource) -> QueueResponse:
        return QueueResponse(date=source.publication.date, **dict(get_queue(source, parameters.limit)))

    return read_view(request, parameters, build_response)


@router.get("/suspects", include_in_schema=False)
def show_suspects(request: Request, parameters: Annotated[SuspectParameters, Query()]) -> HTMLResponse:
    return render_view(
        request, parameters, "suspects", lambda source: {"page": _get_page(source, parameters)}
    )


@router.get("/api/suspects")
def get_suspects(request: Request, parameters: Annotated[SuspectParameters, Query()]) -> SuspectsResponse:
    """A page of the suspect accounts that await a verdict, by their effect on scores."""

    def build_response(source: ViewSource) -> SuspectsResponse:
        return SuspectsResponse(date=source.publication.date, reviewers=_get_page(source, parameters))

    return read_view(request, parameters, build_response)


@router.get("/api/suspects.csv", **CSV_ROUTE)
def export_suspects(request: Request, parameters: Annotated[SuspectParameters, Query()]) -> Response:
    return read_view(request, parameters, lambda source: stream_csv(list_suspects(source), "suspects.csv"))


def _get_page(source: ViewSource, query: PageQuery) -> Page[Suspect]:
    return list_suspects(source).get_page(query.page, query.per_page)
