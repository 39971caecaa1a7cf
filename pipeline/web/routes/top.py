"""The best items of a category."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pipeline.views.categories import list_categories
from pipeline.views.source import ViewSource
from pipeline.views.top import TopItems, TopQuery, list_top_items, rank_items
from pipeline.web.downloads import CSV_ROUTE, stream_csv
from pipeline.web.parameters import DateParameters
from pipeline.web.responses import DatedResponse, TemplateContext, read_view, render_view

router = APIRouter()


class TopParameters(TopQuery, DateParameters):
    pass


class TopResponse(TopItems, DatedResponse):
    pass


@router.get("/top", include_in_schema=False)
def show_top_items(request: Request, parameters: Annotated[TopParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {"top": rank_items(source, parameters), "categories": list_categories(source.tables)}

    return render_view(request, parameters, "top", build_context)


@router.get("/api/top")
def get_top_items(request: Request, parameters: Annotated[TopParameters, Query()]) -> TopResponse:
    """The output of `crowdcred top`: items by the lower bound of their score's interval."""

    def build_response(source: ViewSource) -> TopResponse:
        return TopResponse(date=source.publication.date, **dict(rank_items(source, parameters)))

    return read_view(request, parameters, build_response)


@router.get("/api/top.csv", **CSV_ROUTE)
def export_top_items(request: Request, parameters: Annotated[TopParameters, Query()]) -> Response:
    return read_view(
        request, parameters, lambda source: stream_csv(list_top_items(source, parameters), "top.csv")
    )
