"""The list of reviews and its charts, which the item and reviewer routes share."""

from collections.abc import Callable

from fastapi import Request, Response

from pipeline.views.pagination import Listing, Page
from pipeline.views.rating_charts import (
    RatingDistribution,
    RatingSelection,
    RatingTimeline,
    get_rating_distribution,
    get_rating_timeline,
)
from pipeline.views.reviews import Review, ReviewQuery, list_reviews
from pipeline.views.source import ViewSource
from pipeline.web.downloads import stream_csv
from pipeline.web.parameters import LookupParameters
from pipeline.web.responses import DatedResponse, read_view

type SelectRatings = Callable[[ViewSource, str], RatingSelection]  # by the id of an item or a reviewer


class ReviewParameters(ReviewQuery, LookupParameters):
    pass


class ReviewsResponse(DatedResponse):
    reviews: Page[Review]
    distribution: RatingDistribution
    timeline: RatingTimeline | None


def build_reviews_response(
    source: ViewSource, query: ReviewQuery, selection: RatingSelection
) -> ReviewsResponse:
    listing = _list_selected(source, query, selection)
    distribution = get_rating_distribution(source, selection)
    return ReviewsResponse(
        date=source.publication.date,
        reviews=listing.get_page(query.page, query.per_page),
        distribution=distribution,
        timeline=get_rating_timeline(
            source, selection, distribution.first_review_at, distribution.last_review_at
        ),
    )


def read_reviews(request: Request, parameters: ReviewParameters, select: SelectRatings) -> ReviewsResponse:
    def build_response(source: ViewSource) -> ReviewsResponse:
        return build_reviews_response(source, parameters, select(source, parameters.id))

    return read_view(request, parameters, build_response)


def export_reviews(request: Request, parameters: ReviewParameters, select: SelectRatings) -> Response:
    def build_response(source: ViewSource) -> Response:
        return stream_csv(_list_selected(source, parameters, select(source, parameters.id)), "reviews.csv")

    return read_view(request, parameters, build_response)


def _list_selected(source: ViewSource, query: ReviewQuery, selection: RatingSelection) -> Listing[Review]:
    return list_reviews(source, query, item_key=selection.item_key, user_key=selection.user_key)
