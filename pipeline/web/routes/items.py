"""The list of items, one item, and its reviews."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse

from pipeline.publications.cache import ReadTransaction
from pipeline.views.categories import list_categories
from pipeline.views.history import ItemHistoryEntry, get_item_history
from pipeline.views.item import ItemView, explain_item, find_item, get_item_audience, summarize_item
from pipeline.views.item_list import ItemQuery, ItemRow, list_items
from pipeline.views.pagination import Page
from pipeline.views.rating_charts import RatingSelection
from pipeline.views.reviews import ReviewQuery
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

# Finding whom to ask compares every reviewer, so on larger sites the page does it on request.
MAX_REVIEWERS_FOR_AUDIENCE = 200_000
router = APIRouter()


class ItemListParameters(ItemQuery, DateParameters):
    pass


class ItemPageParameters(ReviewQuery, LookupParameters):
    audience: bool = False


class ItemListResponse(DatedResponse):
    items: Page[ItemRow]


class ItemResponse(ItemView, DatedResponse):
    history: list[ItemHistoryEntry]


@router.get("/items", include_in_schema=False)
def show_items(request: Request, parameters: Annotated[ItemListParameters, Query()]) -> HTMLResponse:
    def build_context(source: ViewSource) -> TemplateContext:
        return {"page": _get_page(source, parameters), "categories": list_categories(source.tables)}

    return render_view(request, parameters, "items", build_context)


@router.get("/api/items")
def get_items(request: Request, parameters: Annotated[ItemListParameters, Query()]) -> ItemListResponse:
    """A page of items. `q` searches ids, titles and main categories."""

    def build_response(source: ViewSource) -> ItemListResponse:
        return ItemListResponse(date=source.publication.date, items=_get_page(source, parameters))

    return read_view(request, parameters, build_response)


@router.get("/api/items.csv", **CSV_ROUTE)
def export_items(request: Request, parameters: Annotated[ItemListParameters, Query()]) -> Response:
    return read_view(
        request, parameters, lambda source: stream_csv(list_items(source, parameters), "items.csv")
    )


@router.get("/item", include_in_schema=False)
def show_item(request: Request, parameters: Annotated[ItemPageParameters, Query()]) -> HTMLResponse:
    def build_context(transaction: ReadTransaction) -> TemplateContext:
        source = create_source(transaction)
        with explain_early_date(request, source, lambda newest: _select_ratings(newest, parameters.id)):
            item = summarize_item(source, parameters.id)
        is_small = source.tables.count_rows("users") <= MAX_REVIEWERS_FOR_AUDIENCE
        return {
            **dict(build_reviews_response(source, parameters, RatingSelection(item_key=item.item_key))),
            "item": item,
            "audience": get_item_audience(source.tables, item.item_key)
            if is_small or parameters.audience
            else None,
            "history": get_item_history(source.tables, transaction.sample_history(), parameters.id),
            "scale": source.scale,
        }

    return render_page(request, parameters, "item", build_context)


@router.get("/api/item")
def get_item(request: Request, parameters: Annotated[LookupParameters, Query()]) -> ItemResponse:
    """The output of `crowdcred explain item`, with history."""

    def build_response(transaction: ReadTransaction) -> ItemResponse:
        item = explain_item(create_source(transaction), parameters.id)
        history = get_item_history(transaction.tables, transaction.sample_history(), parameters.id)
        return ItemResponse(date=transaction.date, history=history, **dict(item))

    return read_date(request, parameters, build_response)


@router.get("/api/item/reviews")
def get_item_reviews(request: Request, parameters: Annotated[ReviewParameters, Query()]) -> ReviewsResponse:
    """A page of an item's reviews, with the distribution and the timeline of all its ratings."""
    return read_reviews(request, parameters, _select_ratings)


@router.get("/api/item/reviews.csv", **CSV_ROUTE)
def export_item_reviews(request: Request, parameters: Annotated[ReviewParameters, Query()]) -> Response:
    return export_reviews(request, parameters, _select_ratings)


def _get_page(source: ViewSource, query: ItemQuery) -> Page[ItemRow]:
    return list_items(source, query).get_page(query.page, query.per_page)


def _select_ratings(source: ViewSource, item_id: str) -> RatingSelection:
    return RatingSelection(item_key=find_item(source.tables, item_id).item_key)
